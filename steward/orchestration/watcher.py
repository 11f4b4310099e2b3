"""Detects workspaces that are closed and no longer changing."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import watchfiles

from steward.operations import attempts
from steward.operations.discovery import classify_workspaces, list_due_workspaces, list_workspaces
from steward.storage.home import Home
from steward.workspace.discovery import WorkspaceSummary, find_workspaces, is_searched

# How long a sequel waits for its parent's run, whose protections it must be evaluated under.
PARENT_TIMEOUT_SECONDS = 300


def watch_workspaces(home: Home, roots: Sequence[Path], quiet_seconds: float) -> Iterator[Path]:
    """Yield each workspace when it is due for export, starting with those that are already closed."""
    changed: dict[Path, float] | None = None
    running: dict[Path, tuple[WorkspaceSummary, float]] = {}
    for changes in watchfiles.watch(
        *roots,
        watch_filter=lambda _, path: not Path(path).is_relative_to(home.root),
        rust_timeout=500,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    ):
        now = time.monotonic()
        if changed is None:  # Search only after the watch has started, so that no change is missed.
            changed = {directory: now for root in roots for directory in find_workspaces(root)}
        changed |= {directory: now for _, path in changes for directory in _find_affected_workspaces(Path(path), roots)}
        quiet = [directory for directory, changed_at in changed.items() if now - changed_at >= quiet_seconds]
        changed = {
            directory: changed_at for directory, changed_at in changed.items() if now - changed_at < quiet_seconds
        }
        running = {
            directory: run
            for directory, run in running.items()
            if now - run[1] < PARENT_TIMEOUT_SECONDS and _is_unfinished(home, directory)
        }
        running_names = {name for summary, _ in running.values() for name in summary.names}
        closed = (
            [
                summary
                for summary in classify_workspaces(home, list_workspaces(quiet)).closed
                if summary.path not in changed
            ]
            if quiet
            else []
        )
        for summary in list_due_workspaces(home, closed):
            if summary.parent in running_names and summary.parent not in summary.names:
                changed[summary.path] = now
            else:
                attempts.record_attempt(home, summary.path, "started")
                running[summary.path] = (summary, now)
                yield summary.path
            running_names |= summary.names


def _is_unfinished(home: Home, directory: Path) -> bool:
    attempt = attempts.find_attempt(home, directory)
    return bool(attempt and attempt.status == "started")


def _find_affected_workspaces(path: Path, roots: Sequence[Path]) -> list[Path]:
    """Return the workspace that contains `path`, or those in a directory that was just created."""
    for root in (root for root in roots if path.is_relative_to(root)):
        directory = root
        for name in path.relative_to(root).parts:
            if os.path.exists(directory / "bagit.txt"):
                return []
            if os.path.exists(directory / "state.md") or os.path.exists(directory / "state.MD"):
                owners = [owner for owner in find_workspaces(directory) if path.resolve().is_relative_to(owner)]
                if owners:
                    return owners[-1:]
            if not is_searched(name):
                return []
            directory /= name
        return list(find_workspaces(path.parent if path.name.lower() == "state.md" else path))
    return []
