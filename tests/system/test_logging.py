"""`--verbose`."""

import json
import re

from tests.support import UNREADABLE_SECRET_CHAPTER, create_workspace, run_steward


def test_verbose_logs_durations_to_stderr_only(home, tmp_path):
    process = run_steward(home, "--verbose", "export", create_workspace(tmp_path / "tale"), "--json")
    assert json.loads(process.stdout)["status"] == "archived"
    assert re.search(r"commit id=tale seconds=\d", process.stderr)
    assert run_steward(home, "export", tmp_path / "tale").stderr == ""


def test_log_has_no_workspace_text_or_path(home, tmp_path):
    """Not even when a step fails on a file with a protected name."""
    process = run_steward(home, "export", create_workspace(tmp_path / "tale", UNREADABLE_SECRET_CHAPTER), "--verbose")
    log = "\n".join(re.findall(r"(?m)^\d{4}-.*", process.stderr))
    assert "error=BadInput" in log
    assert not re.search("heron|kettle|chapters|rite", log)
