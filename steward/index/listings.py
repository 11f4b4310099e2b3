"""Paged queries for the views. Each reads `limit` rows from `offset`."""

from steward.index.catalog import Catalog, Row
from steward.index.items import ENTITY_KINDS
from steward.index.search.passages import SLOT_BITS
from steward.index.world_state import StateRow

_STATE_COLUMNS = ", ".join(f"s.{name}" for name in StateRow._fields)
_EPISODES = "SELECT * FROM episodes WHERE NOT withdrawn"


def list_worlds(catalog: Catalog, limit: int, offset: int) -> list[Row]:
    """List each world's name, episode count and newest episode, most recently exported first."""
    query = """
        SELECT world, count(*) AS episode_count, id, title, at, max(seq) AS seq FROM episodes WHERE NOT withdrawn
        GROUP BY world_key ORDER BY seq DESC LIMIT ? OFFSET ?
    """
    return catalog.execute(query, limit, offset)


def list_world_episodes(catalog: Catalog, world_key: str, limit: int, offset: int) -> list[Row]:
    """List the episodes of a world, latest in the story first."""
    query = f"{_EPISODES} AND world_key = ? ORDER BY position DESC LIMIT ? OFFSET ?"
    return catalog.execute(query, world_key, limit, offset)


def list_sequels(catalog: Catalog, episode: str, limit: int) -> list[Row]:
    return catalog.execute(f"{_EPISODES} AND parent = ? ORDER BY position LIMIT ?", episode, limit)


def list_nearby_episodes(catalog: Catalog, episode: Row, limit: int) -> list[str]:
    """List `episode`, those that share a source with it, those that follow it in its world, and then any others."""
    query = """
        SELECT id FROM episodes WHERE NOT withdrawn AND problem IS NULL ORDER BY id != :id,
            id NOT IN (SELECT b.episode FROM source_keys a JOIN source_keys b USING (key) WHERE a.episode = :id),
            world_key != :world_key, position < :position, abs(position - :position) LIMIT :limit
    """
    return catalog.fetch_column(query, limit=limit, **{key: episode[key] for key in ("id", "world_key", "position")})


def list_state_rows(
    catalog: Catalog, world_key: str, kind: str, is_current: bool, limit: int, offset: int
) -> list[StateRow]:
    """List the rows that hold, or those that ended.

    Events are oldest first, entities most important first, and other kinds newest first.
    """
    order = "s.id" if kind == "event" else "s.weight DESC, s.id DESC" if kind in ENTITY_KINDS else "s.id DESC"
    # A repeat, and a payoff of an earlier item, appear as that item.
    ended = """s.until IS NOT NULL AND s.original IS NULL AND (s.until != s.since OR NOT EXISTS
        (SELECT 1 FROM links l WHERE l.since = s.since AND l.source = s.id AND l.ends))"""
    query = f"""
        SELECT {_STATE_COLUMNS} FROM state s WHERE kind = ? AND world_key = ?
        AND {"s.until IS NULL" if is_current else ended} ORDER BY {order} LIMIT ? OFFSET ?
    """
    return list(map(StateRow._make, catalog.execute(query, kind, world_key, limit, offset)))


def list_linking_rows(catalog: Catalog, target: StateRow, limit: int) -> list[tuple[str, StateRow]]:
    """List the relation and the source of the newest decided links from other episodes to `target`."""
    query = f"""
        SELECT l.relation, {_STATE_COLUMNS} FROM links l CROSS JOIN state s ON s.id = l.source
        WHERE l.target = ? AND s.episode != ? AND l.basis != 'proposal' AND l.relation != 'distinct'
        ORDER BY l.rowid DESC LIMIT ?
    """
    return [(row[0], StateRow._make(row[1:])) for row in catalog.execute(query, target.id, target.episode, limit)]


def list_entity_episodes(catalog: Catalog, world_key: str, entity: str, limit: int, offset: int) -> list[Row]:
    """List the episodes that state something about `entity`, latest first."""
    query = f"""
        {_EPISODES} AND position IN (
            SELECT since FROM state WHERE entity = ?1 AND +world_key = ?2
            UNION SELECT since FROM state WHERE key = 'holder|' || ?1 AND +world_key = ?2
        ) ORDER BY position DESC LIMIT ?3 OFFSET ?4
    """
    return catalog.execute(query, entity, world_key, limit, offset)


def list_proposing_worlds(catalog: Catalog) -> list[str]:
    """List the keys of the worlds that have had a proposed link or a possible conflict, latest first."""
    query = """
        SELECT world_key FROM links l CROSS JOIN positions p ON p.id = l.since WHERE l.basis = 'proposal'
        GROUP BY world_key ORDER BY max(p.id) DESC
    """
    return catalog.fetch_column(query)


def list_located_items(catalog: Catalog, file: str, line: int, limit: int) -> list[Row]:
    """List the items at `line` of a file whose path ends with `file`, and the story passages that contain it."""
    is_file = "(file = :file OR substr(file, -length(:file) - 1) = '/' || :file)"
    query = f"""
        SELECT episode, kind, item, text, file, line FROM (
            SELECT e.episode, kind, item, text, file, iif(kind = 'story', :line, line) AS line
            FROM search s CROSS JOIN search_episodes e ON e.slot = s.rowid >> {SLOT_BITS}
            WHERE {is_file} AND attribute IS NULL AND (line = :line OR kind = 'story'
                AND :line BETWEEN line AND line + length(text) - length(replace(text, char(10), '')))
            UNION ALL SELECT episode, kind, item, text, file, line FROM state
            WHERE line = :line AND {is_file} AND kind IN ('boundary', 'decision', 'flag')
        ) LIMIT :limit
    """
    return catalog.execute(query, file=file, line=line, limit=limit)


def list_identified_items(catalog: Catalog, item_id: str, limit: int) -> list[Row]:
    """List the remembered items that have `item_id`, in any case."""
    query = """
        SELECT episode, kind, item, text, file, line FROM state
        WHERE item = ? COLLATE NOCASE AND kind NOT IN ('attribute', 'name') ORDER BY id DESC LIMIT ?
    """
    return catalog.execute(query, item_id, limit)
