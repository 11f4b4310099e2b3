"""Queries over the stored world state. `steward.world` holds the rules that derive it."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from steward.index.catalog import Catalog
from steward.model.values import normalize_name

# What a link rests on: a citation or a change entry, identical wording, a newer value, a person, or a guess.
type Basis = Literal["stated", "identical", "update", "decision", "proposal"]

# Only this many of the newest rows are read for each term, which bounds a lookup in a world of any size.
MAX_POSTINGS = 24

# The episode itself, its ancestors, and the earlier episodes of other trees.
_VISIBLE = """EXISTS (SELECT 1 FROM positions p WHERE p.id = {0} AND (p.id = :position
    OR p.id <= :last AND (p.tree != :tree OR p.id <= json_extract(:ancestry, '$."' || p.branch || '"'))))"""
_LINKS = "links l CROSS JOIN state s ON s.id = l.source CROSS JOIN state t ON t.id = l.target"


class StateRow(NamedTuple):
    """A row of the `state` table. `item` is the id, in `episode`, of the item that it comes from."""

    episode: str
    kind: str
    item: str
    text: str
    file: str | None = None
    line: int | None = None
    key: str | None = None
    status: str | None = None
    entity: str | None = None
    attribute: str | None = None
    original: int | None = None
    weight: float = 0
    # A JSON list of the terms by which `list_postings` finds the row.
    terms: str | None = None
    id: int = 0
    since: int = 0

    @property
    def reference(self) -> str:
        return f"{self.episode}:{self.item}"


class StateLink(NamedTuple):
    source: StateRow
    relation: str
    target: StateRow
    basis: Basis


class ItemLink(NamedTuple):
    source_episode: str
    source_kind: str
    source_id: str
    relation: str
    target_episode: str
    target_kind: str
    target_id: str
    basis: Basis


class Viewpoint(NamedTuple):
    """The parameters of `_VISIBLE`. `last` is the position before `position` in the world's order."""

    position: int
    last: int
    tree: int
    ancestry: str


def _list_columns(alias: str) -> str:
    return ", ".join(f"{alias}.{name}" for name in StateRow._fields)


