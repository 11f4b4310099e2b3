"""Renders a book as `story.html`. The markup is also valid XHTML, so the EPUB reuses it."""

from steward.delivery.model import Book, Section
from steward.delivery.rendering import escape_xml, render_template
from steward.prose.document import Content

_ATTRIBUTE_NAMES = {"id": "id", "href": "href", "src": "src", "title": "title", "start": "start", "align": "class"}
_BLOCK_TAGS = frozenset({"p", "pre", "blockquote", "ul", "ol", "li", "tr"})


def render_html(book: Book, bodies: list[str]) -> bytes:
    """`bodies` has the result of `render_section` for each section of `book`."""
    return render_template("story.html", book=book, bodies=bodies)


def render_section(section: Section) -> str:
    notes = [(note.attributes, "".join(map(_render_content, note.children))) for note in section.notes]
    body = "".join(map(_render_content, section.blocks))
    return render_template("section.html", section=section, body=body, notes=notes).decode()


def _render_content(node: Content) -> str:
    if isinstance(node, str):
        return escape_xml(node)
    if text := node.plain_text:
        return f"<p>{escape_xml(text)}</p>\n"
    tag, values, inner = node.tag, node.attributes, "".join(map(_render_content, node.children))
    attributes = "".join(
        f' {_ATTRIBUTE_NAMES[name]}="{escape_xml(str(value))}"'
        for name, value in values.items()
        if name in _ATTRIBUTE_NAMES and value not in ("", None)
    )
    match tag:
        case "br" | "hr":
            return f"<{tag}/>\n"
        case "img":
            return f'<img{attributes} alt="{escape_xml(values.get("alt", ""))}"/>'
        case "h":
            return f"<h{values['rank']}{attributes}>{inner}</h{values['rank']}>\n"
        case "table":
            return f'<div class="table"><table>\n{inner}</table></div>\n'
        case "noteref":
            identifier = f' id="mark.{values["key"]}"' * values["is_first"]
            return f'<sup{identifier}><a role="doc-noteref" href="#note.{values["key"]}">{values["number"]}</a></sup>'
    return f"<{tag}{attributes}>{inner}</{tag}>" + "\n" * (tag in _BLOCK_TAGS)
