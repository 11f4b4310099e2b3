"""The word sequences that a text can be read as, with and without the notation that interrupts its words."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path

from steward.model.words import split_words

type Ngram = tuple[str, ...]

NGRAM_LENGTH = 8
QUOTED_NGRAM_LENGTH = 4
QUOTATION = re.compile(
    r'"([^"]{1,4000})"|[“„]([^“”„]{1,4000})[”“]|«([^«»]{1,4000})»|[「『]([^「『」』]{1,4000})[」』]'
    r"|(?<!\w)['‘]((?:[^'‘’]|(?<=\w)['’](?=\w)){1,1000}+)['’](?!\w)"
)

# Lines shorter than this on average can hide every n-gram of a text by alternating with another text.
_SHORT_LINE_LENGTH = 12
_MAX_ROW_LENGTH = 400
_BRIEF_SOURCE_LENGTH = 600
# An uncommon word counts twice.
_MIN_PHRASE_WEIGHT, _MIN_CLAUSE_WEIGHT = 5, 7
# The clauses of a longer source are too many: some occur in unrelated stories, and they slow the phrase lookup.
_SHORT_SOURCE_LENGTH = 6000
_CLAUSE_END = re.compile(r"[.,;:!?—–/]|\n\s*\n")
_INFLECTIONS = ("s", "es", "d", "ed", "ing")
_SET_OFF = re.compile(r"(?s)>.*|[*_].*[*_]")
_WORD_JOINER = "\u2060"
# Tags, link targets, escapes, list numbers, subtitle cues and hyphenation: in the file but not on the page.
_MARKUP = re.compile(
    r"</?[a-zA-Z][^<>\n]{0,500}>|\]\([^()\n]{0,1000}\)|\[\^\w+\]|\[\[[^\[\]|\n]{1,200}\||&#?\w{1,10};"
    r"|\\u[0-9a-fA-F]{4}|\\[nrt]|\n[ \t>]*\d+[.)]? |\n\d*\s*[\d:.,]+ --> [\d:.,]+|-(?<=\w-)[ \t]*\n[ \t>]*(?=\w)"
)
_INLINE_MARKUP = re.compile(r"</?(?:b|i|u|em|strong|span|a)\b|-")
# Timestamps, verse and line numbers, and short bracketed remarks such as [laughs].
_ANNOTATION = re.compile(
    r"\d[\d:.,]*(?:[hms]\d*){0,3}(?: ?[AP]M\b)?|[⁰¹²³⁴-⁹]+|\[[^\[\]\n]{1,40}\]|\([^()\n]{1,25}\)|(?m:^[IVXivx]+[.)])"
)
_SPEAKER = re.compile(r"(?m)^[^\w\n]*+((?:[\w.'’-]++ ?){1,4}+)[^\w\n:：]*+[:：]|^\W?([A-Z][A-Z.]+(?: [A-Z.]+)?)\s")
_COLUMN_SEPARATOR = re.compile(r"\t|\|| {3,}| [/—–=] ")
# Front matter, headings and comments. Each starts with a literal, which keeps the search fast.
_HEADERS = (re.compile(r"(?s)\A\n\ufeff?---\n.*?\n---(?=\n)"), re.compile(r"\n#.*"), re.compile(r"(?s)<!--.*?-->"))


@cache
def get_common_words() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("common_words.txt").read_text(encoding="utf-8").split())


def count_uncommon_words(words: Ngram) -> int:
    """Count the words of more than three letters that are not a common word or an inflection of one."""
    forms = ((word, *(word.removesuffix(suffix) for suffix in _INFLECTIONS)) for word in words if len(word) > 3)
    return sum(map(get_common_words().isdisjoint, forms))


@lru_cache(maxsize=512)
def tokenize_text(text: str) -> tuple[str, ...]:
    """Return the normalized words of `text`. The cache lets an export's gate, index and delivery share the work."""
    return tuple(split_words(text))


def iter_ngrams[T](items: Sequence[T], length: int, stride: int = 1) -> Iterator[tuple[T, ...]]:
    return zip(*(items[start::stride] for start in range(length)), strict=False)


