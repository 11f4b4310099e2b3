"""Builds characters: a description from the entry that introduces each, and changes from the later ones."""

import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple, cast

from steward.model.base import Origin
from steward.model.memory import Character, CharacterState, StateAttribute
from steward.model.words import normalize_text, split_words
from steward.workspace.builders.cast import find_non_characters
from steward.workspace.builders.entities import EntityEntry, add_aliases, format_details, parse_entity
from steward.workspace.classifier import SPEAKER_RULE
from steward.workspace.entries import Entry, Field
from steward.workspace.registry import ItemRegistry
from steward.workspace.story_names import Evidence
from steward.workspace.text import CJK, count_words, is_editorial_note, strip_parentheticals
from steward.workspace.topics import get_topic
from steward.workspace.vocabulary import get_stems

_PAIR_SEPARATOR = re.compile(r" (?:and|et|y|und|&|\+|<->|->|vs\.?) | ?[/↔→⇄⇔×と] ?")
_UNKNOWN_CHARACTER = (
    "This entry names no known character, so it is not remembered. Start it with a name from the bible."
)
_NOT_A_CHARACTER = (
    "Read as a remark, not as a character. Put it under the heading Characters, or give it a field such as Role."
)


class CharacterChange(NamedTuple):
    character: Character
    text: str
    entry: Entry


