"""An export with nothing changed skips its work, and still notices everything that would change its result."""

import shutil
from dataclasses import replace

import pytest

from steward.model import software
from steward.model.receipts import ExportOptions
from steward.operations.export import export_workspace
from tests.support import (
    SECRET,
    create_protected_source,
    create_sequel_charter,
    create_workspace,
    overwrite_keeping_times,
    write_files,
)

CHAPTER = "chapters/chapter-01.md"


def export_with_steps(archive, workspace, **options):
    """Return the receipt, and whether the workspace was parsed."""
    steps = []

    def run_step(step, subject_id, work):
        steps.append(step)
        return work()

    return export_workspace(archive.home, workspace, ExportOptions(**options), run_step), "read" in steps


@pytest.fixture
def workspace(archive, tmp_path):
    archive.export(directory := create_workspace(tmp_path / "work/tale"))
    return directory


@pytest.mark.parametrize("files", [{}, create_protected_source()], ids=["open", "protected"])
def test_cached_receipt_equals_that_of_a_full_run(archive, tmp_path, files):
    archive.export(workspace := create_workspace(tmp_path / "tale", {**files, ".DS_Store": "x"}))
    cached, is_parsed = export_with_steps(archive, workspace)
    assert (cached.status, is_parsed) == ("unchanged", False)
    archive.rebuild()
    assert export_with_steps(archive, workspace) == (cached, True)


def test_unrelated_export_keeps_the_cached_receipt(archive, workspace):
    archive.export(create_workspace(workspace.with_name("other")))
    assert not export_with_steps(archive, workspace)[1]


@pytest.mark.parametrize("size", [100, 2 << 20])
def test_edit_with_the_same_size_and_mtime_is_archived(archive, workspace, size):
    write_files(workspace, {"recording.bin": b"a" * size})
    archive.export(workspace)
    archive.export(workspace)
    assert not export_with_steps(archive, workspace)[1]
    overwrite_keeping_times(workspace / "recording.bin", b"b" * size)
    assert archive.export(workspace).version == 3


@pytest.mark.parametrize("options", [{"world": "other"}, {"provisional": True}, {"id": "other"}])
def test_changed_option_is_applied(archive, workspace, options):
    assert archive.export(workspace, **options).status == "archived"


def test_changed_settings_are_read(archive, workspace):
    archive.home.settings.write_text("# Edited.\n")
    assert export_with_steps(archive, workspace)[1]


def test_other_software_version_runs_in_full(archive, workspace, monkeypatch):
    monkeypatch.setattr(software, "VERSION", "99.0")
    assert export_with_steps(archive, workspace)[1]


def test_new_protection_blocks_an_unchanged_workspace(archive, tmp_path):
    archive.export(quoting := create_workspace(tmp_path / "quoting", {CHAPTER: f"# One\n\n{SECRET}\n"}))
    archive.export(create_workspace(tmp_path / "keeper", create_protected_source()))
    assert archive.export(quoting).status == "blocked"


def test_new_protection_in_the_same_batch_blocks_an_unchanged_workspace(archive, tmp_path):
    create_workspace(tmp_path / "work/quoting", {CHAPTER: f"# One\n\n{SECRET}\n"})
    archive.batch(tmp_path / "work")
    create_workspace(tmp_path / "work/keeper", create_protected_source())
    assert [receipt.status for receipt in archive.batch(tmp_path / "work").receipts] == ["archived", "blocked"]


def test_expired_consent_blocks_an_unchanged_workspace(archive, tmp_path, monkeypatch):
    ledger = "- S1: The ladle rite\n  - Path: research/rite.md\n  - Authority: open\n  - Consent expires: 2030-06-01\n"
    files = {**create_protected_source(), "research/source-ledger.md": ledger, CHAPTER: f"# One\n\n{SECRET}\n"}
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    assert archive.export(workspace := create_workspace(tmp_path / "tale", files)).status == "archived"
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "2000000000")
    assert archive.export(workspace).status == "blocked"


def test_damaged_bag_is_replaced_by_a_new_version(archive, workspace):
    stored = next(archive.home.bags.rglob("chapter-01.md"))
    overwrite_keeping_times(stored, stored.read_bytes().swapcase())
    assert archive.export(workspace).version == 2


@pytest.mark.parametrize("damage", [shutil.rmtree, lambda path: (path / "story.md").write_text("Edited.")])
def test_damaged_delivery_is_written_again(archive, workspace, damage):
    directory = archive.home.get_delivery_path("tale")
    expected = (directory / "story.md").read_bytes()
    damage(directory)
    assert archive.export(workspace).status == "unchanged"
    assert (directory / "story.md").read_bytes() == expected


def test_parent_that_arrives_later_ends_the_warning(archive, tmp_path):
    archive.export(sequel := create_workspace(tmp_path / "sequel", create_sequel_charter("first")))
    archive.export(create_workspace(tmp_path / "first"))
    receipt = archive.export(sequel)
    assert (receipt.world, [f for f in receipt.findings if f.code == "missing-parent"]) == ("first", [])


def test_withdrawn_episode_is_not_served_from_the_cache(archive, workspace):
    archive.withdraw("tale", by="Mara", reason="Consent ended.", yes=True)
    assert archive.export(workspace).status == "blocked"
    assert b"A Small Tale" not in archive.home.index.read_bytes()


def test_second_batch_prepares_only_the_changed_workspace(archive, tmp_path):
    directories, prepared = [create_workspace(tmp_path / "work" / name) for name in ("a", "b", "c")], []
    first = archive.batch(tmp_path / "work").receipts
    write_files(directories[1], {"notes.txt": "A note."})

    def prepare_all(home, workspaces):
        prepared.extend(workspaces)
        return map(archive.prepare_export, workspaces)

    second = archive.run_batch_steps([tmp_path / "work"], prepare_all, None).receipts
    assert (prepared, second[1].version) == ([directories[1]], 2)
    assert second[::2] == [replace(receipt, status="unchanged") for receipt in first[::2]]
