"""The installed hooks, run as an agent runs them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import CLOSED, EXAMPLES, STEWARD, create_workspace, run_json, run_steward, wait_until, write_files

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".github/hooks/export-steward.json",
}
PAYLOADS = {
    "claude": {"session_id": "a", "transcript_path": "t.jsonl", "hook_event_name": "SessionEnd", "reason": "clear"},
    "codex": {"session_id": "a", "transcript_path": None, "hook_event_name": "SessionEnd", "reason": "other"},
    "gemini": {"session_id": "a", "hook_event_name": "SessionEnd", "timestamp": "2026-02-01T10:00:00Z"},
    "copilot": {"sessionId": "a", "timestamp": 1769940000000, "reason": "user_exit"},
}


def get_settled_status(archive, count):
    status = archive.status()
    return status.episode_count == count and all(a.status != "started" for a in status.attempts) and status


@pytest.mark.parametrize("agent", FILES)
def test_the_installed_hook_archives_on_each_agents_payload(archive, home, tmp_path, agent):
    """It needs no PATH or STEWARD_HOME, prints nothing, and firing twice gives one version."""
    project = tmp_path / "my project"
    create_workspace(project / ".storyweaver/tale")
    run_json(home, "hook", "install", agent, cwd=project)
    hooks = json.loads((project / FILES[agent]).read_text())["hooks"]
    line = hooks["sessionEnd"][0]["bash"] if agent == "copilot" else hooks["SessionEnd"][0]["hooks"][0]["command"]
    for _ in range(2):
        payload = json.dumps({**PAYLOADS[agent], "cwd": str(project)})
        process = subprocess.run(line, shell=True, input=payload, capture_output=True, text=True, env={}, cwd=tmp_path)
        assert (process.returncode, process.stdout, process.stderr) == (0, "", "")
    assert wait_until(lambda: get_settled_status(archive, 1)).version_count == 1


@pytest.mark.parametrize("agent", FILES)
def test_the_installed_start_hook_prints_the_briefing(archive, home, project, agent):
    archive.export(shutil.copytree(EXAMPLES / "inwe-village", project / ".storyweaver/inwe-village"))
    hooks = json.loads(Path(archive.install_hook(agent).file).read_text())["hooks"]
    line = hooks["sessionStart"][0]["bash"] if agent == "copilot" else hooks["SessionStart"][0]["hooks"][0]["command"]
    process = subprocess.run(
        line, shell=True, input=json.dumps({"cwd": str(project)}), capture_output=True, text=True, env={}, cwd="/"
    )
    output = json.loads(process.stdout)
    assert "The world of inwe" in output.get("hookSpecificOutput", output)["additionalContext"]


@pytest.mark.parametrize("payload", ["", "[]", '{"cwd": "\\u0000"}', '{"cwd": "/no/such/directory"}'])
def test_start_hook_prints_nothing_and_succeeds_on_a_bad_payload(home, project, payload):
    process = run_steward(home, "hook", "start", "codex", input=payload)
    assert (process.returncode, process.stdout) == (0, "")


@pytest.mark.parametrize(
    ("workspace", "cwd", "has_project_variable"),
    [
        (".storyweaver/tale", "project/.storyweaver/tale/chapters", False),
        (".storyweaver/tale", "project/notes", False),
        ("tale", "project/tale/chapters", False),
        ("tale", "unrelated", True),
    ],
)
def test_session_that_ends_in_another_directory_is_archived(
    archive, home, project, workspace, cwd, has_project_variable
):
    """Workspaces below a directory outside CLAUDE_PROJECT_DIR are not the project's."""
    create_workspace(project / workspace)
    create_workspace(project.parent / "unrelated/other")
    (project / "notes").mkdir()
    environment = {"CLAUDE_PROJECT_DIR": str(project)} if has_project_variable else {}
    run_steward(home, "hook", "run", input=json.dumps({"cwd": str(project.parent / cwd)}), env=environment)
    assert list(wait_until(lambda: get_settled_status(archive, 1)).worlds) == ["tale"]


def test_install_offers_the_skill_and_says_to_trust_the_project(home, project):
    output = run_steward(home, "hook", "install", "gemini", input="").stdout
    assert "--skill" in output and "trusted" in output


def test_what_a_hook_could_not_archive_stays_in_status_until_corrected(archive, home, tmp_path):
    """Blocked, failed and waiting workspaces are shown, and an open one is not. A broken payload means the cwd."""
    project = tmp_path / "project"
    variants = {
        "blocked": {"state.md": CLOSED + "\n## Blockers\n\n- ask-human: may we name her?\n"},
        "failed": {"state.md": b"\xff"},
        "waiting": {"state.md": CLOSED.replace("closed", "export", 1)},
        "open": {"state.md": CLOSED.replace("closed", "draft", 1)},
        "fine": {},
    }
    for name, files in variants.items():
        create_workspace(project / name, files)
    assert run_steward(home, "hook", "run", input="not json", cwd=project).returncode == 0
    attempts = wait_until(lambda: get_settled_status(archive, 1)).attempts
    assert [(a.workspace, a.status) for a in attempts] == [(f"{project}/{name}", name) for name in list(variants)[:3]]
    assert "state.md:" in run_steward(home, "status").stdout
    archive.export(project / "waiting")
    for name in ("blocked", "failed"):
        write_files(project / name, {"state.md": CLOSED})
    with subprocess.Popen([STEWARD, "hook", "run", "--home", home], stdin=subprocess.PIPE, cwd=project) as hook:
        assert hook.wait(30) == 0  # Its input is never closed.
    assert wait_until(lambda: get_settled_status(archive, 4)).attempts == []
