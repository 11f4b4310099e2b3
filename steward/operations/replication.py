"""Updates a replica from the home."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from steward.bags.hashing import Progress
from steward.index.connection import open_index
from steward.index.repository import EpisodeRepository
from steward.model.errors import BadInput, Damage, StewardError, StorageFault
from steward.model.events import ReplicaEvent, create_header
from steward.model.findings import Finding, compute_short_hash, create_finding
from steward.model.settings import load_settings
from steward.model.software import ARCHIVE_FORMAT
from steward.model.values import format_timestamp, get_current_time
from steward.operations.destinations import resolve_destination
from steward.operations.erasure import apply_new_tombstones
from steward.operations.recovery import recover_archive
from steward.storage import corrections, replica_ownership, replicas
from steward.storage.directory_replica import DirectoryReplica
from steward.storage.encryption import KEYGEN_HINT, create_identity_file, parse_recipient
from steward.storage.head_signature import read_head_signature
from steward.storage.home import Home, PathLike
from steward.storage.journal import (
    BagReference,
    JournalPosition,
    VerifiedJournal,
    append_events,
    check_signature,
    load_journal,
)
from steward.storage.replica_state import record_replica_state
from steward.storage.replicas import Replica, ReplicaMetadata, read_replica_urls, write_replica_urls
from steward.storage.tombstones import read_all_tombstones, serialize_tombstone
from steward.storage.validation import find_bag_faults
lazy from steward.storage.packed_replica import PackedReplica

# Prefixes of the entries of a replica that has lost its metadata, and of those that a system adds to any directory.
_REPLICA_ENTRIES = (
    "bags",
    "files",
    "refs",
    "tombstones",
    "corrections",
    "staging",
    "journal.",
    "steward.toml",
    "replicas.json",
    "replica.json",
)
_SYSTEM_ENTRIES = (".", "lost+found", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class ReplicationResult:
    url: str
    encrypted: bool
    sent: int
    already_there: int
    # A blocker for each bag that was not sent.
    findings: list[Finding]

    @property
    def exit_status(self) -> int:
        return min((3 if finding.code == "unencrypted" else 1 for finding in self.findings), default=0)


class _JournalSnapshot(NamedTuple):
    journal: VerifiedJournal
    signature: bytes | None


@dataclass(frozen=True)
class GeneratedKey:
    identity: Path
    recipient: str


def generate_key(home: Home, file: PathLike) -> GeneratedKey:
    path = resolve_destination(home, file)
    return GeneratedKey(path, create_identity_file(path))


def get_default_recipient(home: Home) -> str | None:
    return os.environ.get("STEWARD_AGE_RECIPIENT") or load_settings(home.settings).recipient


def open_replica(url: str, identity: Path | None = None) -> Replica:
    if not replicas.is_remote(url) and not ((replica := DirectoryReplica(url)).metadata and replica.metadata.packed):
        return replica
    return PackedReplica(url, identity)


def connect_replica(url: str, identity: Path | None = None) -> tuple[Replica, ReplicaMetadata]:
    """Open a replica that must exist."""
    replica = open_replica(url, identity)
    if not replica.metadata:
        raise StorageFault(f"There is no replica at {url}. If it is on a drive, connect that.")
    return replica, replica.metadata


def iterate_bags(bags: Sequence[BagReference], progress: Progress | None) -> Iterator[tuple[BagReference, Progress]]:
    """Yield each bag with a callback that reports progress within it as progress through all `bags`."""
    offset, total = 0, sum(bag.size for bag in bags)

    def report_progress(completed_count: int, _: int) -> None:
        if progress:
            progress(offset + completed_count, total)

    for bag in bags:
        yield bag, report_progress
        offset += bag.size
        report_progress(0, 0)


def replicate_archive(
    home: Home,
    url: str,
    recipient: str | None = None,
    recheck: bool = False,
    progress: Progress | None = None,
    take_over: bool = False,
) -> ReplicationResult:
    """With `take_over`, `home` becomes the replica's owner, and the previous owner can no longer write to it."""
    url = replicas.normalize_url(url)
    if not home.journal.exists():
        raise BadInput(f"{home.root} holds no archive yet. Export a workspace first.")
    recover_archive(home)
    import_tombstones(home, open_replica(url))
    with home.acquire_staging_lock(), home.acquire_replica_lock():
        with home.acquire_commit_lock():
            journal = load_journal(home)
            if journal.damaged_lines or check_signature(home, journal.end).state == "invalid":
                raise Damage("The journal is damaged, and is not copied. Run `steward audit --repair`.")
            snapshot = _JournalSnapshot(journal, read_head_signature(home, journal.end.as_bytes()))
        replica = _open_destination(home, url, recipient, journal)
        if not take_over:
            replica_ownership.check_ownership(home, url, replica.metadata)
        return _update_replica(home, replica, snapshot, recheck, progress)


