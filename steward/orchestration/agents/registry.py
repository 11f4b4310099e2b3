"""What differs between the supported agents: file locations, hook events and formats, and trust rules."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

# The variables that a post to Asterion needs. Codex passes an MCP server only listed ones, and Gemini drops secrets.
_ASTERION_VARIABLES = [f"COAIA_ASTERION_{name}" for name in ("URL", "TOKEN", "PROJECT", "ACTOR", "TIMEOUT_MS")]
# These locate the signing key, the models and the replicas' credentials.
_LOCATION_VARIABLES = ["STEWARD_CONFIG", "XDG_CONFIG_HOME", "HF_HOME", "XDG_CACHE_HOME", "AWS_PROFILE", "SSL_CERT_FILE"]
_OTHER_VARIABLES = ["STEWARD_AGE_RECIPIENT", "STEWARD_AUTO_REPLICATE", "HF_HUB_OFFLINE", "HTTPS_PROXY", "NO_PROXY"]


class AgentPaths(NamedTuple):
    hooks: Path
    mcp: Path
    skill: Path


class Agent(NamedTuple):
    # Event -> the `steward hook` subcommand, and the hook's other fields.
    hooks: Mapping[str, tuple[str, Mapping[str, Any]]]
    # Fields of the MCP server's entry other than `command` and `args`.
    mcp_fields: Mapping[str, Any]
    # The hooks file, the MCP file and the skills directory, relative to a project.
    project_paths: tuple[str, str, str]
    advice: str
    # Copilot's hook entries are not nested in groups, and their command is under `bash`.
    has_flat_hooks: bool = False


AGENTS = {
    "claude": Agent(
        {"SessionEnd": ("run", {"timeout": 5}), "SessionStart": ("start", {"timeout": 10})},
        {"type": "stdio"},
        (".claude/settings.json", ".mcp.json", ".claude/skills"),
        "Claude Code runs hooks only in a trusted directory, and asks you to approve a project's MCP server.",
    ),
    "codex": Agent(
        {"SessionEnd": ("run", {"timeout": 3}), "SessionStart": ("start", {"timeout": 10})},
        # Codex waits only one second for a server that is not required.
        {"required": True, "env_vars": [*_ASTERION_VARIABLES, *_LOCATION_VARIABLES, *_OTHER_VARIABLES]},
        (".codex/hooks.json", ".codex/config.toml", ".agents/skills"),
        "Codex needs the project to be trusted, and skips a new or changed hook until you trust it in /hooks. "
        "It fires the session-end hook about 60 seconds after /quit.",
    ),
    "gemini": Agent(
        {
            "SessionEnd": ("run", {"name": "export-steward", "timeout": 5000}),
            "SessionStart": ("start", {"name": "export-steward-briefing", "timeout": 10_000}),
            # Gemini has no event after a compaction, so this hook looks for one before each prompt.
            "BeforeAgent": ("start", {"name": "export-steward-compaction", "timeout": 10_000}),
        },
        {"env": {"COAIA_ASTERION_TOKEN": "$COAIA_ASTERION_TOKEN"}},
        (".gemini/settings.json", ".gemini/settings.json", ".agents/skills"),
        "Gemini CLI runs hooks and MCP servers only in a trusted directory: use /permissions there.",
    ),
    "copilot": Agent(
        {"sessionEnd": ("run", {"timeoutSec": 30}), "sessionStart": ("start", {"timeoutSec": 10})},
        {"type": "stdio", "tools": ["*"]},
        (".github/hooks/export-steward.json", ".github/mcp.json", ".github/skills"),
        "Copilot CLI runs a project's hooks and MCP servers only in a trusted directory.",
        has_flat_hooks=True,
    ),
}


def get_agent_paths(agent_name: str, project: Path | None) -> AgentPaths:
    """Return the files of an installation in `project`, or of the user's installation if that is None."""
    paths = [project / name for name in AGENTS[agent_name].project_paths] if project else _get_user_paths(agent_name)
    return AgentPaths(paths[0], paths[1], paths[2] / "export-steward/SKILL.md")


def _get_user_paths(agent_name: str) -> list[Path]:
    def get_directory(variable: str, default: str = "") -> Path:
        return Path(os.environ.get(variable) or Path.home() / default).expanduser()

    match agent_name:
        case "claude":
            directory = get_directory("CLAUDE_CONFIG_DIR", ".claude")
            return [
                directory / "settings.json",
                get_directory("CLAUDE_CONFIG_DIR") / ".claude.json",
                directory / "skills",
            ]
        case "codex":
            directory = get_directory("CODEX_HOME", ".codex")
            return [directory / "hooks.json", directory / "config.toml", Path.home() / ".agents/skills"]
        case "gemini":
            parent = get_directory("GEMINI_CLI_HOME")
            return [parent / ".gemini/settings.json", parent / ".gemini/settings.json", parent / ".agents/skills"]
    directory = get_directory("COPILOT_HOME", ".copilot")
    return [directory / "hooks/export-steward.json", directory / "mcp-config.json", directory / "skills"]
