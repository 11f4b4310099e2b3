"""Decides which one home may write to a replica, so that a restored or copied home cannot change the real ones.

A replica's metadata names its owner by a home id. The id is derived from the machine and the home's path, so a copy
has another. A restored home adds a random salt, so it has another even at the original's path.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from steward.filesystem import atomic
from steward.model.errors import BadInput
from steward.model.findings import Finding, compute_short_hash, create_finding
from steward.model.values import to_json
from steward.storage.home import Home
from steward.storage.replicas import ReplicaMetadata, read_replica_urls
from steward.storage.signatures import KEY_FILE, get_config_directory, get_public_key

_TAKE_OVER_HINT = "If this home replaces that one, run `steward replicate --take-over`."


class ForeignReplica(BadInput):
    """Another home owns the replica."""

    def __init__(self, url: str) -> None:
        super().__init__(
            f"The replica {url} belongs to another home, such as the one that this was restored or copied from, so "
            f"this home neither writes to it nor erases from it. {_TAKE_OVER_HINT}"
        )


@dataclass(frozen=True)
class _Claim:
    """A replica's last known owner. If that is this home, `path` and `inode` say where the home was at the time."""

    owner: str = "unknown"
    path: str = ""
    inode: str = ""


@dataclass
class _OwnershipRecord:
    salt: str = ""
    claims: dict[str, _Claim] = field(default_factory=dict)


def is_replica_owned(home: Home, url: str, metadata: ReplicaMetadata | None = None) -> bool:
    """Return whether `home` may write to `url`. Without an owner in `metadata`, use the last one that `home` saw."""
    record = _read_record(home)
    claim = record.claims.get(url)
    owner = (metadata and metadata.owner) or (claim and claim.owner)
    if not owner or owner == _compute_home_id(home.root, record.salt):
        return True
    if not claim or claim.inode != _format_inode(home.root) or os.path.exists(claim.path):
        return False
    return owner == _compute_home_id(Path(claim.path), record.salt)  # The home was renamed, not copied.


def list_owned_replicas(home: Home) -> list[str]:
    return [url for url in read_replica_urls(home) if is_replica_owned(home, url)]


def check_ownership(home: Home, url: str, metadata: ReplicaMetadata | None) -> None:
    """Raise `ForeignReplica` unless `home` may write to `url`. The caller holds the replica lock."""
    if not is_replica_owned(home, url, metadata):
        if url in read_replica_urls(home):
            _write_claim(home, url, _Claim())  # From now on, `status` knows it without a connection.
        raise ForeignReplica(url)


def get_home_id(home: Home) -> str:
    get_public_key()  # Creates the key file, which identifies the machine.
    return _compute_home_id(home.root, _read_record(home).salt)


def record_ownership(home: Home, url: str) -> None:
    """The caller holds the replica lock, and has written `get_home_id` to the replica's metadata."""
    _write_claim(home, url, _Claim(get_home_id(home), str(home.root), _format_inode(home.root)))


def forget_ownership(home: Home, url: str) -> None:
    """The caller holds the replica lock."""
    _write_claim(home, url, None)


def renounce_replicas(home: Home, urls: Iterable[str]) -> None:
    """Give a restored home a new id, and record that it owns none of `urls`. The caller holds the replica lock."""
    _write_record(home, _OwnershipRecord(os.urandom(16).hex(), dict.fromkeys(urls, _Claim())))


def create_no_replica_finding(home: Home) -> Finding:
    message = "There is no second copy of this archive. Make one with `steward replicate DIRECTORY`."
    if read_replica_urls(home):
        message = (
            "There is no second copy of this home: the replicas that it knows belong to another home. "
            f"{_TAKE_OVER_HINT} Otherwise make a new one with `steward replicate DIRECTORY`."
        )
    return create_finding("warning", "no-replica", None, None, message)


def _compute_home_id(root: Path, salt: str) -> str:
    """The signing key's inode and time identify the machine: a copied key has another inode, unlike its content."""
    machine = None
    with suppress(OSError):
        status = (get_config_directory() / KEY_FILE).stat()
        machine = status.st_ino, status.st_mtime_ns
    return compute_short_hash(machine, root, salt, length=32)


def _format_inode(path: Path) -> str:
    status = path.stat()
    return f"{status.st_dev}:{status.st_ino}"


def _read_record(home: Home) -> _OwnershipRecord:
    """A home whose record is damaged owns no replica until it takes them over."""
    try:
        fields = json.loads(home.replica_owners.read_bytes())
        return _OwnershipRecord(fields["salt"], {url: _Claim(**claim) for url, claim in fields["claims"].items()})
    except FileNotFoundError:
        return _OwnershipRecord()
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        return _OwnershipRecord("damaged", dict.fromkeys(read_replica_urls(home), _Claim()))


def _write_claim(home: Home, url: str, claim: _Claim | None) -> None:
    record = _read_record(home)
    if home.is_writable and record.claims.pop(url, None) != claim:
        record.claims |= {url: claim} if claim else {}
        _write_record(home, record)


def _write_record(home: Home, record: _OwnershipRecord) -> None:
    atomic.replace_file(home.replica_owners, to_json(asdict(record), indent=2).encode() + b"\n")
