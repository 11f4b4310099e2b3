"""Detection of a close retelling: a passage that shares several rare terms or names with one protected passage."""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, compress
from operator import countOf
from typing import NamedTuple

lazy from Stemmer import Stemmer

from steward.model.words import normalize_word
from steward.policy.wording import get_common_words, tokenize_text

# The key and label of a protection, and the term's index and kind among that protection's terms.
type TermPosition = tuple[str, str, int, int]

MIN_TERM_COUNT = 4
# A term that is capitalized only at the start of a sentence may be a name or an ordinary word.
_ORDINARY, _NAME, _AMBIGUOUS = range(3)
_WEIGHTS, _MIN_SCORE = (1, 2, 1), 6
# A sequel may share every name with a source.
_MIN_ORDINARY_COUNT = 2
# A passage of the source and of the story, in terms.
SOURCE_SPAN, _STORY_SPAN = 12, 24
# A term that is more frequent is the subject of its text, and does not identify a passage.
_MAX_SOURCE_COUNT, _MAX_NAME_COUNT, _MAX_STORY_COUNT = 6, 24, 12
_CAPITALIZED = re.compile(r" (?=[^\W\d_a-z])(?<=[\w,;] )(\w\w+)")


class Retelling(NamedTuple):
    # The index of a text, and the indexes of the first and the last shared word in it.
    text_index: int
    first_word: int
    last_word: int
    label: str


@cache
def _get_stemmer() -> Callable[[str], str]:
    stem_word: Callable[[str], str] = Stemmer("english", 0).stemWord
    return stem_word


@lru_cache(maxsize=1 << 16)
def get_term(word: str) -> str:
    """Return the stem of a normalized `word`, or "" if it is common. Truncation serves the other languages."""
    if len(word) < 3 or word in get_common_words() or word.isdecimal():
        return ""
    stem = _get_stemmer()(word)
    return stem[:7] if get_common_words().isdisjoint((stem, stem + "e", stem[:-1] + "y")) else ""


def list_source_terms(text: str) -> list[tuple[str, int, int]]:
    """Return the stem, the index and the kind of each rare term and name in `text`."""
    terms = list(filter(None, map(get_term, tokenize_text(text))))
    counts = Counter(terms)
    names = {get_term(normalize_word(word)) for word in set(_CAPITALIZED.findall(text)) if word.istitle()}
    chunks = (chunk for chunk in set(text.split()) if chunk == chunk.lower())
    ordinary = {get_term(word) for word in tokenize_text(" ".join(chunks))}
    return [
        (term, index, _NAME if term in names else _ORDINARY if term in ordinary else _AMBIGUOUS)
        for index, term in enumerate(terms)
        if counts[term] <= (_MAX_NAME_COUNT if term in names else _MAX_SOURCE_COUNT)
    ]


def find_retellings(
    texts: Sequence[Sequence[str]], find_terms: Callable[[Collection[str]], Mapping[str, Sequence[TermPosition]]]
) -> Iterator[Retelling]:
    """Yield the retellings in `texts`, which are the words of the parts of one story."""
    term_lists = [list(map(get_term, words)) for words in texts]
    counts = Counter(chain.from_iterable(term_lists))
    positions = find_terms([term for term, count in counts.items() if term and count <= _MAX_STORY_COUNT])
    # Any `SOURCE_SPAN` consecutive terms lie within one of these overlapping buckets.
    buckets = {
        term: {hash((key, index // SOURCE_SPAN - offset)) for key, _, index, _ in source_terms for offset in (0, 1)}
        for term, source_terms in positions.items()
    }
    for text_index, terms in enumerate(term_lists if buckets else []):
        indexes = list(compress(range(len(terms)), terms))
        for start in range(0, len(indexes), _STORY_SPAN // 2):
            window = {terms[index]: index for index in indexes[start : start + _STORY_SPAN] if terms[index] in buckets}
            votes = sorted(chain.from_iterable(map(buckets.__getitem__, window)))
            # In sorted order, a bucket with enough votes equals the one `MIN_TERM_COUNT - 1` positions later.
            is_candidate = any(map(operator.eq, votes, votes[MIN_TERM_COUNT - 1 :], strict=False))
            if is_candidate and (match := _match_window(window, positions)):
                shared = [window[term] for term in match[1]]
                yield Retelling(text_index, min(shared), max(shared), match[0])


def _match_window(
    window: Collection[str], positions: Mapping[str, Sequence[TermPosition]]
) -> tuple[str, Collection[str]] | None:
    """Return the label and the shared terms of a protected passage that scores at least `_MIN_SCORE`."""
    by_source: dict[tuple[str, str], list[tuple[int, str, int]]] = defaultdict(list)
    for term in window:
        for key, label, index, kind in positions[term]:
            by_source[key, label].append((index, term, kind))
    for (_, label), source_terms in by_source.items():
        source_terms.sort()
        for start, (first, _, _) in enumerate(source_terms):
            span = source_terms[start : start + SOURCE_SPAN]
            kinds = {term: kind for index, term, kind in span if index < first + SOURCE_SPAN}
            score, ordinary_count = sum(_WEIGHTS[kind] for kind in kinds.values()), countOf(kinds.values(), _ORDINARY)
            if len(kinds) >= MIN_TERM_COUNT and score >= _MIN_SCORE and ordinary_count >= _MIN_ORDINARY_COUNT:
                return label, kinds
    return None
