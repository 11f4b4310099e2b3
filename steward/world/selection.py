"""Selects the entries of a briefing: each list in order of importance, and a share of the words for each list."""

import heapq
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from steward.index.catalog import Catalog
from steward.index.commissions import count_commissions, list_commissions
from steward.index.items import load_recap
from steward.index.world_state import StateRow, WorldView
from steward.model.errors import BadInput, Damage
from steward.world.briefing import SECTIONS, Briefing, BriefingEntry
from steward.world.entries import create_entity_entry, create_entry, describe_proposal
from steward.world.state import select_view
lazy from steward.world.relevance import Relevance

DEFAULT_MAX_WORDS = 6000
RECAP_EPISODES = 3
# Each list's share of the words. What one does not use goes to the others. `details` lengthens the characters.
SHARES = {
    "characters": 6,
    "facts": 6,
    "promises": 4,
    "style": 3,
    "recap": 5,
    "details": 3,
    "rules": 2,
    "conflicts": 2,
    "timeline": 1.5,
    "settings": 1.5,
    "premise": 1,
    "commissions": 1,
    "contradictions": 1,
    "notes": 1,
    "objects": 0.5,
    "themes": 0.5,
}
# The words of an entry that is relevant to --about count this much against its list's share.
RELEVANT_DISCOUNT = 0.1
_STATEMENT_KINDS = {
    "facts": "fact",
    "promises": "promise",
    "rules": "rule",
    "timeline": "event",
    "style": "style",
    "premise": "premise",
    "contradictions": "contradiction",
    "themes": "theme",
}
_ENTITY_KINDS = {"characters": "character", "settings": "setting", "objects": "object"}


class _Candidate(NamedTuple):
    """Entries are shown by rising `order`. One with the same `order` in the same list replaces another."""

    order: float
    entry: BriefingEntry
    is_relevant: bool = False


def build_briefing(
    catalog: Catalog, world: str, max_words: int | None = None, as_of: str | None = None, about: str | None = None
) -> Briefing:
    """Without `max_words`, the lists are complete and only the Markdown is limited, to `DEFAULT_MAX_WORDS`."""
    view = select_view(catalog, world, as_of)
    if max_words is not None:
        return select_entries(view, max_words, about)
    briefing = select_entries(view, DEFAULT_MAX_WORDS, about)
    complete = select_entries(view, sys.maxsize, None)
    complete.bounded_markdown = briefing.markdown()
    return complete


def select_entries(view: WorldView, max_words: int, about: str | None = None) -> Briefing:
    """Fill a briefing up to `max_words`. Boundaries are included whatever the limit."""
    if max_words < 1:
        raise BadInput("--max-words must be 1 or more.")
    sources = _Sources(view, min(max_words, sys.maxsize), about)
    lists, omitted = sources.list_candidates()
    briefing = Briefing(view.catalog.get_world_name(view.world_key), sources.episode_ids, omitted=omitted)
    briefing.boundaries = sources.list_boundaries()
    remaining = max_words - _count_words(briefing.markdown())
    selected: dict[str, dict[float, BriefingEntry]] = {name: {} for name in SECTIONS}
    queue: list[tuple[float, str, _Candidate]] = []

    def enqueue_section(name: str, used: float) -> None:
        """Weighted fair queueing: the next entry is the one that leaves its list least over its share."""
        if candidate := next(lists[name], None):
            # The most important character comes before everything else.
            cost = _count_words(candidate.entry.text) * bool(used or name != "characters") + 1
            heapq.heappush(
                queue,
                (used + cost * (RELEVANT_DISCOUNT if candidate.is_relevant else 1) / SHARES[name], name, candidate),
            )

    for name in omitted:
        enqueue_section(name, 0)
    misses = dict.fromkeys(omitted, 0)
    while queue:
        used, name, (order, entry, _) = heapq.heappop(queue)
        section = "characters" if name == "details" else name
        entries = selected[section]
        if name == "details" and order not in entries and any(other == "characters" for _, other, _ in queue):
            heapq.heappush(
                queue, (max(key for key, other, _ in queue if other == "characters"), name, _Candidate(order, entry))
            )
            continue
        cost = _count_words(entry.format_bullet()) + (0 if entries else 1 + _count_words(SECTIONS[section]))
        cost -= _count_words(entries[order].format_bullet()) if order in entries else 0
        if cost <= remaining + 2 * (omitted[name] == 1) and (name != "details" or order in entries):
            entries[order] = entry
            omitted[name] -= 1
            remaining -= cost - 2 * (not omitted[name])
        else:
            misses[name] += 1
        if misses[name] < 3:  # A shorter entry may still fit.
            enqueue_section(name, used)
    if "details" in omitted:
        omitted["details"] -= omitted["characters"]
    briefing.omitted = {name: count for name, count in omitted.items() if count}
    for name in SECTIONS.keys() - {"boundaries"}:
        setattr(briefing, name, [entry for _, entry in sorted(selected[name].items())])
    return briefing


