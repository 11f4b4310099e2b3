"""Parses a query into keywords. Nothing in a query is an operator."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from steward.index.search import lexicon
from steward.index.search.passages import TAG_PREFIX
from steward.index.search.terms import Analyzer, fold_word, split_script_runs, strip_clitics
from steward.model.words import WORD, normalize_text

# A normalized word of a name -> words of the entity's other names.
type Aliases = Mapping[str, Iterable[str]]


@dataclass(eq=False)
class Keyword:
    """One distinct word of a query. A passage with any of `terms` has the word."""

    terms: set[str]
    is_stop_word: bool
    # Other names of the entity, which select a passage too.
    alias_terms: set[str] = field(default_factory=set)
    # Terms that only add to the score of a selected passage.
    related_terms: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Query:
    # Each word in order, stop words included.
    sequence: list[Keyword]
    # The content words, or every word if there is none.
    keywords: list[Keyword]
    # The tags of the attributes and kinds that the question asks for.
    tags: set[str]

    @property
    def has_content_words(self) -> bool:
        return any(not keyword.is_stop_word for keyword in self.keywords)


def parse_query(text: str, analyzer: Analyzer, aliases: Aliases = frozendict()) -> Query:
    distinct: dict[str, Keyword] = {}
    sequence = []
    for word, terms, is_stop_word in _split_query(text, analyzer):
        keyword = distinct.setdefault(terms, Keyword(set(terms.split("/")), is_stop_word))
        keyword.is_stop_word &= is_stop_word
        keyword.related_terms = _map_related_terms(analyzer.language, analyzer.analyze_word).get(terms, set())
        other_names = aliases.get(normalize_text(word), ())
        keyword.alias_terms |= {
            term for name in other_names for term in analyzer.analyze_text(name).replace("/", " ").split()
        }
        sequence.append(keyword)
    keywords = [keyword for keyword in distinct.values() if not keyword.is_stop_word] or list(distinct.values())
    normalized = normalize_text(text)
    tags = {TAG_PREFIX + tag for tag, pattern in lexicon.QUESTION_PATTERNS.items() if re.search(pattern, normalized)}
    return Query(sequence, keywords, tags)


def _split_query(text: str, analyzer: Analyzer) -> Iterator[tuple[str, str, bool]]:
    """Yield (word, terms, whether it is a stop word)."""
    stop_words = _select_stop_words(text, analyzer.language)
    for part in text.split():
        for is_unspaced, words in split_script_runs(part):
            if not is_unspaced:
                for word in map(strip_clitics, words):
                    if terms := analyzer.analyze_word(word):
                        yield word, terms, fold_word(word) in stop_words
                continue
            # Bigrams, and each character that stands alone between function words.
            segments = [segment for segment in re.split(lexicon.UNSPACED_STOP_WORDS, "".join(words)) if segment]
            for bigram in map("".join, pairwise(words)):
                yield bigram, bigram, len(words) > 2 and not any(bigram in segment for segment in segments)
            for segment in words if len(words) == 1 else segments if len(words) > 2 else ():
                if len(segment) == 1:
                    yield segment, segment, False


def _select_stop_words(text: str, language: str) -> frozenset[str]:
    """Return the stop words of `language`, and those of another language if `text` is evidently written in it."""
    words = set(map(fold_word, WORD.findall(text)))
    language_words = _load_stop_words(language)
    other = max(map(_load_stop_words, lexicon.STOP_WORDS), key=lambda stop_words: len(words & stop_words))
    return language_words | other if len(words & other) > max(1, len(words & language_words)) else language_words


@cache
def _load_stop_words(language: str) -> frozenset[str]:
    """Return the stop words of `language`, and those in scripts that only one listed language uses."""
    lists = [lexicon.STOP_WORDS.get(code, "") for code in (language, "ar", "he", "ko")]
    return frozenset(map(fold_word, " ".join(lists).split()))


@cache
def _map_related_terms(language: str, analyze_word: Callable[[str], str]) -> dict[str, set[str]]:
    groups = lexicon.RELATED_ENGLISH_WORDS.items() if language == "en" else ()
    return {analyze_word(key): set(map(analyze_word, words.split())) for keys, words in groups for key in keys.split()}
