"""`check`, `extract`, `export`, `import` and `batch`."""

from pathlib import Path
from typing import Any

import click

from steward.cli.command import PATH, command, get_archive, get_global_option
from steward.cli.output import Result, show_progress
from steward.cli.receipts import format_batch, format_preview, format_receipt

_id_option = click.option("--id", help="The episode's id. It holds for later exports too.")
_world_option = click.option("--world", help="The world that it joins. It holds for later exports too.")
_provisional_option = click.option(
    "--provisional", is_flag=True, help="Accept unfinished work, and mark it so. Consent gates still hold."
)
_prefect_option = click.option(
    "--prefect", is_flag=True, help="Run as a Prefect flow, on PREFECT_API_URL if that is set."
)


@command("check .storyweaver/my-story")
@click.argument("workspace", type=PATH)
@_id_option
@_world_option
@_provisional_option
@click.option("--explain", is_flag=True, help="Show each file's role and the rule behind each item.")
def check(workspace: Path, **options: Any) -> Result:
    """Run the gates and preview an export. Writes nothing."""
    preview = get_archive().check(workspace, **options)
    return Result(preview, format_preview(preview), 3 if preview.status == "blocked" else 0)


@command("extract .storyweaver/my-story")
@click.argument("directory", type=PATH)
def extract(directory: Path) -> Result:
    """Print a directory's complete memory, protected items included. Writes nothing."""
    return Result(get_archive().extract(directory))


@command("export .storyweaver/my-story")
@click.argument("workspace", type=PATH)
@_id_option
@_world_option
@_provisional_option
@click.option(
    "--release", multiple=True, metavar="FINDING", help="Lift one consent or content-loss blocker. Repeatable."
)
@click.option("--by", metavar="NAME", help="The person who gives the release.")
@_prefect_option
def export(workspace: Path, **options: Any) -> Result:
    """Archive a closed workspace and deliver its story."""
    receipt = get_archive().export(workspace, **options)
    return Result(receipt, format_receipt(receipt, get_global_option("home")), receipt.exit_status)


@command("import memory.json --world inwe")
@click.argument("file", type=PATH)
@_id_option
@_world_option
def import_(file: Path, **options: Any) -> Result:
    """Archive a memory object that another tool made."""
    receipt = get_archive().import_memory(file, **options)
    return Result(receipt, format_receipt(receipt, get_global_option("home")), receipt.exit_status)


@command("batch ~/stories")
@click.argument("roots", metavar="ROOT...", nargs=-1, required=True, type=PATH)
@_prefect_option
@click.option("--dask", metavar="ADDRESS", help="Prepare on this Dask cluster, which must share the file system.")
def batch(roots: tuple[Path, ...], **options: Any) -> Result:
    """Export every closed workspace below these directories, parents first.

    The exit status is 1 if any failed, else 3 if any was blocked.
    """
    with show_progress("Exporting") as progress:
        result = get_archive().batch(*roots, progress=progress, **options)
    return Result(result.receipts, format_batch(result), result.exit_status)
