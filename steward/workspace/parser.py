"""The parse pass: Markdown to a tree of blocks, in which a heading contains its section."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from typing import Any

import pyromark

from steward.model.errors import BadInput
from steward.workspace.blocks import LABEL, MARKS, MAX_NESTING, Block, Shape, create_block, strip_marks
from steward.workspace.front_matter import parse_yaml

MARKDOWN_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_WIKILINKS
)
FRONT_MATTER = re.compile(r"\A\s*?---[ \t]*\r?\n(?=[\w#\"'])(.*?\n)(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL)

_TYPOGRAPHY = {"‘": "'", "’": "'", "“": '"', "”": '"', "：": ": "} | dict.fromkeys("\u00a0\u202f\u2007", " ")
_TYPOGRAPHIC = re.compile(f"\x1b\\[[\\d;]*m|[{''.join(_TYPOGRAPHY)}\x00-\x08\ufeff\u200b\ufe0f]")
_PLAIN_TEXT_BULLET = re.compile(r"^([ \t]*)(?:[•◦▪–][ \t]+|・)", re.MULTILINE)
# CommonMark does not close `**Label:**` before a letter, which is the usual case in text without spaces.
_UNCLOSED_BOLD = re.compile(r"\*\*([^*\n]{1,80})\*\*")
# In plain text, a heading is a short line in capitals.
_UPPERCASE_HEADING = re.compile(r"[^\W\d]{4,}(?: [\w&]+){0,5}")
_UPPERCASE_LEVEL, _SUMMARY_LEVEL = 7, 8
_ENTRY_START = re.compile("[\x01\u2300-\u2bff\U0001f000-\U0001faff]|\\[[^]]{1,20}\\] |[A-Z]{1,4}-?\\d+[.:)] ")
_HTML_MARKS = {"b": "Strong", "strong": "Strong", "s": "Strikethrough", "del": "Strikethrough"}


def normalize_typography(text: str) -> str:
    """Normalize the Unicode form, line endings, quotation marks and spaces of `text`."""
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    return _TYPOGRAPHIC.sub(lambda match: _TYPOGRAPHY.get(match[0], ""), text)


def parse_markdown(text: str, file: str) -> Block:
    """Return the document block of `text`. Raise BadInput, naming `file`, past MAX_NESTING levels."""
    text = _PLAIN_TEXT_BULLET.sub(r"\1- ", normalize_typography(text))
    document = Block("document", 1)
    if front := FRONT_MATTER.match(text):
        blocks = parse_yaml(front[1], text.count("\n", 0, front.start(1)) + 1)
        document.children = [replace(block, in_front_matter=True) for block in blocks]
        text = "\n" * front[0].count("\n") + text[front.end() :]
    _TreeBuilder(file, [document]).add_markdown(text)
    return document


def unpack_event(event: Any) -> tuple[str, Any]:
    """Return the name and payload of a pyromark event or tag."""
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


@dataclass
class _Line:
    number: int
    has_hard_break: bool = False
    parts: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


@dataclass
class _TreeBuilder:
    file: str
    stack: list[Block]
    lines: list[_Line] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    quote_depth: int = 0
    heading_level: int = 0

    def add_markdown(self, text: str) -> None:
        line_offsets = [match.end() for match in re.finditer(b"\n", text.encode())]
        code_language: str | None = None
        for event, span in pyromark.events_with_range(text, options=MARKDOWN_OPTIONS, merge_text=True):
            line = bisect_right(line_offsets, span["start"]) + 1
            name, payload = unpack_event(event)
            if name in ("Start", "End"):
                tag, payload = unpack_event(payload)
                if tag == "CodeBlock":
                    self._flush_text()
                    code_language = str(unpack_event(payload)[1]).strip().lower() if name == "Start" else None
                elif tag in MARKS:
                    self._get_line(line).parts.append(MARKS[tag][name == "End"])
                elif name == "Start":
                    self._start_tag(tag, payload, line)
                else:
                    self._end_tag(tag, line)
            elif code_language in ("yaml", "yml", "json"):
                self.stack[-1].children += parse_yaml(payload, line)
            elif code_language is not None:
                if code_language not in ("md", "markdown"):  # Fenced Markdown is a template.
                    self.stack[-1].children.append(Block("code", line, payload.strip()))
            elif name in ("Text", "Code", "Html"):
                is_bold = name == "Text" and "**" in payload
                self._get_line(line).parts.append(_UNCLOSED_BOLD.sub("\x01\\1\x02", payload) if is_bold else payload)
            elif name == "InlineHtml":
                self._add_inline_html(payload, line)
            elif name in ("SoftBreak", "HardBreak"):
                self.lines.append(_Line(line + 1, name == "HardBreak"))
            elif name == "TaskListMarker":
                self.stack[-1].checked = payload

    def _get_line(self, number: int) -> _Line:
        if not self.lines:
            self.lines.append(_Line(number))
        return self.lines[-1]

    def _add_inline_html(self, html: str, line: int) -> None:
        tag = html.strip("</> ").lower()
        if tag == "br":
            self.lines.append(_Line(line, has_hard_break=True))
        elif tag in _HTML_MARKS:
            self._get_line(line).parts.append(MARKS[_HTML_MARKS[tag]][html.startswith("</")])
        elif not re.match(r"!--|(a|i|u|em|span|sub|sup|code|mark|img)\b", tag):
            self._get_line(line).parts.append(html)  # `<name>` is a template placeholder.

    def _start_tag(self, tag: str, payload: Any, line: int) -> None:
        if tag in ("Link", "Image"):
            self._get_line(line).links.append(payload["dest_url"])
            return
        self._flush_text()
        if tag == "BlockQuote":
            self.quote_depth += 1
        elif tag == "Table":
            self.columns = []
        elif tag == "Heading":
            self.heading_level = int(payload["level"][1])
        elif tag in ("Item", "TableRow"):
            self._push_block(Block("item" if tag == "Item" else "row", line))

    def _end_tag(self, tag: str, line: int) -> None:
        if tag == "Heading":
            self._add_heading(_join_lines("paragraph", self._take_lines(), line), self.heading_level)
        elif tag == "HtmlBlock":
            self._add_html("".join(part for pending_line in self._take_lines() for part in pending_line.parts), line)
        elif tag == "TableCell":
            self._add_cell(self._take_lines(), line)
        elif tag in ("Paragraph", "Item", "TableRow"):
            self._flush_text()
            if tag != "Paragraph":
                self.stack.pop()
        elif tag == "BlockQuote":
            self.quote_depth -= 1

    def _add_heading(self, block: Block, level: int) -> None:
        if self.stack[-1].shape == "item":
            self._add_text(block)
            return
        while self.stack[-1].level >= level:
            self.stack.pop()
        self._push_block(replace(block, shape="heading", level=level))

    def _add_html(self, html: str, first_line: int) -> None:
        """Add the text of `html` without its comments. A `<summary>` is a heading."""
        html = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda match: "\n" * match[0].count("\n"), html)
        for number, line in enumerate(html.split("\n"), first_line):
            block = create_block("paragraph", number, re.sub(r"<[^<>]*>", "", line))
            if block.text and "<summary" in line:
                self._add_heading(block, _SUMMARY_LEVEL)
            else:
                self._add_text(block)
            if "</details>" in line and self.stack[-1].level == _SUMMARY_LEVEL:
                self.stack.pop()

    def _push_block(self, block: Block) -> None:
        if len(self.stack) > MAX_NESTING:
            raise BadInput(f"{self.file}:{block.line} is nested more than {MAX_NESTING} deep. Flatten the list.")
        self.stack[-1].children.append(block)
        self.stack.append(block)

    def _take_lines(self) -> list[_Line]:
        lines, self.lines = self.lines, []
        return lines

    def _add_cell(self, lines: list[_Line], line: int) -> None:
        is_wrapped = any("".join(later.parts).strip()[:1].islower() for later in lines[1:])
        cell, row = _join_lines("cell", lines, line, " " if is_wrapped else "; "), self.stack[-1]
        if row.shape == "row":
            cell.label, cell.value = self.columns[len(row.children)], cell.text
            row.children.append(cell)
        else:
            self.columns.append(cell.text)

    def _flush_text(self) -> None:
        """End the current paragraph. A line that starts with a label, an id or a mark starts a new block."""
        groups: list[list[_Line]] = []
        for line in self._take_lines():
            if not groups or line.has_hard_break or _starts_entry("".join(line.parts).strip()):
                groups.append([])
            groups[-1].append(line)
        for group in groups:
            self._add_text(_join_lines("paragraph", group, group[0].number))

    def _add_text(self, block: Block) -> None:
        if not block.text and not block.links:
            return
        parent = self.stack[-1]
        if self.quote_depth:
            block.is_aside = True
            if not block.label:  # The scan for protected wording must see a block quotation as a quotation.
                block.text = block.value = block.unstruck_text = '"' + block.text.strip('"') + '"'
        if parent.shape == "item" and not parent.text and not parent.children:
            item = replace(block, shape="item", line=parent.line, checked=parent.checked)
            self.stack[-1] = self.stack[-2].children[-1] = item
        elif (
            parent.level in (0, 1, _UPPERCASE_LEVEL)
            and parent.shape != "item"
            and block.text.isupper()
            and _UPPERCASE_HEADING.fullmatch(block.text)
            and not block.bold_prefix
        ):
            self._add_heading(block, _UPPERCASE_LEVEL)
        elif block.text:
            parent.children.append(block)


def _join_lines(shape: Shape, lines: list[_Line], number: int, separator: str = " ") -> Block:
    block = create_block(shape, number, separator.join("".join(line.parts) for line in lines))
    block.links = [link for line in lines for link in line.links]
    return block


def _starts_entry(marked_text: str) -> bool:
    label = LABEL.match(strip_marks(marked_text[:90]))
    is_field = label and len(label[1].split()) <= 4 and not re.search(r"[.,;] \D", label[1])
    return bool(is_field or _ENTRY_START.match(marked_text))
