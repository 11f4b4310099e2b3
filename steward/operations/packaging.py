"""Makes packages outside the archive: a bag of any directory, and a zip or tar of an episode's bag."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from steward.bags.containers import MAX_BAG_FILES
from steward.bags.hashing import HASHES, Progress
from steward.bags.names import assign_stored_names
from steward.bags.writer import BagWriter
from steward.filesystem import atomic
from steward.filesystem.snapshot import list_directory
from steward.model.errors import BadInput, Blocked, Changed, Damage
from steward.model.findings import Finding, create_finding, sort_findings
from steward.model.values import get_current_time, to_json, to_printable
lazy from steward.bags.packing import pack_bag
lazy from steward.index.connection import open_index
lazy from steward.index.repository import EpisodeRepository
lazy from steward.model.events import DeliveredEvent, create_header
lazy from steward.operations.destinations import resolve_destination
lazy from steward.operations.replication import get_default_recipient
lazy from steward.storage.encryption import KEYGEN_HINT, encrypt_stream
lazy from steward.storage.home import Home, PathLike
lazy from steward.storage.journal import record_event
lazy from steward.storage.validation import find_bag_faults


@dataclass(frozen=True)
class BagResult:
    """The new bag, its payload's totals, and a finding for each file that was renamed or omitted."""

    bag: str
    file_count: int
    byte_count: int
    algorithms: list[str]
    findings: list[Finding]


@dataclass(frozen=True)
class PackResult:
    file: str
    episode: str
    version: int
    encrypted: bool
    findings: list[Finding]


def bag_directory(
    source: PathLike, destination: PathLike, algorithms: Sequence[str] = ("sha256",), progress: Progress | None = None
) -> BagResult:
    """Copy `source` into a new bag, which appears at `destination` atomically."""
    algorithms = list(dict.fromkeys(algorithm.lower() for algorithm in algorithms))
    if not algorithms or not set(algorithms) <= HASHES.keys():
        raise BadInput(f"Give --algorithm one of {', '.join(HASHES)}.")
    if not os.fspath(source) or not os.fspath(destination):
        raise BadInput("A path is empty. Give a source directory and a destination.")
    listing, target = list_directory(Path(source), MAX_BAG_FILES), Path(os.path.realpath(destination))
    # `samefile` also recognizes another spelling on a case-insensitive file system.
    if any(path.exists() and path.samefile(listing.root) for path in (target, *target.parents)):
        raise BadInput(f"{to_printable(str(target))} is inside the source. Give a destination outside it.")
    if listing.root.is_relative_to(atomic.get_staging_path(target)):
        raise BadInput(f"{to_printable(str(listing.root))} is an unfinished bag. Bag the original directory.")
    names = assign_stored_names(file.name for file in listing.files.values())
    renamed = {name: f"data/{stored}" for name, stored in names.items() if stored != name}
    differences = {
        "renamed-files.json": [{"storedAs": new, "originalName": quote(os.fsencode(n))} for n, new in renamed.items()],
        "left-out.json": [{"path": finding.file, "reason": finding.code} for finding in listing.findings],
    }
    with atomic.stage_directory(target, listing.root.stat().st_mode) as staged:
        writer = BagWriter(staged, algorithms)
        written = writer.add_files({names[file.name]: file for file in listing.files.values()}, progress)
        tag_files = {name: to_json(entries, indent=2) + "\n" for name, entries in differences.items() if entries}
        writer.write_tag_files({"Bagging-Date": get_current_time().date().isoformat()}, tag_files)
        if list_directory(listing.root, MAX_BAG_FILES).files != listing.files:
            raise Changed(f"{to_printable(str(listing.root))} changed while it was copied. Run again.")
    findings = listing.findings + [
        create_finding("note", "renamed", to_printable(name), None, f"Stored as {stored}, a portable name.")
        for name, stored in renamed.items()
    ]
    byte_count = sum(file.size for file in written.values())
    return BagResult(to_printable(str(target)), len(written), byte_count, algorithms, sort_findings(findings))


def pack_episode(
    home: Home,
    episode: str,
    file: Path,
    version: int | None = None,
    recipient: str | None = None,
    protected: bool = False,
    progress: Progress | None = None,
) -> PackResult:
    """Write one version's bag to `file`, whose suffix selects the container and the encryption."""
    if not (suffix := re.search(r"\.(zip|tar)(\.age)?$", file.name.lower())):
        raise BadInput(f"{file} must end in .zip or .tar, with .age added if it is to be encrypted.")
    kind: Literal["zip", "tar"] = "zip" if suffix[1] == "zip" else "tar"
    recipient = recipient or (get_default_recipient(home) if suffix[2] else None)
    if bool(recipient) != bool(suffix[2]):
        hint = f"Name it {file.name}.age." if recipient else KEYGEN_HINT
        raise BadInput(f"A file ends in .age when, and only when, it is encrypted to a recipient. {hint}")
    destination = resolve_destination(home, file)
    if os.path.lexists(file):
        raise BadInput(f"{file} exists. Give a new file name.")
    with open_index(home) as catalog:
        repository = EpisodeRepository(catalog)
        bag = repository.open_bag(episode, version)
        episode, version = bag.record.episode, bag.record.version
        if find_bag_faults(bag.path, bag.digest):
            raise Damage(f"{bag.path} is damaged. Run `steward audit --repair`.")
        if not (recipient or protected) and repository.has_protected_content(episode, version):
            raise Blocked(f"{episode} holds protected material. Encrypt it with --recipient, or give --protected.")
    atomic.create_directories(destination.parent)
    with atomic.open_atomic(destination) as output:
        encrypt_stream(lambda out: pack_bag(bag.path, out, kind, f"{episode}-v{version}", progress), output, recipient)
    event = DeliveredEvent(event="delivered", **create_header(), episode=episode, version=version, audience="pack")
    with home.acquire_commit_lock():
        findings = record_event(home, event)
    return PackResult(str(destination), episode, version, bool(recipient), findings)
