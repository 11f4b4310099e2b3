"""The checks of an episode's bag."""

import json

import pytest

from steward.bags.writer import BagWriter
from steward.storage import profile
from steward.storage.validation import verify_bag
from tests.support import write_files
from tests.unit.bags.test_validator import DIGEST, TEXT, list_faults, serialize_bag

SECRET = "the lamp blessing"


MEMORY = {
    "schemaVersion": "episodic-memory.v1.0",
    "episode": {"sessionId": "tide", "openedAt": "2026-01-01T00:00:00Z"},
    "provenance": {},
    "continuity": {},
}


RECORD = {
    "archiveFormat": 1,
    "software": "test",
    "episode": "tide",
    "version": 1,
    "actor": "test",
    "exportedAt": "2026-01-01T00:00:00Z",
    "files": [{"id": "f1", "path": "a.md", "sha256": DIGEST}],
}


INFO = {
    "BagIt-Profile-Identifier": "urn:export-steward:bagit-profile:1",
    "Bagging-Date": "2026-01-01",
    "External-Identifier": "tide",
    "Steward-Episode": "tide",
    "Steward-Version": "1",
    "Steward-Provisional": "no",
    "Steward-Protected-Material": "no",
}


def create_episode_bag(directory, memory=MEMORY, record=RECORD, graph=f'<urn:a> <urn:sha> "{DIGEST}" .', info=INFO):
    writer = BagWriter(directory / "bag")
    payload = {profile.MEMORY: json.dumps(memory), profile.RECORD: json.dumps(record), profile.GRAPH: graph}
    for name, text in {**payload, profile.SCHEMA: "{}", profile.README: "Read me."}.items():
        writer.add_bytes(name, text.encode())
    writer.add_bytes("workspace/a.md", TEXT)
    writer.write_tag_files(info)
    return directory / "bag"


@pytest.mark.parametrize(
    ("change", "code", "expected_text"),
    [
        ({"info": {**INFO, "Steward-Provisional": SECRET}}, "profile", "Steward-Provisional to be yes or no"),
        ({"info": {k: v for k, v in INFO.items() if k != "Bagging-Date"}}, "profile", "Bagging-Date"),
        ({"info": {**INFO, "Steward-Version": "2"}}, "record", "$.version"),
        ({"memory": {**MEMORY, "schemaVersion": SECRET}}, "schema", "$.schemaVersion"),
        ({"memory": {**MEMORY, "evaluations": [{"scores": {SECRET: []}}]}}, "schema", "[0].scores.*"),
        ({"record": {**RECORD, "version": SECRET}}, "schema", "$.version"),
        ({"record": {**RECORD, "files": [{**RECORD["files"][0], "sha256": "0"}]}}, "record", "[0].sha256"),
        ({"record": {**RECORD, "files": []}}, "record", "export.json does not"),
        ({"graph": f"<urn:a> {SECRET}"}, "graph", "Turtle"),
        ({"graph": f'<urn:a> <urn:sha> "{DIGEST}"@en . # {DIGEST}'}, "graph", "$.files[0]"),
    ],
)
def test_an_episode_bag_must_be_consistent(tmp_path, change, code, expected_text):
    """The profile, schema and graph are checked without quoting them, unless only fixity is asked for."""
    bag = create_episode_bag(tmp_path, **change)
    validation = verify_bag(bag)
    assert not validation.valid
    assert any(found.code == code and expected_text in found.message for found in validation.findings)
    assert SECRET not in str(validation)
    assert verify_bag(bag, fixity_only=True).valid


@pytest.mark.parametrize("fixity_only", [False, True])
def test_an_episode_bag_allows_no_unlisted_or_missing_tag_file(tmp_path, fixity_only):
    """What BagIt leaves optional is damage in an episode's bag."""
    bag = create_episode_bag(tmp_path)
    assert verify_bag(serialize_bag(bag, "zip"), fixity_only=fixity_only).findings == []
    write_files(bag, {"stray.txt": "", f"data/{profile.MEMORY}": "{"})
    expected = {("unexpected", "stray.txt"), ("changed", f"data/{profile.MEMORY}")}
    assert list_faults(bag, fixity_only=fixity_only) == expected
    (bag / profile.TAG_MANIFEST).unlink()
    assert ("missing", profile.TAG_MANIFEST) in list_faults(bag, fixity_only=fixity_only)
