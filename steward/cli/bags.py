"""Commands for any bag: `bag` and `verify`."""

from pathlib import Path

import click

from steward import api
from steward.cli.command import PATH, command
from steward.cli.output import Result, Styled, format_findings, show_progress
from steward.model.findings import filter_blockers
from steward.model.values import format_count, to_printable

deep_option = click.option(
    "--deep", is_flag=True, help="Also validate with bagit, the JSON Schema, and rdflib with the SHACL shapes."
)


@command("bag interviews interviews-bag --algorithm sha256 --algorithm md5")
@click.argument("source", type=click.Path(readable=False))
@click.argument("dest", type=click.Path(readable=False))
@click.option(
    "--algorithm",
    "algorithms",
    multiple=True,
    default=["sha256"],
    metavar="NAME",
    help="A checksum such as sha256 (the default), sha512 or md5. Repeat it for more manifests.",
)
def bag(source: str, dest: str, algorithms: tuple[str, ...]) -> Result:
    """Copy any directory into a new BagIt bag.

    SOURCE is not modified. DEST must be new or empty, and is written atomically.
    """
    with show_progress("Bagging") as progress:
        result = api.bag(source, dest, algorithms, progress=progress)
    size = f"{format_count(result.file_count, 'file')} ({format_count(result.byte_count, 'byte')})"
    return Result(result, [*format_findings(result.findings), Styled(f"Bagged {size} in {result.bag}", "green")])


@command("verify interviews-bag")
@click.argument("path", metavar="BAG", type=PATH)
@click.option("--fixity-only", is_flag=True, help="Skip the profile, memory and graph of an episode's bag.")
@deep_option
def verify(path: Path, fixity_only: bool, deep: bool) -> Result:
    """Name every missing, changed and unexpected file in a bag.

    BAG is a directory, zip or tar in BagIt 0.93 to 1.0. Nothing is fetched.
    The exit status is 0 for a valid bag and 1 for an invalid one.
    """
    with show_progress("Verifying") as progress:
        result = api.verify(path, fixity_only=fixity_only, deep=deep, progress=progress)
    outcome = "valid" if result.valid else f"not valid: {format_count(len(filter_blockers(result.findings)), 'fault')}"
    summary = Styled(f"{to_printable(str(path))} is {outcome}.", "green" if result.valid else "red")
    return Result(result, [*format_findings(result.findings), summary], int(not result.valid))
