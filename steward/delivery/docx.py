"""Renders a book as a Word document in standard manuscript format."""

import io
import itertools
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

lazy from PIL import ExifTags, ImageOps
lazy from PIL import Image as Bitmap

from steward.delivery.model import Book, Image, Section
from steward.delivery.rendering import escape_xml, render_template, write_zip
from steward.model.errors import BadInput
from steward.model.words import split_words
from steward.prose.document import Content, Node, get_text, iter_nodes
lazy from steward.delivery.pdf import rasterize_svg

_PARTS = ("styles", "settings", "numbering", "footnotes", "header")
_MAX_IMAGE_INCHES = (6.25, 8)
_EMU_PER_INCH = 914_400
_TEXT_WIDTH_TWIPS = 9000
# In the order that the schema requires. A run has at most one of the properties with the same element name.
_RUN_PROPERTIES = {
    "code": '<w:rStyle w:val="InlineCode"/>',
    "a": '<w:rStyle w:val="Hyperlink"/>',
    "strong": "<w:b/><w:bCs/>",
    "em": "<w:i/><w:iCs/>",
    "s": "<w:strike/>",
    "rt": '<w:sz w:val="12"/>',
    "mark": '<w:highlight w:val="yellow"/>',
    "u": '<w:u w:val="single"/>',
    "sup": '<w:vertAlign w:val="superscript"/>',
    "sub": '<w:vertAlign w:val="subscript"/>',
    "rtl": "<w:rtl/>",
}
_PARAGRAPH_STYLES = {"verse": "Verse", "figure": "Figure", "center": "Centered"}
_NOTE_STYLE = '<w:rPr><w:rStyle w:val="FootnoteReference"/></w:rPr>'
_RUBY_PROPERTIES = (
    '<w:rubyPr><w:rubyAlign w:val="center"/><w:hps w:val="12"/><w:hpsRaise w:val="22"/>'
    '<w:hpsBaseText w:val="24"/><w:lid w:val="ja-JP"/></w:rubyPr>'
)


class _Picture(NamedTuple):
    name: str
    data: bytes
    width: int
    height: int


def render_docx(book: Book) -> bytes:
    writer = _BodyWriter(book)
    body = "".join(map(writer.render_section, book.sections))
    render = partial(
        render_template,
        book=book,
        body=body,
        parts=_PARTS,
        footnotes=writer.footnotes,
        lists=writer.lists,
        word_count=_format_word_count(book),
        is_letter=(book.language or "en").lower() in ("en", "en-us", "en-ca", "fr-ca", "es-mx"),
        page_heading_level=writer.page_heading_level,
    )
    resources = [(identifier, *target) for target, identifier in writer.relationships.items()]
    package = [("document", "officeDocument", "word/document.xml"), ("core", "core-properties", "docProps/core.xml")]
    relationships = {
        "_rels/.rels": package,
        "word/_rels/document.xml.rels": [*((part, part, f"{part}.xml") for part in _PARTS), *resources],
        "word/_rels/footnotes.xml.rels": resources,
    }
    return write_zip(
        {
            "[Content_Types].xml": render("docx/content-types.xml"),
            **{name: render("docx/relationships.xml", relationships=items) for name, items in relationships.items()},
            "docProps/core.xml": render("docx/core.xml"),
            **{f"word/{part}.xml": render(f"docx/{part}.xml") for part in ("document", *_PARTS)},
            **{f"word/{picture.name}": picture.data for picture in writer.pictures.values()},
        }
    )


def _format_word_count(book: Book) -> str:
    """Round as a manuscript's first page does: to hundreds, or to thousands for a novel."""
    blocks = iter_nodes(block for section in book.sections for block in section.blocks)
    text = " ".join(get_text(block) for block in blocks if block.tag == "p")
    count = len(text.split())
    # Text without spaces between its words is counted by characters.
    count = len(split_words(text)) if len(text) > 12 * count else count
    rounded = round(count, -3 if count > 20_000 else -2) or count
    return f"{rounded:,}".replace(",", "," if book.labels["language"] == "en" else "\u202f")


