"""The whole loop with the real Codex and Gemini CLI, a mock model, a new HOME and a dummy key.

The agents run only through `agent_sandbox`. STEWARD_TEST_AGENTS names the directory that holds their executables.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from steward import Archive
from tests.agent_sandbox import ASTERION_TOKEN, MODEL_URL, can_create_namespace, run_session
from tests.support import EXAMPLES, ROOT, create_workspace, run_json, wait_until, write_files

AGENT_DIRECTORY = Path(os.environ.get("STEWARD_TEST_AGENTS") or ROOT / ".venv/agents/node_modules/.bin")
ARGUMENTS = {
    # The test has just written the only hooks, so it need not confirm them in /hooks.
    "codex": ["exec", "--trust", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "Write."],
    "gemini": ["-m", "gemini-2.5-flash", "--allowed-tools", "mcp_steward_recall,mcp_steward_export", "-p", "Write."],
}
CODEX_CONFIG = f"""model = "mock"
model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "{MODEL_URL}/v1"
env_key = "MOCK_API_KEY"
"""
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
}
BRIEFING_LINE = "The river is never given a mind or a motive."


class AgentProject:
    """A trusted project with the closed example workspace. The agent's environment does not name the home."""

    def __init__(self, agent, directory, home, scope=()):
        if not (AGENT_DIRECTORY / agent).exists():
            pytest.skip(f"{agent} is not installed. Run `make agents`.")
        if not can_create_namespace():
            pytest.skip("No network namespace can be created.")
        self.agent, self.directory, self.user_home = agent, directory / "my project", directory / "user"
        shutil.copytree(EXAMPLES / "inwe-village", self.directory / ".storyweaver/inwe-village")
        files = {
            ".codex/config.toml": CODEX_CONFIG,
            "gemini-home/.gemini/settings.json": json.dumps(GEMINI_SETTINGS),
            "gemini-home/.gemini/trustedFolders.json": json.dumps({str(self.directory): "TRUST_FOLDER"}),
        }
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(write_files(self.user_home, files)),
            "CODEX_HOME": str(self.user_home / ".codex"),
            "GEMINI_CLI_HOME": str(self.user_home / "gemini-home"),
            "GOOGLE_GEMINI_BASE_URL": MODEL_URL,
            "GEMINI_API_KEY": "dummy",
            "MOCK_API_KEY": "dummy",
            "COAIA_ASTERION_URL": MODEL_URL,
            "COAIA_ASTERION_PROJECT": "tales",
            "COAIA_ASTERION_TOKEN": ASTERION_TOKEN,
        }
        self.installation = run_json(
            home, "hook", "install", agent, "--skill", *scope, cwd=self.directory, env=self.environment
        )

    def run(self, *tool_calls, arguments=()):
        """Run one session, and return each of the model's requests as text."""
        command = [AGENT_DIRECTORY / self.agent, *ARGUMENTS[self.agent], *arguments]
        return list(map(json.dumps, run_session(command, self.directory, self.environment, tool_calls)))


@pytest.mark.parametrize("agent", ARGUMENTS)
def test_second_session_is_briefed_and_reaches_the_home_over_mcp(agent, archive, home, tmp_path):
    project = AgentProject(agent, tmp_path, home)
    (first_request,) = project.run()
    assert BRIEFING_LINE not in first_request
    assert "export-steward/SKILL.md" in first_request
    wait_until(lambda: (home / "deliveries/inwe-village").exists() and not archive.status().attempts)

    outside = create_workspace(tmp_path / "outside")  # No hook exports it, because it is not in the project.
    requests = project.run(("recall", {"query": "door"}), ("export", {"workspace": str(outside)}))
    assert BRIEFING_LINE in requests[0]
    assert archive.recall("door")[0].archived_at in requests[1]
    assert archive.show("outside").episode.title == "A Small Tale"
    assert not Archive(project.user_home / ".local/share/export-steward").status().episode_count


@pytest.mark.parametrize("agent", ARGUMENTS)
def test_user_installation_passes_the_asterion_token_to_the_mcp_server(agent, home, tmp_path):
    """An export that can post is an open-world tool, which Codex runs only with the user's approval."""
    project = AgentProject(agent, tmp_path, home, ["--user"])
    write_files(home, {"steward.toml": "[worlds.outside]\nsend = true\n"})
    if agent == "codex":
        with open(project.installation["mcp_file"], "a") as config:
            config.write('\n[mcp_servers.steward.tools.export]\napproval_mode = "approve"\n')
    project.run(("export", {"workspace": str(create_workspace(tmp_path / "outside"))}))
    assert '"sent"' in (home / "journal.jsonl").read_text()
    wait_until((home / "deliveries/inwe-village").exists)


def test_gemini_is_briefed_again_after_a_compaction(archive, home, tmp_path):
    """The hook is called on the transcript of a real compaction, cut where the user's next prompt would begin."""
    project = AgentProject("gemini", tmp_path, home)
    archive.export(project.directory / ".storyweaver/inwe-village")
    settings = json.dumps({**GEMINI_SETTINGS, "model": {"compressionThreshold": 0.00001}})
    write_files(project.user_home, {"gemini-home/.gemini/settings.json": settings})
    project.run(("recall", {"query": "door"}))
    assert "<state_snapshot>" in project.run(arguments=["--resume", "latest"])[0]
    transcripts = (path.read_text() for path in project.user_home.rglob("chats/*.jsonl"))
    (transcript,) = (text for text in transcripts if "<state_snapshot>" in text)
    compaction_end = transcript.index("\n", transcript.index("<state_snapshot>"))

    def run_prompt_hook(text):
        path = write_files(tmp_path, {"transcript.jsonl": text}) / "transcript.jsonl"
        payload = {"hook_event_name": "BeforeAgent", "cwd": str(project.directory), "transcript_path": str(path)}
        return archive.start_session("gemini", payload)

    assert BRIEFING_LINE in run_prompt_hook(transcript[:compaction_end])["hookSpecificOutput"]["additionalContext"]
    assert run_prompt_hook(transcript) == {}
