"""Perceptual image fingerprints, which survive re-encoding, resizing, rotation and mirroring.

A fingerprint holds a digest of the exact pixels, the signs of the 16 x 16 lowest DCT frequencies, a mask of the
frequencies that are significant, and the mean colour of each quadrant.
"""

import hashlib
import io
import math
import struct
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import batched
lazy from urllib.parse import unquote

lazy from PIL import Image, ImageOps

from steward.extraction.images import DATA_URI, DECODED_FORMATS, MAX_PIXEL_COUNT, decode_data_uri
from steward.extraction.text import decode_text

MAX_DATA_URI_DEPTH = 4

_SAMPLE_SIZE, _FREQUENCY_COUNT = 64, 16
_LAYOUT = struct.Struct("16s32s32s12s")
# An image whose luminance spans fewer levels is plain, and matches only identical pixels.
_MIN_CONTRAST = 12
# A frequency is significant above this fraction of the root mean square of all frequencies.
_SIGNIFICANCE = 0.5
_MAX_SIGN_MISMATCH = 0.08
# With fewer significant frequencies (a gradient or a simple shape), the quadrant colours must agree as well.
_MIN_DETAIL, _MAX_COLOUR_DIFFERENCE = 48, 10


def compute_fingerprints(data: bytes, depth: int = 0) -> list[bytes]:
    """Return the fingerprint of a raster image, or one for each data URI image in SVG, HTML or Markdown `data`.

    An image that cannot be decoded, or has more than `MAX_PIXEL_COUNT` pixels, has none.
    """
    if (image := _decode_image(data)) is not None:
        return [_compute_fingerprint(image)]
    if depth >= MAX_DATA_URI_DEPTH:
        return []
    payloads = map(decode_data_uri, DATA_URI.finditer(unquote(decode_text(data, errors="replace"))))
    return [fingerprint for payload in payloads for fingerprint in compute_fingerprints(payload, depth + 1)]


def is_same_image(first: bytes, second: bytes) -> bool:
    """Return True if the fingerprints `first` and `second` are of the same picture."""
    first_digest, *first_bits, first_colours = _LAYOUT.unpack(first)
    second_digest, *second_bits, second_colours = _LAYOUT.unpack(second)
    if first_digest == second_digest:
        return True
    signs, mask = map(int.from_bytes, first_bits)
    variants = _list_orientations(*map(int.from_bytes, second_bits))
    if not (detail := min(mask.bit_count(), variants[0][1].bit_count())):
        return False
    if detail < _MIN_DETAIL:
        if max(abs(a - b) for a, b in zip(first_colours, second_colours, strict=True)) > _MAX_COLOUR_DIFFERENCE:
            return False
        variants = variants[:1]
    return any(
        ((signs ^ other_signs) & (mask | other_mask)).bit_count()
        <= _MAX_SIGN_MISMATCH * (mask | other_mask).bit_count()
        and (mask & other_mask).bit_count() * 2 >= (mask | other_mask).bit_count()
        for other_signs, other_mask in variants
    )


def _decode_image(data: bytes) -> Image.Image | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=DECODED_FORMATS)
            image.draft(None, (_SAMPLE_SIZE * 8, _SAMPLE_SIZE * 8))
            if image.width * image.height > MAX_PIXEL_COUNT:
                return None
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I;16"):  # Pillow clips 16-bit samples instead of scaling them.
                upright = upright.convert("I").point(lambda sample: sample / 257)
            return upright.convert("RGBA")
    except OSError, ValueError, SyntaxError, EOFError, struct.error, Image.DecompressionBombError:
        return None


def _compute_fingerprint(image: Image.Image) -> bytes:
    digest = hashlib.sha256(f"{image.size}".encode() + image.tobytes()).digest()
    sample = image.resize((_SAMPLE_SIZE, _SAMPLE_SIZE), Image.Resampling.BILINEAR)
    sample = Image.alpha_composite(Image.new("RGBA", sample.size, "white"), sample).convert("RGB")
    luminance, signs, mask = sample.convert("L").tobytes(), 0, 0
    if max(luminance) - min(luminance) >= _MIN_CONTRAST:
        coefficients = list(_compute_weighted_dct(luminance))
        threshold = _SIGNIFICANCE * math.sqrt(math.sumprod(coefficients, coefficients) / len(coefficients))
        signs = sum(1 << index for index, value in enumerate(coefficients) if value > 0)
        mask = sum(1 << index for index, value in enumerate(coefficients) if abs(value) > threshold)
    return _LAYOUT.pack(digest, signs.to_bytes(32), mask.to_bytes(32), sample.reduce(_SAMPLE_SIZE // 2).tobytes())


def _compute_weighted_dct(luminance: bytes) -> Iterator[float]:
    """Yield the coefficients in row-major order, each multiplied by its frequency to flatten the 1/f spectrum."""
    mean = sum(luminance) / len(luminance)
    rows = list(batched((level - mean for level in luminance), _SAMPLE_SIZE, strict=True))
    columns = [[math.sumprod(row, basis) for row in rows] for basis in _build_dct_basis()]
    for vertical, basis in enumerate(_build_dct_basis()):
        for horizontal, column in enumerate(columns):
            yield math.sumprod(column, basis) * math.hypot(vertical, horizontal)


@cache
def _build_dct_basis() -> list[list[float]]:
    """Return the cosines under a sine window, so that a frame which two images share does not make them match."""
    angles = [math.pi * (index + 0.5) / _SAMPLE_SIZE for index in range(_SAMPLE_SIZE)]
    return [
        [math.sin(angle) * math.cos(frequency * angle) for angle in angles] for frequency in range(_FREQUENCY_COUNT)
    ]


@lru_cache(maxsize=4096)
def _list_orientations(signs: int, mask: int) -> list[tuple[int, int]]:
    """Return (signs, mask) for 8 rotations and reflections, the original first. Mirroring negates odd frequencies."""
    positions = [divmod(index, _FREQUENCY_COUNT) for index in range(_FREQUENCY_COUNT**2)]
    odd_rows, odd_columns = (
        sum(1 << i for i, position in enumerate(positions) if position[axis] % 2) for axis in (0, 1)
    )

    def transpose_bits(bits: int) -> int:
        return sum((bits >> i & 1) << column * _FREQUENCY_COUNT + row for i, (row, column) in enumerate(positions))

    return [
        (variant_signs ^ flip, variant_mask)
        for variant_signs, variant_mask in ((signs, mask), (transpose_bits(signs), transpose_bits(mask)))
        for flip in (0, odd_rows, odd_columns, odd_rows ^ odd_columns)
    ]
