"""Parses a chapter's Markdown into a syntax tree. Markup that has no node type stays text, so it is inert."""

import itertools
import re
from typing import Any
lazy import html

lazy import nh3

from steward.prose.conventions import rewrite_conventions
from steward.prose.document import CONTAINER_TAGS, Content, Node, get_single_line_text, get_text, iter_nodes
from steward.prose.events import INDENT, SENTINEL, iter_events, unpack_variant
from steward.prose.lines import resolve_line_breaks
from steward.prose.text import PATH_PLACEHOLDER, encode_url, is_external_url, replace_control_characters

# Deeper elements keep their text and lose their structure.
MAX_NESTING_DEPTH = 16

_MARKDOWN_INLINE_TAGS = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "s"}
_HTML_INLINE_TAGS = {name: name for name in ("em", "strong", "s", "u", "sup", "sub", "mark", "ruby", "rt", "rp")}
_HTML_INLINE_TAGS |= {"i": "em", "cite": "em", "b": "strong", "del": "s", "strike": "s", "code": "code", "a": "a"}
_WRAPPER_TAGS = frozenset(_HTML_INLINE_TAGS.values()) - {"code", "rt", "rp"}
# The patterns are compiled on first use, since most stories need none of them.
_BREAK_BEFORE_BREAK = rf"\n[ {INDENT}]*+(?=\n)"
_BREAK_BEFORE_TAG = rf"\n[ {INDENT}]*+(?=\n|\Z)"
_HTML_BLOCK_TAG = r"p|div|center|blockquote|section|li|tr|d[dt]|figcaption|caption|summary|h[1-6r]"
_HTML_BLOCK_START = r"(?m)^(?:[ \t>*+\d.)-]|\[\^[^]\n]{1,99}\]:)*+(?=<)"
# With no attribute value, "<I am here>" is speech and not an <i> tag.
_HTML_TAG = r"(?s)<(/?)([\w-]+)(\s[^=]*=.*|[\s/]*)>"
_URL_ATTRIBUTE = r"""(?i)\s(?:[\w:]*href|src|srcset|poster|data|action)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)"""
_LOCAL_TARGET = r"(?i)file:|[a-z]:[/\\]|(?![a-z][\w+.-]*:|#).*[/\\.]"
# CommonMark leaves as text a link target that contains a space, and a definition that continues a paragraph.
_PATH_PREFIX = r"(?:[.~]{0,2}/|[A-Za-z]:\\)[\w.]"
_UNPARSED_TARGET = (
    rf"(?m)(?<=\])(?:\((?:{_PATH_PREFIX}[^()\n]{{0,500}}|[\w-]{{1,80}}/[^()\n]{{1,500}}\.\w{{1,5}})\)"
    rf"|: {_PATH_PREFIX}[^\n]{{0,500}}[/.]\w+$)"
)


def parse_markdown(text: str) -> Node:
    """Return the root node. An `img` has its target as written, and a `note` is still where it was defined."""
    text = replace_control_characters(text)
    # Without HTML blocks, the Markdown between two tags is parsed.
    text = re.sub(_HTML_BLOCK_START, rf"\g<0>{SENTINEL}", text) if "<" in text else text
    root = _TreeBuilder(rewrite_conventions(text)).build_tree()
    resolve_line_breaks(root)
    return root


def has_inline_markup(text: str) -> bool:
    """Return False only if rendering `text` can neither join nor remove any of its words."""
    return any(marker in text for marker in ("<", "[", "{", "}", "&", "^", "\\", "=", "*", "~", "`", "_", ":::", "|"))


