"""The text of a source file, for the quotation scan. Table rows are lines of tab-separated cells."""

import io
import json
import posixpath
import re
from collections import defaultdict
lazy import csv
lazy import email
lazy import mimetypes
lazy import zipfile
lazy import zlib
lazy from email import policy as email_policy

lazy from striprtf.striprtf import rtf_to_text

from steward.extraction.errors import ExtractionError
lazy from steward.extraction.images import check_pixel_count
lazy from steward.extraction.markup import extract_html_text, extract_office_text
lazy from steward.extraction.pdf import extract_pdf_text

MAX_DOCUMENT_BYTES = 256 << 20
# Applies to decompressed XML, in bytes, and to extracted text, in characters.
MAX_EXPANDED_SIZE = 64 << 20
MAX_ATTACHMENT_DEPTH = 8

_PACKAGE_TEXT_PART = re.compile(r"word/(?:document|footnotes|endnotes|comments|header|footer)\d*\.xml|content\.xml")
_SUBTITLE_MARKUP = re.compile(
    r"^WEBVTT.*\n|^(?:[\w-]+\n)?[\d:.,]+ *--> *[\d:.,]+.*\n|^[\d:.]+,[\d:.]+\n"  # WebVTT, SubRip and SubViewer cues
    r"|^Dialogue:(?:[^,\n]*,){9}|\{\\[^{}\n]*\}|<[^<>\n]*>",  # SubStation events, and inline tags
    re.MULTILINE,
)


def extract_text(name: str, data: bytes, *, first_page_only: bool = False) -> str | None:
    """Return the text of the file `name` with content `data`, or None where `read_document` raises."""
    try:
        return read_document(name, data, first_page_only=first_page_only)
    except ExtractionError:
        return None


def read_document(name: str, data: bytes, *, first_page_only: bool = False, depth: int = 0) -> str:
    """Return the text of a file, or raise `ExtractionError` with the reason. `first_page_only` applies to PDF."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise ExtractionError(f"exceeds the limit of {MAX_DOCUMENT_BYTES >> 20} MB for a document")
    text = _extract_by_format(name, data, first_page_only, depth).replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > MAX_EXPANDED_SIZE:
        raise ExtractionError(f"expands to more than {MAX_EXPANDED_SIZE:,} characters")
    if not any(map(str.isalnum, text)):
        raise ExtractionError("contains no text")
    return text


def decode_text(data: bytes, errors: str = "strict") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, without the byte order mark."""
    return data.decode(json.detect_encoding(data), errors)


def is_media_file(name: str) -> bool:
    """Return True if the suffix of `name` denotes audio, video or a raster image."""
    media_type = mimetypes.guess_file_type(name)[0] or ""
    return media_type.startswith(("audio/", "video/", "image/")) and media_type != "image/svg+xml"


def _extract_by_format(name: str, data: bytes, first_page_only: bool, depth: int) -> str:
    suffix = posixpath.splitext(name)[1].lower()
    if suffix == ".pdf" or data.startswith(b"%PDF-"):
        return extract_pdf_text(data, MAX_EXPANDED_SIZE, first_page_only)
    if suffix in (".docx", ".odt") or data.startswith(b"PK\x03\x04"):
        return _extract_package_text(data)
    if data.startswith(b"{\\rtf"):
        return _extract_rtf_text(data)
    if suffix in (".eml", ".mht", ".mhtml"):
        return _extract_email_text(data, depth)
    if suffix not in (".md", ".txt") and is_media_file(name):
        check_pixel_count(data)
        raise ExtractionError("is audio, video or an image")
    try:
        text = decode_text(data)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ExtractionError("is neither UTF-8 or UTF-16 text nor a PDF, DOCX, ODT, RTF or EML document")
    match suffix:
        case ".html" | ".htm" | ".xhtml" | ".xml" | ".svg":
            return extract_html_text(text)
        case ".srt" | ".vtt" | ".sbv" | ".ass" | ".ssa":
            return _SUBTITLE_MARKUP.sub("", text.replace("\r\n", "\n")).replace("\\N", "\n")
        case ".csv":
            return "\n".join("\t".join(" ".join(cell.split()) for cell in row) for _, row in parse_csv(text))
        case ".json" | ".jsonl":
            return _extract_json_text(text, is_line_delimited=suffix == ".jsonl")
    return text


