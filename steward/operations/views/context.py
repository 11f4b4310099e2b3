"""What the views of one request share: the open index, the episodes loaded so far, and paging."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from steward.index.catalog import Catalog, Row
from steward.index.repository import EpisodeRepository
from steward.index.world_state import StateRow
from steward.model.base import WITHHELD, Item
from steward.model.errors import BadInput, Damage
from steward.operations.views.story import Story, load_story

type View = dict[str, Any]

PAGE_SIZE = 50
_CACHED_EPISODE_COUNT = 32


class ItemForms(NamedTuple):
    """A view takes only keywords, dates and flags from `complete`, unless its context is protected."""

    redacted: Item
    complete: Item


class ViewContext:
    def __init__(self, catalog: Catalog, protected: bool) -> None:
        self.catalog, self.protected, self.repository = catalog, protected, EpisodeRepository(catalog)
        self.load_items = lru_cache(_CACHED_EPISODE_COUNT)(self._load_items)
        self.load_story = lru_cache(_CACHED_EPISODE_COUNT)(self._load_story)

    def _load_items(self, episode: str) -> dict[tuple[str, str], ItemForms]:
        """Map the kind and the redacted id of each item to its forms."""
        redacted, complete = self.repository.load_episode(episode), self.repository.open_bag(episode).episode
        pairs = zip(redacted.memory.items(), complete.memory.items(), strict=True)
        return {(kind, str(item.id)): ItemForms(item, other) for (kind, item), (_, other) in pairs}

    def _load_story(self, episode: str) -> Story:
        return load_story(self.repository, episode, self.protected)

    def load_readable_story(self, episode: str) -> Story:
        """Return an empty story if the bag is damaged, which the episode's own page reports."""
        try:
            return self.load_story(episode)
        except Damage:
            return Story([], "en")

    def describe_row(self, row: StateRow) -> View:
        """Return a reference to the item of `row`. The index has only redacted text, so protected text is loaded."""
        kind = str(row.status) if row.kind == "name" else row.kind
        text, location = row.text, (row.file, row.line)
        if self.protected and WITHHELD in text and (forms := self.load_items(row.episode).get((kind, row.item))):
            text, location = forms.complete.headline, forms.complete.position
        return create_reference(row.episode, kind, row.item, text, *location)

    def describe_episode(self, row: Row) -> View:
        return {
            "id": row["id"],
            "title": row["title"] or row["id"],
            "world": row["world"],
            "version": row["version"],
            "opened": row["opened_at"],
            "archived": row["at"],
            "parent": row["parent"],
            "takes": row["takes"],
            "provisional": bool(row["provisional"]),
            "problem": row["problem"],
        }


def format_key(episode: str, kind: str, item_id: str) -> str:
    """Return the name by which the front end and `prov why` address an item."""
    return f"{episode}:{kind}/{item_id}"


def create_reference(
    episode: str, kind: str, item_id: str, text: str, file: str | None = None, line: int | None = None
) -> View:
    key = format_key(episode, kind, item_id)
    reference = {"key": key, "episode": episode, "kind": kind, "id": item_id, "text": text, "file": file, "line": line}
    return drop_empty(reference | {"withheld": text == WITHHELD})


def drop_empty(view: View) -> View:
    return {key: value for key, value in view.items() if value or key == "text"}


def parse_number(name: str, value: str) -> int:
    if not (value.isascii() and value.isdecimal() and len(value) < 10 and int(value)):
        raise BadInput(f"The {name} is {value!r}; expected a number from 1.")
    return int(value)


def paginate_rows[T](
    page: str, list_rows: Callable[[int, int], Sequence[T]], describe: Callable[[T], View], size: int = PAGE_SIZE
) -> View:
    """Describe one page of `list_rows(limit, offset)`. `more` says whether another page follows."""
    number = parse_number("page", page)
    rows = list_rows(size + 1, (number - 1) * size)
    return {"rows": list(map(describe, rows[:size])), "page": number, "more": len(rows) > size}
