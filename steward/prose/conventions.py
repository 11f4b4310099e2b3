"""Rewrites manuscript conventions that CommonMark would misread into Markdown with the intended meaning."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from steward.prose.events import INDENT, SENTINEL, iter_events
from steward.prose.lines import ends_sentence

type Edit = tuple[int, int, bytes]

# Editing marks, of which a reader gets nothing: CriticMarkup with every change accepted, and Obsidian's block ids.
# No span contains its own opening mark, which keeps the search linear when marks are left unclosed.
_EDITING_MARK = (
    r"(?m)\{>>(?:(?!\{>>)[\s\S])*?<<\}|\{--(?:(?!\{--)[\s\S])*?--\}|\{~~(?:(?!\{~~)[\s\S])*?~>"
    r"|\{\+\+|\+\+\}|~~\}|\{==|==\}|(?:^|[ \t])\^(?!\d{1,3}\b)[A-Za-z0-9][A-Za-z0-9-]*(?=[ \t]*\r?$)"
)
# Instructions for pandoc, LaTeX and Docsify: fenced divs, layout commands, and the attributes of a heading or span.
_LAYOUT_DIRECTIVE = (
    r"(?m)^:{3,}+ *+(?:\{.{0,200}\}|[\w-]+)?[ :]*+$"
    r"|^\\(?:(?:new|clear|cleardouble)page|pagebreak|noindent|vfill|(?:big|med|small)skip"
    r"|(?:vspace\*?|(?:this)?pagestyle|begin|end)\{.{0,40}\}) *$"
    r"| \{(?:-|[#.][\w-]+(?: [#.\w=\"-]+){0,5})\} *$| :id=[\w-]+ *$"
)
_ATTRIBUTED_SPAN = r"\[([^\[\]\n]{1,500})\]\{[#.][^{}\n]{1,100}\}"
_HIGHLIGHT = r"(?<![=\\])==(?![\s=])((?:[^=\n]|=(?!=)|\n(?!\s*\n)){1,2000}?)(?<![\s=])==(?!=)"
_INLINE_NOTE = r"(?<![\\\[])\^\[((?:[^\[\]\n]|\n(?!\s*\n)|\[(?:[^\[\]]|\[[^\[\]]*+\])*+\])++)\]"
# CommonMark does not recognize a delimiter between a letter and punctuation, which CJK text never separates by spaces.
_CJK = "\u1100-\u11ff\u2e80-\ud7af\uf900-\ufaff\uff00-\uffef"
_CJK_DELIMITER = rf"(?<![*\\\s])(?:(?<=[{_CJK}])|(?=\*+[{_CJK}]))(?:(?<=\w)(\*++)(?=[^\w\s])|(?<!\w)(\*++)(?=\w))"
# Bold that ends in punctuation or a space and is followed by a letter, as in "**Note:**text" and "**Sunday **train".
_UNCLOSED_BOLD = r"(?<!\S)(\*\*[^\s*][^*\n]{0,200}?(?:[^\w\s*]|(?= )))( *)\*\*(?=\w)"
_TILDE_SCENE_BREAK = r"\n\n(?= {0,3}~{3,}[ \t]*\n\n)"
_AMBIGUOUS_LINE = re.compile(r"\n(?:> ?)*(?:\t|  | ?-| ?\d{1,9}[.)]\s)")
_CODE_LINE = rb"[{};]\s*$|^\s*(?:\$|>>>|//) |\w\(.*\)|\w ?[=!]= ?\w|\w = |\S {3,}\S|[-+|=_]{4}"
_MAX_HEADING_WORDS = 12


def rewrite_conventions(text: str) -> str:
    """Text in code spans and code blocks is left as it is."""
    text = "\n" + text
    if "~" in text:
        text = re.sub(_TILDE_SCENE_BREAK, f"\n\n{SENTINEL}", text)
    # Text that was indented under a list item is seen as an indented block only after the list is rewritten.
    for _ in range(2):
        if not _AMBIGUOUS_LINE.search(text) or text == (text := _rewrite_blocks(text)):
            break
    if "}" in text or "^" in text:
        text = _substitute_outside_code(_EDITING_MARK, "", text)
    if "{" in text or "\\" in text or (":" in text and (":::" in text or ":id=" in text)):
        text = _substitute_outside_code(_LAYOUT_DIRECTIVE, "", text)
    if "{" in text:
        text = _substitute_outside_code(_ATTRIBUTED_SPAN, r"\1", text)
    if "=" in text:
        text = _substitute_outside_code(_HIGHLIGHT, r"<mark>\1</mark>", text)
    if "^" in text:
        text = _substitute_outside_code(_INLINE_NOTE, r"<inline-note>\1</inline-note>", text)
    if "*" in text and "**" in text:
        text = _substitute_outside_code(_UNCLOSED_BOLD, rf"\1{SENTINEL}**\2", text)
    if "*" in text and not text.isascii() and re.search(f"[{_CJK}]", text):
        text = re.sub(_CJK_DELIMITER, lambda m: m[1] + SENTINEL if m[1] else SENTINEL + m[2], text)
    return text


def find_editing_marks(text: str) -> list[re.Match[str]]:
    return _find_outside_code(_EDITING_MARK, text) if "}" in text or "^" in text else []


def _substitute_outside_code(pattern: str, template: str, text: str) -> str:
    if not (starts := {match.start() for match in _find_outside_code(pattern, text)}):
        return text
    return re.sub(pattern, lambda match: match.expand(template) if match.start() in starts else match[0], text)


def _find_outside_code(pattern: str, text: str) -> list[re.Match[str]]:
    matches = list(re.finditer(pattern, text))
    boundaries: list[int] = []
    if matches and ("`" in text or "~~~" in text or "    " in text):
        # With one byte for each character, the parser's offsets are indices of `text`.
        for name, tag, _, start, end in iter_events(text.encode("ascii", "replace").decode()):
            boundaries += [start, end] if name == "Code" or (name, tag) == ("Start", "CodeBlock") else []
    return [match for match in matches if not bisect_right(boundaries, match.start()) % 2]


@dataclass
class _List:
    # The offset of each item's marker, and the item's source.
    items: list[tuple[int, str]] = field(default_factory=list)
    is_structured: bool = False
    # True after a colon or a heading, in a text that has another way to mark speech.
    is_introduced: bool = False


def _rewrite_blocks(text: str) -> str:
    source, parts, offset = text.encode(), [], 0
    for start, end, replacement in sorted(_find_block_edits(text, source)):
        parts += [source[offset:start], replacement]
        offset = max(offset, end)
    return b"".join([*parts, source[offset:]]).decode()


def _find_block_edits(text: str, source: bytes) -> Iterator[Edit]:
    # The open lists and footnote definitions, in which indentation is syntax.
    containers: list[_List] = []
    # English, which "the" identifies, marks speech with quotation marks.
    has_quoted_speech = any(marker in text for marker in ('\n"', "\n“", "\n「", " the "))
    for name, tag, detail, start, end in iter_events(text):
        if tag in ("List", "FootnoteDefinition"):
            if name == "Start":
                for container in containers[:1]:
                    container.is_structured = True
                previous_line = source[max(0, start - 200) : start].rstrip().rpartition(b"\n")[2]
                is_introduced = previous_line.startswith(b"#") or previous_line.rstrip(b"*_").endswith(b":")
                containers.append(_List(is_introduced=is_introduced and has_quoted_speech))
            elif _is_prose(closed := containers.pop()) and not containers:
                yield from ((offset, offset, SENTINEL.encode()) for offset, _ in closed.items)
        elif containers:
            containers[0].is_structured |= name == "TaskListMarker"
            if (name, tag) == ("Start", "Item") and len(containers) == 1:
                item = source[start:end]
                containers[-1].items.append((end - len(item.lstrip()), item.decode().strip(" \t\n>")))
        elif name == "SoftBreak":
            yield from _mark_indent(source, end, 2)
        elif (name, tag, detail) == ("Start", "CodeBlock", "Indented"):
            line_start = source.rfind(b"\n", 0, start) + 1
            lines = list(re.compile(rb"[^\n]*[^\s>][^\n]*").finditer(source, line_start, end))
            if 2 * sum(bool(re.search(_CODE_LINE, line[0][:200].strip())) for line in lines) <= len(lines):
                yield from (edit for line in lines for edit in _mark_indent(source, line.start(), 4))
        elif (name, tag) == ("Start", "Heading") and source[start - 1 : start] == b"\n":
            title, _, underline = source[start:end].rstrip().rpartition(b"\n")
            is_first_block = not source[max(0, start - 200) : start].strip()
            if title and underline.endswith(b"-") and not _is_title(title.decode(), underline, is_first_block):
                yield start + len(title), start + len(title), b"\n"


def _mark_indent(source: bytes, line_start: int, minimum_width: int) -> Iterator[Edit]:
    match = re.compile(rb"(?:> ?)*+([ \t]++)(?!>)").match(source, line_start)
    if match and len(match[1].expandtabs(4)) >= minimum_width:
        yield *match.span(1), INDENT.encode()


def _is_prose(candidate: _List) -> bool:
    """Return whether a list is speech introduced by dashes, or sentences that start with a number."""
    items = [item for _, item in candidate.items]
    if candidate.is_structured or not items:
        return False
    if items[0].startswith("-"):
        if 2 * sum(bool(re.match(r"-\s+(?:\*\*|\[|`)", item)) for item in items) > len(items):
            return False
        has_speech_cue = any(re.search(r"[?!…？！]|, (?:\w+ )?said\b", item) for item in items)
        return has_speech_cue or (any(map(ends_sentence, items)) and not (candidate.is_introduced and len(items) > 2))
    numbers = [int(match[0]) for item in items if (match := re.match(r"\d+", item))]
    if not numbers or set(numbers) == {1}:
        return False
    return len(numbers) == 1 or numbers[0] >= 100 or numbers != list(range(numbers[0], numbers[0] + len(numbers)))


def _is_title(line: str, underline: bytes, is_first_block: bool) -> bool:
    """Return whether a `line` above hyphens is a heading, and not the last line before a scene break."""
    words = line.split()
    if "\n" in line or len(words) > _MAX_HEADING_WORDS:
        return False
    if len(underline) > 3 and abs(len(underline) - len(line.strip())) <= 1:
        return True
    is_title_case = all(not word[0].islower() or len(word) <= 4 for word in words)
    is_punctuated = ends_sentence(line) or line.rstrip().endswith((",", ";", ":", "-"))
    return not is_punctuated and (is_first_block or is_title_case or len(underline) > 3)
