"""The append-only journal: one JSON event a line, each with the digest of the previous line."""

import hashlib
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from steward.filesystem import atomic
from steward.filesystem.errors import translate_os_errors
from steward.model.errors import Damage
from steward.model.events import Event, SignedEvent, WithdrawnEvent, create_header, parse_event
from steward.model.findings import Finding, create_finding
from steward.storage.home import Home
lazy from steward.storage.head_signature import AUTHENTIC, HeadStatus, check_head_signature, sign_head
lazy from steward.storage.signatures import get_public_key


@dataclass(frozen=True)
class JournalPosition:
    """The byte range and SHA-256 of a line. The default precedes the first line."""

    start: int = 0
    end: int = 0
    digest: str = ""

    def __post_init__(self) -> None:
        is_typed = (type(self.start), type(self.end), type(self.digest)) == (int, int, str)
        if not (is_typed and 0 <= self.start <= self.end):
            raise ValueError("expected the start and end offsets of a line, and its digest")

    def advance(self, line: bytes) -> JournalPosition:
        return JournalPosition(self.end, self.end + len(line), hashlib.sha256(line).hexdigest())

    def as_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"


class BagReference(NamedTuple):
    """A bag as the journal records it. `digest` is the SHA-256 of its tag manifest."""

    episode: str
    version: int
    digest: str
    size: int

    @property
    def name(self) -> str:
        return f"bags/{self.episode}/v{self.version}"


def _parse_lines(lines: Iterable[bytes], position: JournalPosition) -> Iterator[tuple[Event | None, JournalPosition]]:
    """A last line without a line feed was never committed, and is ignored."""
    for line in lines:
        if line.endswith(b"\n"):
            yield parse_event(line), (position := position.advance(line))


def read_events(journal: Path, after: JournalPosition | None = None) -> Iterator[tuple[Event, JournalPosition]]:
    """Yield each event that follows `after`, with its position. Raise `Damage` at an invalid or unchained line."""
    if not journal.exists():
        return
    after = after or JournalPosition()
    with translate_os_errors("read", journal), journal.open("rb") as file:
        file.seek(after.end)
        for event, position in _parse_lines(file, after):
            if not event or event.get("prev") != after.digest:
                offset = after.start if event else position.start
                raise Damage(f"{journal} has a damaged line at byte {offset}. Run `steward audit --repair`.")
            yield event, (after := position)


def contains_position(journal: Path, position: JournalPosition) -> bool:
    """Return whether the line at `position` is unchanged."""
    if not position.end or not journal.exists() or position.end > journal.stat().st_size:
        return not position.end
    with translate_os_errors("read", journal), journal.open("rb") as file:
        file.seek(position.start)
        return hashlib.sha256(file.read(position.end - position.start)).hexdigest() == position.digest


def read_head(home: Home) -> JournalPosition | None:
    """Return the position of the last committed line, or None if the head file is missing or invalid."""
    with translate_os_errors("read", home.journal_head):
        return _parse_head(home.journal_head.read_bytes()) if home.journal_head.exists() else None


def _parse_head(data: bytes) -> JournalPosition | None:
    try:
        return JournalPosition(**json.loads(data))
    except ValueError, TypeError, RecursionError:
        return None


def is_truncated(home: Home) -> bool:
    """Return whether the journal is missing or ends before its head."""
    head = read_head(home)
    return bool(head and head.end > _get_size(home)) or is_lost(home)


def is_lost(home: Home) -> bool:
    """Return whether the home has had a journal, and nothing says how long it was."""
    if _get_size(home) or (home.journal.exists() and read_head(home)):
        return False
    has_records = read_head(home) or any(home.bags.glob("*/v*")) or any(home.tombstones.glob("*.json"))
    # A first commit publishes its bag, then writes the journal, then clears its staging directory.
    return bool(has_records) and not any(home.staging.glob("*/destination")) and not _get_size(home)


def _get_size(home: Home) -> int:
    return home.journal.stat().st_size if home.journal.exists() else 0


def serialize_events(events: Sequence[Event], position: JournalPosition) -> tuple[bytes, JournalPosition]:
    """Return `events` as the lines that follow `position`, and the position of the last one."""
    lines = []
    for event in events:
        text = json.dumps({**event, "prev": position.digest}, ensure_ascii=False)
        lines.append(text.encode(errors="replace") + b"\n")
        position = position.advance(lines[-1])
    return b"".join(lines), position


def check_signature(home: Home, end: JournalPosition) -> HeadStatus:
    """Check the signature of the journal, whose last line is at `end`. An empty journal needs none."""

    def contains_head(head: bytes) -> bool:
        position = _parse_head(head)
        return bool(position and contains_position(home.journal, position))

    head = read_head(home) or JournalPosition()
    return check_head_signature(home, end.as_bytes(), head.as_bytes(), contains_head) if end.end else AUTHENTIC


def create_adoption_events(status: HeadStatus) -> list[Event]:
    """Return the event that records from which line this user's key signs a journal that it had not signed."""
    event = SignedEvent(event="signed", **create_header(), key=get_public_key(), previous=status.signer)
    return [] if status.state == "authentic" else [event]


