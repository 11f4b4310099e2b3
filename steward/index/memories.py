"""The table of cached memories, from which `show` answers without loading the models or the matcher."""

import json
from typing import Any

from steward.index.catalog import Catalog
from steward.index.protections import check_protections_readable, open_bag


def store_memory(catalog: Catalog, episode: str, redacted_json: str) -> None:
    catalog.execute("REPLACE INTO cached_memories VALUES (?, ?)", episode, redacted_json)


def delete_memory(catalog: Catalog, episode: str) -> None:
    catalog.execute("DELETE FROM cached_memories WHERE episode = ?", episode)


def find_memory(catalog: Catalog, episode: str) -> dict[str, Any] | None:
    """Return the redacted memory of the newest version, or None on a miss. Raise `Damage` if its bag has changed."""
    row = catalog.get_episode(episode)
    for (memory,) in catalog.execute("SELECT memory FROM cached_memories WHERE episode = ?", row["id"]):
        open_bag(catalog, row["id"], row["version"]).verify_episode_files()
        check_protections_readable(catalog)
        return dict(json.loads(memory))
    return None
