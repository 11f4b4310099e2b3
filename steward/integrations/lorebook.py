"""Converts a briefing, which is built from redacted episodes, to a `lorebook_v3` document."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from steward.model.base import WITHHELD
from steward.model.similarity import extract_content_words
from steward.model.words import WORD, split_words
from steward.world.briefing import Briefing, BriefingEntry
from steward.world.names import parse_name

# The label of each list's entries. Under a token budget, the earlier lists are kept.
_LABELS = {
    "boundaries": "Boundary",
    "premise": "Premise",
    "style": "Style",
    "rules": "Rule",
    "characters": "Character",
    "settings": "Setting",
    "objects": "Object",
    "facts": "Fact",
    "promises": "Open promise",
    "timeline": "Event",
    "themes": "Theme",
}
_CONSTANT_LISTS = ("boundaries", "premise", "style", "rules")
# Front ends execute {{macros}} and <USER> tags in an entry, and lines that start with @@.
_MACRO_START = re.compile(r"(?m)\{(?=\{)|<(?=\w+>)|^@(?=@)")


class _Entry(NamedTuple):
    id: str
    keys: list[str]
    content: str
    priority: int
    is_boundary: bool


def build_lorebook(briefing: Briefing) -> dict[str, Any]:
    """SillyTavern's importer ignores `data` and requires `entries` in its own format, so the document has both."""
    entries = list(_iter_entries(briefing))
    data = {
        "name": briefing.world,
        "description": f"The world of {briefing.world}, as it stands after {briefing.episodes[-1]}.",
        "recursive_scanning": False,
        "extensions": {},
        "entries": [_format_v3_entry(index, entry) for index, entry in enumerate(entries)],
    }
    native_entries = {str(index): _format_sillytavern_entry(index, entry) for index, entry in enumerate(entries)}
    return {"spec": "lorebook_v3", "data": data, "entries": native_entries}


def _iter_entries(briefing: Briefing) -> Iterator[_Entry]:
    """An entry with no keys is constant. A withheld item has no entry, unless it is a boundary."""
    items = [
        (name, _add_short_names(item, name == "characters")) for name in _LABELS for item in getattr(briefing, name)
    ]
    selector = _KeySelector([item for _, item in items])
    for name, item in items:
        if item.text != WITHHELD or name == "boundaries":
            keys = [] if name in _CONSTANT_LISTS else selector.select_keys(item)
            # A key between slashes would be a regular expression.
            keys = list(dict.fromkeys(filter(None, (_escape_macros(key).strip("/") for key in keys))))
            priority = 10 * (len(_LABELS) - list(_LABELS).index(name))
            yield _Entry(item.id, keys, _escape_macros(f"{_LABELS[name]}: {item.text}"), priority, name == "boundaries")


def _add_short_names(item: BriefingEntry, is_character: bool) -> BriefingEntry:
    """Add the forms that a chat uses: "mill" for "The mill", "Oum" for "The river Oum", "Ona" for "Ona Reed"."""
    if not item.name or WITHHELD in item.name:
        return item
    words = item.name.split()[-len(parse_name(item.name).words) :]
    has_proper_words = is_character or any(map(str.islower, words))
    short_names = [" ".join(words), *(word for word in words if has_proper_words and word.istitle() and word.isalpha())]
    return replace(item, aliases=[*(item.aliases or ()), *(name for name in short_names if len(name) > 2)])


class _KeySelector:
    def __init__(self, items: list[BriefingEntry]) -> None:
        self._word_counts = Counter(word for item in items for word in set(split_words(item.text)))
        # The words of a name or an alias -> every name of the entities that have it.
        self._names: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for item in items:
            for name in (names := _list_names(item)):
                self._names[tuple(split_words(name))] += names
        self._name_lengths = sorted({len(words) for words in self._names if words})

    def select_keys(self, item: BriefingEntry) -> list[str]:
        """Return an entity's names, else those of the entities that `item` mentions, else its three rarest words."""
        words = split_words(item.text)
        phrases = (tuple(words[i : i + length]) for i in range(len(words)) for length in self._name_lengths)
        if names := _list_names(item) or [name for phrase in phrases for name in self._names.get(phrase, ())]:
            return names
        counts = {
            word: self._word_counts[normalized] for word, normalized in zip(WORD.findall(item.text), words, strict=True)
        }
        return sorted(
            (word for word in counts if len(word) > 3 and word != WITHHELD and extract_content_words(word)),
            key=lambda w: (counts[w], -len(w)),
        )[:3]


def _list_names(item: BriefingEntry) -> list[str]:
    return [name for name in (item.name, *(item.aliases or ())) if name and WITHHELD not in name]


def _escape_macros(text: str) -> str:
    return _MACRO_START.sub("\\g<0>\u2060", text)


def _format_v3_entry(index: int, entry: _Entry) -> dict[str, Any]:
    return {
        "id": index,
        "comment": entry.id,
        "keys": entry.keys,
        "content": entry.content,
        "enabled": True,
        "constant": not entry.keys,
        "use_regex": False,
        "case_sensitive": False,
        "insertion_order": entry.priority,
        "priority": entry.priority,
        "position": "before_char",
        "extensions": {"match_whole_words": True, "ignore_budget": entry.is_boundary},
    }


def _format_sillytavern_entry(index: int, entry: _Entry) -> dict[str, Any]:
    return {
        "uid": index,
        "comment": entry.id,
        "key": entry.keys,
        "keysecondary": [],
        "content": entry.content,
        "disable": False,
        "constant": not entry.keys,
        "order": entry.priority,
        "position": 0,
        "matchWholeWords": True,
        "preventRecursion": True,
        "ignoreBudget": entry.is_boundary,
    }
