"""Signatures of the journal's head and of each bag."""

import hashlib
import json
import shutil
import subprocess
import zipfile

import pytest

import steward
from steward import Archive
from steward.model.events import create_header
from steward.storage.journal import JournalPosition, serialize_events
from steward.storage.signatures import get_config_directory, sign_message
from tests.integration.preservation.conftest import list_faults
from tests.support import create_workspace, get_finding_codes, read_bag_files, write_files


def rewrite_archive(home):
    """Change a file of other/v1, and update its manifests, the journal and the head to match."""
    bag, replaced = home / "bags/other/v1", (b"", b"")
    for name in ("data/README.txt", "manifest-sha256.txt", "tagmanifest-sha256.txt"):
        old = (bag / name).read_bytes()
        (bag / name).write_bytes(new := old.replace(*replaced) if replaced[0] else old.swapcase())
        replaced = tuple(hashlib.sha256(data).hexdigest().encode() for data in (old, new))
    events = map(json.loads, (home / "journal.jsonl").read_bytes().replace(*replaced).splitlines())
    data, end = serialize_events(list(events), JournalPosition())
    write_files(home, {"journal.jsonl": data, "journal.head": end.as_bytes()})


@pytest.mark.parametrize("name", ["journal.head", "bags/tale/v1/tagmanifest-sha256.txt"])
def test_ssh_keygen_verifies_a_signature(populated_archive, home, name):
    signers = get_config_directory() / "allowed_signers"
    command = [
        "ssh-keygen",
        "-Y",
        "verify",
        "-f",
        signers,
        "-I",
        "export-steward",
        "-n",
        "export-steward",
        "-s",
        f"{home / name}.sig",
    ]
    results = [
        subprocess.run(command, input=(home / name).read_bytes() + extra, capture_output=True) for extra in (b"", b" ")
    ]
    assert [result.returncode == 0 for result in results] == [True, False]


@pytest.mark.parametrize("signatures", ["kept", "removed", "by another key"])
def test_a_rewritten_archive_fails_until_a_replica_restores_it(populated_archive, home, tmp_path, signatures):
    populated_archive.replicate(tmp_path / "replica")
    before = read_bag_files(home)
    rewrite_archive(home)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEWARD_CONFIG", str(tmp_path / "other-user"))
        for path in [] if signatures == "kept" else list(home.rglob("*.sig")):
            path.unlink() if signatures == "removed" else path.write_bytes(
                sign_message(path.with_suffix("").read_bytes())
            )
    populated_archive.export(create_workspace(tmp_path / "later"))
    shutil.rmtree(home / "bags/later")
    assert ("signature", "journal.head.sig") in list_faults(populated_archive.audit())
    assert populated_archive.audit(repair=True).ok
    assert read_bag_files(home) == before


def test_repair_does_not_sign_a_rewritten_archive(populated_archive, home):
    rewrite_archive(home)
    assert {code for code, _ in list_faults(populated_archive.audit(repair=True))} == {"signature"}


def test_removed_signatures_are_a_fault_that_repair_fixes(populated_archive, home):
    before = read_bag_files(home)
    for path in list(home.rglob("*.sig")):
        path.unlink()
    assert {code for code, _ in list_faults(populated_archive.audit())} == {"signature", "missing"}
    assert (populated_archive.audit(repair=True).ok, read_bag_files(home)) == (True, before)


def test_a_person_can_trust_a_journal(populated_archive, home):
    data, end = (
        (home / "journal.jsonl").read_bytes(),
        JournalPosition(**json.loads((home / "journal.head").read_bytes())),
    )
    line, end = serialize_events([{"event": "acknowledged", **create_header("ada"), "commission": "x"}], end)
    write_files(home, {"journal.jsonl": data + line})
    assert list_faults(populated_archive.audit()) == [("signature", "journal.head.sig")]
    report = populated_archive.audit(trust=True)
    assert (report.ok, get_finding_codes(report.findings, "note")) == (True, ["unvouched"])


def test_a_home_on_another_machine_opens_and_says_what_it_vouches_for(populated_archive, home, tmp_path, monkeypatch):
    for user in ("second", "third", "second"):
        monkeypatch.setenv("STEWARD_CONFIG", str(tmp_path / user))
        report = populated_archive.audit()
        assert (report.ok, get_finding_codes(report.findings, "note")) == (True, ["unvouched"])
    assert Archive(home).export(create_workspace(tmp_path / "later")).status == "archived"
    assert "were signed by ssh-ed25519" in populated_archive.audit().findings[0].message


def test_an_unwritable_configuration_directory_does_not_stop_an_export(archive, tmp_path, monkeypatch):
    monkeypatch.setenv("STEWARD_CONFIG", str(write_files(tmp_path, {"file": ""}) / "file/config"))
    assert archive.export(create_workspace(tmp_path / "tale")).status == "archived"


def test_a_pack_carries_its_signature(populated_archive, tmp_path):
    zipfile.ZipFile(populated_archive.pack("other", tmp_path / "other.zip").file).extractall(tmp_path)
    assert steward.verify(tmp_path / "other-v1").valid
    write_files(tmp_path, {"other-v1/tagmanifest-sha256.txt.sig": sign_message(b"something else")})
    assert get_finding_codes(steward.verify(tmp_path / "other-v1").findings, "blocker") == ["signature"]
