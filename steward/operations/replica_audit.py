"""Audits the replicas against the home's journal."""

from collections.abc import Iterator
from pathlib import Path

from steward.model.errors import StewardError
from steward.model.findings import Finding, create_finding
from steward.model.values import format_count
from steward.operations.replication import connect_replica, import_tombstones, replicate_archive
from steward.storage.home import Home
from steward.storage.journal import VerifiedJournal, load_journal, verify_journal
from steward.storage.replica_ownership import (
    ForeignReplica,
    check_ownership,
    create_no_replica_finding,
    is_replica_owned,
    list_owned_replicas,
)
from steward.storage.replicas import Replica, ReplicaMetadata, is_remote, read_replica_urls

_REPAIR_HINT = "Run `steward audit --repair`."


def exchange_tombstones(home: Home, identity: Path | None) -> Iterator[Finding]:
    """Apply to the home, and to each replica, the withdrawals and revocations that only the other has."""
    for url in read_replica_urls(home):
        try:
            replica, metadata = connect_replica(url, identity)
        except StewardError:
            continue  # `audit_replicas` reports it.
        try:
            import_tombstones(home, replica)
        except StewardError as error:
            yield create_finding("blocker", "replica-tombstone", None, None, str(error), url)
            continue
        if not is_replica_owned(home, url, metadata):
            continue
        with home.acquire_commit_lock():
            journal = load_journal(home)
        is_pending = journal.tombstone_digests.keys() - _get_copied_part(journal, metadata).tombstone_digests.keys()
        if is_pending or any(map(replica.has_bag, journal.list_removed_bags())):
            try:
                replicate_archive(home, url)
            except StewardError as error:
                yield create_offline_finding(url, error)


def audit_replicas(home: Home, deep: bool) -> Iterator[Finding]:
    """Reread each local replica that `home` owns. A remote one is listed and, with `deep`, downloaded."""
    with home.acquire_replica_lock():
        with home.acquire_commit_lock():
            journal = load_journal(home)
        for url in (urls := read_replica_urls(home)):
            try:
                replica, metadata = connect_replica(url)
                check_ownership(home, url, metadata)
                yield from _audit_replica(replica, metadata, journal, recheck=deep or not is_remote(url))
            except ForeignReplica as error:
                yield create_finding("warning", "replica-foreign", None, None, str(error), url)
            except StewardError as error:
                yield create_offline_finding(url, error)
        is_expected = urls or any(event["event"] == "restored" for event in journal.events)
        if is_expected and not list_owned_replicas(home):
            yield create_no_replica_finding(home)


def create_offline_finding(url: str, error: StewardError) -> Finding:
    return create_finding("warning", "replica-offline", None, None, f"A replica was not checked. {error}", url)


def _get_copied_part(journal: VerifiedJournal, metadata: ReplicaMetadata) -> VerifiedJournal:
    return verify_journal(journal.data[: metadata.head.end], None)


def _audit_replica(
    replica: Replica, metadata: ReplicaMetadata, journal: VerifiedJournal, recheck: bool
) -> Iterator[Finding]:
    url = replica.url
    if not journal.contains_position(metadata.head):
        message = f"The journal lacks lines that the replica {url} has. {_REPAIR_HINT}"
        yield create_finding("blocker", "replica-head", "journal.jsonl", None, message, url)
        return
    copied = set(_get_copied_part(journal, metadata).list_bags())
    absent = [bag for bag in journal.list_bags() if not replica.has_bag(bag, recheck)]
    # Format 1 did not record the bags that it kept from an unencrypted remote store.
    unsent = {bag.digest for bag in absent} if metadata.format == 1 and replica.is_exposed else set(metadata.unsent)
    missing_bags = [bag.name for bag in absent if bag in copied and bag.digest not in unsent]
    for name in missing_bags + ["journal.jsonl"] * bool(metadata.head.end and not replica.has_journal(recheck)):
        message = f"The copy at the replica {url} is missing or damaged. {_REPAIR_HINT}"
        yield create_finding("blocker", "replica-damaged", name, None, message, url)
    if lag := len(absent) - len(missing_bags):
        message = f"The replica {url} lacks {format_count(lag, 'version')}. Run `steward replicate`."
        yield create_finding("warning", "replica-stale", None, None, message, url)
