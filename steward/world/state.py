"""Keeps the stored world state up to date. It is derived from the index alone, and opens no bag."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from steward.index.catalog import Catalog
from steward.index.connection import open_index
from steward.index.items import load_chapters
from steward.index.positions import has_pending_episodes, iter_changed_stories, iter_pending_episodes, open_view
from steward.index.world_state import WorldView
from steward.model.errors import BadInput
from steward.model.values import normalize_name
from steward.storage.home import Home
lazy from steward.world.application import apply_episode, check_story


@contextmanager
def open_world(home: Home, write: bool = True) -> Iterator[Catalog]:
    """Like `open_index`, for a caller that reads the world state."""
    with open_index(home, write) as catalog:
        update_world_state(catalog)
        yield catalog


def update_world_state(catalog: Catalog) -> None:
    """Apply the episodes that are new or changed, and those that follow a changed one."""
    if has_pending_episodes(catalog):
        with catalog.transaction():
            for episode, writer in iter_pending_episodes(catalog):
                apply_episode(episode, writer, partial(load_chapters, catalog, episode.id))
            for episode_id, writer in iter_changed_stories(catalog):
                check_story(episode_id, writer, partial(load_chapters, catalog, episode_id))


def select_view(catalog: Catalog, world: str | None, as_of: str | None) -> WorldView:
    """Return `world` after all its episodes, or along the ancestry of the episode `as_of`, which implies its world."""
    update_world_state(catalog)
    if not as_of:
        return WorldView(catalog, catalog.get_world_name(world or ""))
    row = catalog.get_episode(as_of)
    if world and normalize_name(catalog.get_world_name(world)) != row["world_key"]:
        raise BadInput(f"Episode {row['id']} is in the world {row['world']}, not in {world}.")
    return open_view(catalog, row["id"])
