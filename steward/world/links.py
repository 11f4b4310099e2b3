"""Links an episode's items to those of other episodes.

Only a statement or a person's decision ends an item. Whatever rests on similarity is a proposal.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from math import log

from steward.index.catalog import Catalog, Row
from steward.index.items import STORY_KINDS, IndexedItem
from steward.index.positions import EpisodeInput
from steward.index.recap import split_sentences
from steward.index.world_state import MAX_POSTINGS, Basis, Decision, StateLink, StateRow, StateWriter, WorldView
from steward.model.values import normalize_name
from steward.model.words import normalize_text
from steward.world.conflicts import compute_similarity, find_conflict, have_different_names
from steward.world.statements import Statement, parse_statement
lazy from steward.model.citations import strip_citations

# The similarity from which one statement may restate another.
PROPOSAL_THRESHOLD = 0.6
MAX_CANDIDATES = 12
# Kinds with the same prefix are compared with each other.
TERM_PREFIXES = {"fact": "f", "rule": "f", "promise": "p", "contradiction": "c", "event": "e"}
_CITATION = re.compile(r"\b\w[\w.-]*:(?:[A-Z]{1,4}-?\d+|[a-z]{1,2}-[0-9a-f]{8})\b")

type PendingLink = tuple[str, StateRow, Basis]


def resolve_citation(catalog: Catalog, episode: EpisodeInput, citation: str) -> tuple[Row | None, str]:
    """Split `<episode>:<id>`. The name that `episode` gives its parent always means that parent."""
    name, _, cited_id = citation.rpartition(":")
    is_parent = episode.parent and normalize_name(name) == episode.parent_key
    return catalog.resolve_episode(episode.parent if is_parent else name), cited_id


def remove_citations(text: str) -> str:
    citations = _CITATION.findall(text)[:50] if ":" in text else []
    return strip_citations(text, citations) if citations else text


def parse_text(text: str) -> Statement:
    return parse_statement(remove_citations(text))


def list_terms(kind: str, statement: Statement) -> list[str]:
    return [f"{TERM_PREFIXES[kind]}:{term}" for term in sorted(statement.terms)] if kind in TERM_PREFIXES else []


def restrict_relation(relation: str, target: StateRow) -> str:
    """Return `relation`, or "mentions" if no entry can end `target` in that way. No entry ends a boundary."""
    allowed = {"settles": ("promise", "contradiction"), "replaces": STORY_KINDS}.get(relation, (target.kind,))
    return relation if target.kind in allowed else "mentions"


def select_cited_row(view: WorldView, episode: str, cited_id: str, kind: str | None) -> StateRow | None:
    """An id is unique only within a kind, so a citation means its own `kind` where there is a choice."""
    return max(view.list_cited_rows(episode, cited_id), key=lambda row: (row.kind == kind, -row.id), default=None)


class Linker:
    """Finds the links of one episode. Its statements must not be inserted yet, so they are not linked to each other."""

    def __init__(self, episode: EpisodeInput, writer: StateWriter) -> None:
        self.episode, self.writer, self._list_postings = episode, writer, cache(writer.list_postings)
        self._is_world_empty = not writer.has_earlier_episodes()

    def find_stated_links(self, item: IndexedItem) -> tuple[list[PendingLink], list[tuple[str, str]]]:
        """Return the links that `item` states, and the (relation, citation) pairs whose target is not applied yet."""
        links: list[PendingLink] = []
        unresolved = []
        # Without a verb, a payoff settles what it cites, and a changed fact replaces the only item that it cites.
        is_change = item.changed and len(item.citations) == 1
        default = "settles" if item.closed else "replaces" if is_change else "mentions"
        for citation, stated in item.citations.items():
            owner, cited_id = resolve_citation(self.writer.catalog, self.episode, citation)
            if owner and owner["id"] == self.episode.id:
                continue
            if owner and (target := select_cited_row(self.writer, owner["id"], cited_id, item.kind)):
                is_other_kind = not stated and target.kind != item.kind
                links.append(
                    (restrict_relation("mentions" if is_other_kind else stated or default, target), target, "stated")
                )
                if item.changed and not stated and not is_change and target.kind == "fact":
                    links.append(("replaces", target, "proposal"))
            elif stated or item.closed:
                unresolved.append((stated or default, citation))
        return links, unresolved

    def find_implied_links(self, item: IndexedItem, stated: list[PendingLink]) -> list[PendingLink]:
        """Return the links that follow from the wording of `item`, besides its `stated` ones."""
        if item.withheld or self._is_world_empty:
            return []
        ended = {target.id for relation, target, basis in stated if relation in ("replaces", "settles")}
        same, old = (self._find_identical(item.kind, text) for text in (item.text, item.previous))
        if item.closed:
            return [("settles", row, "identical") for row in filter(None, (same, old)) if row.id not in ended]
        links: list[PendingLink] = []
        if item.changed and old and old != same and old.id not in ended:
            links.append(("replaces", old, "stated"))
        if same and same.id not in ended:
            return [*links, ("confirms", same, "identical")]
        if item.kind == "style" and (row := self._find_same_label(item)):
            links.append(("replaces", row, "update"))
        if item.kind in TERM_PREFIXES and item.kind != "event":
            linked = {target.id for relation, target, _ in [*stated, *links] if relation != "mentions"}
            links += self._compare_item(item, linked, is_resolved=bool(ended or links))
        return links

    def _find_identical(self, kind: str, text: str | None) -> StateRow | None:
        return self.writer.find_row(key=normalize_text(text) or text, kind=kind) if text else None

    def _find_same_label(self, item: IndexedItem) -> StateRow | None:
        """Find the style note, such as "Tense: past", that has the same label as `item`."""
        label, colon, _ = item.text.partition(": ")
        rows = islice(self.writer.iter_rows(kind="style"), 100) if colon else ()
        return next((row for row in rows if row.text.casefold().startswith(f"{label}: ".casefold())), None)

    def _list_candidates(self, terms: list[str]) -> list[StateRow]:
        """List the rows that hold and share the most and the rarest of `terms`."""
        votes: dict[int, float] = {}
        for term in terms:
            postings = self._list_postings(term)
            weight = compute_rarity(len(postings))
            for row_id in postings:
                votes[row_id] = votes.get(row_id, 0) + weight
        return self.writer.list_rows(sorted(votes, key=lambda row_id: (-votes[row_id], -row_id))[:MAX_CANDIDATES])

    def _compare_item(self, item: IndexedItem, linked: set[int], is_resolved: bool) -> Iterator[PendingLink]:
        """Yield conflicts and restatements. `is_resolved` means that `item` already names what it ends."""
        statement, previous = parse_text(item.text), parse_text(item.previous or "")
        # A change entry goes on to give its rationale, which often repeats the old value.
        claim = parse_text(next(iter(split_sentences(item.text)), "")) if item.changed else statement
        terms = sorted({*list_terms(item.kind, statement), *list_terms(item.kind, previous)})
        rows = (row for row in self._list_candidates(terms) if row.id not in linked and _shares_terms(row, terms))
        candidates = {row: parse_text(row.text) for row in rows}
        conflicts = [row for row, other in candidates.items() if row.kind != "promise" and find_conflict(claim, other)]
        if item.changed and not is_resolved:
            identified = [row for row in candidates if _is_quoted(row.text, item.previous or "")] or [
                row for row in conflicts if _is_restated(candidates[row], statement) and not item.previous
            ]
            if len(identified) == 1:
                yield "replaces", identified[0], "stated"
                conflicts, is_resolved = [row for row in conflicts if row != identified[0]], True
        yield from (("conflicts", row, "proposal") for row in conflicts)
        scores = {
            row: max(compute_similarity(other, claim), compute_similarity(other, previous))
            for row, other in candidates.items()
            if not have_different_names(claim, other)
        }
        best = max(scores, key=scores.__getitem__, default=None)
        # A change entry is known to change something, so less similarity is enough to propose what.
        if best and not (is_resolved or conflicts) and scores[best] >= PROPOSAL_THRESHOLD / (1 + item.changed):
            yield "confirms" if scores[best] == 1 and not item.changed else "replaces", best, "proposal"

    def propose_settlements(self, payoffs: list[IndexedItem], ended: set[int]) -> Iterator[tuple[str, StateRow]]:
        """Pair the id of each of `payoffs` with the open promise that it most likely settles, best pairs first."""
        facts = [parse_text(item.text).terms for item in self.episode.items if item.kind == "fact"] if payoffs else []
        facts_by_term: dict[str, list[frozenset[str]]] = {}
        for terms in facts:
            for term in terms:
                facts_by_term.setdefault(term, []).append(terms)
        recent = list(islice(self.writer.iter_rows(kind="promise"), MAX_CANDIDATES)) if payoffs else []
        scored = []
        for number, payoff in enumerate(payoffs):
            own_terms = parse_text(payoff.text).terms
            # A payoff often shares no word with its promise, but a fact of the same episode shares words with both.
            bridges = (
                terms
                for term in own_terms
                if len(term_facts := facts_by_term.get(term, [])) <= 3
                for terms in term_facts
            )
            weights = {term: 0.3 for terms in bridges for term in terms} | dict.fromkeys(own_terms, 1.0)
            for row in dict.fromkeys([*self._list_candidates([f"p:{term}" for term in sorted(own_terms)]), *recent]):
                score = sum(
                    _get_weight(term, weights) * compute_rarity(len(self._list_postings(f"p:{term}")))
                    for term in sorted(parse_text(row.text).terms)
                )
                scored += [(-score, number, row)] * (row.id not in ended)
        ties = Counter(entry[:2] for entry in scored)
        matched: dict[int, list[float]] = {}
        linked_row_ids: set[int] = set()
        for score, number, row in sorted(scored, key=lambda entry: (*entry[:2], -entry[2].id)):
            # With no word in common, one of the last two open promises is proposed. A payoff that is still worded as
            # a promise would repeat the words of an inherited one, so it is this episode's own.
            is_last = sum(other.id not in linked_row_ids and other.id not in ended for other in recent) <= 2
            is_plausible = score < 0 or (is_last and " will " not in payoffs[number].text)
            if is_plausible and row.id not in linked_row_ids and matched.setdefault(number, []) in ([], [score]):
                matched[number].append(score)  # Of promises that tie, the newest two are proposed.
                if score < 0 and ties[score, number] == 1:
                    linked_row_ids.add(row.id)
                yield payoffs[number].id, row

    def list_forward_links(self) -> Iterator[StateLink]:
        """Yield the links that episodes applied earlier state to this one."""
        for source, relation, name, cited_id in self.writer.list_forward_links(self.episode.id):
            owner = self.writer.catalog.resolve_episode(name)
            is_cited = owner and owner["id"] == self.episode.id != source.episode
            if is_cited and (target := select_cited_row(self.writer, self.episode.id, cited_id, source.kind)):
                yield StateLink(source, restrict_relation(relation, target), target, "stated")


def apply_decisions(view: WorldView, links: list[StateLink], decisions: list[Decision]) -> list[StateLink]:
    """Replace the `links` between two items with the newest decision about them."""
    decided = {}
    for decision in decisions:
        source = select_cited_row(view, decision.episode, decision.item, None)
        target = select_cited_row(view, decision.other_episode, decision.other_item, source and source.kind)
        if source and target and source != target:
            decided[frozenset((source.reference, target.reference))] = StateLink(
                source, decision.relation, target, "decision"
            )
    payoffs = {link.source.id for link in decided.values() if link.relation == "settles"}
    retained = [
        link
        for link in links
        if frozenset((link.source.reference, link.target.reference)) not in decided
        and not (link.basis == "proposal" and link.source.id in payoffs)
    ]
    return [*retained, *decided.values()]


def _shares_terms(row: StateRow, terms: list[str]) -> bool:
    """Return whether a third of the shorter list is in the other, which spares parsing most candidates."""
    own_terms = json.loads(row.terms or "[]")
    return 3 * len(set(own_terms).intersection(terms)) >= min(len(own_terms), len(terms))


def compute_rarity(posting_count: int) -> float:
    return log(2 * MAX_POSTINGS / max(posting_count, 1))


def _get_weight(term: str, weights: dict[str, float]) -> float:
    """Return the weight of `term`, or less for a compound of it, such as "logbook" for "log"."""
    compounds = (weight * 0.7 for other, weight in weights.items() if len(term) > 2 and other.startswith(term))
    return weights.get(term) or max(compounds, default=0)


def _is_quoted(old_text: str, previous_text: str) -> bool:
    """Return whether the previous value of a change entry has `old_text` whole, or only words of it."""
    old, previous = parse_text(old_text), parse_text(previous_text)
    is_whole = len(old.terms) >= 3 and f" {normalize_text(old_text)} " in f" {normalize_text(previous_text)} "
    return is_whole or (
        len(previous.terms) >= 2 and previous.terms <= old.terms and previous.negated_terms == old.negated_terms
    )


def _is_restated(old: Statement, entry: Statement) -> bool:
    """Return whether `entry` has every word of `old` that is not a value."""
    return {token.term for token in old.tokens if not token.dimension} <= entry.terms
