"""Applies the journal's events to the index."""

import json
from typing import Any

from steward.index.catalog import Catalog
from steward.model.events import ArchivedEvent, Event, RevokedEvent
from steward.model.values import normalize_name


def apply_event(catalog: Catalog, event: Event, seq: int) -> list[str]:
    """Apply the journal event at byte offset `seq`. Return the episodes that must be indexed again."""
    kind, episode = event["event"], event.get("episode")
    if event["event"] == "archived":
        _apply_archived(catalog, event, seq)
        return [event["episode"]]
    if event["event"] == "named":
        catalog.execute("REPLACE INTO paths VALUES (?, ?, 1)", event["place"], episode)
    elif event["event"] == "claimed" or event["event"] == "released" or event["event"] == "acknowledged":
        values = event["commission"], kind, event["actor"], event.get("until")
        catalog.execute("REPLACE INTO queue VALUES (?, ?, ?, ?)", *values)
    else:
        catalog.execute("INSERT INTO events VALUES (?, ?, ?, ?)", seq, kind, episode, json.dumps(event))
    if event["event"] == "linked":
        columns = ":seq, :episode, :item, :relation, :otherEpisode, :otherItem, :actor, :at"
        catalog.execute(f"INSERT INTO decisions VALUES ({columns})", **{**event, "seq": seq})
    if kind == "corrected":
        return [str(episode)]
    if kind == "withdrawn":
        _apply_withdrawn(catalog, str(episode))
        return [str(episode)]
    return _apply_revoked(catalog, event) if event["event"] == "revoked" else []


def _apply_archived(catalog: Catalog, event: ArchivedEvent, seq: int) -> None:
    episode, version, parent = event["episode"], event["version"], event["parent"]
    values = episode, normalize_name(episode), seq
    catalog.execute("INSERT OR IGNORE INTO episodes (id, key, first_seq) VALUES (?, ?, ?)", *values)
    catalog.execute(
        "UPDATE episodes SET seq = :seq, version = :version, at = :at, stated_world = :world,"
        " stated_parent = :parent, parent_key = :parent_key, parent_path_hash = :parentPlace,"
        " stated_commission = :commission WHERE id = :episode",
        **{**event, "seq": seq, "parent_key": parent and normalize_name(parent)},
    )
    catalog.execute("REPLACE INTO versions VALUES (:episode, :version, :at, :bag, :bytes)", **event)
    if event["place"]:
        catalog.execute("REPLACE INTO paths VALUES (:place, :episode, :named)", **event)
    execute_many = catalog.database.executemany
    execute_many("INSERT OR IGNORE INTO names VALUES (?, ?)", [(name, episode) for name in event["names"]])
    execute_many(
        "INSERT OR IGNORE INTO manuscripts VALUES (?, ?)", [(digest, episode) for digest in event["manuscript"]]
    )
    execute_many("DELETE FROM protections WHERE episode = ? AND name = ?", [(episode, name) for name in event["opens"]])
    protects: list[list[Any]] = [*([*pair, None] for pair in event["protects"]), *event.get("expires", [])]
    execute_many("INSERT INTO protections VALUES (?, ?, ?, ?, ?)", [(episode, version, *entry) for entry in protects])
    catalog.execute(
        "REPLACE INTO scanned_versions SELECT ?, ?, coalesce(max(id), 0) FROM protection_keys", episode, version
    )
    _resolve_parents(catalog, [*catalog.list_children_by_name([episode, *event["names"]]), episode])


def _apply_withdrawn(catalog: Catalog, episode: str) -> None:
    catalog.execute("UPDATE episodes SET withdrawn = 1 WHERE id = ?", episode)
    catalog.execute("DELETE FROM versions WHERE episode = ?", episode)
    catalog.execute("DELETE FROM protections WHERE episode = ?", episode)
    catalog.execute("INSERT OR IGNORE INTO tombstones VALUES (?)", episode)


def _apply_revoked(catalog: Catalog, event: RevokedEvent) -> list[str]:
    catalog.execute("INSERT OR IGNORE INTO tombstones VALUES (?)", event["tombstone"])
    where_clause = "WHERE episode = :episode AND version = :version"
    for bag in event["bags"]:
        catalog.execute(f"UPDATE versions SET bag = :new, bytes = :bytes {where_clause}", **bag)
        for key, successor in bag["keys"].items():
            rows = f"FROM protections {where_clause} AND key = :key"
            insertion = f"INSERT INTO protections SELECT episode, version, name, :successor, starts {rows}"
            catalog.execute(f"{insertion} AND :successor NOT NULL", **bag, key=key, successor=successor)
            catalog.execute(f"DELETE {rows}", **bag, key=key)
    return catalog.fetch_column("SELECT id FROM episodes")


def _resolve_parents(catalog: Catalog, pending: list[str]) -> None:
    """Derive the parent and world of each `pending` episode, and of the descendants whose world changes."""
    while pending:
        row = catalog.execute("SELECT * FROM episodes WHERE id = ?", pending.pop())[0]
        parent = catalog.resolve_episode(row["stated_parent"], row["parent_path_hash"])
        children = catalog.fetch_column("SELECT id FROM episodes WHERE parent = ?", row["id"])
        # Only a new parent of an episode with children can close a cycle longer than one.
        may_be_cycle = parent and children and parent["id"] != row["parent"]
        ancestors = catalog.iter_ancestors(parent) if may_be_cycle else [parent] if parent else []
        if any(ancestor["id"] == row["id"] for ancestor in ancestors):
            parent = None
        world = row["stated_world"] or (parent["world"] if parent else None) or row["id"]
        world_key = normalize_name(world)
        owner, _, commission = (row["stated_commission"] or "").rpartition(":")
        is_from_parent = normalize_name(owner) == row["parent_key"]
        commission_key = f"{parent['id']}:{commission}" if parent and is_from_parent else row["stated_commission"]
        catalog.execute(
            "UPDATE episodes SET parent = ?, world = ?, world_key = ?, takes = ? WHERE id = ?",
            *(parent and parent["id"], world, world_key, commission_key, row["id"]),
        )
        if world != row["world"]:
            pending += children
