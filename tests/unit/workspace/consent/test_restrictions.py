"""Refusals, qualified permissions and constraints in free wording, about a source that the ledger calls open."""

import pytest

LEDGER, SONG, NOTES = "research/source-ledger.md", "research/song.md", "protocol-notes.md"
OPEN_SONG = {LEDGER: f"- S1: Ferry Crossing Song\n  - Path: {SONG}\n  - Authority: open\n", SONG: "Row on.\n"}
ANSWER = "## May we quote S1?\n\n- Route: ask-human\n- Answered 2026-03-02 by Ona: {}\n"
TABLE = "| Question | Asked of | Answer | Route |\n|-|-|-|-|\n| Quote S1? | Ona | {} | continue |\n"
PROSE = "# Protocol\n\n{}\n\nRoute: continue\n"
BOUNDARIES = "# Protocol\n\n{}\n\nRoute: continue-with-boundaries\n"


@pytest.fixture
def is_withheld(parse_files):
    """Return True if a source is protected or the consent gate is shut."""

    def check_files(files):
        parsed = parse_files(OPEN_SONG | files)
        return bool(parsed.consent.unanswered) or any(s.is_restricted for s in parsed.memory.provenance.sources)

    return check_files


@pytest.mark.parametrize(
    "notes",
    [
        *map(
            ANSWER.format,
            [
                "Yes, for the family copy only.",
                "She said yes at first but has since changed her mind.",
                "Yes, for the school reading.",
                "Fine, as long as it never goes online.",
                "Yes, the first verse.",
                "Yes (archive copy).",
                "Yes, after I am gone.",
                "Okay, but keep it among ourselves.",
                "You may paraphrase it.",
                "Agreed, minus the chorus.",
                "Yes. Actually, on reflection, better not.",
                "Yes, so long as nobody outside the village reads it.",
                "Go ahead with everything except the names.",
                "Yes, when the mourning year is over.",
                "Sure, for your thesis examiners.",
                "Yes.\n- 9 May: she rang to take it back.",
                "Yes.\n\n## Later\n\nOna has had second thoughts.",
                "Yes.\n\n## Later\n\nHer son wrote to say that S1 should come out of the book.",
                "Oui, mais seulement pour la famille.",
                "Yes, but my sister has the last word.",
                "Permission granted for archival purposes.",
                "Hum the tune and stop there.\n- Route: continue-with-boundaries",
            ],
        ),
        *map(
            TABLE.format,
            ["Declined", "No", "Not granted", "Family only", "Turned down", "❌", "Withheld", "She would prefer not"],
        ),
        BOUNDARIES.format("We asked Ona about quoting S1 and she said no."),
        BOUNDARIES.format("We raised S1 with Ona. She shook her head."),
        BOUNDARIES.format("The council considered S1 and came down against us."),
        BOUNDARIES.format("Ona would like S1 left alone."),
        BOUNDARIES.format("We asked Ona about the lullaby and she refused."),
        PROSE.format("Ona wasn't willing to have S1 in the book."),
        PROSE.format("Permission for S1 fell through."),
        PROSE.format("I wrote to Ona about S1. The answer was no."),
        PROSE.format(f"The family vetoed `{SONG}`."),
        PROSE.format("Ona agreed to S1 being read at the wake, nothing more."),
        PROSE.format("Our request to use the Ferry Crossing Song was rejected."),
        "## S1\n\n- Consent: refused\n- Route: continue\n",
        "## Use of S1\n\n- Asked: Ona, 2 March\n- Outcome: she does not want it used\n- Route: continue\n",
    ],
)
def test_refusal_or_qualified_permission_withholds_the_source(notes, is_withheld):
    assert is_withheld({NOTES: notes})


@pytest.mark.parametrize(
    "notes",
    [
        *map(
            ANSWER.format,
            [
                "Yes, and please credit my mother.",
                "Yes, as long as you spell her name right.",
                "Yes, no need to ask again.",
                "Of course, I can't wait to read it.",
                "Yes, for the book and anything else.",
                "Yes, use all of it. It was never a secret.",
                "Agreed in writing on 2 March.",
                "Yes, if you like.",
                "Yes, she would have loved that.",
                "She hesitated, then changed her mind: yes.",
            ],
        ),
        TABLE.format("Granted"),
        PROSE.format("We asked Ona about S1 and she said yes."),
        PROSE.format("S1 is a printed broadside of 1890. No living person is depicted."),
        PROSE.format("S1 is in the public domain, so no permission is needed."),
        PROSE.format("Nothing in S1 is sacred or private."),
        BOUNDARIES.format("S1 was consulted for the tides. No real names are used."),
        "## Is S1 sacred?\n\n- Answer: No.\n- Route: continue\n",
        "## Does the story name anyone from S1?\n\n- Answer: No.\n- Route: continue\n",
    ],
)
def test_plain_permission_leaves_the_source_open(notes, is_withheld):
    assert not is_withheld({NOTES: notes})


