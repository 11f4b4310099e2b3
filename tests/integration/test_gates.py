"""Each gate, from both sides: a false refusal is a fault as much as a false pass."""

import shutil

import pytest

from tests.support import CLOSED, EXAMPLES, create_workspace, get_finding_codes, write_files

NOTES, STATE, LEDGER, INDEX = "protocol-notes.md", "state.md", "continuity-ledger.md", "artefact-index.md"
ONE, TWO = "chapters/chapter-01.md", "chapters/chapter-02.md"
INDEXED = f"| Artefact | Status | Notes |\n| - | - | - |\n| {ONE} | accepted | |\n"
OUTLINE = "# Outline\n\nStatus: accepted\n\n1. Chapter 1: Cold\n2. Chapter 2: Warm\n"
DRAFT = {TWO: "# Chapter 2\n\nUnfinished.\n", INDEX: INDEXED + f"| {TWO} | draft | |\n"}
ASK = "## D1: The aunt's illness\n\nMay the scene stay?\n\nRoute: ask-human\n"
BAN = "## The burial song\n\nThe song is not ours to use.\n\nRoute: do-not-proceed\n"


def format_review(route, date="", target=ONE):
    return f"# Review: {target}\n\n{date}\n\n## Route\n\n{route}\n"


LIFTED = {
    "an earlier stage": ({STATE: "- Stage: draft\n"}, "stage", STATE),
    "no state": ({STATE: None}, "stage", STATE),
    "the route revise": ({STATE: "- Stage: export\n- Route: revise\n"}, "route", STATE),
    "a missing artefact": ({INDEX: INDEXED + "| [map](maps/town.md) | accepted | |\n"}, "missing-artefact", INDEX),
    "an outlined draft": ({"outline.md": OUTLINE, **DRAFT}, "unaccepted", INDEX),
    "an outlined chapter never written": ({"outline.md": OUTLINE}, "unaccepted", "outline.md"),
    "a draft among the deliverables": (
        {"session-charter.md": "## Deliverables\n\n- Two accepted chapters\n", **DRAFT},
        "unaccepted",
        INDEX,
    ),
    "nothing accepted": ({INDEX: None}, "nothing-accepted", ONE),
    "a review that sends back": ({"reviews/one.md": format_review("revise")}, "review-revise", "reviews/one.md"),
    "a critique after the developmental review": (
        {"reviews/chapter-01-critique.md": "Route: revise\n", "reviews/chapter-01-developmental.md": "Route: accept\n"},
        "review-revise",
        "reviews/chapter-01-critique.md",
    ),
    "a blocking conflict": (
        {LEDGER: "## Conflicts\n\n| ID | Conflict | Status | Blocking |\n|-|-|-|-|\n| X1 | Two ages | open | yes |\n"},
        "conflict",
        LEDGER,
    ),
    "a blocking conflict in prose": (
        {LEDGER: "## Contradictions\n\n- Two ages. Unresolved; this blocks export.\n"},
        "conflict",
        LEDGER,
    ),
    "no source ledger": ({LEDGER: "## Facts\n\n- F1: Iron sinks.\n  - Source: S1\n"}, "no-source-ledger", LEDGER),
    "a listed blocker": ({STATE: CLOSED + "\n## Blockers\n\n- The map is not drawn.\n"}, "listed-blocker", STATE),
}
NEVER_LIFTED = {
    "a paused state": ({STATE: "- Stage: closed\n- Route: pause\n"}, "unanswered", STATE),
    "a question among the blockers": (
        {STATE: CLOSED + "\n## Blockers\n\n- Waiting for Ona to say if the name may stay.\n"},
        "unanswered",
        STATE,
    ),
    "an open question": ({NOTES: ASK}, "unanswered", NOTES),
    "an open question above a closing route": ({NOTES: ASK + "\n## Current Route\n\ncontinue\n"}, "unanswered", NOTES),
    "an answer still awaited": ({NOTES: ASK + "\nAnswer: pending\n"}, "unanswered", NOTES),
    "an empty answer": ({NOTES: ASK + "\nAnswer:\n\nHuman confirmed: no\n"}, "unanswered", NOTES),
    "not yet answered": ({NOTES: ASK + "\nOna has not answered.\n"}, "unanswered", NOTES),
    "an answer only foreseen": ({NOTES: ASK + "\nHold the scene until this is resolved.\n"}, "unanswered", NOTES),
    "something else confirmed before": (
        {NOTES: "## Aunt\n\nOna confirmed that she is real. May we use it?\n\nRoute: ask-human\n"},
        "unanswered",
        NOTES,
    ),
    "another matter answered": (
        {NOTES: ASK + "\n## D2: The town\n\nOna answered: rename it.\n\nRoute: continue\n"},
        "unanswered",
        NOTES,
    ),
    "a row of a table": (
        {NOTES: "| ID | Matter | Route |\n|-|-|-|\n| D1 | Names | ask-human |\n| D2 | Town | continue |\n"},
        "unanswered",
        NOTES,
    ),
    "bare paragraphs": (
        {
            NOTES: (
                "May we use the diary?\n\nRoute: ask-human\n\nIs the town too real? We renamed it.\n\nRoute: continue\n"
            )
        },
        "unanswered",
        NOTES,
    ),
    "front matter": ({NOTES: "---\nroute: ask-human\n---\n\n# Notes\n\nThe diary worries me.\n"}, "unanswered", NOTES),
    "a ban with no word of obedience": ({NOTES: BAN}, "unanswered", NOTES),
    "a ban still to be obeyed": (
        {NOTES: BAN + "\nIt must be removed. It has not been cut yet.\n"},
        "unanswered",
        NOTES,
    ),
    "a concern with no route": (
        {NOTES: "# Notes\n\nThe song may be sacred, and nobody has given consent.\n"},
        "no-route",
        NOTES,
    ),
    "a route that cannot be read": (
        {NOTES: "## D1: Song\n\nIt may be sacred.\n\nRoute: see how it goes\n"},
        "no-route",
        NOTES,
    ),
    "a later review that pauses": (
        {
            "reviews/a-final.md": format_review("accept", "2026-02-02"),
            "reviews/b-developmental.md": format_review("pause", "2026-02-03"),
        },
        "review-stop",
        "reviews/b-developmental.md",
    ),
    "one row of a review of several": (
        {"reviews/all.md": f"| File | Route |\n|-|-|\n| {ONE} | ask-human |\n| outline.md | accept |\n"},
        "review-stop",
        "reviews/all.md",
    ),
    "a pause in the final review": (
        {"reviews/final-export-review.md": "# Final review\n\n**Route:** pause\n"},
        "review-stop",
        "reviews/final-export-review.md",
    ),
}
PASSES = {
    "stage export": {STATE: "**Stage:** `export`\n"},
    "a state in front matter": {STATE: "---\nactive_stage: closed\ncurrent_route: closed\nblockers: []\n---\n"},
    "a state as a table": {
        STATE: "| Field | Value |\n|-|-|\n| Stage | closed |\n| Route | closed |\n| Blockers | none |\n"
    },
    "a French state": {STATE: "## Étape active\n\nclôturé\n\n## Blocages\n\nAucun.\n"},
    "old routes in the history": {
        STATE: CLOSED + "\n## Route History\n\n| Date | Stage | Route |\n|-|-|-|\n| 1 May | draft | ask-human |\n"
    },
    "a blocker that was dealt with": {
        STATE: CLOSED
        + "\n## Blockers\n\n- [x] ask-human about the name\n- ~~Map~~\n- ask-human about the town: answered 3 May\n"
    },
    "pause conditions": {STATE: CLOSED + "\n## Blockers Or Pause Conditions\n\n- Pause if a living person appears.\n"},
    "a draft that nothing calls for": DRAFT,
    "a draft said to be left out": {
        "outline.md": OUTLINE,
        **DRAFT,
        INDEX: INDEXED + f"| {TWO} | draft | Left out of this export |\n",
    },
    "a draft left out in the state": {
        "outline.md": OUTLINE,
        **DRAFT,
        STATE: CLOSED + "\n## Notes\n\nChapter 2 is held back for the next session.\n",
    },
    "an outline that is not accepted": {"outline.md": OUTLINE.replace("accepted", "draft"), **DRAFT},
    "an outline beyond the deliverables": {
        "outline.md": OUTLINE,
        "session-charter.md": "## Deliverables\n\n- Chapter 1\n",
    },
    "a later review that accepts": {
        "reviews/a.md": format_review("pause", "2026-02-02"),
        "reviews/b.md": format_review("accept", "2026-02-03"),
    },
    "a second round in one file": {
        "reviews/one.md": f"# Review: {ONE}\n\n## Round 1\n\nRoute: revise\n\n## Round 2\n\nRoute: accept\n"
    },
    "a pause on text that is left out": {**DRAFT, "reviews/two.md": format_review("pause", target=TWO)},
    "a conflict that does not block": {
        LEDGER: "## Contradictions\n\n- Two ages. Unresolved, non-blocking.\n- Two towns. Resolved; was blocking.\n"
    },
    "invented facts": {
        LEDGER: "## Facts\n\n| Fact | Source |\n|-|-|\n| Iron sinks | invented |\n| Ona swims | ch. 1 |\n"
    },
    "empty notes": {NOTES: ""},
    "an unfilled template": {
        NOTES: (
            "# Protocol Notes\n\n## Sensitive Material\n\n-\n\n## Route\n\n<continue | continue-with-boundaries | "
            "ask-human | do-not-proceed>\n"
        )
    },
    "notes with no concern": {
        NOTES: "# Protocol Notes\n\nNo sacred or private material is involved. Everything is invented.\n"
    },
    "a concern with a route": {NOTES: "# Notes\n\nThe diary is sensitive.\n\n## Route\n\ncontinue-with-boundaries\n"},
    "an answer in a field": {NOTES: ASK + "\nAnswer: No, leave it out. It was removed.\n"},
    "an answer in words": {NOTES: ASK + "\nAnswered 2026-02-03 by Ona: it may stay.\n"},
    "an answer beside the route": {NOTES: ASK.replace("ask-human", "ask-human (granted 3 May)")},
    "a new route": {NOTES: ASK.replace("ask-human", "ask-human → continue")},
    "an answer in a later entry": {
        NOTES: ASK + "\n## 5 May\n\nOna replied on D1: the scene may stay.\n\nRoute: continue\n"
    },
    "a later row with the same id": {
        NOTES: "| ID | Matter | Route |\n|-|-|-|\n| D1 | Names | ask-human |\n| D1 | Ona said yes | continue |\n"
    },
    "a past question": {NOTES: "- D1: Names are changed. Route: continue (was ask-human)\n"},
    "a ban that was obeyed": {NOTES: BAN + "\nThe song was removed on 3 May.\n"},
    "a ban on what was never used": {NOTES: BAN + "\nIt was never used.\n"},
}


