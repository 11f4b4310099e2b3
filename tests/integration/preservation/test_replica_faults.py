"""The ordinary mistakes around a replica."""

import shutil

import pytest

from steward import Archive, Damage, StewardError
from steward.storage.validation import compute_bag_digest
from tests.integration.preservation.conftest import list_faults, read_all_bytes
from tests.support import create_workspace, get_finding_codes, read_bag_files, run_json, wait_until, write_files


def test_a_stale_replica_shows_in_audit_and_status(populated_archive, tmp_path, replica):
    assert "no-replica" in get_finding_codes(populated_archive.status().findings, "warning")
    populated_archive.replicate(**replica[0])
    assert populated_archive.audit().summary.startswith("All is well")
    populated_archive.export(create_workspace(tmp_path / "later"))
    report = populated_archive.audit()
    assert (get_finding_codes(report.findings, "warning"), "All is well" in report.summary) == (
        ["replica-stale"],
        False,
    )
    assert [lag.versions_behind for lag in populated_archive.status().replica_lag] == [1]


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_replica_without_its_bags_fails_the_audit_until_repair(populated_archive, tmp_path, key, encrypted):
    populated_archive.replicate(tmp_path / "replica", recipient=str(key.to_public()) if encrypted else None)
    shutil.rmtree(tmp_path / "replica/bags")
    assert {code for code, _ in list_faults(populated_archive.audit())} == {"replica-damaged"}
    assert populated_archive.audit(repair=True).ok
    assert Archive(tmp_path / "restored").restore(tmp_path / "replica").version_count == 3


@pytest.mark.parametrize("command", ["export", "batch"])
def test_an_export_updates_the_replicas_in_the_background(populated_archive, tmp_path, monkeypatch, command):
    populated_archive.replicate(tmp_path / "replica")
    monkeypatch.delenv("STEWARD_AUTO_REPLICATE")
    getattr(populated_archive, command)(create_workspace(tmp_path / "work/later"))
    wait_until(lambda: not populated_archive.status().replica_lag[0].versions_behind)
    assert (tmp_path / "replica/bags/later/v1").is_dir()


@pytest.mark.parametrize("setting", ["file", "environment"])
def test_a_configured_recipient_encrypts_a_new_directory(populated_archive, home, tmp_path, key, monkeypatch, setting):
    populated_archive.replicate(tmp_path / "plain")
    if setting == "file":
        write_files(home, {"steward.toml": f'recipient = "{key.to_public()}"\n'})
    else:
        monkeypatch.setenv("STEWARD_AGE_RECIPIENT", str(key.to_public()))
    assert populated_archive.replicate(tmp_path / "new").encrypted
    assert b"heron" not in read_all_bytes(tmp_path / "new")
    assert not populated_archive.replicate(tmp_path / "plain").encrypted


@pytest.mark.parametrize("path", ["mount", "mount/stories"])
def test_an_unmounted_replica_is_not_made_afresh(populated_archive, home, tmp_path, path):
    populated_archive.replicate(tmp_path / path)
    (tmp_path / "mount").rename(tmp_path / "disconnected")
    (tmp_path / "mount").mkdir()
    with pytest.raises(StewardError, match="--forget"):
        populated_archive.replicate(tmp_path / path)
    assert "is not there" in run_json(home, "replicate", status=1)["errors"][str(tmp_path / path)]
    assert "is not there" in populated_archive.status().replica_lag[0].error
    assert not any((tmp_path / "mount").iterdir())


def test_clutter_in_a_replica_is_named_and_left_behind(populated_archive, home, tmp_path):
    populated_archive.replicate(tmp_path / "replica")
    write_files(tmp_path / "replica", {"bags/tale/v1/data/.DS_Store": "x", "bags/other/v1/._bagit.txt": "x"})
    assert populated_archive.audit().ok
    result = run_json(tmp_path / "restored", "restore", tmp_path / "replica")
    assert [finding["file"] for finding in result["findings"]] == [
        "bags/tale/v1/data/.DS_Store",
        "bags/other/v1/._bagit.txt",
    ]
    assert read_bag_files(tmp_path / "restored") == read_bag_files(home)


