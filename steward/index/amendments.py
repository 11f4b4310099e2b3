"""Overlays an episode's memory with the corrections and link decisions that people recorded after its export."""

from collections.abc import Mapping
from typing import Any

from steward.index.catalog import Catalog
from steward.index.world_state import list_decisions
from steward.model.base import Item
from steward.model.memory import Entity, Memory, Revision
from steward.model.record import Episode
lazy from steward.model.citations import find_stated_relations
lazy from steward.storage.corrections import read_corrections


def find_item(memory: Memory, kind: str, item_ids: list[str]) -> Item | None:
    return next((item for item in memory.group_by_kind()[kind] if item.id in item_ids), None)


def get_wording(item: Item) -> str:
    """Return the text that a correction replaces: an entity's description, else the headline."""
    return item.description or "" if isinstance(item, Entity) else item.headline


def has_amendments(catalog: Catalog, episode_id: str) -> bool:
    query = "SELECT 1 FROM events WHERE event IN ('corrected', 'linked') AND episode = ? LIMIT 1"
    return bool(catalog.fetch_row(query, episode_id))


def amend_episode(catalog: Catalog, episode: Episode) -> Episode:
    """Return `episode` with its newest corrections applied, and one revision for each correction or decision."""
    events = catalog.list_events("corrected", episode.id)
    decisions = [decision for decision in list_decisions(catalog, episode.id) if decision.episode == episode.id]
    if not events and not decisions:
        return episode
    memory, records = episode.memory.model_copy(deep=True), read_corrections(catalog.home, episode.id)
    for event in {(event["kind"], event["item"]): event for event in events}.values():
        if item := find_item(memory, event["kind"], [event["item"]]):
            record = records.get(event["digest"])
            item.retracted = bool(record and record.text is None) or None
            if not record:  # The text was erased or lost, and the wording that it corrected must not return.
                item.protected = True
            elif record.text is not None:
                item.relations = item.relations or find_stated_relations(item.headline, item.cites or []) or None
                setattr(item, "description" if isinstance(item, Entity) else item.headline_field, record.text)
    amendments = []
    for event in events:
        verb = "retracted" if (record := records.get(event["digest"])) and record.text is None else "corrected"
        amendments.append({"text": f"{event['actor']} {verb} the item.", **_select_fields(event)})
    for decision in decisions:
        text, other = (
            f"{decision.actor} recorded the link: {decision.relation}.",
            f"{decision.other_episode}:{decision.other_item}",
        )
        amendments.append({"text": text, "cites": [other], **_select_fields(decision._asdict())})
    memory.provenance.revisions = memory.provenance.revisions + [
        Revision.model_validate({"id": f"amended-{number}", **fields})
        for number, fields in enumerate(sorted(amendments, key=lambda fields: fields["at"]), 1)
    ]
    return Episode(episode.record, memory)


def _select_fields(event: Mapping[str, Any]) -> dict[str, Any]:
    return {"at": event["at"], "decidedBy": event["actor"], "itemId": event["item"]}


def list_reworded_corrections(catalog: Catalog, episode_id: str, memory: Memory) -> list[Item]:
    """List the items of the unamended `memory` that are corrected, and have been reworded since."""
    newest = {(event["kind"], event["item"]): event for event in catalog.list_events("corrected", episode_id)}
    records = read_corrections(catalog.home, episode_id) if newest else {}
    pairs = (
        (find_item(memory, kind, [item_id]), records.get(event["digest"])) for (kind, item_id), event in newest.items()
    )
    return [
        item
        for item, record in pairs
        if item and record and not record.matches_original(get_wording(item)) and record.text != get_wording(item)
    ]
