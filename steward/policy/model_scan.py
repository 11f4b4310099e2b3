"""The consent checks that need the `models` extra: retellings in other words, and the speech in recordings."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy

from steward.extraction.text import MAX_DOCUMENT_BYTES, is_media_file
from steward.filesystem.snapshot import DirectorySnapshot
from steward.inference.models import Models, Vectors
from steward.model.memory import Source
from steward.model.sentences import SENTENCE
from steward.model.words import WORD
from steward.policy.fingerprints import Protection
from steward.policy.matcher import Passage

# Similarity finds the topic, and entailment then separates a retelling from other text on that topic.
_MIN_SIMILARITY, _MIN_ENTAILMENT = 0.5, 0.9
# A shorter sentence is entailed by chance.
_MIN_WORDS = 8
# Entailment is slow. It is tested for the sentences with the highest margin: one for each 500 words, and at least 200.
_WORDS_PER_COMPARISON, _MIN_COMPARISONS = 500, 200
# A retelling resembles one passage, while prose on the source's topic resembles many. So a sentence's margin is its
# highest similarity, less the mean of those with these ranks.
_BACKGROUND_RANKS = slice(4, 20)
_MAX_PREMISE_LENGTH = 450
_ROWS_PER_PRODUCT = 256


class _Segment(NamedTuple):
    """Consecutive sentences of the text with the index `owner`."""

    owner: int
    start: int
    end: int
    text: str
    word_count: int


def transcribe_recordings(source: Source, snapshot: DirectorySnapshot, models: Models) -> dict[str, str]:
    """Map each recording of `source` that Whisper transcribes reliably to its transcript."""
    paths = (p for p in source.files or [] if is_media_file(p) and 0 < snapshot.files[p].size <= MAX_DOCUMENT_BYTES)
    transcripts = {path: models.transcribe_audio(snapshot.read_bytes(path, MAX_DOCUMENT_BYTES)) for path in paths}
    return {path: transcript for path, transcript in transcripts.items() if transcript}


def find_model_retellings(
    texts: Sequence[str], protections: Sequence[Protection], models: Models, language: str
) -> list[list[Passage]]:
    """Return, for each of `texts`, the passages that a passage of one of `protections` entails."""
    sources = [(protection.label, text) for protection in protections for text in protection.texts]
    source_segments = list(_split_segments([text for _, text in sources]))
    segments = [s for s in _split_segments(texts) if s.word_count >= _MIN_WORDS] if source_segments else []
    passages: list[list[Passage]] = [[] for _ in texts]
    if not segments:
        return passages
    vectors, source_vectors = (_embed_segments(each, models, language) for each in (segments, source_segments))
    nearest, similarities, margins = _find_nearest(vectors, source_vectors)
    budgets = [
        max(len(text.split()) // _WORDS_PER_COMPARISON, math.ceil(_MIN_COMPARISONS / len(texts))) for text in texts
    ]
    candidates = []
    for index in numpy.argsort(-margins, kind="stable"):
        if similarities[index] > _MIN_SIMILARITY and budgets[segments[index].owner]:
            budgets[segments[index].owner] -= 1
            candidates.append((segments[index], int(nearest[index])))
    pairs = [(_build_premise(source_segments, index), segment.text) for segment, index in candidates]
    for (segment, index), result in zip(candidates, models.classify_pairs(pairs, language), strict=True):
        if result.entailment >= _MIN_ENTAILMENT:
            passages[segment.owner].append(
                Passage(segment.start, segment.end, sources[source_segments[index].owner][0])
            )
    return list(map(sorted, passages))


def _split_segments(texts: Sequence[str]) -> Iterator[_Segment]:
    """Yield each sentence of `_MIN_WORDS` words. A shorter one is joined within its paragraph, or to short ones."""
    for owner, text in enumerate(texts):
        runs: list[tuple[int, int, int]] = []
        for sentence in SENTENCE.finditer(text):
            if sentence[0].startswith("#"):
                continue
            start, end, word_count = *sentence.span(), len(WORD.findall(sentence[0]))
            if runs and runs[-1][2] < _MIN_WORDS:
                first, last, previous_count = runs[-1]
                if word_count < _MIN_WORDS or "\n\n" not in text[last:start]:
                    start, word_count = first, word_count + previous_count
                    runs.pop()
            runs.append((start, end, word_count))
        yield from (_Segment(owner, start, end, " ".join(text[start:end].split()), n) for start, end, n in runs)


def _embed_segments(segments: list[_Segment], models: Models, language: str) -> tuple[Vectors, Vectors]:
    """Return the vector of each segment, and the normalized sum of it and its neighbours in the same text."""
    vectors = models.embed_texts([segment.text for segment in segments], language)
    is_adjacent = (numpy.diff([segment.owner for segment in segments]) == 0)[:, None]
    contexts = vectors.copy()
    contexts[1:] += vectors[:-1] * is_adjacent
    contexts[:-1] += vectors[1:] * is_adjacent
    return vectors, contexts / numpy.linalg.norm(contexts, axis=1, keepdims=True)


def _find_nearest(story: tuple[Vectors, Vectors], source: tuple[Vectors, Vectors]) -> list[Vectors]:
    """Return the index, similarity and margin of each story segment's nearest source segment, alone or in context."""
    blocks = []
    for start in range(0, len(story[0]), _ROWS_PER_PRODUCT):
        vectors, contexts = (matrix[start : start + _ROWS_PER_PRODUCT] for matrix in story)
        sentence_similarity = numpy.maximum(vectors @ source[0].T, vectors @ source[1].T)
        scores = numpy.maximum(sentence_similarity, (sentence_similarity + contexts @ source[1].T) / 2)
        ranked = -numpy.sort(-scores, axis=1)
        background = ranked[:, _BACKGROUND_RANKS].sum(axis=1) / (_BACKGROUND_RANKS.stop - _BACKGROUND_RANKS.start)
        blocks.append((scores.argmax(axis=1), ranked[:, 0], ranked[:, 0] - background))
    return list(map(numpy.concatenate, zip(*blocks, strict=True)))


def _build_premise(segments: list[_Segment], index: int) -> str:
    """Return the segment `index` with as many of its neighbours as fit."""
    first = last = index
    for neighbour in (index - 1, index + 1, index - 2, index + 2):
        if 0 <= neighbour < len(segments) and segments[neighbour].owner == segments[index].owner:
            extended = segments[min(first, neighbour) : max(last, neighbour) + 1]
            if sum(len(segment.text) for segment in extended) <= _MAX_PREMISE_LENGTH:
                first, last = min(first, neighbour), max(last, neighbour)
    return " ".join(segment.text for segment in segments[first : last + 1])
