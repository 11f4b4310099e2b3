"""What the home last knew of each replica, so that `status` needs no connection to it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import TypedDict

from steward.filesystem import atomic
from steward.model.errors import Damage
from steward.model.values import to_json
from steward.storage.home import Home
from steward.storage.journal import JournalPosition, contains_position, read_events
from steward.storage.replica_ownership import ForeignReplica, is_replica_owned
from steward.storage.replicas import read_replica_urls

# These events alone do not make a replica out of date.
_ROUTINE_EVENTS = ("audited", "replicated", "restored", "signed")


class ReplicaState(TypedDict, total=False):
    # The time of the last update, the journal position that it copied, and how many bags it could not send.
    at: str
    head: JournalPosition
    unsent: int
    # Why the last attempt failed.
    error: str | None


@dataclass(frozen=True)
class ReplicaLag:
    url: str
    # None if this home has not updated the replica since it began to record that.
    updated_at: str | None
    versions_behind: int
    events_behind: int
    error: str | None
    # False if another home owns the replica. `error` then says so.
    owned: bool


def record_replica_state(home: Home, url: str, state: ReplicaState) -> None:
    """The caller holds the replica lock."""
    if home.is_writable:
        states = _read_states(home)
        atomic.replace_file(home.replica_state, to_json(states | {url: states.get(url, {}) | state}, 2).encode())


def measure_replica_lag(home: Home) -> list[ReplicaLag]:
    lags, states = [], _read_states(home)
    for url in read_replica_urls(home):
        state, kinds = states.get(url, {}), []
        head = state.get("head", JournalPosition())
        with suppress(Damage):
            events = read_events(home.journal, head if contains_position(home.journal, head) else None)
            kinds = [event["event"] for event, _ in events if event["event"] not in _ROUTINE_EVENTS]
        version_count = kinds.count("archived") + state.get("unsent", 0)
        error = state.get("error") if (is_owned := is_replica_owned(home, url)) else str(ForeignReplica(url))
        lags.append(ReplicaLag(url, state.get("at"), version_count, len(kinds), error, is_owned))
    return lags


def _read_states(home: Home) -> dict[str, ReplicaState]:
    """The file is disposable, so an unreadable one counts as empty."""
    try:
        states: dict[str, ReplicaState] = json.loads(
            home.replica_state.read_bytes(), object_hook=lambda keys: JournalPosition(**keys) if "end" in keys else keys
        )
    except OSError, ValueError, TypeError:
        return {}
    return states
