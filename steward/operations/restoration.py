"""Restores one bag, or a whole home, from a replica."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from steward.bags.containers import list_directory_bag
from steward.bags.hashing import Progress
from steward.filesystem import atomic
from steward.model.errors import BadInput, Damage
from steward.model.events import ReplicaEvent, create_header
from steward.model.findings import Finding, create_finding, filter_blockers
from steward.model.values import get_current_time, to_printable
from steward.operations.replication import hash_url, iterate_bags, open_replica
from steward.operations.status import rebuild_archive
from steward.storage.corrections import download_corrections, map_correction_digests
from steward.storage.head_signature import check_copied_signature
from steward.storage.home import Home
from steward.storage.journal import BagReference, VerifiedJournal, create_adoption_events, load_journal, replace_journal
from steward.storage.replica_ownership import renounce_replicas
from steward.storage.replica_state import ReplicaState, record_replica_state
from steward.storage.replicas import Replica, normalize_url, overlaps_home, read_replica_urls, write_replica_urls
from steward.storage.tombstones import read_all_tombstones, read_tombstones, write_tombstone
from steward.storage.validation import find_bag_faults

# The events that an audit, or the end of a restore, appends.
_FOLLOW_UP = ("audited", "withdrawn", "revoked")


@dataclass(frozen=True)
class RestorationResult:
    home: str
    # When the replica was last updated. It has no later withdrawal.
    replicated_at: str
    age_days: int
    episode_count: int
    version_count: int
    # A blocker for each bag of which the replica has no valid copy, and a note for each unlisted file.
    findings: list[Finding]


def restore_bag(home: Home, replica: Replica, bag: BagReference) -> list[str] | None:
    """Replace `bag` with a verified copy, and quarantine the old one. The caller holds the exclusive lock.

    Return the paths of the copy's unlisted files, which are not restored, or None if it is not valid without them.
    """
    staged, destination = home.create_staging_directory() / "bag", home.root / bag.name
    try:
        with suppress(Damage):
            replica.download_bag(bag, staged, destination.parent)
        unexpected = list_unexpected_files(staged, faults := find_bag_faults(staged, bag.digest))
        for name in unexpected:
            (staged / name).unlink()
        if faults and (not unexpected or find_bag_faults(staged, bag.digest)):
            return None
        if destination.exists(follow_symlinks=False):
            home.quarantine_path(destination)
        atomic.publish_directories([(staged, destination)])
    finally:
        shutil.rmtree(staged.parent, ignore_errors=True)
    return unexpected


def list_unexpected_files(bag: Path, faults: list[Finding]) -> list[str]:
    """Return the names, as the file system spells them, of the files that `faults` report as unexpected."""
    if not (printed := {fault.file for fault in faults if fault.code == "unexpected"}):
        return []
    contents = list_directory_bag(bag)
    return [name for name in (*contents.sizes, *contents.special_files) if to_printable(name) in printed]


def restore_archive(
    home: Home, url: str, identity: Path | None = None, progress: Progress | None = None
) -> RestorationResult:
    """An interrupted restore can be run again: it writes the journal after the bags, and ends it with an event."""
    replica = open_replica(url := normalize_url(url), identity)
    if not (metadata := replica.metadata):
        raise BadInput(f"There is no replica at {url}. Give the location that `steward replicate` wrote to.")
    if overlaps_home(home, url):
        raise BadInput(f"The home {home.root} overlaps the replica. Give another with --home.")
    journal = replica.load_journal()
    _check_unused(home, url)
    with home.acquire_exclusive_lock(), home.acquire_replica_lock(), home.acquire_commit_lock():
        _check_unused(home, url)
        other_urls = json.loads(replica.read_file(home.replicas.name) or b"[]")
        urls = [*read_replica_urls(home), url, *other_urls]
        if not home.journal.exists():
            renounce_replicas(home, urls)
        write_replica_urls(home, urls)
        if not home.settings.exists() and (settings := replica.read_file(home.settings.name)):
            atomic.replace_file(home.settings, settings)
        for tombstone in replica.read_tombstones(read_all_tombstones(home)):
            write_tombstone(home, tombstone)
        for episode in map_correction_digests(journal.events).keys() - read_tombstones(home).keys():
            download_corrections(home, replica, episode)
        findings = list(_restore_bags(home, replica, journal, progress))
        status = check_copied_signature(replica.read_file(home.head_signature.name), journal.end.as_bytes())
        if not home.journal.exists():
            bag_count = len(journal.list_bags()) - len(filter_blockers(findings))
            event = ReplicaEvent(event="restored", **create_header(), replica=hash_url(url), bags=bag_count)
            replace_journal(home, journal, [*create_adoption_events(status), event])
        state: ReplicaState = {"at": metadata.at, "head": metadata.head, "unsent": len(metadata.unsent), "error": None}
        record_replica_state(home, url, state)
    summary, age = rebuild_archive(home), get_current_time() - datetime.fromisoformat(metadata.at)
    version_count = summary.version_count - len(filter_blockers(findings))
    return RestorationResult(str(home.root), metadata.at, age.days, summary.episode_count, version_count, findings)


def _restore_bags(
    home: Home, replica: Replica, journal: VerifiedJournal, progress: Progress | None
) -> Iterator[Finding]:
    withdrawn, removed = read_tombstones(home), journal.list_removed_bags()
    for bag, _ in iterate_bags([bag for bag in journal.list_bags() if bag.episode not in withdrawn], progress):
        # If the replica lacks a replacement bag, the revocation is applied again to the bag that it replaces.
        for candidate in (bag, *(old for old in removed if old.name == bag.name)):
            if not find_bag_faults(home.root / bag.name, candidate.digest):
                break
            if (unexpected := restore_bag(home, replica, candidate)) is not None:
                for name in unexpected:
                    message = "Not restored: the bag's manifests do not list this file of the replica."
                    yield create_finding("note", "unexpected", to_printable(f"{bag.name}/{name}"), None, message)
                break
        else:
            message = "The replica has no valid copy of this bag. `steward audit --repair` tries the others."
            yield create_finding("blocker", "missing-bag", bag.name, None, message)


def _check_unused(home: Home, url: str) -> None:
    if home.journal.exists():
        last = next((event for event in reversed(load_journal(home).events) if event["event"] not in _FOLLOW_UP), None)
        if not (last and last["event"] == "restored" and last["replica"] == hash_url(url)):
            hint = "Run `steward audit --repair`, or restore to a new --home."
            raise BadInput(f"{home.root} already holds an archive. {hint}")
    names = [path.name for path in home.root.glob("[!.]*")]
    if names and not any(map(home.is_reserved_name, names)):
        raise BadInput(f"{home.root} has other files in it, and is never merged into. Give a new --home.")
