"""Finds the workspaces below a directory, and reads enough of each to decide whether and when to export it."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from steward.model.values import normalize_name
lazy from steward.filesystem.snapshot import MAX_DIRECTORY_DEPTH, DirectorySnapshot
lazy from steward.model.settings import HomeSettings
lazy from steward.workspace.layout import get_kit_role
lazy from steward.workspace.metadata import MetadataIndex
lazy from steward.workspace.session import read_session
lazy from steward.workspace.state import read_state
lazy from steward.workspace.workspace import Workspace

KIT_DIRECTORY = ".storyweaver"
_KIT_SUBDIRECTORIES = ("chapters", "scenes", "episodes", "exports", "reviews")
_IGNORED_DIRECTORIES = ("node_modules", "__pycache__", "site-packages")
# Files that mark a bag, a home or a replica, each of which holds copies of workspaces.
ARCHIVE_MARKERS = ("bagit.txt", "journal.head", "commit.lock", "replica.json")


class WorkspaceSummary(NamedTuple):
    path: Path
    stage: str | None
    # The normalized names by which a sequel may refer to this workspace, and by which it refers to its parent.
    names: frozenset[str]
    parent: str | None


def is_searched(name: str) -> bool:
    return name == KIT_DIRECTORY or not (name.startswith(".") or name in _IGNORED_DIRECTORIES)


def find_workspaces(directory: Path, depth: int = 0) -> Iterator[Path]:
    """Yield each directory with a `state.md`, in name order, and each unreadable one, so that its error is reported."""
    try:
        with os.scandir(directory) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except FileNotFoundError, NotADirectoryError:
        return
    except OSError:
        yield from [directory] * (directory.parent.name == KIT_DIRECTORY or not depth)
        return
    if depth > MAX_DIRECTORY_DEPTH or any(entry.name in ARCHIVE_MARKERS for entry in entries):
        return
    roles = {get_kit_role(entry.name) or entry.name.lower() in _KIT_SUBDIRECTORIES for entry in entries} - {False}
    # A workspace's subdirectories hold material, not more workspaces. A lone state.md may belong to another tool.
    is_workspace = "state" in roles and len(roles) > 1
    descendants = [
        path
        for entry in entries
        if (entry.name == KIT_DIRECTORY if is_workspace else is_searched(entry.name)) and _is_traversable(entry)
        for path in find_workspaces(Path(entry.path), depth + 1)
    ]
    yield from [directory.resolve()] * (is_workspace or ("state" in roles and not descendants))
    yield from descendants


def _is_traversable(entry: os.DirEntry[str]) -> bool:
    """A symbolic link is followed only directly to a workspace, because it could lead to the whole disk."""
    if entry.is_symlink():
        return entry.name == KIT_DIRECTORY or os.path.isfile(f"{entry.path}/state.md")
    return entry.is_dir()


def read_metadata(directory: Path, home_settings: HomeSettings) -> MetadataIndex:
    """Index the metadata of the files at the top of the workspace `directory`."""
    snapshot = DirectorySnapshot(directory)
    snapshot.files = {path: file for path, file in snapshot.files.items() if "/" not in path}
    return MetadataIndex(Workspace(snapshot, home_settings))


def read_workspace_summary(directory: Path, home_settings: HomeSettings) -> WorkspaceSummary:
    metadata = read_metadata(directory, home_settings)
    stage = read_state(metadata).stage
    if not stage or stage.word != "closed":
        return WorkspaceSummary(directory, stage.word if stage else None, frozenset(), None)
    session = read_session(metadata)
    names = frozenset(map(normalize_name, (session.session_id, directory.name)))
    return WorkspaceSummary(
        directory, "closed", names, session.parent_episode_id and normalize_name(session.parent_episode_id)
    )


def group_by_generation(summaries: Sequence[WorkspaceSummary]) -> list[list[WorkspaceSummary]]:
    """Return groups in which each workspace follows its parent. Those in a cycle come last, to be refused."""
    names = {name for summary in summaries for name in summary.names}
    children = defaultdict[str | None, list[WorkspaceSummary]](list)
    for summary in summaries:
        has_parent = summary.parent in names and summary.parent not in summary.names
        children[summary.parent if has_parent else None].append(summary)
    groups, group = [], children.pop(None, [])
    while group:
        groups.append(group)
        group = [child for summary in group for name in sorted(summary.names) for child in children.pop(name, [])]
    return groups + [[summary] for cycle in children.values() for summary in cycle]
