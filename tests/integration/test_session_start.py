"""What the session-start hook injects."""

import os
import sqlite3
from contextlib import closing

import pytest

from steward.orchestration.agents import hooks
from tests.support import (
    CLOSED,
    SECRET,
    UNREADABLE_SECRET_CHAPTER,
    create_protected_source,
    create_workspace,
    snapshot_directory,
    write_files,
)

OPEN = {"state.md": CLOSED.replace("closed", "draft", 1)}


@pytest.fixture
def get_context(archive, project):
    def get_text(directory=project):
        output = archive.start_session("claude", {"cwd": str(directory), "source": "compact"})
        return output["hookSpecificOutput"]["additionalContext"] if output else None

    return get_text


def create_story(directory, world, fact="The bell is cracked.", files=None):
    charter = f"# Charter\n\n- Opened: 2026-02-01\n- World: {world}\n"
    ledger = f"## Facts\n\n- F1: {fact}\n"
    return create_workspace(directory, {"session-charter.md": charter, "continuity-ledger.md": ledger, **(files or {})})


def test_each_agent_gets_only_the_keys_of_its_format(archive, project, get_context):
    archive.export(create_story(project / ".storyweaver/one", "inwe"))
    context = get_context()
    assert "The bell is cracked." in context
    expected = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}}
    assert archive.start_session("codex", {}) == archive.start_session("gemini", {}) == expected
    assert archive.start_session("copilot", {}) == {"additionalContext": context}


def test_project_without_a_workspace_gets_nothing(archive, project, get_context):
    """The workspaces of a sibling, of the user's home directory and of an enclosing repository are not its own."""
    archive.export(create_story(project.parent / "sibling/.storyweaver/one", "inwe"))
    archive.export(create_story(project.parent / "user/.storyweaver/two", "inwe"))
    write_files(project.parent, {"user/code/main.c": "", "sibling/vendor/.git/HEAD": ""})
    assert [
        get_context(path) for path in (project, project.parent / "user/code", project.parent / "sibling/vendor")
    ] == [None] * 3


def test_first_session_gets_nothing_and_writes_nothing(project, home, get_context):
    before = snapshot_directory(create_story(project / "one", "inwe", files=OPEN))
    assert get_context() is None
    assert not home.exists() and snapshot_directory(project / "one") == before


@pytest.mark.parametrize("statement", ["World: Inwe", "Parent episode: one", "Commission: one:FC1"])
def test_new_workspace_gets_the_world_that_it_states(statement, archive, project, get_context):
    archive.export(create_story(project.parent / "one", "inwe"))
    create_workspace(project / "stories/2026/two", {**OPEN, "session-charter.md": f"# Charter\n\n- {statement}\n"})
    assert "The bell is cracked." in get_context()


def test_new_world_does_not_get_another_worlds_briefing(archive, project, get_context):
    archive.export(create_story(project / ".storyweaver/one", "inwe"))
    assert get_context(create_story(project / ".storyweaver/two", "marsh", files=OPEN)) is None


def test_enclosing_workspace_precedes_the_newest(archive, project, get_context):
    for name in ("old", "new"):
        archive.export(create_story(project / ".storyweaver" / name, name, f"It is {name}."))
    os.utime(project / ".storyweaver/new/state.md", (2**31, 2**31))
    assert "It is new." in get_context()
    assert "It is old." in get_context(project / ".storyweaver/old/chapters")


def test_blocked_export_is_explained_without_its_protected_text(archive, project, get_context):
    create_story(project / "one", "inwe", files={**create_protected_source(), "chapters/chapter-01.md": SECRET})
    archive.batch(project)
    assert "was blocked" in (context := get_context()) and "chapters/chapter-01.md:1" in context
    assert "heron" not in context


@pytest.mark.parametrize(
    "sentence", ["Bell {} rings over the long grey water at dawn.", "第{}口钟" + "在黎明时分响起" * 30]
)
def test_large_world_fits_every_agent_and_keeps_its_boundaries(sentence, archive, project, get_context):
    facts = "".join(f"- F{number}: {sentence.format(number)}\n" for number in range(300))
    files = {
        "continuity-ledger.md": f"## Facts\n\n{facts}",
        "constraints.md": "# Constraints\n\n- No child is harmed.\n",
    }
    archive.export(create_story(project / "one", "inwe", files=files))
    assert 5_000 < len((context := get_context()).encode()) < 10_000
    assert "No child is harmed." in context


def test_boundaries_that_do_not_fit_are_reported_as_incomplete(archive, project, get_context):
    rules = "".join(f"- K{number}: Never show rite number {number} of the hill people.\n" for number in range(300))
    archive.export(create_story(project / "one", "inwe", files={"constraints.md": f"# Constraints\n\n{rules}"}))
    assert len((context := get_context()).encode()) < 10_000
    assert "steward inherit inwe" in context


def test_damaged_archive_gives_a_notice(archive, project, home, get_context):
    archive.export(create_story(project / "one", "inwe"))
    (home / "journal.jsonl").unlink()
    assert "steward audit --repair" in get_context()


def test_locked_index_does_not_hold_up_the_session(archive, project, home, get_context, monkeypatch):
    archive.export(create_story(project / "one", "inwe"))
    monkeypatch.setattr(hooks, "BRIEFING_TIMEOUT_SECONDS", 0.05)
    with closing(sqlite3.connect(home / "index.sqlite", autocommit=True)) as database:
        database.execute("BEGIN EXCLUSIVE")
        assert "The archive is busy" in get_context()


def test_failed_export_is_reported_without_its_error_text(archive, project, get_context):
    create_workspace(project / "one", UNREADABLE_SECRET_CHAPTER)
    archive.batch(project)
    assert "failed" in (context := get_context()) and "heron" not in context


def test_sequel_is_not_briefed_on_another_sequel_of_its_parent(archive, project, get_context):
    sequel = {"session-charter.md": "# Charter\n\n- Opened: 2026-03-01\n- World: inwe\n- Parent episode: one\n"}
    archive.export(create_story(project.parent / "one", "inwe"))
    archive.export(create_story(project.parent / "two", "inwe", "The mill has burnt down.", sequel))
    create_workspace(project / "three", OPEN | sequel)
    assert "The bell is cracked." in (context := get_context()) and "mill" not in context
