from datetime import date

import pytest

from steward import BadInput
from steward.model.memory import Label
from tests.support import create_workspace

LEDGER = "research/source-ledger.md"
SACRED, OPEN = "- S1: The ferry song\n  - Authority: sacred\n", "- S1: The ferry song\n  - Authority: open\n"
VERSE = "row on little ember"
PROJECT_URL = "https://localcontextshub.org/projects/0001"


@pytest.mark.parametrize(
    "ledger",
    [
        SACRED + f"  - Text: {VERSE}\n",
        SACRED + "  - Lyrics:\n    - row on\n    - little ember\n",
        SACRED + "  - Excerpt: row on\\\n    little ember\n",
        SACRED + f'  - Notes: she sang "{VERSE}" twice\n',
        SACRED + f"  - Claim: {VERSE}\n  - Category: quoted\n",
        SACRED + "\n> row on\n> little ember\n",
        SACRED + f"\n  ```\n  {VERSE}\n  ```\n",
        f"- S1: The ferry song. Authority: sacred. Wording: {VERSE}\n",
        f"## S1: The ferry song\n\nAuthority: sacred\n\n### Words\n\n{VERSE}\n",
        f"| ID | Source | Authority | Excerpt |\n|-|-|-|-|\n| S1 | The ferry song | sacred | {VERSE} |\n",
        f"| ID | Source | Authority |\n|-|-|-|\n| S1 | Song | sacred |\n| S2 | Map | open |\n\nFrom S1:\n\n> {VERSE}\n",
    ],
)
def test_wording_in_the_ledger_is_kept(ledger, read_sources):
    source = read_sources({LEDGER: ledger})[0]
    assert (source.authority, [" ".join(text.split()) for text in source.excerpts]) == ("sacred", [VERSE])


def test_quoted_title_is_not_wording(read_sources):
    (source,) = read_sources({LEDGER: '- S1: "Songs of the Upper River"\n  - Authority: sacred\n'})
    assert source.excerpts is None


@pytest.mark.parametrize(
    ("ledger", "expected"),
    [
        (SACRED + "  - Protected names: Ulvekai, Old Senn (the ferryman)\n", ["Ulvekai", "Old Senn"]),
        ("- S1: The river's winter name\n  - Name: Ulvekai\n  - Authority: sacred\n", ["Ulvekai"]),
        (SACRED + '  - Notes: the word "ulvekai" is secret\n', ["ulvekai"]),
        (SACRED + "  - Name: Ona Reyes\n", None),
    ],
)
def test_protected_names_are_kept(ledger, expected, read_sources):
    (source,) = read_sources({LEDGER: ledger})
    assert source.protected_names == expected


def test_protected_name_of_an_open_source_gets_its_own_source(read_sources):
    song, name = read_sources({LEDGER: OPEN + "  - Protected name: Ulvekai\n"})
    assert (song.authority, song.protected_names, name.protected_names) == ("open", None, ["Ulvekai"])
    assert name.is_restricted


@pytest.mark.parametrize(
    ("location", "reason"),
    [
        ("research/song.md", "missing"),
        ("song.pdf", "missing"),
        ("research/tapes/", "missing"),
        ("../elsewhere/song.md", "outside"),
        ("/media/tapes/song.md", "outside"),
        ("~/Documents/song.docx", "outside"),
        ("`C:\\Tapes\\song.txt`", "outside"),
        ("https://example.org/song", "outside"),
    ],
)
def test_unavailable_file_has_a_reason(location, reason, read_sources):
    (source,) = read_sources({LEDGER: SACRED + f"  - Path: {location}\n"})
    assert [file.reason for file in source.unavailable_files] == [reason]


@pytest.mark.parametrize(("title", "is_file"), [("Winter tape, tape.mp3", True), ("Node.js", False)])
def test_title_names_a_missing_file_only_with_a_source_suffix(title, is_file, read_sources):
    (source,) = read_sources({LEDGER: f"- S1: {title}\n  - Authority: sacred\n"})
    assert bool(source.unavailable_files) == is_file


def test_link_out_of_the_workspace_is_unavailable(tmp_path, read_sources):
    (tmp_path / "song.md").write_text(VERSE)
    (create_workspace(tmp_path / "tale", {LEDGER: ""}) / "research/song.md").symlink_to(tmp_path / "song.md")
    (source,) = read_sources({LEDGER: SACRED + "  - Path: research/song.md\n"})
    assert [file.reason for file in source.unavailable_files] == ["link"]


def test_mentioned_file_joins_a_protected_source_unless_another_lists_it(read_sources):
    ledger = SACRED + "  - Path: research/a.md\n  - Notes: typed up in research/b.md, unlike research/c.md\n"
    ledger += "- S2: Tides\n  - Path: research/c.md\n  - Authority: open\n"
    song, _ = read_sources({LEDGER: ledger, **{f"research/{name}.md": VERSE for name in "abc"}})
    assert song.files == ["research/a.md", "research/b.md"]


def test_each_path_of_a_source_is_resolved(read_sources):
    ledger = SACRED + "  - Path: research/a.md\n  - Path: research/b c.md\n  - Path: research/d.md\n"
    (source,) = read_sources({LEDGER: ledger, "research/a.md": VERSE, "research/b c.md": VERSE})
    assert source.files == ["research/a.md", "research/b c.md"]
    assert [file.path for file in source.unavailable_files] == ["research/d.md"]