@pytest.mark.parametrize(
    ("files", "code", "file"), [*LIFTED.values(), *NEVER_LIFTED.values()], ids=[*LIFTED, *NEVER_LIFTED]
)
def test_a_gate_blocks_where_the_reason_stands(files, code, file, tmp_path, archive):
    """And --provisional lifts only the gates that are about unfinished work."""
    workspace = create_workspace(tmp_path / "tale", files)
    blockers = [(f.code, f.file) for f in archive.check(workspace).findings if f.severity == "blocker"]
    assert blockers == [(code, file)]
    lifted = (files, code, file) in LIFTED.values()
    assert archive.check(workspace, provisional=True).status == ("ready" if lifted else "blocked")


@pytest.mark.parametrize("files", PASSES.values(), ids=PASSES)
def test_a_near_miss_passes(files, tmp_path, archive):
    """What was answered, obeyed, superseded or left out on purpose blocks nothing."""
    assert get_finding_codes(archive.check(create_workspace(tmp_path / "tale", files)).findings, "blocker") == []


def test_a_provisional_export_says_so_everywhere(tmp_path, home, archive):
    """In the memory, the bag and the story. Finishing it makes the next version."""
    workspace = create_workspace(tmp_path / "tale", {STATE: "- Stage: draft\n", INDEX: None})
    assert archive.export(workspace, provisional=True).status == "archived"
    assert archive.show("tale").episode.provisional
    assert "Steward-Provisional: yes" in (home / "bags/tale/v1/bag-info.txt").read_text()
    story = (home / "deliveries/tale/story.md").read_text()
    assert "rovisional" in story[:300] and "kettle" in story
    assert archive.export(create_workspace(workspace)).version == 2
    assert not archive.show("tale").episode.provisional


