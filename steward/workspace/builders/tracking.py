"""What promises and contradictions share: a status that can be stated in many positions, and logs by chapter."""

from itertools import groupby
from typing import NamedTuple

from steward.workspace.dates import find_first_date
from steward.workspace.divisions import find_divisions
from steward.workspace.entries import Entry, EntryContent
from steward.workspace.registry import ItemRegistry
from steward.workspace.statuses import StatusParser, create_status_parser
from steward.workspace.text import CITATION, is_placeholder, strip_references
from steward.workspace.topics import is_log_heading
from steward.workspace.vocabulary import Vocabulary


class TrackedEntry(NamedTuple):
    entry: Entry
    parser: StatusParser
    # The text without its status words.
    content: EntryContent
    own_status: str | None
    heading_status: str | None
    has_unknown_status: bool
    is_logged: bool


def parse_tracked_entries(registry: ItemRegistry, table: str, default_status: str, *kinds: str) -> list[TrackedEntry]:
    """Return the entries of `kinds[0]`, oldest first, with their statuses from the vocabulary table `table`."""
    tracked = []
    for file, entries in groupby(registry.get_entries(kinds[0]), lambda entry: entry.file):
        parser = create_status_parser(registry.workspace.get_document(file), registry.vocabulary, table, default_status)
        for entry in _sort_oldest_first(list(entries), registry.vocabulary):
            tracked.append(_parse_entry(entry, registry.get_content(entry, *kinds) or EntryContent(""), parser))
    return tracked


def _parse_entry(entry: Entry, content: EntryContent, parser: StatusParser) -> TrackedEntry:
    vocabulary, status_field = parser.vocabulary, entry.get_value("status")
    head_status, head = parser.parse_text(content.head)
    citation = CITATION.search(entry.all_text)
    if (entry.id or citation) and parser.is_remark(head):  # "P1: paid off in chapter 3"
        head_status, head = parser.parse_value(content.head), ""
    detail_status, detail = parser.parse_text(". " + content.detail)
    answers = [vocabulary.get_phrases("yes", "no").match_prefix(f.value) for f in entry.get_fields("settled")]
    statuses = [
        parser.parse_value(status_field),
        *(parser.parse_value("done") if a.meaning == "yes" else parser.default_status for a in answers if a),
        *map(parser.parse_value, entry.tags),
        head_status,
        detail_status,
    ]
    if entry.block.shape == "row":
        cells = [f.value for f in entry.fields if f.role in (None, "type") and f.value not in content]
        statuses += [parser.parse_value(cell) for cell in cells if len(cell) < 16 or parser.is_remark(cell)]
    else:
        remarks = [*entry.body, *(f"{f.label}: {f.value}" for f in entry.fields if f.label and not f.role)]
        statuses += [parser.parse_text(". " + remark)[0] for remark in reversed(remarks)]
    headings = [heading for heading in reversed(entry.headings) if not is_log_heading(heading, vocabulary)]
    return TrackedEntry(
        entry,
        parser,
        EntryContent(strip_references(head or (citation[0] if citation else ""), vocabulary), detail[2:]),
        own_status=next((status for status in statuses if status not in (None, "planted")), None),
        heading_status=next(filter(None, map(parser.parse_value, headings)), None),
        has_unknown_status=bool(status_field and not statuses[0] and not is_placeholder(status_field, vocabulary)),
        is_logged=len(headings) < len(entry.headings),
    )


def _sort_oldest_first(entries: list[Entry], vocabulary: Vocabulary) -> list[Entry]:
    """Reverse the blocks of a log that has its newest block first."""

    def find_log_heading(entry: Entry) -> str | None:
        return next((heading for heading in entry.headings if is_log_heading(heading, vocabulary)), None)

    groups = [(heading, list(group)) for heading, group in groupby(entries, find_log_heading)]
    log = [(heading, group) for heading, group in groups if heading]
    if len(log) < 2:
        return entries
    first_date, last_date = (find_first_date(heading, vocabulary, 2000) for heading, _ in (log[0], log[-1]))
    first, last = (
        [((unit == "epilogue") - (unit == "prologue"), number) for unit, number in find_divisions(heading, vocabulary)]
        for heading, _ in (log[0], log[-1])
    )
    if (
        first_date > last_date
        if first_date and last_date and first_date != last_date
        else last and first[:1] > last[:1]
    ):
        return [entry for heading, group in groups for entry in (log.pop()[1] if heading else group)]
    return entries


def has_occurred(value: str, vocabulary: Vocabulary) -> bool:
    """Return whether a payoff or resolution field reports a past event, and not a plan or a placeholder."""
    prefix = " ".join(value.split()[:4])
    is_future = vocabulary.get_phrases("future", "no").match_prefix(prefix) or vocabulary.contains("waiting", prefix)
    return not (
        is_placeholder(value, vocabulary) or is_future or "?" in prefix or vocabulary.contains("planned", value)
    )