def update_replicas(
    home: Home, recheck: bool = False, progress: Progress | None = None, take_over: bool = False
) -> dict[str, ReplicationResult | StewardError]:
    """Update each known replica. One that fails does not stop the others, and `status` reports it."""
    outcomes: dict[str, ReplicationResult | StewardError] = {}
    for url in read_replica_urls(home):
        try:
            outcomes[url] = replicate_archive(home, url, None, recheck, progress, take_over)
        except StewardError as error:
            outcomes[url] = error
            with suppress(StorageFault), home.acquire_replica_lock():
                record_replica_state(home, url, {"error": str(error)})
    return outcomes


def import_tombstones(home: Home, replica: Replica) -> None:
    """Apply the withdrawals and revocations that only `replica` has, as when the home is an older backup."""
    if not (replica.metadata and replica.list_tombstones()):
        return
    with home.acquire_commit_lock():
        journal = load_journal(home)
    if replica.metadata.archive != journal.archive_id:
        return
    known_names = {*read_all_tombstones(home), *journal.tombstone_digests}
    problem = f"{replica.url} records a withdrawal or revocation that this home lacks, so nothing is sent to it."
    try:
        tombstones = replica.read_tombstones(known_names)
    except BadInput:
        raise Damage(f"{problem} Run `steward audit --repair --identity KEY_FILE` to apply it.") from None
    first_exports = {e["episode"]: e["at"] for e in reversed(journal.events) if e["event"] == "archived"}
    for tombstone in tombstones:
        if first_exports.get(tombstone["episode"], "") > tombstone["at"]:
            raise Damage(f"{problem} It is older than the episode {tombstone['episode']} here. Use a new replica.")
        if "runs" not in tombstone or not home.is_writable:
            raise Damage(f"{problem} Repeat that command for {tombstone['episode']} in this home.")
    if tombstones:
        with home.acquire_exclusive_lock():
            apply_new_tombstones(home, tombstones)


def hash_url(url: str) -> str:
    """The journal may reach a store whose operator must not learn the other replicas' addresses."""
    return compute_short_hash(url, length=16)


def forget_replica(home: Home, url: str) -> list[str]:
    """Stop using a replica without deleting its files, and return the remaining URLs."""
    if (url := replicas.normalize_url(url)) not in read_replica_urls(home):
        raise BadInput(f"{url} is not a replica of this archive. `steward status` lists them.")
    with home.acquire_replica_lock():
        write_replica_urls(home, [other for other in read_replica_urls(home) if other != url])
        replica_ownership.forget_ownership(home, url)
    return read_replica_urls(home)


def _update_replica(
    home: Home,
    replica: Replica,
    snapshot: _JournalSnapshot,
    recheck: bool,
    progress: Progress | None,
) -> ReplicationResult:
    """At each step the replica can be restored: a new bag precedes the journal, and a replacement follows it."""
    journal, url, now = snapshot.journal, replica.url, format_timestamp(get_current_time())
    owner, recipient = replica_ownership.get_home_id(home), replica.recipient
    metadata = ReplicaMetadata(journal.archive_id, JournalPosition(), now, recipient, replica.is_packed, owner=owner)
    initial = replace(replica.metadata or metadata, recipient=recipient, format=ARCHIVE_FORMAT, owner=owner)
    if initial != replica.metadata:
        replica.write_metadata(initial)
    replica_ownership.record_ownership(home, url)
    if home.is_writable:
        write_replica_urls(home, [*read_replica_urls(home), url])
    # A restore applies a tombstone even if the replica's journal is older.
    for name, tombstone in read_all_tombstones(home).items():
        replica.write_file(replica.get_tombstone_path(name), serialize_tombstone(tombstone, replica.is_exposed))
    bags, removed, withdrawals = journal.list_bags(), journal.list_removed_bags(), journal.withdrawals
    for episode in corrections.map_correction_digests(journal.events).keys() & withdrawals.keys():
        replica.write_file(corrections.format_corrections_name(episode), b"{}\n")
    if withdrawals:
        replica.purge_bags([bag for bag in removed if bag.episode in withdrawals], bags)
    if not journal.contains_position(initial.head):
        raise Damage(f"{url} has journal lines that this home lacks, and is left alone. Run `steward audit --repair`.")
    missing, replaced = [bag for bag in bags if not replica.has_bag(bag, recheck)], {bag.name for bag in removed}
    added = [bag for bag in missing if bag.name not in replaced]
    findings = list(_upload_bags(home, replica, added, progress))
    journal, signature = _record_replication(home, url, len(added) - len(findings), snapshot)
    _upload_corrections(home, replica, journal)
    for path in (home.settings, home.replicas):
        if path.exists() and not replica.is_exposed:
            replica.write_file(path.name, path.read_bytes())
    replica.write_file(home.journal.name, journal.data)
    replica.write_file(home.journal_head.name, journal.end.as_bytes())
    if signature:
        replica.write_file(home.head_signature.name, signature)
    findings += _upload_bags(home, replica, [bag for bag in missing if bag.name in replaced], progress)
    replica.purge_bags(removed, bags)
    unsent_names = {finding.file for finding in findings}
    unsent = [bag.digest for bag in missing if bag.name in unsent_names]
    replica.write_metadata(replace(metadata, head=journal.end, unsent=unsent))
    record_replica_state(home, url, {"at": now, "head": journal.end, "unsent": len(unsent), "error": None})
    return ReplicationResult(
        url, bool(replica.recipient), len(missing) - len(unsent), len(bags) - len(missing), findings
    )


