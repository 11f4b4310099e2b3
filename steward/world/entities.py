"""Adds an episode's characters, settings and objects to the world state.

An entity has a row of its kind for each episode that lists it, a `name` row for each of its names, and an
`attribute` row for each value. The column `entity` joins them.
"""

import re
from collections import Counter

from steward.index.items import IndexedItem
from steward.index.world_state import Decision, StateLink, StateRow, StateWriter
from steward.model.similarity import extract_content_words
from steward.model.words import normalize_text, split_words
from steward.world.attributes import DEATH, AttributeValue, parse_attributes
from steward.world.names import NameMatch, find_entity, format_name_key, match_name, parse_name

# Added to the weight of a character whom the workspace calls the protagonist.
PROTAGONIST_WEIGHT = 1_000_000
_PROTAGONIST = re.compile(
    r"(?:^|[:;,(] ?)(?:the )?(?:protagonist[ae]?|main character|hero(?:ine)?|narrator|pov|lead|hauptfigur)"
    r"\b(?!['’])|主角|主人公",
    re.IGNORECASE,
)
_LIFE_FACT = re.compile(
    r"((?:[A-ZÀ-Þ][\w.-]* ){1,4})(?:(?:is|was|has|been|now|found) )*"
    rf"(?:{DEATH}|(?<=is )(?:still )?(?P<alive>alive)\b)"
)
# A thing that is held without a definite article, such as "a knife", is not the one that someone else holds.
_INDEFINITE = re.compile(r"(?:an?|some|his|her|their|une?|una|eine?n?|\d+|two|three|four|five|ten)\b", re.IGNORECASE)


