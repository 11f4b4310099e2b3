"""Reads a bag of the archive, and trusts nothing in it that does not match its digests."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from steward.filesystem.snapshot import MAX_TEXT_BYTES
from steward.model.errors import Damage
from steward.model.events import ArchivedEvent
from steward.model.findings import compute_short_hash
from steward.model.software import ARCHIVE_FORMAT
from steward.model.values import format_timestamp, normalize_name
lazy from steward.model.memory import Memory
lazy from steward.model.record import Episode, ExportRecord, StoredFile
lazy from steward.policy.protection import hash_name, list_expiring_keys, list_protected_keys
lazy from steward.policy.redaction import RedactedEpisode
lazy from steward.storage import profile
lazy from steward.workspace.paths import is_text_file
lazy from steward.workspace.story import extract_story_text


def hash_workspace_path(workspace: Path | str) -> str:
    """Return the hash that identifies a workspace's path in the journal."""
    return compute_short_hash(workspace, length=16)


class SealedBag:
    """`digest` is the SHA-256 of the tag manifest as the journal has it, if the bag is journalled."""

    def __init__(self, path: Path, digest: str | None = None) -> None:
        self.path, self._expected_digest = path, digest
        # The repository's last redaction of this bag, with the index revision at which it was made.
        self.redacted: tuple[int, RedactedEpisode] | None = None
        # Set if this process found the story free of its own protections and of the index's up to this id.
        self.last_scanned_protection: int | None = None
        self._contents: Mapping[str, bytes] = {}

    @classmethod
    def from_episode(cls, path: Path, episode: Episode, contents: Mapping[str, bytes]) -> SealedBag:
        """Open the bag that was just written from `episode` and `contents`, without reading them back."""
        bag = cls(path)
        bag.record, bag.episode, bag._contents = episode.record, episode, contents
        return bag

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self._read_verified(profile.TAG_MANIFEST, self._expected_digest)).hexdigest()

    @cached_property
    def record(self) -> ExportRecord:
        record = ExportRecord.model_validate_json(self._read_payload(profile.RECORD))
        if record.archive_format > ARCHIVE_FORMAT:
            raise Damage(f"{self.path} was written by a later Export Steward. Upgrade to read it.")
        return record

    @cached_property
    def episode(self) -> Episode:
        return Episode(self.record, Memory.model_validate_json(self._read_payload(profile.MEMORY)))

    @cached_property
    def files(self) -> dict[str, StoredFile]:
        return {file.path: file for file in self.record.files}

    def verify_episode_files(self) -> None:
        """Raise `Damage` if `episode` would, without parsing its files."""
        self._read_payload(profile.RECORD)
        self._read_payload(profile.MEMORY)

    def read_file(self, path: str) -> bytes:
        """Read the workspace file `path`."""
        if path in self._contents:
            return self._contents[path]
        return self._read_verified(f"data/{profile.WORKSPACE}{self.files[path].stored_path}", self.files[path].sha256)

    def iter_texts(self) -> Iterator[str]:
        """Yield each text file of the workspace that is small enough to scan."""
        names = (f.path for f in self.record.files if is_text_file(f.path) and (f.size or 0) <= MAX_TEXT_BYTES)
        return (self.read_file(name).decode(errors="replace") for name in names)

    def read_story(self, keep_line_numbers: bool = False) -> list[str]:
        """Return the text of each part of `record.story`."""
        return [
            extract_story_text(self.read_file(part.file), part.keep, keep_line_numbers) for part in self.record.story
        ]

    def _read_payload(self, name: str) -> bytes:
        return self._read_verified(f"data/{name}", _find_digest(self._manifest, f"data/{name}"))

    @cached_property
    def _manifest(self) -> bytes:
        return self._read_verified(
            "manifest-sha256.txt",
            _find_digest(self._read_verified(profile.TAG_MANIFEST, self._expected_digest), "manifest-sha256.txt"),
        )

    def _read_verified(self, name: str, digest: str | None) -> bytes:
        try:
            data = (self.path / name).read_bytes()
        except OSError:
            raise Damage(f"A file of {self.path} cannot be read. Run `steward audit --repair`.") from None
        if digest is not None and hashlib.sha256(data).hexdigest() != digest:
            raise Damage(f"A file of {self.path} has changed since it was sealed. Run `steward audit --repair`.")
        return data


def _find_digest(manifest: bytes, name: str) -> str:
    end = manifest.find(f"  {name}\n".encode())
    return manifest[max(0, end - 64) : end].decode(errors="replace") if end > 0 else ""


def create_archived_event(bag: SealedBag) -> ArchivedEvent:
    """Derive the event from the bag alone, so that recovery writes the same one."""
    record, session = bag.record, bag.episode.memory.episode
    parent, workspace_path = session.parent_episode_id, Path(record.workspace) if record.workspace else None
    story = [bag.files[part.file] for part in record.story]
    event: ArchivedEvent = {
        "event": "archived",
        "at": format_timestamp(record.exported_at),
        "actor": record.actor,
        "episode": record.episode,
        "version": record.version,
        "bag": bag.digest,
        "bytes": sum(file.stat().st_size for file in bag.path.rglob("*") if file.is_file()),
        "place": hash_workspace_path(workspace_path) if workspace_path else None,
        "named": record.id_given,
        "names": [normalize_name(name) for name in record.names],
        "world": session.world_id,
        "parent": parent,
        "parentPlace": hash_workspace_path(workspace_path.parent / parent) if workspace_path and parent else None,
        "commission": session.commission_id,
        "manuscript": sorted({str(file.sha256)[:16] for file in story if file.size}),
        "protects": list_protected_keys(record),
        "opens": sorted({*map(hash_name, record.open_sources), *record.opened}),
    }
    if record.expiring_sources:
        event["expires"] = list_expiring_keys(record)
    return event
