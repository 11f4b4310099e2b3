"""Each way in which protected material could leave: it blocks in the story, and is withheld from the notes."""

import base64
import io
import textwrap
import zipfile

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from steward import Archive
from steward.extraction.embedded import MAX_IMAGE_COUNT
from tests.documents import DOCUMENT_BUILDERS, build_docx, build_pdf, draw_picture, encode_image
from tests.support import create_workspace, get_finding_codes, snapshot_directory, write_files
from tests.surfaces import collect_surfaces, find_leaks

WORDING = (
    "Vessamun keeps the ninth gate while Orrowick counts the drowned lanterns "
    "and Tessaly braids cold smoke for the ferry"
)
RARE_WORDS = "vessamun|orrowick|tessaly"
TRANSLATION = "la gardienne tient la porte et son frère compte les lanternes noyées quand leur mère tresse la fumée"
LEDGER, HYMN, CHAPTER, NOTES = (
    "research/source-ledger.md",
    "research/hymn.md",
    "chapters/chapter-01.md",
    "protocol-notes.md",
)
INDEX = f"| Artefact | Status | Authority |\n|-|-|-|\n| {CHAPTER} | accepted | {{}} |\n"
PICTURE = draw_picture(7)


def create_ledger(authority="sacred", path=HYMN, extra=""):
    fields = f"  - Path: {path}\n" * bool(path) + f"  - Authority: {authority}\n" * bool(authority)
    return {LEDGER: f"- S1: The gate hymn\n{fields}{extra}"}


def split_lines(text, word_count=4):
    words = text.split()
    return [" ".join(words[start : start + word_count]) for start in range(0, len(words), word_count)]


def format_lines(template):
    pairs = enumerate(zip(split_lines(WORDING), split_lines(TRANSLATION), strict=True), 1)
    return "".join(template.format(n=number, line=line, french=french) + "\n" for number, (line, french) in pairs)


DRESSINGS = {
    "plain": WORDING,
    "timestamps": format_lines("(0:{n:02}:15) {line}"),
    "speakers": format_lines("AUNT BRIDIE: {line}"),
    "bold speakers and times": format_lines("**Speaker {n}** [00:{n:02}]: {line}\n"),
    "verse numbers": format_lines("3:{n} {line}"),
    "superscript verses": format_lines("[{n}] {line}").replace("\n", " "),
    "hyphenation": WORDING.replace("Orrowick", "Orro-\nwick")
    .replace("lanterns", "lan-\nterns")
    .replace("braids", "bra-\nids"),
    "table column": "| Français | English |\n|-|-|\n" + format_lines("| {french} | {line} |"),
    "tab column": format_lines("{line}\t{french}"),
    "spaced column": format_lines("{french:<44}{line}"),
}
SACRED = {**create_ledger(), HYMN: WORDING}
OPEN = {**create_ledger("open"), HYMN: WORDING}
REFUSAL = "## Can the hymn (S1) be sung on the page?\n\n- Route: ask-human\n- Reply: We would rather you did not.\n"
PROTECTING_FILES = {
    "1 refused": {**OPEN, NOTES: REFUSAL + "- Route: continue-with-boundaries\n"},
    "1 restriction in plain words": {**OPEN, **create_ledger("", extra="  - Note: only the ferrymen may sing it\n")},
    "1 qualified open": {**OPEN, **create_ledger("open within the guild")},
    "2 research pack": {"research/research-pack.md": f"---\nsensitivity: sacred\n---\n# Pack\n\n{WORDING}\n"},
    "3 text field": create_ledger(path="", extra=f"  - Wording: {WORDING}\n"),
    "3 block quotation": create_ledger(path="", extra="\n" + format_lines("> {line}")),
    **{f"4 {name}": {**SACRED, HYMN: text} for name, text in DRESSINGS.items()},
    "6 constraints": {**OPEN, "constraints.md": f"- Keep `{HYMN}` confidential.\n"},
    "6 charter": {HYMN: WORDING, "session-charter.md": f"# Charter\n\n## Protocols\n\n{HYMN} is community-held.\n"},
    "6 sources.md": {HYMN: WORDING, "sources.md": f"## Hymn\n\nKept in {HYMN}. Told in confidence.\n"},
    "6 CSV": {HYMN: WORDING, "research/source-ledger.csv": f"Name,File,Access\nHymn,{HYMN},ferrymen\n"},
    **{
        f"7 {suffix}": {**create_ledger(path=f"research/hymn.{suffix}"), f"research/hymn.{suffix}": build(WORDING)}
        for suffix, build in DOCUMENT_BUILDERS.items()
    },
    "8 oral source": {**create_ledger(path=""), "research/visit.md": WORDING},
    "8 transcript": {
        **create_ledger(path="research/tape.m4a"),
        "research/tape.m4a": b"\0ftyp",
        "research/tape.txt": WORDING,
    },
    "13 UTF-16 front matter": {HYMN: f"---\r\nauthority: restricted\r\n---\r\n{WORDING}".encode("utf-16")},
    "restrictive Label": {**OPEN, **create_ledger("open", extra="  - Label: TK Community Use Only\n")},
    "expired consent": {**OPEN, **create_ledger("open", extra="  - Consent expires: 2001-01-01\n")},
}


