import base64
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageSequence, PngImagePlugin

from steward.extraction.errors import ExtractionError
from steward.extraction.images import strip_data_uri_metadata, strip_metadata
from tests.documents import draw_picture, encode_image

MARKER = b"Ona-of-Skerry-Lane"
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def build_tagged_image(image_format, **options):
    exif, png_text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: MARKER.decode()})
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = MARKER
    png_text.add_text("Title", MARKER.decode())
    png_text.add(b"prVt", MARKER)
    tags = {"exif": exif, "xmp": MARKER, "comment": MARKER, "pnginfo": png_text, "icc_profile": PROFILE}
    return encode_image(draw_picture(1).reduce(8), image_format, **tags, **options) + MARKER


ANIMATION = {"save_all": True, "append_images": [draw_picture(2).reduce(8)], "duration": 70, "loop": 3}
SAMPLES = {
    **{name: build_tagged_image(name) for name in ("JPEG", "PNG", "WEBP", "GIF")},
    **{f"animated {name}": build_tagged_image(name, **ANIMATION) for name in ("PNG", "WEBP", "GIF")},
    "progressive JPEG": build_tagged_image("JPEG", progressive=True, restart_marker_blocks=1),
}


def decode_frames(data):
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    return [(frame.tobytes(), *map(frame.info.get, ("duration", "loop", "icc_profile"))) for frame in frames]


@pytest.mark.parametrize("name", SAMPLES)
def test_metadata_is_removed_and_rendering_is_unchanged(name):
    stripped = strip_metadata(SAMPLES[name])
    assert MARKER not in stripped
    assert decode_frames(stripped) == decode_frames(SAMPLES[name])
    assert strip_metadata(stripped) == stripped


@pytest.mark.parametrize("name", ["JPEG", "PNG", "WEBP"])
def test_orientation_is_the_only_remaining_exif_tag(name):
    assert dict(Image.open(io.BytesIO(strip_metadata(SAMPLES[name]))).getexif()) == {ExifTags.Base.Orientation: 6}


def test_image_in_a_data_uri_is_stripped():
    svg = '<image href="data:image/jpeg;base64,{}"/>'
    wrapped = base64.encodebytes(SAMPLES["JPEG"]).decode().replace("\n", "&#10;")
    expected = base64.b64encode(strip_metadata(SAMPLES["JPEG"])).decode()
    assert strip_data_uri_metadata(svg.format(wrapped)) == svg.format(expected)


@given(st.sampled_from(list(SAMPLES)), st.floats(0, 1))
def test_truncated_image_is_rejected_or_stripped(name, fraction):
    try:
        stripped = strip_metadata(SAMPLES[name][: int(fraction * len(SAMPLES[name]))])
    except ExtractionError:
        stripped = b""
    assert MARKER not in stripped