class WorldView:
    """One world's state from `viewpoint`, or after all its episodes. Rows come newest first."""

    def __init__(self, catalog: Catalog, world: str, viewpoint: Viewpoint | None = None) -> None:
        self.catalog, self.world_key, self.viewpoint = catalog, normalize_name(world), viewpoint
        self._parameters = {"world_key": self.world_key, **(viewpoint._asdict() if viewpoint else {})}
        self._visible = _VISIBLE if viewpoint else "1"
        is_visible = self._visible.format("e.since")
        self._ended = f"EXISTS (SELECT 1 FROM links e WHERE e.target = {{0}}.id AND e.ends AND {is_visible})"
        self._current = "s.until IS NULL"
        if viewpoint:
            is_open = f"(s.until IS NULL OR s.until != s.since AND NOT {self._ended.format('s')})"
            self._current = f"{is_open} AND {_VISIBLE.format('s.since')}"

    def _execute_query(self, query: str, **values: Any) -> sqlite3.Cursor:
        return self.catalog.database.execute(query, self._parameters | values)

    def iter_rows(self, *, by_weight: bool = False, **columns: str) -> Iterator[StateRow]:
        """Yield the rows that hold and have these values in `columns`."""
        order = "s.weight DESC, s.id DESC" if by_weight else "s.id DESC"
        conditions = "".join(f" AND s.{name} = :{name}" for name in columns)
        query = f"SELECT {_list_columns('s')} FROM state s WHERE s.world_key = :world_key AND {self._current}"
        return map(StateRow._make, self._execute_query(f"{query}{conditions} ORDER BY {order}", **columns))

    def find_row(self, **columns: str) -> StateRow | None:
        return next(self.iter_rows(by_weight=False, **columns), None)

    def count_rows(self, kind: str) -> int:
        query = f"SELECT count(*) FROM state s WHERE s.world_key = :world_key AND s.kind = :kind AND {self._current}"
        return int(next(self._execute_query(query, kind=kind))[0])

    def list_rows(self, row_ids: Iterable[int]) -> list[StateRow]:
        """List those of `row_ids` that hold, in the same order."""
        query = f"SELECT {_list_columns('s')} FROM json_each(:ids) j CROSS JOIN state s ON s.id = j.value"
        rows = self._execute_query(f"{query} WHERE {self._current}", ids=json.dumps(list(row_ids)))
        return list(map(StateRow._make, rows))

    def list_history(self, **columns: str) -> list[tuple[StateRow, StateRow | None]]:
        """List the visible rows with these `columns`, oldest first, each with the row that ended it, if any."""
        conditions = "".join(f" AND s.{name} = :{name}" for name in columns)
        query = f"SELECT {_list_columns('s')} FROM state s WHERE +s.world_key = :world_key{conditions}"
        rows = self._execute_query(f"{query} AND {self._visible.format('s.since')} ORDER BY s.id", **columns)
        return [(row, self.find_successor(row)) for row in map(StateRow._make, rows.fetchall())]

    def find_successor(self, row: StateRow) -> StateRow | None:
        """Return the newest visible row that replaces or settles `row`."""
        condition = f"l.target = :target AND l.ends AND {self._visible.format('l.since')}"
        return next((link.source for link in self._iter_links(condition, target=row.id)), None)

    def has_deaths(self) -> bool:
        query = "SELECT 1 FROM state WHERE status = 'dead' AND world_key = ? LIMIT 1"
        return bool(self.catalog.fetch_row(query, self.world_key))

    def list_postings(self, term: str) -> list[int]:
        """List the ids of the newest rows that have `term`, whether or not they hold."""
        query = "SELECT row FROM terms WHERE world_key = ? AND term = ? ORDER BY row DESC LIMIT ?"
        return self.catalog.fetch_column(query, self.world_key, term, MAX_POSTINGS)

    def list_cited_rows(self, episode: str, cited_id: str) -> list[StateRow]:
        """List the rows, of any branch, of the item that `cited_id` names. A repeat gives its original."""
        rows = self._execute_query(
            f"SELECT {_list_columns('s')} FROM episodes e"
            " CROSS JOIN state r ON r.since = e.position AND r.kind NOT IN ('attribute', 'name') AND r.item IN"
            " (SELECT item FROM item_ids WHERE episode = :episode AND cited_id = :cited_id UNION SELECT :cited_id)"
            " CROSS JOIN state s ON s.id = coalesce(r.original, r.id)"
            " WHERE e.id = :episode AND e.world_key = :world_key ORDER BY r.id",
            episode=episode,
            cited_id=cited_id,
        )
        return list(map(StateRow._make, rows))

    def _iter_links(self, condition: str, **values: Any) -> Iterator[StateLink]:
        width = len(StateRow._fields)
        query = (
            f"SELECT l.relation, l.basis, {_list_columns('s')}, {_list_columns('t')} FROM {_LINKS}"
            f" WHERE {condition}"
            " ORDER BY l.since DESC, l.rowid DESC"
        )
        for relation, basis, *row in self._execute_query(query, **values):
            yield StateLink(StateRow._make(row[:width]), relation, StateRow._make(row[width:]), basis)

    def list_links(self, position: int) -> list[StateLink]:
        """List the links that the episode at `position` makes, in order."""
        return list(self._iter_links("l.since = :since", since=position))[::-1]

    def iter_proposals(self, *, conflicts: bool) -> Iterator[StateLink]:
        """Yield the possible conflicts, or the other proposals, of which neither end is replaced or settled."""
        return self._iter_links(self._select_proposals(conflicts))

    def count_proposals(self, *, conflicts: bool) -> int:
        return int(
            next(self._execute_query(f"SELECT count(*) FROM {_LINKS} WHERE {self._select_proposals(conflicts)}"))[0]
        )

    def _select_proposals(self, conflicts: bool) -> str:
        return (
            f"l.basis = 'proposal' AND l.relation {'=' if conflicts else '!='} 'conflicts'"
            f" AND +s.world_key = :world_key AND {self._visible.format('l.since')}"
            f" AND NOT {self._ended.format('s')} AND NOT {self._ended.format('t')}"
        )

    def list_episodes(self) -> list[Any]:
        """List the visible episodes in order, with `id`, `parent`, `provisional`, `missing_parent` and `problem`."""
        rows = self._execute_query(
            "SELECT e.id, parent, provisional, iif(parent IS NULL, stated_parent, NULL) AS missing_parent, problem"
            " FROM positions o CROSS JOIN episodes e ON e.id = o.episode"
            f" WHERE o.world_key = :world_key AND NOT withdrawn AND {self._visible.format('o.id')} ORDER BY o.id"
        )
        return list(rows)


