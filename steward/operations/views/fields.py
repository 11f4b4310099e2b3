"""The labelled fields of an item, as its page lists them."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from steward.model.base import Item
from steward.model.memory import Character, Evaluation, Source
from steward.model.narrative import Dynamic, Moment, NarrativePart, Overview, Player, Storypoint

_LABELS = frozendict(
    description="Description",
    aliases="Also called",
    kind="Kind",
    lock="Lock",
    aspect="Aspect",
    when="When",
    previous="Previously",
    resolution="Resolution",
    location="Location",
    gate="Gate",
    decision="Decision",
    answer="Answer",
    decided_by="Decided by",
    confirmed_by_human="Confirmed by a person",
    raised_by="Raised by",
    routed_to="Routed to",
    target="About",
    evaluator="Reviewer",
    label="Verdict",
    route="Route",
    required_changes="Asked for",
    findings="Found",
    environment_delta="Change to the world",
    character_memory_delta="Change to the characters",
    rationale="Why",
    proposed_by="Proposed by",
    at="Date",
)


def list_fields(item: Item, complete: Item) -> list[tuple[str, list[str]]]:
    """List the values of each label. `complete` gives a withheld source's authority and expiry date."""
    fields = ((label, value if isinstance(value, list) else [value]) for label, value in _iter_fields(item, complete))
    return [(label, list(map(_format_value, values))) for label, values in fields if values not in ([], [None], [""])]


def _iter_fields(item: Item, complete: Item) -> Iterator[tuple[str, Any]]:
    if isinstance(complete, Source):
        is_stated = complete.authority and complete.authority_stated is not False
        yield "Authority", complete.authority if is_stated else "not stated"
        yield "Consent expires", complete.consent_expires
    for name, label in _LABELS.items():
        # An imported item may have any value under a key that its kind does not define.
        if name in type(item).model_fields and name != item.headline_field:
            yield label, getattr(item, name)
    if isinstance(item, Source):
        yield "Claims", [claim.text for claim in item.claims]
        yield "Labels", [": ".join(filter(None, (each.name, each.community, each.text))) for each in item.labels or []]
    if isinstance(item, Character):
        yield "Changes", [f"{s.label or s.attribute.capitalize()}: {s.value}" for s in item.states] or item.changes


def _format_value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value.isoformat()[:10] if isinstance(value, date) else str(value)


def get_scores(item: Item) -> dict[str, float] | None:
    return item.scores if isinstance(item, Evaluation) else None


def get_part_label(part: NarrativePart) -> str | None:
    """Return what a narrative part is an answer to, such as "Story outcome"."""
    match part:
        case Dynamic():
            return part.dynamic.replace("_", " ").capitalize()
        case Overview():
            return part.label
        case Storypoint():
            return part.appreciation
        case Player():
            return part.role
        case Moment() if part.act:
            return f"Act {part.act}"
    return None