def _count_words(text: str) -> int:
    """Text that is written without spaces counts by its size."""
    return max(len(text.split()), len(text.encode(errors="replace")) // 10)


class _Sources:
    """The candidates of each list, most important first. The rows read are bounded by `max_words`."""

    def __init__(self, view: WorldView, max_words: int, about: str | None) -> None:
        self.view, self.row_limit, self.value_limit = view, max_words // 8 + 20, max_words // 300 + 3
        self.sentence_limit = max_words // 250 + 1
        self.relevance = Relevance(view, about) if about else None
        self.episodes = view.list_episodes()
        self.episode_ids = [row["id"] for row in self.episodes]
        self._numbers = {episode: number for number, episode in enumerate(self.episode_ids)}
        for row in self.episodes:
            if row["problem"]:
                raise Damage(row["problem"])

    def list_boundaries(self) -> list[BriefingEntry]:
        """A consent decision or a flag binds every branch of the world."""
        world = WorldView(self.view.catalog, self.view.world_key)
        lists = [world.iter_rows(kind="flag"), self.view.iter_rows(kind="boundary"), world.iter_rows(kind="decision")]
        return [create_entry(row) for rows in lists for row in reversed(_deduplicate_rows(rows))]

    def list_candidates(self) -> tuple[dict[str, Iterator[_Candidate]], dict[str, int]]:
        """Return the candidates of each list that has any, and how many entries it has in all."""
        sources = {name: self._list_statements(kind) for name, kind in _STATEMENT_KINDS.items()}
        sources |= {name: self._list_entities(kind, kind == "character") for name, kind in _ENTITY_KINDS.items()}
        sources["details"] = self._list_entities("character", is_brief=False)
        sources["commissions"], sources["recap"] = self._list_commissions(), self._list_recap()
        sources["conflicts"], sources["notes"] = (
            self._list_proposals(True, []),
            self._list_proposals(False, self._list_notes()),
        )
        names = [name for name in [*SECTIONS, "details"] if name in sources and sources[name][1]]
        return {name: iter(sources[name][0]) for name in names}, {name: sources[name][1] for name in names}

    def _read_rows(self, kind: str, by_weight: bool) -> tuple[list[StateRow], int]:
        rows = list(islice(self.view.iter_rows(by_weight=by_weight, kind=kind), self.row_limit))
        count = self.view.count_rows(kind) if len(rows) == self.row_limit else len(rows)
        unique = _deduplicate_rows(rows)
        extra = self.relevance.list_rows(kind) if self.relevance else []
        return _deduplicate_rows([*unique, *extra]), count - len(rows) + len(unique)

    def _score_row(self, row: StateRow) -> float:
        return self.relevance.score_row(row) if self.relevance else 0

    def _list_statements(self, kind: str) -> tuple[Iterable[_Candidate], int]:
        rows, count = self._read_rows(kind, by_weight=False)
        scores = {row.id: self._score_row(row) for row in rows}
        # A weight of 1 equals being two episodes newer. Within an episode, the ledger's order is kept.
        rows.sort(key=lambda row: (-scores[row.id], -2 * row.weight - self._numbers.get(row.episode, 0), row.id))
        return (_Candidate(row.id, create_entry(row), scores[row.id] > 0) for row in rows), count

    def _list_entities(self, kind: str, is_brief: bool) -> tuple[Iterable[_Candidate], int]:
        rows, count = self._read_rows(kind, by_weight=True)
        rows.sort(key=lambda row: -self._score_row(row))
        entries = (create_entity_entry(self.view, row, is_brief, self.value_limit) for row in rows)
        return (
            _Candidate(order, entry, self._score_row(rows[order]) > 0) for order, entry in enumerate(entries)
        ), count

    def _list_commissions(self) -> tuple[Iterable[_Candidate], int]:
        catalog, world = self.view.catalog, self.view.world_key
        limit = -1 if self.view.viewpoint else self.row_limit
        commissions = [
            c
            for c in list_commissions(catalog, world, "pending", limit=limit, newest=True)
            if c.episode in self._numbers
        ]
        entries = (BriefingEntry(c.id, c.description, c.episode, status=c.state) for c in commissions)
        count = count_commissions(catalog, world, "pending") if len(commissions) == limit else len(commissions)
        return (_Candidate(-number, entry) for number, entry in enumerate(entries)), count

    def _list_recap(self) -> tuple[Iterable[_Candidate], int]:
        candidates = []
        for age, episode in enumerate(reversed(self.episode_ids[-RECAP_EPISODES:])):
            recap, title = load_recap(self.view.catalog, episode), self.view.catalog.get_episode(episode)["title"]
            for part in ("closing", "summary")[bool(age) :]:
                if excerpts := recap.get(part):
                    excerpts = excerpts[-self.sentence_limit :]
                    label, joint = ("Closing passage", " ") if part == "closing" else (title or episode, " … ")
                    text = f"{label}: {joint.join(text for text, _, _ in excerpts)}"
                    entry = BriefingEntry(episode, text, episode, *excerpts[0][1:], status=part)
                    candidates.append(_Candidate(1 if part == "closing" else -age, entry))
        return candidates, len(candidates)

    def _list_proposals(self, conflicts: bool, first: list[BriefingEntry]) -> tuple[Iterable[_Candidate], int]:
        links = list(islice(self.view.iter_proposals(conflicts=conflicts), self.row_limit))
        count = self.view.count_proposals(conflicts=conflicts) if len(links) == self.row_limit else len(links)
        links.sort(key=lambda link: -self._score_row(link.source))
        entries = [*first, *map(describe_proposal, links)]
        return (_Candidate(number, entry) for number, entry in enumerate(entries)), count + len(first)

    def _list_notes(self) -> list[BriefingEntry]:
        notes = []
        if branch_tips := _list_branch_tips(self.episodes):
            names = ", ".join(branch_tips[-5:])
            text = f"This joins the branches that end in {names}. For one of them, use --as-of EPISODE."
            notes.append(BriefingEntry(branch_tips[-1], text, branch_tips[-1]))
        for episode, _, provisional, missing_parent, _ in reversed(self.episodes):
            if provisional:
                notes.append(
                    BriefingEntry(episode, "This episode is provisional, so what it says may change.", episode)
                )
            if missing_parent:
                text = f"Its parent {missing_parent} is not archived, so that part of the world is missing."
                notes.append(BriefingEntry(episode, text, episode))
        return notes


def _list_branch_tips(episodes: list[Any]) -> list[str]:
    """List the sequels that have no sequel, if any episode has two."""
    parents = [row["parent"] for row in episodes if row["parent"]]
    if len(unique := set(parents)) == len(parents):
        return []
    return [row["id"] for row in episodes if row["parent"] and row["id"] not in unique]


def _deduplicate_rows(rows: Iterable[StateRow]) -> list[StateRow]:
    """Keep the first of the rows that several branches have for one wording or one entity."""
    unique: dict[object, StateRow] = {}
    for row in rows:
        unique.setdefault(row.key or row.entity or row.id, row)
    return list(unique.values())