@pytest.mark.parametrize(
    ("field", "transcript"),
    [
        ("  - Transcript: inputs/typed.md\n", "inputs/typed.md"),
        ("", "research/tape.en.vtt"),
        ("", "research/tape-transcript.txt"),
    ],
)
def test_transcript_is_stated_or_stands_beside_the_recording(field, transcript, read_sources):
    ledger = SACRED + "  - Path: research/tape.mp3\n" + field
    (source,) = read_sources({LEDGER: ledger, "research/tape.mp3": b"ID3", transcript: VERSE})
    assert (source.files, source.transcripts) == (["research/tape.mp3", transcript], [transcript])


def test_oral_source_has_the_unlisted_research_files_as_proxies(read_sources):
    ledger = SACRED + "- S2: Tide table, research/tides.md. Authority: open\n"
    oral, tides = read_sources({LEDGER: ledger, "research/tides.md": "High.", "research/may.md": VERSE})
    assert (oral.proxy_files, oral.unavailable_files, tides.proxy_files) == (["research/may.md"], None, None)


@pytest.mark.parametrize(
    "files",
    [
        {LEDGER: OPEN + "  - Consent expires: 2031-05-04\n"},
        {LEDGER: "- S1: The ferry song. Authority: open. Consent expires: 4 May 2031.\n"},
        {
            LEDGER: OPEN + "  - Consent expires: 2040-01-01\n",
            "constraints.md": "- S1\n  - Consent expires: 2031-05-04\n",
        },
        {LEDGER: OPEN, "protocol-notes.md": "## D1: Use of S1\n\n- Consent expires: May 4, 2031\n- Route: continue\n"},
        {"research/song.md": "---\nauthority: open\nconsent_expires: 2031-05-04\n---\nRow on.\n"},
    ],
)
def test_earliest_consent_expiry_is_kept(files, read_sources):
    (source,) = read_sources(files)
    assert (source.consent_expires, source.authority) == (date(2031, 5, 4), "open")


@pytest.mark.parametrize("value", ["04/05/2031", "next winter"])
def test_unreadable_consent_expiry_protects(value, parse_files):
    parsed = parse_files({LEDGER: OPEN + f"  - Consent expires: {value}\n"})
    assert parsed.memory.provenance.sources[0].is_restricted
    assert "consent-expiry-unreadable" in [finding.code for finding in parsed.workspace.findings]


@pytest.mark.parametrize(
    "ledger",
    [
        OPEN + f"  - Label: TK Attribution\n    - Community: Weir Circle\n"
        f"    - Text: Name us.\n    - Project: {PROJECT_URL}\n",
        OPEN
        + f"  - Local Contexts: TK A\n  - Community: Weir Circle\n  - Label text: Name us.\n  - URL: <{PROJECT_URL}>\n",
        "| Source | Authority | TK Label | Community | Label text | Project URL |\n|-|-|-|-|-|-|\n"
        f"| The ferry song | open | Attribution | Weir Circle | Name us. | {PROJECT_URL} |\n",
    ],
)
def test_label_is_read_with_its_details(ledger, read_sources):
    (source,) = read_sources({LEDGER: ledger})
    assert (source.title, source.authority, source.excerpts) == ("The ferry song", "open", None)
    assert source.labels == [
        Label(name="TK Attribution", community="Weir Circle", text="Name us.", project_url=PROJECT_URL)
    ]


@pytest.mark.parametrize(
    ("field", "names", "expected"),
    [
        ("Label: TK Secret/Sacred (TK SS)", ["TK Secret / Sacred"], "sacred"),
        ("Labels: TK NC, tk seasonal", ["TK Non-Commercial", "TK Seasonal"], "community-controlled"),
        ("TK Label: Sqwélqwel", ["Sqwélqwel"], "community-controlled"),
        ("Notice: Attribution Incomplete", ["Attribution Incomplete Notice"], "open"),
        ("Notice: Traditional Knowledge (TK) Notice", ["TK Notice"], "open"),
        ("Label: BC Open to Collaboration", ["BC Open to Collaboration"], "open"),
        ("Notice: the second page is torn", [], "open"),
    ],
)
def test_restrictive_label_protects(field, names, expected, read_sources):
    (source,) = read_sources({LEDGER: OPEN + f"  - {field}\n"})
    assert ([label.name for label in source.labels or []], source.authority) == (names, expected)


@pytest.mark.parametrize(
    ("field", "is_protected"),
    [
        ("Access: the winter house", True),
        ("Permission: no", True),
        ("Consent: refused", True),
        ("Quotable: no", True),
        ("Licence: proprietary", True),
        ("Rights: held by the clan", True),
        ("Licence: SIL OFL 1.1", False),
        ("Use: never", True),
        ("Consent: not needed", False),
        ("Public: false", True),
        ("Permission: granted by Ona", False),
        ("Licence: CC BY 4.0", False),
        ("Use: background for the flood", False),
    ],
)
def test_handling_field_can_restrict_an_open_source(field, is_protected, read_sources):
    (source,) = read_sources({LEDGER: OPEN + f"  - {field}\n"})
    assert source.is_restricted == is_protected


def test_csv_ledger_without_a_header_is_refused(read_sources):
    with pytest.raises(BadInput, match=r"sources\.csv:1 has no header row"):
        read_sources({"sources.csv": "Song,sacred\nMap,open\n"})
