"""Finds old drafts and sync-conflict copies among files that are versions of one text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from steward.workspace.divisions import find_divisions, parse_name_numbers
from steward.workspace.profiles import FileProfile

# Syncthing's suffix, a parenthesis that Dropbox or Nextcloud may have added, and OneDrive's host name.
_SYNC_SUFFIX = re.compile(r"[._-](?:sync-)?conflict[-_ ]\d.*|-(?:DESKTOP|LAPTOP)-\w+|-[\w-]*MacBook.*| ?[(\[（].*")
_COUNTER_SUFFIX = re.compile(r" \d{1,2}$| ?\(\d{1,2}\)$")
_VERSION_SUFFIX = re.compile(r"(?i)(?<![^\W_])(?:v|ver|version|rev|r)[-_ .]?(\d{1,4})(?:\.(\d{1,4}))?\W*$")
_LANGUAGE_SUFFIX = re.compile(r"[-_.](?![IVX]+$)[A-Z]{2}$|\.[a-z]{2}$")
_RANKS = {"copy": -3.0, "older": -2.0, "draft": -1.0, "newer": 1000.0}


class _Version(NamedTuple):
    profile: FileProfile
    base_name: str
    # Higher for a later version, negative for a draft or a copy, and 0 without a marker.
    rank: float


def find_old_versions(profiles: list[FileProfile], story_paths: set[str]) -> Iterator[tuple[str, str]]:
    """Yield the path of each file that has a more current version in its directory, and the rule."""
    by_name = {(profile.directory, profile.name): profile for profile in profiles}
    groups = defaultdict[tuple[str, object], list[_Version]](list)
    for profile in profiles:
        if _is_conflict_copy(profile, by_name):
            yield profile.path, "conflict-copy"
        elif (suffix := _LANGUAGE_SUFFIX.search(profile.name)) and (
            profile.directory,
            profile.name[: suffix.start()],
        ) in by_name:
            yield profile.path, "secondary-copy"
        else:
            version = _parse_version(profile)
            numbers = profile.path in story_paths and parse_name_numbers(version.base_name, profile.vocabulary)[:1]
            groups[profile.directory, numbers or version.base_name.casefold()].append(version)
    for group in groups.values():
        # Beside a version 1, the unmarked file is the current one. Otherwise the unmarked file is version 1.
        if any(0 < version.rank <= 1 for version in group):
            group = [version._replace(rank=version.rank or _RANKS["newer"] - 1) for version in group]
        for version in group:
            # Notes without a version marker are always read.
            is_candidate = version.profile.path in story_paths or version.base_name != version.profile.name
            if is_candidate and any(_is_superseding(other, version) for other in group[:50] if other is not version):
                yield version.profile.path, "old-version"


def find_working_files(profiles: list[FileProfile]) -> Iterator[FileProfile]:
    """Yield the drafts, variants and reports in a chapter's directory that has the whole chapter, as `final.md`."""
    finals = set[str]()
    for profile in profiles:
        if profile.directories and parse_name_numbers(profile.directories[-1][0], profile.vocabulary):
            version = _parse_version(profile)
            if not version.base_name and version.rank > 0 and profile.is_prose:
                finals.add(profile.directory)
    # Beside `Chapter One.md`, `v1.md` is an earlier draft of the whole story.
    chapter_directories = {
        p.directory for p in profiles if "chapter" in p.units and not _VERSION_SUFFIX.match(p.name)
    } - finals
    yield from (p for p in profiles if _VERSION_SUFFIX.match(p.name) and p.directory in chapter_directories)
    for profile in profiles if finals else ():
        parts = profile.path.split("/")
        for depth in range(1, len(parts)):
            if "/".join(parts[:depth]) in finals:
                # A numbered file or subdirectory is a scene, and `find_old_versions` ranks the bare version names.
                name = parts[depth] if parts[depth + 1 :] else _parse_version(profile).base_name
                is_scene = name[:1].isdecimal() or find_divisions(name, profile.vocabulary)
                if name and not is_scene:
                    yield profile
                    break


def _is_superseding(version: _Version, other: _Version) -> bool:
    """True if `version` replaces `other`, which has the same chapter number or the same name."""
    version_numbers, other_numbers = (parse_name_numbers(v.base_name, v.profile.vocabulary) for v in (version, other))
    if (
        other.rank < 0 <= version.rank
        and other_numbers[: len(version_numbers)] == version_numbers
        and not _is_accepted(other.profile)
    ):
        return True
    keys = [(_is_accepted(p), rank, p.path.endswith(".md"), -len(p.name), p.path) for p, _, rank in (version, other)]
    # Without a common name, two files of one chapter are its scenes unless they share most sentences.
    is_same_name = version.base_name.casefold() == other.base_name.casefold()
    is_shared = len(other.profile.sentences) > 5 and other.profile.is_contained_in(version.profile.sentences)
    return keys[0] > keys[1] and (is_same_name or is_shared)


def _is_accepted(profile: FileProfile) -> bool:
    return profile.vocabulary["artefact_status"].match_exact(profile.front_matter.get("status", "")) == "accepted"


def _is_conflict_copy(profile: FileProfile, by_name: dict[tuple[str, str], FileProfile]) -> bool:
    name = profile.name
    for suffix in (_SYNC_SUFFIX.search(name, max(0, name.rfind("("))), _COUNTER_SUFFIX.search(name)):
        if suffix and (original := by_name.get((profile.directory, name[: suffix.start()].rstrip()))):
            is_recounted = suffix[0].strip() in ("2", "(1)") and original.numbers
            is_marked = is_recounted or profile.vocabulary.contains("sync_conflict", suffix[0])
            if is_marked or profile.body == original.body or profile.is_contained_in(original.sentences):
                return True
    return False


def _parse_version(profile: FileProfile) -> _Version:
    terms, ranks = profile.vocabulary["versions"], list[float]()
    name = re.sub(r"(?i)(?<=draft)[-_ ]?(?=\d\d?$)", "-v", profile.name)
    while True:
        words = terms.find_all(name)
        if version := _VERSION_SUFFIX.search(name):
            name = name[: version.start()]
            ranks.append(int(version[1]) + int(version[2] or 0) / 100)
        elif words and re.fullmatch(r"[\W_]*(?:\d|\d{4}-\d\d-\d\d)?\W*", name[words[-1].end :]):
            name = name[: words[-1].start]
            ranks.append(_RANKS[words[-1].meaning])
        elif words and not words[0].start and words[0].meaning in ("copy", "older"):
            name = name[words[0].end :]
            ranks.append(_RANKS[words[0].meaning])
        else:
            break
        name = name.strip("-_ .([（")
    # "draft-v2" ranks below an unmarked file, and above "draft-v1".
    return _Version(profile, name, min(ranks) + max(ranks) / 2000 if ranks and min(ranks) < 0 else sum(ranks))
