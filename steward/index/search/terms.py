"""Turns text into search terms: stems without case, accents or vowel marks, and bigrams of unspaced scripts."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from Stemmer import Stemmer
lazy from anyascii import anyascii

from steward.index.search import lexicon
from steward.model.inflections import BASE_FORMS
from steward.model.sentences import TERMINATOR
from steward.model.words import PUNCTUATION, UNSPACED, VOICING_MARKS, WORD, normalize_word

# In an analyzed text, spaces separate positions, a slash separates the terms of one position, and this ends a sentence.
SENTENCE_END = "."

_MAX_CACHED_TOKENS = 200_000
_BEYOND_LATIN = re.compile("[^\0-\u02ff’—–“”…]").search
_ENDS_SENTENCE = re.compile(f"{TERMINATOR}$").search
# English possessives and contractions, and French and Italian elisions.
_CLITIC = re.compile(r"'(?:s|ll|d|re|ve|m)$|^(?:[cdjlmnst]|qu|un|(?:da|de|ne|su|a)ll)'(?=\w\w)")
# Hebrew and Arabic vowel marks, and the tatweel.
_VOWEL_MARK = re.compile("[\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed]")
# Latin letters that have no decomposition, such as ł and ø.
_LATIN_LETTER = re.compile("[\u00c0-\u02af]")
# One Korean particle after a noun, or one Hebrew prefix.
_AFFIX = re.compile(f"(?<=[가-힣])(?:{lexicon.KOREAN_PARTICLES})$|^[והבלמשכ](?=[א-ת]{{3}})")


def fold_word(word: str) -> str:
    folded = normalize_word(word)
    if folded.isascii():
        return folded
    return _LATIN_LETTER.sub(lambda match: anyascii(match[0]).lower(), _VOWEL_MARK.sub("", folded))


class Analyzer(dict[str, str]):
    """Maps a whitespace-delimited token to its terms, so that each distinct token is analyzed once."""

    def __init__(self, language: str) -> None:
        self.language = language
        try:
            self._stem_word = Stemmer(language, 0).stemWord
        except KeyError:  # Snowball has no stemmer for `language`.
            self._stem_word = str
        self._base_forms = BASE_FORMS if language == "en" else {}
        self._words: dict[str, str] = {}

    def analyze_text(self, text: str) -> str:
        if len(self) > _MAX_CACHED_TOKENS:
            self.clear()
            self._words.clear()
        return " ".join(map(self.__getitem__, text.replace("\n\n", f" {SENTENCE_END} ").split()))

    def __missing__(self, token: str) -> str:
        word = token.strip(PUNCTUATION)
        terms = self.analyze_word(word) if word.isascii() and word.isalnum() else " ".join(self._analyze_token(word))
        self[token] = terms = f"{terms} {SENTENCE_END}" if not token.isalnum() and _ENDS_SENTENCE(token) else terms
        return terms

    def _analyze_token(self, token: str) -> Iterator[str]:
        for is_unspaced, words in split_script_runs(token):
            if is_unspaced:
                yield from map("{0}/{0}{1}".format, words[:-1], words[1:], strict=True)
                yield words[-1]
            else:
                yield from (SENTENCE_END if word in "。！？" else self.analyze_word(word) for word in words)

    def analyze_word(self, word: str) -> str:
        word = word.lower()
        if (terms := self._words.get(word)) is None:
            is_plain = word.isascii() and word.isalnum()
            terms = self._stem_word(self._base_forms.get(word, word)) if is_plain else self._list_variants(word)
            self._words[word] = terms
        return terms

    def _list_variants(self, word: str) -> str:
        """A stemmer needs the accents, and a query may omit them, so a word is stemmed both with and without."""
        word = strip_clitics(word)
        folded = fold_word(word)
        variants = [self._stem_word(self._base_forms.get(folded, folded))]
        if not word.isascii():
            variants.append(fold_word(self._stem_word(unicodedata.normalize("NFC", word))))
            for _ in range(3):
                variants.append(_AFFIX.sub("", variants[-1], count=1))
        return "/".join(dict.fromkeys(variant for variant in variants if WORD.match(variant)))


def strip_clitics(word: str) -> str:
    return _CLITIC.sub("", word.lower().replace("’", "'"))


def split_script_runs(text: str) -> Iterator[tuple[bool, list[str]]]:
    """Yield (True, folded characters) for each run of an unspaced script, and (False, words) between them."""
    if not _BEYOND_LATIN(text):
        yield False, WORD.findall(text)
        return
    # These patterns take milliseconds to compile, so `re` compiles them on first use.
    for index, run in enumerate(re.split(f"([{UNSPACED}{VOICING_MARKS}]++)", text)):
        if index % 2 and run.isalpha() and unicodedata.is_normalized("NFKC", run):
            yield True, list(run)
        elif words := re.findall(f"{WORD.pattern}|[。！？、，]", run):
            yield (True, list(map(normalize_word, words))) if index % 2 else (False, words)


get_analyzer = cache(Analyzer)
