"""The journal's events. They hold ids, times, actors and digests, never story text.

To add an event, define its type, add it to `Event`, and list it in docs/archive-format.md. A key that is added to a
released event must be `NotRequired`. The types are dictionaries, so an event with keys or a kind from a later release
keeps its bytes when a repair rewrites the journal.
"""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from types import UnionType
from typing import Any, Literal, NotRequired, TypedDict, cast, get_args, get_origin, get_type_hints, is_typeddict
lazy import getpass

from steward.model.values import format_timestamp, get_current_time, to_safe_id


class EventHeader(TypedDict):
    at: str
    actor: str


class ArchivedEvent(EventHeader):
    event: Literal["archived"]
    episode: str
    version: int
    # The SHA-256 of the bag's tag manifest, and the total size of the bag's files.
    bag: str
    bytes: int
    # The hash of the workspace's path, whether the id was given with --id, and the episode's aliases.
    place: str | None
    named: bool
    names: list[str]
    world: str | None
    parent: str | None
    parentPlace: str | None
    commission: str | None
    # Digest prefixes of the story files; [name hash, key] of each protected file or source; name hashes of open ones.
    manuscript: list[str]
    protects: list[list[str]]
    opens: list[str]
    # [name hash, key, date] of each file or source that is protected from that date.
    expires: NotRequired[list[list[str]]]


class NamedEvent(EventHeader):
    event: Literal["named"]
    episode: str
    place: str


class ClaimedEvent(EventHeader):
    event: Literal["claimed"]
    commission: str
    until: str


class UnclaimedEvent(EventHeader):
    event: Literal["released", "acknowledged"]
    commission: str


class DeliveredEvent(EventHeader):
    event: Literal["delivered"]
    episode: str
    version: int
    audience: str


class SentEvent(EventHeader):
    event: Literal["sent"]
    world: str
    episodes: list[str]
    project: str
    host: str
    digest: str


class AuditedEvent(EventHeader):
    event: Literal["audited"]
    ok: bool
    bags: int
    faults: int


class WithdrawnEvent(EventHeader):
    event: Literal["withdrawn"]
    episode: str
    # The digest of the tombstone's hashes.
    hashes: str


class BagReplacement(TypedDict):
    episode: str
    version: int
    # The digests of the old and the new tag manifest, and the new bag's size.
    old: str
    new: str
    bytes: int
    # Each protection key of the old bag that the new one lacks, and the key that succeeds it.
    keys: dict[str, str | None]


class RevokedEvent(EventHeader):
    event: Literal["revoked"]
    episode: str
    # The tombstone's name, and the digest of its hashes.
    tombstone: str
    hashes: str
    bags: list[BagReplacement]


class ReplicaEvent(EventHeader):
    event: Literal["replicated", "restored"]
    # The hash of the replica's URL, and how many bags were copied.
    replica: str
    bags: int


class RepairedEvent(EventHeader):
    event: Literal["repaired"]
    # Each bag that was changed, as `bags/<episode>/v<n>`.
    bags: list[str]


class SignedEvent(EventHeader):
    """`key` signs the journal from here on. The earlier lines were signed by `previous`, or not at all."""

    event: Literal["signed"]
    key: str
    previous: str | None


class LinkedEvent(EventHeader):
    event: Literal["linked"]
    episode: str
    item: str
    relation: str
    otherEpisode: str
    otherItem: str


class CorrectedEvent(EventHeader):
    event: Literal["corrected"]
    episode: str
    kind: str
    item: str
    # The digest of the record in `corrections/<episode>.json`.
    digest: str


class _UnknownEvent(EventHeader):
    """An event of a later release."""

    event: str


type Event = (
    LinkedEvent
    | CorrectedEvent
    | ArchivedEvent
    | NamedEvent
    | ClaimedEvent
    | UnclaimedEvent
    | DeliveredEvent
    | SentEvent
    | AuditedEvent
    | WithdrawnEvent
    | RevokedEvent
    | ReplicaEvent
    | RepairedEvent
    | SignedEvent
)


@cache
def _map_event_types() -> dict[str, Any]:
    return {kind: each for each in get_args(Event.__value__) for kind in get_args(each.__annotations__["event"])}


def get_current_user() -> str:
    with suppress(OSError):  # A container's user may have no name.
        return getpass.getuser()
    return f"uid-{os.getuid()}"


def create_header(actor: str | None = None) -> EventHeader:
    """Return the keys that every event has: `NamedEvent(event="named", **create_header(), ...)`."""
    return {"at": format_timestamp(get_current_time()), "actor": actor or get_current_user()}


def parse_event(line: bytes | str) -> Event | None:
    """Return the event on a journal line, or None if the line does not match the type of its kind."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        event = json.loads(line)
        check_event = _build_type_check(_map_event_types().get(event["event"], _UnknownEvent))
        if check_event(event) and _has_valid_values(event):
            return cast(Event, event)
    return None


def _has_valid_values(event: dict[str, Any]) -> bool:
    """Check what the types cannot state. Raise `ValueError` for an invalid time or date."""
    kind = event["event"]
    if kind in _map_event_types():
        datetime.fromisoformat(event["at"])
    if kind == "claimed":
        datetime.fromisoformat(event["until"])
    if kind == "archived":
        for _, _, expiry in event.get("expires", ()):
            date.fromisoformat(expiry)
        if any(len(pair) != 2 for pair in event["protects"]):
            return False
    # A restore builds paths from the episode ids in a replica's journal.
    parts = [event, *(event["bags"] if kind == "revoked" else [])]
    return all(to_safe_id(str(part["episode"])) == part["episode"] for part in parts if "episode" in part)


@cache
def _build_type_check(annotation: Any) -> Callable[[Any], bool]:
    """Return a function that tests a JSON value against `annotation`, and that SQLite can store it."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if is_typeddict(annotation):
        checks = {key: _build_type_check(hint) for key, hint in get_type_hints(annotation).items()}
        return lambda value: (
            type(value) is dict
            and value.keys() >= annotation.__required_keys__
            and all(checks[key](member) for key, member in value.items() if key in checks)
        )
    if origin is Literal:
        return arguments.__contains__
    if origin is UnionType:
        alternatives = list(map(_build_type_check, arguments))
        return lambda value: any(check(value) for check in alternatives)
    if origin in (list, dict):
        check_member = _build_type_check(arguments[-1])
        return lambda value: (
            type(value) is origin and all(map(check_member, value if origin is list else value.values()))
        )
    if annotation is int:
        return lambda value: type(value) is int and 0 <= value < 1 << 63
    if annotation is str:
        return lambda value: type(value) is str and (value.isascii() or not re.search("[\ud800-\udfff]", value))
    return lambda value: type(value) is annotation
