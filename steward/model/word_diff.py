"""Compares two texts word by word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.distance import Levenshtein

_CONTEXT_TOKENS = 6
# A word with its trailing white space. Scripts that have no spaces are compared by character.
_UNSPACED = "\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_TOKEN = re.compile(rf"(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)\s*")


@dataclass(frozen=True)
class TextChange:
    """`removed` became `added` at `line` of the new text, between `before` and `after`."""

    line: int
    before: str
    removed: str
    added: str
    after: str


def compare_texts(old: str, new: str) -> list[TextChange]:
    """White space is not compared, so rewrapping a paragraph changes nothing."""
    old_tokens, new_tokens = _TOKEN.findall(old), _TOKEN.findall(new)
    changes, line, counted = [], 1 + new[: len(new) - len(new.lstrip())].count("\n"), 0
    for old_start, old_end, start, end in _find_changed_ranges(old_tokens, new_tokens):
        line, counted = line + "".join(new_tokens[counted:start]).count("\n"), start
        before, after = new_tokens[max(0, start - _CONTEXT_TOKENS) : start], new_tokens[end : end + _CONTEXT_TOKENS]
        parts = (before, old_tokens[old_start:old_end], new_tokens[start:end], after)
        changes.append(TextChange(line, *(" ".join("".join(part).split()) for part in parts)))
    return changes


def _find_changed_ranges(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
    # The hint makes the time proportional to the length times the size of the change.
    opcodes = Levenshtein.opcodes([token.rstrip() for token in old], [token.rstrip() for token in new], score_hint=64)
    for is_equal, group in groupby(opcodes, lambda opcode: opcode.tag == "equal"):
        if not is_equal:
            run = list(group)
            yield run[0].src_start, run[-1].src_end, run[0].dest_start, run[-1].dest_end
