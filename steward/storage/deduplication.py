"""Stores a file that is unchanged between versions of an episode once, as a hard link."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from steward.bags.containers import normalize_bag_path
from steward.bags.hashing import compute_digests, read_chunks
from steward.filesystem.errors import create_storage_error
from steward.storage.profile import GRAPH, MANIFEST, RECORD, RO_CRATE

# A smaller file is stored again, since an independent copy is worth more than the space.
MIN_LINKED_BYTES = 16 << 10
# These state their version, so no other version has them.
_VERSIONED_FILES = {f"data/{name}" for name in (GRAPH, RECORD, RO_CRATE)}


def read_manifest(bag: Path) -> dict[str, str]:
    """Map each payload path in the manifest of an episode's bag to its SHA-256. An unreadable manifest is empty."""
    try:
        entries = (line.partition("  ") for line in (bag / MANIFEST).read_text(encoding="utf-8").split("\n"))
    except OSError, ValueError:
        return {}
    return {name: digest for digest, _, name in entries if name.startswith("data/") and normalize_bag_path(name)}


def link_unchanged_files(source: Path, destination: Path, episode_directory: Path) -> None:
    """Link into the staged bag `destination` each file of the bag `source` that `episode_directory` has intact.

    A file that cannot be linked, as on FAT, is left to the caller.
    """
    unlinked: dict[str, list[Path]] = {}
    for name, digest in read_manifest(source).items():
        with suppress(OSError):
            status = (source / name).stat()
            is_linked = source == destination and status.st_nlink > 1
            if name in _VERSIONED_FILES or status.st_size < MIN_LINKED_BYTES or is_linked:
                continue
        unlinked.setdefault(digest, []).append(destination / name)
    for digest, existing in _iter_stored_files(episode_directory, unlinked):
        with suppress(OSError):
            size = existing.lstat().st_size
            if size < MIN_LINKED_BYTES:
                unlinked.pop(digest)
            elif compute_digests(read_chunks(str(existing), size), ["sha256"]) == (digest,):
                for path in unlinked.pop(digest):
                    _replace_with_link(path, existing, destination / "link")


def _replace_with_link(path: Path, existing: Path, temporary: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    os.link(existing, temporary)
    try:
        os.rename(temporary, path)
    except OSError as error:  # The caller ignores an OSError, which would leave `temporary` in the bag.
        raise create_storage_error("link", path, error) from None


def _iter_stored_files(episode_directory: Path, unlinked: dict[str, list[Path]]) -> Iterator[tuple[str, Path]]:
    """Yield the files whose digest is still in `unlinked`, from the newest version to the oldest."""
    for bag in sorted(episode_directory.glob("v*"), key=lambda path: (len(path.name), path.name), reverse=True):
        for name, digest in read_manifest(bag).items() if unlinked else ():
            if digest in unlinked:
                yield digest, bag / name
