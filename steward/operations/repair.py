"""Repairs what an audit finds. Damaged and unlisted files are quarantined, never deleted."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from steward.bags.hashing import Progress
from steward.filesystem import atomic
from steward.model.errors import BadInput, Damage, StewardError, StorageFault
from steward.model.events import Event, RepairedEvent, create_header
from steward.model.findings import Finding, create_finding, sort_findings
from steward.model.values import format_count, to_json, to_printable
from steward.operations import audit
from steward.operations.recovery import create_event_if_intact
from steward.operations.replica_audit import create_offline_finding
from steward.operations.replication import ReplicationResult, connect_replica, update_replicas
from steward.operations.restoration import list_unexpected_files, restore_bag
from steward.operations.status import rebuild_archive
from steward.storage import journal
from steward.storage.corrections import download_corrections, list_damaged_corrections
from steward.storage.directory_replica import DirectoryReplica
from steward.storage.head_signature import (
    AUTHENTIC,
    HeadStatus,
    check_copied_signature,
    read_anchor,
    read_head_signature,
)
from steward.storage.home import Home
from steward.storage.journal import BagReference, JournalPosition, VerifiedJournal, load_journal
from steward.storage.profile import SIGNATURE, SIGNER_TAG, TAG_MANIFEST
from steward.storage.replica_ownership import is_replica_owned
from steward.storage.replicas import Replica, read_replica_urls
from steward.storage.signatures import get_public_key, sign_message
from steward.storage.tombstones import compute_tombstone_digest, get_tombstone_name, read_tombstones, write_tombstone
from steward.storage.validation import find_bag_faults, read_bag_tag


def repair_archive(
    home: Home, identity: Path | None = None, progress: Progress | None = None, deep: bool = False
) -> audit.AuditReport:
    if (report := audit.audit_archive(home, progress, deep, identity)).ok:
        return report
    if not home.is_writable:
        raise StorageFault(f"Cannot repair {home.root}: it is read-only. {report.summary}")
    with home.acquire_exclusive_lock(), home.acquire_replica_lock(), home.acquire_commit_lock():
        repairer = _ArchiveRepairer(home, identity)
        steps = (
            repairer.repair_journal,
            repairer.repair_tombstones,
            repairer.repair_unlisted,
            repairer.repair_bags,
            repairer.repair_corrections,
            repairer.repair_replica_heads,
        )
        if (actions := [action for step in steps for action in step()]) and not load_journal(home).damaged_lines:
            journal.append_events(
                home, [RepairedEvent(event="repaired", **create_header(), bags=repairer.changed_bags)]
            )
    rebuild_archive(home)
    if any(finding.code in ("replica-damaged", "replica-head") for finding in report.findings):
        for url, outcome in update_replicas(home, recheck=True).items():
            if isinstance(outcome, ReplicationResult) and outcome.sent:
                actions.append(f"Sent {format_count(outcome.sent, 'bag')} to {url}.")
    report = audit.audit_archive(home, progress, deep, identity)
    return replace(report, repaired=actions, findings=sort_findings([*report.findings, *repairer.findings]))


def trust_archive(home: Home) -> None:
    """Sign an undamaged journal as it is, and record in it that this user's key does not vouch for its past."""
    if not home.journal.exists():
        raise BadInput(f"{home.root} has no journal to sign.")
    with home.acquire_commit_lock():
        if (local := load_journal(home)).damaged_lines:
            raise Damage("The journal is damaged, and is not signed. Run `steward audit --repair`.")
        status = journal.check_signature(home, local.end)._replace(state="unvouched")
        journal.replace_journal(home, local, journal.create_adoption_events(status))


def _serialize_unchained(verified: VerifiedJournal) -> set[str]:
    return {to_json({**event, "prev": None}) for event in verified.events}


