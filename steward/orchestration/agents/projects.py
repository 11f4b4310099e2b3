"""Locates the workspaces of the project in which an agent's session runs."""

import os
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from steward.workspace.discovery import ARCHIVE_MARKERS, KIT_DIRECTORY, find_workspaces, is_searched

# A session may start in a large tree, such as the user's home directory, and must not wait for a full search.
MAX_SEARCHED_ENTRIES = 20_000
MAX_SEARCHED_DIRECTORIES = 2_000


def find_project_roots(project: Path, working_directory: Path) -> list[Path]:
    """Return the directories to search: `project`, and the workspaces that enclose it or `working_directory`."""
    enclosing = filter(None, map(_find_enclosing_root, dict.fromkeys([project, working_directory])))
    return list(dict.fromkeys([project, *enclosing]))


def _find_enclosing_root(start: Path) -> Path | None:
    """Return the nearest workspace or `.storyweaver` at or above `start`.

    The search ends at a repository's root, at another user's directory, and before the user's home directory, whose
    workspaces do not belong to every project below it. A bag's copy of a workspace is not a workspace.
    """
    ancestors = [start, *start.parents]
    if any(os.path.exists(directory / "bagit.txt") for directory in ancestors):
        return None
    with suppress(OSError):
        for directory in ancestors:
            if directory == Path.home().resolve() or directory.stat().st_uid not in (os.getuid(), start.stat().st_uid):
                break
            is_workspace = _has_state_file(os.listdir(directory)) and directory in find_workspaces(directory)
            if is_workspace and directory.parent.name != KIT_DIRECTORY:
                return directory
            if (directory / KIT_DIRECTORY).is_dir():
                return directory / KIT_DIRECTORY
            if (directory / ".git").exists():
                break
    return None


def find_project_workspaces(roots: Sequence[Path], working_directory: Path) -> list[Path]:
    """Search `roots` breadth first, within limits. Return the enclosing workspace first, then the newest."""
    pending, workspaces, entry_count = deque(roots), list[Path](), 0
    for _ in range(MAX_SEARCHED_DIRECTORIES):
        if not pending or entry_count > MAX_SEARCHED_ENTRIES:
            break
        with suppress(OSError), os.scandir(directory := pending.popleft()) as listing:
            entries = {entry.name: entry for entry in listing}
            entry_count += len(entries)
            if directory.name == KIT_DIRECTORY or _has_state_file(entries):
                workspaces += find_workspaces(directory)
            elif entries.keys().isdisjoint(ARCHIVE_MARKERS):
                if entries.pop(KIT_DIRECTORY, None):
                    pending.appendleft(directory / KIT_DIRECTORY)
                pending += (
                    directory / name
                    for name, e in entries.items()
                    if e.is_dir(follow_symlinks=False) and is_searched(name)
                )
    return sorted(
        set(workspaces), key=lambda path: (not working_directory.is_relative_to(path), -_get_mtime(path), path)
    )


def _has_state_file(names: Iterable[str]) -> bool:
    return "state.md" in map(str.lower, names)


def _get_mtime(workspace: Path) -> float:
    """Return the modification time of the newest entry at the top of `workspace`."""
    with suppress(OSError):
        return max((entry.lstat().st_mtime for entry in workspace.iterdir()), default=0)
    return 0
