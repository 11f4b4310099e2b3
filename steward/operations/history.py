"""An episode's versions: their list, and the differences between two."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from steward.index.connection import open_index
from steward.index.repository import EpisodeRepository
from steward.model.values import format_timestamp
from steward.policy.redaction import RedactedEpisode
from steward.storage.home import Home
lazy from steward.model.word_diff import TextChange, compare_texts

type Change = Literal["added", "changed", "removed"]


@dataclass(frozen=True)
class FileChange:
    path: str
    change: Change


@dataclass(frozen=True)
class ItemChange:
    kind: str
    id: str
    change: Change
    before: dict[str, Any] | None
    after: dict[str, Any] | None


@dataclass(frozen=True)
class VersionSummary:
    """`files` and `items` are the changes since the previous version."""

    version: int
    at: str
    actor: str
    provisional: bool
    # Whether a revoked source was removed from it.
    revoked: bool
    word_count: int
    files: list[FileChange]
    items: dict[Change, int]


@dataclass(frozen=True)
class ChapterDiff:
    file: str
    change: Change
    edits: list[TextChange]


@dataclass(frozen=True)
class VersionDiff:
    episode: str
    # 0 is the empty state before the first version.
    from_version: int
    to_version: int
    prose: list[ChapterDiff]
    items: list[ItemChange]
    files: list[FileChange]


@dataclass(frozen=True)
class _Version:
    """What a comparison needs of one version. The default is the state before the first."""

    # Each file's digest and the path that may be shown, by its real path.
    files: Mapping[str, tuple[str | None, str]] = frozendict()
    items: Mapping[tuple[str, str], dict[str, Any]] = frozendict()
    chapters: Mapping[str, str] = frozendict()
    redacted: RedactedEpisode | None = None


def list_versions(home: Home, episode: str) -> list[VersionSummary]:
    with open_index(home) as catalog:
        repository, row = EpisodeRepository(catalog), catalog.get_episode(episode)
        versions = (_load_version(repository, row["id"], number) for number in range(row["version"] + 1))
        return [_summarize_version(old, new, new.redacted) for old, new in pairwise(versions) if new.redacted]


def compare_versions(home: Home, episode: str, from_version: int | None, to_version: int | None) -> VersionDiff:
    """Compare two redacted versions. `to_version` defaults to the newest, and `from_version` to the one before it."""
    with open_index(home) as catalog:
        repository, row = EpisodeRepository(catalog), catalog.get_episode(episode)
        to_version = repository.open_bag(episode, to_version).record.version
        from_version = to_version - 1 if from_version is None else from_version
        old, new = (_load_version(repository, row["id"], number) for number in (from_version, to_version))
    prose = list(_compare_chapters(old.chapters, new.chapters))
    return VersionDiff(row["id"], from_version, to_version, prose, _compare_items(old, new), _compare_files(old, new))


def _load_version(repository: EpisodeRepository, episode: str, number: int) -> _Version:
    if not number:
        return _Version()
    stored, redacted = repository.open_bag(episode, number).record.files, repository.load_episode(episode, number)
    files = {
        file.path: (file.sha256, redacted_file.path)
        for file, redacted_file in zip(stored, redacted.record.files, strict=True)
    }
    # An item that only moved to another line has not changed, and a chapter version repeats what the prose shows.
    canon = ((kind, item) for kind, item in redacted.memory.items() if kind != "chapter-version")
    items = {(kind, str(item.id)): _drop_origins(item.as_json()) for kind, item in canon}
    chapters = {chapter.file: chapter.text for chapter in repository.load_story_text(episode, number)}
    return _Version(files, items, chapters, redacted)


def _drop_origins(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _drop_origins(member) for key, member in value.items() if key != "origin"}
    return list(map(_drop_origins, value)) if isinstance(value, list) else value


def _summarize_version(old: _Version, new: _Version, redacted: RedactedEpisode) -> VersionSummary:
    record, changes = redacted.record, [item.change for item in _compare_items(old, new)]
    return VersionSummary(
        version=record.version,
        at=format_timestamp(record.exported_at),
        actor=record.actor,
        provisional=bool(redacted.memory.episode.provisional),
        revoked=any(finding.code == "revoked" for finding in record.findings),
        word_count=sum(len(text.split()) for text in new.chapters.values()),
        files=_compare_files(old, new),
        items={
            "added": changes.count("added"),
            "changed": changes.count("changed"),
            "removed": changes.count("removed"),
        },
    )


def _compare_mappings[K](old: Mapping[K, Any], new: Mapping[K, Any]) -> Iterator[tuple[K, Change]]:
    for key in dict.fromkeys([*new, *old]):
        if old.get(key) != new.get(key):
            yield key, "added" if key not in old else "removed" if key not in new else "changed"


def _compare_files(old: _Version, new: _Version) -> list[FileChange]:
    digests = ({path: digest for path, (digest, _) in version.files.items()} for version in (old, new))
    changes = []
    for path, change in _compare_mappings(*digests):
        # A path that either version withholds is withheld.
        redacted_names = [version.files[path][1] for version in (old, new) if path in version.files]
        changes.append(FileChange(next((name for name in redacted_names if name != path), path), change))
    return changes


def _compare_items(old: _Version, new: _Version) -> list[ItemChange]:
    changes = _compare_mappings(old.items, new.items)
    return [ItemChange(*key, change, old.items.get(key), new.items.get(key)) for key, change in changes]


def _compare_chapters(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[ChapterDiff]:
    removed, added = ([file for file in first if file not in second] for first, second in ((old, new), (new, old)))
    # If as many files came as went, they are revisions under new names.
    renamed = dict(zip(removed, added, strict=True)) if len(removed) == len(added) else {}
    old = {renamed.get(file, file): text for file, text in old.items()}
    for file, change in _compare_mappings(old, new):
        if edits := compare_texts(old.get(file, ""), new.get(file, "")):
            yield ChapterDiff(file, change, edits)