class CharacterRegistry:
    """The characters of a workspace, indexed by name, by alias and by each word of the name."""

    def __init__(self, registry: ItemRegistry) -> None:
        self.characters: list[Character] = []
        self.changes: list[CharacterChange] = []
        self._registry, self._roles = registry, registry.workspace.roles
        self._by_name: dict[str, Character] = {}
        self._by_word: dict[str, list[Character]] = defaultdict(list)
        entries = sorted(registry.get_entries("character"), key=self._get_priority)
        described = [(parsed, entry) for entry in entries if (parsed := parse_entity(entry, registry, "character"))]
        rejected = set(map(id, find_non_characters(described, registry)))
        for parsed, entry in described:
            names = _PAIR_SEPARATOR.split(parsed.name)
            if len(names) > 1 and all(map(self._find_character, names)):
                self._add_state_entry(entry)
            elif entry.rule == SPEAKER_RULE and self._find_character(parsed.name):
                continue  # A heading with a known name, as in notes on voices, is not a description.
            elif id(entry) in rejected and not self._find_character(parsed.name):
                registry.workspace.report_finding(
                    "note", "remark", entry.file, entry.line, _NOT_A_CHARACTER, parsed.name
                )
            else:
                self._add_description(parsed, entry)
        for entry in registry.get_entries("state"):
            self._add_state_entry(entry)

    def _get_priority(self, entry: Entry) -> tuple[bool, ...]:
        """Order the fullest descriptions first: a character's own file, the bible, a section, then the rest."""
        role = self._roles[entry.file]
        return (
            entry.rule == SPEAKER_RULE,
            role == "ledger",
            entry.rule != "entity-file",
            role != "bible",
            role == "notes" and entry.block.shape != "heading",
        )

    def _add_description(self, parsed: EntityEntry, entry: Entry) -> None:
        description = format_details(parsed.details, self._registry.vocabulary)
        character = self._by_name.get(normalize_text(parsed.name))
        similar = next(filter(None, map(self._find_character, [parsed.name, *parsed.aliases[:1]])), None)
        if not character and similar:
            first = self._registry.get_mentions(similar)[0]
            # Two entries of one list, such as "Mara" and "Little Mara", are two characters.
            character = similar if (first.file, first.headings) != (entry.file, entry.headings) else None
        is_update = self._roles[entry.file] == "ledger"
        if not character:
            character = self._create_character(parsed.name, description, entry)
            if is_update:
                self._add_states(character, parsed.details, entry)
        elif is_update:
            self._add_change(character, description, parsed.details, entry)
        else:
            self._registry.add_mention(character, entry)
            character.description = max(character.description or "", description or "", key=len) or None
        is_fuller_name = len(parsed.name.split()) > len(character.name.split())
        if is_fuller_name and entry.rule == "entity-file":
            character.name, parsed = parsed.name, parsed._replace(name=character.name)
            character.aliases = [alias for alias in character.aliases if alias != character.name]
            self._by_name[normalize_text(character.name)] = character
        self._add_aliases(character, [*parsed.aliases, parsed.name] if is_fuller_name else parsed.aliases)

    def _add_state_entry(self, entry: Entry) -> None:
        if not (parsed := self._parse_pair_row(entry) or parse_entity(entry, self._registry, "character", "state")):
            return
        vocabulary, is_notes = self._registry.vocabulary, self._roles[entry.file] == "notes"
        names = _PAIR_SEPARATOR.split(strip_parentheticals(parsed.name))
        resolved, text = list(map(self._find_character, names)), format_details(parsed.details, vocabulary)
        sentence = [Field(None, "", entry.all_text.replace("\n", " "), entry.line)]
        is_topic = entry.block.level and self._registry.story_names.rate_name(parsed.name) == Evidence.COMMON
        if len(names) == 2 and any(resolved):
            is_sentence = bool(re.match(rf"{re.escape(parsed.name)} [a-z]", entry.text))
            text, details = (
                (sentence[0].value, sentence) if is_sentence else (f"{parsed.name}: {text or ''}", parsed.details)
            )
            for character, other, other_name in zip(resolved, reversed(resolved), reversed(names), strict=True):
                if character:
                    self._add_change(character, text, details, entry, other.name if other else other_name)
        elif character := self._by_name.get(normalize_text(PurePosixPath(entry.file).stem)):  # `state/ona-vey.md`
            details = [
                Field(None, entry.block.label or "".join(entry.headings[-1:]), entry.block.value, entry.line),
                *entry.fields,
            ]
            self._add_change(character, format_details(details, vocabulary), details, entry)
        elif character := next(filter(None, resolved), None):
            self._add_aliases(character, parsed.aliases)
            self._add_change(character, text, parsed.details, entry)
        elif text and not (
            names[1:]
            or count_words(parsed.name) > 4
            or parsed.name[0].islower()
            or (self.characters and (is_notes or is_topic))
        ):
            self._add_aliases(character := self._create_character(parsed.name, None, entry), parsed.aliases)
            self._add_change(character, text, parsed.details, entry)
        else:
            subjects = [
                *re.findall(r"\b[^\W\da-z]\w+", sentence[0].value),
                *map(strip_parentheticals, entry.headings[-1:]),
            ]
            if character := next(filter(None, map(self._find_character, subjects)), None):
                self._add_change(character, sentence[0].value, sentence, entry)
            elif not is_notes:
                self._registry.report_warning("unknown-character", entry, _UNKNOWN_CHARACTER)

    def _add_aliases(self, character: Character, aliases: list[str]) -> None:
        add_aliases(character, aliases)
        for alias in aliases:
            self._by_name.setdefault(normalize_text(alias), character)

    def _parse_pair_row(self, entry: Entry) -> EntityEntry | None:
        """Parse a row whose first two columns name two characters, as in "From | To | Relationship"."""
        fields = [f for f in entry.fields if f.role != "id"]
        if entry.block.shape != "row" or len(fields) < 3:
            return None
        vocabulary = self._registry.vocabulary
        is_party = [
            vocabulary.get_phrases("party").match_exact(f.label)
            or get_topic(f.label, vocabulary) == ("character", True)
            for f in fields[:2]
        ]
        # "Character | From | To" is an arc, so a second column "From" names no character.
        if not all(is_party) or fields[1].role == "old":
            return None
        details = [f._replace(label="") if get_topic(f.label, vocabulary).kind == "state" else f for f in fields[2:]]
        return EntityEntry(f"{fields[0].value} → {fields[1].value}", [], details)

    def _add_change(
        self, character: Character, text: str | None, details: list[Field], entry: Entry, other: str | None = None
    ) -> None:
        self._registry.add_mention(character, entry)
        if not text or text not in character.changes[-50:]:
            self._add_states(character, details, entry, other)
        if text and text not in character.changes[-50:]:
            character.changes.append(text)
            self.changes.append(CharacterChange(character, text, entry))
            self._registry.workspace.item_counts[entry.file]["character change"] += 1

    def _add_states(self, character: Character, details: list[Field], entry: Entry, other: str | None = None) -> None:
        vocabulary, attributes = self._registry.vocabulary, self._registry.vocabulary["state_attributes"]
        for _, label, value, line in details:
            if not label and (pair := re.fullmatch(r"([^:.]{1,20}): (.+)", value)):
                label, value = pair[1], pair[2]
            if get_stems(value) and not is_editorial_note(value, vocabulary):
                verb = None if label else attributes.match_prefix(value)
                is_verb = verb and verb.meaning in ("knows", "holds", "life")
                attribute = (
                    verb.meaning if verb and is_verb else attributes.find_first(label or " ".join(entry.headings[-1:]))
                )
                state = CharacterState(
                    attribute=cast(StateAttribute, "relationship" if other else attribute or "other"),
                    label=label.strip() or None,
                    value=value,
                    other=other,
                    origin=Origin(file=entry.file, line=line),
                )
                character.states.append(state)

    def _create_character(self, name: str, description: str | None, entry: Entry) -> Character:
        character = Character(name=name, description=description, changes=[], states=[])
        self.characters.append(self._registry.add_item("character", character, entry))
        self._by_name[normalize_text(name)] = character
        for word in set(split_words(name)):
            self._by_word[word].append(character)
        return character

    def _find_character(self, name: str) -> Character | None:
        """Return the character with this name or alias, else the only one whose name contains it or ends it."""
        words = split_words(name)
        if (key := " ".join(words)) in self._by_name or not words:
            return self._by_name.get(key)
        candidates = min((self._by_word.get(word, []) for word in words), key=len)[:20]
        if CJK.search(name):
            matches = [c for c in candidates if c.name.startswith(name) or c.name.endswith(f" {name}")]
        else:
            matches = [c for c in candidates if set(words) <= set(split_words(c.name))]
        if len(matches) > 1 and len(words) == 1:  # A first name precedes a middle name.
            matches = [c for c in matches if split_words(c.name)[:1] == words]
        elif not matches and len(words) == 1 and len(key) > 2:  # "Ron" for "Ronald Weasley"
            matches = [c for c in self.characters[:200] if " " in c.name and normalize_text(c.name).startswith(key)]
        if matches or CJK.search(name) or len(words) == 1:
            return matches[0] if len(matches) == 1 else None
        # "King Aldric", 'Aldric "Al" Vey' and "Aldric Vey" share a given name, and one has all words of the other.
        untitled = self._split_untitled(name)
        for character in (c for word in untitled[:2] for c in self._by_word.get(word, [])[:20]):
            shorter, longer = sorted((untitled, self._split_untitled(character.name)), key=len)
            is_extension = name.istitle() and len(longer) <= 3 and "'s " not in f"{name} {character.name}"
            if shorter == longer or (
                set(shorter) <= set(longer) and (shorter[1:] or shorter == longer[:1]) and is_extension
            ):
                matches += [character] * (character not in matches)
        return matches[0] if len(matches) == 1 else self._by_name.get(" ".join(untitled))

    def _split_untitled(self, name: str) -> list[str]:
        return split_words(self._registry.vocabulary.get_phrases("honorific").remove_all(name))
