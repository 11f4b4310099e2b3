"""Parses dates in running text. An ambiguous date, such as 03/04/2026, is not parsed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from steward.workspace.vocabulary import Vocabulary

_DATE = re.compile(
    r"(?<![\d])(?:"
    r"(?P<y1>\d{4})[-/.年](?P<m1>\d\d?)[-/.月](?P<d1>\d\d?)"
    r"(?P<time>[T ]\d\d:\d\d(?::\d\d)?(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?)?"
    r"|(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<y2>\d{4})"
    r"|(?P<d3>\d\d?)(?:st|nd|rd|th|er|\.)?[ -](?:de |of )?(?P<m3>[^\W\d]{3,10})\b\.?(?:,?[ -](?:de )?(?P<y3>\d{4}))?"
    r"|\b(?P<m4>[^\W\d]{3,10})\.? (?P<d4>\d\d?)(?:st|nd|rd|th)?(?:,? (?P<y4>\d{4}))?"
    r")(?!\d)"
)


def find_dates(text: str, vocabulary: Vocabulary, year: int | None = None) -> Iterator[datetime]:
    """Yield each date in `text`, in UTC by default. A date without a year requires `year`."""
    offset = 0
    while match := _DATE.search(text, offset):
        date = None
        with suppress(ValueError, OverflowError):
            date = _parse_date(match, vocabulary, year)
        if date:
            yield date
        offset = match.end() if date else match.start() + 1


def find_first_date(text: str, vocabulary: Vocabulary, year: int | None = None) -> datetime | None:
    return next(find_dates(text, vocabulary, year), None)


def find_ambiguous_date(text: str) -> str | None:
    candidates = (m for m in _DATE.finditer(text) if m["a"] and int(m["a"]) != int(m["b"]))
    return next((m[0] for m in candidates if max(int(m["a"]), int(m["b"])) <= 12), None)


def _parse_date(match: re.Match[str], vocabulary: Vocabulary, year: int | None) -> datetime | None:
    if match["y1"]:
        stated = datetime.fromisoformat(f"{match['y1']}-{match['m1']:0>2}-{match['d1']:0>2}{match['time'] or ''}")
        return stated.replace(tzinfo=stated.tzinfo or UTC, microsecond=0).astimezone(UTC)
    if match["y2"]:
        smaller, larger = sorted((int(match["a"]), int(match["b"])))
        return None if find_ambiguous_date(match[0]) else datetime(int(match["y2"]), smaller, larger, tzinfo=UTC)
    month = vocabulary["months"].match_exact(match["m3"] or match["m4"])
    stated_year = match["y3"] or match["y4"] or year
    if not month or not stated_year:
        return None
    return datetime(int(stated_year), int(month), int(match["d3"] or match["d4"]), tzinfo=UTC)