def parse_csv(text: str) -> list[tuple[int, list[str]]]:
    """Return each row with its first line number. The delimiter is the most frequent of comma, semicolon and tab."""
    unquoted = re.sub(r'"[^"]*"', "", text[:20_000])
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=unquoted.count), skipinitialspace=True)
    rows, line_number = [], 1
    try:
        for row in reader:
            rows.append((line_number, row))
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise ExtractionError(f"is not valid CSV at line {line_number}: {error}") from None
    return rows


def _extract_package_text(data: bytes) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            parts = [part for part in package.infolist() if _PACKAGE_TEXT_PART.fullmatch(part.filename)]
            if sum(part.file_size for part in parts) > MAX_EXPANDED_SIZE:
                raise ExtractionError(f"expands to more than {MAX_EXPANDED_SIZE >> 20} MB of XML")
            # Reading the declared size bounds decompression when the declaration is wrong.
            return "\n".join(extract_office_text(package.open(part).read(part.file_size)) for part in parts)
    except zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError, OSError, LookupError:
        raise ExtractionError("is a damaged or password-protected DOCX or ODT document") from None


def _extract_rtf_text(data: bytes) -> str:
    # The parser reads one character at a time, so the limit is checked first. A picture is a long run of hex digits.
    if len(data) > MAX_EXPANDED_SIZE and len(re.sub(rb"[0-9a-fA-F\r\n]{64,}", b"", data)) > MAX_EXPANDED_SIZE:
        raise ExtractionError(f"has more than {MAX_EXPANDED_SIZE >> 20} MB of RTF besides its pictures")
    try:
        # RTF is 7-bit; other bytes and escapes use the code page that the document declares.
        text: str = rtf_to_text(data.decode("cp1252", "replace"), errors="replace")
    except ValueError, LookupError, TypeError:
        raise ExtractionError("is a damaged RTF document") from None
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _extract_email_text(data: bytes, depth: int) -> str:
    """Return the subject, bodies and attached documents. An unreadable attachment makes the message unreadable."""
    if depth > MAX_ATTACHMENT_DEPTH:
        raise ExtractionError(f"nests attachments more than {MAX_ATTACHMENT_DEPTH} levels deep")
    try:
        message = email.message_from_bytes(data, policy=email_policy.default)
        texts, length = [str(message.get("subject", ""))], 0
        for part in message.walk():
            main_type, subtype = part.get_content_maintype(), part.get_content_subtype()
            if main_type == "text" and subtype != "rtf":
                payload = part.get_payload(decode=True)
                assert isinstance(payload, bytes)
                body = payload.decode(part.get_content_charset("utf-8"), "replace")
                texts.append(extract_html_text(body) if subtype == "html" else body)
            elif not (part.is_multipart() or main_type == "image" or subtype.endswith("signature")):
                payload = part.get_payload(decode=True)
                assert isinstance(payload, bytes)
                texts.append(read_document(part.get_filename(""), payload, depth=depth + 1))
                if (length := length + len(texts[-1])) > MAX_EXPANDED_SIZE:
                    raise ExtractionError(f"takes the message past {MAX_EXPANDED_SIZE:,} characters")
    except ExtractionError as error:
        raise ExtractionError(str(error) if depth else f"has an attachment that {error}") from None
    except RecursionError:
        raise ExtractionError("nests forwarded messages too deeply") from None
    except LookupError, ValueError:
        raise ExtractionError("is a damaged email message") from None
    return "\n".join(texts)


def _extract_json_text(text: str, is_line_delimited: bool) -> str:
    """Group string values by key, so that the segments of a transcript are contiguous."""
    values_by_key: dict[str, list[str]] = defaultdict(list)

    def collect_strings(key: str, value: object) -> None:
        if isinstance(value, str):
            values_by_key[key].append(value)
        elif isinstance(value, list):
            for member in value:
                collect_strings(key, member)
        elif isinstance(value, dict):
            for member_key, member in value.items():
                collect_strings(member_key, member)

    try:
        for document in filter(str.strip, text.split("\n") if is_line_delimited else [text]):
            collect_strings("", json.loads(document))
    except ValueError, RecursionError:
        return text
    return "\n\n".join("\n".join(values) for values in values_by_key.values())
