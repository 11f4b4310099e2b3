import pytest

from tests.documents import build_docx, build_pdf

LEDGER, SONG, CHAPTER = "research/source-ledger.md", "research/song.md", "chapters/chapter-01.md"
INDEX = f"| Artefact | Status | Notes |\n|-|-|-|\n| {CHAPTER} | accepted | {{}} |\n"
OPEN_SONG = {LEDGER: f"- S1: The ferry song\n  - Path: {SONG}\n  - Authority: open\n", SONG: "Row on.\n"}


@pytest.mark.parametrize(
    "files",
    [
        {"constraints.md": f"- Treat `{SONG}` as sacred.\n"},
        {"constraints.md": f"## Sacred material\n\n- [the lyrics]({SONG})\n"},
        {"constraints.md": f"Off limits, being sacred:\n\n- {SONG}\n"},
        {"constraints.md": "- The song is sacred.\n"},
        {"constraints.md": "- Everything in `research/` is sacred.\n"},
        {"session-charter.md": "# Charter\n\n## Protocols\n\nWe work gently. S1 remains sacred to the family.\n"},
        {"session-charter.md": "# Charter\n\n- Opened: 2026-02-01\n- Constraints: song.md is sacred\n"},
        {"creative-brief.md": f"# Brief\n\nA river tale. Note that {SONG} is sacred.\n"},
        {"continuity-ledger.md": "## Forbidden\n\n- S1 is sacred.\n"},
        {"artefact-index.md": INDEX.format("") + f"| {SONG} | accepted | sacred |\n"},
        {"protocol-notes.md": "## D1\n\n- Applies to: S1\n- Authority: sacred\n- Route: continue\n"},
        {"sources.md": f"| Source | File | Authority |\n|-|-|-|\n| Lyrics | {SONG} | sacred |\n"},
        {"research/sources.csv": f"My sources;;\r\nTitle;File;Authority\r\nLyrics;{SONG};Sacred\r\n".encode("utf-16")},
        {"research/sources.json": f'[{{"title": "Lyrics", "path": "{SONG}", "authority": "sacred"}}]'},
        {"README.md": f"# Tale\n\n`{SONG}` is sacred.\n"},
        {"session-charter.md": f"---\nsacred:\n  - {SONG}\n---\n# Charter\n"},
        {SONG: "# Song\n\n## About\n\nAuthority: sacred\n"},
        {"rights.tsv": f"path\tauthority_level\n{SONG}\tsacred\n"},
        {"research/README.md": "# Research\n\nEverything in this directory is sacred.\n"},
        {"CONSENT.md": f"# Consent\n\nOna says that {SONG} is sacred.\n"},
        {LEDGER: "# Sources\n\nAll sources below are sacred.\n\n" + OPEN_SONG[LEDGER]},
        {LEDGER: OPEN_SONG[LEDGER] + "\n## Notes\n\nWe have since learnt that S1 is sacred.\n"},
        {LEDGER: "---\nauthority: sacred\n---\n" + OPEN_SONG[LEDGER]},
        {SONG: "---\nauthority: sacred\n---\nRow on.\n".encode("utf-16")},
        {SONG: '+++\nauthority = "sacred"\n+++\nRow on.\n'},
        {SONG: "---\ntags: [river, sacred]\n---\nRow on.\n"},
        {SONG: "<!-- Authority: sacred -->\nRow on.\n"},
    ],
)
def test_stricter_statement_holds_wherever_it_stands(files, read_sources):
    assert "sacred" in [source.authority for source in read_sources(OPEN_SONG | files) if SONG in (source.files or [])]


