"""`correct`: a person amends or retracts a remembered item."""

from dataclasses import dataclass

from steward.index.items import ENTITY_KINDS, STORY_KINDS
from steward.index.world_state import list_item_ids
from steward.model.errors import BadInput, Blocked
from steward.model.events import CorrectedEvent, create_header
from steward.operations.curation import check_request, commit_event, get_episode
from steward.storage.corrections import create_correction, read_corrections, write_corrections
from steward.storage.home import Home
from steward.world.state import open_world
lazy from steward.index.amendments import find_item, get_wording
lazy from steward.index.repository import EpisodeRepository
lazy from steward.index.upgrade import upgrade_episode

MAX_TEXT_LENGTH = 10_000
_CORRECTABLE_KINDS = (*STORY_KINDS, *ENTITY_KINDS, "boundary", "flag")


@dataclass(frozen=True)
class CorrectedItem:
    item: str
    text: str | None
    retracted: bool
    by: str


def correct_item(home: Home, item: str, text: str | None, by: str, retract: bool = False) -> CorrectedItem:
    """Replace the wording of `item` with `text`, or `retract` it. A later correction overrides this one."""
    text = None if text is None else " ".join(text.split())
    if (
        retract == (text is not None)
        or text == ""
        or len(text or "") > MAX_TEXT_LENGTH
        or not (text or "").isprintable()
    ):
        raise BadInput(f"Give either --retract, or --text with 1 to {MAX_TEXT_LENGTH:,} printable characters.")
    check_request(home, by)
    with home.acquire_commit_lock(), open_world(home) as catalog:
        episode, _, item_id = item.rpartition(":")
        if not episode:
            raise BadInput(f"Give the item as <episode>:<id>, not {item!r}. `steward inherit WORLD` lists the ids.")
        row = get_episode(catalog, episode)
        episode = row["id"]
        repository, item_ids = EpisodeRepository(catalog), list_item_ids(catalog, episode, item_id)
        memory = upgrade_episode(home, repository.open_bag(episode, row["version"])).memory
        matching_items = [(kind, each) for kind in _CORRECTABLE_KINDS if (each := find_item(memory, kind, item_ids))]
        if not matching_items:
            raise BadInput(
                f"Episode {episode} has no item {item_id} that can be corrected. "
                f"The kinds are: {', '.join(_CORRECTABLE_KINDS)}."
            )
        if text and repository.is_protected_text(text):
            raise Blocked("--text quotes or names a protected source, so it is not stored. Reword it.")
        kind, original = matching_items[0]
        record, records = create_correction(text, get_wording(original)), read_corrections(home, episode)
        events = [e for e in catalog.list_events("corrected", episode) if (e["kind"], e["item"]) == (kind, original.id)]
        current = records.get(events[-1]["digest"]) if events else None
        if not (current and current.text == text and current.matches_original(get_wording(original))):
            write_corrections(home, episode, {record.digest: record})
            header, stored_id = create_header(by), str(original.id)
            commit_event(
                catalog,
                CorrectedEvent(
                    event="corrected", **header, episode=episode, kind=kind, item=stored_id, digest=record.digest
                ),
            )
        return CorrectedItem(f"{episode}:{item_id}", text, retract, by)
