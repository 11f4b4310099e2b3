"""Removes metadata from JPEG, PNG, WebP and GIF files without re-encoding them.

Each format has an allowlist of the segments that affect rendering. Everything else, including data after the end
marker, is dropped. Exif is replaced by a block that holds only the orientation.
"""

import base64
import binascii
import io
import re
import struct
import warnings
from collections.abc import Iterator
lazy import html
lazy import zlib
lazy from urllib.parse import unquote

lazy from PIL import Image

from steward.extraction.errors import ExtractionError

MAX_PIXEL_COUNT = 128_000_000
# Formats that Pillow decodes in-process.
DECODED_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF")

_SIGNATURES = frozendict(
    png=re.compile(rb"\x89PNG\r\n\x1a\n"),
    jpeg=re.compile(rb"\xff\xd8\xff"),
    gif=re.compile(rb"GIF8[79]a"),
    webp=re.compile(rb"RIFF....WEBP", re.DOTALL),
)
# Editors wrap the payload with line breaks, character references or percent escapes.
DATA_URI = re.compile(r"(data:[\w/+.;= -]{0,100}base64,)((?:[a-z\d+/=\s]++|&#\w{1,6};|%[0-9a-f]{2})++)", re.I | re.A)

_EXIF_PREFIX = b"Exif\0\0"
_ORIENTATION_TAG = 0x0112

