"""Finds protected material in text and files, in time that is linear in the text."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import compress, count
from typing import Literal, NamedTuple
lazy from urllib.parse import quote

from steward.model.base import WITHHELD
from steward.model.words import WORD
from steward.policy.fingerprints import (
    ARTICLES,
    FILE,
    PHRASE,
    SOURCE,
    TITLE,
    FingerprintStore,
    create_start_ngram,
    get_title_words,
)
from steward.policy.protection import hash_name
from steward.policy.terms import TermPosition, find_retellings
from steward.policy.wording import (
    NGRAM_LENGTH,
    QUOTATION,
    QUOTED_NGRAM_LENGTH,
    Ngram,
    get_common_words,
    iter_ngrams,
    list_variants,
    tokenize_text,
)
lazy from steward.extraction.fingerprints import compute_fingerprints, is_same_image

# Every protected n-gram contains a short n-gram that starts at a multiple of this stride.
_STRIDE = NGRAM_LENGTH - QUOTED_NGRAM_LENGTH + 1

# "story" matches n-grams and short phrases. "label" adds shorter n-grams inside quotation marks, and protected paths.
# "notes" adds the titles of protected sources, which a story and its own title may use.
type MatchMode = Literal["story", "label", "notes"]
# The index of a word sequence, the start and the end of a match in it, and the protection's label.
type _Match = tuple[int, int, int, str]


class Passage(NamedTuple):
    start: int
    end: int
    label: str


class _Segment(NamedTuple):
    """A variant of the text at `text_index`, or a quotation that starts at `offset` in it."""

    text_index: int
    offset: int
    text: str


class ProtectedTextMatcher:
    """Matches against the union of `stores`. Methods take many texts, because each lookup may be a query."""

    def __init__(
        self,
        stores: Iterable[FingerprintStore] = (),
        protected_names: Collection[str] = (),
        path_pattern: re.Pattern[str] | None = None,
    ) -> None:
        """`protected_names` has the name hashes of the titles and paths that any version of one episode protects."""
        self.stores, self.protected_names, self.path_pattern = tuple(stores), protected_names, path_pattern

    def with_paths(self, protected_paths: Collection[str], all_paths: Iterable[str]) -> ProtectedTextMatcher:
        """Return a matcher that also matches one workspace's `protected_paths`, and their unambiguous base names."""
        if not protected_paths:
            return self
        open_names = {posixpath.basename(path) for path in all_paths if path not in protected_paths}
        names = {name for name in map(posixpath.basename, protected_paths) if "." in name} - open_names
        spellings = {spelling for path in (*protected_paths, *names) for spelling in (path, quote(path))}
        alternatives = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        pattern = re.compile(rf"(?i)(?<![\w-])(?:{alternatives})(?![\w-])")
        return ProtectedTextMatcher(self.stores, self.protected_names, pattern)

    def redact_texts(self, texts: Iterable[str], mode: MatchMode = "notes") -> dict[str, str]:
        """Map each of `texts` that has a protected passage to its redacted form."""
        distinct = list(set(texts))
        passages = zip(distinct, self.find_passages(distinct, mode), strict=True)
        return {text: cut_passages(text, spans) for text, spans in passages if spans}

    def redact_text(self, text: str, mode: MatchMode = "label") -> str:
        return self.redact_texts([text], mode).get(text, text)

    def find_passages(self, texts: Sequence[str], mode: MatchMode = "story") -> list[list[Passage]]:
        """Return the protected spans of each of `texts`."""
        pattern = self.path_pattern if mode != "story" else None
        passage_lists = [
            [Passage(*match.span(), "") for match in pattern.finditer(text)] if pattern else [] for text in texts
        ]
        if not self.stores:
            return passage_lists
        segments = [_Segment(index, 0, part) for index, text in enumerate(texts) for part in list_variants(text)]
        sequences = [tokenize_text(segment.text) for segment in segments]
        matches = [*self._match_ngrams(sequences), *self._match_phrases(sequences, PHRASE)]
        matches += self._match_titles(sequences) if mode == "notes" else []
        if mode != "story":
            quoted = [_Segment(s.text_index, m.start(), m[0]) for s in segments for m in QUOTATION.finditer(s.text)]
            sequences += [tokenize_text(segment.text) for segment in quoted]
            starts = ((n, i) for n in range(len(segments), len(sequences)) for i in range(len(sequences[n])))
            matches += self._match_at(sequences, starts, [QUOTED_NGRAM_LENGTH])
            segments += quoted
        for index, start, end, label in matches:
            text_index, offset, text = segments[index]
            first, last = _list_word_spans(text)[start][0], _list_word_spans(text)[end - 1][1]
            # A name that is also a common word, such as Hope, matches only where it is capitalized.
            if end - start > 1 or not (text[first:last].islower() and sequences[index][start] in get_common_words()):
                passage_lists[text_index].append(Passage(offset + first, offset + last, label))
        return list(map(_merge_passages, passage_lists))

    def find_retellings(self, texts: Sequence[str]) -> list[list[Passage]]:
        """Return, for each of `texts`, the spans that share several rare terms with one protected passage."""
        passage_lists: list[list[Passage]] = [[] for _ in texts]
        sequences = list(map(tokenize_text, texts)) if self.stores else []
        for index, first, last, label in find_retellings(sequences, self._find_terms):
            spans = _list_word_spans(texts[index])
            passage_lists[index].append(Passage(spans[first][0], spans[last][1], label))
        return list(map(_merge_passages, passage_lists))

    def find_protected_digests(self, digests: Iterable[str | None]) -> set[str]:
        return {digest for _, digest in self._find_ngrams({(FILE, digest) for digest in digests if digest})}

    def is_protected_name(self, title_or_path: str) -> bool:
        return bool(self.protected_names) and hash_name(title_or_path) in self.protected_names

    def is_protected_title(self, title: str) -> bool:
        return bool(self._find_ngrams([(SOURCE, *get_title_words(title))]))

    def contains_protected_image(self, read_data: Callable[[], bytes]) -> bool:
        """Return True if the data is a protected picture in any encoding, or has one in a data URI."""
        protected = [image for store in self.stores for image in store.list_images()]
        images = compute_fingerprints(read_data()) if protected else []
        return any(is_same_image(image, other) for image in images for other in protected)

    def _find_ngrams(self, ngrams: Collection[Ngram]) -> dict[Ngram, str]:
        stores = reversed(self.stores) if ngrams else ()
        return {ngram: label for store in stores for ngram, label in store.find_ngrams(ngrams).items()}

    def _find_terms(self, terms: Collection[str]) -> dict[str, list[TermPosition]]:
        term_positions: dict[str, list[TermPosition]] = {}
        for store in self.stores:
            for term, positions in store.find_terms(terms).items():
                term_positions.setdefault(term, []).extend(positions)
        return term_positions

    def _match_at(
        self, sequences: Sequence[Ngram], starts: Iterable[tuple[int, int]], lengths: Sequence[int], tag: Ngram = ()
    ) -> list[_Match]:
        """Look up the n-grams of each of `lengths` at `starts`, which are (sequence index, word index) pairs."""
        candidates = [
            (index, start, start + length, tag + sequences[index][start : start + length])
            for index, start in starts
            for length in lengths
            if 0 <= start <= len(sequences[index]) - length
        ]
        labels = self._find_ngrams({candidate[3] for candidate in candidates})
        return [(index, start, end, labels[ngram]) for index, start, end, ngram in candidates if ngram in labels]

    def _match_ngrams(self, sequences: Sequence[Ngram]) -> list[_Match]:
        samples = [list(iter_ngrams(words, QUOTED_NGRAM_LENGTH, _STRIDE)) for words in sequences]
        labels = self._find_ngrams(set().union(*samples))
        starts = (
            (index, number * _STRIDE - shift)
            for index, ngrams in enumerate(samples)
            for number in compress(count(), map(labels.__contains__, ngrams))
            for shift in range(_STRIDE)
        )
        return self._match_at(sequences, starts, [NGRAM_LENGTH])

    def _match_phrases(self, sequences: Sequence[Ngram], tag: str) -> list[_Match]:
        """Look up a phrase only where its first word, and then its first two words, may start one."""
        vocabulary = set().union(*sequences) if self._find_ngrams([(tag,)]) else set()
        if not (first_words := {word for (word,) in self._filter_prefixes(zip(vocabulary), tag)}):
            return []
        starts: dict[Ngram, list[tuple[int, int]]] = defaultdict(list)
        for index, words in enumerate(sequences):
            for start in compress(count(), map(first_words.__contains__, words)):
                starts[words[start : start + 2]].append((index, start))
        single_words = {word for _, word in self._find_ngrams([(tag, word) for word in first_words])}
        pairs = self._filter_prefixes(starts, tag)
        candidates = (start for pair in starts if pair in pairs or pair[0] in single_words for start in starts[pair])
        return self._match_at(sequences, candidates, range(1, NGRAM_LENGTH), (tag,))

    def _filter_prefixes(self, prefixes: Iterable[Ngram], tag: str) -> set[Ngram]:
        start_ngrams = {prefix: create_start_ngram(tag, prefix) for prefix in prefixes}
        labels = self._find_ngrams(set(start_ngrams.values()))
        return {prefix for prefix, ngram in start_ngrams.items() if ngram in labels}

    def _match_titles(self, sequences: Sequence[Ngram]) -> Iterator[_Match]:
        stripped = [tuple(word for word in words if word not in ARTICLES) for words in sequences]
        for index, start, end, label in self._match_phrases(stripped, TITLE):
            content_positions = [position for position, word in enumerate(sequences[index]) if word not in ARTICLES]
            yield index, content_positions[start], content_positions[end - 1] + 1, label


def cut_passages(text: str, passages: Iterable[Passage]) -> str:
    """Replace each of `passages` with a mark. Line breaks stay, so that line numbers do not change."""
    parts, offset = [], 0
    for start, end, _ in _merge_passages(passages):
        parts += [text[offset:start], f"[{WITHHELD}]", "\n" * text.count("\n", start, end)]
        offset = end
    return "".join([*parts, text[offset:]])


@lru_cache(maxsize=8)
def _list_word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in WORD.finditer(text)]


def _merge_passages(passages: Iterable[Passage]) -> list[Passage]:
    merged: list[Passage] = []
    for passage in sorted(passages):
        if merged and passage.start <= merged[-1].end + 2:
            merged[-1] = merged[-1]._replace(end=max(passage.end, merged[-1].end))
        else:
            merged.append(passage)
    return merged
