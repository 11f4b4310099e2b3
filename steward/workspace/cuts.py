"""Finds the blocks of a story file that are notes, by their position and by what `remarks` makes of their text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

from steward.workspace import remarks
from steward.workspace.parser import normalize_typography
from steward.workspace.vocabulary import Vocabulary

# How many blocks from either end of a file can be its opening or closing notes.
_EDGE_BLOCK_COUNT = 12
# A section with this many lines of dialogue is story, whatever its heading.
_MIN_DIALOGUE_COUNT = 5
_QUOTATION_MARKS = tuple(mark.encode() for mark in '"“«„「—')
_LABEL_START = re.compile(rb"[^`:!\xef]{1,60}+(?::|(?<=\[)!|\xef\xbc\x9a)")
_NAVIGATION = re.compile(r"(?:[^\w\[]*\[[^\[\]]{1,60}\]\([^\[\]]*(?:\.md|\.html|#top)[^()\[\]]*\))+\W*")


class Cut(NamedTuple):
    start: int
    # 0 for text that may be a note, which is kept and reported.
    end: int = 0
    # Empty for a cut that is not worth a finding.
    description: str = ""


@dataclass
class TopBlock:
    tag: str
    start: int
    end: int
    level: int
    source: bytes

    @cached_property
    def lines(self) -> list[str]:
        """The first lines, without block and inline markup."""
        lines = normalize_typography(self.source[:4000].decode(errors="ignore")).split("\n")[:30]
        stripped = (
            re.sub(r"^[#>\s|]*(?:[-+*] )?|[*`]|(?<!\w)_|_(?!\w)|<[^<>]*>|[-=#\s]+$", "", line) for line in lines
        )
        return [line for line in stripped if line] or [""]

    @property
    def is_text(self) -> bool:
        return self.tag in ("Paragraph", "BlockQuote")


def find_block_cuts(
    blocks: list[TopBlock], vocabulary: Vocabulary, is_episode: bool
) -> tuple[list[Cut], list[TopBlock]]:
    """Return the cuts in `blocks`, and the blocks that remain. Each rule sees only what the earlier ones left."""
    cuts, find_sections = [], partial(_find_note_sections, is_episode=is_episode)
    for find_cuts in (_find_opening_notes, find_sections, _find_trailer, _find_closing_notes, _find_draft_notes):
        cut_list = list(find_cuts(blocks, vocabulary))
        cuts += cut_list
        if not cut_list:
            continue
        # Both lists are in file order, so one pass finds the blocks that no cut covers.
        pending, remaining = sorted((cut for cut in cut_list if cut.end), reverse=True), []
        for block in blocks:
            while pending and pending[-1].end <= block.start:
                pending.pop()
            remaining += [block] * (not pending or block.start < pending[-1].start)
        blocks = remaining
    return cuts, blocks


def _find_draft_notes(blocks: list[TopBlock], vocabulary: Vocabulary) -> Iterator[Cut]:
    for block in blocks:
        is_labelled = _LABEL_START.match(block.source) and block.is_text
        if is_labelled and remarks.is_draft_note(block.lines[0], vocabulary):
            yield Cut(block.start, block.end, "a draft note")


def _is_metadata(blocks: list[TopBlock], vocabulary: Vocabulary, is_set_apart: bool = True) -> bool:
    lines = [line for block in blocks for line in block.lines]
    is_navigation = _NAVIGATION.fullmatch(blocks[0].source[:600].decode(errors="ignore"))
    return bool(is_navigation) or (
        blocks[0].tag != "CodeBlock"
        and not blocks[0].source.startswith(b"`")
        and remarks.is_metadata(lines, vocabulary, is_set_apart)
    )


def _find_opening_notes(blocks: list[TopBlock], vocabulary: Vocabulary) -> Iterator[Cut]:
    """Yield an agent's preamble, and the scene card or labelled lines before the prose."""
    index = 0
    while index < min(len(blocks) - 1, _EDGE_BLOCK_COUNT):
        block, end = blocks[index], index + 1
        if block.level or block.tag in ("Rule", "HtmlBlock"):
            index += 1
            continue
        is_set_apart = blocks[end].tag in ("Rule", "Heading")
        likelihood = remarks.classify_remark(block.lines, vocabulary) if block.is_text else None
        if likelihood == "certain" or (likelihood and is_set_apart):
            description = "an agent's remark"
        else:
            while (
                end < len(blocks) - 1 and not blocks[end].level and remarks.is_labelled(blocks[end].lines, vocabulary)
            ):
                end += 1
            if not _is_metadata(blocks[index:end], vocabulary):
                yield from [Cut(block.start)] * bool(likelihood)
                return
            description = "opening notes"
        end += blocks[end].tag == "Rule"
        yield Cut(block.start, blocks[end - 1].end, description)
        index = end


