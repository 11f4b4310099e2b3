import pytest

from steward.workspace.artefacts import ArtefactIndex
from tests.support import CLOSED
from tests.unit.workspace.projects import list_manuscript, open_project

PATH = "chapters/one.md"
THREE_COLUMNS = "| Artefact | Status | Notes |\n|-|-|-|\n"
FOUR_COLUMNS = "| Path | Phase | Role / Description | Status |\n|-|-|-|-|\n"


def format_kit_rows(*statuses):
    return "".join(f"| `{PATH}` | active | The final draft | {status} |\n" for status in statuses)


def format_state(*statuses, date=""):
    entries = "".join(
        f"- path: {PATH}\n  status: {status}\n" + f"  accepted_at: {date}\n" * bool(date) for status in statuses
    )
    return f"{CLOSED}\n## Artefacts\n{entries}"


STATUSES = {
    "kit row under three columns": (THREE_COLUMNS + format_kit_rows("draft", "accepted"), CLOSED, "accepted"),
    "kit row after a paragraph": (
        THREE_COLUMNS + "\nUpdated daily.\n" + format_kit_rows("accepted"),
        CLOSED,
        "accepted",
    ),
    "short row under four columns": (FOUR_COLUMNS + f"| {PATH} | accepted | |\n", CLOSED, "accepted"),
    "last row": (FOUR_COLUMNS + format_kit_rows("accepted", "superseded"), format_state("accepted"), "superseded"),
    "stale pending entry": ("", format_state("accepted", "in-review"), "accepted"),
    "stale draft row": (FOUR_COLUMNS + format_kit_rows("draft"), format_state("accepted", "draft"), "accepted"),
    "reopened in both": (
        FOUR_COLUMNS + format_kit_rows("accepted", "draft"),
        format_state("accepted", "draft"),
        "draft",
    ),
    "accepted again": (
        FOUR_COLUMNS + format_kit_rows("accepted", "needs-revision"),
        format_state("accepted", "accepted", "needs-revision"),
        "accepted",
    ),
    "index dated later": (
        THREE_COLUMNS + f"| {PATH} | draft | 2026-03-09 |\n",
        format_state("accepted", date="2026-03-01"),
        "draft",
    ),
}


@pytest.mark.parametrize(("index", "state", "expected"), STATUSES.values(), ids=STATUSES)
def test_later_statement_holds(index, state, expected, tmp_path):
    workspace = open_project(tmp_path, {PATH: "One.\n", "artefact-index.md": index, "state.md": state})
    assert ArtefactIndex(workspace).get_status(PATH) == expected


@pytest.mark.parametrize(
    ("text", "date", "expected"),
    [
        ("---\nstatus: draft\n---\nOne.\n", "", "draft"),
        ("---\nstatus: draft\n---\nOne.\n", "2026-03-01", "accepted"),
        ("# One\n\nSuperseded by two.md\n", "", "superseded"),
        ("# One\n\nstatus: hull breached\n\nShe ran.\n", "", "accepted"),
    ],
)
def test_header_status_precedes_an_undated_acceptance(text, date, expected, tmp_path):
    workspace = open_project(tmp_path, {PATH: text, "state.md": format_state("accepted", date=date)})
    assert ArtefactIndex(workspace).get_status(PATH) == expected


def test_provisional_project_without_state_delivers_drafts_beside_final_chapters(tmp_path):
    files = {
        f"chapters/{n}.md": f"---\nstatus: {status}\n---\nText {n}.\n" for n, status in enumerate(("final", "draft"), 1)
    }
    assert list_manuscript(open_project(tmp_path, files)) == list(files)


@pytest.mark.parametrize(("heading", "role"), [("Where we are", "notes"), ("Current phase", "state")])
def test_state_file_of_another_tool_excludes_no_chapter(heading, role, tmp_path):
    state = f"## {heading}\n\n- Chapter 1: replaced\n- The joke in chapter 2 was dropped.\n"
    workspace = open_project(tmp_path, {"chapters/1.md": "One.\n", "chapters/2.md": "Two.\n", "state.md": state})
    assert (workspace.roles["state.md"], list_manuscript(workspace)) == (role, ["chapters/1.md", "chapters/2.md"])
