"""`init`."""

from pathlib import Path

import click

from steward.cli.command import PATH, command, get_archive
from steward.cli.output import Result


@command("init ~/novel --write")
@click.argument("directory", type=PATH)
@click.option("--write", is_flag=True, help="Save it as DIRECTORY/steward.toml, unless that file exists.")
def init(directory: Path, write: bool) -> Result:
    """Print a project's inferred roles, order and title as a steward.toml."""
    settings = get_archive().init(directory, write=write)
    return Result(settings, [f"Wrote {settings.path}"] if write else settings.toml.splitlines())
