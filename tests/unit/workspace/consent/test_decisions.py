import pytest

NOTES = "protocol-notes.md"
QUESTION = "## D1: May the story use the diary?\n\n- Route: ask-human\n"
DIARY = {"research/source-ledger.md": "- S1: Ilse's diary\n  - Authority: open\n"}
REFUSAL = "- Answered 2026-02-03 by Ona: No, I will not allow it.\n"


@pytest.mark.parametrize(
    ("notes", "reason"),
    [
        (QUESTION + REFUSAL, "denied"),
        (QUESTION + REFUSAL + "- Route: continue\n", "denied"),
        (QUESTION + REFUSAL + "- Route: continue-with-boundaries\n", "denied"),
        (QUESTION + "- Answer: No, cut it.\n- Human confirmed: yes\n", "denied"),
        (QUESTION + "- Answer: No. It must be removed.\n", "denied"),
        (QUESTION + "- Answer: yes\n\n## 9 May\n\nOna withdrew her consent to D1.\n", "denied"),
        (QUESTION + "\n## 9 May\n\nOna replied on D1: she refuses.\n\nRoute: continue\n", "denied"),
        ("| ID | Question | Answer | Route |\n|-|-|-|-|\n| D1 | May we? | Declined | ask-human |\n", "denied"),
        ("May we use the diary?\n\nRoute: ask-human\n\nOna answered: no.\n\nRoute: continue\n", "denied"),
        ("# Notes\n\n- Route: ask-human\n- Answered by Ona: No. I refuse permission.\n", "denied"),
        ("## May we use the diary?\n\n- Answer: No.\n- Decided by: Ona\n", "denied"),
        (QUESTION + "- Answered by Ona: Let me think about it.\n- Route: continue-with-boundaries\n", "unknown"),
        (QUESTION + "- Answered by Ona: Hm.\n- Route: continue\n", "unknown"),
        (QUESTION.replace("ask-human", "ask-human (answered 3 May)"), "unknown"),
        (QUESTION + "- Answer:\n", "ask-human"),
    ],
)
def test_answer_that_does_not_grant_keeps_the_gate_shut(notes, reason, parse_files):
    assert [stop.word for stop in parse_files({NOTES: notes}).consent.unanswered] == [reason]


@pytest.mark.parametrize(
    ("notes", "answer"),
    [
        (QUESTION + "- Answered by Ona: Yes, gladly.\n", "granted"),
        (QUESTION + "- Answered by Ona: Mention it, give none of it.\n- Route: continue-with-boundaries\n", "granted"),
        (QUESTION + REFUSAL + "- Answered 2026-03-01 by Ona: Yes, after all.\n", "granted"),
        (QUESTION + "- Human confirmed: yes\n", "granted"),
        (QUESTION + REFUSAL + "- The diary scene was removed on 4 February.\n", "denied"),
        ("## Are any characters real?\n\n- Answer: No.\n- Route: continue\n", None),
    ],
)
def test_grant_or_obeyed_refusal_opens_the_gate(notes, answer, parse_files):
    consent = parse_files({NOTES: notes}).consent
    assert (consent.unanswered, consent.unrouted, consent.decisions[0].answer) == ([], [], answer)


@pytest.mark.parametrize(
    "notes", [QUESTION + REFUSAL, "## Ilse's diary\n\nIt was never used.\n\nRoute: do-not-proceed\n"]
)
def test_refusal_protects_an_open_source(notes, read_sources):
    (source,) = read_sources({**DIARY, NOTES: notes})
    assert source.is_restricted


def test_refusal_with_boundaries_passes_when_it_protects_a_source(parse_files):
    notes = QUESTION + REFUSAL + "- Route: continue-with-boundaries\n"
    assert parse_files({**DIARY, NOTES: notes}).consent.unanswered == []


def test_obeyed_refusal_becomes_a_boundary(parse_files):
    (boundary,) = parse_files({NOTES: QUESTION + REFUSAL + "- It was removed.\n"}).consent.boundaries
    assert boundary.text.startswith("Do not proceed: May the story use the diary?")


@pytest.mark.parametrize(
    "state",
    [
        "- Route: ask-human (Ona answered: she refuses)\n",
        "\n## Blockers\n\n- ask-human on the song: answered, Ona said no\n",
    ],
)
def test_refusal_in_the_state_is_still_a_stop(state, parse_files):
    parsed = parse_files({"state.md": "- Stage: closed\n" + state}).state
    assert "ask-human" in [stop.word for stop in (parsed.route, *parsed.blockers) if stop]
