"""Sorts the workspaces below some directories into those to export, and those that are not ready."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from steward.filesystem.snapshot import DirectorySnapshot
from steward.index.connection import open_index
from steward.index.protections import open_bag
from steward.model.errors import BadInput, StewardError
from steward.model.receipts import Receipt
from steward.model.settings import HomeSettings, load_settings
from steward.model.values import to_printable
from steward.operations import attempts
from steward.operations.identity import has_same_files
from steward.storage.home import Home
from steward.storage.sealed import hash_workspace_path
from steward.workspace.discovery import WorkspaceSummary, find_workspaces, group_by_generation, read_workspace_summary
lazy from steward.operations.workers import WorkMapper


@dataclass
class DiscoveryResult:
    closed: list[WorkspaceSummary] = field(default_factory=list)
    waiting: list[Path] = field(default_factory=list)
    still_open: list[Path] = field(default_factory=list)
    unreadable: list[Receipt] = field(default_factory=list)


def resolve_roots(home: Home, roots: Iterable[Path]) -> list[Path]:
    resolved = [root.resolve() for root in roots]
    for root in resolved:
        if not root.is_dir():
            raise BadInput(
                f"{to_printable(str(root))} is not a directory. Give a directory that has workspaces below it."
            )
        for directory in find_workspaces(root) if home.root.is_relative_to(root) else ():
            home.check_outside_workspace(directory)
    return resolved


def list_workspaces(roots: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(directory for root in roots for directory in find_workspaces(root)))


def classify_workspaces(home: Home, directories: Sequence[Path], map_work: WorkMapper = map) -> DiscoveryResult:
    """Record each waiting or unreadable workspace for `status`, and delete the record of one that is open again."""
    settings, result = load_settings(home.settings), DiscoveryResult()
    read_summary = partial(_read_summary, settings)
    for directory, mapped in zip(directories, map_work(read_summary, directories), strict=True):
        if isinstance(summary := mapped or read_summary(directory), Receipt):
            result.unreadable.append(summary)
            attempts.record_outcome(home, summary)
        elif summary.stage == "closed":
            result.closed.append(summary)
        elif summary.stage == "export" and _needs_export(home, directory):
            result.waiting.append(directory)
            attempts.record_attempt(home, directory, "waiting")
        else:
            result.still_open += [directory] * (summary.stage != "export")
            attempts.delete_attempt(home, directory)
    return result


def _read_summary(settings: HomeSettings, directory: Path) -> WorkspaceSummary | Receipt:
    try:
        return read_workspace_summary(directory, settings)
    except Exception as error:
        return attempts.create_failure_receipt(directory, error)


def list_due_workspaces(home: Home, closed: Sequence[WorkspaceSummary]) -> list[WorkspaceSummary]:
    """Return the workspaces that the archive lacks, parents first, and delete the attempt records of the others."""
    due = []
    for summary in closed:
        if _needs_export(home, summary.path):
            due.append(summary)
        else:
            attempts.delete_attempt(home, summary.path)
    return [summary for generation in group_by_generation(due) for summary in generation]


def _needs_export(home: Home, directory: Path) -> bool:
    """Return False if the newest bag from `directory` has the same files and is not provisional."""
    try:
        with open_index(home) as catalog:
            row = catalog.find_by_path(hash_workspace_path(to_printable(str(directory))))
            if not row or row["provisional"] or row["withdrawn"]:
                # The directory of a withdrawn episode may hold a new session by now. An export can tell.
                return True
            record = open_bag(catalog, row["id"], row["version"]).record
        return not has_same_files(record, DirectorySnapshot(directory))
    except StewardError:
        return True