class _ArchiveRepairer:
    """Each `repair_` method yields a sentence for each action."""

    def __init__(self, home: Home, identity: Path | None) -> None:
        self.home = home
        self.findings: list[Finding] = []
        self.changed_bags: list[str] = []
        self.replica_heads: dict[Replica, JournalPosition] = {}
        # Only the replicas whose journal is intact and can be decrypted.
        self.replica_journals: dict[Replica, VerifiedJournal] = {}
        for url in read_replica_urls(home):
            try:
                replica, metadata = connect_replica(url, identity)
                self.replica_heads[replica] = metadata.head
                self.replica_journals[replica] = replica.load_journal()
            except StewardError as error:
                self.findings.append(create_offline_finding(url, error))

    def repair_journal(self) -> Iterator[str]:
        """Take the longest journal of a replica, and add the home's other lines that the hash chain authenticates."""
        home, local, copies = self.home, load_journal(self.home), self.replica_journals.values()
        state = journal.check_signature(home, local.end).state
        if not local.damaged_lines and all(local.contains_position(copy.end) for copy in copies):
            if state == "invalid" and self._is_authentic(local.end):
                journal.replace_journal(home, local, [])
                yield "Signed the journal again, since it is known to be unaltered."
            return
        if not copies and not all(map(local.contains_position, self.replica_heads.values())):
            return  # With its key, that replica can restore lines that a repair without it would discard.
        head = journal.read_head(home)
        if home.journal.exists():  # An editor may have added only a BOM and carriage returns.
            data = home.journal.read_bytes().removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
            local = journal.verify_journal(data, head)
            home.quarantine_path(home.journal, copy=True)
        base = max(copies, key=lambda copy: len(copy.data), default=journal.verify_journal(b"", None))
        # The lines of a journal that was rewritten together with its head are not kept.
        is_forged = state == "invalid" and not local.damaged_lines and not self._is_authentic(local.end)
        retained_events = [] if is_forged and base.events else local.events
        data, end = journal.serialize_events(
            self._fill_version_gaps(journal.merge_events(base.events, retained_events)), JournalPosition()
        )
        if is_forged or (head and end != head and base.end.end < head.end and local.damaged_lines):
            message = (
                "Some journal lines had no copy. Their bags are listed again as they are, unauthenticated. A claim, "
                "acknowledgement or delivery among them is lost: compare the old journal under set-aside/."
            )
            self.findings.append(create_finding("warning", "journal-gap", None, None, message))
        is_merge_of_authentic = (
            self._is_authentic(base.end) and self._is_authentic(local.end) and not local.damaged_lines
        )
        status = AUTHENTIC if is_merge_of_authentic or self._is_authentic(end) else HeadStatus("unvouched")
        journal.replace_journal(home, journal.verify_journal(data, None), journal.create_adoption_events(status))
        yield "Repaired the journal, and moved the old one to set-aside/."

    def _is_authentic(self, end: JournalPosition) -> bool:
        """Return whether this user has signed a journal that ends at `end`."""
        head, name = end.as_bytes(), self.home.head_signature.name
        signatures = [read_head_signature(self.home, head), *(each.read_file(name) for each in self.replica_journals)]
        is_signed = any(check_copied_signature(signature, head).state == "authentic" for signature in signatures)
        return is_signed or not end.end or read_anchor(self.home) == head

    def _fill_version_gaps(self, events: list[Event]) -> list[Event]:
        """Insert a version's lost event before that of the next version. `repair_unlisted` finds a lost last one."""
        filled, latest = list[Event](), dict[str, int]()
        for event in events:
            if event["event"] == "archived":
                episode = event["episode"]
                missing_versions = range(latest.get(episode, 0) + 1, event["version"])
                filled += filter(
                    None,
                    (create_event_if_intact(self.home.get_bag_path(episode, n), episode, n) for n in missing_versions),
                )
                latest[episode] = event["version"]
            filled.append(event)
        return filled

    def repair_tombstones(self) -> Iterator[str]:
        expected = audit.find_damaged_tombstones(self.home, load_journal(self.home))
        for replica in self.replica_journals:
            for tombstone in replica.read_tombstones() if expected else []:
                if expected.get(name := get_tombstone_name(tombstone)) == compute_tombstone_digest(tombstone):
                    write_tombstone(self.home, tombstone)
                    del expected[name]
                    yield f"Restored the tombstone {name} from {replica.url}."

    def repair_corrections(self) -> Iterator[str]:
        for replica in self.replica_journals:
            for episode in list_damaged_corrections(self.home, load_journal(self.home).events):
                if download_corrections(self.home, replica, episode):
                    yield f"Restored the corrections of {episode} from {replica.url}."

    def repair_replica_heads(self) -> Iterator[str]:
        """Let the next update replace a replica's journal if the home has all of its events, in another order."""
        local = load_journal(self.home)
        for replica, copy in self.replica_journals.items():
            if local.contains_position(copy.end) or not is_replica_owned(self.home, replica.url, replica.metadata):
                continue
            if replica.metadata and _serialize_unchained(copy) <= _serialize_unchained(local):
                replica.write_metadata(replace(replica.metadata, head=JournalPosition()))
                yield f"Merged the journal of {replica.url}."

    def repair_unlisted(self) -> Iterator[str]:
        home, local = self.home, load_journal(self.home)
        latest = {bag.episode: bag.version for bag in local.list_bags()}
        withdrawn = {*local.withdrawals, *read_tombstones(home)}
        for path in sorted(audit.find_unlisted_paths(home, local), key=lambda path: len(path.name)):  # v9, then v10
            episode = path.parent.name
            version = latest.get(episode, 0) + 1
            is_next = path == home.get_bag_path(episode, version) and episode not in withdrawn
            if is_next and (event := create_event_if_intact(path, episode, version)):
                journal.append_events(home, [event])
                latest[episode] = version
                yield f"Listed bags/{episode}/v{version}, which is valid."
            else:
                yield self._quarantine_path(path)

    def repair_bags(self) -> Iterator[str]:
        withdrawn = read_tombstones(self.home)
        for bag in load_journal(self.home).list_bags():
            if bag.episode not in withdrawn and (faults := find_bag_faults(self.home.root / bag.name, bag.digest)):
                yield from self._repair_bag(bag, faults)

    def _repair_bag(self, bag: BagReference, faults: list[Finding]) -> Iterator[str]:
        path, actions = self.home.root / bag.name, []
        # With a damaged manifest, files of the bag would be reported as unexpected.
        if all(f.code in ("unexpected", "oxum") or str(f.file).startswith(("data/", SIGNATURE)) for f in faults):
            actions += [self._quarantine_path(path / name) for name in list_unexpected_files(path, faults)]
            is_own = (
                self._is_authentic(load_journal(self.home).end) and read_bag_tag(path, SIGNER_TAG) == get_public_key()
            )
            if is_own and any(fault.file == SIGNATURE for fault in faults):
                atomic.replace_file(path / SIGNATURE, sign_message((path / TAG_MANIFEST).read_bytes()))
                actions.append(f"Signed {bag.name} again.")
        if find_bag_faults(path, bag.digest):
            actions += self._restore_bag(bag)
        self.changed_bags += [bag.name] * bool(actions)
        yield from actions

    def _restore_bag(self, bag: BagReference) -> list[str]:
        # As a source, the home itself supplies a damaged large file from another version that has it intact.
        for replica in (*self.replica_heads, DirectoryReplica(str(self.home.root))):
            try:
                if restore_bag(self.home, replica, bag) is not None:
                    return [f"Restored {bag.name} from {replica.url}."]
            except StewardError as error:
                self.findings.append(create_offline_finding(replica.url, error))
        message = f"No replica has a valid copy of {bag.name}. Copy it from a backup, or export its workspace again."
        self.findings.append(create_finding("warning", "no-copy", None, None, message, bag.name))
        return []

    def _quarantine_path(self, path: Path) -> str:
        old, new = (each.relative_to(self.home.root) for each in (path, self.home.quarantine_path(path)))
        return to_printable(f"Moved {old} to {new}.")
