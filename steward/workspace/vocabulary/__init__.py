"""Phrase lookup over the TOML tables in this package and the additions in a `steward.toml`."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from steward.model.errors import BadInput
from steward.model.settings import VocabularyTables, suggest_name
from steward.model.words import WORD, normalize_word

SYMBOL = "[\u2300-\u2bff\U0001f000-\U0001faff]"
# French elisions (l', d', qu') are separate tokens here, unlike in the quotation scan. So is each CJK character.
_ELISION = r"(?i:\b(?:[ldjnsc]|qu)(?='))"
_TOKEN = f"{_ELISION}|{WORD.pattern}|{SYMBOL}|#"
# The same tokens for Latin text, at a third of the cost to match and a small part of the cost to compile.
_LATIN_TOKEN = re.compile(rf"{_ELISION}|[^\W_]+(?:['*~`]+[^\W_]+)*|#")
_LATIN_TEXT = re.compile("[\0-\xac\xae-\u024f–—]*")
_CLAUSE_END = re.compile(r"[.,;:!?()\[\]—–|\n。，、；！？（）]| - ")


class Match(NamedTuple):
    meaning: str
    start: int
    end: int


@lru_cache(maxsize=1 << 14)
def _stem_word(word: str) -> str:
    word = word.lower() if word.isascii() and word.isalnum() else normalize_word(word)
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if len(word) > 3 and word[-1] == "s" and word[-2] != "s":
        word = word[:-1]
    return word[:5] + word[5:].rstrip("aeo")


def _get_pattern(text: str) -> re.Pattern[str]:
    return _LATIN_TOKEN if text.isascii() or _LATIN_TEXT.fullmatch(text) else re.compile(_TOKEN)


@lru_cache(maxsize=1 << 12)
def tokenize(text: str) -> tuple[re.Match[str], ...]:
    return tuple(_get_pattern(text).finditer(text))


@lru_cache(maxsize=1 << 12)
def get_stems(text: str) -> tuple[str, ...]:
    return tuple(map(_stem_word, _get_pattern(text).findall(text)))


class Terms:
    """A map from phrases to meanings. A phrase that is listed twice has its first meaning."""

    def __init__(self, table: Mapping[str, Iterable[str]]) -> None:
        self.meanings = list(table)
        self._table = table
        self._indexes: dict[bool, tuple[dict[tuple[str, ...], str], dict[str, int]]] = {}

    def _get_index(self, text: str) -> tuple[dict[tuple[str, ...], str], dict[str, int]]:
        """Return the meaning of each phrase's stems, and the longest phrase length for each first stem.

        Latin text has its own index, so that an export in a Latin script never tokenizes the other phrases.
        """
        if (is_latin := text.isascii() or _get_pattern(text) is _LATIN_TOKEN) not in self._indexes:
            meanings, lengths = self._indexes[is_latin] = dict[tuple[str, ...], str](), dict[str, int]()
            for meaning, phrases in self._table.items():
                for stems in (get_stems(p) for p in phrases if not is_latin or p[:1] < "\u0250"):
                    if stems:
                        meanings.setdefault(stems, meaning)
                        lengths[stems[0]] = max(len(stems), lengths.get(stems[0], 0))
        return self._indexes[is_latin]

    def match_exact(self, text: str) -> str | None:
        return self._get_index(text)[0].get(get_stems(text)) if len(text) < 80 else None

    def _iterate_phrases(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Yield the meaning and the token range of the leftmost longest non-overlapping phrases in `text`."""
        (meanings, lengths), stems, next_index = self._get_index(text), get_stems(text), 0
        if lengths.keys().isdisjoint(stems):
            return
        for index, stem in enumerate(stems):
            if index < next_index or stem not in lengths:
                continue
            for end in range(min(index + lengths[stem], len(stems)), index, -1):
                if meaning := meanings.get(stems[index:end]):
                    yield meaning, index, (next_index := end)
                    break

    def find_all(self, text: str) -> list[Match]:
        return [
            Match(meaning, tokenize(text)[index].start(), tokenize(text)[end - 1].end())
            for meaning, index, end in self._iterate_phrases(text)
        ]

    def find_first(self, text: str) -> str | None:
        return next((meaning for meaning, _, _ in self._iterate_phrases(text)), None)

    def match_prefix(self, text: str) -> Match | None:
        """Return the phrase that starts at the first token of `text`."""
        if not (stems := get_stems(text := text[:60])) or stems[0] not in self._get_index(text)[1]:
            return None
        matches = self.find_all(text)
        return matches[0] if matches and matches[0].start == tokenize(text)[0].start() else None

    def remove_all(self, text: str) -> str:
        for match in reversed(self.find_all(text)):
            text = f"{text[: match.start]} {text[match.end :]}"
        return text


