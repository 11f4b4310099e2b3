"""Builds settings and objects, and parses the name, aliases and details of any entity."""

import re
from typing import Any, NamedTuple, cast

from steward.model.memory import Entity, Setting
from steward.model.words import normalize_text
from steward.workspace.entries import Entry, Field
from steward.workspace.names import split_name
from steward.workspace.registry import ItemRegistry
from steward.workspace.statuses import StatusParser
from steward.workspace.text import PARENTHETICAL, SEPARATORS, end_sentence, is_editorial_note, is_placeholder
from steward.workspace.topics import is_log_heading
from steward.workspace.vocabulary import Vocabulary

_MAX_ALIASES = 50
_CAPITALIZED_OR_QUOTED = re.compile(r'"[^"]+"|[A-Z]\w+\.?(?: [A-Z][\w-]+){0,2}')
_METADATA_ROLES = {"id", "name", "type", "lock", "since", "source", "order"}


class EntityEntry(NamedTuple):
    name: str
    aliases: list[str]
    # The text after the name, as an unlabelled field, and then each descriptive field.
    details: list[Field]


def parse_entity(entry: Entry, registry: ItemRegistry, *kinds: str) -> EntityEntry | None:
    vocabulary = registry.vocabulary
    if not (content := registry.get_content(entry, *kinds)):
        return None
    name, rest = split_name(content.head, entry.block, vocabulary)
    if is_placeholder(name, vocabulary):
        return None
    # "Where" and "Last seen" hold a chapter, which is metadata, or a location.
    details = [
        f
        for f in entry.fields
        if f.value != content.head
        and (
            f.role not in _METADATA_ROLES
            or (f.role == "since" and not re.search(r"\d", f.value) and not is_log_heading(f.value, vocabulary))
        )
    ]
    name, *aliases = re.split(r" ?/ ?", name) if name[0] != "/" and kinds == ("character",) else [name]
    aliases += re.findall(r'["(«] ?([^"()«»]+?) ?[")»]', name[1:])
    markers = vocabulary.get_phrases("alias")
    if aside := PARENTHETICAL.match(rest):
        marker = markers.match_prefix(aside[1])
        # '"Gull"', "Dr. Vey", or the given name in "Mrs. Vey (Ona)".
        is_name = _CAPITALIZED_OR_QUOTED.fullmatch(aside[1]) and (
            aside[1][0] == '"'
            or (" " in aside[1] and vocabulary.contains("honorific", aside[1]))
            or (re.match(r"Mrs?\b|Ms\b", name) and registry.story_names.is_speaker(aside[1]))
        )
        if marker or is_name:
            aliases += _split_aliases(aside[1][marker.end if marker else 0 :])
            rest = rest[aside.end() :].lstrip(SEPARATORS)
    elif (marker := markers.match_prefix(rest)) and not rest[marker.end :].lstrip(': "')[:1].islower():
        aliases += _split_aliases(rest[marker.end :])[:1]
    text = "\n".join([rest, *(f"{f.label}: {f.value}" for f in entry.fields)])[:4000]
    for label in re.finditer(r"(?m)(?:^|[.;:] )([\w ]{2,15}): (?=(.*))", text):
        aliases += _split_aliases(label[2]) if markers.match_exact(label[1]) else []
    if aside and aside[0] == rest:
        rest = aside[1]
    aliases = [alias for alias in (text.strip(' ".') for text in aliases) if 0 < len(alias) < 50]
    aliases = [alias for alias in aliases if not is_placeholder(alias, vocabulary)]
    return EntityEntry(name, aliases, [Field(None, "", rest, entry.line), *details])


def _split_aliases(text: str) -> list[str]:
    return re.split(r"[,;/、] ?| or ", re.split(r"[(（:]|(?<=\w{4})\. ", text.lstrip(SEPARATORS))[0])


def format_details(details: list[Field], vocabulary: Vocabulary) -> str | None:
    """Join the unlabelled text and then the labelled fields, so that a label covers only its own value."""

    def is_labelled(field: Field) -> bool:
        return bool(field.label.strip()) and field.role not in ("text", "note")

    parts = [
        f"{f.label}: {f.value}" if is_labelled(f) else f.value
        for f in sorted(details, key=is_labelled)
        if not is_placeholder(f.value, vocabulary) and not is_editorial_note(f.value, vocabulary)
    ]
    return " ".join(parts if len(parts) == 1 else map(end_sentence, parts)) or None


def add_aliases(entity: Entity, aliases: list[str]) -> None:
    if aliases := [alias for alias in aliases if alias != entity.name]:
        entity.aliases = list(dict.fromkeys(entity.aliases + aliases))[:_MAX_ALIASES]


def build_entities[T: Entity](registry: ItemRegistry, kind: str, entity_type: type[T]) -> list[T]:
    entities: dict[str, T] = {}
    for entry in registry.get_entries(kind):
        if not (parsed := parse_entity(entry, registry, kind)):
            continue
        key = normalize_text(registry.vocabulary.get_phrases("article").remove_all(parsed.name))
        if key in entities:
            registry.add_mention(entities[key], entry)
        else:
            entities[key] = registry.add_item(kind, entity_type(name=parsed.name), entry)
        entity = entities[key]
        entity.description = entity.description or format_details(parsed.details, registry.vocabulary)
        add_aliases(entity, parsed.aliases)
        if isinstance(entity, Setting):
            entity.kind = entity.kind or cast(Any, _find_flag(entry, registry.vocabulary, "setting_kinds", "type"))
            entity.lock = entity.lock or cast(Any, _find_flag(entry, registry.vocabulary, "locks", "lock"))
    return list(entities.values())


def _find_flag(entry: Entry, vocabulary: Vocabulary, table: str, role: str) -> str | None:
    """Return the meaning in `table` of a field, or of a tag, heading or clause that holds only that word."""
    if role == "lock" and (answer := vocabulary.get_phrases("yes", "no").match_exact(entry.get_value(role))):
        return "locked" if answer == "yes" else "malleable"
    if flag := StatusParser(vocabulary, table, "").parse_value(entry.get_value(role, "status")):
        return flag
    text = "\n".join([*entry.tags, entry.all_text[:2000], *reversed(entry.headings)])
    for clause in re.split(r"[.,;:()\[\]（）。、—–\n]| - | and | but ", PARENTHETICAL.sub(r",\1,", text)):
        if matches := vocabulary[table].find_all(clause):
            rest = vocabulary.get_phrases("filler", "adverb", "flag_context").remove_all(
                vocabulary[table].remove_all(clause)
            )
            if not normalize_text(rest) and len({match.meaning for match in matches}) == 1:
                return matches[0].meaning
    return None
