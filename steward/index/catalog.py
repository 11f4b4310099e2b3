"""An open index, and queries of the tables that the journal alone gives: episodes, versions and worlds."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from steward.model.errors import BadInput
from steward.model.values import normalize_name
from steward.storage.home import Home

type Row = sqlite3.Row


class Catalog:
    """An open index. Only modules of `steward.index` pass SQL to it."""

    def __init__(self, home: Home, database: sqlite3.Connection) -> None:
        self.home, self.database = home, database
        # Values that last as long as this connection: bags by digest, the hasher, and tombstones.
        self.cache: dict[object, Any] = {}

    def execute(self, query: str, *values: Any, **named_values: Any) -> list[Row]:
        return self.database.execute(query, named_values or values).fetchall()

    def fetch_row(self, query: str, *values: Any) -> Row | None:
        return next(self.database.execute(query, values), None)

    def fetch_column(self, query: str, *values: Any, **named_values: Any) -> list[Any]:
        return [row[0] for row in self.execute(query, *values, **named_values)]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.dry_run():
            yield
            self.execute("COMMIT")

    @contextmanager
    def dry_run(self) -> Iterator[None]:
        """Run a write transaction that is rolled back at the end."""
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
        finally:
            if self.database.in_transaction:
                self.execute("ROLLBACK")

    def find_episode(self, episode: str) -> Row | None:
        """Return the row of `episode`, even if it is withdrawn."""
        return self.fetch_row("SELECT * FROM episodes WHERE key = ?", normalize_name(episode))

    def get_episode(self, episode: str) -> Row:
        """Return the row of `episode`. Raise BadInput if it is unknown or withdrawn."""
        row = self.find_episode(episode)
        if not row:
            raise BadInput(f"There is no episode {episode!r} in {self.home.root}. `steward recall` lists them.")
        if row["withdrawn"]:
            raise BadInput(f"Episode {row['id']} was withdrawn, and its content is deleted.")
        return row

    def get_world_name(self, world: str) -> str:
        """Return the stored spelling of `world`. Raise BadInput if it has no episode that is not withdrawn."""
        query = "SELECT world FROM episodes WHERE world_key = ? AND NOT withdrawn ORDER BY first_seq LIMIT 1"
        if row := self.fetch_row(query, normalize_name(world)):
            return str(row["world"])
        row = self.find_episode(world)
        is_episode = row and not row["withdrawn"]
        hint = f"That episode's world is {row['world']}." if row and is_episode else "`steward status` lists them."
        raise BadInput(f"There is no world {world!r} in {self.home.root}. {hint}")

    def list_episodes(self, world: str | None = None) -> list[Row]:
        """List the episodes of `world`, or all episodes, each after its parent and otherwise by opening date."""
        condition, values = ("", []) if world is None else ("AND world_key = ?", [self.get_world_name(world)])
        query = f"SELECT * FROM episodes WHERE NOT withdrawn {condition} ORDER BY opened_at, id"
        rows = self.execute(query, *map(normalize_name, values))
        unvisited, ordered = {row["id"]: row for row in rows}, list[Row]()
        for row in rows:
            ancestors, episode = [], row["id"]
            while ancestor := unvisited.pop(episode, None):
                ancestors.append(ancestor)
                episode = ancestor["parent"]
            ordered += reversed(ancestors)
        return ordered

    def list_world_keys(self) -> list[str]:
        return self.fetch_column("SELECT DISTINCT world_key FROM episodes WHERE NOT withdrawn ORDER BY 1 DESC")

    def list_episode_ids(self, world: str) -> list[str]:
        """List the ids in `world`, withdrawn ones included."""
        return self.fetch_column("SELECT id FROM episodes WHERE world_key = ?", normalize_name(world))

    def count_episodes(self) -> dict[str, int]:
        """Count the episodes of each world."""
        query = "SELECT min(world), count(*) FROM episodes WHERE NOT withdrawn GROUP BY world_key"
        return {row[0]: row[1] for row in self.execute(query)}

    def count_versions(self) -> tuple[int, int]:
        """Return the number of bags, and their total size in bytes."""
        count, size = self.execute("SELECT count(*), coalesce(sum(bytes), 0) FROM versions")[0]
        return count, size

    def list_damaged(self) -> list[Row]:
        """List the episodes that could not be indexed. The column `problem` has the reason."""
        return self.execute("SELECT * FROM episodes WHERE problem IS NOT NULL")

    def list_withdrawn(self) -> list[str]:
        return self.fetch_column("SELECT id FROM episodes WHERE withdrawn")

    def list_versions(self, episode: str) -> list[int]:
        return self.fetch_column("SELECT version FROM versions WHERE episode = ? ORDER BY 1", episode)

    def list_undelivered(self) -> list[str]:
        return self.fetch_column("SELECT id FROM episodes WHERE NOT delivered")

    def mark_delivered(self, episodes: Iterable[str]) -> None:
        query = "UPDATE episodes SET delivered = 1 WHERE id IN (SELECT value FROM json_each(?)) AND NOT delivered"
        self.execute(query, json.dumps(list(episodes)))

    def resolve_episode(self, name: str | None, path_hash: str | None = None) -> Row | None:
        """Resolve a reference to an episode: by the sibling directory `path_hash`, else by id, else by alias."""
        if not name:
            return None
        return self.find_by_path(path_hash) or self.find_episode(name) or next(iter(self.list_by_name(name)), None)

    def find_by_path(self, path_hash: str | None) -> Row | None:
        """Return the episode last exported from `path_hash`. Its extra column `named` is 1 if --id was given."""
        query = "SELECT e.*, named FROM paths p JOIN episodes e ON e.id = p.episode WHERE path_hash = ?"
        return self.fetch_row(query, path_hash)

    def list_by_name(self, name: str) -> list[Row]:
        """List the episodes whose session id or directory name is `name`, oldest first."""
        query = "SELECT e.* FROM names n JOIN episodes e ON e.id = n.episode WHERE name = ? ORDER BY n.rowid"
        return self.execute(query, normalize_name(name))

    def list_by_manuscript(self, digests: Iterable[str]) -> list[Row]:
        """List the episodes with a story file in `digests`: withdrawn ones first, then newest first."""
        return self.execute(
            "SELECT DISTINCT e.* FROM manuscripts m JOIN episodes e ON e.id = m.episode"
            " WHERE digest IN (SELECT value FROM json_each(?)) ORDER BY e.withdrawn DESC, e.seq DESC",
            json.dumps(sorted(digests)),
        )

    def list_similar_episodes(self, title: str | None, opened_at: str, limit: int) -> list[Row]:
        """List the newest `limit` episodes with this title, and the newest `limit` with this opening time."""
        query = "SELECT * FROM episodes WHERE {} = ? ORDER BY rowid DESC LIMIT ?"
        return self.execute(query.format("title"), title, limit) + self.execute(
            query.format("opened_at"), opened_at, limit
        )

    def list_children_by_name(self, names: Iterable[str]) -> list[str]:
        """List the ids of the episodes whose stated parent is one of `names`."""
        query = "SELECT id FROM episodes WHERE parent_key = ?"
        return [child for name in names for child in self.fetch_column(query, normalize_name(name))]

    def iter_ancestors(self, row: Row | None) -> Iterator[Row]:
        """Yield `row`, its parent, and so on to the root."""
        while row:
            yield row
            row = row["parent"] and self.find_episode(row["parent"])

    def list_events(self, kind: str, episode: str | None = None) -> list[Any]:
        """List the journal events of `kind`, such as `audited` or `delivered`, oldest first."""
        query = f"SELECT line FROM events WHERE event = ? AND {'episode = ?' if episode else '? IS NULL'} ORDER BY seq"
        return list(map(json.loads, self.fetch_column(query, kind, episode)))
