"""Builds commissions: the work that a session leaves for a later one."""

from steward.model.memory import Commission
from steward.model.words import normalize_text
from steward.workspace.registry import ItemRegistry
from steward.workspace.statuses import StatusParser


def build_commissions(registry: ItemRegistry) -> list[Commission]:
    by_text: dict[str, Commission] = {}
    # Each episode directory numbers its own commissions, so only an id of a top-level file identifies one.
    by_id: dict[str | None, Commission] = {}
    parser = StatusParser(registry.vocabulary, "promise_status", "open")
    for entry in registry.get_entries("commission"):
        if not (content := registry.get_content(entry, "commission")):
            continue
        key, same_id = normalize_text(str(content)), by_id.get(entry.id)
        if known := by_text.get(key) or (
            same_id if same_id and same_id.origin and same_id.origin.file != entry.file else None
        ):
            registry.add_mention(known, entry)
            continue
        is_closed = parser.parse_value(entry.get_value("status")) in ("fulfilled", "broken")
        commission = Commission(
            description=str(content),
            rationale=entry.get_value("reason") or None,
            proposed_by=entry.get_value("proposer") or None,
            done=bool(is_closed or entry.block.checked or entry.block.struck_text) or None,
        )
        by_text[key] = registry.add_item("commission", commission, entry)
        if entry.id and "/" not in entry.file:
            by_id[entry.id] = commission
    return list(by_text.values())
