import dataclasses

import pytest

from steward.model.findings import create_finding
from steward.model.memory import Memory
from steward.model.record import Episode, ExportRecord
from steward.policy.fingerprints import MemoryStore, Protection
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.redaction import RedactedEpisode, redact_episode, redact_findings
from steward.policy.redaction.episode import create_opaque_id

SOURCE = {"id": "S1", "title": "Oar song", "authority": "sacred", "files": ["research/oars.md"]}
MEMORY = Memory.model_validate(
    {
        "schemaVersion": "episodic-memory.v1.0",
        "episode": {"sessionId": "tale", "openedAt": "2026-01-01T00:00:00Z"},
        "provenance": {"sources": [SOURCE | {"origin": {"file": "research/source-ledger.md", "line": 3}}]},
        "continuity": {"promises": [{"id": "p-0123abcd", "text": "The boat returns", "status": "fulfilled"}]},
    }
)
RECORD = ExportRecord(
    archive_format=2,
    software="",
    episode="tale",
    version=1,
    exported_at="2026-01-01T00:00:00Z",
    actor="",
    salt="pepper",
)


def test_a_redacted_episode_cannot_be_constructed_elsewhere():
    with pytest.raises(TypeError, match=r"Only steward\.policy\.redaction"):
        RedactedEpisode(object(), RECORD, MEMORY)


def test_a_redacted_episode_cannot_be_copied_with_other_content():
    with pytest.raises(TypeError):
        dataclasses.replace(redact_episode(Episode(RECORD, MEMORY), ProtectedTextMatcher()), memory=MEMORY)


def test_redaction_leaves_its_input_unchanged_and_omits_the_salt():
    before = MEMORY.as_bytes()
    redacted = redact_episode(Episode(RECORD, MEMORY), ProtectedTextMatcher())
    assert MEMORY.as_bytes() == before
    assert b"pepper" not in redacted.record.as_bytes()


def test_a_finding_in_a_protected_file_points_at_the_ledger_line():
    finding = create_finding("warning", "odd", "research/oars.md", 9, "oars.md is odd.")
    matcher = ProtectedTextMatcher().with_paths(SOURCE["files"], [])
    (redacted,) = redact_findings([finding], matcher, MEMORY)
    assert redacted.location == "research/source-ledger.md:3"
    assert "oars" not in redacted.message
    assert redacted.id != finding.id


def test_a_protected_name_that_is_a_schema_keyword_leaves_a_valid_memory():
    matcher = ProtectedTextMatcher([MemoryStore([Protection("key", "S1", names=("fulfilled",))])])
    assert redact_episode(Episode(RECORD, MEMORY), matcher).memory.continuity.promises[0].protected


@pytest.mark.parametrize("item_id", ["F9", "CD-12", "player_CH2"])
def test_a_stated_label_is_its_own_opaque_id(item_id):
    assert create_opaque_id(item_id, "salt") == item_id


@pytest.mark.parametrize("item_id", ["f-0123abcd", "f-01234567", "player_c-0123abcd", "0123456789ab", "oar-song"])
def test_any_other_opaque_id_depends_on_the_salt(item_id):
    assert len({item_id, create_opaque_id(item_id, "one"), create_opaque_id(item_id, "two")}) == 3