def append_events(home: Home, events: Sequence[Event]) -> None:
    """Append, flush and sign `events`. The caller holds the commit lock."""
    head = read_head(home) or JournalPosition()
    is_head_valid = contains_position(home.journal, head)
    end = head if is_head_valid else JournalPosition()
    for _, position in read_events(home.journal, end):  # After a crash, the head can precede the last line.
        end = position
    # An invalid head or signature is evidence of an edit, and stays for the audit to report.
    is_signable = is_head_valid and (status := check_signature(home, end)).state != "invalid"
    lines, new_end = serialize_events([*create_adoption_events(status), *events] if is_signable else events, end)
    with sign_head(home, end.as_bytes(), new_end.as_bytes()) if is_signable else nullcontext():
        with translate_os_errors("write", home.journal), home.journal.open("ab") as file:
            file.truncate(end.end)
            file.write(lines)
            file.flush()
            atomic.flush_descriptor(file.fileno())
        if is_head_valid:
            atomic.replace_file(home.journal_head, new_end.as_bytes())


def record_event(home: Home, event: Event) -> list[Finding]:
    """Append the event of a command that also works on a read-only home. The caller holds the commit lock."""
    if home.is_writable:
        append_events(home, [event])
        return []
    message = f"The home is read-only, so its journal does not record that the archive was {event['event']}."
    return [create_finding("note", "not-recorded", None, None, message)]


def replace_journal(home: Home, journal: VerifiedJournal, events: Sequence[Event]) -> None:
    """Make `journal`, followed by `events`, the home's journal, and sign it. The caller holds the commit lock."""
    lines, end = serialize_events(events, journal.end)
    with sign_head(home, load_journal(home).end.as_bytes(), end.as_bytes()):
        atomic.replace_file(home.journal, journal.data + lines)
        atomic.replace_file(home.journal_head, end.as_bytes())


@dataclass(frozen=True)
class VerifiedJournal:
    """A whole journal, checked against its hash chain. `events` omits the lines numbered in `damaged_lines`."""

    data: bytes
    events: list[Event]
    damaged_lines: list[int]
    end: JournalPosition

    def contains_position(self, position: JournalPosition) -> bool:
        line = self.data[position.start : position.end]
        return not position.end or hashlib.sha256(line).hexdigest() == position.digest

    @property
    def archive_id(self) -> str:
        """The digest of the first line, which distinguishes one archive from another."""
        return hashlib.sha256(self.data.partition(b"\n")[0]).hexdigest()

    @property
    def withdrawals(self) -> dict[str, WithdrawnEvent]:
        return {event["episode"]: event for event in self.events if event["event"] == "withdrawn"}

    @property
    def tombstone_digests(self) -> dict[str, str]:
        """Map the name of each tombstone to the digest of its hashes."""
        revoked = {event["tombstone"]: event["hashes"] for event in self.events if event["event"] == "revoked"}
        return {name: event["hashes"] for name, event in self.withdrawals.items()} | revoked

    def list_bags(self) -> list[BagReference]:
        """List the bags that must exist."""
        withdrawals = self.withdrawals
        return list({bag.name: bag for bag in self._iter_bags() if bag.episode not in withdrawals}.values())

    def list_removed_bags(self) -> list[BagReference]:
        """List the bags that must not exist: those of withdrawn episodes, and those that a revocation replaced."""
        current = set(self.list_bags())
        return [bag for bag in self._iter_bags() if bag not in current]

    def _iter_bags(self) -> Iterator[BagReference]:
        for event in self.events:
            if event["event"] == "archived":
                yield BagReference(event["episode"], event["version"], event["bag"], event["bytes"])
            elif event["event"] == "revoked":
                yield from (BagReference(b["episode"], b["version"], b["new"], b["bytes"]) for b in event["bags"])


def verify_journal(data: bytes, head: JournalPosition | None) -> VerifiedJournal:
    events, positions, damaged = dict[int, Event](), [JournalPosition()], set[int]()
    for number, (event, position) in enumerate(_parse_lines(io.BytesIO(data), positions[0]), 1):
        if not event:
            damaged.add(number)
        else:
            events[number] = event
            if event.get("prev") != positions[-1].digest:
                damaged.add(max(number - 1, 1))
        positions.append(position)
    if head and head.end and head.digest not in {position.digest for position in positions}:
        # Report the line at the head's offset or, in a truncated journal, the first missing line.
        damaged.add(next((n for n, position in enumerate(positions) if position.end > head.start), len(positions)))
    intact = [event for number, event in events.items() if number not in damaged]
    return VerifiedJournal(data[: positions[-1].end], intact, sorted(damaged), positions[-1])


def load_journal(home: Home) -> VerifiedJournal:
    """The caller holds the commit lock, so that the journal and its head agree."""
    with translate_os_errors("read", home.journal):
        return verify_journal(home.journal.read_bytes() if home.journal.exists() else b"", read_head(home))


def merge_events(primary: Sequence[Event], secondary: Iterable[Event]) -> list[Event]:
    """Return `primary`, then the events that only `secondary` has. Where they differ on a version, `primary` wins."""

    def get_key(event: Event) -> str:
        if event["event"] == "archived":
            return f"{event['episode']}/{event['version']}"
        return json.dumps({**event, "prev": None})

    merged, unmatched = list(primary), Counter(map(get_key, primary))
    for event in secondary:
        unmatched[key := get_key(event)] -= 1
        if unmatched[key] < 0:
            merged.append(event)
    return merged
