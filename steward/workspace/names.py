"""Splits the name of an entity from its description, and rates how much a text looks like a name."""

import re
from collections import Counter
from enum import IntEnum
from functools import cached_property

from steward.workspace.blocks import Block
from steward.workspace.entries import get_field_role
from steward.workspace.normalizer import is_attribute
from steward.workspace.text import CJK, LEADING_ID, SEPARATORS, count_words
from steward.workspace.topics import NUMBERING, get_topic, is_log_heading
from steward.workspace.vocabulary import Vocabulary

_NAME_END = re.compile(r" ?[:(\[,;—–─·|（，、；。] ?| -+ |(?<=\w{4})\. ")
_ROLE_AND_NAME = re.compile(r"(?:[Tt]he )?([\w ]{2,20}?) (?:[—–-] ([^\W\da-z]\w*)|\(([A-Z][a-z]+(?: [A-Z][a-z]+)*)\))")
_INNER_NICKNAME = re.compile(r"[A-Z]\w+ \([A-Z]\w+\) [A-Z]")
_ABBREVIATED_TITLE = re.compile(r"(?:Arch|Capt|Cmdr|Insp|Mlle|Prof|Supt)\. ")
_COPULA = re.compile(r"(.{2,40}?) (?:is|was|are|has|est|était|es|era|ist|war) ")
_CAPITALIZED_IN_SENTENCE = re.compile(r"(?<=[a-z,;] )[^\W\da-z_]\w+")
_MAX_SAMPLE_LENGTH = 100_000
_WORD = re.compile(r"[^\W\d_][\w'-]*")
# Not compiled at import, because its ranges take milliseconds and most workspaces never need it.
_CJK_NAME = "[一-鿿]{1,3} ?[ぁ-ヿ一-鿿]{1,3}|[一-鿿]{0,4}[ァ-ヿ＝= ]{3,20}[一-鿿]{0,3}"
_CJK_ROSTER = r"\w{2,5}(?:、\w{2,5}?)+(?=等\w{0,2}(?:人|角色))"
_ROSTER_SEPARATOR = r",? (?:and|et|y|und|&) |, "
_PROPER_NAME = r"(?:(?:Dr|Mrs?|Ms|St)\. )?[A-ZÀ-Þ][\w'-]*+(?:(?: de| van| von| la| le)? [A-ZÀ-Þ][\w'-]*+){0,3}"
_ROSTER = re.compile(rf"\b{_PROPER_NAME}(?:(?:{_ROSTER_SEPARATOR}){_PROPER_NAME})+")


class NameRating(IntEnum):
    NONE = 0
    # A short phrase, such as "Relationship policy" or "Young monk".
    PHRASE = 1
    # A noun phrase with an article or a possessive, or a word that the document never has in lower case.
    COMMON = 2
    PROPER = 3


def split_name(text: str, block: Block, vocabulary: Vocabulary) -> tuple[str, str]:
    """Return the name that starts `text`, and the rest. `block` supplies the bold prefix and the shape."""
    label, _, value = text.partition(": ")
    if value and get_topic(label, vocabulary).exact:  # "Protagonist: Ona"
        text = value
    elif (pair := _ROLE_AND_NAME.match(text)) and vocabulary.get_phrases("story_role").match_exact(pair[1]):
        text = (pair[2] or pair[3]) + text[pair.end() :]  # "Mentor — Old Finn", "Mentor (Old Finn)"
    bold = LEADING_ID.sub("", block.bold_prefix, count=1) if LEADING_ID.match(block.bold_prefix) else block.bold_prefix
    name = bold.strip(SEPARATORS)
    if not name or not text.startswith(name) or _NAME_END.search(name):
        nickname = _INNER_NICKNAME.match(text)
        end = _NAME_END.search(text, nickname.end() if nickname else 5 if _ABBREVIATED_TITLE.match(text) else 0)
        name = text[: end.start()] if end else text
        subject = _COPULA.match(name) if block.shape in ("paragraph", "item") else None
        name = subject[1] if subject else name.rstrip(".")
        name = re.sub(r"(?<=[a-z]) [A-Z]{6,}$", "", name)  # A status such as `PROPOSED`.
    return name, text[len(name) :].lstrip(SEPARATORS)