def _convert_image(image: Image, index: int) -> _Picture:
    """Word ignores Exif orientation, and older versions read neither WebP nor SVG, so those become PNG."""
    is_svg = image.media_type == "image/svg+xml"
    data = rasterize_svg(image.data, _MAX_IMAGE_INCHES[0]) if is_svg else image.data
    try:
        bitmap: Bitmap.Image = Bitmap.open(io.BytesIO(data))
        extension = str(bitmap.format).lower().replace("jpeg", "jpg")
        if extension == "webp" or bitmap.getexif().get(ExifTags.Base.Orientation, 1) != 1:
            bitmap, extension = ImageOps.exif_transpose(bitmap), "jpg" if extension == "jpg" else "png"
            buffer, profile = io.BytesIO(), bitmap.info.get("icc_profile")
            bitmap.save(buffer, extension.replace("jpg", "jpeg"), quality=95, icc_profile=profile)
            data = buffer.getvalue()
    except OSError, ValueError, Bitmap.DecompressionBombError:
        raise BadInput(f"No DOCX was made: {image.name} cannot be decoded. Save the image again.") from None
    limits = (limit / pixels for limit, pixels in zip(_MAX_IMAGE_INCHES, bitmap.size, strict=True))
    scale = _EMU_PER_INCH * min(1 / (200 if is_svg else 96), *limits)
    return _Picture(f"media/image{index}.{extension}", data, round(bitmap.width * scale), round(bitmap.height * scale))


