"""Builds the items that are one statement: rules, themes, boundaries, premise and style notes, and events."""

import re
from collections.abc import Callable

from steward.model.memory import Statement, StoryNote, TimelineEvent
from steward.model.words import normalize_text
from steward.workspace.entries import Entry
from steward.workspace.registry import ItemRegistry
from steward.workspace.text import SEPARATORS, count_words, strip_references
from steward.workspace.vocabulary import get_stems

_TIME_PREFIX = re.compile(r"(.{1,60}?)(?:: | [—–-] |—)(?=.)")


def build_statements(registry: ItemRegistry, kind: str) -> list[Statement]:
    return _build_items(registry, kind, lambda text, _: Statement(text=text))


def build_story_notes(registry: ItemRegistry, kind: str) -> list[StoryNote]:
    """Build the notes of `kind`, premise or style. The nearest label or heading that names an aspect sets it."""

    def create_note(text: str, entry: Entry) -> StoryNote:
        matches = map(registry.vocabulary[f"{kind}_aspects"].find_all, (entry.block.label, *reversed(entry.headings)))
        aspects = next(filter(None, ({match.meaning for match in match_list} for match_list in matches)), {kind})
        return StoryNote(text=text, aspect=aspects.pop() if len(aspects) == 1 else kind)

    return _build_items(registry, kind, create_note)


def build_timeline(registry: ItemRegistry) -> list[TimelineEvent]:
    def create_event(text: str, entry: Entry) -> TimelineEvent:
        timing = entry.get_value("date", "timing")
        if entry.block.shape == "row":
            cells = [f for f in entry.fields if f.value and f.role not in ("id", "order") and f.value not in text]
            timing = timing or next(
                (f"{f.label} {f.value}".strip() if f.value.isdecimal() else f.value for f in cells), ""
            )
        elif date := re.match(r"\d{4}-\d\d-\d\d", entry.block.text):
            timing = date[0]
        elif (prefix := _TIME_PREFIX.match(text)) and _is_time(prefix[1], registry):
            timing, text = prefix[1].strip(SEPARATORS), text[prefix.end() :]
        headings = (heading for heading in reversed(entry.headings) if _is_time(heading, registry))
        return TimelineEvent(text=text, when=timing or next(headings, None))

    return _build_items(registry, "event", create_event)


def _is_time(text: str, registry: ItemRegistry) -> bool:
    return count_words(text) <= 8 and bool(re.search(r"\d", text) or registry.vocabulary.contains("time", text))


def _build_items[T: Statement | TimelineEvent](
    registry: ItemRegistry, kind: str, create_item: Callable[[str, Entry], T]
) -> list[T]:
    """Call `create_item` with the text of each entry of `kind` that is not struck out, and merge equal items."""
    items: dict[tuple[str, str | None], T] = {}
    for entry in registry.get_entries(kind):
        block, content = entry.block, registry.get_content(entry, kind)
        if not content or (block.struck_text and not get_stems(block.unstruck_text.removeprefix(entry.id or ""))):
            continue
        item = create_item(strip_references(str(content), registry.vocabulary), entry)
        if (key := (normalize_text(item.text), getattr(item, "when", None))) in items:
            registry.add_mention(items[key], entry)
        else:
            items[key] = registry.add_item(kind, item, entry)
    return list(items.values())
