"""The export record (`data/export.json`): what was submitted, and how this version was made from it."""

from dataclasses import dataclass
from datetime import date

from pydantic import AwareDatetime

from steward.model.base import Omittable, StoredModel
from steward.model.findings import Finding, compute_short_hash
from steward.model.memory import Memory


class StoredFile(StoredModel):
    # Opaque, and the same in every version: it names the file where its path may not be shown.
    id: str
    path: str
    size: Omittable[int] = None
    sha256: Omittable[str] = None
    protected: Omittable[bool] = None
    # Only for a file stored under another name: that name, and the original's bytes, percent-encoded.
    stored_as: Omittable[str] = None
    original_name: Omittable[str] = None
    pronom: Omittable[str] = None
    # The modification time: RFC 3339 in UTC, with nanoseconds.
    modified: Omittable[str] = None

    @property
    def stored_path(self) -> str:
        return self.stored_as or self.path


# The key of the book's cover in the `embeds` of the first story part.
COVER_TARGET = "steward:cover"


class StoryPart(StoredModel):
    """One manuscript file. `keep` lists the byte ranges that are story."""

    file: str
    title: Omittable[str] = None
    keep: list[tuple[int, int]]
    # Each embedded file that may be delivered: as the text writes it, and its path in the workspace.
    embeds: dict[str, str] = {}


class Release(StoredModel):
    """A person's decision to lift one consent blocker."""

    finding: str
    by: str
    at: AwareDatetime
    file: str
    line: Omittable[int] = None


class ProtectedSource(StoredModel):
    title: str
    quotations: list[str] = []
    names: list[str] = []


class ExpiringSource(ProtectedSource):
    """An open source that is protected from the date `expires`."""

    expires: date
    files: list[str] = []


class ExportRecord(StoredModel):
    archive_format: int
    software: str
    episode: str
    version: int
    exported_at: AwareDatetime
    actor: str
    # The workspace's path, and the episode's aliases: its session id and directory name.
    workspace: Omittable[str] = None
    names: list[str] = []
    id_given: bool = False
    world_given: Omittable[str] = None
    # The archived parent at the time of export, where there was one.
    parent: Omittable[str] = None
    releases: list[Release] = []
    protected_sources: list[ProtectedSource] = []
    expiring_sources: list[ExpiringSource] = []
    # The protections that this version ends: paths and titles in format 1, and their name hashes in format 2.
    open_sources: list[str] = []
    opened: list[str] = []
    # The keys of the files and sources that are protected here only because another episode states so.
    inherited: list[str] = []
    # The secret from which the ids of withheld items are derived. It is the same in every version.
    salt: Omittable[str] = None
    files: list[StoredFile] = []
    # Their paths' bytes, percent-encoded.
    empty_directories: list[str] = []
    story: list[StoryPart] = []
    findings: list[Finding] = []

    def get_salt(self) -> str:
        """Return `salt`, or for format 1 a digest of all the files, which no bundle discloses."""
        return self.salt or compute_short_hash(self.workspace, *(file.sha256 for file in self.files), length=32)


@dataclass(frozen=True)
class Episode:
    """One version of an episode as its bag holds it, protected material included."""

    record: ExportRecord
    memory: Memory

    @property
    def id(self) -> str:
        return self.record.episode
