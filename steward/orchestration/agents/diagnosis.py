"""Checks each agent's hooks, MCP registration, skill and trust, in a project and for the user."""

import json
import os
import shlex
import shutil
import tomllib
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from steward.model.errors import StewardError
from steward.model.findings import Finding, Severity, create_finding
from steward.orchestration.agents.config import ConfigFile, get_home_option
from steward.orchestration.agents.installation import is_skill_current
from steward.orchestration.agents.registry import AGENTS, get_agent_paths
from steward.storage.home import Home


def diagnose_agents(home: Home, project: Path) -> Iterator[Finding]:
    """Yield a note for each installation, and its faults. An agent on the PATH with none gets a warning."""
    is_any_installed = False
    for name in AGENTS:
        scopes = {get_agent_paths(name, scope).hooks.resolve(): scope for scope in (project, None)}.values()
        findings = [finding for scope in scopes for finding in _Installation(home, name, scope).iter_findings()]
        if not findings and shutil.which(name):
            message = f"{name} has no hooks here, so its sessions are not archived. Run `steward hook install {name}`."
            findings = [create_finding("warning", "no-hooks", None, None, message, name)]
        is_any_installed |= bool(findings)
        yield from findings
    if not is_any_installed:
        message = "No agent has hooks here. Run `steward hook install AGENT` in your project, or add --user."
        yield create_finding("warning", "no-hooks", None, None, message)


class _Installation:
    def __init__(self, home: Home, agent_name: str, project: Path | None) -> None:
        self._home, self._name, self._project = home, agent_name, project
        self._paths = get_agent_paths(agent_name, project)

    def iter_findings(self) -> Iterator[Finding]:
        try:
            hooks_file, server = ConfigFile(self._paths.hooks), ConfigFile(self._paths.mcp).get_server()
            hooks = {event: hooks_file.get_hook_commands(event) for event in AGENTS[self._name].hooks}
        except StewardError as error:
            if any(path.is_file() and b"steward" in path.read_bytes() for path in self._paths[:2]):
                yield create_finding("blocker", "agent-config", None, None, str(error), str(error))
            return
        if not server and not any(hooks.values()):
            return
        commands = [command for commands in hooks.values() for command in commands]
        server_command = [str(server["command"]), *map(str, server.get("args", []))] if server else []
        hook_homes = {self._resolve_home(command) for command in commands}
        # The fix must not move an installation to another home.
        self._target_home = min(hook_homes or {self._resolve_home(server_command)})
        yield self._create_finding("note", "agent", f"is set up for the home {self._target_home}", fix="")
        if missing := [event for event, commands in hooks.items() if not commands]:
            yield self._create_finding("blocker", "missing-hook", f"has no hook for {', '.join(missing)}")
        if hooks_file.data.get("disableAllHooks") or hooks_file.data.get("hooksConfig") == {"enabled": False}:
            yield self._create_finding("blocker", "hooks-disabled", "has all hooks disabled", "Remove that setting.")
        for program in sorted({command[0] for command in (*commands, server_command) if command}):
            if not shutil.which(program):
                yield self._create_finding("blocker", "missing-program", f"calls {program}, which cannot be run")
        if self._target_home != self._home.root:
            fix = f"If that is not intended, run {self._format_install_command(self._home.root)}."
            yield self._create_finding("warning", "other-home", f"does not use the home {self._home.root}", fix)
        yield from self._check_server(server, server_command, hook_homes)
        if self._paths.skill.exists() and not is_skill_current(self._paths.skill):
            yield self._create_finding("warning", "outdated-skill", "has the skill of another version")
        if self._project and not _is_project_trusted(self._name, self._project):
            yield self._create_finding(
                "warning", "untrusted-project", "does not trust this project", AGENTS[self._name].advice
            )

    def _check_server(self, server: dict[str, object], command: list[str], hook_homes: set[Path]) -> Iterator[Finding]:
        if not find_spec("mcp"):
            fix = f"Install export-steward[mcp], and run {self._format_install_command(self._target_home)}."
            yield self._create_finding("blocker" if server else "warning", "no-mcp", "has no working MCP server", fix)
        elif not server:
            yield self._create_finding("warning", "no-mcp", "has no MCP server")
        elif not get_home_option(command) or hook_homes - {self._resolve_home(command)}:
            yield self._create_finding(
                "blocker", "mcp-home", "has an MCP server that may use another home than its hooks"
            )
        elif missing := [
            key
            for key in ("required", "env_vars", "env")
            if key in AGENTS[self._name].mcp_fields and not server.get(key)
        ]:
            yield self._create_finding("blocker", "mcp-settings", f"has an MCP server without {' and '.join(missing)}")

    def _resolve_home(self, command: list[str]) -> Path:
        return Path(get_home_option(command) or self._home.root).expanduser().resolve()

    def _format_install_command(self, home: Path) -> str:
        return f"`steward hook install {self._name}{' --user' * (not self._project)} --home {shlex.quote(str(home))}`"

    def _create_finding(self, severity: Severity, code: str, problem: str, fix: str | None = None) -> Finding:
        fix = f"Run {self._format_install_command(self._target_home)}." if fix is None else fix
        file = self._paths.mcp if "mcp" in code else self._paths.hooks
        return create_finding(severity, code, str(file), None, f"{self._name} {problem}. {fix}".strip(), problem)


def _is_project_trusted(agent_name: str, project: Path) -> bool:
    """Read the trust that Codex or Gemini has stored. Return True for an agent whose store is not known."""
    user_file, ancestors = get_agent_paths(agent_name, None).mcp, [project, *project.parents]
    try:
        if agent_name == "codex":
            projects = tomllib.loads(user_file.read_text("utf-8-sig")).get("projects", {})
            levels = (projects[str(path)].get("trust_level") for path in ancestors if str(path) in projects)
            return next(levels, None) == "trusted"
        if agent_name == "gemini" and os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") != "true":
            store = Path(
                os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or user_file.with_name("trustedFolders.json")
            )
            rules = json.loads(store.read_bytes())
            paths = {Path(path).parent if rule == "TRUST_PARENT" else Path(path): rule for path, rule in rules.items()}
            return next((paths[path] != "DO_NOT_TRUST" for path in ancestors if path in paths), False)
    except OSError, ValueError, AttributeError:
        return False
    return True
