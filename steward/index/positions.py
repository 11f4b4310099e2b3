"""The order in which episodes are applied to the world state, and what each one sees of it."""

import json
import sys
from collections.abc import Iterator
from typing import NamedTuple

from steward.index.catalog import Catalog, Row
from steward.index.items import IndexedItem, load_items
from steward.index.world_state import StateWriter, Viewpoint, WorldView


class EpisodeInput(NamedTuple):
    """An episode as the world state reads it. `seq` is the journal offset of its first version."""

    id: str
    world_key: str
    parent: str | None
    parent_key: str | None
    opened_at: str
    seq: int
    items: list[IndexedItem]


type _SortKey = tuple[str, int, int]

_POSITION = "SELECT p.* FROM episodes e JOIN positions p ON p.id = e.position WHERE e.id = ?"


def has_pending_episodes(catalog: Catalog) -> bool:
    query = "SELECT 1 FROM episodes WHERE position IS NULL UNION ALL SELECT 1 FROM episodes WHERE NOT story_checked"
    return bool(catalog.fetch_row(f"{query} LIMIT 1"))


def iter_pending_episodes(catalog: Catalog) -> Iterator[tuple[EpisodeInput, StateWriter]]:
    """Give each episode that has no position the next one of its world, and yield it to be applied.

    Episodes that sort after a pending one are applied again, so the result does not depend on the order of exports.
    """
    earliest: dict[str, _SortKey] = {}
    for key, row in _sort_pending(catalog):
        earliest.setdefault(row["world_key"], key)
    for world_key, key in earliest.items():
        query = "DELETE FROM positions WHERE world_key = ? AND (opened_at, seq, depth) >= (?, ?, ?)"
        catalog.execute(query, world_key, *key)
    for _, row in _sort_pending(catalog):
        values = row["id"], row["world_key"], row["parent"], row["parent_key"], row["opened_at"] or "", row["first_seq"]
        episode = EpisodeInput(*values, load_items(catalog, row["id"]))
        yield episode, add_position(catalog, episode)


def iter_changed_stories(catalog: Catalog) -> Iterator[tuple[str, StateWriter]]:
    """Yield each episode that was indexed again with the same items, so that only its story is checked again."""
    for episode in catalog.fetch_column("UPDATE episodes SET story_checked = 1 WHERE NOT story_checked RETURNING id"):
        view = open_view(catalog, episode)
        yield (
            episode,
            StateWriter(catalog, view.world_key, catalog.execute(_POSITION, episode)[0]["id"], view.viewpoint),
        )


def open_view(catalog: Catalog, episode: str, *, later_trees: bool = False) -> WorldView:
    """Return the world as of `episode`. With `later_trees`, return what a new sequel of it sees."""
    row = catalog.execute(_POSITION, episode)[0]
    ancestry = json.dumps({**json.loads(row["ancestry"]), row["branch"]: row["id"]})
    viewpoint = Viewpoint(row["id"], sys.maxsize if later_trees else row["id"], row["tree"], ancestry)
    is_last = not catalog.fetch_row(
        "SELECT 1 FROM positions WHERE world_key = ? AND id > ? LIMIT 1", row["world_key"], row["id"]
    )
    return WorldView(catalog, row["world_key"], None if is_last and not _is_forked(catalog, row["tree"]) else viewpoint)


def add_position(catalog: Catalog, episode: EpisodeInput) -> StateWriter:
    """Insert a position for `episode`. It sees nothing from its own earlier position onwards, if it has one."""
    parent = _find_position(catalog, episode.parent, episode.world_key)
    key = _extend_key(_get_key(parent), episode.opened_at, episode.seq)
    position = catalog.fetch_column("SELECT coalesce(max(id), 0) + 1 FROM positions")[0]
    tree, branch, ancestry = position, position, {}
    if parent:
        tree, ancestry = parent["tree"], json.loads(parent["ancestry"])
        query = "SELECT 1 FROM positions WHERE tree = ? AND branch = ? AND id > ? LIMIT 1"
        if catalog.fetch_row(query, tree, parent["branch"], parent["id"]):
            ancestry[parent["branch"]] = parent["id"]
        else:
            branch = parent["branch"]
    later = catalog.fetch_column(
        "SELECT id FROM positions WHERE world_key = ? AND (opened_at, seq, depth) >= (?, ?, ?)"
        " ORDER BY opened_at, seq, depth LIMIT 1",
        *(episode.world_key, *key),
    )
    previous = _find_position(catalog, episode.id, episode.world_key)
    last = min([position, *later, *([previous["id"]] if previous else [])]) - 1
    catalog.execute(
        "INSERT INTO positions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(position, episode.id, episode.world_key, *key, tree, branch, json.dumps(ancestry)),
    )
    catalog.execute("UPDATE episodes SET position = ?, story_checked = 1 WHERE id = ?", position, episode.id)
    # A view of the whole world needs no filter, and reads the partial indexes.
    is_complete = last == position - 1 and branch == tree and not _is_forked(catalog, tree)
    viewpoint = Viewpoint(position, last, tree, json.dumps({**ancestry, branch: position}))
    return StateWriter(catalog, episode.world_key, position, None if is_complete else viewpoint)


def _is_forked(catalog: Catalog, tree: int) -> bool:
    return bool(catalog.fetch_row("SELECT 1 FROM positions WHERE tree = ?1 AND branch > ?1 LIMIT 1", tree))


def _find_position(catalog: Catalog, episode: str | None, world_key: str) -> Row | None:
    return catalog.fetch_row(f"{_POSITION} AND e.world_key = ?", episode, world_key)


def _get_key(position: Row | None) -> _SortKey | None:
    return (position["opened_at"], position["seq"], position["depth"]) if position else None


def _extend_key(parent: _SortKey | None, opened_at: str, seq: int) -> _SortKey:
    """Return a key greater than `parent`. Two episodes of equal depth that tie are ordered by their own `seq`."""
    return (max(parent[0], opened_at), max(parent[1], seq), parent[2] + 1) if parent else (opened_at, seq, 0)


def _sort_pending(catalog: Catalog) -> list[tuple[_SortKey, Row]]:
    pending = {row["id"]: row for row in catalog.execute("SELECT * FROM episodes WHERE position IS NULL")}
    keys: dict[str, _SortKey] = {}
    for row in pending.values():
        chain, episode = [], row["id"]
        while episode in pending and episode not in keys and pending[episode]["world_key"] == row["world_key"]:
            chain.append(pending[episode])
            episode = pending[episode]["parent"]
        parent = _find_position(catalog, episode, row["world_key"])
        is_pending_parent = episode in keys and pending[episode]["world_key"] == row["world_key"]
        key = keys[episode] if is_pending_parent else _get_key(parent)
        for member in reversed(chain):
            key = keys[member["id"]] = _extend_key(key, member["opened_at"] or "", member["first_seq"])
    return sorted(((keys[row["id"]], row) for row in pending.values()), key=lambda x: (x[0], x[1]["first_seq"]))
