"""Replication and restoration, with a directory and with an S3 server."""

import shutil

import pytest

import steward
from steward import Archive, BadInput, Damage
from tests.support import (
    SECRET,
    create_sequel_charter,
    create_workspace,
    get_finding_codes,
    read_bag_files,
    run_json,
    run_steward,
    snapshot_directory,
    write_files,
)


def test_a_damaged_bag_is_neither_sent_nor_taken_back(populated_archive, home, tmp_path):
    """Damage does not spread in either direction, and `recheck` repairs the replica."""
    populated_archive.replicate(tmp_path / "replica")
    write_files(
        tmp_path / "replica/bags", {"other/v1/data/README.txt": "corrupt", "tale/v1/data/README.txt": "corrupt"}
    )
    write_files(home / "bags", {"other/v1/data/README.txt": "worse"})
    assert "no-copy" in get_finding_codes(populated_archive.audit(repair=True).findings, "warning")
    assert (home / "bags/other/v1/data/README.txt").read_text() == "worse"
    write_files(tmp_path / "replica/bags", {"tale/v1/data/README.txt": "corrupt again"})
    result = populated_archive.replicate(tmp_path / "replica", recheck=True)
    assert (result.sent, get_finding_codes(result.findings, "blocker"), result.exit_status) == (1, ["damaged"], 1)
    assert steward.verify(tmp_path / "replica/bags/tale/v1").valid


def test_a_lost_home_is_restored(populated_archive, home, tmp_path, replica):
    """Only what is new is sent, and the restored home has the same bags, answers and replica."""
    populated_archive.replicate(**replica[0])
    populated_archive.export(create_workspace(tmp_path / "later"))
    result = populated_archive.replicate(replica[0]["url"])
    assert (result.sent, result.already_there, result.findings) == (1, 3, [])
    before, recalled = read_bag_files(home), populated_archive.recall("clock")
    with pytest.raises(BadInput, match="already holds"):
        populated_archive.restore(replica[0]["url"])
    shutil.rmtree(home)
    process = run_steward(home, "restore", replica[0]["url"])
    assert "0 days old" in process.stdout, process.stderr
    assert (read_bag_files(home), populated_archive.recall("clock"), populated_archive.audit().ok) == (
        before,
        recalled,
        True,
    )
    assert populated_archive.status().replicas == [str(replica[0]["url"])]
    assert (home / "deliveries/tale/story.md").exists()


def test_protected_material_reaches_a_remote_store_only_encrypted(populated_archive, home, tmp_path, bucket):
    """That includes a sequel whose only trace of it is in a draft. With a key, nothing stays in the clear."""
    populated_archive.export(
        create_workspace(tmp_path / "sequel", {**create_sequel_charter("tale"), "inputs/draft.md": SECRET})
    )
    url = f"s3://{bucket.name}"
    refused = run_steward(home, "replicate", url)
    assert (refused.returncode, refused.stdout.count("steward keygen")) == (3, 3)
    assert not any(b"heron" in stored.get()["Body"].read() for stored in bucket.objects.all())
    recipient = run_json(home, "keygen", tmp_path / "new.key")["recipient"]
    assert populated_archive.replicate(url, recipient=recipient).sent == 4
    assert {o.key for o in bucket.objects.all() if not o.key.endswith((".age", ".age.sha256"))} == {"replica.json"}
    with pytest.raises(BadInput, match="--identity"):
        Archive(tmp_path / "new").restore(url)
    with pytest.raises(Damage, match="not its key"):
        Archive(tmp_path / "new").restore(url, identity=run_json(home, "keygen", tmp_path / "wrong.key")["identity"])
    assert Archive(tmp_path / "new").restore(url, identity=tmp_path / "new.key").version_count == 4


def test_a_replica_is_never_merged_into_another_directory(populated_archive, home, tmp_path):
    """Not a directory with files, the home, or another archive's replica."""
    other_archive = Archive(tmp_path / "other_archive")
    other_archive.export(create_workspace(tmp_path / "theirs"))
    other_archive.replicate(tmp_path / "taken")
    for destination in (tmp_path / "tale", home / "copy", tmp_path / "taken"):
        before = snapshot_directory(destination)
        with pytest.raises(BadInput):
            populated_archive.replicate(destination)
        assert snapshot_directory(destination) == before
    assert populated_archive.status().replicas == []