def _find_note_sections(blocks: list[TopBlock], vocabulary: Vocabulary, is_episode: bool) -> Iterator[Cut]:
    """Yield the sections that are notes. Where one section is named as the story, its siblings are notes."""
    first_prose = next((index for index, block in enumerate(blocks) if block.tag == "Paragraph"), 0)
    parts, end = {}, 0
    for index, following in pairwise([*(n for n, block in enumerate(blocks) if block.level), len(blocks)]):
        is_preface = index < first_prose and following < min(index + 5, len(blocks))
        is_plan = is_preface or _is_structured(blocks[index + 1 : following])
        parts[index] = remarks.classify_caption(blocks[index].lines[0], vocabulary, is_plan)
    if 0 in parts and (blocks[0].level == 1 or not parts[0]):
        del parts[0]
    story_level = next((blocks[index].level for index, part in parts.items() if part == "story"), 0)
    for index, part in parts.items():
        heading = blocks[index]
        if part == "story":
            yield Cut(heading.start, heading.end)
        elif index >= end and (part == "notes" or (part == "records" and is_episode) or heading.level == story_level):
            # Notes above the prose may end with a rule or a list, because the prose has no heading of its own.
            is_opening = index < first_prose and not story_level
            end = index + 1
            while end < len(blocks) and not 0 < blocks[end].level <= heading.level:
                if is_opening and blocks[end - 1].tag in ("Rule", "List", "Table") and _is_plain(blocks[end]):
                    break
                end += 1
            is_story = _count_dialogue(blocks[index:end]) >= _MIN_DIALOGUE_COUNT
            yield Cut(heading.start, 0 if is_story else blocks[end - 1].end, "a section of notes")


def _is_plain(block: TopBlock) -> bool:
    """True for a paragraph that is neither a caption nor labelled."""
    return block.tag == "Paragraph" and not re.match(rb"\*\*|[^.!?\"\xe2\xe3]{1,60}(?::|$)", block.source)


def _is_structured(blocks: list[TopBlock]) -> bool:
    return not any(map(_is_plain, blocks)) and any(block.tag in ("List", "Table") for block in blocks)


def _count_dialogue(blocks: list[TopBlock]) -> int:
    return sum(block.tag == "Paragraph" and block.source.startswith(_QUOTATION_MARKS) for block in blocks)


def _find_trailer(blocks: list[TopBlock], vocabulary: Vocabulary) -> Iterator[Cut]:
    """Yield what follows "End of Chapter 3" or the last rule if it discusses the writing, whatever its captions."""
    for index in range(len(blocks) - 2, max(0, len(blocks) - 4 * _EDGE_BLOCK_COUNT), -1):
        block, trailer = blocks[index], blocks[index + 1 :]
        is_end_marker = len(block.source) < 60 and remarks.is_end_marker(block.lines[0], vocabulary)
        if _count_dialogue(trailer[:1]):
            return
        if is_end_marker or (block.tag == "Rule" and _is_structured(trailer)):
            lines = [line for other in trailer for line in other.lines]
            text = " ".join(lines if is_end_marker else (line[:40].partition(":")[0] for line in lines)).lower()
            terms = {text[m.start : m.end] for m in vocabulary.get_phrases("craft", "planning").find_all(text)}
            if len(terms) > (0 if is_end_marker else 2):
                yield Cut(block.end if is_end_marker else block.start, trailer[-1].end, "closing notes")
            elif sum(": " in line for line in lines) > 2:
                yield Cut(trailer[0].start)
                return


def _find_closing_notes(blocks: list[TopBlock], vocabulary: Vocabulary) -> Iterator[Cut]:
    """Yield the labelled notes and an agent's remarks after the prose."""
    first_prose = next((n for n, block in enumerate(blocks) if not block.level and block.tag != "Rule"), len(blocks))
    # `is_tail` holds until the scan, which runs backwards from `start`, meets story text.
    start, is_tail = len(blocks), True
    for index in range(len(blocks) - 1, max(first_prose, len(blocks) - 1 - _EDGE_BLOCK_COUNT), -1):
        block, previous = blocks[index], blocks[index - 1]
        is_after_rule = previous.tag == "Rule"
        # Only the last scene break can introduce notes that are followed by unlabelled text.
        is_last_section = is_after_rule and all(other.tag != "Rule" for other in blocks[index : start - 1])
        is_introduced = previous.source.rstrip().endswith(b":")
        likelihood = remarks.classify_remark(block.lines, vocabulary) if block.is_text and is_tail else None
        if (
            (likelihood == "certain" and not is_introduced)
            or (likelihood == "likely" and (is_after_rule or start < len(blocks)))
            or (
                block.is_text
                and (is_tail or len(block.source) < 200)
                and remarks.is_notes_caption(block.lines[0], vocabulary)
                and _count_dialogue(blocks[index:start]) < 2
            )
            or ((is_tail or is_last_section) and not block.level and _is_metadata([block], vocabulary, is_after_rule))
        ):
            start, is_tail = index - is_after_rule, True
        elif likelihood:
            yield Cut(block.start)
        elif is_tail:
            is_tail = block.tag in ("List", "Rule") or remarks.is_labelled(block.lines, vocabulary)
    if start < len(blocks):
        yield Cut(blocks[start].start, blocks[-1].end, "closing notes")