def render_plain_text(text: str) -> str:
    """Return all wording that a reader gets of the Markdown `text`, joined as it is in the delivered formats."""
    nodes = list(iter_nodes([parse_markdown(text)]))
    note_nodes = {descendant for node in nodes if node.tag == "note" for descendant in iter_nodes(node.children)}
    blocks = [node for node in nodes if node.tag in ("p", "h", "pre", "th", "td")]
    candidate_parses = [
        "\n".join(get_text(block) for block in blocks if block not in note_nodes),
        "\n".join(get_text(block) for block in blocks if block in note_nodes),
        " ".join("".join(map(get_text, node.children)) for node in nodes if node.tag == "rt"),
        *(node.attributes.get(name, "") for node in nodes if node.tag in ("a", "img") for name in ("alt", "title")),
    ]
    return "\n".join(filter(None, candidate_parses))


class _TreeBuilder:
    def __init__(self, text: str) -> None:
        self.text, self.source, self.has_character_references = text, text.encode(), "&" in text
        self.closed_tags = {name.lower() for name in re.findall(r"</(\w+)", text)} if "<" in text else set()
        self.stack = [Node("root")]
        # For each open Markdown element, the length of `stack` before it.
        self.depths: list[int] = []
        self.alignments: tuple[str, ...] = ()
        self.note_numbers = itertools.count()
        self.is_centered = False

    def build_tree(self) -> Node:
        for name, tag, detail, start, _ in iter_events(self.text):
            match name:
                case "PlainParagraph":
                    if len(self.stack) > 1:
                        self._close_paragraph()
                    paragraph = self._create_paragraph()
                    paragraph.children.append(self._clean_text(detail, paragraph))
                    self.stack[-1].children.append(paragraph)
                case "Text" | "Html":
                    self._append_content(detail)
                case "Start":
                    self._start_element(str(tag), detail, start)
                case "End":
                    self._close_to(self.depths.pop())
                case "SoftBreak":
                    self._append_content("\n")
                case "HardBreak":
                    self._append_content(Node("br"))
                case "Code":
                    self._append_content(Node("code", [detail.replace(SENTINEL, "")]))
                case "InlineHtml":
                    self._add_html_tag(detail)
                case "TaskListMarker":
                    self._append_content("☑ " if detail else "☐ ")
                case "FootnoteReference":
                    self._append_content(Node("noteref", [], {"label": detail.casefold()}))
                case "Rule":
                    self._close_paragraph()
                    self.stack[-1].children.append(Node("hr"))
        self._close_to(1)
        return self.stack[0]

    def _start_element(self, name: str, detail: Any, offset: int) -> None:
        is_inline = name in _MARKDOWN_INLINE_TAGS or name in ("Link", "Image")
        self._open_paragraph() if is_inline else self._close_paragraph()
        self.depths.append(len(self.stack))
        parent, has_capacity = self.stack[-1], len(self.stack) <= MAX_NESTING_DEPTH
        match name:
            case "Heading":
                self._push_node("h", level=int(detail["level"][1]))
            case "CodeBlock":
                self._push_node("pre", language=unpack_variant(detail)[1])
            case "BlockQuote" if has_capacity:
                self._push_node("blockquote")
            case "List" if has_capacity:
                self._push_node("ul") if detail is None else self._push_node("ol", start=detail)
            case "Item" if parent.tag in ("ul", "ol"):
                self._push_node("li")
            case "FootnoteDefinition" if has_capacity:
                self._push_node("note", label=detail.casefold())
            case "Table":
                self.alignments = detail
                self._push_node("table")
            case "TableHead" | "TableRow":
                self._push_node("tr")
            case "TableCell":
                alignment = self.alignments[len(parent.children)].lower().replace("none", "")
                self._push_node("td" if self.stack[-2].children else "th", align=alignment)
            case "Link" if has_capacity:
                self._push_node(
                    "a", href=detail["dest_url"], title=detail["title"], kind=unpack_variant(detail["link_type"])[0]
                )
            case "Image" if has_capacity:
                self._push_node(
                    "img", src=detail["dest_url"], title=detail["title"], kind=unpack_variant(detail["link_type"])[0]
                )
            case _ if name in _MARKDOWN_INLINE_TAGS and has_capacity:
                self._push_node(_MARKDOWN_INLINE_TAGS[name], delimiter=chr(self.source[offset]))

    def _add_html_tag(self, markup: str) -> None:
        if markup == "<inline-note>" and len(self.stack) <= MAX_NESTING_DEPTH:
            self._append_content(Node("noteref", [], {"label": (label := f"inline {next(self.note_numbers)}")}))
            self._push_node("note", label=label, html_tag="inline-note")
            return
        match = re.fullmatch(_HTML_TAG, markup)
        is_closing, name = (bool(match[1]), match[2].lower()) if match else (False, "")
        if name in ("audio", "video", "source") or markup.startswith("<!--"):
            return
        # A word in angle brackets, such as <map>, is markup only if the chapter also closes it.
        is_known = name in ("br", "img", "inline-note", *_HTML_INLINE_TAGS) or re.fullmatch(_HTML_BLOCK_TAG, name)
        if not match or not (is_known or (name in self.closed_tags and name in {*nh3.ALLOWED_TAGS, "font", "rb"})):
            self._append_content(re.sub(_URL_ATTRIBUTE, "", markup))
        elif name == "br":
            self._append_content(Node("br"))
        elif name == "img":
            self._append_content(Node("img", [], _parse_attributes(match[3])))
        elif re.fullmatch(_HTML_BLOCK_TAG, name):
            self._add_html_block_boundary(name, is_closing, match[3])
        elif name in ("td", "th"):
            self._append_content(" ")
        elif is_closing:
            for depth in reversed(range(self.depths[-1], len(self.stack))):
                if self.stack[depth].attributes.get("html_tag") == name:
                    self._close_to(depth)
                    break
        elif name in _HTML_INLINE_TAGS and len(self.stack) <= MAX_NESTING_DEPTH:
            self._open_paragraph()
            self._push_node(
                _HTML_INLINE_TAGS[name], html_tag=name, **_parse_attributes(match[3]) if name == "a" else {}
            )

    def _add_html_block_boundary(self, name: str, is_closing: bool, attributes: str) -> None:
        """End the paragraph. Inside a heading, a table cell or Markdown emphasis, the tag only separates words."""
        self._close_paragraph()
        if self.stack[-1].tag not in CONTAINER_TAGS:
            self._append_content(" ")
        elif name == "hr":
            self.stack[-1].children.append(Node("hr"))
        elif name[0] == "h" and not is_closing:
            self._push_node("h", level=int(name[1]), html_tag=name)
        if name in ("p", "div", "center"):
            is_inherited = self.is_centered and not attributes.strip()
            self.is_centered = not is_closing and (is_inherited or "center" in name + attributes.lower())

    def _push_node(self, tag: str, **attributes: Any) -> None:
        self.stack.append(Node(tag, [], attributes))

    def _append_content(self, content: Node | str) -> None:
        self._open_paragraph()
        self.stack[-1].children.append(content)

    def _open_paragraph(self) -> None:
        if self.stack[-1].tag in CONTAINER_TAGS:
            self.stack.append(self._create_paragraph())

    def _create_paragraph(self) -> Node:
        return Node("p", [], {"align": "center"} if self.is_centered else {})

    def _close_paragraph(self) -> None:
        """The text of a tight list item has no End event, so the next block closes it."""
        while self.stack[-1].tag == "p" or "html_tag" in self.stack[-1].attributes:
            if len(self.stack) <= (self.depths[-1] if self.depths else 0):
                break
            self._close_to(len(self.stack) - 1)

    def _close_to(self, depth: int) -> None:
        while len(self.stack) > depth:
            node = self.stack.pop()
            node.children = self._merge_text(node)
            leading, trailing = _detach_line_breaks(node) if node.tag in _WRAPPER_TAGS else ([], [])
            self.stack[-1].children += leading
            if node.tag == "img":
                node.attributes["alt"], node.children = _get_alt_text(node), []
            is_unpaired_ruby = node.tag == "ruby" and all(child.tag != "rt" for child in node.elements)
            if is_unpaired_ruby or (node.tag in ("rt", "rp") and self.stack[-1].tag != "ruby"):
                self.stack[-1].children += node.children
            elif node.tag == "a":
                self.stack[-1].children += _resolve_link(node, any(parent.tag == "a" for parent in self.stack))
            elif node.tag != "rp":
                self.stack[-1].children.append(node)
            self.stack[-1].children += trailing

    def _merge_text(self, parent: Node) -> list[Content]:
        merged: list[Content] = []
        parts: list[str] = []
        for child in (*parent.children, None):
            if isinstance(child, str):
                parts.append(child)
                continue
            text = self._clean_text("".join(parts), parent) if parts else ""
            if "\n" in text and parent.tag != "pre":  # Tags can leave adjacent line breaks, which count as one.
                text = re.sub(_BREAK_BEFORE_TAG if child and child.tag == "br" else _BREAK_BEFORE_BREAK, "", text)
            merged += [text] if text else []
            merged += [child] if child else []
            parts = []
        return merged

    def _clean_text(self, text: str, parent: Node) -> str:
        text = text.replace(SENTINEL, "")
        text = replace_control_characters(text) if self.has_character_references else text
        return re.sub(_UNPARSED_TARGET, "", text) if "]" in text and parent.tag != "pre" else text


