"""Text and pictures from PDF files, through PDFium."""

import io
import math
import re
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import pypdfium2
from pypdfium2 import raw

from steward.extraction.errors import ExtractionError
from steward.extraction.images import MAX_PIXEL_COUNT

MAX_PAGE_COUNT = 5000
# PDFium needs many times the size of a page's content stream, and has no limit of its own.
MAX_STREAM_BYTES = 32 << 20
# Counting is faster than extracting, so a longer document is checked against the length limit first.
_MIN_PRECOUNTED_PAGES = 1000
_THUMBNAIL_SIZE = 512
_STREAM_START = re.compile(rb">>\s*stream\r?\n")
# PDFium does not parse these streams as page content: pictures, attachments and fonts.
_OPAQUE_STREAM = re.compile(rb"/Subtype\s*/(?:Image|\w*Type[01]C|OpenType)|/EmbeddedFile|/Length1\b")
# A horizontal gap of this many line heights separates two columns.
_COLUMN_GAP = 1.0
# PDFium reports a hyphen at the end of a line as one of these, and omits the line break.
_LINE_END_HYPHENS = frozendict({0x0002: "-\n", 0xFFFE: "-\n"})
_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents.


def extract_pdf_text(data: bytes, max_length: int, first_page_only: bool) -> str:
    """Return the text of every page, with a tab between columns.

    Raise `ExtractionError` if `data` is damaged, encrypted, mostly scanned images, or exceeds `MAX_PAGE_COUNT` pages
    or `max_length` characters.
    """
    with _PDFIUM_LOCK:
        try:
            with _open_document(data) as document:
                return _extract_pages(document, max_length, first_page_only)
        except pypdfium2.PdfiumError:
            raise ExtractionError("is a damaged or password-protected PDF") from None


def find_scanned_page(data: bytes) -> int | None:
    """Return the number of the first page that has a picture and no text. A damaged file has none."""
    with _PDFIUM_LOCK, suppress(pypdfium2.PdfiumError, ExtractionError), _open_document(data) as document:
        for number, page in enumerate(islice(document, MAX_PAGE_COUNT), 1):
            if _has_picture(page) and not any(map(str.isalpha, page.get_textpage().get_text_range())):
                return number
    return None


def _has_picture(page: pypdfium2.PdfPage) -> bool:
    return any(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))


def list_pdf_images(data: bytes, max_count: int) -> list[bytes]:
    """Return up to `max_count` pictures, each reduced and encoded as PNG. A damaged file has none."""
    images = []
    with _PDFIUM_LOCK, suppress(pypdfium2.PdfiumError, ExtractionError), _open_document(data) as document:
        pages = islice(document, MAX_PAGE_COUNT)
        for item in islice((item for page in pages for item in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])), max_count):
            if math.prod(item.get_px_size()) <= MAX_PIXEL_COUNT:
                image, buffer = item.get_bitmap().to_pil(), io.BytesIO()
                image.thumbnail((_THUMBNAIL_SIZE, _THUMBNAIL_SIZE))
                image.convert("RGB").save(buffer, "PNG", compress_level=1)
                images.append(buffer.getvalue())
    return images


def _open_document(data: bytes) -> pypdfium2.PdfDocument:
    """Raise `ExtractionError` if a deflated stream that may be page content expands past `MAX_STREAM_BYTES`."""
    end = 0
    while match := _STREAM_START.search(data, end):
        dictionary = data[max(data.rfind(b"obj", end, match.start()), end) : match.start()]
        if (end := data.find(b"endstream", match.end())) < 0:
            end = len(data)
        if not _OPAQUE_STREAM.search(dictionary):
            with suppress(zlib.error):
                if (
                    len(zlib.decompressobj().decompress(data[match.end() : end], MAX_STREAM_BYTES + 1))
                    > MAX_STREAM_BYTES
                ):
                    raise ExtractionError(f"has a page that expands to more than {MAX_STREAM_BYTES >> 20} MB")
    return pypdfium2.PdfDocument(data)


def _extract_pages(document: pypdfium2.PdfDocument, max_length: int, first_page_only: bool) -> str:
    if len(document) > MAX_PAGE_COUNT:
        raise ExtractionError(f"has {len(document):,} pages; the limit is {MAX_PAGE_COUNT:,}")
    if len(document) > _MIN_PRECOUNTED_PAGES and not first_page_only:
        for _ in _iter_text_pages(document, max_length):
            pass
    pages, scanned_count = [], 0
    for page, text_page in islice(_iter_text_pages(document, max_length), 1 if first_page_only else None):
        pages.append(_extract_page(text_page))
        has_text = any(map(str.isalpha, pages[-1]))
        scanned_count += not has_text and _has_picture(page)
    if scanned_count * 2 >= len(pages):
        raise ExtractionError("is a scanned PDF without a text layer")
    return "\n".join(pages)


def _iter_text_pages(
    document: pypdfium2.PdfDocument, max_length: int
) -> Iterator[tuple[pypdfium2.PdfPage, pypdfium2.PdfTextPage]]:
    length = 0
    for page in document:
        text_page = page.get_textpage()
        if (length := length + text_page.count_chars()) > max_length:
            raise ExtractionError(f"expands to more than {max_length:,} characters")
        yield page, text_page
        page.close()


def _extract_page(text_page: pypdfium2.PdfTextPage) -> str:
    handle = text_page.raw
    codes = [min(raw.FPDFText_GetUnicode(handle, index), sys.maxunicode) for index in range(text_page.count_chars())]
    characters = list(map(chr, codes))
    for index in range(1, len(codes) - 1):
        if characters[index] == " " and raw.FPDFText_IsGenerated(handle, index):
            _, bottom, right, top = text_page.get_charbox(index - 1, loose=True)
            if text_page.get_charbox(index + 1, loose=True)[0] - right > _COLUMN_GAP * (top - bottom):
                characters[index] = "\t"
    # PDFium returns characters outside the Basic Multilingual Plane as surrogate pairs.
    text = "".join(characters).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.translate(_LINE_END_HYPHENS).replace("\0", "")