@lru_cache(maxsize=512)
def list_variants(text: str) -> list[str]:
    """Return `text`, and `text` with its markup blanked if that differs. Both have the same offsets."""
    return list(dict.fromkeys([text, _MARKUP.sub(_blank_markup, text)]))


def list_source_variants(text: str) -> list[tuple[str, ...]]:
    """Return each word sequence that a quotation of the source `text` may follow."""
    variants = list_variants(text)
    unannotated = _ANNOTATION.sub(" ", variants[-1])
    plain = _SPEAKER.sub("", unannotated)
    lines = [line for line in plain.splitlines() if any(map(str.isalpha, line))]
    streams: dict[object, list[str]] = defaultdict(list)
    for line in unannotated.splitlines() if plain != unannotated else ():
        if label := _SPEAKER.match(line):
            streams[label[1] or label[2]].append(line[label.end() :])
    for line in (line for line in lines if len(line) < _MAX_ROW_LENGTH):
        for column, cell in enumerate(cells := _COLUMN_SEPARATOR.split(line.strip(" |"))):
            streams[column] += [cell] * (len(cells) > 1)
    if len(tokenize_text(plain)) < _SHORT_LINE_LENGTH * len(lines):
        streams |= {(step, start): lines[start::step] for step in (2, 3) for start in range(step)}
    derived = ("\n".join(stream) for stream in streams.values() if len(stream) > 1)
    return list(dict.fromkeys(map(tokenize_text, chain(variants, [plain], derived))))


def list_short_phrases(text: str) -> list[Ngram]:
    """Return the parts of the source `text` that are too short for an n-gram, and so are matched whole.

    These are the whole text, with or without its headings, and each short paragraph that has mostly uncommon words,
    is set off as a quotation, or is a statement in a source of a few lines. In a text as short as a song or a prayer,
    they are also each distinctive line and clause.
    """
    body = "\n" + text
    for pattern in _HEADERS:
        body = pattern.sub("\n", body)
    phrases = [tokenize_text(part) for part in (text, _strip_annotations(body[:2000])) if len(body) < 2000]
    is_brief = len(body) < _BRIEF_SOURCE_LENGTH
    lines = body.splitlines() if is_brief and len(body.split()) < 3 * NGRAM_LENGTH else []
    for paragraph in (part.strip() for part in (*re.split(r"\n\s*\n", body), *lines) if len(part) < 120):
        words = tuple(split_words(_strip_annotations(paragraph)))
        uncommon_count = sum(len(word) > 2 and word not in get_common_words() for word in words)
        is_statement = is_brief and not (_SPEAKER.match(paragraph) or paragraph.endswith(("?", ":")))
        is_set_off = bool(_SET_OFF.fullmatch(paragraph))
        if uncommon_count >= max(3, len(words) * 0.6) or (
            (is_statement or is_set_off) and len(words) + uncommon_count >= _MIN_PHRASE_WEIGHT
        ):
            phrases.append(words)
    if len(body) < _SHORT_SOURCE_LENGTH:
        plain = _strip_annotations(body)
        phrases += filter(_is_distinctive, map(tokenize_text, {*plain.splitlines(), *_CLAUSE_END.split(plain)}))
    return [words for words in phrases if 0 < len(words) < NGRAM_LENGTH]


def _is_distinctive(words: Ngram) -> bool:
    return len(words) >= QUOTED_NGRAM_LENGTH and count_uncommon_words(words) >= max(1, _MIN_CLAUSE_WEIGHT - len(words))


def _strip_annotations(text: str) -> str:
    return _SPEAKER.sub("", _ANNOTATION.sub(" ", text))


def _blank_markup(match: re.Match[str]) -> str:
    markup = match[0]
    if markup[0] == "&" or markup.startswith("\\u"):
        letter = html.unescape(markup if markup[0] == "&" else f"&#x{markup[2:]};")
        return letter.ljust(len(markup), _WORD_JOINER)
    return (_WORD_JOINER if _INLINE_MARKUP.match(markup) else " ") * len(markup)
