import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.model.errors import Damage
from steward.model.events import NamedEvent, parse_event
from steward.storage.home import Home
from steward.storage.journal import (
    JournalPosition,
    contains_position,
    read_events,
    read_head,
    serialize_events,
    verify_journal,
)

EVENT = NamedEvent(event="named", at="2026-01-01T00:00:00Z", actor="ada", episode="tale", place="0f")


REPLACEMENT = {"episode": "tale", "version": 1, "old": "0a", "new": "0b", "bytes": 9, "keys": {"0c": None}}
REVOKED = EVENT | {"event": "revoked", "tombstone": "tale+0d", "hashes": "0e", "bags": [REPLACEMENT]}


@pytest.mark.parametrize(
    "change",
    [
        {"episode": "../x"},
        {"place": 1},
        {"event": "archived"},
        {"event": []},
        {"event": 10**30},
        {"actor": "\ud800"},
        {"at": "2026-01-41T00:00:00Z"},
        {"event": "later", "episode": 1},
    ],
)
def test_an_invalid_event_is_rejected(change):
    assert parse_event(json.dumps(EVENT | change)) is None


def test_an_event_of_a_later_release_is_preserved():
    event = {"event": "later", "at": "", "actor": "", "expires": [1]}
    assert parse_event(json.dumps(event)) == event


@given(st.lists(st.text(), min_size=1, max_size=5), st.data())
def test_any_changed_byte_is_detected(actors, data):
    lines, head = serialize_events([EVENT | {"actor": actor} for actor in actors], JournalPosition())
    assert [event["actor"] for event in verify_journal(lines, head).events] == actors
    damaged = bytearray(lines)
    damaged[data.draw(st.integers(0, len(lines) - 1))] ^= data.draw(st.integers(1, 255))
    assert verify_journal(bytes(damaged), head).damaged_lines


@given(st.sampled_from(sorted(REPLACEMENT)), st.sampled_from([None, True, -1, 10**30, 1.5, [[]], {"a": 1}]))
def test_an_invalid_nested_value_is_rejected(key, value):
    assert parse_event(json.dumps(REVOKED)) == REVOKED
    assert parse_event(json.dumps(REVOKED | {"bags": [REPLACEMENT | {key: value}]})) is None
    assert parse_event(json.dumps(REVOKED | {"bags": [{k: v for k, v in REPLACEMENT.items() if k != key}]})) is None


@pytest.mark.parametrize(
    "head", ['{"end": "x"}', '{"end": 9, "digest": [null]}', '{"start": -1, "end": 9}', "[" * 200_000], ids=range(4)
)
def test_an_invalid_head_counts_as_missing(tmp_path, head):
    (home := Home(tmp_path)).journal_head.write_text(head)
    assert read_head(home) is None


def test_a_position_past_the_end_is_not_contained(tmp_path):
    (journal := tmp_path / "journal.jsonl").write_bytes(b"{}\n")
    assert not contains_position(journal, JournalPosition(0, 10**30, "0f"))


def test_a_changed_line_that_still_parses_stops_a_reader(tmp_path):
    """Otherwise a rebuilt index would accept a changed digest, and lose the protection that it names."""
    lines, _ = serialize_events([EVENT, EVENT], JournalPosition())
    (journal := tmp_path / "journal.jsonl").write_bytes(lines.replace(b'"0f"', b'"0e"', 1))
    with pytest.raises(Damage, match="at byte 0"):
        list(read_events(journal))
