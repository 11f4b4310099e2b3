"""Parses a status from a field, a tag, a trailing remark or a heading."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from steward.workspace.blocks import Block
from steward.workspace.text import SEPARATORS, strip_parentheticals
from steward.workspace.vocabulary import SYMBOL, Match, Vocabulary, get_clause_after, get_clause_before, get_stems

_SEGMENT_BOUNDARY = re.compile(
    rf"(?<=[.?!;,]) +|(?<=[。；])| *[(\[（【] *| +[—–|·→=-]+>? +|—|(?<=: )| +(?={SYMBOL}|#\w)"
)
_LEGEND_SYMBOL = re.compile(rf"{SYMBOL}|\[[^\]]\]|(?<!\w)[A-Z~!?]{{1,3}}(?= ?[=:\n] ?)")


class StatusParser(NamedTuple):
    """Parses the statuses of one vocabulary table. A negated or future status parses as `default_status`."""

    vocabulary: Vocabulary
    table: str
    default_status: str
    legend: Mapping[str, str] = frozendict()

    def parse_value(self, value: str) -> str | None:
        """Return the status of a field or heading. A parenthetical counts only if the rest has no status."""
        for text in (re.split(r"→|->|=>", strip_parentheticals(value))[-1], value):
            for symbol in (value.strip(), f"[{value}]", *re.findall(SYMBOL, text)):
                if symbol in self.legend:
                    return self.legend[symbol]
            matches = self.vocabulary[self.table].find_all(text)
            words = [match for match in matches if text[match.start].isalpha()]
            if any(self._is_remainder(text, match) for match in words[1:]):
                return self.default_status
            for match in sorted(words or matches, key=lambda match: match.meaning == "planted"):
                if not self.vocabulary.is_hedged(text, match.start):
                    return match.meaning
                if match.meaning != self.default_status:
                    return self.default_status
        return None

    def _is_remainder(self, text: str, match: Match) -> bool:
        """Return whether `match` ends a short clause that leaves a part unsettled, as in "Paid ch. 7; 10 open"."""
        if match.meaning != self.default_status or get_clause_after(text, match.end):
            return False
        clause = get_clause_before(text, match.start)
        is_other_time = self.vocabulary.contains("past", clause) or self.vocabulary.is_negated(text, match.start)
        return ";" in text[: match.start] and len(clause.split()) <= 3 and not is_other_time

    def parse_text(self, text: str) -> tuple[str | None, str]:
        """Return the status that starts or ends `text`, and `text` without it."""
        prefix = re.match(r"([^:—–]{1,50}?)(?: ?: | [—–-] )(?=.)", text)
        if prefix and self.is_remark(prefix[1]):
            return self.parse_value(prefix[1]), text[prefix.end() :]
        status, end = None, len(text)
        for boundary in list(_SEGMENT_BOUNDARY.finditer(text))[:40]:
            remark = text[boundary.end() : boundary.end() + 160]
            if boundary.start() and self.is_remark(remark):
                end = min(end, boundary.start())
                if status in (None, "planted"):
                    status = self.parse_value(re.split(r"[)\]）】]|(?<!\b[Cc]h)\. ", remark)[0]) or status
        return status, text[:end].rstrip(SEPARATORS.replace(".", ""))

    def is_remark(self, text: str) -> bool:
        """Return whether `text` starts with a status word that is used as one: "Broken: ...", not "Broken glass"."""
        text, get_phrases = text.lstrip("#"), self.vocabulary.get_phrases
        if any(text.startswith(symbol) for symbol in self.legend if not symbol.isalpha()):
            return True
        match = next(iter(self.vocabulary[self.table].find_all(text[:80])), None)
        if not match or get_stems(get_phrases("negation", "future", "adverb").remove_all(text[: match.start])):
            return False
        word, rest = text[match.start : match.end], get_clause_after(text, match.end)
        if match.meaning == "broken" and (re.match(r"(?i)it\b", text) or re.match(r"by (?!design)", rest)):
            return False  # "It was cut by a rival" is story text.
        is_isolated = word.isupper() or not word[0].isalpha() or not rest[:1].isalpha()
        return is_isolated or bool(get_phrases("connective").match_prefix(rest))


def create_status_parser(document: Block, vocabulary: Vocabulary, table: str, default_status: str) -> StatusParser:
    """Return a parser for `table` that also knows the symbols of the legend in `document`."""
    parser, legend = StatusParser(vocabulary, table, default_status), dict[str, str]()
    for block in document.walk():
        title = block.label or (block.text[:60] if block.shape == "heading" else "")
        is_definition = block.shape == "paragraph" and block.text.count("=") > 1
        if is_definition or vocabulary["sections"].find_first(title) == "legend":
            text = block.all_text[:4000]
            for symbol, meaning in zip(_LEGEND_SYMBOL.findall(text), _LEGEND_SYMBOL.split(text)[1:], strict=True):
                if status := parser.parse_value(meaning):
                    legend.setdefault(symbol, status)
    return parser._replace(legend=legend)
