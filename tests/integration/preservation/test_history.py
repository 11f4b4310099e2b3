"""`history`, `diff` and `checkout`."""

import os
import shutil

import pytest

from steward import BadInput, Blocked
from tests.support import (
    SECRET,
    create_protected_source,
    create_workspace,
    run_json,
    run_steward,
    snapshot_directory,
    write_files,
)


@pytest.fixture
def tale(archive, tmp_path):
    """Two versions, which differ in one word, in three facts and in a sacred source."""
    facts = "## Facts\n\n- F1: The kettle is copper.\n- F2: The ferry is late.\n"
    workspace = create_workspace(tmp_path / "tale", {"continuity-ledger.md": facts})
    archive.export(workspace)
    changes = {
        "chapters/chapter-01.md": "# Chapter 1\n\nThe kettle of tale\nhad gone warm again.\n",
        "continuity-ledger.md": f"## Facts\n\n- F1: The kettle is iron.\n- F3: She says {SECRET}.\n",
    }
    archive.export(write_files(workspace, changes | create_protected_source()))
    return workspace


def test_history_lists_what_each_version_changed(tale, home):
    first, second = run_json(home, "history", "tale")
    assert (first["version"], second["version"], second["items"]) == (1, 2, {"added": 2, "changed": 1, "removed": 1})
    assert {"path": "chapters/chapter-01.md", "change": "changed"} in second["files"]
    assert {"path": "withheld", "change": "added"} in second["files"]


def test_diff_compares_words_and_items(archive, tale):
    result = archive.diff("tale")
    assert [(edit.line, edit.removed, edit.added) for chapter in result.prose for edit in chapter.edits] == [
        (4, "cold", "warm")
    ]
    assert {item.id: item.change for item in result.items if item.kind == "fact"} == {
        "F1": "changed",
        "F2": "removed",
        "F3": "added",
    }


def test_diff_prints_no_protected_material(tale, home):
    output = run_steward(home, "diff", "tale", "--from", 1, "--to", 2).stdout + str(run_json(home, "diff", "tale"))
    assert "[-cold-]{+warm+}" in output
    assert not [word for word in ("heron", "ladle", "rite.md") if word in output]


@pytest.mark.parametrize("options", [{"from_version": 3}, {"to_version": 0}, {"from_version": -1}])
def test_diff_refuses_an_unknown_version(archive, tale, options):
    with pytest.raises(BadInput, match="no version"):
        archive.diff("tale", **options)


def test_checkout_returns_names_bytes_times_and_empty_directories(archive, tmp_path):
    files = {"notes/100%.txt": b"\r\n", "notes/latin-\udce9.bin": b"\0", "notes/Twin.txt": "a", "notes/twin.txt": ""}
    workspace = create_workspace(tmp_path / "tale", files)
    (workspace / "maps/unused: \udce9").mkdir(parents=True)
    os.utime(workspace / "state.md", ns=(0, 981_201_600_123_456_789))
    archive.export(workspace)
    before = snapshot_directory(workspace)
    shutil.rmtree(workspace)
    workspace.mkdir()
    archive.checkout("tale", workspace)
    assert (snapshot_directory(workspace), (workspace / "maps/unused: \udce9").is_dir()) == (before, True)
    assert archive.export(workspace).status == "unchanged"


def test_checkout_of_protected_material_needs_the_option(archive, tale, tmp_path):
    archive.checkout("tale", tmp_path / "first", version=1)
    with pytest.raises(Blocked, match="--protected"):
        archive.checkout("tale", tmp_path / "second")
    assert not (tmp_path / "second").exists()
    archive.checkout("tale", tmp_path / "second", protected=True)
    assert snapshot_directory(tmp_path / "second") == snapshot_directory(tale)


def test_checkout_never_merges(archive, tale, tmp_path):
    for directory in (tale, write_files(tmp_path / "full", {"mine": "x"})):
        with pytest.raises(BadInput):
            archive.checkout("tale", directory, version=1)
