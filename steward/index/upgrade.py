"""Recovers what a format 1 bag's memory lacks, by reading the workspace that the bag holds. No bag changes."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise, takewhile

from steward.model.base import Item
from steward.model.errors import BadInput, Blocked, Damage
from steward.model.record import Episode
from steward.model.settings import load_settings
from steward.storage.home import Home
from steward.storage.profile import WORKSPACE
from steward.storage.sealed import SealedBag
lazy from steward.model.identity import match_reworded_items
lazy from steward.workspace.reader import read_workspace


def is_outdated(episode: Episode) -> bool:
    """Return whether the reader of format 1 made the memory. A revocation reseals a bag, so its format cannot tell."""
    return bool(episode.record.workspace) and "timeline" not in episode.memory.continuity.model_fields_set


def upgrade_episode(home: Home, bag: SealedBag) -> Episode:
    """Return the episode with the timeline, style, premise, entities and link verbs that today's reader finds.

    The sealed statements and every protection mark stay. The result must be redacted like any other episode.
    """
    if not is_outdated(bag.episode):
        return bag.episode
    for _ in bag.iter_texts():  # Raises Damage if a file is not as it was sealed.
        pass
    try:
        current = read_workspace(bag.path / "data" / WORKSPACE, load_settings(home.settings), True).memory
    except BadInput, Blocked:
        return bag.episode
    memory = bag.episode.memory.model_copy(deep=True)
    sealed = {(kind, item.id): item for kind, item in memory.items()}
    protected = [item for _, item in memory.items() if item.protected]
    marks = {mark for item in protected for mark in _list_marks(item)}
    for kind, item in current.items():
        if not marks.isdisjoint(_list_marks(item)):
            item.protected = True
        if kind in ("fact", "promise", "contradiction", "rule") and (old := sealed.get((kind, item.id))):
            old.relations = item.relations
            if kind == "fact":
                old.changed = item.changed  # type: ignore[attr-defined]
    world = memory.world
    world.characters_advanced = current.world.characters_advanced or world.characters_advanced
    world.objects, world.style, world.premise = current.world.objects, current.world.style, current.world.premise
    memory.continuity.timeline = current.continuity.timeline
    memory.provenance.sources = memory.provenance.sources + current.provenance.sources
    return Episode(bag.record, memory)


def _list_marks(item: Item) -> list[object]:
    """List what identifies `item` across two readers: its wording, and its line."""
    return [item.headline, *([item.position] if item.origin else [])]


def list_former_ids(bags: Iterable[SealedBag]) -> set[tuple[str, str]]:
    """Return (former id, newest id) for the items that successive format 1 `bags` reword. Format 2 keeps the id."""
    pairs: set[tuple[str, str]] = set()
    with suppress(Damage):  # A damaged older version must not make the newest one unreadable.
        for previous, current in pairwise(takewhile(lambda bag: is_outdated(bag.episode), bags)):
            matches = match_reworded_items(previous.episode.memory, current.episode.memory)
            renamed = {str(old.id): str(new.id) for old, new in matches}
            pairs = {(former, renamed.get(newest, newest)) for former, newest in pairs} | set(renamed.items())
    return pairs
