"""Scores the passages that match a query.

The weights were fitted by softmax regression on FairytaleQA's validation split, and rounded.
"""

import heapq
import math
from collections import defaultdict
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

from steward.index.catalog import Catalog
from steward.index.search.passages import SLOT_BITS
from steward.index.search.query import Aliases, Keyword, Query, parse_query
from steward.index.search.retrieval import Postings, Scope, StoredPassage, list_partitions, load_passages, read_postings
from steward.index.search.terms import SENTENCE_END, get_analyzer

_MIN_CANDIDATES = 80
# BM25's parameters. A passage's length is in words.
_K1, _B, _TYPICAL_LENGTH = 1.2, 0.6, 150
# A word's density in an episode is smoothed as if the episode had this many more passages of the whole scope.
_SMOOTHING = 10
_RELATED_TERM_SHARE, _ALIAS_SHARE = 0.4, 0.8
_TAG_BONUS = 3


class Features(NamedTuple):
    bm25: float
    # The weight, within the episode, of the keywords in the best two consecutive sentences.
    window: float
    # The number of the query's word pairs that occur in order.
    pair_count: float
    # The weight of the keywords that only the preceding passage has.
    context: float
    # How frequent the keywords are in the episode.
    episode: float
    # For a passage with a tag that the question asks for: the weight and the share of the matched keywords.
    tag: float


WEIGHTS = Features(bm25=0.35, window=0.6, pair_count=0.6, context=0.35, episode=0.7, tag=0.7)


class Match(NamedTuple):
    score: float
    stored: StoredPassage
    # Term -> its weight, to select the snippet.
    term_weights: dict[str, float]

    def add_score(self, amount: float) -> Match:
        return self._replace(score=self.score + amount)


def search_passages(
    catalog: Catalog, text: str, scope: Scope, limit: int, aliases: Aliases = frozendict()
) -> list[Match]:
    """Return the best matches of `text` in each language of `scope`, best first. There may be more than `limit`."""
    matches = []
    for partition in list_partitions(catalog, scope):
        query = parse_query(text, get_analyzer(partition.language), aliases)
        postings = read_postings(catalog, scope, partition, query, limit)
        scorer = _Scorer(query, postings)
        for stored in load_passages(catalog, _select_candidates(query, postings, max(_MIN_CANDIDATES, 2 * limit))):
            matches.append(Match(scorer.score_passage(stored), stored, scorer.term_weights))
    return sorted(matches, key=lambda match: (-match.score, -(match.stored.id >> SLOT_BITS), match.stored.id))


def _select_candidates(query: Query, postings: dict[Keyword, Postings], count: int) -> list[int]:
    """Select by the summed weight of the matched keywords. A query of stop words must match in full."""
    weights: dict[int, float] = defaultdict(float)
    for keyword, (ids, weight, _, _) in postings.items():
        for passage_id in ids:
            weights[passage_id] += weight if keyword in query.keywords else _TAG_BONUS
    if not query.has_content_words:
        weights = {key: 0 for key in weights if all(key in postings[keyword].ids for keyword in query.keywords)}
    return [passage_id for _, passage_id in heapq.nlargest(count, zip(weights.values(), weights, strict=True))]


class _Scorer:
    def __init__(self, query: Query, postings: dict[Keyword, Postings]) -> None:
        self.query, self.postings = query, {keyword: postings[keyword] for keyword in query.keywords}
        self.pairs = set(pairwise(query.sequence))
        # Term -> (keyword, the share of its weight that the term earns).
        self.matches = {term: (k, _RELATED_TERM_SHARE) for k in query.keywords for term in k.related_terms}
        self.matches |= {term: (k, _ALIAS_SHARE) for k in query.keywords for term in k.alias_terms}
        self.matches |= {term: (k, 1) for k in (*query.sequence, *query.keywords) for term in k.terms}
        self.term_weights = {t: postings[k].weight * share for t, (k, share) in self.matches.items() if k in postings}
        self.match_position = cache(self._match_position)

    def _match_position(self, position: str) -> tuple[Keyword, float] | None:
        matches = [self.matches[term] for term in position.split("/") if term in self.matches]
        return max(matches, key=lambda match: (match[0] in self.postings, match[1]), default=None)

    def score_passage(self, stored: StoredPassage) -> float:
        features, coverage = self.compute_features(stored)
        score = math.sumprod(features, WEIGHTS)
        # A title answers only a query that consists of its words.
        return score * coverage**2 if stored.passage.kind == "title" else score

    def compute_features(self, stored: StoredPassage) -> tuple[Features, float]:
        """Return the features of a passage, and the share of the keywords that it matches."""
        text, _, tags = stored.terms.rpartition(SENTENCE_END)
        sentences = [list(map(self.match_position, sentence.split())) for sentence in text.split(SENTENCE_END)]
        shares = [dict(sorted(filter(None, sentence), key=lambda m: m[1])) for sentence in sentences if sentence]
        positions = list(chain.from_iterable(sentences))
        counts: dict[Keyword, float] = defaultdict(float)
        for keyword, share in filter(None, positions):
            counts[keyword] += share
        pairs = {(first[0], second[0]) for first, second in pairwise(positions) if first and second}
        length_factor = _K1 * (1 - _B + _B * len(positions) / _TYPICAL_LENGTH)
        bm25 = context = episode = 0.0
        local_weights = {}
        for keyword, (ids, weight, density, slot_counts) in self.postings.items():
            bm25 += weight * counts[keyword] * (_K1 + 1) / (counts[keyword] + length_factor)
            if slot_counts is not None:
                episode_count = slot_counts[stored.id >> SLOT_BITS]
                density = (episode_count + _SMOOTHING * density) / (stored.episode_size + _SMOOTHING)
                episode += weight * math.log1p(10 * density)
                if stored.passage.kind == "story" and not counts[keyword] and stored.id - 1 in ids:
                    context += weight
            local_weights[keyword] = -math.log(min(max(density, 0.02), 0.9))
        window = max(
            sum(weight * max(first.get(k, 0), second.get(k, 0)) for k, weight in local_weights.items())
            for first, second in pairwise([{}, *shares, {}])
        )
        coverage = sum(bool(counts[keyword]) for keyword in self.postings) / len(self.postings)
        tag = 0.0
        if not self.query.tags.isdisjoint(tags.split()):
            tag = _TAG_BONUS * coverage + sum(p.weight * min(counts[k], 1) for k, p in self.postings.items())
        return Features(bm25, window, len(pairs & self.pairs), context, episode, tag), coverage
