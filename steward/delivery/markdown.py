"""Renders a book as `story.md`. Text is escaped only where CommonMark with GitHub's extensions would interpret it."""

import re

from steward.delivery.model import Book, Section
from steward.delivery.rendering import render_template
from steward.prose.document import Content, Node, get_text

_DELIMITER_LENGTHS = {"em": 1, "strong": 2, "s": 2}
_INLINE_SYNTAX = (
    r"\\(?![^\W_]| )|`|(?<! )[*~]|[*~](?! )|(?<![^\W_])_|_(?![^\W_])"
    r"|<(?! )|&(?=#?\w+;)|\[(?=[\[^]|[ xX]?\]|$)|\](?=[(:])"
)
_BLOCK_SYNTAX = re.compile(r"(?m)\n(?:\d{1,9}(?=[.)](?:\s|$))|(?=>|(?:#{1,6}|[-+*])(?:\s|$)|[-=|:][-=|: ]*$))")
_TABLE_RULES = {"": "---", "left": ":--", "center": ":-:", "right": "--:"}


def render_markdown(book: Book) -> bytes:
    return render_template("story.md", book=book, bodies=list(map(_render_section, book.sections)))


def _render_section(section: Section) -> str:
    return "\n\n".join(map(_render_block, [*section.blocks, *section.notes]))


def _render_block(node: Node) -> str:
    match node.tag:
        case "p":
            text = _escape_text(plain, False) if (plain := node.plain_text) else _render_inlines(node.children)
            return _BLOCK_SYNTAX.sub(r"\g<0>\\", "\n" + text)[1:] if "\n" in text or not text[:1].isalpha() else text
        case "h":
            return "#" * int(node.attributes["level"]) + " " + re.sub(r" (#+)$", r" \\\1", _render_line(node))
        case "hr":
            return "* * *"
        case "pre":
            fence = _get_fence(code := get_text(node), 3)
            return f"{fence}{(node.attributes['language'] or '').replace('`', '')}\n{code.rstrip('\n')}\n{fence}"
        case "blockquote":
            return _render_container(node, "> ", "> ")
        case "note":
            return _render_container(node, f"[^{node.attributes['key']}]: ", "    ")
        case "table":
            rows = [[_render_line(cell).replace("|", r"\|") for cell in row.elements] for row in node.elements]
            rows.insert(1, [_TABLE_RULES[cell.attributes["align"]] for cell in node.elements[0].elements])
            return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    start = node.attributes.get("start")
    markers = ["- " if start is None else f"{start + index}. " for index in range(len(node.children))]
    return "\n".join(_render_container(li, m, " " * len(m)) for li, m in zip(node.elements, markers, strict=True))


def _render_container(node: Node, marker: str, indent: str) -> str:
    first, *others = "\n\n".join(map(_render_block, node.elements)).split("\n")
    return "\n".join([marker + first, *(indent + line if line else indent.rstrip() for line in others)])


def _render_line(node: Node) -> str:
    return _render_inlines(node.children).replace("  \n", "<br>").replace("\n", " ")


def _escape_text(text: str, is_label: bool) -> str:
    if is_label:  # A bracket would end the label of a link or an image.
        return re.sub(r"[\\`*_~<&\[\]]", r"\\\g<0>", text)
    return re.sub(_INLINE_SYNTAX, r"\\\g<0>", text) if any(map(text.__contains__, "\\`*_~<&[]")) else text


def _render_inlines(contents: list[Content], is_label: bool = False) -> str:
    parts: list[str] = []
    for index, content in enumerate(contents):
        if isinstance(content, str):
            parts.append(_escape_text(content, is_label))
            continue
        following = contents[index + 1] if index + 1 < len(contents) else " "
        previous = parts[-1][-1:] if parts else " "
        markup = _render_inline(content, previous, following[:1] if isinstance(following, str) else "*", is_label)
        if previous == "!" and markup.startswith("["):
            parts[-1] = parts[-1][:-1] + "\\!"
        is_definition = content.tag == "noteref" and previous.isspace() and get_text(following).startswith(":")
        parts.append(markup + "\\" * (is_definition or (content.tag == "noteref" and get_text(following)[:1] == "(")))
    return "".join(parts).replace("  \n  \n", "  \n<br>")


def _render_inline(node: Node, previous: str, following: str, is_label: bool) -> str:
    """`previous` and `following` are the adjacent characters, which decide whether a delimiter is recognized."""
    values, inner = node.attributes, _render_inlines(node.children, is_label or node.tag == "a")
    match node.tag:
        case "br":
            return "  \n"
        case "span":
            return inner
        case "noteref":
            return f"[^{values['key']}]"
        case "code" if inner and not node.elements:
            fence = _get_fence(code := get_text(node).replace("\n", " "), 1)
            return f"{fence} {code} {fence}" if "`" in code else f"{fence}{code}{fence}"
        case "a" | "img":
            label = inner if node.tag == "a" else _escape_text(values.get("alt", ""), is_label=True)
            title = ' "{}"'.format(re.sub(r'["\\]', r"\\\g<0>", values["title"])) if values.get("title") else ""
            return f"{'!' * (node.tag == 'img')}[{label}]({values.get('href') or values['src']}{title})"
    if node.tag in _DELIMITER_LENGTHS and _is_flanking(previous, inner[:1]) and _is_flanking(following, inner[-1:]):
        is_underscore = values.get("delimiter") == "_" and not (previous.isalnum() or following.isalnum())
        delimiter = ("~" if node.tag == "s" else "_" if is_underscore else "*") * _DELIMITER_LENGTHS[node.tag]
        return delimiter + inner + delimiter
    return f"<{node.tag}>{inner}</{node.tag}>"


def _is_flanking(outer: str, inner: str) -> bool:
    return bool(inner.strip()) and outer not in ("*", "_", "~") and (inner.isalnum() or not outer.isalnum())


def _get_fence(code: str, minimum_length: int) -> str:
    return "`" * max([minimum_length, *(len(run) + 1 for run in re.findall("`+", code))])
