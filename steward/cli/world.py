"""`show`, `inherit` and `lineage`."""

from typing import Any

import click

from steward import api
from steward.cli.command import command, get_archive, protected_option, version_option
from steward.cli.output import Result


@command("show inwe-village")
@click.argument("episode")
@version_option
@protected_option
@click.option("--ncp", is_flag=True, help="Print a Narrative Context Protocol document.")
def show(episode: str, ncp: bool, **options: Any) -> Result:
    """Print an episode's memory, with protected items withheld."""
    archive = get_archive()
    return Result(archive.ncp(episode, **options) if ncp else archive.show_json(episode, **options))


@command("inherit inwe --max-words 800", "inherit inwe --format lorebook > inwe.json")
@click.argument("world")
@click.option("--max-words", type=int, help="Fit the briefing to this many words. Boundaries are never cut.")
@click.option("--as-of", metavar="EPISODE", help="The world after this episode, along its ancestry.")
@click.option("--about", metavar="TEXT", help="Favour what matters to this scene.")
@click.option(
    "--format",
    type=click.Choice(["markdown", "lorebook"]),
    default="markdown",
    help="lorebook prints a lorebook_v3 file, which SillyTavern imports.",
)
def inherit(world: str, format: str, **options: Any) -> Result:
    """Print the briefing for a world's next session."""
    if format == "lorebook":
        return Result(get_archive().lorebook(world, **options))
    briefing = get_archive().inherit(world, **options)
    return Result(briefing, briefing.markdown().splitlines())


@command("lineage inwe")
@click.argument("world")
def lineage(world: str) -> Result:
    """Draw a world's episodes and commissions as a tree."""
    roots = get_archive().lineage(world)
    return Result(roots, (line for root in roots for line in _format_branch(root)))


def _format_branch(branch: api.Branch) -> list[str]:
    """Format an episode, its commissions each with the episodes that took it up, and its other sequels."""
    commission_ids = {record.id for record in branch.commissions}
    subtrees = [
        _format_tree(
            f"{record.id} [{record.state}] {record.description}",
            [_format_branch(child) for child in branch.children if child.commission == record.id],
        )
        for record in branch.commissions
    ]
    subtrees += [_format_branch(child) for child in branch.children if child.commission not in commission_ids]
    warning = f"  Warning: {branch.warning}" if branch.warning else ""
    return _format_tree(f"{branch.episode} v{branch.version}  {branch.title or ''}{warning}", subtrees)


def _format_tree(label: str, subtrees: list[list[str]]) -> list[str]:
    lines = [label]
    for number, (first, *rest) in enumerate(subtrees, 1):
        connector, indent = ("└── ", "    ") if number == len(subtrees) else ("├── ", "│   ")
        lines += [connector + first, *(indent + line for line in rest)]
    return lines