_JPEG_MARKER = re.compile(rb"\xff([^\x00\xd0-\xd7\xff])")  # Excludes stuffed bytes, restart markers and padding.
_APP0, _APP1, _APP2, _APP14, _APP15, _COMMENT, _END_OF_IMAGE = 0xE0, 0xE1, 0xE2, 0xEE, 0xEF, 0xFE, 0xD9
_PNG_CHUNKS = frozenset(
    {b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"bKGD", b"pHYs", b"acTL", b"fcTL", b"fdAT"}
    | {b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"sBIT", b"cICP", b"mDCV", b"cLLI"}
)
_WEBP_CHUNKS = frozenset({b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF", b"ICCP"})
_WEBP_EXIF_FLAG, _WEBP_XMP_FLAG = 0x08, 0x04
# Graphic control, loop count and colour profile.
_GIF_EXTENSIONS = (b"!\xf9", b"!\xff\x0bNETSCAPE2.0", b"!\xff\x0bANIMEXTS1.0", b"!\xff\x0bICCRGBG1012")


def detect_image_format(data: bytes) -> str | None:
    """Return "png", "jpeg", "gif" or "webp" from the signature of `data`, or None."""
    return next((name for name, signature in _SIGNATURES.items() if signature.match(data)), None)


def check_pixel_count(data: bytes) -> None:
    """Raise `ExtractionError` if the header of the image `data` declares more than `MAX_PIXEL_COUNT` pixels."""
    try:
        with warnings.catch_warnings(action="ignore"):
            width, height = Image.open(io.BytesIO(data), formats=DECODED_FORMATS).size
        is_oversized = width * height > MAX_PIXEL_COUNT
    except Image.DecompressionBombError:
        is_oversized = True
    except OSError, ValueError:
        return
    if is_oversized:
        raise ExtractionError(f"is over the limit of {MAX_PIXEL_COUNT // 10**6} megapixels")


def strip_metadata(data: bytes) -> bytes:
    """Return the image with only its pixels, orientation and colour profile.

    Raise `ExtractionError` if `data` has another format or a damaged structure, since metadata could remain in it.
    """
    if not (image_format := detect_image_format(data)):
        raise ExtractionError("is not a PNG, JPEG, GIF or WebP image")
    strip = {"png": _strip_png, "jpeg": _strip_jpeg, "gif": _strip_gif, "webp": _strip_webp}[image_format]
    try:
        return b"".join(strip(data))
    except IndexError, struct.error:
        raise ExtractionError(f"is a damaged {image_format.upper()} image") from None


def decode_data_uri(match: re.Match[str]) -> bytes:
    """Return the payload of a `DATA_URI` match, or no bytes if it is not valid base64."""
    try:
        return base64.b64decode(unquote(html.unescape(match[2])) + "==")
    except binascii.Error, ValueError:
        return b""


def strip_data_uri_metadata(text: str) -> str:
    """Apply `strip_metadata` to each base64 data URI in `text`. A payload that it rejects is removed."""

    def strip_payload(match: re.Match[str]) -> str:
        try:
            return match[1] + base64.b64encode(strip_metadata(decode_data_uri(match))).decode()
        except ExtractionError:
            return match[1]

    return DATA_URI.sub(strip_payload, text)


def _reduce_exif(exif_data: bytes) -> bytes:
    """Return a TIFF block with only the orientation of `exif_data`, or no bytes for the default orientation."""
    exif = Image.Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(exif_data)
            orientation = exif.get(_ORIENTATION_TAG)
    except SyntaxError, ValueError, OSError, struct.error:
        return b""
    if not isinstance(orientation, int) or not 2 <= orientation <= 8:
        return b""
    return struct.pack(">4sIHHHIHHI", b"MM\0*", 8, 1, _ORIENTATION_TAG, 3, 1, orientation, 0, 0)


def _read_slice(data: bytes, offset: int, length: int) -> bytes:
    if length < 0 or offset + length > len(data):
        raise IndexError(f"{length} bytes at offset {offset} exceed the file size {len(data)}")
    return data[offset : offset + length]


def _strip_jpeg(data: bytes) -> Iterator[bytes]:
    yield data[:2]
    offset, is_in_scan = 2, False
    while match := _JPEG_MARKER.search(data, offset):
        if is_in_scan:
            yield data[offset : match.start()]
        if (marker := match[1][0]) == _END_OF_IMAGE:
            yield match[0]
            return
        (length,) = struct.unpack_from(">H", data, match.end())
        payload = _read_slice(data, match.end() + 2, length - 2)
        offset, is_in_scan = match.end() + length, marker == 0xDA
        if payload := _filter_jpeg_segment(marker, payload):
            yield match[0] + struct.pack(">H", len(payload) + 2) + payload
    if not is_in_scan:
        raise IndexError("the file ends before its image data")
    yield data[offset:]  # Decoders accept a missing end marker.


def _filter_jpeg_segment(marker: int, payload: bytes) -> bytes:
    if marker == _APP0 and payload.startswith(b"JFIF\0"):
        return payload[:12] + b"\0\0"  # A thumbnail of zero width and height.
    if marker == _APP1 and payload.startswith(_EXIF_PREFIX):
        return (exif := _reduce_exif(payload)) and _EXIF_PREFIX + exif
    if marker == _APP2 and payload.startswith(b"ICC_PROFILE\0"):
        return payload
    if marker == _APP14 and payload.startswith(b"Adobe"):
        return payload[:12]  # The colour transform.
    return b"" if _APP0 <= marker <= _APP15 or marker == _COMMENT else payload


def _strip_png(data: bytes) -> Iterator[bytes]:
    yield data[:8]
    offset, chunk_type = 8, b""
    while chunk_type != b"IEND":
        length, chunk_type = struct.unpack_from(">I4s", data, offset)
        chunk = _read_slice(data, offset, length + 12)
        offset += len(chunk)
        if chunk_type == b"iCCP":  # The profile name is free text.
            yield _build_png_chunk(chunk_type, b"ICC\0" + chunk[8:-4].partition(b"\0")[2])
        elif chunk_type == b"eXIf" and (exif := _reduce_exif(chunk[8:-4])):
            yield _build_png_chunk(chunk_type, exif)
        elif chunk_type in _PNG_CHUNKS:
            yield chunk


def _build_png_chunk(chunk_type: bytes, payload: bytes) -> bytes:
    return struct.pack(">I", len(payload)) + chunk_type + payload + struct.pack(">I", zlib.crc32(chunk_type + payload))


def _strip_webp(data: bytes) -> Iterator[bytes]:
    (size,) = struct.unpack_from("<I", data, 4)
    chunks = list(_parse_riff_chunks(_read_slice(data, 12, size - 4)))
    exif = next((_reduce_exif(payload) for chunk_type, payload in chunks if chunk_type == b"EXIF"), b"")
    body = [b"WEBP"]
    for chunk_type, payload in chunks:
        if chunk_type == b"VP8X":
            flags = payload[0] & ~(_WEBP_EXIF_FLAG | _WEBP_XMP_FLAG) | (_WEBP_EXIF_FLAG if exif else 0)
            payload = bytes([flags]) + payload[1:10]
        elif chunk_type == b"ANMF":  # A 16-byte frame header, then nested chunks.
            nested = (chunk for chunk in _parse_riff_chunks(payload[16:]) if chunk[0] in _WEBP_CHUNKS)
            payload = payload[:16] + b"".join(_build_riff_chunk(*chunk) for chunk in nested)
        if chunk_type in _WEBP_CHUNKS:
            body.append(_build_riff_chunk(chunk_type, payload))
    yield _build_riff_chunk(b"RIFF", b"".join(body) + (exif and _build_riff_chunk(b"EXIF", exif)))


def _parse_riff_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    offset = 0
    while offset < len(data):
        chunk_type, length = struct.unpack_from("<4sI", data, offset)
        yield chunk_type, _read_slice(data, offset + 8, length)
        offset += 8 + length + length % 2


def _build_riff_chunk(chunk_type: bytes, payload: bytes) -> bytes:
    return struct.pack("<4sI", chunk_type, len(payload)) + payload + b"\0" * (len(payload) % 2)


def _strip_gif(data: bytes) -> Iterator[bytes]:
    offset = 13 + _get_gif_palette_size(data[10])
    yield _read_slice(data, 0, offset)
    while (introducer := data[offset : offset + 1]) not in (b";", b""):
        start, is_frame = offset, introducer == b","
        if not is_frame and introducer != b"!":
            raise IndexError(f"unknown block at offset {offset}")
        offset += 11 + _get_gif_palette_size(data[offset + 9]) if is_frame else 2
        while data[offset]:
            offset += data[offset] + 1
        offset += 1
        if is_frame or data.startswith(_GIF_EXTENSIONS, start):
            yield data[start:offset]
    yield b";"


def _get_gif_palette_size(flags: int) -> int:
    return 3 << ((flags & 0x07) + 1) if flags & 0x80 else 0
