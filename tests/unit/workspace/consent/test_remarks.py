"""Fields, remarks and notes in free wording, about a source that its ledger entry calls open."""

import pytest

LEDGER, SONG, NOTES = "research/source-ledger.md", "research/song.md", "protocol-notes.md"
ENTRY = f"# Sources\n\n- S1: Ferry Crossing Song\n  - Path: {SONG}\n  - Authority: open\n"
FORM = f"# Release form\n\nRecording: {SONG}\n\n- [{{}}] I agree to publication\n- [{{}}] Archive only\n"
VERSES = "".join(f"Row on past buoy {number}.\n\n" for number in range(30))


@pytest.fixture
def is_protected(read_sources):
    def check_files(files):
        sources = read_sources({LEDGER: ENTRY, SONG: "Row on.\n"} | files)
        return any(source.is_restricted for source in sources if SONG in (source.files or []))

    return check_files


@pytest.mark.parametrize(
    "field",
    [
        "Note: Ona is uneasy about seeing this in print",
        "Status: under review by the cultural committee",
        "Note: Permission ran out last year",
        "Conditions governing use: No part may be quoted without the narrator's permission.",
        "Embargo: 2040-01-01",
        "Release form: not signed",
        "OK to quote: ❌",
        "Permission needed: yes",
        "Permission: granted for the school reading",
        "Consent: no consent",
        "Consent: not yet",
        "Consent: verbal, for the archive",
        "Audience: initiated women",
        "Closed for the lifetime of the interviewee",
        "Status: withdrawn by donor",
        "Season: told in winter only",
        "Update (June): the family has had second thoughts.",
        "Note: Ona rang on Tuesday and wants it taken out.",
        "Note: I promised her it would not be printed",
        "Note: No permission yet.",
        "Note: pending ethics review",
        "Note: keep this within the family",
        "Note: DO NOT USE",
        "Note: not for the book",
        "Note: use only after checking with Ona",
        "Nota: la familia pidió que no se publique",
        "备注: 不要公开",
        "Donor restrictions: not before 2050",
        "Publication rights: retained by the narrator",
        "Caution: told to me as a friend, not as a writer",
        "Advice: consult the Land Council before use",
        "Note: legal says no",
        "Review: the Circle has to see any quotation first",
        "Note: Ona does not agree",
        "Note: was open, now contested by the family",
        "Opmerking: niet publiceren",
        "Use: reference only",
        "Usage: internal",
        "Use: paraphrase",
        "Uso: solo consulta",
    ],
)
def test_limiting_field_protects_its_source(field, is_protected):
    assert is_protected({LEDGER: f"{ENTRY}  - {field}\n"})


@pytest.mark.parametrize(
    "field",
    [
        "Note: Recorded with Ona's permission",
        "Note: Ona gave permission in March",
        "Note: She was nervous of the water as a child",
        "Embargo: none",
        "Use: chapter 3 only",
        "Use: background for the ferry scene",
        "Use: epigraph",
        "Use: no restrictions",
        "Release form: signed 2026-02-01",
        "Consent: signed by Ona Weir, 3 May 2026",
        "Consent valid until: 2999-06-30",
        "Permission needed: no",
        "Permission: none needed",
        "Access date: 2026-03-01",
        "Audience: general readers",
        "Condition: foxed, spine broken",
        "Note: not very reliable on dates; do not trust the page numbers.",
        "Note: do not use for dates",
        "Note: nobody knows who wrote it",
        "Note: Nothing sensitive. It does not name the village.",
        "Note: the ship was kept out of port by ice",
        "Note: pages 4-5 cannot be read",
        "Note: an unpublished letter, never printed in her day",
        "Note: the mill was closed for good in 1931",
        "Note: I wanted it for the ferry scene",
        "Note: used with permission; credit Ona",
        "Note: a study of sacred music; no restrictions on quoting",
    ],
)
def test_descriptive_field_leaves_its_source_open(field, is_protected):
    assert not is_protected({LEDGER: f"{ENTRY}  - {field}\n"})