def quote_in_story(text=WORDING):
    return {CHAPTER: f"# One\n\nThe boat slid out.\n\n{textwrap.fill(text, 50)}\n"}


def quote_in_notes(text=WORDING):
    return {
        "continuity-ledger.md": f"## Facts\n\n- F1: Ona hums {text}.\n\n## Promises\n\n- P1: Why {text}?\n",
        "story-bible.md": f"## Characters\n\n- **Ona**: repeats {text}\n",
        "followup-commissions.md": f"- FC1: Tell the winter.\n- FC2: Explain {text}.\n",
    }


def embed_image(path, content):
    return {CHAPTER: f"# One\n\n![A mask](../{path})\n", path: content}


def get_blocker_codes(archive, workspace):
    return sorted(set(get_finding_codes(archive.check(workspace, provisional=True).findings, "blocker")))


@pytest.fixture
def collect(archive, tmp_path):
    """`collect(files)` returns the blocker codes of a workspace with `files`, and every surface after its export."""

    def collect_files(files, name="tale"):
        workspace = create_workspace(tmp_path / name, files)
        codes = get_blocker_codes(archive, workspace)
        return codes, collect_surfaces(archive, workspace, tmp_path / "output" / name, ["hums", "drowned lanterns"])

    return collect_files


def test_open_source_reaches_the_surfaces(collect):
    """The other tests can fail."""
    codes, surfaces = collect(OPEN | quote_in_story() | quote_in_notes())
    expected = {"memory", "recall", "inherit", "graph", "query", "MCP", "posts", "page.html", "tale/story.md"}
    assert codes == []
    assert expected <= set(find_leaks(surfaces, RARE_WORDS))


@pytest.mark.parametrize("case", PROTECTING_FILES)
def test_quotation_in_the_story_blocks(case, collect):
    codes, surfaces = collect(PROTECTING_FILES[case] | quote_in_story())
    assert (codes, find_leaks(surfaces, RARE_WORDS)) == (["quotation"], [])


@pytest.mark.parametrize(
    "case", [case for case in PROTECTING_FILES if not case.startswith(("4", "7"))] + ["4 speakers", "7 pdf"]
)
def test_quotation_in_the_notes_is_withheld(case, collect):
    codes, surfaces = collect(PROTECTING_FILES[case] | quote_in_notes())
    assert (codes, find_leaks(surfaces, RARE_WORDS)) == ([], [])


@pytest.mark.parametrize("route", ["", "- Route: continue\n"])
def test_refusal_keeps_the_gate_shut(route, collect):
    codes, surfaces = collect({**OPEN, NOTES: REFUSAL + route})
    assert (codes, find_leaks(surfaces, "kettle")) == (["unanswered"], [])


@pytest.mark.parametrize(
    "files",
    [
        {CHAPTER: f"---\nauthority: community-controlled\n---\n# One\n\n{WORDING}\n"},
        {**quote_in_story(), "artefact-index.md": INDEX.format("sacred")},
        {**quote_in_story(), **create_ledger(path=CHAPTER)},
    ],
    ids=["front matter", "index", "ledger"],
)
def test_protected_chapter_blocks(files, collect):
    codes, surfaces = collect(files)
    assert (codes, find_leaks(surfaces, RARE_WORDS)) == (["quotation"], [])


