"""The text of each correction, in `corrections/<episode>.json`, where a withdrawal or a revocation can erase it.

The journal names a record by its digest. A random salt in the record keeps that digest from confirming a guess.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from steward.filesystem import atomic
from steward.model.events import Event
from steward.model.words import normalize_text
from steward.storage.home import Home
lazy from steward.storage.excision import RevokedSources
lazy from steward.storage.replicas import Replica
lazy from steward.storage.tombstones import read_revocations


class Correction(NamedTuple):
    """`text` is None for a retraction. `original` is the salted hash of the wording that was corrected."""

    salt: str
    text: str | None
    original: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self).encode()).hexdigest()

    def matches_original(self, wording: str) -> bool:
        return _hash_wording(self.salt, wording) == self.original


# By digest. None stands for a record that was erased on purpose.
type Corrections = dict[str, Correction | None]


def create_correction(text: str | None, original_wording: str) -> Correction:
    salt = os.urandom(16).hex()
    return Correction(salt, text, _hash_wording(salt, original_wording))


def _hash_wording(salt: str, wording: str) -> str:
    return hashlib.sha256((salt + normalize_text(wording)).encode()).hexdigest()


def format_corrections_name(episode: str) -> str:
    return f"corrections/{episode}.json"


def parse_corrections(data: bytes | None) -> Corrections:
    """Return the records that match their digests, and the erased ones."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        records = {digest: fields and Correction(**fields) for digest, fields in json.loads(data or b"{}").items()}
        return {digest: record for digest, record in records.items() if record is None or record.digest == digest}
    return {}


def _serialize_corrections(records: Corrections) -> bytes:
    fields = {digest: record and record._asdict() for digest, record in records.items()}
    return json.dumps(fields, indent=2, ensure_ascii=False).encode() + b"\n"


def read_corrections(home: Home, episode: str) -> Corrections:
    path = home.root / format_corrections_name(episode)
    return parse_corrections(path.read_bytes() if path.exists() else None)


def write_corrections(home: Home, episode: str, records: Corrections) -> None:
    """Add `records` to those of `episode`. The caller holds the commit lock."""
    path, existing = home.root / format_corrections_name(episode), read_corrections(home, episode)
    if path.exists() and path.read_bytes() != _serialize_corrections(existing):
        home.quarantine_path(path, copy=True)  # The damaged part may still be readable by a person.
    atomic.create_directories(path.parent)
    atomic.replace_file(path, _serialize_corrections(existing | records))


def erase_revoked_corrections(home: Home) -> None:
    """Erase each text that has the wording of a revoked source. The caller holds the commit lock."""
    matcher = RevokedSources(read_revocations(home).values()).matcher
    for path in home.corrections.glob("*.json"):
        records = parse_corrections(path.read_bytes())
        if erased := _select_protected(records, lambda text: any(matcher.find_passages([text], "notes"))):
            atomic.replace_file(path, _serialize_corrections(records | erased))


def _select_protected(records: Corrections, is_protected: Callable[[str], bool]) -> Corrections:
    return {digest: None for digest, record in records.items() if record and record.text and is_protected(record.text)}


def map_correction_digests(events: Iterable[Event]) -> dict[str, set[str]]:
    """Map each corrected episode to the digest of the newest correction of each of its items."""
    newest = {(e["episode"], e["kind"], e["item"]): e["digest"] for e in events if e["event"] == "corrected"}
    digests: dict[str, set[str]] = {}
    for (episode, _, _), digest in newest.items():
        digests.setdefault(episode, set()).add(digest)
    return digests


def list_damaged_corrections(home: Home, events: list[Event]) -> list[str]:
    """List the episodes, other than withdrawn ones, that lack a record which the journal names."""
    withdrawn = {event["episode"] for event in events if event["event"] == "withdrawn"}
    expected = map_correction_digests(events).items()
    return [
        name for name, digests in expected if name not in withdrawn and digests - read_corrections(home, name).keys()
    ]


def upload_corrections(home: Home, replica: Replica, episode: str, is_protected: Callable[[str], bool]) -> None:
    """Overwrite the replica's file, without the text that `is_protected`."""
    records = read_corrections(home, episode)
    replica.write_file(
        format_corrections_name(episode), _serialize_corrections(records | _select_protected(records, is_protected))
    )


def download_corrections(home: Home, replica: Replica, episode: str) -> bool:
    """Add the replica's records that the home lacks, and return whether there was one."""
    records, existing = (
        parse_corrections(replica.read_file(format_corrections_name(episode))),
        read_corrections(home, episode),
    )
    if missing := {digest: record for digest, record in records.items() if digest not in existing}:
        write_corrections(home, episode, missing)
    return bool(missing)