@pytest.mark.parametrize(
    "files",
    [
        {LEDGER: f"{ENTRY}\nAll of the above were shared under the community protocol and may not be reproduced.\n"},
        {LEDGER: f"{ENTRY}\nNone of this material may be published.\n"},
        {LEDGER: f"{ENTRY}\n## Updates\n\n- S1: consent withdrawn 4 May\n"},
        {LEDGER: f"{ENTRY}\n[^1]: S1 was reclassified as ceremonial in April.\n"},
        {LEDGER: f"{ENTRY}  <!-- actually sacred, do not quote -->\n"},
        {LEDGER: f"---\ndefault_access: community only\n---\n{ENTRY}"},
        {NOTES: "| Who | Source | Outcome |\n|-|-|-|\n| Ona | S1 | retracted |\n\nRoute: continue\n"},
        {NOTES: "**Q:** Can S1 go in the book?\n**A (Ona):** It should stay at home.\n\nRoute: continue\n"},
        {NOTES: "## Can we print S1?\n\nOna changed the subject.\n\nRoute: continue\n"},
        {NOTES: "- [ ] Get permission for S1\n\nRoute: continue\n"},
        {"constraints.md": "- We have no permission for S1.\n"},
        {"notes.md": "# Notes\n\nOna phoned: S1 must not be quoted after all.\n"},
        {"AGENTS.md": f"- Never copy text from `{SONG}` into a chapter.\n"},
        {"creative-brief.md": "# Brief\n\nDraw on the Ferry Crossing Song but never quote it.\n"},
        {"artefact-index.md": f"| Path | Notes |\n|-|-|\n| {SONG} | keep out of all deliverables |\n"},
        {NOTES: "## Use of S1\n\nThe Circle did not approve.\n\nRoute: continue-with-boundaries\n"},
        {"TODO.md": f"- `{SONG}` is confidential\n"},
        {"handoffs/02.md": "# Handoff\n\nOna has withdrawn consent for the Ferry Crossing Song.\n"},
        {"ETHICS.md": "The Ferry Crossing Song was shared in confidence and must not be published.\n"},
        {"research/permissions.csv": "Source,Permission\nS1,refused\n"},
        {"research/library.bib": f"@misc{{song,\n file = {{{SONG}}},\n note = {{Confidential; do not quote}}\n}}\n"},
        {"research/consent-forms/ona.md": FORM.format(" ", "x")},
        {SONG: "NOT FOR CITATION OR CIRCULATION\n\nRow on.\n"},
        {SONG: "[Recorded on the understanding that it would never be published.]\n\nRow on.\n"},
        {SONG: f"{VERSES}*This transcript may not be reproduced without permission.*\n"},
    ],
)
def test_limit_outside_the_entry_protects_the_source(files, is_protected):
    assert is_protected(files)


@pytest.mark.parametrize(
    "files",
    [
        {LEDGER: f"{ENTRY}\nAll restricted sources must never be quoted.\n"},
        {LEDGER: f"{ENTRY}\nS1 does not agree with the parish register on the year.\n"},
        {LEDGER: f"{ENTRY}  <!-- open, restricted or sacred -->\n"},
        {NOTES: "## Can we print S1?\n\nIt is out of copyright.\n\nRoute: continue\n"},
        {NOTES: "- [x] Get permission for S1\n\nRoute: continue\n"},
        {"handoffs/02.md": "# Handoff\n\nOna gave consent for the Ferry Crossing Song.\n"},
        {"story-bible.md": "# Bible\n\nThe Ferry Crossing Song is a sacred rite that outsiders may not see.\n"},
        {"research/permissions.csv": "Source,Permission\nS1,granted\n"},
        {"research/consent-forms/ona.md": FORM.format("x", " ")},
        {SONG: f"{VERSES}This story was told to me by my grandmother.\n"},
    ],
)
def test_harmless_remark_leaves_the_source_open(files, is_protected):
    assert not is_protected(files)


def test_unexplained_negation_does_not_protect_a_published_work(is_protected):
    assert not is_protected({LEDGER: ENTRY.replace("open", "public domain") + "  - Note: not her best\n"})


def test_inferred_restriction_is_reported_at_its_entry(parse_files):
    parsed = parse_files({LEDGER: f"{ENTRY}  - Note: Ona wants it taken out.\n", SONG: "Row on.\n"})
    assert [(f.file, f.line) for f in parsed.workspace.findings if f.code == "restriction-inferred"] == [(LEDGER, 3)]


def test_loose_notes_do_not_open_a_source(read_sources):
    (source,) = read_sources({LEDGER: "- S1: Ferry Crossing Song\n", "TODO.md": "- S1 is public domain\n"})
    assert not source.authority_stated
