"""`hook install`, `hook start` and `hook run`."""

import os
import sys
from collections.abc import Iterator

import click

from steward import api
from steward.cli.command import command, create_group, get_archive, get_global_option
from steward.cli.output import Result, print_line

hook = create_group("hook", "Brief an agent when its session starts, and export when it ends.", "hook install claude")
_agent_argument = click.argument("agent", type=click.Choice(["claude", "codex", "gemini", "copilot"]))


@command("hook install claude --user --skill", group=hook)
@_agent_argument
@click.option("--user", is_flag=True, help="For all your projects, not only the one in this directory.")
@click.option(
    "--mcp/--no-mcp", default=True, help="Register the MCP server (the default), or leave its entry as it is."
)
@click.option("--skill/--no-skill", default=None, help="Add the skill on writing a workspace (default: ask).")
@click.option("--remove", is_flag=True, help="Remove the hooks, the MCP server and the skill.")
def install(agent: str, user: bool, mcp: bool, skill: bool | None, remove: bool) -> Result:
    """Add the hooks and the MCP server to an agent's settings. Repeat it to upgrade them."""
    archive = get_archive()
    if remove:
        result = archive.remove_hook(agent, user=user, mcp=mcp)
        return Result(result, [f"Removed Export Steward from {agent}." if result.changed else "Nothing is installed."])
    keep_home = not (get_global_option("home") or os.environ.get("STEWARD_HOME"))
    result = archive.install_hook(agent, user=user, mcp=mcp, skill=bool(skill), keep_home=keep_home)
    can_ask = sys.stdin.isatty() and sys.stderr.isatty() and not get_global_option("json")
    if skill is None and not result.skill_file and can_ask and click.confirm("Add the skill too?", True, err=True):
        result = archive.install_hook(agent, user=user, mcp=mcp, skill=True, keep_home=keep_home)
    return Result(result, _format_installation(result, mcp))


def _format_installation(result: api.InstallResult, mcp: bool) -> Iterator[str]:
    yield f"{'Installed' if result.changed else 'Already installed'}, for the home {result.home}."
    yield f"  Hooks       {result.file}"
    yield f"  MCP server  {result.mcp_file or ('install export-steward[mcp], and repeat' if mcp else 'skipped')}"
    yield f"  Skill       {result.skill_file or 'add --skill for one that tells the agent how to write a workspace'}"
    yield str(result.advice)


@command("hook start claude < payload.json", group=hook)
@_agent_argument
def start(agent: str) -> Result:
    """Read an agent's payload on stdin, and print the briefing of its project's world in the agent's format.

    The exit status is always 0. It prints nothing for a project with no workspace.
    """
    try:
        output = get_archive().start_session(agent, api.read_payload())
    except Exception as error:
        print_line(f"steward: {api.describe_error(error)}", err=True)
        output = {}
    return Result(output, None if output else ())


@command("hook run < payload.json", group=hook)
def run() -> Result:
    """Read an agent's payload on stdin, and export the closed workspaces of its project in the background.

    It returns at once, always with exit status 0. `steward status` shows what could not be archived.
    """
    try:
        get_archive().end_session(api.read_payload())
    except Exception as error:
        print_line(f"steward: {api.describe_error(error)}", err=True)
    return Result({}, ())
