"""`deliver`."""

from typing import Any

import click

from steward.cli.command import command, get_archive, version_option
from steward.cli.output import Result, format_findings


@command("deliver inwe-village --format pdf --format docx --to for-the-editor")
@click.argument("episode", required=False)
@click.option(
    "--to",
    metavar="PATH",
    type=click.Path(),
    required=True,
    help="A new or empty directory, or one new file such as book.pdf.",
)
@click.option(
    "--format",
    "formats",
    type=click.Choice(["pdf", "docx", "epub", "html", "md"], case_sensitive=False),
    multiple=True,
    help="Add this format to the bundle, which always has the last three. May be repeated.",
)
@click.option("--trim", metavar="SIZE", help="The PDF's page size: 6x9 (the default), 5x8, 5.5x8.5 or A5.")
@click.option("--world", metavar="NAME", help="Make an omnibus of this world, by default in all five formats.")
@click.option("--as-of", metavar="EPISODE", help="With --world, only the branch that ends at this episode.")
@click.option(
    "--audience",
    type=click.Choice(["reader", "collaborator"]),
    default="reader",
    show_default=True,
    help="A collaborator also gets the series bible, the packet, the memory and the graph.",
)
@version_option
def deliver(episode: str | None, to: str, **options: Any) -> Result:
    """Make a book or a bundle for a reader or a collaborator, from the archive alone."""
    result = get_archive().deliver(episode, to, **options)
    subject = f"the omnibus of {result.world}" if result.world else f"{result.episode} v{result.version}"
    delivery = f"{subject} for a {result.audience}"
    summary = f"Delivered {delivery} to {result.dip}" if result.written else f"{result.dip} already holds {delivery}"
    return Result(result, [summary, *(f"  {name}" for name in result.files), *format_findings(result.findings)])