def _detach_line_breaks(node: Node) -> tuple[list[Content], list[Content]]:
    """Remove and return the line breaks at the start and at the end of an inline element, which belong outside it."""
    contents: list[Content] = []
    for child in node.children:
        contents += filter(None, re.split(f"(\n{INDENT}*)", child)) if isinstance(child, str) else [child]
    is_break = [content[0] == "\n" if isinstance(content, str) else content.tag == "br" for content in contents]
    if not is_break or not (is_break[0] or is_break[-1]):
        return [], []
    start = next((index for index, flag in enumerate(is_break) if not flag), len(contents))
    end = len(contents) - next((index for index, flag in enumerate(reversed(is_break)) if not flag), 0)
    node.children = []
    for is_text, group in itertools.groupby(contents[start:end], lambda content: isinstance(content, str)):
        run = list(group)
        node.children += ["".join(map(get_text, run))] if is_text else run
    return contents[:start], contents[end:]


def _parse_attributes(markup: str) -> dict[str, Any]:
    """Return the attributes that nh3 accepts. It normalizes their quoting and drops a URL with an unsafe scheme."""
    normalized = nh3.clean(f"<a{markup}>", attributes={"a": {"href", "src", "alt", "title"}}, link_rel=None)
    return {name: html.unescape(value) for name, value in re.findall(r' (\w+)="([^"]*)"', normalized)}


