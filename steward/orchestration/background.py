"""The detached export that a hook starts. It has no terminal, so every failure is recorded for `status`."""

import sys
from pathlib import Path

from steward.model.receipts import UNATTENDED
from steward.operations import attempts
from steward.operations.discovery import classify_workspaces, list_due_workspaces, list_workspaces, resolve_roots
from steward.orchestration.dispatch import run_export
from steward.storage.home import Home


def export_project(home: Home, root: Path) -> None:
    try:
        discovered = classify_workspaces(home, list_workspaces(resolve_roots(home, [root])))
        due = [summary.path for summary in list_due_workspaces(home, discovered.closed)]
    except Exception as error:
        attempts.record_outcome(home, attempts.create_failure_receipt(root, error))
        return
    if (
        (earlier := attempts.find_attempt(home, root))
        and earlier.status == "failed"
        and not (root / "state.md").exists()
    ):
        attempts.delete_attempt(home, root)
    for workspace in due:
        attempts.record_attempt(home, workspace, "started")
    for workspace in due:
        try:
            receipt = run_export(home, workspace, UNATTENDED)
        except Exception as error:
            receipt = attempts.create_failure_receipt(workspace, error)
        attempts.record_outcome(home, receipt)


if __name__ == "__main__":
    for argument in sys.argv[2:]:
        export_project(Home(Path(sys.argv[1])), Path(argument))
