"""Divides the blocks of a manuscript file into parts and chapters."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from steward.prose.document import Node, get_single_line_text, get_text
from steward.prose.lines import ends_sentence

_NUMBER = r"(?:\d+|[IVXLC]+\b|(?:the )?\w+\s*(?:$|[:.—–-]))"
_PART_TITLE = (
    rf"(?i)(?:part|book|volume|act|partie|livre|tome|parte|libro|livro|teil|buch|deel|del|часть|книга)\s+{_NUMBER}"
    r"|\w+ (?:partie|parte|teil)\s*(?:$|[:.—–-])|第.{1,4}[部卷巻篇]|제 ?\d+ ?부"
)
_CHAPTER_TITLE = r"(?i)(?:chapter|chapitre|cap[ií]tulo|capitolo|kapitel|hoofdstuk|глава)\s|第.{1,6}[章回話]|제 ?\d+ ?장"
# A part's title page has room for an epigraph.
_MAX_PART_TEXT_LENGTH = 600
_MAX_TITLE_LENGTH = 60


class Division(NamedTuple):
    is_part: bool
    blocks: list[Node]


def divide_blocks(blocks: list[Node], is_only_file: bool) -> Iterator[Division]:
    """Start a division at each heading of the top level. Under a part, start a chapter at each of the next level."""
    groups = _split_at_top_headings(blocks)
    for group in groups:
        subheading_index = next((i for i, block in enumerate(group) if i and block.tag == "h"), len(group))
        front, body = group[:subheading_index], group[subheading_index:]
        if _is_part(front, body, is_whole_book=is_only_file and len(groups) == 1):
            yield Division(True, front)
            yield from (Division(False, chapter) for chapter in _split_at_top_headings(body))
        else:
            yield Division(False, group)


def is_unmarked_title(block: Node) -> bool:
    """Return whether `block` is a line such as "Chapter 3" or "PART I" that was typed without Markdown."""
    text = get_text(block)
    if (
        block.tag != "p"
        or len(text) > _MAX_TITLE_LENGTH
        or "\n" in text
        or (ends_sentence(text) and text.count(" ") > 1)
    ):
        return False
    return _matches_heading(_PART_TITLE, block) or _matches_heading(_CHAPTER_TITLE, block)


def _split_at_top_headings(blocks: list[Node]) -> list[list[Node]]:
    top_level = min((block.attributes["level"] for block in blocks if block.tag == "h"), default=0)
    groups: list[list[Node]] = []
    for block in blocks:
        is_boundary = block.tag == "h" and block.attributes["level"] == top_level
        if not groups or (is_boundary and not _is_prefix_of_heading(groups[-1], block)):
            groups.append([])
        groups[-1].append(block)
    for group in groups:  # A rule between two chapters is not a scene break.
        while len(group) > 1 and group[-1].tag == "hr":
            group.pop()
    return groups


def _is_prefix_of_heading(group: list[Node], heading: Node) -> bool:
    """Return whether `group` is only an image above `heading`, or a chapter number above its title."""
    if len(group) == 1 and group[0].tag == "h":
        return not (_matches_heading(_PART_TITLE, group[0]) or _matches_heading(_CHAPTER_TITLE, heading))
    return not any(get_text(block).strip() for block in group)


def _is_part(front: list[Node], body: list[Node], is_whole_book: bool) -> bool:
    if front[0].tag != "h" or (len(front) > 20 or sum(len(get_text(block)) for block in front) > _MAX_PART_TEXT_LENGTH):
        return False
    if _matches_heading(_CHAPTER_TITLE, front[0]):
        return False
    subheadings = [block for block in body if block.tag == "h"]
    has_chapters = any(_matches_heading(_CHAPTER_TITLE, heading) for heading in subheadings)
    return has_chapters or _matches_heading(_PART_TITLE, front[0]) or (is_whole_book and len(subheadings) > 1)


def _matches_heading(pattern: str, heading: Node) -> bool:
    return bool(re.match(pattern, get_single_line_text(heading)))
