"""Finds, with the `models` extra, the claims of an episode that contradict the canon. The result is only a proposal."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

lazy import numpy

from steward.index.items import Chapter
from steward.index.world_state import StateRow, WorldView, list_decisions
from steward.inference.models import Models
from steward.world.claims import Claim, ClaimReader
from steward.world.frames import can_both_hold
from steward.world.statements import parse_statement

# The entailment model often calls unrelated statements about one entity a contradiction. So the statements, without
# their names, must also be similar: more so for narration and for the fragments of a description.
_MIN_SIMILARITY, _MIN_FRAGMENT_SIMILARITY = 0.13, 0.3
_NAME = re.compile(r"(?:\b[Tt]he )?\b(?!(?:No|Nobody|Never|Only|It|Both)\b)[A-ZÀ-Þ]\w+(?:['’]s)? ?")
# The probability of a contradiction that the weaker direction needs. Narration is about one moment, and needs more.
_MIN_CONTRADICTION, _MIN_STORY_CONTRADICTION = 0.3, 0.95
_POSSESSOR = re.compile(r"(\b(?:is|are|was|were) .*?)(?:[A-ZÀ-Þ]\w+ )*[A-ZÀ-Þ]\w+['’]s (?=\w+ [A-ZÀ-Þ])")
_NEIGHBOUR_COUNT = 3
# Entailment is slow, so each chapter gets a number of comparisons by its length.
_WORDS_PER_COMPARISON, _MIN_COMPARISONS = 300, 8


class Comparison(NamedTuple):
    """What the models need, read from the index beforehand, so that no transaction is open while they run."""

    claims: list[Claim]
    canon: list[Claim]
    # The (source, target) references that a statement, a rule or a person has already related.
    linked: set[tuple[str, str]]
    # Chapter file -> the number of its comparisons.
    budgets: Counter[str | None]


def prepare_comparison(
    view: WorldView, episode: str, position: int, load_chapters: Callable[[], list[Chapter]]
) -> Comparison:
    reader = ClaimReader(view)
    state = reader.list_state_claims()
    # Narration is also compared with its own episode's descriptions, which hold throughout it.
    canon = [claim for claim in state if claim.row.episode != episode or claim.row.kind == "attribute"]
    claims = [claim for claim in state if claim.row.episode == episode]
    chapters = load_chapters() if canon else []
    claims += reader.iter_story_claims(episode, chapters)
    links = (link for link in view.list_links(position) if link.relation == "conflicts" or link.basis != "proposal")
    linked = {(link.source.reference, link.target.reference) for link in links if link.relation != "mentions"}
    for decision in list_decisions(view.catalog, episode):
        pair = f"{decision.episode}:{decision.item}", f"{decision.other_episode}:{decision.other_item}"
        linked |= {pair, (pair[1], pair[0])}
    budgets = {file: max(_MIN_COMPARISONS, len(text.split()) // _WORDS_PER_COMPARISON) for file, text in chapters}
    return Comparison(claims, canon, linked, Counter[str | None](budgets))


def find_model_conflicts(comparison: Comparison, models: Models, language: str) -> list[tuple[StateRow, StateRow]]:
    """Return each (row of the episode, row of the canon) that contradict each other in both directions."""
    pairs, budgets = [], comparison.budgets.copy()
    for _, claim, other in sorted(_find_similar_pairs(comparison, models, language), key=lambda pair: -pair[0]):
        if claim.row.kind != "passage" or budgets[claim.row.file] > 0:
            budgets[claim.row.file] -= claim.row.kind == "passage"
            pairs.append((claim, other))
    for is_reversed in (False, True):
        texts = [(a.text, b.text) if is_reversed else (b.text, a.text) for a, b in pairs]
        pairs = [
            (claim, other)
            for (claim, other), result in zip(pairs, models.classify_pairs(texts, language), strict=True)
            if result.contradiction >= (_MIN_STORY_CONTRADICTION if claim.row.kind == "passage" else _MIN_CONTRADICTION)
        ]
    return list({(a.row.item, b.row.reference): (a.row, b.row) for a, b in pairs}.values())


def _find_similar_pairs(comparison: Comparison, models: Models, language: str) -> Iterator[tuple[float, Claim, Claim]]:
    """Yield each claim with the most similar canon claims about the same entity, unless both can hold."""
    by_subject, by_term = defaultdict(set), defaultdict(set)
    for index, other in enumerate(comparison.canon):
        subjects, terms = _list_terms(other.text)
        for term in subjects:
            by_subject[term].add(index)
        for term in terms:
            by_term[term].add(index)
    candidates = []
    for claim in comparison.claims:
        subjects, terms = _list_terms(claim.text)
        indexes = {index for term in terms for index in by_subject.get(term, ())}
        if claim.row.kind != "passage":  # The first word of narration is often no entity.
            indexes |= {index for term in subjects for index in by_term.get(term, ())}
            indexes = {index for index in indexes if _is_comparable(claim.row, comparison.canon[index].row)}
        if indexes:
            candidates.append((claim, sorted(indexes)))
    if not candidates:
        return
    canon_vectors = models.embed_texts([_NAME.sub("", other.text) for other in comparison.canon], language)
    vectors = models.embed_texts([_NAME.sub("", claim.text) for claim, _ in candidates], language)
    for (claim, ordered), vector in zip(candidates, vectors, strict=True):
        similarities = canon_vectors[ordered] @ vector
        for best in numpy.argsort(-similarities, kind="stable")[:_NEIGHBOUR_COUNT]:
            other = comparison.canon[ordered[best]]
            are_facts = {claim.row.kind, other.row.kind} <= {"fact", "rule"}
            threshold = _MIN_SIMILARITY if are_facts else _MIN_FRAGMENT_SIMILARITY
            is_new = (claim.row.reference, other.row.reference) not in comparison.linked
            if similarities[best] >= threshold and is_new and not can_both_hold(other.text, claim.text):
                yield float(similarities[best]), claim, other


def _is_comparable(row: StateRow, other: StateRow) -> bool:
    """An episode's items are not compared with each other, nor the descriptions of two entities."""
    return row.episode != other.episode and (not row.kind == other.kind == "attribute" or row.entity == other.entity)


def _list_terms(text: str) -> tuple[set[str], set[str]]:
    """Return the terms of the names and the first content word of `text`, and all its terms.

    The possessor of a named person, as in "The bell was for Ilse's grandson Perrin", is not what the text is about.
    """
    remaining_tokens = parse_statement(_POSSESSOR.sub(r"\1", text)).tokens
    return {token.term for index, token in enumerate(remaining_tokens) if token.is_name or not index}, {
        t.term for t in remaining_tokens
    }
