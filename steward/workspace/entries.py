"""`Entry`: the common form of a row, a list item, a labelled paragraph and a heading with fields."""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from steward.model.words import normalize_text
from steward.workspace.blocks import Block, create_labelled_block
from steward.workspace.text import (
    CITATION,
    ID_PATTERN,
    LEADING_ID,
    SEPARATORS,
    count_words,
    is_placeholder,
    strip_parentheticals,
)
from steward.workspace.topics import ENTITY_KINDS, NAMED, get_topic, is_log_heading
from steward.workspace.vocabulary import SYMBOL, Vocabulary, get_stems
lazy from steward.model.base import Origin

_NUMBERING = re.compile(
    r"#?\d{1,3}[a-z]?[.)] +|#\d{1,3}:? +|[IVX]{1,5}\. (?=\w\w)|\d+(?:\.\d+)+\.? +(?=[A-Z]|[^\0-\u3040])"
    r"|\d{4}-\d\d-\d\d(?= ?[:·|—–-] )"
)
_HASHTAG = re.compile(r"(?:^| )#([^\W\d][\w/-]*)")
_LEADING_TAG = re.compile(rf"[\[【]([^\[\]【】]{{0,40}})[\]】]|\(([^()]{{1,30}})\)|({SYMBOL})")
_INLINE_LABEL = re.compile(r"(?:^|(?<=[.;,|·—–?!] )|(?<= - )|(?<=[(\[（。；]))([^\W\d][\w' -]{0,28}?) ?::? ")
_BARE_ID = re.compile(f"({ID_PATTERN})")
_IDS_ONLY = re.compile(rf"(?:(?:{ID_PATTERN}|\d+)(?:[,; ]+|$))+")
# A "Name" field that comments on the name in the heading: several words, of which the first two are in lower case.
_REMARK_ON_NAME = re.compile(r"(?!the |an? )[a-z]+ [a-z]+(?: \S+){3}|(?:\w+ ){1,2}(?:[a-z]+ ){4}")
# The roles that a column has by its first words alone, as in "Confirmed by a person?".
_PREFIX_ROLES = {
    *("text", "status", "confirmed", "decider", "since", "payoff", "plan"),
    *("note", "authority", "resolution", "route", "date", "reason"),
}


class Field(NamedTuple):
    """`role` is the meaning of `label` in the `fields` table, if it has one."""

    role: str | None
    label: str
    value: str
    line: int


@dataclass
class Entry:
    file: str
    block: Block
    # The enclosing headings and group labels, outermost first.
    headings: tuple[str, ...] = ()
    id: str | None = None
    text: str = ""
    tags: list[str] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    # The classification rules that selected it, for `check --explain`.
    rule: str = ""

    @property
    def line(self) -> int:
        return self.block.line

    @property
    def origin(self) -> Origin:
        return Origin(file=self.file, line=self.line)

    @property
    def body(self) -> list[str]:
        """The values of the unlabelled fields."""
        return [f.value for f in self.fields if not f.label]

    @cached_property
    def all_text(self) -> str:
        return self.block.all_text

    def get_fields(self, *roles: str) -> list[Field]:
        return [f for role in roles for f in self.fields if f.role == role]

    def get_value(self, *roles: str) -> str:
        return next((f.value for f in self.get_fields(*roles) if get_stems(f.value)), "")


class EntryContent(NamedTuple):
    """An entry's title or only statement, and its longer description."""

    head: str
    detail: str = ""

    def __str__(self) -> str:
        return (" " if self.head.endswith((".", "?", "!", ":")) else ": ").join(filter(None, self))


@lru_cache(maxsize=1 << 12)
def get_field_role(label: str, vocabulary: Vocabulary) -> str | None:
    fields = vocabulary["fields"]
    if label.lower() == "plant":  # It has the same stem as "planté", which is a chapter column.
        return None
    return fields.match_exact(label) or fields.match_exact(strip_parentheticals(label)) if label else None


