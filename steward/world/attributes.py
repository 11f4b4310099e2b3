"""Reads an entity's description and changes as attribute values."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from steward.index.items import IndexedItem
from steward.model.words import normalize_text

_LABELS = {
    "location": "location|where|whereabouts|position|place|lieu|ubicacion|ort",
    "life": "life|alive",
    "condition": "condition|health|status|physical state|etat|estado|zustand",
    "knows": "knows|knowledge|learned|learnt|sait|sabe",
    "holds": "holds|has|carries|carrying|inventory|possessions|items|possede|tiene",
    "relationship": r"relationships?|\w+(?: \w+){0,2} and \w+(?: \w+){0,2}",
    "arc": "start|turn|end|end of .*|arc.*",
}
_FIELD_START = re.compile(r"(?<=[.?!]) (?=[A-ZÀ-Þ][\w'’ -]{0,30}: )")
# One cell or line may run several states together: "Location: the mill. Holds: the key".
_STATE_LABELS = "|".join(_LABELS[name] for name in ("location", "condition", "knows", "holds"))
_STATE_START = re.compile(f"[.;,] (?=(?:{_STATE_LABELS}): )", re.IGNORECASE)
_FIELD = re.compile(r"([^:.]{1,40}): (.+)", re.DOTALL)
_CLAUSE = re.compile(
    r"(?i:(?:now |still |also |is |has )*(?:knows|learn(?:s|ed|t))) (?P<knows>.+)"
    r"|(?i:(?:now |still |is )*(?:holds|holding|carries|carrying|has(?= the ))) (?P<holds>(?:the|an?|his|her) .+)"
    r"|(?i:(?:now |still |is |back )*(?:at|in|aboard)) (?P<location>(?:the |[A-ZÀ-Þ])[^,]*)"
)
_NOTHING = re.compile(r"(?:nothing|none|n a|rien|nada|nichts)?")
_IGNORANCE = re.compile(r"(?:not|nothing|unaware|ignorant|(?:does|did) not|doesnt|didnt|no idea)\b")
DEATH = (
    r"(?:dead|deceased|died|dies|killed|drowned|hanged|executed|murdered|slain|morte?|muert[oa]|tot|死亡|已死)"
    r"(?= ?$| ?[^\w\s]| (?:in|at|on|by|of|from|during|since|after|before|when|while|with|as)\b)"
)
_DEAD = re.compile(rf"(?:^|[,;(] ?)(?:(?:is|was|now|found|has|been) )*{DEATH}", re.IGNORECASE)
_ALIVE = re.compile(
    r"(?:^|[,;(] ?)(?:(?:is|still|now|found) )*(?:alive|living|survived|vivante?|viv[oa]|lebt)\b", re.IGNORECASE
)
_HEALTH = re.compile(r"(?:well|healthy|fine|recover\w+|ill|sick|injured|wounded|unharmed)\b", re.IGNORECASE)


class AttributeValue(NamedTuple):
    attribute: str
    text: str
    file: str | None
    line: int | None
    # A later value of the same attribute and `slot` replaces this one. Values that accumulate are their own slot.
    slot: str = ""


def parse_attributes(item: IndexedItem, is_dead: bool) -> Iterator[AttributeValue]:
    """Yield the values that `item` states. An empty text clears its slot. `is_dead` is the state so far."""
    for label, value in _split_fields(item.description or ""):
        attribute = _classify_label(label) if item.kind == "character" else "other"
        if attribute not in ("location", "condition", "life", "knows", "holds"):
            text = f"{label}: {value}" if label else value
            yield AttributeValue("description", text, item.file, item.line, normalize_text(label))
        elif not any(state["attribute"] == attribute for state in item.states):
            yield from _parse_state(attribute, label, value, item.file, item.line, is_dead)
    if item.lock:
        yield AttributeValue("lock", item.lock, item.file, item.line)
    # The cells of one row of a relationship map are one value.
    for (other, _), group in groupby(item.states, lambda state: (state.get("other"), state.get("origin"))):
        states = list(group)
        origin = states[0].get("origin") or {}
        file, line = origin.get("file", item.file), origin.get("line", item.line)
        if other:
            text = "; ".join(": ".join(filter(None, [state.get("label"), state["value"]])) for state in states)
            yield from _parse_state("relationship", other, text, file, line, is_dead)
        for state in () if other else states:
            value, *rest = _STATE_START.split(state["value"])
            label, attribute = state.get("label") or "", state["attribute"]
            attribute = _classify_label(label) if attribute == "other" else attribute
            for name, text in [(attribute, value)] if label else _split_clauses(attribute, value):
                yield from _parse_state(name, label, text, file, line, is_dead)
            for label, value in (field for part in rest for field in _split_fields(part)):
                yield from _parse_state(_classify_label(label), label, value, file, line, is_dead)
    # An imported memory may have each change only as a string.
    for label, value in (field for change in item.changes for field in _split_fields(change)):
        yield from _parse_state(_classify_label(label), label, value, item.file, item.line, is_dead)


def _split_fields(text: str) -> Iterator[tuple[str, str]]:
    """Split "Role: clerk. Age: 26." into (label, value) pairs. Text without a label has the label ""."""
    merged: dict[str, str] = {}
    for part in filter(None, _FIELD_START.split(text)):
        label, value = match.groups() if (match := _FIELD.fullmatch(part)) else ("", part)
        merged[label] = f"{merged.get(label, '')} {value}".strip()
    return ((label, value.removesuffix(".") if label else value) for label, value in merged.items())


def _split_clauses(attribute: str, text: str) -> Iterator[tuple[str, str]]:
    """Take the location, possessions and knowledge from a state with no label. The rest is a value of `attribute`."""
    rest = []
    for clause in re.split(r"(?<=[;.]) |(?<=,) (?=knows |holds |carries )", text):
        match = _CLAUSE.fullmatch(clause.rstrip(",;.")) if attribute in ("condition", "other") else None
        if match and match.lastgroup:
            yield match.lastgroup, match[match.lastgroup]
        else:
            rest.append(clause)
    if rest:
        yield attribute, " ".join(rest).rstrip(",;")


def _classify_label(label: str) -> str:
    return next((name for name, words in _LABELS.items() if re.fullmatch(words, normalize_text(label))), "other")


def _parse_state(
    attribute: str, label: str, value: str, file: str | None, line: int | None, is_dead: bool
) -> Iterator[AttributeValue]:
    def create_value(name: str, text: str, slot: str = "") -> AttributeValue:
        return AttributeValue(name, text, file, line, normalize_text(slot))

    if attribute == "life" and (answer := normalize_text(value)) in ("yes", "no"):
        value = "alive" if (answer == "yes") != bool(_DEAD.search(label)) else "dead"
    if attribute in ("life", "condition") or (attribute == "other" and not label):
        if _DEAD.search(value) and not _ALIVE.search(value):
            yield create_value("life", "dead")
            attribute = "condition"
        elif _ALIVE.search(value) or (is_dead and attribute != "other" and _HEALTH.match(value)):
            yield create_value("life", "alive")
            attribute = "condition" if attribute == "life" else attribute
    if attribute == "holds":
        parts = [part for part in re.split(r"[;,] (?:and )?| and (?=(?:an?|the|his|her) )", value) if part]
        yield from (create_value("holds", "" if _NOTHING.fullmatch(normalize_text(part)) else part) for part in parts)
    elif attribute == "knows":
        parts = [
            part for part in re.split(r"; |,? but (?=not )", value) if not _NOTHING.fullmatch(normalize_text(part))
        ]
        unknown = [part for part in parts if _IGNORANCE.match(normalize_text(f"{label} {part}").removeprefix("knows "))]
        yield from (create_value("knows", part, part) for part in parts if part not in unknown)
        prefix = f"{label}: " if label and _IGNORANCE.match(normalize_text(label)) else "Knows " * bool(unknown)
        yield create_value("unaware", prefix + "; ".join(unknown))
    elif attribute in ("location", "condition", "life"):
        yield create_value(attribute, value.removesuffix("."))
    else:
        text = f"{label}: {value}" if label else value
        yield create_value(attribute, text, label if label and attribute != "relationship" else text)