def _get_alt_text(image: Node) -> str:
    text = get_single_line_text(image)
    is_name_or_size = text == image.attributes["src"] or re.fullmatch(r"[\dx]+", text)
    return "" if image.attributes["kind"] == "WikiLink" and is_name_or_size else text


def _resolve_link(link: Node, is_nested: bool) -> list[Content]:
    """Keep a link to the web, a mailbox or a heading. Reduce any other link to its text, without directories."""
    kind, text = link.attributes.get("kind"), get_text(link)
    target = "mailto:" * (kind == "Email") + link.attributes.get("href", "")
    if kind == "WikiLink":
        return [_get_base_name(text)] if text == target else link.children
    has_note = any(node.tag == "noteref" for node in iter_nodes(link.children))
    if link.children and not (is_nested or has_note) and (is_external_url(target) or target.startswith("#")):
        link.attributes["href"] = encode_url(target)
        return [link]
    if kind == "Autolink":
        return [PATH_PLACEHOLDER if re.match(_LOCAL_TARGET, target) else f"<{target}>"]
    is_path = re.fullmatch(r"\S*[/\\]\S+", text[:999]) and _get_base_name(text) == _get_base_name(target)
    return [_get_base_name(text)] if is_path else link.children


def _get_base_name(path: str) -> str:
    return re.split(r"[/\\]", path.lstrip("#").partition("#")[0].rstrip("/\\"))[-1]
