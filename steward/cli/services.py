"""The long-running commands: `serve` and `mcp`."""

import sys
from pathlib import Path
from typing import Any

import click
lazy from pydantic import BaseModel

from steward import api
from steward.cli.command import PATH, command, get_archive, get_global_option
from steward.cli.output import Line, Result, Styled, print_result
from steward.model.extras import import_extra
lazy from steward.mcp import build_server


@command('serve ~/stories --cron "0 2 * * *"')
@click.argument("roots", metavar="ROOT...", nargs=-1, required=True, type=PATH)
@click.option("--cron", default="0 * * * *", show_default=True, help="When to run a batch over the roots.")
@click.option("--audit-cron", default="0 12 * * 1", show_default=True, help="When to audit the archive.")
@click.option("--timezone", default="UTC", show_default=True, help="The time zone of both schedules.")
@click.option(
    "--quiet-seconds",
    default=5.0,
    type=click.FloatRange(0),
    show_default=True,
    help="How long a closed workspace must be unchanged before its export.",
)
@click.option("--port", type=click.IntRange(0, 65535), help="The server's port (default: 4200, else any free one).")
def serve(**options: Any) -> None:
    """Watch these directories, and run exports, batches and audits on Prefect.

    It starts a server on this machine unless PREFECT_API_URL is set. Ctrl-C stops everything.
    """
    click.echo("Starting Prefect. This takes some seconds.", err=True)
    get_archive().serve(api.ServiceOptions(**options), _print_server_info)


def _print_server_info(info: api.ServerInfo) -> None:
    lines: list[Line] = [Styled(f"Serving. Prefect's UI is at {info.ui}", "green", bold=True)]
    if info.password_file and sys.stdout.isatty():
        lines += [f"Password: {Path(info.password_file).read_text(encoding='utf-8').strip()}"]
    elif info.password_file:
        lines += [f"Its password is in {info.password_file}"]
    print_result(Result(info, [*lines, "Ctrl-C stops it."]), get_global_option("json"))


@command("mcp --home ~/archive")
def mcp() -> None:
    """Serve the archive to an agent over MCP, on stdio."""
    _import_mcp_sdk()
    build_server(get_archive()).run()


def _import_mcp_sdk() -> None:
    """Load the SDK's server without its client, its HTTP transports and the validators of unused messages."""
    BaseModel.model_config["defer_build"] = True
    sys.set_lazy_imports_filter(lambda importer, name, names: str(importer).startswith("mcp"))
    sys.set_lazy_imports("all")
    try:
        import_extra("mcp.server.mcpserver", "mcp").MCPServer(log_level=None)
    finally:
        sys.set_lazy_imports("normal")
        sys.set_lazy_imports_filter(None)