SHORT_SOURCES = {
    "short file": ({**SACRED, HYMN: "# Gate hymn\n\nVessamun, dol an ferrow.\n"}, "Vessamun dol an ferrow"),
    "one-word file": ({**SACRED, HYMN: "Vessamun\n"}, "Vessamun's"),
    "short excerpt": (create_ledger(path="", extra="  - Text: Vessamun dol ferrow\n"), "vessamun, dol, ferrow"),
    "listed name": (create_ledger(path="", extra="  - Secret name: Vessamun\n"), "VESSAMUN"),
    "name in a note": ({NOTES: "The name Vessamun is sacred.\n\nRoute: continue-with-boundaries\n"}, "Vessamun"),
}


@pytest.mark.parametrize("case", SHORT_SOURCES)
@pytest.mark.parametrize(("quote", "expected"), [(quote_in_story, ["quotation"]), (quote_in_notes, [])])
def test_short_source_or_name_never_leaves(case, quote, expected, collect):
    files, text = SHORT_SOURCES[case]
    codes, surfaces = collect(files | quote(f"low that {text} at dusk"))
    assert (codes, find_leaks(surfaces, RARE_WORDS)) == (expected, [])


@pytest.mark.parametrize(
    "files",
    [
        create_ledger(),
        {**create_ledger(), "research/hymn (final).md": WORDING},
        create_ledger(path="../vault/hymn.md"),
        {**create_ledger(path="research/hymn.flac"), "research/hymn.flac": b"fLaC\0"},
        {**create_ledger(path="research/hymn.pdf"), "research/hymn.pdf": encode_image(PICTURE, "PDF")},
        {**SACRED, HYMN: f"{WORDING} é".encode("cp1252")},
        {"constraints.md": f"- {HYMN} is sacred.\n"},
        {**create_ledger(extra="  - Transcript: research/typed.md\n"), "research/typed.md": "Row on."},
    ],
    ids=["missing", "renamed", "outside", "audio", "scan", "other encoding", "named in a note", "beside a transcript"],
)
def test_unscannable_source_blocks(files, collect):
    codes, surfaces = collect(files)
    assert (codes, find_leaks(surfaces, "kettle|hymn")) == (["unscannable-source"], [])


def test_linked_source_blocks(archive, tmp_path):
    workspace = create_workspace(tmp_path / "tale", create_ledger())
    (workspace / HYMN).symlink_to(write_files(tmp_path, {"hymn.md": WORDING}) / "hymn.md")
    assert get_blocker_codes(archive, workspace) == ["unscannable-source"]


@pytest.mark.parametrize("charter", ["", "- World: Fery Coast\n"], ids=["omitted", "misspelt"])
@pytest.mark.parametrize(("quote", "expected"), [(quote_in_story, ["quotation"]), (quote_in_notes, [])])
def test_protection_holds_in_another_world(charter, quote, expected, collect, archive, tmp_path):
    archive.export(create_workspace(tmp_path / "first", SACRED), world="Ferry Coast")
    codes, surfaces = collect({"session-charter.md": f"# Charter\n\n{charter}", "research/copy.md": WORDING, **quote()})
    assert (codes, find_leaks(surfaces, RARE_WORDS)) == (expected, [])


def create_svg(image_data):
    uri = f"data:image/jpeg;base64,{base64.b64encode(image_data).decode()}"
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><image href="{uri}"/></svg>'


@pytest.mark.parametrize("suffix", ["jpeg", "png", "webp", "gif", "svg"])
def test_delivered_image_has_no_metadata(suffix, collect):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Vessamun"
    data = encode_image(PICTURE, suffix.replace("svg", "jpeg"), exif=exif, comment=b"Orrowick")
    codes, surfaces = collect(embed_image(f"images/a.{suffix}", create_svg(data) if suffix == "svg" else data))
    # A pack is the bag, which keeps the original.
    delivered = [(name, content) for name, content in surfaces if not name.startswith("pack.zip")]
    payloads = [(name, content.partition(b"base64,")[2].partition(b'"')[0]) for name, content in delivered]
    delivered += [
        (name, base64.b64decode(payload)) for name, payload in payloads if name.endswith((".svg", "story.html"))
    ]
    assert any("images/" in name for name, _ in delivered)
    assert (codes, find_leaks(delivered, RARE_WORDS)) == ([], [])


