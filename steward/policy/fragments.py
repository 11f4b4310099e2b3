"""Finds quotations of a revoked source that are shorter than an n-gram, so that they can be cut from stored files."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from steward.policy.fingerprints import FingerprintStore
from steward.policy.matcher import MatchMode, Passage, ProtectedTextMatcher
from steward.policy.wording import QUOTATION, count_uncommon_words, tokenize_text

# A cut is permanent, and dialogue shares short n-grams with any long source by chance. A match is evidence if it fills
# its quotation marks, and if it has an uncommon word. "loose" needs one of the two, and "strict" needs both.
type FragmentRule = Literal["loose", "strict", "none"]

_OPENING_MARK = re.compile(r"""(?<!\w)["'‘](?=\S)|[“„«「『]""")


class FragmentMatcher(ProtectedTextMatcher):
    """Matches as for a story, and also the short n-grams inside quotation marks that each store's rule accepts."""

    def __init__(self, rules: Sequence[tuple[FingerprintStore, FragmentRule]]) -> None:
        super().__init__(store for store, _ in rules)
        self._rules = [(ProtectedTextMatcher([store]), rule) for store, rule in rules if rule != "none"]

    def find_passages(self, texts: Sequence[str], mode: MatchMode = "story") -> list[list[Passage]]:
        passage_lists = super().find_passages(texts, mode)
        for text, passages in zip(texts, passage_lists, strict=True) if self._rules else ():
            passages += self._find_fragments(text)
        return passage_lists

    def _find_fragments(self, text: str) -> Iterator[Passage]:
        # Each opening mark is tried, so that one unpaired mark does not invert the quotations after it.
        candidates = (QUOTATION.match(text, mark.start()) for mark in _OPENING_MARK.finditer(text))
        quotations = [quotation for quotation in candidates if quotation]
        for matcher, rule in self._rules if quotations else ():
            passage_lists = matcher.find_passages([quotation[0] for quotation in quotations], "label")
            for quotation, passages in zip(quotations, passage_lists, strict=True):
                for start, end, label in passages:
                    words = tokenize_text(quotation[0][start:end])
                    is_whole = words == tokenize_text(quotation[0])
                    if (any if rule == "loose" else all)((is_whole, count_uncommon_words(words))):
                        yield Passage(quotation.start() + start, quotation.start() + end, label)
