"""The redacted items, chapters and recap of an episode, in the form from which the world state is derived."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from steward.index.catalog import Catalog
from steward.model.findings import compute_short_hash
lazy from steward.model.base import Item
lazy from steward.model.citations import find_stated_relations
lazy from steward.model.memory import AuthorityFlag, ConsentDecision, Memory, StoryNote, TimelineEvent
lazy from steward.policy.redaction import is_withheld

ENTITY_KINDS = ("character", "setting", "object")
STORY_KINDS = ("fact", "promise", "contradiction", "rule", "theme", "event", "style", "premise")
CONSENT_KINDS = ("boundary", "decision", "flag")
# The number of characters of a story in which names are counted.
_SAMPLE_LENGTH = 100_000

# A file, and its text with the file's line numbers.
type Chapter = tuple[str, str]
# A text, its file and its line.
type Excerpt = tuple[str, str | None, int | None]


@dataclass(frozen=True)
class IndexedItem:
    kind: str
    id: str
    text: str
    file: str | None = None
    line: int | None = None
    withheld: bool = False
    # True for a promise that is fulfilled or broken, and for a resolved contradiction or flag.
    closed: bool = False
    # The stated relation to each cited item, or "".
    citations: dict[str, str] = field(default_factory=dict)
    changed: bool = False
    previous: str | None = None
    # The remaining fields are an entity's. `states` has the JSON of each `CharacterState`.
    description: str | None = None
    lock: str | None = None
    aliases: list[str] = field(default_factory=list)
    states: list[dict[str, Any]] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    # The logarithm of how often the story names it. It is coarse, so that most edits leave the world state valid.
    prominence: int = 0


class StateInput(NamedTuple):
    """The columns of the table `contents`, and the (cited id, item id) pairs. `digest` covers the items and ids."""

    recap_json: str
    items_json: str
    chapters_json: str
    cited_ids: set[tuple[str, str]]
    digest: str


def convert_items(redacted: Memory, complete: Memory) -> list[IndexedItem]:
    """Take all text from `redacted`. `complete` gives only statuses and citations, which a withheld item keeps."""
    redacted_lists, complete_lists = redacted.group_by_kind(), complete.group_by_kind()
    return [
        _convert_item(kind, *pair)
        for kind in (*ENTITY_KINDS, *STORY_KINDS, *CONSENT_KINDS)
        for pair in zip(redacted_lists[kind], complete_lists[kind], strict=True)
        if not pair[1].retracted
    ]


def rate_prominence(items: list[IndexedItem], chapters: list[Chapter]) -> list[IndexedItem]:
    """Count, in the start of each chapter, the most frequent word of each entity's name that no other name has."""
    sample = "\n".join(text[: _SAMPLE_LENGTH // len(chapters)] for _, text in chapters)
    name_counts = Counter(word for item in items if item.kind in ENTITY_KINDS for word in set(item.text.split()))

    def count_mentions(item: IndexedItem) -> int:
        words = (word for word in item.text.removeprefix("The ").split() if not word[0].islower())
        return max(map(sample.count, (item.text, *(word for word in words if name_counts[word] == 1))))

    return [
        replace(item, prominence=count_mentions(item).bit_length()) if item.kind in ENTITY_KINDS else item
        for item in items
    ]


def _convert_item(kind: str, item: Item, complete: Item) -> IndexedItem:
    fields, status, cites = dict(item), getattr(complete, "status", None), complete.cites or []
    # An imported memory may have the verbs only in its text.
    relations = (complete.relations or find_stated_relations(complete.headline, cites)) if cites else {}
    # An imported item may have any value under a key that its kind does not define.
    model_fields = {name: fields[name] for name in type(item).model_fields}
    is_flag = isinstance(item, AuthorityFlag)
    return IndexedItem(
        kind,
        str(item.id),
        _format_flag(item, status) if is_flag else _format_text(item),
        *item.position,
        withheld=is_withheld(item),
        closed=status in ("fulfilled", "broken", "resolved") or getattr(complete, "resolved", None) is True,
        citations={citation: relations.get(citation, "") for citation in cites},
        changed=kind == "fact" and any(getattr(complete, name) for name in ("changed", "previous")),
        previous=_format_flag(item, "pause") if is_flag else model_fields.get("previous"),
        description=model_fields.get("description"),
        lock=model_fields.get("lock"),
        aliases=model_fields.get("aliases", []),
        states=[state.as_json() for state in model_fields.get("states", [])],
        changes=[] if model_fields.get("states") else model_fields.get("changes", []),
    )


def _format_flag(item: Item, status: str | None) -> str:
    action = "Pause until a person resolves this" if status == "pause" else "Open question of authority"
    return f"{action}: {item.headline}"


def _format_text(item: Item) -> str:
    if isinstance(item, TimelineEvent) and item.when:
        return f"{item.when}: {item.text}"
    if isinstance(item, StoryNote) and item.aspect in ("stakes", "promise") and ": " not in item.text:
        return f"{item.aspect.capitalize()}: {item.text}"
    if not isinstance(item, ConsentDecision) or is_withheld(item):
        return item.headline
    confirmation = (
        f"confirmed by {item.decided_by or 'a person'}" if item.confirmed_by_human else "not confirmed by a person"
    )
    gate = f"{item.gate}: " if item.gate and item.gate not in item.headline else ""
    return f"{gate}{item.headline} ({', '.join(filter(None, [item.decision, confirmation]))})"


def serialize_state_input(
    items: list[IndexedItem], cited_ids: set[tuple[str, str]], chapters: list[Chapter], recap: dict[str, list[Excerpt]]
) -> StateInput:
    compact = [{name: value for name, value in vars(item).items() if value or name == "text"} for item in items]
    recap_json, items_json, chapters_json = (
        json.dumps(value, ensure_ascii=False).encode(errors="replace").decode() for value in (recap, compact, chapters)
    )
    digest = compute_short_hash(items_json, sorted(pair for pair in cited_ids if pair[0] != pair[1]), length=32)
    return StateInput(recap_json, items_json, chapters_json, cited_ids, digest)


def store_state_input(catalog: Catalog, episode: str, state_input: StateInput) -> None:
    """Replace the input of `episode`. A new `digest` invalidates the state that was derived from the old one."""
    *columns, cited_ids, digest = state_input
    catalog.execute("REPLACE INTO contents VALUES (?, ?, ?, ?)", episode, *columns)
    catalog.execute("DELETE FROM item_ids WHERE episode = ?", episode)
    catalog.database.executemany("INSERT INTO item_ids VALUES (?, ?, ?)", [(episode, *pair) for pair in cited_ids])
    catalog.execute("UPDATE episodes SET items_digest = ?, story_checked = 0 WHERE id = ?", digest, episode)


def _load_column(catalog: Catalog, episode: str, column: str) -> Any:
    return json.loads(catalog.fetch_column(f"SELECT {column} FROM contents WHERE episode = ?", episode)[0])


def load_items(catalog: Catalog, episode: str) -> list[IndexedItem]:
    return [IndexedItem(**fields) for fields in _load_column(catalog, episode, "items")]


def load_chapters(catalog: Catalog, episode: str) -> list[Chapter]:
    return list(map(tuple, _load_column(catalog, episode, "chapters")))


def load_recap(catalog: Catalog, episode: str) -> dict[str, list[Excerpt]]:
    return dict(_load_column(catalog, episode, "recap"))
