"""The interface of a replica, its metadata, and the home's list of replicas."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from steward.filesystem import atomic
from steward.model.errors import BadInput, Damage
from steward.model.findings import compute_short_hash
from steward.model.software import ARCHIVE_FORMAT
from steward.model.values import to_json
from steward.storage.home import Home
from steward.storage.journal import BagReference, JournalPosition, VerifiedJournal, verify_journal
lazy from steward.storage.tombstones import Tombstone, parse_tombstone

METADATA_FILE = "replica.json"
# The directories that file hosting clients create and upload. macOS keeps them under the first two.
_SYNCED_DIRECTORY = (
    r"/(?:Library/CloudStorage|Library/Mobile Documents|Dropbox|OneDrive|Google ?Drive|My Drive|iCloud ?Drive"
    r"|Nextcloud|ownCloud|pCloud ?Drive|Box Sync)(?: \([^/]*\)| - [^/]*)?(?:/|$)"
)


@dataclass(frozen=True)
class ReplicaMetadata:
    """A replica's `replica.json`. It is never encrypted, so an audit reads it without the key."""

    archive: str
    head: JournalPosition
    at: str
    recipient: str | None
    packed: bool
    format: int = ARCHIVE_FORMAT
    # The digests of the bags that the last update refused to send.
    unsent: Sequence[str] = ()
    # The id of the home that may write here. Format 1 has none.
    owner: str | None = None

    def as_bytes(self) -> bytes:
        return to_json(asdict(self), indent=2).encode() + b"\n"


def parse_metadata(data: bytes | None, url: str) -> ReplicaMetadata | None:
    try:
        fields = json.loads(data) if data else None
        if fields and fields["format"] > ARCHIVE_FORMAT:
            raise BadInput(f"{url} was written by a later Export Steward. Upgrade to use it.")
        return fields and ReplicaMetadata(**fields | {"head": JournalPosition(**fields["head"])})
    except ValueError, KeyError, TypeError:
        raise Damage(f"{url}/{METADATA_FILE} is damaged. Delete it, and run `steward replicate` again.") from None


class Replica(ABC):
    """A copy of the archive. A failed read or write raises `StorageFault`."""

    url: str
    metadata: ReplicaMetadata | None
    recipient: str | None = None
    is_packed: bool

    @property
    def is_exposed(self) -> bool:
        """Whether the store's operator can read what is written there."""
        return (is_remote(self.url) or bool(re.search(_SYNCED_DIRECTORY, self.url))) and not self.recipient

    def load_journal(self) -> VerifiedJournal:
        journal = verify_journal(self.read_file("journal.jsonl") or b"", self.metadata.head if self.metadata else None)
        if journal.damaged_lines or not journal.events:
            raise Damage(f"The journal at {self.url} is missing or damaged. Use another replica.")
        return journal

    def read_tombstones(self, known_names: Iterable[str] = ()) -> list[Tombstone]:
        """Read the tombstones other than those with `known_names`, which needs no key if there are none."""
        paths = self.list_tombstones() - set(map(self.get_tombstone_path, known_names))
        return list(filter(None, (parse_tombstone(self.read_file(path)) for path in sorted(paths))))

    def get_tombstone_path(self, name: str) -> str:
        return f"tombstones/{compute_short_hash(f'tombstones/{name}.json', length=32) if self.is_packed else name}.json"

    @abstractmethod
    def list_root(self) -> set[str]: ...

    @abstractmethod
    def list_tombstones(self) -> set[str]:
        """Return their paths for `read_file`."""

    @abstractmethod
    def write_metadata(self, metadata: ReplicaMetadata) -> None: ...

    @abstractmethod
    def read_file(self, name: str) -> bytes | None:
        """Read a small file, such as the journal, by its path relative to the home."""

    @abstractmethod
    def write_file(self, name: str, data: bytes) -> None: ...

    @abstractmethod
    def has_journal(self, recheck: bool) -> bool: ...

    @abstractmethod
    def has_bag(self, bag: BagReference, recheck: bool = False) -> bool:
        """Return whether `bag` was uploaded and verified. With `recheck`, reread it."""

    @abstractmethod
    def upload_bag(self, bag: BagReference, source: Path) -> None:
        """Copy the bag at `source` and read it back. Only then does `has_bag` return True."""

    @abstractmethod
    def download_bag(self, bag: BagReference, destination: Path, episode_directory: Path) -> None:
        """Copy `bag`, unverified, to `destination`. Link the files that `episode_directory` has."""

    @abstractmethod
    def purge_bags(self, bags: Collection[BagReference], retained: Collection[BagReference]) -> None:
        """Delete `bags`, but not their replacements in `retained`, and the remains of interrupted uploads."""


def is_remote(url: str) -> bool:
    return "://" in url


def overlaps_home(home: Home, url: str) -> bool:
    return not is_remote(url) and (Path(url).is_relative_to(home.root) or home.root.is_relative_to(url))


def normalize_url(url: str) -> str:
    """Return a directory's absolute path, or a remote store's URL."""
    if not url.strip():
        raise BadInput("Give the replica's directory, or a URL such as s3://bucket/archive.")
    if re.match(r"[^/]*://[^/]*:[^/]*@", url):
        raise BadInput("The URL contains a password, which would be stored. Give credentials in the environment.")
    path = url.removeprefix("file://")
    return url.rstrip("/") if is_remote(path) else str(Path(path).expanduser().resolve())


def read_replica_urls(home: Home) -> list[str]:
    try:
        return list(json.loads(home.replicas.read_bytes())) if home.replicas.exists() else []
    except ValueError, TypeError:
        raise Damage(f"{home.replicas} is damaged. Delete it, and run `steward replicate URL` for each.") from None


def write_replica_urls(home: Home, urls: Iterable[str]) -> None:
    """The caller holds the replica lock."""
    if (unique := list(dict.fromkeys(urls))) != read_replica_urls(home):
        atomic.replace_file(home.replicas, json.dumps(unique, indent=2).encode() + b"\n")
