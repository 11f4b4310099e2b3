"""Installs, upgrades and removes an agent's hooks, MCP registration and skill."""

import os
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from steward.filesystem import atomic
from steward.orchestration.agents.config import ConfigFile, get_home_option, write_file
from steward.orchestration.agents.registry import AGENTS, get_agent_paths
from steward.storage.home import Home

SKILL_SOURCE = Path(__file__).with_name("SKILL.md")


@dataclass(frozen=True)
class InstallResult:
    # The hooks file, and whether any file changed.
    file: str
    changed: bool
    # The session-end hook's command. It and the rest are None after a removal.
    command: str | None = None
    home: str | None = None
    # These two are also None if that part is not installed.
    mcp_file: str | None = None
    skill_file: str | None = None
    advice: str | None = None


def get_program() -> list[str]:
    """Return the command that runs this installation, with full paths, because an agent's PATH may differ."""
    script = Path(sys.executable).with_name("steward")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "steward"]


def install_agent(
    home: Home, agent_name: str, project: Path | None, mcp: bool, skill: bool, keep_home: bool
) -> InstallResult:
    """Install for `project`, or for the user if that is None. Nothing is written if a file cannot be parsed.

    With `keep_home`, the home of an earlier installation overrides `home`. An installed skill is always upgraded.
    """
    agent, paths, program = AGENTS[agent_name], get_agent_paths(agent_name, project), get_program()
    # An agent may refuse to start while a required server cannot.
    mcp = mcp and bool(find_spec("mcp"))
    files = {path: ConfigFile(path) for path in (paths.hooks, *[paths.mcp] * mcp)}
    earlier_homes = (get_home_option(c) for event in agent.hooks for c in files[paths.hooks].get_hook_commands(event))
    # Every entry names the home, because an agent does not pass all of its environment on.
    options = ["--home", (keep_home and next(filter(None, earlier_homes), None)) or str(home.root)]
    files[paths.hooks].set_hooks(agent_name, program, options)
    if mcp:
        files[paths.mcp].set_server(
            {"command": program[0], "args": [*program[1:], "mcp", *options], **agent.mcp_fields}
        )
    changes = [file.save_changes() for file in files.values()]
    if (skill := skill or paths.skill.exists()) and not is_skill_current(paths.skill):
        write_file(paths.skill, SKILL_SOURCE.read_bytes())
        changes.append(True)
    return InstallResult(
        file=str(paths.hooks),
        changed=any(changes),
        command=shlex.join([*program, "hook", "run", *options]),
        home=options[1],
        mcp_file=str(paths.mcp) if mcp else None,
        skill_file=str(paths.skill) if skill else None,
        advice=agent.advice,
    )


def uninstall_agent(agent_name: str, project: Path | None, mcp: bool) -> InstallResult:
    paths = get_agent_paths(agent_name, project)
    files = {path: ConfigFile(path) for path in (paths.hooks, *[paths.mcp] * mcp)}
    files[paths.hooks].set_hooks(agent_name, None)
    if mcp:
        files[paths.mcp].set_server(None)
    changes = [file.save_changes() for file in files.values()]
    if paths.skill.exists() and not _is_skill_shared(agent_name, project):
        atomic.remove_path(paths.skill)
        with suppress(OSError):  # The user has added files to it.
            os.rmdir(paths.skill.parent)
        changes.append(True)
    return InstallResult(str(paths.hooks), any(changes))


def is_skill_current(path: Path) -> bool:
    return path.exists() and path.read_bytes() == SKILL_SOURCE.read_bytes()


def _is_skill_shared(agent_name: str, project: Path | None) -> bool:
    """Return whether another agent that has our hooks reads the same skill file."""
    skill = get_agent_paths(agent_name, project).skill
    others = (get_agent_paths(name, project) for name in AGENTS if name != agent_name)
    return any(p.skill == skill and p.hooks.exists() and b" hook run" in p.hooks.read_bytes() for p in others)