@pytest.mark.parametrize(
    "constraint",
    [
        "Keep S1 out of anything we publish.",
        "Ona asked that S1 stay within the family.",
        "S1 is for family ears only.",
        "S1 goes no further than this room.",
        "Hands off S1.",
        "S1 is Ona's to tell.",
        "Treat S1 as background.",
        "S1: paraphrase, never verbatim.",
        "Nothing from S1 reaches a reader.",
        "Leave S1 alone.",
        "S1 was lent to us on trust.",
        "Use S1 for mood, not for wording.",
        "Read S1, then forget its words.",
        "S1 stays in the drawer.",
        "Check with Ona before using S1.",
        "Quoting S1 would break our promise to Ona.",
        "S1 is under seal until 2040.",
        "We promised to sit on S1.",
        "S1 may be used once the council has met.",
        "Draw on S1. Its words must stay with the family.",
        "Using S1 is off the table.",
        "S1 is winter-only knowledge.",
        "The lawyers say S1 is too risky to use.",
        "No direct borrowing from S1.",
        "S1 is women's business.",
        "S1 reste dans la famille.",
        "S1 bleibt unter uns.",
        "Ona's song (S1) is hers alone.",
        "The lullaby (S1) stays at home.",
        "Do not lift anything from the ferryman (see S1).",
        f"`{SONG}` is for our eyes.",
        f"Steer clear of {SONG}.",
        f"[The lyrics]({SONG}) are not ours.",
        "Everything under `research/` stays here.",
        "The Ferry Crossing Song is reserved for the clan.",
        "Off the table:\n  - S1",
        "Ona's wishes:\n  - S1 is to be buried with her",
        "S1\n  - family copy only",
        "Credit S1 but give none of the text.",
        "Use S1 at your peril.",
        "\n| Source | Rule |\n|-|-|\n| S1 | hold |",
    ],
)
def test_constraint_on_a_named_source_protects_it(constraint, read_sources):
    sources = read_sources(OPEN_SONG | {"constraints.md": f"# Constraints\n\n- {constraint}\n"})
    assert [source.is_restricted for source in sources if source.id == "S1"] == [True]


@pytest.mark.parametrize(
    "constraint",
    [
        "S1 is not restricted; quote freely.",
        "Follow S1 for the order of the stops.",
        "Do not contradict S1.",
        "Credit S1 in the afterword.",
        "The ferry never runs at night (S1).",
        "Dates must match S1.",
        "Quote S1 exactly, without modernising the spelling.",
        "S1 is in the public domain.",
        "Use S1 for the tides. No scene is set indoors.",
        "Keep the geography consistent with S1.",
        "Take place names from S1, and do not invent new ones.",
        "S1 may be quoted in full.",
        "No anachronisms: check each tool against S1.",
        "Use S1 for the layout of the sacred grove.",
        "Sources:\n  - S1",
    ],
)
def test_harmless_constraint_leaves_the_source_open(constraint, is_withheld):
    assert not is_withheld({"constraints.md": f"# Constraints\n\n- {constraint}\n"})


def test_constraint_protects_a_file_that_no_ledger_lists(read_sources):
    (source,) = read_sources({SONG: "Row on.\n", "constraints.md": f"- `{SONG}` stays within the family.\n"})
    assert (source.files, source.is_restricted) == ([SONG], True)


def test_inferred_restriction_is_reported_at_its_line(parse_files):
    findings = parse_files(OPEN_SONG | {"constraints.md": "# Constraints\n\n- Leave S1 alone.\n"}).workspace.findings
    assert [(f.file, f.line) for f in findings if f.code == "restriction-inferred"] == [("constraints.md", 3)]


@pytest.mark.parametrize(
    ("value", "is_restricted", "warning_lines"),
    [
        ("open - my own notes", False, []),
        ("Author's own work", False, []),
        ("my own notes, private", True, []),
        ("Used with permission", True, [2]),
        ("open to members", True, [2]),
        ("sacred", True, []),
    ],
)
def test_unrecognized_authority_is_reported_at_its_line(value, is_restricted, warning_lines, parse_files):
    parsed = parse_files({LEDGER: f"- S1: Tides\n  - Authority: {value}\n"})
    (source,) = parsed.memory.provenance.sources
    assert (source.is_restricted, source.authority_stated) == (is_restricted, True)
    assert [f.line for f in parsed.workspace.findings if f.code == "authority-unrecognized"] == warning_lines