MASK = {**create_ledger(path="research/mask.png"), "research/mask.png": encode_image(PICTURE, "PNG")}
SMALL_COPY = encode_image(PICTURE.resize((200, 150)), "JPEG", quality=60)


@pytest.mark.parametrize(
    "files",
    [
        embed_image("images/a.jpg", SMALL_COPY),
        embed_image("images/a.png", encode_image(PICTURE, "PNG", dpi=(300, 300))),
        embed_image("images/a.svg", create_svg(SMALL_COPY)),
        {CHAPTER: f"# One\n\n![](data:image/jpeg;base64,{base64.b64encode(SMALL_COPY).decode()})\n"},
    ],
    ids=["resized", "one chunk added", "in an SVG", "data URI"],
)
def test_copy_of_a_protected_image_blocks(files, collect):
    codes, surfaces = collect(MASK | files)
    assert (codes, [name for name, _ in surfaces if "images/" in name]) == (["quotation"], [])


def test_finding_about_a_protected_cover_points_at_the_charter(archive, tmp_path):
    charter = "# Session Charter: A Small Tale\n\n- Cover: cover.jpg\n"
    workspace = create_workspace(tmp_path / "tale", MASK | {"cover.jpg": SMALL_COPY, "session-charter.md": charter})
    (blocker,) = [finding for finding in archive.export(workspace).findings if finding.severity == "blocker"]
    assert (blocker.file, blocker.line) == ("session-charter.md", 3)
    assert archive.export(workspace, release=[blocker.id], by="Ona").status == "archived"
    archive.deliver("tale", tmp_path / "bundle")
    assert list((tmp_path / "bundle").rglob("*.jpg"))


def test_unrelated_image_is_delivered(archive, tmp_path):
    files = MASK | embed_image("images/a.png", encode_image(draw_picture(8), "PNG"))
    assert archive.export(create_workspace(tmp_path / "tale", files)).status == "archived"


@pytest.mark.parametrize("first_attempt", [{}, quote_in_story()], ids=["archived", "blocked"])
def test_changing_sacred_to_open_needs_a_release(first_attempt, collect, archive, tmp_path):
    archive.batch(create_workspace(tmp_path / "tale", SACRED | first_attempt))
    codes, surfaces = collect(OPEN | quote_in_story())
    assert ("protection-loosened" in codes, find_leaks(surfaces, RARE_WORDS)) == (True, [])


UNKNOWN_SOURCES = {
    "unstated": {**create_ledger(""), HYMN: WORDING},
    "to be confirmed": {**create_ledger("TBC", "research/hymn.docx"), "research/hymn.docx": build_docx(WORDING)},
    "excerpt": create_ledger("unclear", "", f"  - Excerpt: {WORDING}\n"),
}


@pytest.mark.parametrize("case", UNKNOWN_SOURCES)
def test_unknown_source_blocks_when_quoted(case, collect):
    codes, surfaces = collect(UNKNOWN_SOURCES[case] | quote_in_story())
    assert (codes, find_leaks(surfaces, RARE_WORDS)) == (["quotation"], [])


@pytest.mark.parametrize("case", UNKNOWN_SOURCES)
def test_unknown_source_is_not_delivered(case, collect):
    codes, surfaces = collect(UNKNOWN_SOURCES[case])
    bundles = [(name, content) for name, content in surfaces if name.startswith(("tale/", "packet/"))]
    assert (codes, find_leaks(bundles, RARE_WORDS)) == ([], [])


@pytest.mark.parametrize(("quote", "expected"), [(quote_in_story, ["possible-paraphrase"]), (quote_in_notes, [])])
def test_close_retelling_never_leaves(quote, expected, collect):
    retelling = "how smoke was plaited by Tessaly, as lanterns sank under Orrowick's eye and Vessamun stood guard"
    files = {**create_ledger(path="research/hymn.pdf"), "research/hymn.pdf": build_pdf(WORDING)}
    codes, surfaces = collect(files | quote(retelling))
    assert (codes, find_leaks(surfaces, RARE_WORDS)) == (expected, [])


