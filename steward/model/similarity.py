"""Finds the texts that are most similar to another, without comparing every pair."""

from collections import Counter, defaultdict
from typing import NamedTuple

from steward.model.words import split_words

# A word that more texts share does not distinguish them, so only its latest postings are read.
_MAX_POSTINGS = 50
_MAX_CANDIDATES = 8
_STOP_WORDS = frozenset(
    split_words(
        "a an the of to in on at by for from with and or is are was were be been will has have had it its his her "
        "their that this what who out up as le la les un une de des du et est au aux en que qui sera el los las "
        "una del y es al por se"
    )
)


class SimilarValue[T](NamedTuple):
    value: T
    # The shared content words, as a fraction of those of both texts, and of the shorter text.
    mutual: float
    contained: float


def extract_content_words(text: str) -> frozenset[str]:
    """Return an approximate stem of each word of `text` that is not a stop word."""
    return frozenset(w if w.isdecimal() else w.removesuffix("s")[:6] for w in split_words(text) if w not in _STOP_WORDS)


class SimilarityIndex[T]:
    def __init__(self) -> None:
        self._entries: list[tuple[frozenset[str], T]] = []
        self._postings: dict[str, list[int]] = defaultdict(list)

    def add_text(self, text: str, value: T) -> None:
        words = extract_content_words(text)
        for word in words:
            self._postings[word].append(len(self._entries))
        self._entries.append((words, value))

    def find_similar(self, text: str) -> list[SimilarValue[T]]:
        """Return the values of the most similar texts, best first."""
        words, matches = extract_content_words(text), []
        votes = Counter(index for word in sorted(words) for index in self._postings.get(word, [])[-_MAX_POSTINGS:])
        for index, _ in votes.most_common(_MAX_CANDIDATES):
            other, value = self._entries[index]
            shared_count, sizes = len(words & other), (len(words), len(other))
            matches.append(SimilarValue(value, 2 * shared_count / sum(sizes), shared_count / max(2, min(sizes))))
        return sorted(matches, key=lambda match: -match.mutual)
