"""The protections that blocked exports of one workspace stated. No bag holds them, so they are kept as fingerprints.

Without them, an edit of the source ledger would lift a consent blocker with no person's release, and the episode's
archived versions would go on delivering a source that the writer has since restricted.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from steward.filesystem import atomic
from steward.model.errors import Damage
from steward.model.findings import compute_short_hash
from steward.model.values import to_printable
from steward.policy.fingerprints import MemoryStore, Protection, parse_fingerprints, serialize_fingerprints
from steward.policy.protection import ProtectionRecord
from steward.storage.home import Home
from steward.storage.sealed import hash_workspace_path
lazy from steward.workspace.reader import ParsedWorkspace

type _Entry = dict[str, Any]


def _format_episode_name(episode: str) -> str:
    return f"episode-{compute_short_hash(episode, length=16)}"


def compute_blocked_digest(home: Home, episode: str) -> str | None:
    """Return a value that changes with the protections that blocked exports of `episode` stated, or None if none."""
    entries = _read_entries(home, _format_episode_name(episode))
    return compute_short_hash(*(entry["key"] for entry in entries), length=32) if entries else None


class BlockedProtections:
    """Entries are stored under a workspace's path hash and its episode, and under each file's digest for a copy."""

    def __init__(self, home: Home, names: Sequence[str], file_digests: Iterable[str] = ()) -> None:
        self._home, self._names = home, names
        self._files = {name: _read_entries(home, name) for name in (*names, *file_digests)}
        self._entries = list({(e["name"], e["protects"]): e for file in self._files.values() for e in file}.values())

    @classmethod
    def from_episode(cls, home: Home, episode: str) -> BlockedProtections:
        return cls(home, [_format_episode_name(episode)])

    @classmethod
    def from_workspace(cls, home: Home, parsed: ParsedWorkspace, archived_episode: str | None) -> BlockedProtections:
        snapshot, sources = parsed.workspace.submission, parsed.memory.provenance.sources
        paths = {*snapshot.cached_contents, *(path for source in sources for path in source.files or [])}
        names = [hash_workspace_path(to_printable(str(snapshot.root)))]
        names += [_format_episode_name(archived_episode)] if archived_episode else []
        return cls(home, names, map(snapshot.compute_digest, sorted(paths)) if home.blocked.exists() else ())

    def list_records(self) -> list[ProtectionRecord]:
        return [ProtectionRecord(entry["name"], entry["protects"], entry["key"]) for entry in self._entries]

    def load_stores(self, opened: Collection[str] = ()) -> list[MemoryStore]:
        entries = (e for e in self._entries if e["name"] not in opened)
        return [parse_fingerprints(entry, "a source that an earlier export stated as protected") for entry in entries]

    def add_protections(self, protections: Mapping[tuple[str, str], Protection]) -> None:
        known = {(entry["name"], entry["protects"]) for entry in self._entries}
        added = [
            {"name": name, "protects": key, **serialize_fingerprints([protection])}
            for (name, key), protection in protections.items()
            if (name, key) not in known
        ]
        for name in self._names:
            self._write_entries(name, [*self._entries, *added])
        for entry in added:
            for digest in entry["fileDigests"]:
                self._write_entries(digest, [entry])

    def remove_protections(self, names: Collection[str], keys: Collection[str]) -> None:
        for name, entries in self._files.items():
            self._write_entries(name, [e for e in entries if e["name"] not in names and e["protects"] not in keys])

    def _write_entries(self, name: str, entries: list[_Entry]) -> None:
        if entries != self._files.get(name, []):
            atomic.create_directories(self._home.blocked)
            atomic.replace_file(self._home.get_blocked_path(name), json.dumps(entries).encode())


def _read_entries(home: Home, name: str) -> list[_Entry]:
    path = home.get_blocked_path(name)
    try:
        return list(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return []
    except ValueError:
        raise Damage(f"{path} is damaged. Check the workspace's source ledger, and delete this file.") from None
