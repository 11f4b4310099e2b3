import base64
from itertools import combinations
from urllib.parse import quote

import pytest
from PIL import Image, ImageOps

from steward.extraction.fingerprints import compute_fingerprints, is_same_image
from tests.documents import draw_picture, encode_image

PICTURE = draw_picture(1)
SVG = f'<svg><image href="data:image/png;base64,{base64.encodebytes(encode_image(PICTURE, "PNG")).decode()}"/></svg>'
COPIES = {
    "low-quality JPEG": encode_image(PICTURE, "JPEG", quality=30),
    "palette GIF": encode_image(PICTURE, "GIF"),
    "thumbnail": encode_image(PICTURE.resize((100, 75)), "WEBP"),
    "enlarged": encode_image(PICTURE.resize((900, 500)), "JPEG"),
    "greyscale": encode_image(PICTURE.convert("L"), "PNG"),
    "rotated": encode_image(PICTURE.rotate(90, expand=True), "PNG"),
    "mirrored": encode_image(ImageOps.mirror(PICTURE), "PNG"),
    "trimmed": encode_image(ImageOps.crop(PICTURE, 3), "PNG"),
    "SVG": SVG.encode(),
    "SVG in a base64 data URI": b"![](data:image/svg+xml;base64," + base64.b64encode(SVG.encode()) + b")",
    "SVG in a percent-encoded data URI": f"![](data:image/svg+xml,{quote(SVG)})".encode(),
}


def fingerprint_image(image, image_format="PNG"):
    (fingerprint,) = compute_fingerprints(encode_image(image, image_format))
    return fingerprint


@pytest.mark.parametrize("name", COPIES)
def test_copy_matches_its_original(name):
    (fingerprint,) = compute_fingerprints(COPIES[name])
    assert is_same_image(fingerprint_image(PICTURE), fingerprint)


def test_unrelated_framed_and_plain_images_do_not_match():
    images = [ImageOps.expand(draw_picture(seed), 20, "black") for seed in range(8)]
    images += [Image.new("RGB", (64, 64), colour) for colour in ("white", "snow", "black", "red")]
    images += [ImageOps.colorize(Image.linear_gradient("L"), "black", colour) for colour in ("white", "orange")]
    assert not any(is_same_image(*pair) for pair in combinations(map(fingerprint_image, images), 2))


def test_plain_image_matches_identical_pixels():
    image = Image.new("RGB", (9, 9), "teal")
    assert is_same_image(fingerprint_image(image), fingerprint_image(image, "BMP"))


def test_undecodable_data_has_no_fingerprint():
    assert compute_fingerprints(encode_image(PICTURE, "PNG")[:200]) == []