def is_caption(block: Block) -> bool:
    """Return whether `block` acts as a heading: it is one, is wholly bold, or ends with a colon."""
    is_bold = block.bold_prefix and strip_parentheticals(block.text) == strip_parentheticals(block.bold_prefix)
    return bool(block.shape == "heading" or is_bold or block.text.endswith(":") or not block.text)


def normalize_pair_row(block: Block, vocabulary: Vocabulary) -> Block:
    """Convert a row of a "Field | Value" table to a labelled list item. Return any other block unchanged."""
    if block.shape != "row" or len(block.children) != 2:
        return block
    key, value = block.children
    if key.label and get_field_role(key.label, vocabulary) != "pair":
        return block
    pair = create_labelled_block("item", block.line, key.text.rstrip(": "), value.text)
    pair.links = value.links
    return pair


def create_entry(
    block: Block, file: str, vocabulary: Vocabulary, headings: tuple[str, ...] = (), rule: str = ""
) -> Entry:
    entry_id, tags, text = split_prefixes(_HASHTAG.sub("", block.text).strip(), block.bold_prefix)
    tags[:0] = [tag.replace("/", " ") for tag in _HASHTAG.findall(block.text)]
    text, fields = _split_inline_fields(text, block.line, vocabulary)
    fields += [f for child in block.children for f in _create_fields(child, vocabulary)]
    stated_id = next((f.value.strip("[]#") for f in fields if f.role == "id"), "")
    if not entry_id and re.fullmatch(r"(?=.*[^\W\d])[\w.-]{1,24}", stated_id):
        entry_id = stated_id
    return Entry(file, block, headings, entry_id, text.strip(" ;,—–-|·(（"), tags, fields, rule)


def split_prefixes(text: str, bold_prefix: str) -> tuple[str | None, list[str], str]:
    """Return the leading id, the leading tags, and `text` without them or its numbering."""
    entry_id, tags = None, []
    id_pattern = _BARE_ID if _BARE_ID.fullmatch(bold_prefix) else LEADING_ID
    for _ in range(8):
        if not entry_id and (match := LEADING_ID.match(text) or id_pattern.match(text)):
            entry_id = match[1]
        elif (match := _LEADING_TAG.match(text)) and get_stems(text[match.end() :]):
            tags.append(match[1] or match[2] or match[3] or "")
        elif not (match := _NUMBERING.match(text) or CITATION.match(text)):
            break
        text = text[match.end() :].lstrip(SEPARATORS)
    return entry_id, tags, text


def _split_inline_fields(text: str, line: int, vocabulary: Vocabulary) -> tuple[str, list[Field]]:
    """Split a line such as "The key. Was: x. Now: y." into its leading text and its fields."""
    labels = [
        (match, role)
        for match in (_INLINE_LABEL.finditer(text) if ": " in text else ())
        if (role := get_field_role(match[1], vocabulary))
        # "Resolved: yes" is a field, but "Resolved: the two dates" is a status and a text.
        and (role != "settled" or vocabulary.get_phrases("yes", "no").match_prefix(text[match.end() :]))
    ]
    starts, fields = [*(match.start() for match, _ in labels), len(text)], []
    for (match, role), end in zip(labels, starts[1:], strict=True):
        value = text[match.end() : end].strip(" ;,—–-|·([（")
        if sum(map(value.count, ")]）")) > sum(map(value.count, "([（")):
            value = re.sub(r"[)\]）](?=[^)\]）]*$)", "", value)
        fields.append(Field(role, match[1], value, line))
    return text[: starts[0]], fields


