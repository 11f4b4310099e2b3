"""Splits a redacted episode into searchable passages, and stores them."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from steward.index.catalog import Catalog
from steward.index.search.terms import SENTENCE_END, get_analyzer
from steward.model.sentences import SENTENCE_BOUNDARY
from steward.model.words import normalize_text, parse_language
lazy from steward.model.base import Item
lazy from steward.model.memory import CharacterState
lazy from steward.policy.redaction import RedactedChapter, RedactedEpisode, is_withheld

KINDS = (
    *("fact", "promise", "character", "setting", "object", "rule", "theme", "premise", "style", "event"),
    *("contradiction", "beat", "commission", "story", "title"),
)
# A passage's id is its episode's slot shifted by this many bits, plus its index in the episode.
SLOT_BITS = 24
# Starts the term for a passage's kind or attribute, which no word can collide with.
TAG_PREFIX = "§"

# About 180 words of English.
_WINDOW_BYTES = 1000
_BOUNDARIES = tuple(map(re.compile, (r"\n\s*\n", SENTENCE_BOUNDARY, r"\s")))
# Link targets and HTML tags. Other text in angle brackets is story.
_MARKUP = (
    r"!?\[(?=[^\[\]\n]*+\]\([^()\n]*+\))|\]\([^()\n]*+\)|</?(?:a|b|i|p|s|u|br|hr|em|strong|div|span|img|su[bp]|small"
    r"|center|ruby|r[pt]|h[1-6]|blockquote|figure|figcaption)(?:\s++[\w-]++=[^<>\n]*+|\s*+/?)>"
)


class Passage(NamedTuple):
    kind: str
    item: str | None
    text: str
    file: str | None = None
    line: int | None = None
    # For one state of a character: its attribute and value.
    attribute: str | None = None
    value: str | None = None


class AnalyzedEpisode(NamedTuple):
    language: str
    title_key: str
    # The terms of each passage, followed by its fields.
    rows: list[tuple[str | int | None, ...]]


def analyze_episode(episode: RedactedEpisode, chapters: list[RedactedChapter]) -> AnalyzedEpisode:
    session = episode.memory.episode
    passages = [*_list_item_passages(episode), *(p for chapter in chapters for p in _list_story_passages(chapter))]
    analyzer = get_analyzer(parse_language(session.language))
    rows: list[tuple[str | int | None, ...]] = []
    for passage in passages:
        tags = " ".join(TAG_PREFIX + tag for tag in (passage.kind, passage.attribute) if tag)
        rows.append((f"{analyzer.analyze_text(passage.text)} {SENTENCE_END} {tags}", *passage))
    return AnalyzedEpisode(analyzer.language, normalize_text(session.title or ""), rows)


def insert_passages(catalog: Catalog, episode: str, analyzed: AnalyzedEpisode) -> None:
    (slot,) = catalog.fetch_column(
        "INSERT INTO search_episodes SELECT NULL, id, world_key, ?, ?, ? FROM episodes WHERE id = ? RETURNING slot",
        *(analyzed.language, analyzed.title_key, len(analyzed.rows), episode),
    )
    catalog.database.executemany(
        f"INSERT INTO search (rowid, terms, {', '.join(Passage._fields)}) VALUES (?, ?{', ?' * len(Passage._fields)})",
        [(passage_id, *row) for passage_id, row in enumerate(analyzed.rows, slot << SLOT_BITS)],
    )


def delete_passages(catalog: Catalog, episode: str) -> None:
    for slot in catalog.fetch_column("DELETE FROM search_episodes WHERE episode = ? RETURNING slot", episode):
        catalog.execute("DELETE FROM search WHERE rowid >= ? AND rowid < ?", slot << SLOT_BITS, slot + 1 << SLOT_BITS)


def get_language(catalog: Catalog, episode: str) -> str:
    return str(
        next(iter(catalog.fetch_column("SELECT language FROM search_episodes WHERE episode = ?", episode)), "en")
    )


def split_windows(text: str) -> Iterator[tuple[int, int]]:
    """Yield the offsets of windows of about equal size, each cut at a paragraph, else a sentence, else a word."""
    count = max(1, round(len(text.encode(errors="replace")) / _WINDOW_BYTES))
    size, start = len(text) // count, 0
    for index in range(1, count):
        middle = len(text) * index // count
        low, high = max(start + 1, middle - size // 3), middle + size // 3
        offsets = ([match.end() for match in boundary.finditer(text, low, high)] for boundary in _BOUNDARIES)
        _, end = min((abs(offset - middle), offset) for offset in next(filter(None, offsets), [middle]))
        yield start, end
        start = end
    yield start, len(text)


def _list_story_passages(chapter: RedactedChapter) -> Iterator[Passage]:
    text, line = chapter.text, 1
    if "](" in text or "<" in text:
        text = re.sub(_MARKUP, lambda match: " " * match[0].startswith("<br"), text)
    # Text that is not story has become empty lines, which must not count towards a window's size.
    for block in re.split(r"(?<=\n{12})(?=[^\n])", text) if "\n" * 12 in text else [text]:
        for start, end in split_windows(block.rstrip()):
            window = block[start:end]
            if stripped := window.strip():
                yield Passage(
                    "story", None, stripped, chapter.file, line + window.count("\n", 0, window.index(stripped[0]))
                )
            line += window.count("\n")
        line += block.count("\n", len(block.rstrip()))


def _list_item_passages(episode: RedactedEpisode) -> Iterator[Passage]:
    if title := episode.memory.episode.title:
        yield Passage("title", None, title)
    for kind, item in episode.memory.items():
        if kind in KINDS and not (is_withheld(item) or item.retracted):
            text, states = _describe_item(item), getattr(item, "states", [])
            if text != item.headline or not states:
                yield Passage(kind, item.id, text, *item.position)
            yield from _list_state_passages(kind, item, states)


def _list_state_passages(kind: str, item: Item, states: list[CharacterState]) -> Iterator[Passage]:
    """Yield a passage for each state. The cells of one row of a relationship map are one state."""
    for _, group in groupby(states, lambda state: (state.other, state.origin) if state.other else id(state)):
        first, *rest = group
        if first.other:
            label = f"relationship with {first.other}"
            value = "; ".join(": ".join(filter(None, [state.label, state.value])) for state in (first, *rest))
        else:
            label, value = first.label or first.attribute, first.value
        file, line = (first.origin.file, first.origin.line) if first.origin else item.position
        attribute = "relationship" if first.other else first.attribute
        yield Passage(kind, item.id, f"{item.headline}, {label}: {value}", file, line, attribute, value)


def _describe_item(item: Item) -> str:
    fields = vars(item)
    if "name" not in fields:
        return ": ".join(filter(None, [fields.get("when"), item.headline]))
    aliases = f" ({', '.join(fields['aliases'])})" if fields.get("aliases") else ""
    details = [fields.get("description"), *([] if fields.get("states") else fields.get("changes", []))]
    return ": ".join(filter(None, [item.headline + aliases, " ".join(filter(None, details))]))
