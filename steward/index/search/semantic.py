"""Adds the models' judgement to the lexical matches: sentence similarity, then reranking."""

import json
from itertools import accumulate
from typing import Any, NamedTuple

import numpy

from steward.index.catalog import Catalog
from steward.index.search.ranking import Match
from steward.index.search.retrieval import Scope, list_partitions, list_passages, load_passages
from steward.inference.models import Models
from steward.model.sentences import list_sentences

# Only the newest passages of a scope are embedded: about 3 million words. Older ones match lexically.
MAX_EMBEDDED_PASSAGES = 20_000
# A passage that shares no word with the query needs this cosine similarity.
_MIN_SIMILARITY = 0.35
_DENSE_CANDIDATES = 20
_RERANKED_COUNT = 5
_SIMILARITY_WEIGHT, _RERANKER_WEIGHT = 8, 1


class _SentenceIndex(NamedTuple):
    language: str
    ids: list[int]
    # The row in `vectors` of each passage's first sentence.
    starts: list[int]
    vectors: Any


# The indexes of the last scope that was searched, by a key that changes with every indexed or deleted episode.
_loaded_indexes: dict[str, list[_SentenceIndex]] = {}


def rescore_matches(catalog: Catalog, query: str, scope: Scope, matches: list[Match], models: Models) -> list[Match]:
    """Return `matches` and the passages that are similar to `query`, best first."""
    similarities: dict[int, float] = {}
    for language, ids, starts, vectors in _load_indexes(catalog, scope, models):
        sentence_scores = vectors @ models.embed_uncached([query], language)[0]
        similarities |= zip(ids, numpy.maximum.reduceat(sentence_scores, starts).tolist(), strict=True)
    nearest = sorted(similarities, key=similarities.__getitem__, reverse=True)[:_DENSE_CANDIDATES]
    added = {key for key in nearest if similarities[key] >= _MIN_SIMILARITY} - {match.stored.id for match in matches}
    matches = matches + [Match(0, stored, {}) for stored in load_passages(catalog, sorted(added))]
    matches = [m.add_score(_SIMILARITY_WEIGHT * similarities.get(m.stored.id, _MIN_SIMILARITY)) for m in matches]
    matches.sort(key=lambda match: -match.score)
    best, rest = matches[:_RERANKED_COUNT], matches[_RERANKED_COUNT:]
    if len(best) > 1 and all(match.stored.language == "en" for match in best):
        logits = models.rerank_texts(query, [" ".join(match.stored.passage.text.split()) for match in best])
        best = [m.add_score(_RERANKER_WEIGHT * (logit - min(logits))) for m, logit in zip(best, logits, strict=True)]
    return sorted(best, key=lambda match: -match.score) + rest


def _load_indexes(catalog: Catalog, scope: Scope, models: Models) -> list[_SentenceIndex]:
    revision = catalog.fetch_column(
        "SELECT digest FROM journal_position UNION ALL SELECT max(slot) FROM search_episodes"
    )
    key = json.dumps([str(catalog.home.root), revision, vars(scope), vars(models.settings)])
    if (indexes := _loaded_indexes.get(key)) is None:
        passages, indexes = list_passages(catalog, scope, MAX_EMBEDDED_PASSAGES), []
        for language, *_ in list_partitions(catalog, scope):
            sentences = {p.id: list_sentences(p.passage.text) or [""] for p in passages if p.language == language}
            if sentences:
                vectors = models.embed_texts([text for texts in sentences.values() for text in texts], language)
                starts = [0, *accumulate(map(len, sentences.values()))][:-1]
                indexes.append(_SentenceIndex(language, list(sentences), starts, vectors))
        _loaded_indexes.clear()
        _loaded_indexes[key] = indexes
    return indexes
