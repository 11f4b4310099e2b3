"""Builds contradictions, and finds those that block an export."""

import re
from typing import NamedTuple

from steward.model.memory import Contradiction
from steward.model.similarity import SimilarityIndex
from steward.workspace.builders.tracking import TrackedEntry, has_occurred, parse_tracked_entries
from steward.workspace.entries import Entry
from steward.workspace.registry import ItemRegistry
from steward.workspace.text import ANY_ID, is_placeholder
from steward.workspace.vocabulary import Vocabulary, get_stems

_STATEMENT_END = re.compile(r"[.,;:()\[\]—\n]| (?:and|but|so|et|mais|donc|y|pero|und|aber) ")
_UNKNOWN_STATUS = "This status is not known, so the contradiction stays unresolved. Write resolved or unresolved."


class Conflict(NamedTuple):
    contradiction: Contradiction
    blocks_export: bool


def build_conflicts(registry: ItemRegistry) -> list[Conflict]:
    contradictions: list[Contradiction] = []
    similar: SimilarityIndex[Contradiction] = SimilarityIndex()
    by_id: dict[str | None, Contradiction] = {}
    for tracked in parse_tracked_entries(registry, "conflict_status", "unresolved", "contradiction", "conflict"):
        entry, text = tracked.entry, str(tracked.content)
        resolution = entry.get_value("resolution", "handling", "decision")
        is_resolved = not tracked.has_unknown_status and _is_resolved(tracked, resolution)
        if entry.id and (known := by_id.get(entry.id)) and (tracked.is_logged or not text):
            registry.add_mention(known, entry)
            known.resolved, known.resolution = is_resolved, resolution or text or known.resolution
            continue
        candidates = [by_id[name] for name in ANY_ID.findall(entry.all_text) if name in by_id]
        candidates += [match.value for match in similar.find_similar(text) if match.mutual >= 0.7]
        if known := next((c for c in candidates if c.origin and c.origin.file != entry.file), None):
            registry.add_mention(known, entry)
        elif get_stems(text):
            by_id[entry.id] = item = Contradiction(text=text, resolved=is_resolved, resolution=resolution or None)
            contradictions.append(registry.add_item("contradiction", item, entry))
            similar.add_text(text, item)
            if tracked.has_unknown_status:
                registry.report_warning("unknown-status", entry, _UNKNOWN_STATUS)
    listed_ids = set(re.findall(r"[\w.-]*\w", "\n".join(entry.all_text for entry in find_active_blockers(registry))))
    return [
        Conflict(
            c,
            not c.resolved and any(_is_blocking(e, listed_ids, registry.vocabulary) for e in registry.get_mentions(c)),
        )
        for c in contradictions
    ]


def _is_resolved(tracked: TrackedEntry, resolution: str) -> bool:
    entry = tracked.entry
    checkbox = {True: "resolved", False: "unresolved", None: None}[entry.block.checked]
    if (
        status := tracked.own_status
        or checkbox
        or tracked.parser.parse_text(". " + resolution)[0]
        or tracked.heading_status
    ):
        return status == "resolved"
    return bool(entry.block.struck_text) or has_occurred(
        entry.get_value("resolution", "settled"), tracked.parser.vocabulary
    )


def _is_blocking(entry: Entry, listed_ids: set[str], vocabulary: Vocabulary) -> bool:
    if value := entry.get_value("blocking"):
        is_marked = bool(vocabulary.get_phrases("yes").match_prefix(value))
        texts = [value, entry.get_value("status"), *entry.tags]
    else:
        is_marked, texts = entry.id in listed_ids, [*entry.headings, entry.all_text]
    # Statements are tested separately, so that in "not fixed and blocking" the negation applies to "fixed" only.
    return is_marked or any(vocabulary.is_affirmed("blocking", part) for part in _STATEMENT_END.split("\n".join(texts)))


def find_active_blockers(registry: ItemRegistry) -> list[Entry]:
    entries = (e for e in registry.get_entries("blocker") if not e.block.checked and not e.block.struck_text)
    return [entry for entry in entries if is_active_blocker(entry.all_text, registry.vocabulary)]


def is_active_blocker(text: str, vocabulary: Vocabulary) -> bool:
    """Return whether an entry in a list of blockers is neither a placeholder nor negated, answered or accepted."""
    is_negated = any(vocabulary.is_negated(text, m.start) for m in vocabulary.get_phrases("blocking").find_all(text))
    is_answered = vocabulary.is_affirmed("answered", text) and not vocabulary.contains("waiting", text)
    is_empty = is_placeholder(text.partition("\n")[0], vocabulary)
    return not (is_empty or is_negated or is_answered or vocabulary.contains("harmless", text))
