"""Patterns and predicates on the plain text of one block."""

import re
import unicodedata

from steward.workspace.divisions import find_divisions
from steward.workspace.vocabulary import Vocabulary, get_stems

ID_PATTERN = (
    r"(?!(?i:ch|ep)[-_.]?\d)(?:(?:[A-Z]{1,5}-){1,2}[A-Z]{1,8}-?|[A-Z]{1,5}[-_.]?|[A-Za-z]{1,10}[-_])"
    r"\d{1,5}(?:[.-]\d{1,3}|-[A-Z]\b)?[a-z]?"
)
ANY_ID = re.compile(rf"\b{ID_PATTERN}\b")
CITATION = re.compile(rf"(?<![\w.:/-])(\w[\w.-]*):({ID_PATTERN}|[a-z]{{1,2}}-[0-9a-f]{{8}})(?![\w/])")
LEADING_ID = re.compile(rf"[\[(#【]?({ID_PATTERN})(?:[\])】]|$|(?= ?[:,.—–|·(\[] | ?[:.]$| - | [^a-z]| \())")
SEPARATORS = " \t:;,.—–─-|·=→、，"
TITLE_SEPARATOR = re.compile(r"[:—–─|]| - ")
PARENTHETICAL = re.compile(r" ?[(（]([^()（）]*)[)）]")
CJK = re.compile("[\u3041-\u30ff\u3400-\u9fff]")
_TRAILING_PARENTHETICAL = re.compile(r" ?[(\[（]([^()\[\]（）]{1,40})[)\]）](\.?)$")
_PLACEHOLDER = re.compile(r"\[[^\[\]]*\]|<[^<>]*>|\{+[^{}]*\}+|_{2,}")
_REFERENCE_TARGET = re.compile(rf"\.md\b|\b{ID_PATTERN}|(?i:\b(?:above|below|ledger|bible|column|section|notes)\b)")
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?i:ch|ep|mr|dr|st|vs|no|pp))(?<!\b(?i:cap|mrs|mme|vol))[.?!] +(?![a-z\d])|[。！？](?=.)"
)


def get_leading_id(text: str) -> str | None:
    return match[1] if (match := LEADING_ID.match(text)) else None


def count_words(text: str) -> int:
    """Count space-separated words, and two CJK characters as one word."""
    return len(text.split()) if text.isascii() else len(CJK.sub(" ", text).split()) + len(CJK.findall(text)) // 2


def is_caseless(text: str) -> bool:
    """Return whether `text` is in a script that cannot capitalize a name, such as Chinese, Korean or Hebrew."""
    return not text.isascii() and any(
        unicodedata.category(character) == "Lo" and character > "\xff" for character in text
    )


def strip_parentheticals(text: str) -> str:
    return " ".join(re.sub(r"[(（][^()（）]*[)）]|(?<=\w )\[[^\[\]]*\]", " ", text).split())


def strip_references(text: str, vocabulary: Vocabulary) -> str:
    """Remove trailing references such as "(ch. 3)" and "[S2]" from `text`."""
    while match := _TRAILING_PARENTHETICAL.search(text[-50:]):
        is_division = count_words(match[1]) <= 4 and find_divisions(match[1], vocabulary)
        if not (is_division or re.fullmatch(f"(?:{ID_PATTERN}[,; ]*)+", match[1])) or len(match[0]) == len(text):
            break
        text = text[: -len(match[0])].rstrip() + match[2]
    return text


def split_sentences(text: str) -> list[str]:
    sentences = []
    for line in text.split("\n"):
        starts = [0, *(match.end() for match in _SENTENCE_END.finditer(line))]
        sentences += [line[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]
    return sentences


def end_sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!", "。", "？", "！")) else text + "."


def is_placeholder(text: str, vocabulary: Vocabulary, kind: str | None = None) -> bool:
    """Return whether `text` is empty, an unfilled template or a form of "none".

    "No new characters" is a placeholder, unless `kind` is a boundary or a rule, which may forbid other kinds.
    """
    if len(text) > 400:
        return False
    filled = _PLACEHOLDER.sub(" ", text)
    clause = re.split(r"[.;:—–,] | - | \(|[。，、（]", filled.strip("(（ "))[0]
    if not get_stems(clause):
        return not get_stems(filled)
    if not (none := vocabulary.get_phrases("none").match_prefix(clause)):
        return False
    rest = clause[none.end :]
    if re.search(r"(?i)\b(?:defined|tracked|listed|recorded|added) yet\W*$", filled) and count_words(filled) <= 6:
        return True  # "No family trees defined yet"
    if kind in ("boundary", "rule") and vocabulary["sections"].find_first(rest) not in (None, kind):
        return False
    rest = vocabulary.get_phrases("filler", "none_tail").remove_all(vocabulary["sections"].remove_all(rest))
    return all(stem.isdecimal() for stem in get_stems(vocabulary["promise_status"].remove_all(rest)))


def is_editorial_note(text: str, vocabulary: Vocabulary) -> bool:
    """Return whether `text` is only a cross-reference or an instruction for filling in the file."""
    if len(text) > 240:
        return False
    if not (match := vocabulary.get_phrases("pointer", "instruction").match_prefix(text)):
        return bool(re.match(rf"{ID_PATTERN}(?: to | à | a |[–-]|, | and ){ID_PATTERN}\b", text))
    if match.meaning == "instruction":  # "Describe the fact here", but not "Describe the flood".
        return vocabulary.contains("bookkeeping", text)
    is_inflected = text[: match.end].lower().endswith("ees")  # "Sees the key"
    return not is_inflected and (len(text) < 25 or bool(_REFERENCE_TARGET.search(text)))
