"""Looks up, in the world state, what has replaced or settled a passage."""

from functools import cache

from steward.index.catalog import Catalog
from steward.index.items import ENTITY_KINDS
from steward.index.search.retrieval import StoredPassage
from steward.index.world_state import StateRow, WorldView
from steward.model.words import normalize_text

_MAX_CHAIN_LENGTH = 100
_MAX_HISTORY_LENGTH = 500


class Supersessions:
    """`view` is the world as of one episode. Without it, each world is seen after all its episodes."""

    def __init__(self, catalog: Catalog, view: WorldView | None) -> None:
        self.catalog = catalog
        self.get_view = cache(lambda world_key: view or WorldView(catalog, world_key))
        self.find_successor = cache(self._find_successor)
        self._list_history = cache(self._list_values)

    def _find_successor(self, stored: StoredPassage) -> StateRow | None:
        passage, view = stored.passage, self.get_view(stored.world_key)
        rows = view.list_cited_rows(stored.episode, passage.item) if passage.item else []
        row = next((row for row in rows if row.kind == passage.kind), None)
        if not row or passage.kind not in ENTITY_KINDS:
            return row and view.find_successor(row)
        # A state may consist of several values, and is superseded when all are. A repeated value has no row of its own.
        attribute, text = passage.attribute or "description", f" {normalize_text(passage.value or passage.text)} "
        values = self._list_values(stored.world_key, row.entity, attribute, row.since) or [
            value for value in self._list_history(stored.world_key, row.entity, attribute) if value.since < row.since
        ]
        matching = [v for v in values if (value_text := f" {normalize_text(v.text)} ") in text or text in value_text]
        successors = [view.find_successor(value) for value in matching if value.since == matching[0].since]
        return successors[0] if successors and all(successors) else None

    def find_latest(self, stored: StoredPassage) -> StateRow | None:
        """Follow the successors of `stored` to the one that holds."""
        row, view = self.find_successor(stored), self.get_view(stored.world_key)
        for _ in range(_MAX_CHAIN_LENGTH):
            if not (successor := row and view.find_successor(row)):
                break
            row = successor
        return row

    def _list_values(self, world_key: str, entity: str | None, attribute: str, since: int = 0) -> list[StateRow]:
        """List the values of one attribute that ever held, newest first: those stated at `since`, or the latest."""
        condition = "since = ?4 AND +entity = ?2" if since else "entity = ?2 AND since > ?4"
        query = (
            f"SELECT {', '.join(StateRow._fields)} FROM state WHERE {condition} AND attribute = ?3 AND +world_key = ?1"
            f" AND +kind = 'attribute' AND until IS NOT since ORDER BY id DESC LIMIT {_MAX_HISTORY_LENGTH}"
        )
        return list(map(StateRow._make, self.catalog.execute(query, world_key, entity, attribute, since)))
