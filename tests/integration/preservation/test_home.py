"""A home that has lost its journal, is read-only, or holds many versions of a large file."""

import json
import os
import random
import shutil
import tempfile
from pathlib import Path

import bagit
import pytest

from steward import Archive, Damage
from tests.integration.preservation.conftest import list_faults
from tests.support import SECRET, create_workspace, get_finding_codes, read_bag_files, write_files

RECORDING = random.Random(1).randbytes(2_000_000)


def test_a_home_without_journal_and_head_refuses_to_export(populated_archive, home, tmp_path):
    quoting = create_workspace(tmp_path / "quoting", {"chapters/chapter-01.md": SECRET})
    for path in [*home.glob("journal.*"), home / "index.sqlite"]:
        path.unlink()
    with pytest.raises(Damage, match="audit --repair"):
        populated_archive.export(quoting)
    assert populated_archive.audit(repair=True).ok
    assert get_finding_codes(populated_archive.export(quoting).findings, "blocker") == ["quotation"]


def use_read_only_home(archive, output):
    return [
        archive.status().version_count == 3,
        archive.recall("kettle"),
        archive.audit().ok,
        get_finding_codes(archive.deliver("other", output / "bundle").findings, "note") == ["not-recorded"],
        archive.pack("other", output / "other.zip"),
        archive.checkout("other", output / "workspace"),
        archive.replicate(output / "replica").sent == 3,
    ]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("removed", [[], ["index.sqlite", "commit.lock", "staging.lock"]])
def test_a_read_only_home_can_be_read(populated_archive, home, tmp_path, removed):
    """Root ignores permissions, so a child process drops its privileges."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        write_files(shutil.copytree(home, root / "home"), dict.fromkeys(removed))
        use_read_only_home(populated_archive, tmp_path / "imports")
        for path in (root / "home", *(root / "home").rglob("*")):
            path.chmod(0o555 if path.is_dir() else 0o444)
        root.chmod(0o777)
        if not (pid := os.fork()):
            try:
                os.chdir(root)
                if not os.getuid():
                    os.setuid(65534)
                os.environ["STEWARD_CONFIG"] = str(root / "config")
                (root / "result").write_text(
                    json.dumps(list(map(bool, use_read_only_home(Archive(root / "home"), root))))
                )
            except BaseException as error:
                (root / "result").write_text(repr(error))
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        assert (root / "result").read_text() == json.dumps([True] * 7)


def test_file_times_are_recorded_and_make_no_version(archive, home, tmp_path):
    workspace = create_workspace(tmp_path / "tale")
    os.utime(workspace / "state.md", (981_201_600, 981_201_600))
    archive.export(workspace)
    assert "2001-02-03T12:00:00" in (home / "bags/tale/v1/data/export.json").read_text()
    (workspace / "state.md").touch()
    assert archive.export(workspace).status == "unchanged"


def export_versions(archive, workspace, numbers):
    for number in numbers:
        archive.export(create_workspace(workspace, {"audio/tape.wav": RECORDING, "notes.md": f"Take {number}.\n"}))


def measure_stored_bytes(directory):
    return sum({path.stat().st_ino: path.stat().st_size for path in directory.rglob("*") if path.is_file()}.values())


@pytest.mark.parametrize("encrypted", [False, True])
def test_an_unchanged_file_is_stored_once(archive, home, tmp_path, key, encrypted):
    for numbers in ([1, 2], [3]):
        export_versions(archive, tmp_path / "tale", numbers)
        archive.replicate(tmp_path / "replica", recipient=str(key.to_public()) if encrypted else None)
    Archive(tmp_path / "restored").restore(tmp_path / "replica")
    directories = (home / "bags", tmp_path / "replica", tmp_path / "restored/bags")
    assert all(len(RECORDING) < measure_stored_bytes(directory) < 1.5 * len(RECORDING) for directory in directories)
    assert (home / "bags/tale/v1/data/workspace/audio/tape.wav").stat().st_nlink == 3
    assert read_bag_files(tmp_path / "restored") == read_bag_files(home)
    assert all(bagit.Bag(str(bag)).validate() for bag in home.glob("bags/tale/*"))
    archive.withdraw("tale", by="Ada", reason="Asked.", yes=True)
    assert measure_stored_bytes(tmp_path / "replica") < 100_000


@pytest.mark.parametrize("source", ["replica", "later version"])
def test_repair_restores_every_version_that_shares_a_damaged_file(archive, home, tmp_path, source):
    export_versions(archive, tmp_path / "tale", [1, 2])
    if source == "replica":
        archive.replicate(tmp_path / "replica")
    (home / "bags/tale/v1/data/workspace/audio/tape.wav").write_bytes(RECORDING[::-1])
    if source == "later version":
        export_versions(archive, tmp_path / "tale", [3])
    assert [file.split("/")[2] for _, file in list_faults(archive.audit())] == ["v1", "v2"]
    assert archive.audit(repair=True).ok
    assert measure_stored_bytes(home / "bags") < 1.5 * len(RECORDING)


def test_a_damaged_shared_object_is_sent_again(archive, tmp_path, key):
    export_versions(archive, tmp_path / "tale", [1, 2])
    archive.replicate(tmp_path / "replica", recipient=str(key.to_public()))
    next((tmp_path / "replica/files").glob("*.age")).write_bytes(b"corrupt")
    assert len(list_faults(archive.audit())) == 2
    assert archive.audit(repair=True).ok


def test_an_audit_does_not_name_a_protected_file(populated_archive, home):
    write_files(home, {"bags/tale/v1/data/workspace/research/rite.md": "corrupt"})
    assert list_faults(populated_archive.audit()) == [("changed", "bags/tale/v1/data/workspace/withheld")]
