"""Workspaces that a hook, watcher or batch could not archive. `status` shows each until it is resolved."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
lazy import traceback

from steward.filesystem import atomic
from steward.model.errors import StewardError
from steward.model.findings import Finding, compute_short_hash, create_finding, filter_blockers
from steward.model.receipts import Receipt
from steward.model.values import format_timestamp, get_current_time, to_json, to_printable
from steward.storage.home import Home

State = Literal["blocked", "failed", "waiting", "started"]

_MESSAGES = {
    "waiting": 'It waits at stage export. Set the stage to "closed", or run `steward export` on it.',
    "started": "Its export began and has not finished. If that lasts, run `steward export` on it.",
}


@dataclass(frozen=True)
class Attempt:
    workspace: str
    status: State
    at: str
    episode: str | None
    findings: list[Finding]


def describe_error(error: Exception) -> str:
    """An unexpected error may quote the story, so this returns only its type and location."""
    if isinstance(error, StewardError | OSError):
        return to_printable(str(error))
    frame = traceback.extract_tb(error.__traceback__)[-1]
    location = f"{Path(frame.filename).name}:{frame.lineno}"
    return f"Export Steward met an unexpected {type(error).__name__} at {location}. Please report it."


def create_failure_receipt(workspace: Path, error: Exception) -> Receipt:
    cause = create_finding("blocker", "failed", None, None, describe_error(error))
    return Receipt("failed", to_printable(str(workspace)), findings=[cause])


def is_withdrawn(receipt: Receipt) -> bool:
    return any(finding.code == "withdrawn" for finding in receipt.findings)


def record_outcome(home: Home, receipt: Receipt) -> None:
    if receipt.status in ("blocked", "failed") and not is_withdrawn(receipt):
        _write_attempt(home, receipt.workspace, receipt.status, receipt.episode, filter_blockers(receipt.findings))
    else:
        delete_attempt(home, receipt.workspace)


def record_attempt(home: Home, workspace: Path, status: Literal["waiting", "started"]) -> None:
    _write_attempt(
        home,
        to_printable(str(workspace)),
        status,
        None,
        [create_finding("warning", status, None, None, _MESSAGES[status])],
    )


def delete_attempt(home: Home, workspace: Path | str) -> None:
    _get_attempt_path(home, workspace).unlink(missing_ok=True)


def delete_episode_attempts(home: Home, episodes: Collection[str]) -> None:
    for path in home.attempts.glob("*.json"):
        if (attempt := _read_attempt(path)) and attempt.episode in episodes:
            path.unlink(missing_ok=True)


def find_attempt(home: Home, workspace: Path | str) -> Attempt | None:
    return _read_attempt(_get_attempt_path(home, workspace))


def list_attempts(home: Home) -> list[Attempt]:
    """List the attempts whose workspace still exists."""
    attempts = filter(None, map(_read_attempt, home.attempts.glob("*.json")))
    # A name with an escape in it was not UTF-8, and cannot be looked up again.
    existing = (a for a in attempts if Path(a.workspace).exists() or "\\x" in a.workspace)
    return sorted(existing, key=lambda attempt: attempt.workspace)


def _get_attempt_path(home: Home, workspace: Path | str) -> Path:
    return home.attempts / f"{compute_short_hash(to_printable(str(workspace)), length=16)}.json"


def _read_attempt(path: Path) -> Attempt | None:
    try:
        fields = json.loads(path.read_bytes())
        return Attempt(**{**fields, "findings": [Finding(**finding) for finding in fields["findings"]]})
    except OSError, ValueError, TypeError, KeyError:
        return None


def _write_attempt(home: Home, workspace: str, status: State, episode: str | None, findings: list[Finding]) -> None:
    recorded = find_attempt(home, workspace)
    is_inside = home.root.is_relative_to(workspace) and Path(workspace, "state.md").exists()
    if is_inside or (recorded and (recorded.status, recorded.findings) == (status, findings)):
        return
    # A disk too full for the export is too full for this. The receipt still reports the failure.
    with suppress(StewardError, OSError):
        home.create()
        home.attempts.mkdir(exist_ok=True)
        attempt = Attempt(workspace, status, format_timestamp(get_current_time()), episode, findings)
        atomic.replace_file(_get_attempt_path(home, workspace), to_json(attempt, indent=2).encode())