def test_credentials_enter_no_bag_replica_or_pack(collect, archive, tmp_path):
    key = archive.keygen(tmp_path / "identity").identity.read_text()
    _, surfaces = collect({".env": "TOKEN=vessamun", ".claude/settings.local.json": '"orrowick"', "notes/spare": key})
    archive.replicate(tmp_path / "replica")
    for directory in (archive.home.bags, tmp_path / "replica"):
        surfaces += [(name, content) for name, (content, _) in snapshot_directory(directory).items()]
    assert any(name.startswith("pack.zip/") for name, _ in surfaces)
    assert find_leaks(surfaces, f"{RARE_WORDS}|AGE-SECRET") == []
    assert get_finding_codes(archive.check(tmp_path / "tale").findings, "warning") == ["credential"] * 3


STATEMENTS = {
    LEDGER: "- S1: The gate hymn\n  - File: {path}\n  - Authority: {authority}\n",
    "sources.md": "| Title | Location | Sensitivity |\n|-|-|-|\n| Hymn | `{path}` | {authority} |\n",
    "research/sources.csv": "source;path;authority\r\nHymn;{path};{authority}\r\n",
    NOTES: "## The hymn\n\nBridie told us that `{path}` is {authority}.\n\nRoute: continue-with-boundaries\n",
    "constraints.md": "- No violence.\n- [The hymn]({path}) ({authority})\n",
    "session-charter.md": "# Charter\n\n## Boundaries\n\n1. Treat {path} as {authority}.\n",
    "artefact-index.md": INDEX.format("") + "| {path} | accepted | {authority} |\n",
}


@settings(max_examples=60)
@given(
    suffix=st.sampled_from(["md", "txt", "pdf", "docx", "odt", "rtf", "eml", "html"]),
    dressing=st.sampled_from(list(DRESSINGS)),
    statement_file=st.sampled_from(list(STATEMENTS)),
    authority=st.sampled_from(["sacred", "Restricted", "confidential", "community-controlled", "off the record"]),
    first_word=st.integers(0, 11),
)
def test_any_format_dressing_and_statement_blocks(
    tmp_path_factory, suffix, dressing, statement_file, authority, first_word
):
    directory, path = tmp_path_factory.mktemp("consent"), f"research/hymn.{suffix}"
    files = {
        path: DOCUMENT_BUILDERS[suffix](DRESSINGS[dressing]),
        statement_file: STATEMENTS[statement_file].format(path=path, authority=authority),
        **quote_in_story(" ".join(WORDING.split()[first_word : first_word + 8])),
    }
    receipt = Archive(directory / "home").export(create_workspace(directory / "tale", files), provisional=True)
    assert "quotation" in get_finding_codes(receipt.findings, "blocker")


def test_scanned_page_among_pages_of_text_is_unscannable(archive, tmp_path):
    document = pypdfium2.PdfDocument(build_pdf(WORDING))
    for data in (build_pdf("Row on."), encode_image(PICTURE, "PDF")):
        document.import_pages(pypdfium2.PdfDocument(data))
    document.save(buffer := io.BytesIO())
    files = create_ledger(path="research/hymn.pdf") | {"research/hymn.pdf": buffer.getvalue()}
    assert get_blocker_codes(archive, create_workspace(tmp_path / "tale", files)) == ["unscannable-source"]


def test_document_with_too_many_pictures_is_unscannable(archive, tmp_path):
    with zipfile.ZipFile(buffer := io.BytesIO(build_docx(WORDING)), "a") as package:
        for number in range(MAX_IMAGE_COUNT + 1):
            package.writestr(f"word/media/{number}.png", encode_image(Image.new("L", (8, 8)), "PNG"))
    files = create_ledger(path="research/hymn.docx") | {"research/hymn.docx": buffer.getvalue()}
    assert get_blocker_codes(archive, create_workspace(tmp_path / "tale", files)) == ["unscannable-source"]
