"""Renders a book as EPUB 3. The same book always gives the same bytes."""

import re
import uuid
from functools import partial

from steward.delivery.model import Book
from steward.delivery.rendering import render_template, write_zip

# Story text has its "<" escaped, so these patterns match only generated tags.
_FRAGMENT_LINK = re.compile(r'<a href="#([^"]*)"')
_ALT_TEXT = re.compile(r'<img [^>]* alt="([^"]*)"')
# Reading systems find notes and the table of contents by epub:type, not by role.
_SEMANTIC_ROLE = re.compile(r'(<\w+ )(role="doc-(part|chapter|noteref|footnote)")')


def render_epub(book: Book, bodies: list[str]) -> bytes:
    """`bodies` has the result of `html.render_section` for each section of `book`."""
    file_names = {section.id: f"{section.id.replace('.', '-')}.xhtml" for section in book.sections}
    urls = {anchor: f"{file_names[section.id]}#{anchor}" for section in book.sections for anchor in section.anchors}
    urls |= file_names | {"book.sources": "sources.xhtml"}
    render = partial(render_template, book=book, urls=urls)
    # All versions share one identifier, so that a library treats a new version as the same book.
    identifier = uuid.uuid5(uuid.NAMESPACE_URL, f"urn:export-steward:{book.name}:{book.title}:{book.author}")
    has_webp = any(image.media_type == "image/webp" for image in book.images)
    front_pages, back_pages = ["cover"] * bool(book.cover) + ["title", "contents"], ["sources"] * bool(book.credits)
    alt_texts = [alt for body in bodies if book.images for alt in _ALT_TEXT.findall(body)]
    package = render(
        "epub/package.opf",
        identifier=identifier.urn,
        pages=[*front_pages, *file_names, *back_pages],
        has_webp=has_webp,
        alt_texts=alt_texts,
    )
    members = {
        "package.opf": package,
        "book.css": render("book.css"),
        **{f"{page}.xhtml": render("epub/page.xhtml", page=page) for page in front_pages + back_pages},
        **({"stand-in.svg": render("epub/stand-in.svg")} if has_webp else {}),
        **{image.name: image.data for image in book.images},
    }
    for section, body in zip(book.sections, bodies, strict=True):
        body = _FRAGMENT_LINK.sub(lambda link: f'<a href="{urls[link[1]]}"', body)
        body = _SEMANTIC_ROLE.sub(r'\1epub:type="\3" \2', body, count=0 if section.notes else 1)
        members[file_names[section.id]] = render("epub/page.xhtml", page="section", section=section, body=body)
    container = {"mimetype": b"application/epub+zip", "META-INF/container.xml": render("epub/container.xml")}
    return write_zip(container | {f"EPUB/{name}": content for name, content in members.items()})
