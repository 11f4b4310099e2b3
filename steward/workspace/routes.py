"""Routes: the keyword with which a state, a decision or a review says what happens next."""

import re
from typing import NamedTuple

from steward.workspace.consent.answers import classify_answer
from steward.workspace.text import strip_parentheticals
from steward.workspace.vocabulary import Match, Vocabulary, get_clause_before

STOP_ROUTES = ("pause", "ask-human", "do-not-proceed")
_TRANSITION = re.compile(r"→|->|=>|\b(?:now|maintenant|désormais|ahora|jetzt)\b", re.IGNORECASE)
_ROUTE_LABEL = re.compile(r"(?i)\b(?:rout\w+|ruta|voie)\W+(?:\w+\W+){0,2}$")


class LocatedValue(NamedTuple):
    """A keyword or path, with the file and line that state it."""

    word: str
    file: str
    line: int | None


def parse_route(value: str, vocabulary: Vocabulary) -> str | None:
    """Return the route in the field `value`: the first, unless the value says that a later one replaced it."""
    for text in (strip_parentheticals(value), value):
        if matches := _find_current_routes(text, vocabulary):
            current = matches[0]
            for match in matches[1:]:
                separator = text[current.end : match.start]
                if _TRANSITION.search(separator) or is_answered(separator, vocabulary):
                    current = match
            return current.meaning
    return None


def find_routes(text: str, vocabulary: Vocabulary) -> list[Match]:
    """Return the routes in prose. A plain word such as "continue" counts only after "route" or as a whole clause."""
    return [
        match
        for match in _find_current_routes(text, vocabulary)
        if "-" in text[match.start : match.end]
        or _ROUTE_LABEL.search(text[max(0, match.start - 40) : match.start])
        or _is_whole_clause(text, match)
    ]


def is_answered(text: str, vocabulary: Vocabulary) -> bool:
    """Return True if the last report in `text` is that an answer arrived, whatever the answer is."""
    matches = vocabulary.get_phrases("waiting", "answered").find_all(text)
    return bool(matches) and matches[-1].meaning == "answered" and not vocabulary.is_hedged(text, matches[-1].start)


def is_cleared(text: str, vocabulary: Vocabulary) -> bool:
    """Return True if `text` reports an answer that is neither a refusal nor a deferral."""
    return is_answered(text, vocabulary) and classify_answer(text, vocabulary) not in ("denied", "deferred")


def _is_whole_clause(text: str, match: Match) -> bool:
    """An arrow after a full stop starts a clause. One after a condition ("if so → continue") does not."""
    starts_clause = not get_clause_before(text, match.start) or text.endswith((". → ", ". -> "), 0, match.start)
    return starts_clause and text[match.end : match.end + 1] in ("", ".", ")", "]", "\n")


def _find_current_routes(text: str, vocabulary: Vocabulary) -> list[Match]:
    modifiers = vocabulary.get_phrases("negation", "past")
    matches = vocabulary["routes"].find_all(text)
    return [match for match in matches if not modifiers.find_all(get_clause_before(text, match.start, 3))]