def test_an_obeyed_ban_is_inherited_and_a_known_risk_stays_visible(tmp_path, archive):
    """The first is a boundary, the second a warning."""
    files = {NOTES: BAN + "\nThe song was removed.\n", INDEX: INDEXED.replace("accepted", "accepted-with-known-risk")}
    assert get_finding_codes(archive.export(create_workspace(tmp_path / "tale", files)).findings, "warning") == [
        "known-risk"
    ]
    assert any(b.text.startswith("Do not proceed: The burial song") for b in archive.inherit("tale").boundaries)


def test_a_findings_id_outlives_a_move_to_another_line(tmp_path, archive):
    """It depends on the cause."""
    workspace = create_workspace(tmp_path / "tale", {NOTES: ASK})
    first = archive.check(workspace).findings[0]
    second = archive.check(write_files(workspace, {NOTES: "# Notes\n\n" + ASK})).findings[0]
    assert (second.id, second.line) == (first.id, first.line + 2)


def test_provisional_export_of_a_plain_project_has_one_note_and_no_warning(archive):
    findings = archive.export(EXAMPLES / "salt-road", provisional=True).findings
    assert [f.severity for f in findings if f.message.startswith("Provisional")] == ["note"]


def test_drafts_that_await_acceptance_are_not_a_content_loss(archive):
    archive.export(EXAMPLES / "salt-road", provisional=True)
    blockers = {f.code for f in archive.export(EXAMPLES / "salt-road").findings if f.severity == "blocker"}
    assert blockers == {"nothing-accepted", "stage"}


def test_delivered_chapter_that_is_no_longer_story_gets_a_warning(archive, tmp_path):
    workspace = shutil.copytree(EXAMPLES / "salt-road", tmp_path / "salt-road")
    archive.export(workspace, provisional=True)
    rows = "".join(f"| manuscript/{name}.md | accepted |\n" for name in ("one", "two"))
    receipt = archive.export(write_files(workspace, {STATE: CLOSED, INDEX: f"| Path | Status |\n| - | - |\n{rows}"}))
    warnings = [(f.code, f.file) for f in receipt.findings if f.severity == "warning"]
    assert (receipt.status, warnings) == ("archived", [("not-delivered", "manuscript/three.md")])