def withdraw_and_roll_back(archive, tmp_path):
    shutil.copytree(archive.home.root, tmp_path / "backup")
    archive.withdraw("tale", by="Ada", reason="Asked.", yes=True)
    shutil.rmtree(archive.home.root)
    (tmp_path / "backup").rename(archive.home.root)


def test_an_older_home_takes_the_replica_s_tombstone(populated_archive, home, tmp_path, replica):
    populated_archive.replicate(**replica[0])
    withdraw_and_roll_back(populated_archive, tmp_path)
    assert populated_archive.replicate(**replica[0]).sent == 0
    assert b"waldite" not in read_all_bytes(home) + replica[1]()
    assert populated_archive.audit().ok


def test_a_tombstone_that_cannot_be_decrypted_stops_replication(populated_archive, tmp_path, key, monkeypatch):
    populated_archive.replicate(tmp_path / "replica", recipient=str(key.to_public()))
    withdraw_and_roll_back(populated_archive, tmp_path)
    monkeypatch.delenv("STEWARD_AGE_IDENTITY")
    with pytest.raises(Damage, match="--identity"):
        populated_archive.replicate(tmp_path / "replica")
    assert populated_archive.audit(repair=True, identity=tmp_path / "key").ok
    assert populated_archive.status().episode_count == 1


@pytest.mark.parametrize("s3_server", ["moto"], indirect=True)
def test_a_store_without_object_versions_keeps_replicating(populated_archive, tmp_path, bucket, key, monkeypatch):
    """Cloudflare R2 answers ListObjectVersions with 501."""
    from moto.s3.responses import S3Response

    def answer_not_implemented(self):
        return 501, {}, "<Error><Code>NotImplemented</Code><Message>Not implemented</Message></Error>"

    monkeypatch.setattr(S3Response, "list_object_versions", answer_not_implemented)
    populated_archive.replicate(url := f"s3://{bucket.name}/stories", recipient=str(key.to_public()))
    assert populated_archive.withdraw("tale", by="Ada", reason="Asked.", yes=True).replicas == [url]
    populated_archive.export(create_workspace(tmp_path / "later"))
    assert populated_archive.replicate(url).sent == 1


def test_encrypting_and_rekeying_leave_no_old_version(archive, tmp_path, bucket, key):
    archive.export(create_workspace(tmp_path / "tale"))
    bucket.put_object(Key="stories/", Body=b"")
    archive.replicate(url := f"s3://{bucket.name}/stories")
    for recipient in (archive.keygen(tmp_path / "first.key").recipient, str(key.to_public())):
        archive.replicate(url, recipient=recipient)
        names = {version.key for version in bucket.object_versions.all() if version.size} - {"stories/replica.json"}
        assert len({name.partition(".age")[0][-8:] for name in names}) == 1
    assert Archive(tmp_path / "restored").restore(url).version_count == 1


def test_a_truncated_file_of_a_killed_upload_is_not_reused(archive, home, tmp_path):
    archive.export(create_workspace(tmp_path / "first"))
    archive.replicate(tmp_path / "replica")
    archive.export(create_workspace(tmp_path / "later"))
    write_files(tmp_path / "replica/staging" / compute_bag_digest(home / "bags/later/v1"), {"bagit.txt": ""})
    assert archive.replicate(tmp_path / "replica").sent == 1


@pytest.mark.parametrize("directory", ["Dropbox (Personal)", "OneDrive - Inwe Press", "Library/CloudStorage/Box-Box"])
def test_a_synced_directory_gets_no_protected_material_in_clear(populated_archive, tmp_path, key, directory):
    result = populated_archive.replicate(tmp_path / directory / "plain")
    assert (result.sent, result.exit_status, populated_archive.audit().ok) == (1, 3, True)
    assert not (tmp_path / directory / "plain/bags/tale").exists()
    assert populated_archive.replicate(tmp_path / directory / "encrypted", recipient=str(key.to_public())).sent == 3
