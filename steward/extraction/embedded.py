"""The pictures inside a document, as encoded image files."""

import io
from collections.abc import Iterator
from contextlib import suppress
lazy import email
lazy import zipfile
lazy import zlib

from steward.extraction.text import MAX_EXPANDED_SIZE, is_media_file
lazy from steward.extraction.pdf import find_scanned_page, list_pdf_images

MAX_IMAGE_COUNT = 200


def describe_unscanned_part(name: str, data: bytes) -> str | None:
    """Return what a readable document has besides its text and its first `MAX_IMAGE_COUNT` pictures."""
    if data.startswith(b"%PDF-") and (page_number := find_scanned_page(data)):
        return f"has a picture and no text on page {page_number}"
    image_count = sum(1 for _ in iter_embedded_images(name, data, MAX_IMAGE_COUNT + 1))
    return f"has more than {MAX_IMAGE_COUNT} pictures" if image_count > MAX_IMAGE_COUNT else None


def iter_embedded_images(name: str, data: bytes, max_count: int = MAX_IMAGE_COUNT) -> Iterator[bytes]:
    """Yield the first `max_count` pictures of a PDF, DOCX, ODT or EML file. A damaged file yields none."""
    if data.startswith(b"%PDF-"):
        yield from list_pdf_images(data, max_count)
    elif data.startswith(b"PK\x03\x04"):
        errors = zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError, OSError
        with suppress(*errors), zipfile.ZipFile(io.BytesIO(data)) as package:
            members = [member for member in package.infolist() if is_media_file(member.filename)]
            for member in members[:max_count]:
                yield package.open(member).read(min(member.file_size, MAX_EXPANDED_SIZE))
    elif name.lower().endswith((".eml", ".mht", ".mhtml")):
        with suppress(RecursionError):
            parts = [part for part in email.message_from_bytes(data).walk() if part.get_content_maintype() == "image"]
            payloads = (part.get_payload(decode=True) for part in parts[:max_count])
            yield from (payload for payload in payloads if isinstance(payload, bytes))
