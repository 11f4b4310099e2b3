"""The `steward` command. A command's module is imported only when it runs, to keep start-up short."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module

import click

from steward.cli.command import create_global_options
from steward.model.software import VERSION

# Help section -> module -> its commands.
COMMANDS: dict[str, dict[str, tuple[str, ...]]] = {
    "Export": {
        "initialization": ("init",),
        "export": ("check", "extract", "export", "import", "batch"),
        "bundles": ("deliver",),
    },
    "Remember": {
        "web": ("ui",),
        "search": ("recall",),
        "world": ("show", "inherit", "lineage"),
        "curation": ("entity", "link", "correct"),
        "status": ("status", "rebuild"),
        "commissions": ("commissions", "start"),
    },
    "Trace": {
        "provenance": ("prov", "inspect"),
    },
    "Preserve": {
        "bags": ("bag", "verify"),
        "preservation": ("audit", "replicate", "restore", "withdraw", "revoke", "pack", "keygen"),
        "history": ("history", "diff", "checkout"),
    },
    "Automate": {
        "services": ("serve", "mcp"),
        "hooks": ("hook",),
        "diagnosis": ("doctor",),
        "charts": ("charts",),
    },
}
_MODULES = {name: module for section in COMMANDS.values() for module, names in section.items() for name in names}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(import_module(f"steward.cli.{_MODULES[cmd_name]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, modules in COMMANDS.items():
            commands = [self.get_command(ctx, name) for names in modules.values() for name in names]
            with formatter.section(section):
                formatter.write_dl([(str(c.name), c.get_short_help_str(limit=sys.maxsize)) for c in commands if c])


@click.group(cls=_LazyGroup, params=create_global_options(), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION)
def steward() -> None:
    """Archive a closed Storyweaver workspace, deliver its story, and remember what it established.

    \b
    Example:
      steward export .storyweaver/my-story
    """


def main() -> None:
    # A command allocates many objects and few cycles, so the default collection threshold only costs time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)  # The interpreter's shutdown would otherwise traverse every object several times.
    # The search for plugins reads every installed package's metadata, and a plugin would see protected text.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    steward(prog_name="steward")