def split_roster(text: str, starts_with_name: bool) -> list[str]:
    """Return the names that `text` enumerates, as in "Ada, Bo and Cy work nights", or [].

    If `starts_with_name`, a later enumeration belongs to that character's description.
    """
    if not text.isascii() and (match := re.match(_CJK_ROSTER, text)):
        return match[0].split("、")
    match = (_ROSTER.match if starts_with_name else _ROSTER.search)(text[:600])
    names = re.split(_ROSTER_SEPARATOR, match[0].rstrip(".")) if match else []
    return names if len(names) > 2 or all(" " in name for name in names) else []


class NameRater:
    """Rates names by the spelling and the labels of one document."""

    def __init__(self, document: Block, vocabulary: Vocabulary) -> None:
        self._document, self._vocabulary = document, vocabulary

    @cached_property
    def _text(self) -> str:
        """The start of the text outside headings, without file names, which spell names in lower case."""
        text = "\n".join(block.value for block in self._document.walk() if block.shape != "heading")
        return re.sub(r"(?<![\w./-])[\w./-]+\.md\b", "", text[:_MAX_SAMPLE_LENGTH])

    @cached_property
    def _words(self) -> tuple[set[str], set[str]]:
        """The words that occur in lower case, and those that are capitalized inside a sentence."""
        return set(_WORD.findall(self._text)), {word.lower() for word in _CAPITALIZED_IN_SENTENCE.findall(self._text)}

    @cached_property
    def _label_counts(self) -> Counter[str]:
        parents = (parent for parent in self._document.walk() if parent.children)
        return Counter(label for parent in parents for label in {_get_label(child) for child in parent.children})

    def is_field(self, block: Block) -> bool:
        """Return whether the label of `block` is a known attribute, or recurs under another parent."""
        label = _get_label(block)
        return bool(label) and (self._label_counts[label] > 1 or is_attribute(label, self._vocabulary))

    def rate_block(self, block: Block) -> NameRating:
        text = NUMBERING.sub("", block.text)
        text = text[match.end() :] if (match := LEADING_ID.match(text)) else text
        return self.rate_name(split_name(re.sub(r"^[\W_]+", "", text), block, self._vocabulary)[0])

    def rate_name(self, name: str) -> NameRating:
        words, topic, get_phrases = _WORD.findall(name), get_topic(name, self._vocabulary), self._vocabulary.get_phrases
        if (
            not words
            or count_words(name) > 7
            or re.search(r"[?？]|\.md\b", name)
            or is_log_heading(name, self._vocabulary)
        ):
            return NameRating.NONE
        if topic.exact or get_field_role(name, self._vocabulary) or get_phrases("aspect").match_exact(name):
            return NameRating.PROPER if len(words) == 1 and self._is_proper(words) else NameRating.NONE
        is_clause = get_phrases("non_name").match_prefix(name) and len(words) > 1
        if is_clause or topic.kind == "character" or (topic.kind == "setting" and name.endswith("s")):
            return NameRating.NONE
        if CJK.search(name):
            if get_phrases("aspect").match_prefix(name):
                return NameRating.NONE
            # Most CJK nouns have two characters too, but a name recurs.
            is_name = (
                self._text.count(name) > 2
                if len(name) == 2
                else re.fullmatch(_CJK_NAME, name.partition("/")[0].strip())
            )
            return NameRating.PROPER if is_name else NameRating.PHRASE
        capitalized = [word for word in words if not word[0].islower()]
        is_title_case = all(word in capitalized or len(word) < 4 for word in words) and words[-1] in capitalized
        is_unique = any(word.lower() not in self._words[0] for word in capitalized)
        if is_title_case and ((is_unique and (len(capitalized) > 1 or name.isupper())) or self._is_proper(words)):
            return NameRating.PROPER
        if get_phrases("article").match_prefix(name) or "'s " in name or (is_unique and len(words) == 1):
            return NameRating.COMMON
        return NameRating.NONE if topic.kind and not is_title_case else NameRating.PHRASE

    def is_used_as_name(self, name: str) -> bool:
        """Return whether a sentence of the document has a word of `name` as a proper noun."""
        return name in self._text if CJK.search(name) else self._is_proper(_WORD.findall(name))

    def _is_proper(self, words: list[str]) -> bool:
        all_words, capitalized = self._words
        return any(word.lower() in capitalized and word.lower() not in all_words for word in words)


def _get_label(block: Block) -> str:
    return block.text if block.shape == "heading" else block.label or block.bold_prefix
