"""Parses a statement into content words, and recognizes the values among them."""

import re
from functools import lru_cache
from typing import NamedTuple

import Stemmer

from steward.model.inflections import BASE_FORMS
from steward.model.words import WORD, normalize_word
from steward.world import lexicon

# Longer text, such as a pasted paragraph, is compared by its beginning.
MAX_STATEMENT_LENGTH = 1000
_SEPARATED_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_NUMERAL = re.compile(r"(\d{1,18})(st|nd|rd|th)?")
_POSSESSIVE = re.compile(r"['’]s$")
_OCCASION = re.compile(r"\b(?:again|another|formerly|used to|as a (?:boy|girl|child)|until)\b", re.IGNORECASE)
_COPULAS = frozenset({"is", "are", "was", "were", "has", "have", "had"})


class Token(NamedTuple):
    """A content word. A word with a `dimension` states a value, and its `term` is the value's canonical form."""

    term: str
    dimension: str | None = None
    is_name: bool = False
    # True after a possessive or a copula, respectively.
    is_possessed: bool = False
    is_predicate: bool = False


class Statement(NamedTuple):
    tokens: tuple[Token, ...]
    terms: frozenset[str]
    # The first term after each negation.
    negated_terms: frozenset[str]
    # True if it is about one of several times, as with "again" or "as a boy".
    is_occasion: bool


@lru_cache(maxsize=1 << 16)
def stem_word(word: str) -> str:
    # A stemmer holds state, so threads cannot share one.
    return str(Stemmer.Stemmer("english", 0).stemWord(BASE_FORMS.get(word, word)))


@lru_cache(maxsize=1 << 12)
def parse_statement(text: str) -> Statement:
    originals = WORD.findall(_SEPARATED_THOUSANDS.sub("", text[:MAX_STATEMENT_LENGTH]))
    words = [normalize_word(_POSSESSIVE.sub("", word)) for word in originals]
    states_residence = not lexicon.RESIDENCE_VERBS.isdisjoint(words)
    tokens: list[Token] = []
    negated_indexes: set[int] = set()
    is_predicate = False
    for index, (original, word) in enumerate(zip(originals, words, strict=True)):
        previous = words[index - 1] if index else ""
        is_predicate |= word in _COPULAS
        if word in lexicon.NEGATIONS:
            negated_indexes.add(len(tokens))
        if word in lexicon.STOP_WORDS or word in lexicon.NEGATIONS or (previous, word) in _IDIOMS:
            continue
        is_name = original[0].isupper()
        value = None if previous in lexicon.NUMBERED_NOUNS else _parse_value(word, is_name and index > 0, len(tokens))
        dimension, term = value or (None, stem_word(word))
        continues = bool(tokens) and (previous not in lexicon.STOP_WORDS or (previous, dimension) == ("and", "number"))
        if dimension == "number" and word.isalpha() and continues and tokens[-1].dimension == "number":
            term = str(_combine_numbers(int(tokens.pop().term), int(term)))
        is_location = previous in lexicon.LOCATIVES or (continues and tokens and tokens[-1].dimension == "place")
        if is_name and not dimension and states_residence and is_location:
            dimension = "place"
        elif is_name and not dimension and index > 1 and _is_naming(words[index - 2 : index]):
            dimension = "name"
        is_possessed = index > 0 and bool(_POSSESSIVE.search(originals[index - 1]))
        tokens.append(Token(term, dimension, is_name and not dimension, is_possessed, is_predicate))
    negated = frozenset(token.term for index, token in enumerate(tokens) if index in negated_indexes)
    return Statement(tuple(tokens), frozenset(token.term for token in tokens), negated, bool(_OCCASION.search(text)))


_IDIOMS = frozenset({("no", "one"), ("no", "longer"), ("years", "old")})


def _is_naming(words: list[str]) -> bool:
    """Return whether the two `words` before a name are like "is called" or "named the"."""
    return words[0 if words[1] in lexicon.ARTICLES else 1] in ("called", "named")


def _parse_value(word: str, is_name: bool, token_count: int) -> tuple[str, str] | None:
    """Return the dimension and the value that `word` states. An ordinal near the start identifies the subject."""
    if numeral := _NUMERAL.fullmatch(word):
        is_year = len(word) == 4 and word[0] in "12" and not numeral[2]
        return None if numeral[2] and token_count < 2 else ("year" if is_year else "number", str(int(numeral[1])))
    if (number := lexicon.NUMBERS.get(word, lexicon.ORDINALS.get(word) if token_count >= 2 else None)) is not None:
        return "number", str(number)
    value = lexicon.VALUES.get(word)
    if value and value[0] in ("month", "weekday"):
        return value if is_name or word not in ("may", "march", "mars") else None
    return None if is_name else value


def _combine_numbers(total: int, number: int) -> int:
    """Extend a number that is written in words: forty + one, or nine + thousand."""
    if number < 100:
        return total + number
    return total - total % number + (total % number or 1) * number