class _BodyWriter:
    section: Section

    def __init__(self, book: Book) -> None:
        self.images = {image.name: image for image in book.images}
        self.base_formats = frozenset({"rtl"} if book.direction == "rtl" else ())
        # Headings down to this level start a page.
        self.page_heading_level = max(section.depth for section in book.sections) + 1
        self.pictures: dict[str, _Picture] = {}
        self.relationships: dict[tuple[str, str], str] = {}
        self.footnotes: list[str] = []
        self.footnote_numbers: dict[str, int] = {}
        # The first number of each list, or None for bullets, and its depth.
        self.lists: list[tuple[int | None, int]] = []
        self.identifiers = itertools.count(1)
        # A bookmark's name has at most 40 letters, digits and underscores.
        anchors = (anchor for section in book.sections for anchor in section.anchors)
        self.bookmarks = {anchor: f"_Heading{index}" for index, anchor in enumerate(anchors)}
        # Properties and runs that the next paragraph starts with: a page break, a list marker or a note's number.
        self.pending_properties = self.pending_runs = ""

    def render_section(self, section: Section) -> str:
        self.section = section
        if not (section.blocks and section.blocks[0].attributes.get("rank") == 2):
            self.pending_properties = "<w:pageBreakBefore/>"
        unreferenced = [block for note in section.notes if not note.attributes["number"] for block in note.elements]
        return self._render_blocks(section.blocks, "BodyText", 0) + self._render_blocks(unreferenced, "FootnoteText", 0)

    def _render_blocks(self, blocks: list[Node], style: str, list_depth: int) -> str:
        return "".join(markup for block in blocks for markup in self._render_block(block, style, list_depth))

    def _render_block(self, node: Node, style: str, list_depth: int) -> Iterator[str]:
        match node.tag:
            case "p":
                style = _PARAGRAPH_STYLES.get(node.attributes.get("align", ""), style)
                yield self._render_paragraph(style, node.children)
            case "h":
                yield self._render_heading(node)
            case "hr":
                yield self._render_paragraph("SceneBreak", ["#"])
            case "pre":
                lines = get_text(node).rstrip("\n").expandtabs(4).split("\n")
                yield self._render_paragraph("Code", [part for line in lines for part in (Node("br"), line)][1:])
            case "blockquote":
                yield self._render_blocks(node.elements, "Quote", list_depth)
            case "table":
                yield self._render_table(node)
            case "ul" | "ol":
                self.lists.append((node.attributes.get("start"), list_depth + 1))
                numbering = f'<w:numPr><w:ilvl w:val="0"/><w:numId w:val="{len(self.lists)}"/></w:numPr>'
                for item in node.elements:
                    self.pending_properties = self.pending_properties.partition("<w:numPr>")[0] + numbering
                    yield self._render_blocks(item.elements or [Node("p")], "ListParagraph", list_depth + 1)

    def _render_paragraph(self, style: str, contents: list[Content], properties: str = "", anchor: str = "") -> str:
        properties, runs = self.pending_properties + properties, self.pending_runs
        self.pending_properties = self.pending_runs = ""
        runs += self._render_runs(contents, self.base_formats)
        if anchor:
            identifier = f'w:id="{next(self.identifiers)}"'
            runs = (
                f'<w:bookmarkStart {identifier} w:name="{self.bookmarks[anchor]}"/>{runs}<w:bookmarkEnd {identifier}/>'
            )
        return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{runs}</w:p>'

    def _render_heading(self, node: Node) -> str:
        is_opening = node is self.section.blocks[0] and node.attributes["rank"] == 2
        level = self.section.depth + 1 if is_opening else self.page_heading_level + max(node.attributes["rank"] - 2, 1)
        if node.attributes["rank"] == 2 and self.section.title and not is_opening:  # It follows an image.
            return self._render_paragraph(
                f"Heading{self.section.depth + 1}",
                node.children,
                '<w:pageBreakBefore w:val="0"/>',
                node.attributes["id"],
            )
        return self._render_paragraph(f"Heading{level}", node.children, anchor=node.attributes["id"])

    def _render_table(self, table: Node) -> str:
        opening = self._render_paragraph("TableText", []) if self.pending_properties or self.pending_runs else ""
        column_count, rows = len(table.elements[0].children), list[str]()
        for row in table.elements:
            cells = ""
            for cell in row.elements:
                alignment = f'<w:jc w:val="{cell.attributes["align"]}"/>' if cell.attributes["align"] else ""
                contents: list[Content] = [Node("strong", cell.children)] if cell.tag == "th" else cell.children
                cells += f"<w:tc>{self._render_paragraph('TableText', contents, alignment)}</w:tc>"
            rows.append(f"<w:tr>{'' if rows else '<w:trPr><w:tblHeader/></w:trPr>'}{cells}</w:tr>")
        properties = '<w:tblPr><w:tblStyle w:val="TableGrid"/><w:tblW w:w="5000" w:type="pct"/></w:tblPr>'
        grid = f'<w:gridCol w:w="{_TEXT_WIDTH_TWIPS // column_count}"/>' * column_count
        # Word needs a paragraph after a table.
        closing = self._render_paragraph("TableText", [])
        return f"{opening}<w:tbl>{properties}<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>{closing}"

    def _render_runs(self, contents: list[Content], formats: frozenset[str]) -> str:
        return "".join(self._render_run(content, formats) for content in contents)

    def _render_run(self, content: Content, formats: frozenset[str]) -> str:
        if isinstance(content, str):
            by_name = {markup.split()[0]: markup for tag, markup in _RUN_PROPERTIES.items() if tag in formats}
            properties = f"<w:rPr>{''.join(by_name.values())}</w:rPr>" if by_name else ""
            return f'<w:r>{properties}<w:t xml:space="preserve">{escape_xml(content).replace("\n", " ")}</w:t></w:r>'
        match content.tag:
            case "br":
                return "<w:r><w:br/></w:r>"
            case "img":
                return self._render_image(content)
            case "noteref":
                return self._render_note_reference(content)
            case "ruby" if "ruby" not in formats:
                return "".join(self._render_ruby(content, formats | {"ruby"}))
            case "a":
                url = content.attributes["href"]
                is_internal = url.startswith("#")
                target = self.bookmarks[url[1:]] if is_internal else self._add_relationship("hyperlink", url)
                runs = self._render_runs(content.children, formats | {"a"})
                return f'<w:hyperlink {"w:anchor" if is_internal else "r:id"}="{target}">{runs}</w:hyperlink>'
        # Emphasis inside emphasis is upright.
        return self._render_runs(content.children, formats ^ {"em"} if content.tag == "em" else formats | {content.tag})

    def _render_ruby(self, ruby: Node, formats: frozenset[str]) -> Iterator[str]:
        base = ""
        for child in ruby.children:
            runs = self._render_run(child, formats)
            if isinstance(child, Node) and child.tag == "rt":
                pair = f"<w:rt>{runs}</w:rt><w:rubyBase>{base}</w:rubyBase>"
                yield f"<w:r><w:ruby>{_RUBY_PROPERTIES}{pair}</w:ruby></w:r>"
                base = ""
            else:
                base += runs
        yield base

    def _render_note_reference(self, reference: Node) -> str:
        if number := self.footnote_numbers.get(key := reference.attributes["key"]):
            return f"<w:r>{_NOTE_STYLE}<w:t>{number}</w:t></w:r>"
        self.pending_runs = f"<w:r>{_NOTE_STYLE}<w:footnoteRef/></w:r>{self._render_run(' ', frozenset())}"
        blocks = self.section.notes[reference.attributes["number"] - 1].elements
        self.footnotes.append(self._render_blocks(blocks or [Node("p")], "FootnoteText", 0))
        self.footnote_numbers[key] = len(self.footnotes)
        return f'<w:r>{_NOTE_STYLE}<w:footnoteReference w:id="{len(self.footnotes)}"/></w:r>'

    def _render_image(self, node: Node) -> str:
        if (name := node.attributes["src"]) not in self.pictures:
            self.pictures[name] = _convert_image(self.images[name], len(self.pictures) + 1)
        picture = self.pictures[name]
        return render_template(
            "docx/drawing.xml",
            id=next(self.identifiers),
            relationship=self._add_relationship("image", picture.name),
            alt=node.attributes.get("alt", ""),
            width=picture.width,
            height=picture.height,
        ).decode()

    def _add_relationship(self, kind: str, target: str) -> str:
        return self.relationships.setdefault((kind, target), f"rId{len(self.relationships) + 1}")
