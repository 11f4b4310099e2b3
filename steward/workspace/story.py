"""Separates a story file's text from its notes by byte range, so that the text itself is never rewritten."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pyromark

from steward.filesystem.snapshot import normalize_line_endings
from steward.prose.conventions import find_editing_marks
from steward.workspace import remarks
from steward.workspace.cuts import Cut, TopBlock, find_block_cuts
from steward.workspace.parser import MARKDOWN_OPTIONS, unpack_event
from steward.workspace.profiles import split_front_matter
from steward.workspace.vocabulary import Vocabulary

type Span = tuple[int, int]

_MARK_DESCRIPTIONS = {"{>>": "a comment", "{--": "a tracked deletion", "{~~": "a tracked deletion"}
_COMMENT = re.compile(
    rb"<!--(?:(?!<!--).)*?-->|%%(?:(?!\n\s*\n).)*?%%|^%%.*?^%%|^ {0,3}\[(?://|comment)\]: [^\n]*",
    re.DOTALL | re.MULTILINE,
)
_BRACKETED = re.compile(rb"\[(?<![!\[\]]\[)([^\[\]\n]{2,400})\](?![(\[\]:])")
_NO_BREAK_HEADING = re.compile(rb"#(?:\xc2\xa0|\xe2\x80\xaf|\xe3\x80\x80)")
_LABELLED_LINE = re.compile(rb"[^:.,!?\"\n]{1,40}(?::|\xef\xbc\x9a)")
_HTML_SOURCE = re.compile(
    r"""<(?:img|audio|video|source|embed|iframe)\b[^<>]{0,500}?\bsrc=["']?([^"'<>]+?)(?:["'>]|\s\w+=)""", re.IGNORECASE
)


@dataclass
class Story:
    file: str
    title: str | None
    keep: list[Span]
    # The line and description of each cut.
    cuts: list[tuple[int, str]]
    # The line of each embedded file, by its reference in the text.
    embeds: dict[str, int]
    # Lines that are delivered although they may be notes.
    possible_notes: list[int]


def extract_story_text(data: bytes, keep: list[Span], keep_lines: bool = False) -> str:
    """Return the `keep` ranges of `data` as Markdown. With `keep_lines`, a cut leaves its line breaks."""
    data, parts, offset = normalize_line_endings(data), [], 0
    for start, end in keep:
        parts += [b"\n" * data.count(b"\n", offset, start) * keep_lines, data[start:end]]
        offset = end
    text = re.sub(r"#(?<![^\n#]#)[\xa0\u202f\u3000]", "# ", b"".join(parts).decode().replace("\r\n", "\n"))
    # Closed comments are cut, so this opener is text.
    return re.sub(r"(?<!\\)<!--", r"\\<!--", text) if "<!--" in text else text


def read_story(file: str, text: str, vocabulary: Vocabulary) -> Story:
    data, (front_matter, offset) = text.encode(), split_front_matter(text)
    start = len(text[:offset].encode())
    cuts = [Cut(0, start, "front matter" * (offset > 1))]
    has_comment = any(marker in data for marker in (b"<!--", b"%%", b"]: "))
    cuts += [Cut(*match.span(), "a comment") for match in _COMMENT.finditer(data, start if has_comment else len(data))]
    marks = find_editing_marks(data.decode("latin-1"))  # One character for each byte.
    cuts += [Cut(*mark.span(), _MARK_DESCRIPTIONS.get(mark[0][:3], "")) for mark in marks]
    # Blank out what would mislead the parser. Every byte keeps its offset.
    masked = bytearray(_NO_BREAK_HEADING.sub(lambda match: b"#".ljust(len(match[0])), data))
    for cut in cuts:
        masked[cut.start : cut.end] = re.sub(rb"[^\n]", b" ", data[cut.start : cut.end])
    suspects = [match.start() for match in re.finditer(b"<!--", masked)]
    blocks, embeds = _parse_blocks(bytes(masked).replace(b"<!--", b"(!--"))

    block_cuts, blocks = find_block_cuts(blocks, vocabulary, file.lower().startswith(("episodes/", "exports/")))
    cuts += [cut for cut in block_cuts if cut.end]
    suspects += [cut.start for cut in block_cuts if not cut.end]
    for match in _BRACKETED.finditer(data, start):
        likelihood = remarks.classify_bracketed(match[1].decode(), vocabulary)
        cuts += [Cut(*match.span(), "a draft note")] * (likelihood == "certain")
        suspects += [match.start()] * (likelihood == "possible")

    keep, reported = _invert_cuts(cuts, len(data))
    line_starts = [0, *(match.end() for match in re.finditer(b"\n", data))]
    heading = next((block.lines[0] for block in blocks[:2] if block.level), None)
    return Story(
        file,
        heading if blocks and blocks[0].level else front_matter.get("title") or heading,
        keep,
        [(bisect_right(line_starts, cut.start), cut.description) for cut in reported],
        {reference: bisect_right(line_starts, offset) for reference, offset in embeds if _is_kept(offset, keep)},
        sorted({bisect_right(line_starts, offset) for offset in suspects if _is_kept(offset, keep)}),
    )


def _invert_cuts(cuts: list[Cut], size: int) -> tuple[list[Span], list[Cut]]:
    """Return the ranges that no cut covers, and the described cuts that no other cut contains."""
    keep, reported, offset = [], [], 0
    for cut in sorted([*cuts, Cut(size, size, "")], key=lambda cut: (cut.start, -cut.end)):
        keep += [(offset, cut.start)] * (cut.start > offset)
        reported += [cut] * bool(cut.description and cut.end > offset)
        offset = max(offset, cut.end)
    return keep, reported


def _is_kept(offset: int, keep: list[Span]) -> bool:
    index = bisect_right(keep, (offset, 1 << 62))
    return bool(index) and offset < keep[index - 1][1]


def _parse_blocks(data: bytes) -> tuple[list[TopBlock], list[tuple[str, int]]]:
    """Return the top-level blocks of `data`, and the reference and offset of each embedded file."""
    blocks: list[TopBlock] = []
    embeds = []
    event: Any
    for event, span in pyromark.events_with_range(data.decode(), options=MARKDOWN_OPTIONS, merge_text=True):
        if "Text" in event or "End" in event:  # Most events, and none that matters here.
            continue
        name, detail = unpack_event(event)
        if name in ("Html", "InlineHtml"):
            embeds += [(reference, span["start"]) for reference in _HTML_SOURCE.findall(detail)]
        elif name in ("Start", "Rule"):
            (tag, detail), start, end = unpack_event(detail or name), span["start"], span["end"]
            if tag == "Image":
                embeds.append((detail["dest_url"], start))
            elif not blocks or start >= blocks[-1].end:
                level = int(detail["level"][1]) if tag == "Heading" else 0
                if level and data.count(b"\n", start, end) > 2:  # Several lines directly above a rule.
                    tag, level = "Paragraph", 0
                spans = (
                    _split_paragraph(data, start, end)
                    if tag == "Paragraph" and data.find(b"\n", start, end - 1) > 0
                    else [(start, end)]
                )
                blocks += [TopBlock(tag, *span, level, data[span[0] : span[1]]) for span in spans]
    return blocks, embeds


def _split_paragraph(data: bytes, start: int, end: int) -> Iterator[Span]:
    """Split at each line break that is not a wrap or inside a run of labels: some writers use no blank lines."""
    offset = start
    for line, following in pairwise(data[start:end].splitlines(keepends=True)):
        offset += len(line)
        is_wrapped = following[:1].islower() or re.fullmatch(rb"[ -~]{60,100}[\w,]\s*", line)
        if not is_wrapped and not (_LABELLED_LINE.match(line) and _LABELLED_LINE.match(following)):
            yield start, offset
            start = offset
    yield start, end
