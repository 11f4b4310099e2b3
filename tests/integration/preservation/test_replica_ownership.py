"""Only one home writes to a replica, so a drill cannot change the real ones."""

import json
import shutil

import pytest

from steward import Archive, BadInput
from steward.storage.signatures import get_config_directory
from tests.support import create_workspace, get_finding_codes, run_json, run_steward, snapshot_directory


def create_second_home(kind, archive, url, tmp_path, monkeypatch):
    root = archive.home.root
    if kind.endswith("in place"):
        original = root.rename(tmp_path / "original")
    if kind.startswith("restored"):
        second = Archive(root if kind.endswith("in place") else tmp_path / "second")
        second.restore(url)
    elif kind == "copied":
        second = Archive(shutil.copytree(root, tmp_path / "second"))
    else:
        second = Archive(shutil.copytree(original, root))
        configuration = shutil.copytree(get_config_directory(), tmp_path / "other-configuration")
        monkeypatch.setenv("STEWARD_CONFIG", str(configuration))
    return second


@pytest.mark.parametrize("kind", ["restored", "restored in place", "copied", "copied to another machine in place"])
def test_a_second_home_leaves_the_replicas_unchanged(populated_archive, tmp_path, monkeypatch, kind):
    for name in ("replicas/first", "replicas/second"):
        populated_archive.replicate(url := tmp_path / name)
    before = snapshot_directory(tmp_path / "replicas")
    second = create_second_home(kind, populated_archive, url, tmp_path, monkeypatch)
    assert "no-replica" in get_finding_codes(second.status().findings, "warning")
    second.export(create_workspace(tmp_path / "trial"))
    assert second.withdraw("other", by="Ada", reason="A drill.").replicas == []
    assert second.withdraw("other", by="Ada", reason="A drill.", yes=True).replicas == []
    assert second.revoke("tale:S1", by="Ada", reason="A drill.", yes=True).replicas == []
    report = second.audit(repair=True)
    assert (report.ok, {*get_finding_codes(report.findings, "warning")}) == (True, {"no-replica", "replica-foreign"})
    second.forget_replica(url)
    with pytest.raises(BadInput, match="--take-over"):
        second.replicate(url)
    assert snapshot_directory(tmp_path / "replicas") == before


def test_a_take_over_moves_the_replica_to_the_restored_home(populated_archive, tmp_path, replica):
    populated_archive.replicate(**replica[0])
    assert "replicate --take-over" in run_steward(tmp_path / "new", "restore", replica[0]["url"]).stdout
    (recovered := Archive(tmp_path / "new")).withdraw("tale", by="Ada", reason="Asked.", yes=True)
    assert b"zinnwaldite" in replica[1]()
    assert run_json(tmp_path / "new", "replicate", "--take-over")["errors"] == {}
    assert b"zinnwaldite" not in replica[1]()
    assert (recovered.status().findings, recovered.audit().summary[:11]) == ([], "All is well")
    with pytest.raises(BadInput, match="belongs to another home"):
        populated_archive.replicate(replica[0]["url"])
    assert [lag.owned for lag in populated_archive.status().replica_lag] == [False]


def test_a_take_over_from_a_stale_replica_loses_no_version(populated_archive, tmp_path):
    for name in ("current", "stale"):
        populated_archive.replicate(tmp_path / name)
    populated_archive.export(create_workspace(tmp_path / "later"))
    populated_archive.replicate(tmp_path / "current")
    (recovered := Archive(tmp_path / "new")).restore(tmp_path / "stale")
    assert "audit --repair" in str(recovered.update_replicas(take_over=True)[str(tmp_path / "current")])
    assert (recovered.audit(repair=True).ok, recovered.status().episode_count) == (True, 3)
    assert Archive(tmp_path / "check").restore(tmp_path / "stale").episode_count == 3


def test_a_restored_home_owns_a_replica_that_it_creates(populated_archive, tmp_path):
    populated_archive.replicate(tmp_path / "real")
    (second := Archive(tmp_path / "second")).restore(tmp_path / "real")
    second.forget_replica(tmp_path / "real")
    assert get_finding_codes(second.audit().findings, "warning") == ["no-replica"]
    second.replicate(tmp_path / "trial")
    assert (second.status().findings, second.audit().findings) == ([], [])


def test_a_renamed_home_keeps_its_replicas(populated_archive, home, tmp_path):
    populated_archive.replicate(tmp_path / "replica")
    (renamed := Archive(home.rename(tmp_path / "renamed"))).export(create_workspace(tmp_path / "later"))
    assert renamed.replicate(tmp_path / "replica").sent == 1


@pytest.mark.parametrize("is_metadata_lost", [False, True])
def test_a_replica_without_an_owner_goes_to_the_original(populated_archive, tmp_path, is_metadata_lost):
    """Format 1 names no owner."""
    populated_archive.replicate(url := tmp_path / "replica")
    metadata = json.loads((url / "replica.json").read_text())
    del metadata["owner"]
    (url / "replica.json").write_text(json.dumps(metadata))
    populated_archive.home.replica_owners.unlink()
    (second := Archive(tmp_path / "second")).restore(url)
    if is_metadata_lost:
        (url / "replica.json").unlink()
    with pytest.raises(BadInput, match="belongs to another home"):
        second.replicate(url)
    assert populated_archive.replicate(url).already_there == 3


def test_a_damaged_record_owns_nothing_until_a_take_over(populated_archive, tmp_path):
    populated_archive.replicate(tmp_path / "replica")
    populated_archive.home.replica_owners.write_text("{")
    assert [lag.owned for lag in populated_archive.status().replica_lag] == [False]
    populated_archive.update_replicas(take_over=True)
    assert [lag.owned for lag in populated_archive.status().replica_lag] == [True]
