"""Collects the images that a story embeds, without metadata, scripts or references to other files."""

import posixpath
import re
from collections import Counter
lazy from xml.etree import ElementTree

lazy import py_svg_hush

from steward.delivery.model import Image
from steward.model.findings import Finding, create_finding
from steward.model.record import COVER_TARGET
from steward.policy.redaction import RedactedChapter, RedactedStory
from steward.prose.text import remove_personal_paths
lazy from steward.extraction.errors import ExtractionError
lazy from steward.extraction.images import (
    check_pixel_count,
    detect_image_format,
    strip_data_uri_metadata,
    strip_metadata,
)

MAX_IMAGE_BYTES = 32 << 20
MAX_TOTAL_BYTES = 128 << 20
MAX_SVG_DEPTH = 200

_SVG_NAMESPACE = "http://www.w3.org/2000/svg"
# svg-hush makes an external URL relative, which would still disclose its path.
_EXTERNAL_CSS = r"""(?i)@import[^;]*;?|(?:url|image-set)\((?![\s"']*(?:#|data:[^,]*;base64,))[^)]*\)?"""
_INLINE_TARGET = r"#|data:[^,]*;base64,"


class ImageCollector:
    """Reads each image once, at its first use."""

    def __init__(self) -> None:
        # The bundle name of each image, by episode and workspace path.
        self._names: dict[tuple[str, str], str | None] = {}
        self._byte_counts: Counter[str] = Counter()
        self.images: dict[str, Image] = {}
        self.findings: list[Finding] = []

    def add_image(self, story: RedactedStory, chapter: RedactedChapter, target: str) -> str | None:
        """Return the bundle name of the image that `chapter` embeds as `target`, or None if it is omitted."""
        if not (path := chapter.embeds.get(target)):
            return None
        if (key := (story.episode.id, path)) not in self._names:
            try:
                self._names[key] = self._read_image(story, path)
            except ExtractionError as error:
                self._names[key], message = None, f"Not delivered: an image embedded here {error}."
                self.findings.append(create_finding("warning", "image-left-out", chapter.file, None, message, path))
        return self._names[key]

    def add_cover(self, story: RedactedStory) -> str | None:
        return self.add_image(story, story.chapters[0], COVER_TARGET)

    def _read_image(self, story: RedactedStory, path: str) -> str:
        if (size := story.get_image_size(path)) > MAX_IMAGE_BYTES:
            raise ExtractionError(f"is over the limit of {MAX_IMAGE_BYTES >> 20} MB. Embed a smaller copy")
        if self._byte_counts[story.episode.id] + size > MAX_TOTAL_BYTES:
            raise ExtractionError(f"is past the limit of {MAX_TOTAL_BYTES >> 20} MB for a story. Embed smaller copies")
        if (data := story.read_image(path)) is None:
            raise ExtractionError("belongs to a source that is protected now")
        if (image_format := detect_image_format(data) or "svg") != "svg":
            check_pixel_count(data)
        data = _sanitize_svg(data) if image_format == "svg" else strip_metadata(data)
        original_stem = story.redact_text(posixpath.splitext(posixpath.basename(path))[0])
        stem = re.sub(r"[^a-z0-9]+", "-", original_stem.lower())[:60].strip("-") or "image"
        while (name := f"images/{stem}.{image_format.replace('jpeg', 'jpg')}") in self.images:
            stem += f"-{len(self.images) + 1}"
        self.images[name] = Image(name, f"image/{image_format.replace('svg', 'svg+xml')}", data)
        self._byte_counts[story.episode.id] += size
        return name


def _sanitize_svg(data: bytes) -> bytes:
    try:
        _remove_references(root := ElementTree.fromstring(data), 1)
        root.set("xmlns", _SVG_NAMESPACE)  # svg-hush needs it as the default namespace.
        return py_svg_hush.filter_svg(ElementTree.tostring(root), {"image": ["png", "jpeg", "gif", "webp"]})
    except ElementTree.ParseError, ValueError, LookupError:
        raise ExtractionError("is not a PNG, JPEG, GIF, WebP or SVG image. Save it in one of those formats") from None


def _remove_references(element: ElementTree.Element, depth: int) -> None:
    """Remove what is safe but private: paths, editor data, and the metadata of embedded raster images."""

    def clean_text(text: str) -> str:
        return strip_data_uri_metadata(text) if "base64," in text else remove_personal_paths(text, None)

    if depth > MAX_SVG_DEPTH:
        raise ExtractionError(f"has elements nested more than {MAX_SVG_DEPTH} deep")
    element.tag = element.tag.removeprefix(f"{{{_SVG_NAMESPACE}}}")
    element.text, element.tail = (
        clean_text(re.sub(_EXTERNAL_CSS, "", text or "")) for text in (element.text, element.tail)
    )
    element.attrib = {
        name: clean_text(re.sub(_EXTERNAL_CSS, "", value))
        for name, value in element.attrib.items()
        if not name.startswith("data-") and (not name.endswith("href") or re.match(_INLINE_TARGET, value))
    }
    for child in element:
        _remove_references(child, depth + 1)
