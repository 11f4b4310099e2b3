"""Decides what each line break in a paragraph means: a wrapped line, a line of verse or a new paragraph."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from steward.prose.document import CONTAINER_TAGS, Content, Node, get_text, iter_nodes
from steward.prose.events import INDENT

type Break = Literal["wrap", "line", "paragraph"]

# Widths are in columns, and a CJK character has two.
_MAX_VERSE_WIDTH = 60
_MAX_CAPITALIZED_VERSE_WIDTH = 90
_MIN_WRAP_WIDTH = 32
_MIN_QUOTED_WRAP_WIDTH = 48
_MAX_WRAP_WIDTH = 130

_SENTENCE_ENDS = (*".?!…—–。？！؟।", "--")
_CLOSING_QUOTES, _OPENING_QUOTES = "\"”’»」』'", "\"“‘«„「『'"
_INDENTS = INDENT + "\u3000"
_ORNAMENTS = "#*~⁂§•·◆◇■□●○★☆❦❧✦✧✱✳＊※⁕⸻ \n\u00a0" + _INDENTS
_SPEECH_DASH = re.compile(r"[-–]\s|[—―]")
_SENTENCE_BOUNDARY = r"[^\W\d]{3}[.?!][\"”’»]? +[\"“‘«]?[A-ZÀ-ÞА-Я]"
# Chinese and Japanese have no space where a line was wrapped.
_UNSPACED_LINE_BREAK = "\n(?<=[\u2e80-\u9fff\uf900-\ufaff\uff01-\uff60]\n)"


class _ChapterStyle(NamedTuple):
    # The column at which the writer's editor wraps lines, if it does.
    wrap_width: float | None
    # What a line that ends a sentence means in running prose, if the chapter has any evidence.
    sentence_break: Break | None


def ends_sentence(line: str) -> bool:
    line = line.rstrip(" \t\n*_)]）\u00a0\u202f")
    return line.endswith(("」", "』")) or line.rstrip(_CLOSING_QUOTES + "“ *_\u00a0\u202f").endswith(_SENTENCE_ENDS)


def resolve_line_breaks(root: Node) -> None:
    """Mark verse, split paragraphs that no blank line separates, and replace ornaments with scene breaks."""
    texts = (block.plain_text or get_text(block) for block in root.elements if block.tag == "p")
    _resolve_container(root, _detect_style([text.split("\n") for text in texts if "\n" in text]))


def _resolve_container(container: Node, style: _ChapterStyle) -> None:
    blocks: list[Node] = []
    for block in container.elements:
        if (text := block.plain_text) and text[0].isalpha() and text[-1] != " " and "\n" not in text:
            blocks.append(block)  # Nothing below would change it.
            continue
        if block.tag in CONTAINER_TAGS or block.tag in ("ul", "ol"):
            _resolve_container(block, style)
        for part in _split_paragraph(block, style, container.tag) if block.tag == "p" else [block]:
            blocks.append(Node("hr") if container.tag == "root" and _is_scene_break(part) else part)
    container.children = [block for block in blocks if block.children or block.tag != "p"]


def _is_scene_break(block: Node) -> bool:
    if block.tag == "ul":  # A single asterisk or hyphen.
        return not any(item.children for item in block.elements)
    if block.tag not in ("p", "h") or any(not isinstance(child, str) for child in block.children):
        return False
    return _is_ornament(text := get_text(block)) or (block.tag == "h" and not text)


def _is_ornament(text: str) -> bool:
    return not text.lstrip(_ORNAMENTS) and bool(text.strip())


def _get_width(line: str) -> int:
    if line.isascii() or len(line) > _MAX_WRAP_WIDTH:
        return len(line)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line if not unicodedata.combining(c))


def _is_filled(lines: list[str], width: float) -> bool:
    """Return whether no line has room for the first word of the next, with a margin for markup and manual wrapping."""
    return all(_get_width(a) + 1 + len(b.partition(" ")[0][:15]) >= 0.85 * width for a, b in pairwise(lines))


def _continues_phrase(previous: str, line: str) -> bool:
    return previous.rstrip()[-1:].isalnum() and not line.lstrip()[:1].isupper()


def _is_wrapped(lines: list[str], minimum_width: int) -> bool:
    """Return whether the lines are full, and most end inside a phrase."""
    continuations = sum(_continues_phrase(a, b) for a, b in pairwise(lines))
    width = max(map(_get_width, lines))
    return (
        minimum_width <= width <= _MAX_WRAP_WIDTH and 2 * continuations >= len(lines) - 1 and _is_filled(lines, width)
    )


def _detect_style(paragraphs: list[list[str]]) -> _ChapterStyle:
    widths, sentence_lines = [], []
    for lines in paragraphs:
        if _is_wrapped(lines, _MIN_WRAP_WIDTH):
            widths.append(max(map(_get_width, lines)))
        elif all(map(ends_sentence, lines[:-1])):
            sentence_lines += [line for line in lines if _get_width(line) > _MAX_VERSE_WIDTH]
    wrap_width = sorted(widths)[len(widths) // 2] if widths and 4 * len(widths) >= len(paragraphs) else None
    # One sentence on each line is a way to wrap a paragraph. Several on a line make the line a paragraph.
    compound_count = sum(bool(re.search(_SENTENCE_BOUNDARY, line)) for line in sentence_lines)
    sentence_break: Break = "paragraph" if 4 * compound_count > len(sentence_lines) else "wrap"
    return _ChapterStyle(wrap_width, sentence_break if sentence_lines else None)


def _is_verse(lines: list[str], style: _ChapterStyle, container_tag: str) -> bool:
    is_quoted, width = container_tag == "blockquote", max(map(_get_width, lines))
    if width > _MAX_CAPITALIZED_VERSE_WIDTH or container_tag in ("li", "note"):
        return False
    is_likely_verse = is_quoted and not (len(lines) > 3 and ends_sentence(lines[-1]))
    if _is_wrapped(lines, _MIN_QUOTED_WRAP_WIDTH if is_likely_verse else _MIN_WRAP_WIDTH):
        return False
    is_one_phrase = all(_continues_phrase(a, b) for a, b in pairwise(lines))
    if is_one_phrase and not is_quoted and ends_sentence(lines[-1]) and not lines[0][:1].islower():
        return False
    is_capitalized = len(lines) > 2 and all(line.lstrip(_INDENTS + _OPENING_QUOTES)[:1].isupper() for line in lines)
    if (
        style.wrap_width
        and _is_filled(lines, style.wrap_width)
        and (width <= 1.1 * style.wrap_width or not is_capitalized)
    ):
        return False
    if not all(map(ends_sentence, lines[:-1])):
        is_speech = not is_quoted and any(_SPEECH_DASH.match(line) for line in lines[:-1])
        is_shaped = is_quoted or any(line.startswith(INDENT) for line in lines)
        is_ragged = 2 * sum(_get_width(line) < 0.6 * width and not ends_sentence(line) for line in lines[:-1]) >= len(
            lines
        )
        return not is_speech and (width <= _MAX_VERSE_WIDTH or is_capitalized or (is_shaped and is_ragged))
    # Short whole sentences are verse unless they are speech, indented paragraphs, or this chapter's way to type prose.
    is_prose = style.sentence_break or any(_starts_paragraph(a, b) for a, b in pairwise(lines))
    return width <= _MAX_VERSE_WIDTH and (is_quoted or not is_prose)


def _starts_paragraph(previous: str, line: str) -> bool:
    previous = previous.rstrip()
    if _is_ornament(previous) or _is_ornament(line):
        return True
    if not (ends_sentence(previous) or previous.endswith(":")):
        return bool(_SPEECH_DASH.match(previous) and _SPEECH_DASH.match(line))
    is_reply = previous[-1:] in _CLOSING_QUOTES and line[:1] in _OPENING_QUOTES
    return is_reply or line.startswith(tuple(_INDENTS)) or bool(_SPEECH_DASH.match(line))


def _classify_breaks(lines: list[str], style: _ChapterStyle) -> Iterator[Break]:
    is_line_based = all(map(ends_sentence, lines[:-1])) and not (
        style.wrap_width and _is_filled(lines, style.wrap_width)
    )
    # Indentation marks a paragraph only if some line lacks it, or if every line ends a sentence.
    if not is_line_based and all(line.startswith(INDENT) for line in lines[1:]):
        lines = [line.lstrip(INDENT) for line in lines]
    width = min(max(map(_get_width, lines)), _MAX_WRAP_WIDTH)
    for previous, line in pairwise(lines):
        is_complete = ends_sentence(previous)
        is_cjk = "\u3000" <= previous[-1:] <= "\u30ff" or "\uff00" <= previous[-1:] <= "\uffef"
        is_unwrapped = not style.wrap_width and (
            is_cjk or style.sentence_break == "paragraph" or _SPEECH_DASH.match(previous)
        )
        if (
            _starts_paragraph(previous, line)
            or (is_complete and is_unwrapped)
            or (is_line_based and (style.sentence_break == "paragraph" or _SPEECH_DASH.match(previous)))
        ):
            yield "paragraph"
        elif line[:1].islower() or previous.rstrip().endswith(",") or (is_complete and style.sentence_break == "wrap"):
            yield "wrap"
        else:  # No editor wraps a line at half of the width, so that is a label or a speaker's name.
            yield "line" if 2 * _get_width(previous) < width and not style.wrap_width else "wrap"


def _split_paragraph(paragraph: Node, style: _ChapterStyle, container_tag: str) -> list[Node]:
    text = get_text(paragraph)
    if "\n" not in text.strip():
        return [_strip_edges(paragraph)]
    is_indented = text.startswith(INDENT)
    lines = get_text(_strip_edges(paragraph)).split("\n")
    if any(node.tag == "br" for node in iter_nodes(paragraph.children)):  # The writer marked the line breaks.
        is_verse, breaks = max(map(_get_width, lines)) <= _MAX_CAPITALIZED_VERSE_WIDTH, list[Break]()
    elif is_verse := _is_verse(lines, style, container_tag):
        breaks = ["paragraph"] * len(lines)
    else:
        breaks = list(_classify_breaks(lines, style))
    # An indent that every line has belongs to the block.
    keeps_indent = is_verse and not (is_indented and all(line.startswith(INDENT) for line in lines[1:]))
    parts = _apply_breaks(paragraph.children, iter(breaks), keeps_indent)
    if is_verse:  # Emphasis is closed at the end of each line, so that every line is a run of the stanza's children.
        parts = [[content for line in parts for content in (Node("br"), *line)][1:]]
    attributes = paragraph.attributes or ({"align": "verse"} if is_verse and container_tag != "li" else {})
    return [_strip_edges(Node("p", part, dict(attributes))) for part in parts]


def _apply_breaks(contents: list[Content], breaks: Iterator[Break], keeps_indent: bool) -> list[list[Content]]:
    """Return the content of each resulting paragraph. An inline element that spans a split is repeated."""
    parts: list[list[Content]] = [[]]
    for content in contents:
        if isinstance(content, Node):
            is_atomic = content.tag in ("rt", "note") or not content.children
            segments = [content.children] if is_atomic else _apply_breaks(content.children, breaks, keeps_indent)
            first, *others = (Node(content.tag, segment, dict(content.attributes)) for segment in segments)
            parts[-1].append(first)
            parts += [[other] for other in others]
            continue
        first_line, *lines = content.split("\n")
        follows_break = bool(parts[-1]) and isinstance(parts[-1][-1], Node) and parts[-1][-1].tag == "br"
        run = [first_line]
        for index, line in enumerate(lines):
            kind = next(breaks, "wrap")
            if kind != "wrap":
                parts[-1] += [_join_lines(run), Node("br")] if kind == "line" else [_join_lines(run)]
                parts += [[]] * (kind == "paragraph")
            if kind != "wrap" or (follows_break and not index and not first_line.strip()):
                run = []
            run.append(line if keeps_indent else line.lstrip(INDENT))
        parts[-1].append(_join_lines(run))
    return [list(filter(None, part)) for part in parts]


def _join_lines(lines: list[str]) -> str:
    text = "\n".join(lines)
    return re.sub(_UNSPACED_LINE_BREAK, "", text) if len(lines) > 1 and not text.isascii() else text


def _strip_edges(paragraph: Node) -> Node:
    """Remove outer line breaks and spaces. Each format indents paragraphs in its own way."""
    children = paragraph.children
    for index, strip in ((0, str.lstrip), (-1, str.rstrip)):
        while children:
            if isinstance(edge := children[index], str) and (stripped := strip(edge, " \t\n" + _INDENTS)):
                children[index] = stripped
                break
            if isinstance(edge, Node) and edge.tag != "br":
                break
            del children[index]
    return paragraph