class StateWriter(WorldView):
    """The view from the episode that is being applied at `position`."""

    def __init__(self, catalog: Catalog, world: str, position: int, viewpoint: Viewpoint | None) -> None:
        super().__init__(catalog, world, viewpoint)
        self.position = position

    def has_earlier_episodes(self) -> bool:
        query = "SELECT 1 FROM positions WHERE world_key = ? AND id < ? LIMIT 1"
        return bool(self.catalog.fetch_row(query, self.world_key, self.position))

    def add_row(self, row: StateRow, *, is_current: bool = True, terms: Collection[str] = ()) -> StateRow:
        """Insert `row`, findable by `terms`, and return it with its id."""
        columns, row = StateRow._fields[:-2], row._replace(terms=json.dumps(sorted(terms)) if terms else None)
        cursor = self.catalog.database.execute(
            f"INSERT INTO state (world_key, since, until, {', '.join(columns)}) VALUES (?, ?, ?{', ?' * len(columns)})",
            (self.world_key, self.position, None if is_current else self.position, *row[:-2]),
        )
        return row._replace(id=cursor.lastrowid or 0, since=self.position)

    def add_link(self, source: StateRow, relation: str, target: StateRow, basis: Basis) -> None:
        self.catalog.execute(
            "INSERT INTO links VALUES (?, ?, ?, ?, ?)", self.position, source.id, relation, target.id, basis
        )

    def add_forward_link(self, source: StateRow, relation: str, citation: str) -> None:
        name, _, cited_id = citation.rpartition(":")
        values = source.id, relation, normalize_name(name), cited_id
        self.catalog.execute("INSERT INTO forward_links VALUES (?, ?, ?, ?)", *values)

    def list_forward_links(self, episode: str) -> list[tuple[StateRow, str, str, str]]:
        """List the (source, relation, episode name, cited id) of earlier citations of any name of `episode`."""
        rows = self._execute_query(
            f"SELECT relation, episode_key, cited_id, {_list_columns('s')} FROM forward_links f"
            " CROSS JOIN state s ON s.id = f.source WHERE +s.world_key = :world_key AND episode_key IN"
            " (SELECT name FROM names WHERE episode = :episode UNION SELECT :key) ORDER BY f.source, f.rowid",
            episode=episode,
            key=normalize_name(episode),
        )
        return [(StateRow._make(row[3:]), row[0], row[1], row[2]) for row in rows]

    def delete_rows(self, kind: str) -> None:
        """Delete this episode's rows of `kind`, and their links."""
        rows = "state WHERE since = ?1 AND +kind = ?2"
        self.catalog.execute(
            f"DELETE FROM links WHERE since = ?1 AND source IN (SELECT id FROM {rows})", self.position, kind
        )
        self.catalog.execute(f"DELETE FROM {rows}", self.position, kind)


class Decision(NamedTuple):
    """A link that `actor` recorded with `steward link`."""

    episode: str
    item: str
    relation: str
    other_episode: str
    other_item: str
    actor: str
    at: str


def list_decisions(catalog: Catalog, episode: str) -> list[Decision]:
    """List the decisions about the items of `episode`, oldest first."""
    query = f"SELECT {', '.join(Decision._fields)} FROM decisions WHERE episode = ?1 OR other_episode = ?1 ORDER BY seq"
    return list(map(Decision._make, catalog.execute(query, episode)))


def list_links(catalog: Catalog, episode: str) -> list[ItemLink]:
    """List the links from the items of `episode` to those of earlier episodes, without proposals."""
    row = catalog.get_episode(episode)
    return [
        ItemLink(*source[:3], relation, *target[:3], basis)
        for source, relation, target, basis in WorldView(catalog, row["world_key"]).list_links(row["position"])
        if basis != "proposal" and relation != "distinct" and source.kind not in ("attribute", "name")
    ]


def list_worlds_with_proposals(catalog: Catalog) -> list[str]:
    query = "SELECT DISTINCT s.world_key FROM links l CROSS JOIN state s ON s.id = l.source WHERE basis = 'proposal'"
    return catalog.fetch_column(f"{query} ORDER BY 1 DESC")


def count_open_promises(catalog: Catalog) -> int:
    return int(catalog.fetch_column("SELECT count(*) FROM state WHERE kind = 'promise' AND until IS NULL")[0])


def list_item_ids(catalog: Catalog, episode: str, cited_id: str) -> list[str]:
    """List every id, present or former, of the items of `episode` that `cited_id` names."""
    query = "SELECT cited_id FROM item_ids WHERE episode = ?1 AND item IN"
    return catalog.fetch_column(
        f"{query} (SELECT item FROM item_ids WHERE episode = ?1 AND cited_id = ?2)", episode, cited_id
    )
