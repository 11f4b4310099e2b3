"""The types that may leave the archive."""

from collections.abc import Callable, Mapping
from dataclasses import InitVar, dataclass, field
from typing import final

from steward.model.memory import Memory
from steward.model.record import ExportRecord, StoredFile

# Every constructor requires this value. `lint-imports` allows only this package to import it.
REDACTION_TOKEN = object()


@dataclass(frozen=True)
class _Redacted:
    token: InitVar[object]

    def __post_init__(self, token: object) -> None:
        if token is not REDACTION_TOKEN:
            raise TypeError(f"Only steward.policy.redaction can construct a {type(self).__name__}.")


@final
@dataclass(frozen=True)
class RedactedEpisode(_Redacted):
    """One version of an episode under the current protections. Items keep their positions in the memory's lists."""

    record: ExportRecord
    memory: Memory

    @property
    def id(self) -> str:
        return self.record.episode


@final
@dataclass(frozen=True)
class RedactedChapter(_Redacted):
    file: str
    title: str | None
    text: str
    # The workspace path of each embedded file, by its target as written.
    embeds: Mapping[str, str]


@final
@dataclass(frozen=True)
class RedactedStory(_Redacted):
    """A story that has no protected wording, except in passages that a person released."""

    episode: RedactedEpisode
    # The workspace's absolute path, so that a renderer can remove it from the text.
    workspace: str | None
    chapters: tuple[RedactedChapter, ...]
    # For a copy of story text, such as a contents entry: a release covers a passage only in its position.
    redact_text: Callable[[str], str] = field(repr=False)
    _images: Mapping[str, StoredFile] = field(repr=False)
    _read_file: Callable[[str], bytes] = field(repr=False)

    def get_image_size(self, path: str) -> int:
        return self._images[path].size or 0 if path in self._images else 0

    def read_image(self, path: str) -> bytes | None:
        """Return the embedded file at `path`, or None if its source is protected now."""
        return self._read_file(path) if path in self._images else None
