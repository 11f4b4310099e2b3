"""Words the entries of a briefing from the rows of the world state."""

import re

from steward.index.world_state import StateLink, StateRow, WorldView
from steward.world.briefing import BriefingEntry
from steward.world.profiles import list_names, read_attributes

MAX_BRIEF_LENGTH = 150
_STATE_LABELS = {
    "life": "Life",
    "location": "Location",
    "condition": "Condition",
    "holds": "Holds",
    "holder": "Held by",
    "knows": "Knows",
    "unaware": "",
    "relationship": "Relationships",
    "arc": "Arc",
    "other": "Also",
}
_BRIEF_ATTRIBUTES = ("life", "location", "condition", "holds", "holder")


def create_entry(row: StateRow) -> BriefingEntry:
    status = "open" if row.kind == "promise" else None
    return BriefingEntry(row.reference, row.text, row.episode, row.file, row.line, status=status)


def create_entity_entry(view: WorldView, row: StateRow, is_brief: bool, value_limit: int) -> BriefingEntry:
    """A brief entry has the start of the description, and no knowledge, relationships or arc."""
    if not (names := list_names(view, str(row.entity))):
        return create_entry(row)
    (name, *aliases), attributes = names, read_attributes(view, str(row.entity), value_limit + 1)
    parts = [each.text.removesuffix(".") for each in attributes.get("description", [])]
    description = ". ".join(re.split(r"(?<=\w{4})\. ", parts[0])[:1] if parts and is_brief else parts)
    if is_brief and len(description) > MAX_BRIEF_LENGTH:
        description = re.sub(r" \S{0,20}$", "", description[:MAX_BRIEF_LENGTH]) + "…"
    notes = [f"also {alias}" for alias in aliases if not set(alias.split()) <= set(name.split())]
    notes += [each.text for each in attributes.get("lock", []) if each.text == "locked"]
    lines = [name + f" ({', '.join(notes)})" * bool(notes) + f": {description}" * bool(description)]
    for attribute, label in _STATE_LABELS.items():
        if (rows := attributes.get(attribute)) and (not is_brief or attribute in _BRIEF_ATTRIBUTES):
            if attribute == "condition" and rows[0].text.lower() in [
                each.status for each in attributes.get("life", [])
            ]:
                continue
            values = [_format_value(each, row.episode) for each in rows[-value_limit:]]
            earlier = ["(earlier ones: `steward entity`)"] * (len(rows) > value_limit)
            lines.append(f"{label}: " * bool(label) + " / ".join([*earlier, *values]))
    text = "\n".join(" ".join(line.split()) for line in lines)
    return BriefingEntry(row.reference, text, row.episode, row.file, row.line, name, aliases=aliases)


def _format_value(row: StateRow, latest_episode: str) -> str:
    """A value that accumulates names its episode unless that is the latest, since a later one may outdate it."""
    if row.attribute == "life":
        return row.status or row.text
    is_dated = row.attribute in ("relationship", "arc", "other") and row.episode != latest_episode
    return row.text.removesuffix(".") + f" ({row.episode})" * is_dated


def describe_proposal(link: StateLink) -> BriefingEntry:
    source, relation, target, _ = link
    if source.kind == "appearance":
        text = (
            f"“{source.text}” ({source.file}:{source.line}), but {target.reference} says that this character is dead."
        )
    elif relation == "conflicts":
        text = f"“{source.text}” conflicts with {target.reference}: “{target.text}”"
    else:
        verb = "be the same as" if relation == "same-as" else relation.removesuffix("s")
        text = f"“{source.text}” may {verb} {target.reference}, which stands until a person decides."
    return BriefingEntry(
        source.reference, text, source.episode, source.file, source.line, status=relation, other=target.reference
    )
