"""`steward verify` and `steward audit`, with and without --deep."""

import json
import shutil

import pytest

import steward
from steward.bags.writer import BagWriter
from steward.storage.profile import SIGNATURE, TAG_MANIFEST
from steward.storage.signatures import sign_message
from tests.support import create_workspace, get_finding_codes, run_json, run_steward
from tests.unit.bags.test_validator import create_bag


def test_exit_statuses(home, tmp_path):
    """0 for a valid bag, 1 for an invalid one, and 2 for a path that is not a directory, zip or tar."""
    bag = create_bag(tmp_path)
    assert run_json(home, "verify", bag, "--deep") == {"valid": True, "findings": []}
    assert run_steward(home, "verify", bag / "bagit.txt").returncode == 2
    (bag / "data/a").unlink()
    assert [finding["file"] for finding in run_json(home, "verify", bag, status=1)["findings"]] == ["data/a"]


def test_deep_validation_accepts_an_exported_bag_and_its_pack(archive, sample, tmp_path):
    archive.export(sample("inwe-village"))
    assert archive.audit(deep=True).ok
    assert steward.verify(archive.pack("inwe-village", tmp_path / "a.zip", protected=True).file, deep=True).valid


def use_python_field_name(data):
    """Pydantic accepts the field's Python name, and the JSON Schema does not."""
    return json.dumps(
        {key.replace("schemaVersion", "schema_version"): v for key, v in json.loads(data).items()}
    ).encode()


@pytest.mark.parametrize(
    ("name", "edit", "code"),
    [
        ("episodic-memory.json", use_python_field_name, "schema"),
        ("provenance.ttl", lambda data: data.replace(b"wasGeneratedBy", b"wasRemovedBy"), "shacl"),
    ],
)
def test_deep_validation_finds_what_the_default_misses(archive, home, tmp_path, name, edit, code):
    archive.export(create_workspace(tmp_path / "tale"))
    original, writer = home / "bags/tale/v1", BagWriter(tmp_path / "bag")
    for path in filter(lambda path: path.is_file(), (original / "data").rglob("*")):
        writer.add_bytes(
            str(path.relative_to(original / "data")), (edit if path.name == name else bytes)(path.read_bytes())
        )
    writer.write_tag_files(dict(line.split(": ", 1) for line in (original / "bag-info.txt").read_text().splitlines()))
    (writer.root / SIGNATURE).write_bytes(sign_message((writer.root / TAG_MANIFEST).read_bytes()))
    assert steward.verify(writer.root).valid
    assert set(get_finding_codes(steward.verify(writer.root, deep=True).findings, "blocker")) == {code}
    shutil.rmtree(original)
    writer.root.rename(original)
    assert code in get_finding_codes(archive.audit(deep=True).findings, "blocker")
