"""The manuscript of a whole export, and `init`."""

import pytest

from steward.model.errors import BadInput
from steward.model.receipts import ExplainedFile
from tests.support import CLOSED, SECRET, create_protected_source, create_workspace, snapshot_directory, write_files
from tests.unit.workspace.projects import NOTES, create_chapters

PROJECT = {
    "README.md": '# Low "Tide"\n',
    "bible/cast.md": NOTES,
    "manuscript/synopsis.md": "The thief is Bo.\n",
    **create_chapters("manuscript/[1] ebb.md", "manuscript/chapter-2.md", "manuscript/chapter-2-old.md"),
}


def read_delivered_story(archive, workspace, **options):
    with open(f"{archive.export(workspace, **options).dip}/story.md", encoding="utf-8") as file:
        return file.read()


def test_cut_text_is_neither_delivered_nor_quoted_nor_indexed(tmp_path, archive):
    chapter = "---\npov: HIDDEN\n---\n# One\n\nEnd.<!-- HIDDEN -->\n\n## Revision notes\n\nHIDDEN\n"
    workspace = create_workspace(tmp_path / "tale", {"chapters/chapter-01.md": chapter})
    story, findings = read_delivered_story(archive, workspace), archive.check(workspace).findings
    assert "HIDDEN" not in story + str(findings) and not archive.recall("hidden")
    assert [finding.line for finding in findings if finding.code == "cut"] == [1, 6, 8]


def test_text_after_an_unclosed_comment_is_delivered(tmp_path, archive):
    workspace = create_workspace(tmp_path / "tale", {"chapters/chapter-01.md": "# One\n\n<!-- she typed\n\nEnd.\n"})
    story = read_delivered_story(archive, workspace)
    assert "she typed" in story and "End." in story


@pytest.mark.parametrize("has_chapters", [False, True])
def test_assembled_story_is_delivered_only_without_chapters(has_chapters, tmp_path, archive):
    files = {"state.md": CLOSED, "exports/story.md": "# Whole\n\nAssembled text.\n"}
    workspace = (create_workspace if has_chapters else write_files)(tmp_path / "tale", files)
    assert ("Assembled text." in read_delivered_story(archive, workspace)) != has_chapters


def test_project_without_state_needs_provisional(tmp_path, archive):
    project = write_files(tmp_path / "tide", PROJECT)
    assert [archive.export(project, provisional=flag).status for flag in (False, True)] == ["blocked", "archived"]


def test_init_writes_nothing_by_default(tmp_path, archive):
    project = write_files(tmp_path / "tide", PROJECT)
    before = snapshot_directory(project)
    assert archive.init(project).order == ["manuscript/[1] ebb.md", "manuscript/chapter-2.md"]
    assert snapshot_directory(project) == before


def test_written_settings_reproduce_the_inferred_layout(tmp_path, archive):
    project = write_files(tmp_path / "tide", PROJECT)
    inferred = archive.init(project, write=True)
    assert (project / "steward.toml").read_text() == inferred.toml == archive.init(project).toml


def test_chapter_added_after_init_is_delivered(tmp_path, archive):
    project = write_files(tmp_path / "tide", PROJECT)
    archive.init(project, write=True)
    write_files(project, {"manuscript/chapter-3.md": "Three.\n"})
    assert archive.check(project, provisional=True).manuscript[2:] == ["manuscript/chapter-3.md"]


def test_init_never_overwrites_settings(tmp_path, archive):
    project = write_files(tmp_path / "tide", PROJECT | {"steward.toml": "# Mine\n"})
    with pytest.raises(BadInput, match="never overwritten"):
        archive.init(project, write=True)
    assert (project / "steward.toml").read_text() == "# Mine\n"


def test_explanation_gives_roles_and_rules(tmp_path, archive):
    project = write_files(tmp_path / "tide", PROJECT | {"continuity-ledger.md": "## Facts\n\n- F1: Iron sinks.\n"})
    explanation = archive.check(project, explain=True).explanation
    assert ExplainedFile("manuscript/chapter-2-old.md", "draft", "old-version") in explanation.files
    assert [(item.line, bool(item.rule)) for item in explanation.items if item.id == "F1"] == [(3, True)]


def test_explanation_withholds_protected_paths_and_items(tmp_path, archive):
    files = create_protected_source() | {"continuity-ledger.md": f"## Facts\n\n- F1: {SECRET}\n"}
    explanation = str(archive.check(create_workspace(tmp_path / "tale", files), explain=True).explanation)
    assert "chapter-01" in explanation and not any(word in explanation for word in ("heron", "ladle", "rite.md"))
