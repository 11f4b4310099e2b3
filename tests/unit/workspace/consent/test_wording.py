"""Wording and names that a boundary forbids, or that a protected entry sets off."""

import pytest

LEDGER, NOTES, CONSTRAINTS = "research/source-ledger.md", "protocol-notes.md", "constraints.md"
VERSE = "Low water carries the lantern past the seventh stone"
NAME = "Ulvekai"
SACRED_ENTRY = "## S1 - The ferry song\n\n**Authority:** sacred\n\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (NOTES, f"These words must never be printed:\n\n> {VERSE}"),
        (NOTES, f"> {VERSE}\n\nThe lines above are not for publication."),
        (NOTES, f'Ona asked us not to reproduce "{VERSE}".'),
        (NOTES, f"Do not quote the refrain: {VERSE}."),
        (NOTES, f"## Not to be shared\n\n> {VERSE}"),
        (NOTES, f"The closing verse is sacred:\n\n```\n{VERSE}\n```"),
        (NOTES, f"Keep this line out of the book: *{VERSE}*"),
        (NOTES, f'| Wording | Rule |\n|-|-|\n| "{VERSE}" | never publish |'),
        (NOTES, f"She told us the following in confidence.\n\n> {VERSE}"),
        (NOTES, f"Ces paroles ne doivent jamais être publiées :\n\n> {VERSE}"),
        (NOTES, f'The prayer runs "{VERSE}". It may not be printed.'),
        (NOTES, f"## D1: The refrain\n\n- Wording: {VERSE}\n- Decision: never to be published\n"),
        (NOTES, f"Only initiates may hear this:\n\n> {VERSE}"),
        (CONSTRAINTS, f"This stays between us and Ona:\n\n> {VERSE}"),
        (CONSTRAINTS, f'- Never include this passage: "{VERSE}"'),
        (CONSTRAINTS, f"- Never print these lines:\n  - {VERSE}"),
        (CONSTRAINTS, f"- The line “{VERSE}” is confidential."),
        (CONSTRAINTS, f"- `{VERSE}` must not appear in any export."),
        (CONSTRAINTS, f'- At the family\'s request, "{VERSE}" stays out of the story.'),
        (CONSTRAINTS, f"- Withhold the blessing _{VERSE}_ from all readers."),
        (CONSTRAINTS, f'- We have no permission for "{VERSE}".'),
        ("session-charter.md", f'# Charter\n\n## Protocols\n\nThe chant "{VERSE}" cannot leave the archive.'),
        ("creative-brief.md", f"# Brief\n\nOne passage must remain unpublished:\n\n*{VERSE}*"),
        (CONSTRAINTS, f'- Forbidden wording: "{VERSE}"'),
        (CONSTRAINTS, f"- **Prohibited text:** {VERSE}"),
        (CONSTRAINTS, f'- Wording that may not appear: "{VERSE}"'),
        (CONSTRAINTS, f'Banned: "{VERSE}"'),
        (CONSTRAINTS, f"## Forbidden lines\n\n> {VERSE}"),
        (NOTES, f'Forbidden words: "{VERSE}"'),
        ("session-charter.md", f'# Charter\n\n- Forbidden wording: "{VERSE}"'),
        ("AGENTS.md", f'Never publish the sentence "{VERSE}".'),
        (LEDGER, f"{SACRED_ENTRY}As Ona gave it to me:\n\n*{VERSE}*"),
        (LEDGER, f"{SACRED_ENTRY}She sang _{VERSE}_ twice."),
        (LEDGER, f"{SACRED_ENTRY}It opens:\n\n{VERSE}"),
        (LEDGER, f"{SACRED_ENTRY}<i>{VERSE}</i>"),
        (LEDGER, f"{SACRED_ENTRY}*Low water carries*\n*the lantern past*\n*the seventh stone*"),
        (LEDGER, f"- S1: The ferry song\n  - Authority: sacred\n  - As sung: {VERSE}"),
    ],
)
def test_forbidden_wording_becomes_an_excerpt(path, text, read_sources):
    sources = read_sources({path: text + "\n"})
    assert any(VERSE in excerpt for s in sources if s.is_restricted for excerpt in s.excerpts or [])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (CONSTRAINTS, f'- The name "{NAME}" is sacred to Ona\'s community and must never be published.'),
        (CONSTRAINTS, f"- Never print {NAME}."),
        (CONSTRAINTS, f"- {NAME} must not be published."),
        (CONSTRAINTS, f"- {NAME} is a sacred name; do not use it."),
        (CONSTRAINTS, f'- Do not print *{NAME}*; call it "the Lake".'),
        (CONSTRAINTS, f"- The name of the lake, {NAME}, was given in confidence."),
        (CONSTRAINTS, f"- Forbidden name: {NAME}"),
        (CONSTRAINTS, f"- Names to withhold: {NAME}"),
        (CONSTRAINTS, f"## Names that must not be published\n\n- {NAME} (the lake)"),
        (CONSTRAINTS, f"- Ona asked that the word **{NAME}** not appear anywhere."),
        (CONSTRAINTS, f"- The informant's real name is {NAME}. Keep it out of the book."),
        (CONSTRAINTS, f"- Redact {NAME} from everything that goes out."),
        (CONSTRAINTS, f"- The elders do not allow '{NAME}' to be written down."),
        (CONSTRAINTS, f"- Protected names: {NAME}"),
        (CONSTRAINTS, f"| ID | Rule |\n|-|-|\n| K1 | The ceremonial name {NAME} is not for print |"),
        (NOTES, f"The name {NAME} is restricted."),
        (NOTES, f"Her real name, {NAME}, must be kept private."),
        (NOTES, f"Ona does not want {NAME} named in the book."),
        (NOTES, f"El nombre «{NAME}» es sagrado y no debe publicarse."),
        ("story-bible.md", f'# Bible\n\nThe real community asked us never to print the name "{NAME}".'),
        ("handoffs/01.md", f"# Handoff\n\nReminder: the name {NAME} may not be shared."),
        ("session-charter.md", f"# Charter\n\n- Boundaries: never disclose the name {NAME}"),
    ],
)
def test_forbidden_name_becomes_a_protected_name(path, text, read_sources):
    sources = read_sources({path: text + "\n"})
    assert [name for s in sources if s.is_restricted for name in s.protected_names or []] == [NAME]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (CONSTRAINTS, '- Never use the word "suddenly".'),
        (CONSTRAINTS, '- The phrase "let out a breath she was holding" must not appear.'),
        (CONSTRAINTS, '- Forbidden phrases: "a testament to the", "could not help but notice"'),
        (CONSTRAINTS, "- Banned names: Elara, Lyra"),
        (CONSTRAINTS, "## Forbidden\n\n- Time Travel"),
        ("story-bible.md", f"# Bible\n\n- Forbidden name: {NAME}"),
        (CONSTRAINTS, '- Do not use the name "Elara".'),
        (CONSTRAINTS, '## Style\n\n- Never print "OK"; write "okay".'),
        (CONSTRAINTS, f'- The name "{NAME}" is sacred to the villagers.'),
        (CONSTRAINTS, f'- The name "{NAME}" must not be revealed until chapter 9.'),
        (CONSTRAINTS, f'- The name "{NAME}" is taboo and nobody speaks it aloud.'),
        (CONSTRAINTS, f'- Mara\'s secret name is "{NAME}".'),
        (CONSTRAINTS, f'- Mara never shares the name "{NAME}" with her brother.'),
        (CONSTRAINTS, f'- Withhold the name "{NAME}" until the last scene.'),
        (CONSTRAINTS, '- Do not quote from "Hey Jude".'),
        (CONSTRAINTS, "- Do not quote the following:\n  - song lyrics that are still in copyright"),
        (CONSTRAINTS, "- Never publish without a final review."),
        (CONSTRAINTS, "- Do not print Mara's thoughts in italics."),
        (CONSTRAINTS, f'- The sacred oath is "{VERSE}" and must be the same in each chapter.'),
        (NOTES, f'The name "{NAME}" is invented and is not sacred to anyone.'),
        (NOTES, f'May we print the name "{NAME}"?'),
        (NOTES, 'Ona wrote, "Please do not publish before I have seen the cover".'),
        ("story-bible.md", f'# Bible\n\nThe name "{NAME}" is sacred and must never be printed.'),
        ("story-bible.md", f'# Bible\n\nThe community keeps the name "{NAME}" secret and never shares it.'),
    ],
)
def test_style_rule_or_fiction_protects_nothing(path, text, read_sources):
    assert [source.title for source in read_sources({path: text + "\n"})] == []


def test_protected_name_does_not_protect_unlisted_research(read_sources):
    (source,) = read_sources({CONSTRAINTS: f"- Never print {NAME}.\n", "research/tides.md": "High at noon.\n"})
    assert source.proxy_files is None