def _record_replication(home: Home, url: str, bag_count: int, snapshot: _JournalSnapshot) -> _JournalSnapshot:
    """Journal the upload, and return the journal to copy. It has the event unless another was appended first."""
    if not (bag_count and home.is_writable):
        return snapshot
    with home.acquire_commit_lock():
        append_events(
            home, [ReplicaEvent(event="replicated", **create_header(), replica=hash_url(url), bags=bag_count)]
        )
        journal = load_journal(home)
        is_next = journal.end.start == snapshot.journal.end.end
        return _JournalSnapshot(journal, read_head_signature(home, journal.end.as_bytes())) if is_next else snapshot


def _upload_corrections(home: Home, replica: Replica, journal: VerifiedJournal) -> None:
    """A damaged file is not sent, because the replica may have the only intact copy."""
    episodes = corrections.map_correction_digests(journal.events).keys() - journal.withdrawals.keys()
    with open_index(home) as catalog:
        is_protected = EpisodeRepository(catalog).is_protected_text
        for episode in sorted(episodes - {*corrections.list_damaged_corrections(home, journal.events)}):
            corrections.upload_corrections(
                home, replica, episode, lambda text: replica.is_exposed and is_protected(text)
            )


def _open_destination(home: Home, url: str, recipient: str | None, journal: VerifiedJournal) -> Replica:
    if replicas.overlaps_home(home, url):
        raise BadInput(f"{url} overlaps the home, so it would be lost with it. Give another directory.")
    if not replicas.is_remote(url) and resolve_destination(home, url).is_file():
        raise BadInput(f"{url} is a file. Give a directory.")
    replica = open_replica(url)
    if replica.metadata and replica.metadata.archive != journal.archive_id:
        raise BadInput(f"{url} is the replica of another archive. Give a new or empty location.")
    if replica.metadata and not replica.is_packed:
        if recipient:
            raise BadInput(f"{url} is a plain replica. Give a new directory for an encrypted one.")
        return replica
    names = {name for name in replica.list_root() if not name.startswith(_SYSTEM_ENTRIES)}
    is_known = url in read_replica_urls(home)
    if not replica.metadata and is_known and not names:
        raise StorageFault(
            f"The replica at {url} is not there. If it is on a drive, connect that. "
            "To make a new one there, first run `steward replicate --forget` on it."
        )
    expected = _REPLICA_ENTRIES if is_known else ("replica.json.partial",)
    if not replica.metadata and not all(name.startswith(expected) for name in names):
        raise BadInput(f"{url} has other files in it, and is never merged into. Give a new or empty location.")
    # A plain replica that has lost its metadata stays plain.
    is_plain = "journal.jsonl" in names and not replica.is_packed
    if recipient := recipient or replica.recipient or (None if is_plain else get_default_recipient(home)):
        parse_recipient(recipient)
        replica = replica if replica.is_packed else PackedReplica(url, None)
        replica.recipient = recipient
    return replica


def _upload_bags(
    home: Home, replica: Replica, bags: list[BagReference], progress: Progress | None
) -> Iterator[Finding]:
    with open_index(home) as catalog:
        repository = EpisodeRepository(catalog)
        for bag, _ in iterate_bags(bags, progress):
            if find_bag_faults(home.root / bag.name, bag.digest):
                message = "Not sent: this bag is damaged. Run `steward audit --repair`."
                yield create_finding("blocker", "damaged", bag.name, None, message)
            elif replica.is_exposed and repository.has_protected_content(bag.episode, bag.version):
                message = f"Not sent: it holds protected material, and nothing would encrypt it. {KEYGEN_HINT}"
                yield create_finding("blocker", "unencrypted", bag.name, None, message)
            else:
                replica.upload_bag(bag, home.root / bag.name)