class Vocabulary:
    """`vocabulary["sections"]` is one table, and `vocabulary.get_phrases("none")` one list of the `phrases` table."""

    def __init__(self, tables: dict[str, dict[str, list[str]]]) -> None:
        self._tables = tables
        self._terms: dict[object, Terms] = {}

    def __getitem__(self, table: str) -> Terms:
        if table not in self._terms:
            self._terms[table] = Terms(self._tables[table])
        return self._terms[table]

    def get_phrases(self, *names: str) -> Terms:
        if names not in self._terms:
            self._terms[names] = Terms({name: self._tables["phrases"][name] for name in names})
        return self._terms[names]

    def contains(self, name: str, text: str) -> bool:
        return self.get_phrases(name).find_first(text) is not None

    def is_affirmed(self, name: str, text: str) -> bool:
        """Return whether `text` has a phrase of the list `name` that is neither negated nor in the future."""
        return any(not self.is_hedged(text, match.start) for match in self.get_phrases(name).find_all(text))

    def is_negated(self, text: str, offset: int) -> bool:
        return self.contains("negation", get_clause_before(text, offset, words=5))

    def is_hedged(self, text: str, offset: int) -> bool:
        return self.is_negated(text, offset) or self.contains("future", get_clause_before(text, offset, words=5))

    def extend(self, additions: VocabularyTables, location: str) -> Vocabulary:
        """Return a copy with the `[vocabulary.*]` tables of the file `location`, which override built-in meanings."""
        if not additions:
            return self
        tables = {name: dict(table) for name, table in self._tables.items()}
        for name, table in additions.items():
            if name not in tables:
                raise BadInput(f"{location}: unknown table `vocabulary.{name}`; {suggest_name(name, tables)}.")
            for meaning, phrases in table.items():
                if meaning not in tables[name]:
                    suggestion = suggest_name(meaning, tables[name])
                    raise BadInput(f"{location}: unknown key `vocabulary.{name}.{meaning}`; {suggestion}.")
                if name != "phrases":
                    overridden = set(map(get_stems, phrases))
                    for key, existing in tables[name].items():
                        tables[name][key] = [phrase for phrase in existing if get_stems(phrase) not in overridden]
                tables[name][meaning] = [*tables[name][meaning], *phrases]
        return Vocabulary(tables)


@cache
def load_vocabulary() -> Vocabulary:
    """Merge the TOML files of this package. A list may be one comma-separated string, which parses faster."""
    tables: dict[str, dict[str, list[str]]] = {}
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        for name, table in tomllib.loads(path.read_text(encoding="utf-8")).items():
            for meaning, phrases in table.items():
                phrases = re.split(r",\s+", phrases.strip()) if isinstance(phrases, str) else phrases
                tables.setdefault(name, {}).setdefault(meaning, []).extend(phrases)
    return Vocabulary(tables)


def get_clause_before(text: str, offset: int, words: int = 30) -> str:
    """Return at most `words` words before `offset`, within the same clause."""
    return " ".join(_CLAUSE_END.split(text[max(0, offset - 300) : offset])[-1].split()[-words:])


def get_clause_after(text: str, offset: int) -> str:
    return _CLAUSE_END.split(text[offset : offset + 300], maxsplit=1)[0].strip()
