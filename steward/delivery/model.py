"""The book model, from which every format is rendered."""

from dataclasses import dataclass, field
from datetime import datetime

from steward.model.errors import BadInput
from steward.model.findings import Finding
from steward.prose.document import Node

# The width and height in inches, and the font size in points.
TRIM_SIZES = {"6x9": (6, 9, 11.5), "5x8": (5, 8, 10.5), "5.5x8.5": (5.5, 8.5, 11), "A5": (148 / 25.4, 210 / 25.4, 11)}
DEFAULT_TRIM = "6x9"


class MissingFont(BadInput):
    """No installed font has a character of the book."""


@dataclass(frozen=True)
class Image:
    name: str
    media_type: str
    data: bytes


@dataclass(frozen=True)
class Credit:
    title: str
    url: str | None
    # For each Local Contexts Label: its name, community, text and URL, where stated.
    labels: list[list[str]]


@dataclass
class Section:
    """A part's title page or a chapter. Its scenes are separated by `hr` nodes."""

    id: str
    is_part: bool
    # The number of parts that contain it.
    depth: int
    blocks: list[Node]
    # The text of the opening heading. A release covers a passage only in its position, so this copy is redacted.
    title: str | None = None
    # For the contents and the running heads: `title` or, with none, the first words.
    label: str = ""
    # In order of first reference. Unreferenced notes come last, with no number.
    notes: list[Node] = field(default_factory=list)
    # The ids of its headings, notes and note references.
    anchors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Book:
    # The id of the episode, or the name of the world.
    name: str
    exported_at: datetime
    title: str | None
    author: str | None
    language: str | None
    direction: str
    provisional: bool
    # The words that the book has in addition to the author's, and their language.
    labels: dict[str, str]
    sections: list[Section]
    # The opening heading of each manuscript file.
    file_titles: list[str | None]
    credits: list[Credit]
    images: list[Image]
    cover: Image | None
    findings: list[Finding]

    @property
    def display_title(self) -> str:
        return self.title or self.name