class EntityBuilder:
    """Adds the entities of one episode. `proposals` collects the names that may mean a known entity."""

    def __init__(self, episode: str, items: list[IndexedItem], writer: StateWriter, decisions: list[Decision]) -> None:
        self.episode, self.items, self.writer, self.decisions = episode, items, writer, decisions
        self.proposals: list[StateLink] = []
        self._described: set[str | None] = set()
        self._word_counts = Counter(word for item in items for word in split_words(item.text))

    def add_entities(self, items: list[IndexedItem]) -> list[tuple[IndexedItem, StateRow]]:
        """Add `items`, fuller names first, so that a short one is seen to be ambiguous."""
        items = sorted(items, key=lambda item: -len(parse_name(item.text).words))
        added = [(item, self._add_entity(item)) for item in items]
        for item, row in sorted(added, key=lambda pair: (pair[0].file or "", pair[0].line or 0)):
            for value in parse_attributes(item, self._is_dead(row.entity)):
                self._add_value(row, value)
        return added

    def bind_life_fact(self, row: StateRow) -> StateRow:
        """Make a fact such as "Ilse died in the fire" the `life` value of its subject, for as long as it holds."""
        match = _LIFE_FACT.match(row.text)
        entity = match and find_entity(self.writer, "character", match[1])
        if not match or not entity:
            return row
        stated = self.writer.find_row(entity=entity, attribute="life")
        status = "alive" if match["alive"] else "dead"
        if stated and stated.episode == self.episode and stated.status != status:
            return row
        return row._replace(entity=entity, attribute="life", status=status)

    def _is_dead(self, entity: str | None) -> bool:
        life = self.writer.find_row(entity=str(entity), attribute="life")
        return bool(life and life.status == "dead")

    def _add_entity(self, item: IndexedItem) -> StateRow:
        row = StateRow(self.episode, item.kind, item.id, item.text, item.file, item.line, attribute="self")
        if item.withheld:
            return self.writer.add_row(row._replace(entity=row.reference))
        match, candidates = self._resolve_entity(item)
        entity = self._add_name(row, match, candidates)
        for alias in item.aliases:
            self._add_name_row(row._replace(text=alias, entity=entity), "alias")
        if item.description:
            self._described.add(entity)
        previous = self.writer.find_row(entity=entity, attribute="self")
        name = self.writer.find_row(entity=entity, attribute="name") or row
        # Each episode counts, its story, and each statement that names the entity. The first in its list wins a tie.
        weight = 1 + self._word_counts[parse_name(name.text).words[0]] / 2 + 1 / (1 + (item.line or 1))
        weight += 2 * item.prominence + (previous.weight if previous else 0)
        weight += PROTAGONIST_WEIGHT * _is_protagonist(item, previous)
        row = self.writer.add_row(row._replace(text=name.text, entity=entity, weight=weight))
        if previous:
            self.writer.add_link(row, "replaces", previous, "update")
        return row

    def _resolve_entity(self, item: IndexedItem) -> tuple[NameMatch | None, list[StateRow]]:
        """Return the certain match for `item`, or else the names of the entities that it may be."""
        # An alias that is a known entity's name identifies it. One that is only its alias may be shared.
        matches = match_name(self.writer, item.kind, item.text) or [
            NameMatch("full" if match.row.attribute == "name" else "possible", match.row)
            for alias in item.aliases
            for match in match_name(self.writer, item.kind, alias)
            if match.type == "exact"
        ]
        for relation, other, is_preferred in self._list_decided(item):
            if relation == "same-as":
                return NameMatch("full" if is_preferred else "exact", other), []
            matches = [match for match in matches if match.row.entity != other.entity]
        certain = {match.row.entity: match for match in matches if match.type != "possible"}
        if len(certain) == 1:
            (match,) = certain.values()
            if match.type == "exact" or not self._has_rival(item, match):
                return match, []
        return None, [match.row for match in matches]

    def _has_rival(self, item: IndexedItem, match: NameMatch) -> bool:
        """Return whether this episode describes the matched entity separately, or has another fuller name for it."""
        if item.description and match.row.entity in self._described:
            return True
        known = set(parse_name(match.row.text).words)
        others = (parse_name(other.text) for other in self.items if other.kind == item.kind and other.id != item.id)
        return match.type == "full" and any(known < set(other.words) for other in others)

    def _list_decided(self, item: IndexedItem) -> list[tuple[str, StateRow, bool]]:
        """List each entity with the newest decision between it and `item`, and whether `item` has the chosen name."""
        decided = {}
        for decision in self.decisions:
            ends = [(decision.episode, decision.item), (decision.other_episode, decision.other_item)]
            for index in (index for index, end in enumerate(ends) if end == (self.episode, item.id)):
                for row in self.writer.list_cited_rows(*ends[1 - index]):
                    if row.kind == item.kind and (
                        name := self.writer.find_row(entity=str(row.entity), attribute="name")
                    ):
                        decided[row.entity] = decision.relation, name, bool(index)
        return list(decided.values())

    def _add_name(self, row: StateRow, match: NameMatch | None, candidates: list[StateRow]) -> str:
        """Record the name in `row` for the matched entity, or for a new one. Return the entity's key."""
        if not match:
            key = format_name_key(row.kind, row.text)
            entity = f"{key}:{row.reference}" if self.writer.find_row(entity=key, attribute="name") else key
            name = self._add_name_row(row._replace(entity=entity), "name")
            self.proposals += [StateLink(name, "same-as", other, "proposal") for other in candidates]
            return entity
        row = row._replace(entity=match.row.entity)
        if match.type == "full":
            self.writer.add_link(self._add_name_row(row, "name"), "replaces", match.row, "update")
            is_short = set(parse_name(match.row.text).words) <= set(parse_name(row.text).words)
            self._add_name_row(row._replace(text=match.row.text), "short" if is_short else "alias")
        else:
            self._add_name_row(row, "short" if match.type == "short" else "alias")
        return str(row.entity)

    def _add_name_row(self, row: StateRow, attribute: str) -> StateRow:
        """A `short` name was inferred, so it is listed but not matched: it can become ambiguous later."""
        key = format_name_key(row.kind, row.text) + ":short" * (attribute == "short")
        for known in self.writer.iter_rows(key=key, kind="name") if attribute != "name" else ():
            if known.entity == row.entity:
                return known
        name = row._replace(kind="name", status=row.kind, key=key, attribute=attribute, weight=0)
        return self.writer.add_row(name, terms=() if attribute == "short" else parse_name(row.text).terms)

    def _add_value(self, owner: StateRow, value: AttributeValue) -> None:
        key = f"{owner.entity}|{value.attribute}|{value.slot}"
        row = StateRow(self.episode, "attribute", owner.item, value.text, value.file, value.line, key)
        row = row._replace(entity=owner.entity, attribute=value.attribute)
        if value.attribute == "holds":
            row, outdated = self._find_holders(row)
        else:
            row = row._replace(status=value.text if value.attribute == "life" else None)
            outdated = list(self.writer.iter_rows(key=key, kind="attribute"))
        same = [
            old for old in outdated if old.entity == row.entity and normalize_text(old.text) == normalize_text(row.text)
        ]
        # A fact may have changed `life` since its last value, so a repeated value is recorded again.
        outdated = [old for old in outdated if old not in same or value.attribute == "life"]
        if not outdated and (same or not value.text):
            return
        lock = self.writer.find_row(entity=str(owner.entity), attribute="lock") if owner.kind == "setting" else None
        row = self.writer.add_row(row, is_current=bool(value.text) and not (same and value.attribute != "life"))
        for old in outdated:
            self.writer.add_link(row, "replaces", old, "update")
        old_words = extract_content_words(" ".join(old.text for old in outdated))
        if (
            lock
            and lock.text == "locked"
            and lock.episode != self.episode
            and extract_content_words(row.text) - old_words
        ):
            self.writer.add_link(row, "breaks-lock", lock, "update")

    def _find_holders(self, row: StateRow) -> tuple[StateRow, list[StateRow]]:
        """Key `row` by its object, and list the values that it ends. An empty text ends all that its owner holds."""
        if not row.text:
            return row, list(self.writer.iter_rows(entity=str(row.entity), attribute="holds"))
        object_row = row._replace(kind="object", text=re.sub(r" ?\(.*|\.$", "", row.text) or row.text, key=None)
        matches = match_name(self.writer, "object", object_row.text)
        is_definite = not _INDEFINITE.match(row.text)
        match = matches[0] if len(matches) == 1 and (is_definite or matches[0].type == "exact") else None
        row = row._replace(key=f"holder|{self._add_name(object_row, match, [])}")
        holders = self.writer.iter_rows(key=str(row.key), kind="attribute")
        # Two holders in one episode are as the workspace states, so neither replaces the other.
        return row, [
            old for old in holders if old.entity == row.entity or (is_definite and old.episode != self.episode)
        ]


def _is_protagonist(item: IndexedItem, previous: StateRow | None) -> bool:
    is_known = previous and previous.weight >= PROTAGONIST_WEIGHT
    return item.kind == "character" and not is_known and bool(_PROTAGONIST.search(item.description or ""))
