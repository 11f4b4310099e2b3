"""Maps a heading, label or file name to the kind of item that it introduces."""

import re
from functools import lru_cache
from typing import NamedTuple

from steward.workspace.dates import find_first_date
from steward.workspace.divisions import find_divisions
from steward.workspace.text import CJK, strip_parentheticals
from steward.workspace.vocabulary import Match, Vocabulary, get_stems

ENTITY_KINDS = frozenset({"character", "setting", "object"})
# Kinds whose entries are a name with a description. The entries of the other kinds are statements.
NAMED = ENTITY_KINDS | {"source", "state", "decision", "commission"}
_RECORD_KINDS = ("promise", "fact", "contradiction", "change")
NUMBERING = re.compile(
    r"^\W*(?:(?:[IVX]{1,5}|[A-Z])[.)] +|[一二三四五六七八九十]{1,3}[、.] ?|\d[\d.]*[.)、]? +|\d+[.、])"
)
_MECHANISM = re.compile(r"(?i)how .{1,40} works?|comment (?:fonctionne|marche)(?:nt)? .+|c[oó]mo funcionan? .+")


class Topic(NamedTuple):
    kind: str | None
    # True if the text has no other content word: "Open threads", but not "The keeper of secrets".
    exact: bool


@lru_cache(maxsize=1 << 12)
def get_topic(text: str, vocabulary: Vocabulary) -> Topic:
    text = NUMBERING.sub("", strip_parentheticals(text[:200]))
    terms = vocabulary["sections"]
    if (prefix := terms.match_prefix(text)) and prefix.meaning == "guide":
        return Topic("legend", True)
    matches = [match for match in terms.find_all(text) if match.meaning != "guide"]
    if vocabulary.contains("process", text) and any(match.meaning in _RECORD_KINDS for match in matches):
        return Topic("procedure", False)  # "Resolving contradictions"
    if text.lower() == "figure":
        return Topic(None, False)  # A column of numbers, although it has the same stem as the German "Figur".
    if text.lower().startswith("by "):
        return Topic(None, False)  # "By character" is another view of the same entries.
    exact = not _has_content_word(terms.remove_all(text), vocabulary)
    kinds = {match.meaning for match in matches if not _is_modifier(match, text, vocabulary)}
    if len(kinds) > 1 and vocabulary.get_phrases("filler").match_prefix(text):
        kinds.discard("legend")  # "Key locations"
    if len(kinds) > 1 and not vocabulary.contains("factual", text):
        kinds.discard("fact")  # "Established characters"
    if not kinds and _MECHANISM.fullmatch(text) and not vocabulary.contains("bookkeeping", text):
        return Topic("rule", False)
    return Topic(next((kind for kind in terms.meanings if kind in kinds), None), exact)


def is_plural(text: str) -> bool:
    return any(word.endswith(("s", "x")) for word in strip_parentheticals(text).lower().split())


def _has_content_word(text: str, vocabulary: Vocabulary) -> bool:
    for terms in (vocabulary["promise_status"], vocabulary.get_phrases("filler"), vocabulary["authority"]):
        text = terms.remove_all(text)
    return any(stem.isalpha() and (len(stem) > 1 or CJK.match(stem)) for stem in get_stems(text))


def _is_modifier(match: Match, text: str, vocabulary: Vocabulary) -> bool:
    """Return whether `match` is a singular noun that qualifies the next noun, as in "Thread etiquette"."""
    following = re.match(r"[ -]?([^\W\d]+)", text[match.end :])
    if (
        not following
        or is_plural(text[match.start : match.end])
        or match.meaning == "remark"
        or vocabulary.get_phrases("connective").match_prefix(following[1])
    ):
        return False
    if kind := vocabulary["sections"].match_prefix(text[match.end :]):
        return match.meaning != "fact" and kind.meaning not in ("remark", "legend", "other")
    return _has_content_word(following[1], vocabulary)


@lru_cache(maxsize=1 << 12)
def is_log_heading(text: str, vocabulary: Vocabulary) -> bool:
    """Return whether `text` starts with a chapter or a date: "From chapter 2", "Act II: The fall", "5 May"."""
    prefix = " ".join(strip_parentheticals(text[:200]).split()[:4])[:40]
    return bool(find_divisions(prefix, vocabulary) or find_first_date(prefix, vocabulary, 2000))
