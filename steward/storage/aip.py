"""Writes one version of an episode as a bag: the archival information package (AIP)."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.util import find_spec
from itertools import compress
from pathlib import Path
from urllib.parse import quote

lazy import pygfried

from steward.bags.hashing import Advance, has_same_content, map_files
from steward.bags.names import assign_stored_names
from steward.bags.writer import BagWriter, WrittenFile
from steward.filesystem.errors import translate_os_errors
from steward.filesystem.snapshot import SnapshotFile
from steward.model.findings import compute_short_hash
from steward.model.record import Episode, StoredFile
from steward.provenance.graph import build_document
from steward.provenance.rdf import serialize_rdf
from steward.storage import profile
from steward.storage.deduplication import MIN_LINKED_BYTES, link_unchanged_files
from steward.storage.ro_crate import build_ro_crate
from steward.storage.sealed import SealedBag
from steward.storage.signatures import get_public_key, sign_message
from steward.workspace.paths import is_text_file

_NANOSECONDS = 10**9
# The years 1 to 9999, which RFC 3339 can represent.
_TIME_RANGE = range(-62_135_596_800, 253_402_300_800)


def copy_workspace(
    bag: BagWriter, files: Mapping[str, SnapshotFile], contents: Mapping[str, bytes], previous: SealedBag | None = None
) -> list[StoredFile]:
    """Copy `files` into the bag, or link those that `previous` has. `contents` has the bytes that were checked."""
    names = assign_stored_names(file.name for file in files.values())
    payload_names = {path: profile.WORKSPACE + names[file.name] for path, file in files.items()}
    uncopied, written = {path: file for path, file in files.items() if path not in contents}, dict[str, WrittenFile]()
    for path, existing, old in _find_unchanged_files(uncopied, previous) if previous else ():
        if bag.add_link(payload_names[path], existing, linked := WrittenFile(files[path].size, (str(old.sha256),))):
            written[payload_names[path]] = linked
            del uncopied[path]
    written |= bag.add_files({payload_names[path]: file for path, file in uncopied.items()})
    written |= {name: bag.add_bytes(name, contents[path]) for path, name in payload_names.items() if path in contents}
    stored, known_formats = (
        [],
        {(old.path, old.sha256): old.pronom for old in previous.record.files} if previous else {},
    )
    for path, file in files.items():
        size, (digest,) = written[payload_names[path]]
        is_renamed, pronom_id = names[file.name] != path, known_formats.get((path, digest))
        if size and not pronom_id and not is_text_file(path):
            pronom_id = _identify_format(bag.root / "data" / payload_names[path])
        stored.append(
            StoredFile(
                id=compute_short_hash(path, length=12),
                path=path,
                size=size,
                sha256=digest,
                modified=format_file_time(file.modified_ns),
                pronom=pronom_id,
                stored_as=names[file.name] if is_renamed else None,
                original_name=quote(os.fsencode(file.name)) if is_renamed else None,
            )
        )
    return stored


def _find_unchanged_files(files: Mapping[str, SnapshotFile], previous: SealedBag) -> list[tuple[str, Path, StoredFile]]:
    """Return each large file that `previous` has with the same time and bytes, with its location and entry there.

    Two copies that still agree are intact, so neither needs to be hashed.
    """
    candidates = [
        (path, previous.path / "data" / profile.WORKSPACE / old.stored_path, old)
        for path, file in files.items()
        if file.size >= MIN_LINKED_BYTES and (old := previous.files.get(path)) and old.sha256
        if (old.size, old.modified) == (file.size, format_file_time(file.modified_ns))
    ]

    def compare_file(index: int, advance: Advance) -> bool:
        path, existing, _ = candidates[index]
        return has_same_content(files[path].source, str(existing), files[path].size)

    return list(compress(candidates, map_files(compare_file, [files[path].size for path, _, _ in candidates])))


def format_file_time(time_ns: int) -> str | None:
    """Return RFC 3339 with nanoseconds. SOURCE_DATE_EPOCH is an upper bound, so that bags stay reproducible."""
    if epoch := os.environ.get("SOURCE_DATE_EPOCH"):
        time_ns = min(time_ns, int(epoch) * _NANOSECONDS)
    seconds, fraction = divmod(time_ns, _NANOSECONDS)
    if seconds not in _TIME_RANGE:
        return None
    return f"{datetime.fromtimestamp(seconds, UTC).isoformat()[:19]}.{fraction:09}Z"


def parse_file_time(text: str) -> int:
    seconds, _, fraction = text.removesuffix("Z").partition(".")
    return int(datetime.fromisoformat(f"{seconds}Z").timestamp()) * _NANOSECONDS + int(fraction)


def seal_bag(bag: BagWriter, episode: Episode, title: str | None, episode_directory: Path) -> None:
    """Add the generated files, the tag files and the signature. Link the files that `episode_directory` has."""
    record, resources = episode.record, Path(__file__).parent
    is_protected = any(f.protected for f in record.files) or any(item.protected for _, item in episode.memory.items())
    bag.add_bytes(profile.MEMORY, episode.memory.as_bytes())
    bag.add_bytes(profile.RECORD, record.as_bytes())
    bag.add_bytes(profile.GRAPH, serialize_rdf(build_document(episode)))
    bag.add_bytes(profile.RO_CRATE, build_ro_crate(episode, title, is_protected))
    bag.add_bytes(profile.SCHEMA, (resources / profile.SCHEMA).read_bytes())
    bag.add_bytes(profile.README, (resources / "bag-readme.txt").read_bytes())
    bag.write_tag_files(
        {
            "BagIt-Profile-Identifier": profile.PROFILE_ID,
            "Bagging-Date": record.exported_at.date().isoformat(),
            "External-Identifier": f"{record.episode}/v{record.version}",
            **({"External-Description": title} if title else {}),
            "Steward-Episode": record.episode,
            "Steward-Version": str(record.version),
            "Steward-Provisional": "yes" if episode.memory.episode.provisional else "no",
            "Steward-Protected-Material": "yes" if is_protected else "no",
            profile.SIGNER_TAG: get_public_key(),
        }
    )
    with translate_os_errors("write", profile.SIGNATURE):
        (bag.root / profile.SIGNATURE).write_bytes(sign_message((bag.root / profile.TAG_MANIFEST).read_bytes()))
    if episode_directory.exists():
        link_unchanged_files(bag.root, bag.root, episode_directory)


def _identify_format(path: Path) -> str | None:
    """Return the file's PRONOM id, if the `formats` extra is installed."""
    pronom_id = pygfried.identify(str(path)) if find_spec("pygfried") else None
    return pronom_id if pronom_id != "UNKNOWN" else None