def _create_fields(block: Block, vocabulary: Vocabulary) -> list[Field]:
    block = normalize_pair_row(block, vocabulary)
    role = get_field_role(block.label, vocabulary)
    if block.shape == "cell":
        prefix = None if role else vocabulary["fields"].match_prefix(block.label)
        if prefix and prefix.meaning in _PREFIX_ROLES and not vocabulary["sections"].match_exact(block.label):
            role = prefix.meaning
        return [Field(role, block.label or " ", block.value, block.line)]
    if block.shape == "heading" and (role := get_field_role(block.text, vocabulary)):
        return [Field(role, block.text, " ".join(child.all_text for child in block.children), block.line)]
    if block.children and role and not block.value:
        return [Field(role, block.label, "; ".join(child.all_text for child in block.children), block.line)]
    if block.label and not role and count_words(block.label) <= 4:
        value, fields = _split_inline_fields(block.value, block.line, vocabulary)
        fields.insert(0, Field(None, block.label, value.strip(), block.line))
    else:
        value, fields = _split_inline_fields(block.text, block.line, vocabulary)
        if value.strip() and role and not fields:
            fields = [Field(role, block.label, block.value, block.line)]
        elif value.strip():
            fields.insert(0, Field(None, "", value.strip(), block.line))
    return fields + [f for child in block.children for f in _create_fields(child, vocabulary)]


def extract_content(entry: Entry, vocabulary: Vocabulary, *kinds: str) -> EntryContent | None:
    """Return the text of `entry` as an item of one of `kinds`, or None if it is a placeholder."""
    is_named = not NAMED.isdisjoint(kinds)
    titled = [
        f.value
        for f in entry.fields
        if f.role in (None, "question", "claim", "source", "decision", "path")
        and (topic := get_topic(f.label, vocabulary)).exact
        and topic.kind in kinds
    ]
    # The heading of a named entry may be only a role ("Protagonist"), with the name in a field.
    name = entry.get_value("name")
    name = "" if entry.text and is_placeholder(name, vocabulary) else name
    is_remark = entry.block.level and _REMARK_ON_NAME.match(name)
    texts = [name, entry.text] if is_named and not is_remark else [entry.text, name]
    texts += [*titled, *(f.value for f in entry.get_fields("text"))]
    if not entry.text or is_caption(entry.block):
        texts += [text for text in entry.body[:1] if not any(c.level and c.text == text for c in entry.block.children)]
    texts = [text for text in texts if text and not _IDS_ONLY.fullmatch(text)]
    if entry.block.shape == "row":
        cells = [f.value for f in entry.fields if f.role is None and f.value not in texts]
        cells = [cell for cell in cells if cell and not _IDS_ONLY.fullmatch(cell)]
        if is_named:
            is_entity = ENTITY_KINDS.intersection(kinds) and not (titled or entry.get_value("name"))
            texts = cells[:1] + texts if is_entity or not texts else texts
        else:
            # The leftmost phrase is the subject of the row. A short one takes the next statement as its detail.
            subjects = {f.value for f in entry.fields if get_topic(f.label, vocabulary).kind in ENTITY_KINDS}
            phrases = [
                c for c in cells if count_words(c) > 1 and c not in subjects and not is_log_heading(c[:12], vocabulary)
            ]
            # A "Planted" column holds a chapter, or what is planted.
            phrases += [
                f.value for f in entry.get_fields("since") if count_words(f.value) > 3 and not re.search(r"\d", f.value)
            ]
            texts = texts or phrases[:1] or [entry.get_value("turn", "note") or max(cells, key=len, default="")]
            if len(texts) == 1 and count_words(texts[0]) < 3:
                texts += [phrase for phrase in phrases if count_words(phrase) > 3][:1]
    elif not texts and not entry.id and not entry.block.children and not entry.get_fields("old", "new"):
        texts = [entry.block.text] if entry.block.value else []
    if not texts or is_placeholder(texts[0], vocabulary, kinds[0] if kinds else None):
        return None
    detail = next((text for text in texts[1:] if not is_placeholder(text, vocabulary)), "")
    return EntryContent(texts[0], detail if detail and normalize_text(detail) != normalize_text(texts[0]) else "")
