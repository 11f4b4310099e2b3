"""Builds promises: open threads, setups and questions, each once and with its last status."""

import math
import re
from itertools import pairwise
from typing import cast

from steward.model.memory import Promise, PromiseStatus
from steward.model.similarity import SimilarityIndex, extract_content_words
from steward.model.words import normalize_text
from steward.workspace.builders.tracking import TrackedEntry, has_occurred, parse_tracked_entries
from steward.workspace.divisions import find_divisions
from steward.workspace.entries import Entry
from steward.workspace.registry import ItemRegistry
from steward.workspace.text import ANY_ID, CJK, split_sentences, strip_parentheticals
from steward.workspace.topics import is_log_heading
from steward.workspace.workspace import Workspace

_UNKNOWN_STATUS = (
    "This status is not known, so the promise stays open. Write open, fulfilled or broken, or add the word to "
    "[vocabulary.promise_status] in steward.toml."
)


def build_promises(registry: ItemRegistry) -> list[Promise]:
    promises: list[Promise] = []
    index, last_chapter = _PromiseIndex(registry), _find_last_chapter(registry.workspace)
    for tracked in parse_tracked_entries(registry, "promise_status", "open", "promise"):
        entry, status = tracked.entry, _resolve_status(tracked, last_chapter)
        if promise := index.find_promise(tracked, status):
            first = registry.get_mentions(promise)[0]
            registry.add_mention(promise, entry)
            # A repetition that states no status, or is in another file, cannot reopen a promise.
            is_stated = tracked.own_status or tracked.heading_status or tracked.is_logged
            if status != "open" or (is_stated and first.file == entry.file):
                promise.status = status
        elif _get_title(tracked) and not index.is_summary(tracked):
            promise = Promise(text=_get_text(tracked), status=status, beat_id=entry.get_value("beat") or None)
            promises.append(registry.add_item("promise", promise, entry))
            index.add_promise(promise, tracked)
        if promise and tracked.has_unknown_status:
            registry.report_warning("unknown-status", entry, _UNKNOWN_STATUS)
    return promises


def _get_text(tracked: TrackedEntry) -> str:
    """A question in an entity's own notes, such as "Her real age", gets that entity as its subject."""
    subjects = tracked.entry.headings[:1] if tracked.entry.rule.startswith("entity-detail") else ()
    return ": ".join([*subjects, str(tracked.content)])


def _get_title(tracked: TrackedEntry) -> str:
    return normalize_text(strip_parentheticals(split_sentences(tracked.content.head)[0]))


class _PromiseIndex:
    """Finds the promise that a later entry repeats."""

    def __init__(self, registry: ItemRegistry) -> None:
        self._registry = registry
        self._by_key: dict[tuple[str, str], Promise] = {}
        self._similar: SimilarityIndex[Promise] = SimilarityIndex()

    def add_promise(self, promise: Promise, tracked: TrackedEntry) -> None:
        entry = tracked.entry
        keys = [("text", normalize_text(promise.text)), ("title", _get_title(tracked)), ("id", entry.id)]
        keys += [("file", entry.file), *(("link", normalize_text(link)) for link in entry.block.links)]
        self._by_key |= {(name, value): promise for name, value in keys if value}
        self._similar.add_text(tracked.content.head, promise)

    def is_summary(self, tracked: TrackedEntry) -> bool:
        """Return whether the entry is in a ranking or summary of threads that its file has already listed."""
        headings = " ".join(tracked.entry.headings[-2:])
        return ("file", tracked.entry.file) in self._by_key and self._registry.vocabulary.contains("digest", headings)

    def find_promise(self, tracked: TrackedEntry, status: PromiseStatus) -> Promise | None:
        entry, title = tracked.entry, _get_title(tracked)
        if promise := self._by_key.get(("text", normalize_text(_get_text(tracked)))):
            return promise
        is_update = tracked.is_logged or not title
        cited_id = entry.id or next(iter(ANY_ID.findall(entry.all_text) if is_update else ()), "")
        if (promise := self._by_key.get(("id", cited_id))) and (is_update or self._is_restated(promise, tracked, 0.3)):
            return promise
        if is_update and not entry.id:
            if promise := self._by_key.get(("title", title)):
                return promise
            if status == "open" and tracked.heading_status == "planted":
                return None
            # A log entry such as "The key (advanced): ..." continues a thread, although its title may have drifted.
            label = strip_parentheticals(entry.block.label)
            is_continued = label != entry.block.label and tracked.parser.parse_value(
                entry.block.label[len(label) :]
            ) not in (None, "planted")
            similar = self._similar.find_similar(label if is_continued else split_sentences(tracked.content.head)[0])[
                :1
            ]
            threshold = 0.4 if is_continued else 0.9 if status == "open" else 0.6
            return next(
                (
                    m.value
                    for m in similar
                    if m.contained >= threshold
                    and self._is_elsewhere(m.value, entry)
                    and (is_continued or m.value.status == "open")
                ),
                None,
            )
        name = entry.block.bold_prefix or title
        candidates = [
            self._by_key.get(("link", normalize_text(name))),
            *(m.value for m in self._similar.find_similar(name)[:2]),
        ]
        unnumbered = (c for c in candidates if c and not (entry.id and self._registry.get_mentions(c)[0].id))
        return next((promise for promise in unnumbered if self._is_restated(promise, tracked, 0.8)), None)

    def _is_elsewhere(self, promise: Promise, entry: Entry) -> bool:
        first = self._registry.get_mentions(promise)[0]
        return (first.file, first.headings) != (entry.file, entry.headings)

    def _is_restated(self, promise: Promise, tracked: TrackedEntry, threshold: float) -> bool:
        """Return whether an entry of another section shares at least `threshold` of its title with `promise`."""
        first, entry = self._registry.get_mentions(promise)[0], tracked.entry
        # Two entities can each have a question such as "Why did she leave?".
        is_per_entity = all(e.rule.startswith("entity-detail") for e in (first, entry))
        if is_per_entity or not self._is_elsewhere(promise, entry):
            return False
        terms, known = _extract_terms("" if entry.id else entry.block.bold_prefix), _extract_terms(promise.text)
        terms = terms if len(terms) > 1 else _extract_terms(tracked.content.head)
        return len(terms & known) >= threshold * max(len(terms), 2) and (bool(entry.id) or len(known) < 4 * len(terms))


