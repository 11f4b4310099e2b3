"""Chapters, scenes and parts, and their numbers as digits, Roman numerals, words or Han numerals."""

import posixpath
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from steward.model.words import normalize_word
from steward.workspace.paths import get_stem
from steward.workspace.vocabulary import Vocabulary, tokenize

type Division = tuple[str, int]

_HAN_DIGITS = dict(zip("〇零一二两三四五六七八九", (0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_HAN_UNITS = {"十": 10, "百": 100, "千": 1000}
_HAN_NUMBER = f"[{''.join([*_HAN_DIGITS, *_HAN_UNITS])}\\d]{{1,8}}"
_HAN_COUNTERS = {"章回": "chapter", "话話集": "episode", "节節场場": "scene", "幕": "act", "卷巻部篇編": "part"}
_HAN_DIVISION = re.compile(
    f"(?:第 ?|^)(?P<n>{_HAN_NUMBER})(?P<f>\\.\\d{{1,3}})? ?(?P<c>[{''.join(_HAN_COUNTERS)}])"
    f"|(?:^|その|其の?|(?P<v>[卷巻]))(?P<m>{_HAN_NUMBER})\\b"
)
_HAN_HALVES = re.compile(r"(?<![^\W_])(?:([上前])|(中)|([下後后]))[編篇卷巻]?\b")
_ROMAN = re.compile(r"(?=.)c{0,3}(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})")
_ROMAN_DIGITS = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}
# Where German and Spanish join number words: einundzwanzig, zweihundertdrei, veintiuno, dieciséis.
_COMPOUND_BOUNDARY = re.compile(r"(?<!h)und|(?<=^veint)i|(?<=^diec)i|(?=hundert)|(?<=hundert)")
_ORDINAL_SUFFIX = re.compile(r"(?:ieme|s?te[rsn]?|th)$")
_MAX_RANGE_LENGTH = 500


def find_divisions(text: str, vocabulary: Vocabulary) -> list[Division]:
    """Return the divisions that `text` names: "ch. 3", "chapters 1 to 4 and 6", "第三章", "the prologue"."""
    text = _normalize_numerals(text)
    divisions: list[Division] = []
    for match in vocabulary["divisions"].find_all(text):
        if match.meaning in ("prologue", "epilogue"):
            divisions.append((match.meaning, 0))
            continue
        rest, previous, is_range, is_plural = text[match.end : match.end + 60], None, False, text[match.end - 1] in "sS"
        while token := next(iter(tokenize(rest)), None):
            gap = rest[: token.start()].strip()
            number, length = parse_leading_number(rest, vocabulary)
            if previous is not None and (joiner := vocabulary.get_phrases("range", "and").match_prefix(rest)):
                is_range, is_plural, length = joiner.meaning == "range", True, joiner.end
            elif number is not None and (gap in ("", ".", "-", "_", "#") if previous is None else is_plural):
                first = previous + 1 if previous is not None and (is_range or gap in ("-", "–")) else number
                divisions += [(match.meaning, n) for n in range(first, min(number, first + _MAX_RANGE_LENGTH) + 1)]
                previous, is_range = number, False
            else:
                break
            rest = rest[length:]
    return divisions


def get_file_division(path: str, vocabulary: Vocabulary) -> Division | None:
    """Return the chapter or scene that the name of the story file `path` states."""
    if divisions := find_divisions(get_stem(path), vocabulary):
        return divisions[-1]
    number = re.match(r"\d{1,3}(?!\d)", posixpath.basename(path))
    unit = vocabulary["divisions"].find_first(posixpath.basename(posixpath.dirname(path)))
    return (unit if unit in ("scene", "episode") else "chapter", int(number[0])) if number else None


def parse_name_numbers(name: str, vocabulary: Vocabulary) -> tuple[int, ...]:
    """Return the numbers that position `name`: (3, 5) for "03.5 - Thaw", (7, 2) for "07b", (2,) for "Chapter Two"."""
    name = _HAN_HALVES.sub(lambda match: f" part {match.lastindex} ", name)
    text = _normalize_numerals(name)
    numbers: list[int] = []
    units = [m.end for m in vocabulary["divisions"].find_all(text) if m.meaning not in ("prologue", "epilogue")]
    first_digit = [match.start() for match in re.finditer(r"\d+", text)][:1]
    # A leading digit sequence is the position. A leading word is a number only if nothing else is one.
    for offsets in ([0, *units] if text[:1].isdecimal() else units, first_digit, [0] * (text[:2] not in ("i-", "i_"))):
        for offset in offsets:
            if digits := re.match(r"[-_ .#]*(\d{1,18}(?:[-._]\d{1,18})*)(?:([a-h])(?![^\W_]))?", text[offset:]):
                numbers += [*map(int, re.findall(r"\d+", digits[1])), *([ord(digits[2]) - 96] if digits[2] else [])]
            elif (number := parse_leading_number(text[offset:], vocabulary)[0]) is not None:
                numbers.append(number)
        if numbers:
            break
    return tuple(numbers)


def parse_leading_number(text: str, vocabulary: Vocabulary) -> tuple[int | None, int]:
    """Return the number that the first words of `text` spell, and the offset of its end."""
    total, end = None, 0
    for token in tokenize(text[:60]):
        word, gap = normalize_word(text[token.start() : token.end()]), text[end : token.start()]
        if total is None and word.isdecimal() and len(word) < 5:
            return int(word), token.end()
        if total is None and _ROMAN.fullmatch(word):
            digits = [_ROMAN_DIGITS[letter] for letter in word]
            return sum(-a if a < b else a for a, b in zip(digits, [*digits[1:], 0], strict=True)), token.end()
        if total and total >= 20 and vocabulary.get_phrases("and").match_exact(word):
            continue
        value = _parse_number_word(word, vocabulary)
        if value is None or (total is not None and not re.fullmatch(r"[-_ ](?:\w+[-_ ])?", gap)):
            break
        if total is None:
            total = value
        elif (value == 100 and total < 10) or (value == 20 and total % 100 == 4):  # two hundred, quatre-vingt
            total += total % 100 * (value - 1)
        elif total % 100 == 0 or (total % 10 == 0 and value < (20 if total % 100 in (60, 80) else 10)):
            total += value
        else:
            break
        end = token.end()
    return total, end


def _parse_number_word(word: str, vocabulary: Vocabulary) -> int | None:
    cardinal = _ORDINAL_SUFFIX.sub("", word)
    for candidate in dict.fromkeys((word, cardinal, cardinal + "e", re.sub("ie$", "y", cardinal))):
        values = [vocabulary["numbers"].match_exact(part) for part in _COMPOUND_BOUNDARY.split(candidate) if part]
        if values and all(values):
            return _sum_with_units([int(str(value)) for value in values], (100,))
    return None


def _sum_with_units(values: Sequence[int], units: Sequence[int]) -> int:
    """Add `values`, where a member of `units` multiplies the digits before it."""
    total = digits = 0
    for value in values:
        if value in units:
            total, digits = total + (digits or 1) * value, 0
        else:
            digits += value
    return total + digits


def _convert_han_numeral(numeral: str) -> str:
    values = [_HAN_UNITS.get(c) or (int(c) if c.isdecimal() else _HAN_DIGITS[c]) for c in numeral]
    return str(_sum_with_units(values, (10, 100, 1000))) if max(values) > 9 else "".join(map(str, values))


def replace_han_numerals(text: str) -> str:
    """Rewrite every Han numeral as digits, even inside a word, for use in a sort key."""
    return text if text.isascii() else re.sub(_HAN_NUMBER, lambda match: _convert_han_numeral(match[0]), text)


@lru_cache(maxsize=1 << 12)
def _normalize_numerals(text: str) -> str:
    """Rewrite "第十二章" as "chapter 12", and separate digits and camel case from the letters before them."""

    def rewrite_match(match: re.Match[str]) -> str:
        numeral, counter = match["n"] or match["m"], match["c"] or match["v"]
        number = _convert_han_numeral(numeral) + (match["f"] or "")
        unit = next((unit for counters, unit in _HAN_COUNTERS.items() if counter and counter in counters), "")
        return f" {unit} {number} " if unit else f" {number}"

    if not text.isascii():
        text = _HAN_DIVISION.sub(rewrite_match, unicodedata.normalize("NFKC", text))
    text = re.sub(r"(?i)\bs(\d+) ?e(?=\d)", r"part \1 episode", text)
    return re.sub(r"(?<=[^\W\d_])(?=\d)|(?<=[a-z])(?=[A-Z])", " ", text).strip()
