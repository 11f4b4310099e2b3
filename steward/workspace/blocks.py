"""The parser's output: a tree of headings, paragraphs, list items, rows and cells, as plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

MAX_NESTING = 64

# The control characters that delimit bold, struck and italic spans in the input of `create_block`.
MARKS = {"Strong": "\x01\x02", "Strikethrough": "\x03\x04", "Emphasis": "\x05\x06"}
_ANY_MARK = re.compile("[\x01-\x06]")
_STRUCK_SPAN = re.compile("\x03([^\x04]*)\x04?")
_BOLD_PREFIX = re.compile("[^\\w\x01]*\x01([^\x02]*)")
_ITALIC_LINE = re.compile("\x05[^\x01\x06]*\x06")
LABEL = re.compile(r'([^:"?!。]{1,70}?\??) ?::?(?: +|$)')

type Shape = Literal["document", "heading", "paragraph", "item", "row", "cell", "code"]


@dataclass(slots=True)
class Block:
    shape: Shape
    line: int
    text: str = ""
    # The two sides of `label: value`, or a cell's column and content. With no label, `value` equals `text`.
    label: str = ""
    value: str = ""
    bold_prefix: str = ""
    struck_text: str = ""
    unstruck_text: str = ""
    checked: bool | None = None
    level: int = 0
    in_front_matter: bool = False
    # True for a block quotation, and for a line that is wholly italic.
    is_aside: bool = False
    links: list[str] = field(default_factory=list)
    children: list[Block] = field(default_factory=list)

    def walk(self) -> Iterator[Block]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def all_text(self) -> str:
        return "\n".join(block.text for block in self.walk() if block.text)

    @property
    def all_links(self) -> list[str]:
        return [link for block in self.walk() for link in block.links]


def create_block(shape: Shape, line: int, marked_text: str) -> Block:
    text = strip_marks(marked_text)
    block = Block(shape, line, text, value=text, unstruck_text=text, is_aside=bool(_ITALIC_LINE.fullmatch(marked_text)))
    if "\x03" in marked_text:
        block.struck_text = strip_marks(" ".join(_STRUCK_SPAN.findall(marked_text)))
        block.unstruck_text = strip_marks(_STRUCK_SPAN.sub("", marked_text))
    if bold := _BOLD_PREFIX.match(marked_text):
        block.bold_prefix = strip_marks(bold[1])
    if (label := LABEL.match(text)) and label[1].count("(") == label[1].count(")"):
        block.label, block.value = label[1], text[label.end() :]
    return block


def create_labelled_block(shape: Shape, line: int, label: str, value: str) -> Block:
    block = create_block(shape, line, value)
    block.label, block.value = label, block.text
    if label and shape != "cell":
        block.text = block.unstruck_text = f"{label}: {block.text}".strip()
    return block


def strip_marks(marked_text: str) -> str:
    return " ".join(_ANY_MARK.sub("", marked_text).split())


def get_title_block(document: Block) -> Block | None:
    """Return the level 1 heading of `document`, if it has exactly one."""
    headings = [block for block in document.children if block.level == 1]
    return headings[0] if len(headings) == 1 else None