def _extract_terms(text: str) -> frozenset[str]:
    """Return the content words of `text`. In CJK text, each pair of adjacent characters is one."""
    return extract_content_words(CJK.sub(" ", text)).union(map("".join, pairwise(CJK.findall(text))))


def _find_last_chapter(workspace: Workspace) -> float:
    """Return the highest chapter number of a story that is still being written, or infinity if it is not known."""
    profiles = [workspace.profiles[path] for path in workspace.list_files("story")]
    numbers = [number for profile in profiles for number in profile.numbers]
    return max(*numbers, len(profiles)) if len(numbers) > 1 and not workspace.is_session else math.inf


def _resolve_status(tracked: TrackedEntry, last_chapter: float) -> PromiseStatus:
    if tracked.has_unknown_status:
        return "open"
    entry, status, heading_status = tracked.entry, tracked.own_status, tracked.heading_status
    block, has_status_field = entry.block, bool(entry.get_value("status"))
    if block.checked is not None and status != "broken" and not has_status_field:
        is_dropped = heading_status == "broken" or (block.struck_text and not block.checked and not status)
        status = "broken" if is_dropped else "fulfilled" if block.checked else status or "open"
    if not status and heading_status in ("fulfilled", "broken"):
        status = heading_status
    # Of two columns such as "Payoff" and "Pays off in", the one with a chapter number tells whether it occurred.
    numbered = (f.value for f in entry.get_fields("payoff") if f.value[:1].isdecimal())
    payoff = next(numbered, "") or entry.get_value("payoff", "settled", "resolution", "answer")
    if not status and not has_status_field and payoff:
        status = tracked.parser.parse_text(". " + payoff)[0]
        if status in (None, "planted"):
            is_past = heading_status != "open" and has_occurred(payoff, tracked.parser.vocabulary)
            chapters = [
                n
                for unit, n in find_divisions(re.sub(r"^(?=\d{1,3}\b)", "chapter ", payoff), tracked.parser.vocabulary)
                if unit == "chapter"
            ]
            is_past = is_past and min(chapters, default=0) <= last_chapter
            # A bare "Payoff" label introduces a plan, unless its value is a chapter.
            is_plan = any(normalize_text(f.label) in ("payoff", "pay off") for f in entry.fields) and not (
                payoff[0].isdecimal() or is_log_heading(payoff, tracked.parser.vocabulary)
            )
            status = "fulfilled" if is_past and not is_plan else "open"
    if not status and any(len(b.struck_text) * 2 > len(tracked.content.head) for b in (block, *block.children)):
        status = "fulfilled"
    return cast(PromiseStatus, status or "open")
