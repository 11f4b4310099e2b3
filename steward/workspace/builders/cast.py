"""Tells characters from the topics, figures and remarks that notes list under headings about characters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from steward.workspace.builders.entities import EntityEntry
from steward.workspace.entries import Entry
from steward.workspace.normalizer import has_entry_marker
from steward.workspace.registry import ItemRegistry
from steward.workspace.story_names import Evidence, StoryNames
from steward.workspace.text import is_caseless
from steward.workspace.topics import get_topic
from steward.workspace.vocabulary import Vocabulary

type ParsedEntry = tuple[EntityEntry, Entry]


def find_non_characters(entries: Sequence[ParsedEntry], registry: ItemRegistry) -> Iterator[Entry]:
    """Yield the entries for which neither the name, the fields, the story nor the sibling entries indicate a person."""
    groups = defaultdict[object, list[ParsedEntry]](list)
    for parsed, entry in entries if registry.story_names.is_sufficient else ():
        groups[entry.file, entry.headings].append((parsed, entry))
    for group in groups.values():
        yield from _filter_siblings(group, registry.story_names, registry.vocabulary)


def _filter_siblings(group: list[ParsedEntry], story: StoryNames, vocabulary: Vocabulary) -> Iterator[Entry]:
    unstated = [
        (parsed.name, entry, max(map(story.rate_name, [parsed.name, *parsed.aliases])))
        for parsed, entry in group
        if not _is_stated_character(entry, vocabulary)
        and not (entry.rule == "entity-file" and not vocabulary["sections"].match_prefix(parsed.name))
    ]
    unattested = [(name, entry, evidence) for name, entry, evidence in unstated if evidence < Evidence.ATTESTED]
    common = [name for name, _, evidence in unattested if evidence == Evidence.COMMON]
    if len(common) * 4 > len(group) and all(_is_unnamed_row(entry, vocabulary) for _, entry in group):
        yield from (entry for _, entry, _ in unstated)  # A table of facts also has rows for places and businesses.
        return
    definite = {name for name in common if " " in name and vocabulary.get_phrases("article").match_prefix(name)}
    recurring = {name for name in definite if story.count_phrase(name) > 2}
    # In a fable, no character has a proper name, but the story refers to nearly all of them.
    is_cast = len(common) * 2 < len(group) or (len(common) - len(recurring)) * 4 < len(group)
    for name, entry, evidence in unattested:
        if evidence == Evidence.UNKNOWN:
            is_character = is_cast and (len(unattested) < len(group) or _is_prominent(name, entry))
        elif entry.block.level:
            is_character = is_cast and (name in recurring or (name in definite and name.istitle()))
        else:
            is_character = is_cast and (not name.istitle() or name in definite or story.count_phrase(name) > 2)
        yield from [entry] * (not is_character)


def _is_prominent(name: str, entry: Entry) -> bool:
    """Return whether `entry` is more than a plain bullet. Without letter case, a label does not show a name."""
    is_marked = has_entry_marker(entry.block) and not (is_caseless(name) and entry.headings)
    return entry.block.shape != "item" or is_marked


def _is_stated_character(entry: Entry, vocabulary: Vocabulary) -> bool:
    """Return whether `entry` is directly in a section of characters, or has a person's fields."""
    heading = "".join(entry.headings[-1:])
    is_mixed = any(match.meaning in ("setting", "object") for match in vocabulary["sections"].find_all(heading))
    if get_topic(heading, vocabulary) == ("character", True) and not is_mixed:
        return True
    attributes = vocabulary.get_phrases("aspect", "alias")
    return any(f.role in ("role", "appearance", "voice") or attributes.match_exact(f.label) for f in entry.fields)


def _is_unnamed_row(entry: Entry, vocabulary: Vocabulary) -> bool:
    return entry.block.shape == "row" and not any(
        f.role == "name" or get_topic(f.label, vocabulary).kind == "character" for f in entry.fields
    )
