"""Audits the journal against its hash chain and its heads, and every bag against the journal."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from steward.bags.hashing import Progress
from steward.filesystem.snapshot import is_clutter
from steward.index.connection import open_index
from steward.model.base import WITHHELD
from steward.model.errors import Damage
from steward.model.events import AuditedEvent, create_header
from steward.model.findings import Finding, create_finding, filter_blockers, sort_findings
from steward.model.values import format_count, to_printable
from steward.operations.output import refresh_deliveries
from steward.operations.recovery import recover_archive
from steward.operations.replica_audit import audit_replicas, exchange_tombstones
from steward.operations.replication import iterate_bags
from steward.operations.signature_audit import audit_signatures
from steward.storage.corrections import format_corrections_name, list_damaged_corrections
from steward.storage.home import Home
from steward.storage.journal import (
    BagReference,
    VerifiedJournal,
    check_signature,
    is_lost,
    load_journal,
    read_head,
    record_event,
)
from steward.storage.profile import WORKSPACE
from steward.storage.sealed import SealedBag
from steward.storage.tombstones import compute_tombstone_digest, read_all_tombstones
from steward.storage.validation import find_bag_faults

_REPAIR_HINT = "Run `steward audit --repair`."


@dataclass(frozen=True)
class AuditReport:
    ok: bool
    findings: list[Finding]
    bag_count: int
    byte_count: int
    # What `--repair` did before this audit.
    repaired: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        if any(finding.code == "empty" for finding in self.findings):
            return "There is nothing to audit."
        fault_count = len(filter_blockers(self.findings))
        warning_count = sum(finding.severity == "warning" for finding in self.findings)
        conclusion = f"Found no fault, but {format_count(warning_count, 'warning')}" if warning_count else "All is well"
        conclusion = f"Found {format_count(fault_count, 'fault')}" if fault_count else conclusion
        return f"{conclusion}: {format_count(self.bag_count, 'bag')} and {self.byte_count / 1e6:,.1f} MB were reread."


def audit_archive(
    home: Home, progress: Progress | None = None, deep: bool = False, identity: Path | None = None
) -> AuditReport:
    """Audit the archive and journal the result. `deep` also validates each bag with independent libraries."""
    if not any(path.exists() for path in (home.journal, home.journal_head, home.bags)):
        note = create_finding("note", "empty", None, None, f"{home.root} holds no archive yet.")
        return AuditReport(True, [note], 0, 0)
    with suppress(Damage):  # The checks below report the cause.
        recover_archive(home)
        _finish_deliveries(home)
    findings = list(exchange_tombstones(home, identity))
    with home.acquire_staging_lock():
        with home.acquire_commit_lock():
            journal = load_journal(home)
            signature = check_signature(home, journal.end)
            findings += _check_home(home, journal)
        if journal.events and not journal.damaged_lines:
            findings += audit_signatures(home, journal, signature)
        bags = journal.list_bags()
        for bag, bag_progress in iterate_bags(bags, progress):
            if faults := find_bag_faults(home.root / bag.name, bag.digest, bag_progress, deep):
                findings += _locate_faults(home, bag, faults)
        findings += audit_replicas(home, deep)
    fault_count = len(filter_blockers(findings))
    # A line appended to a damaged journal would authenticate the line before it.
    if journal.events and not journal.damaged_lines and signature.state != "invalid":
        event = AuditedEvent(event="audited", **create_header(), ok=not fault_count, bags=len(bags), faults=fault_count)
        with home.acquire_commit_lock():
            findings += record_event(home, event)
    return AuditReport(not fault_count, sort_findings(findings), len(bags), sum(bag.size for bag in bags))


def _locate_faults(home: Home, bag: BagReference, faults: list[Finding]) -> Iterator[Finding]:
    """Name each fault's file relative to the home. A protected file's name is withheld, since a report is passed on."""
    protected = set()
    with suppress(Damage):
        files = SealedBag(home.root / bag.name, bag.digest).record.files
        protected = {f"data/{WORKSPACE}{file.stored_path}" for file in files if file.protected}
    for index, fault in enumerate(faults):
        name = f"data/{WORKSPACE}{WITHHELD}" if fault.file in protected else fault.file
        cause = index if fault.file in protected else fault.id
        yield create_finding(
            "blocker", fault.code, "/".join(filter(None, (bag.name, name))), fault.line, fault.message, cause
        )


def _finish_deliveries(home: Home) -> None:
    """Render the deliveries that a killed restore or export left out."""
    if home.is_writable:
        with home.acquire_staging_lock(), open_index(home) as catalog:
            refresh_deliveries(catalog)


def find_unlisted_paths(home: Home, journal: VerifiedJournal) -> list[Path]:
    """Return the entries under `bags/` that the journal does not list, or none if it is damaged."""
    listed = {home.root / bag.name for bag in journal.list_bags()}
    episodes = [path for path in home.bags.glob("*") if not is_clutter(path.name) and not journal.damaged_lines]
    paths = (path for episode in episodes for path in (episode.iterdir() if episode.is_dir() else [episode]))
    return sorted(path for path in paths if path not in listed and not is_clutter(path.name))


def find_damaged_tombstones(home: Home, journal: VerifiedJournal) -> dict[str, str]:
    """Map the name of each missing or changed tombstone to its expected digest."""
    digests = {name: compute_tombstone_digest(tombstone) for name, tombstone in read_all_tombstones(home).items()}
    return {name: digest for name, digest in journal.tombstone_digests.items() if digests.get(name) != digest}


def _check_home(home: Home, journal: VerifiedJournal) -> Iterator[Finding]:
    for number in journal.damaged_lines:
        message = f"This line was changed, or lines are missing here. {_REPAIR_HINT}"
        yield create_finding("blocker", "journal", home.journal.name, number, message, number)
    if is_lost(home) and not journal.damaged_lines:
        message = f"The journal is missing. If a restore was interrupted, run it again. Otherwise: {_REPAIR_HINT}"
        yield create_finding("blocker", "journal", home.journal.name, None, message)
    if journal.end.start and not read_head(home):
        message = "This was missing, so a change to the journal's last line was undetectable. It is written again."
        yield create_finding("warning", "no-head", home.journal_head.name, None, message)
    for name in find_damaged_tombstones(home, journal):
        message = f"This tombstone is missing or changed. {_REPAIR_HINT}"
        yield create_finding("blocker", "tombstone", f"tombstones/{name}.json", None, message)
    for name in list_damaged_corrections(home, journal.events):
        message = f"A correction is missing or changed, so its item is withheld. {_REPAIR_HINT} Or correct it again."
        yield create_finding("blocker", "corrections", format_corrections_name(name), None, message)
    for path in find_unlisted_paths(home, journal):
        message = "The journal does not list this. `steward audit --repair` lists a valid bag, and moves anything else."
        yield create_finding("blocker", "unlisted", to_printable(str(path.relative_to(home.root))), None, message)
