"""`checkout`: writes the workspace of an archived version to a new directory."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote_to_bytes

from steward.bags.containers import normalize_bag_path
from steward.bags.hashing import read_exact_chunks
from steward.filesystem import atomic
from steward.filesystem.errors import translate_os_errors
from steward.index.connection import open_index
from steward.index.repository import EpisodeRepository
from steward.model.errors import BadInput, Blocked, Damage
from steward.model.events import DeliveredEvent, create_header
from steward.model.findings import Finding, create_finding
from steward.model.values import to_printable
from steward.operations.destinations import resolve_destination
from steward.storage import profile
from steward.storage.home import Home, PathLike
from steward.storage.journal import record_event
from steward.storage.sealed import SealedBag
from steward.storage.validation import find_bag_faults
lazy from steward.storage.aip import parse_file_time


@dataclass(frozen=True)
class Checkout:
    directory: str
    episode: str
    version: int
    file_count: int
    findings: list[Finding]


def check_out_version(home: Home, episode: str, directory: PathLike, version: int | None, protected: bool) -> Checkout:
    """Write a version's workspace to a new or empty `directory`, with its original names and times."""
    destination = resolve_destination(home, directory)
    with open_index(home) as catalog:
        catalog.get_episode(episode)  # Acquiring the lock would create a mistyped home.
    with home.acquire_staging_lock(), open_index(home) as catalog:
        repository = EpisodeRepository(catalog)
        bag = repository.open_bag(episode, version)
        episode, version = bag.record.episode, bag.record.version
        if any(fault.code != "unexpected" for fault in find_bag_faults(bag.path, bag.digest)):
            raise Damage(f"{bag.path} is damaged. Run `steward audit --repair`.")
        if not protected and repository.has_protected_content(episode, version):
            raise Blocked(f"Version {version} of {episode} holds protected material. Give --protected to write it out.")
        event = DeliveredEvent(
            event="delivered", **create_header(), episode=episode, version=version, audience="checkout"
        )
        with atomic.stage_directory(destination, 0o700 if protected else None) as staged:
            _copy_workspace(bag, staged)
            with home.acquire_commit_lock():
                findings = record_event(home, event)
    if any(finding.code == "revoked" for finding in bag.record.findings):
        message = "A revoked source was removed from this version, so it differs from the workspace as it was."
        findings.append(create_finding("warning", "revoked", None, None, message))
    return Checkout(to_printable(str(destination)), episode, version, len(bag.record.files), findings)


def _copy_workspace(bag: SealedBag, directory: Path) -> None:
    def resolve_name(name: str) -> Path:
        if not normalize_bag_path(f"./{name}"):
            raise BadInput(f"{bag.path} names a file outside its workspace.")
        return Path(f"{directory}/{name}")

    with translate_os_errors("write", directory):
        for name in bag.record.empty_directories:
            resolve_name(os.fsdecode(unquote_to_bytes(name))).mkdir(parents=True, exist_ok=True)
        for file in bag.record.files:
            path = resolve_name(os.fsdecode(unquote_to_bytes(file.original_name)) if file.original_name else file.path)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as output:
                output.writelines(
                    read_exact_chunks(f"{bag.path}/data/{profile.WORKSPACE}{file.stored_path}", file.size or 0)
                )
            if file.modified:
                os.utime(path, ns=(parse_file_time(file.modified),) * 2)