@pytest.mark.parametrize(
    ("path", "files"),
    [
        (CHAPTER, {CHAPTER: "---\nauthority: ask the keepers\n---\n# One\n\nRow on.\n"}),
        (CHAPTER, {CHAPTER: "---\nsacred: true\n---\n# One\n\nRow on.\n"}),
        (CHAPTER, {CHAPTER: "# One\n\nAuthority: restricted\n\nRow on.\n"}),
        (CHAPTER, {"artefact-index.md": INDEX.format("sacred")}),
        (CHAPTER, {"artefact-index.md": INDEX.format("Not for publication")}),
        (CHAPTER, {"constraints.md": f"- `{CHAPTER}` is community-controlled.\n"}),
        (CHAPTER, {"protocol-notes.md": "Chapter 1 is sacred.\n\nRoute: continue\n"}),
        (CHAPTER, {LEDGER: f"- S1: Opening\n  - Path: {CHAPTER}\n  - Authority: sacred\n"}),
        (
            "research/research-pack.md",
            {"research/research-pack.md": "---\nauthority: sacred\n---\n# Pack\n\nRow on.\n"},
        ),
        ("research/talk.docx", {"research/talk.docx": build_docx("Interview with Ona. Not for publication.\nRow on.")}),
        ("inputs/talk.pdf", {"inputs/talk.pdf": build_pdf("CONFIDENTIAL\n\nRow on.")}),
        ("interviews/ona.md", {"interviews/ona.md": "# Ona\n\nOnly initiates may hear these words.\n\nRow on.\n"}),
    ],
)
def test_any_file_can_be_protected(path, files, read_sources):
    assert [source.files for source in read_sources(files) if source.is_restricted] == [[path]]


@pytest.mark.parametrize(
    "files",
    [
        {"locations/spring.md": "---\ntags: [sacred, spring]\naccess: restricted\nsacred: true\n---\n# Spring\n"},
        {"factions/guild.md": "# The Guild\n\n- Authority: the Harbour Council\n- Status: secret\n"},
        {CHAPTER: "# Private\n\nCLASSIFICATION: RESTRICTED\n\nThis letter is confidential. Do not share it.\n"},
        {CHAPTER: "---\ntitle: Sacred\ntags: [sacred]\n---\nRow on.\n"},
        {"artefact-index.md": INDEX.format("The grove is sacred; a private letter arrives")},
        {
            "artefact-index.md": INDEX.format("") + "| outline.md | accepted | internal only |\n",
            "outline.md": "1. One\n",
        },
        {"constraints.md": f"- The grove in {CHAPTER} is sacred.\n- Do not quote pop lyrics in {CHAPTER}.\n"},
        {"constraints.md": f"- Draw on {SONG}. Keep Mara's past private.\n"},
        {"continuity-ledger.md": "## Facts\n\n- F1: The song is sacred (S1).\n"},
        {"session-charter.md": "# Charter\n\n- Visibility: private\n"},
        {LEDGER: "Every source needs an authority: open, restricted or sacred.\n\n## Sources\n\n" + OPEN_SONG[LEDGER]},
        {"constraints.md": "- S1 is the model for tone. Never share a viewpoint between scenes.\n"},
        {SONG: "# The fort\n\nAccess: by boat\n"},
        {".github/workflows/build.yml": "permissions: read-all\nprivate: true\n"},
    ],
)
def test_statement_about_the_fiction_protects_nothing(files, read_sources):
    assert [source.title for source in read_sources(OPEN_SONG | files) if source.is_restricted] == []


def test_explicitly_unknown_authority_overrides_open(read_sources):
    (source,) = read_sources({**OPEN_SONG, SONG: "---\nauthority: unknown\n---\nRow on.\n"})
    assert (source.authority, source.authority_stated) == ("restricted", False)


def test_statement_about_an_absent_file_creates_a_source(read_sources):
    (source,) = read_sources({"constraints.md": f"- `{SONG}` is sacred.\n"})
    assert [(file.path, file.reason) for file in source.unavailable_files] == [(SONG, "missing")]


def test_name_is_protected_by_a_note(read_sources):
    (source,) = read_sources({"protocol-notes.md": "The name Ulvekai must never be printed.\n\nRoute: continue\n"})
    assert (source.protected_names, source.is_restricted) == (["Ulvekai"], True)
