"""`history`, `diff` and `checkout`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from steward import api
from steward.cli.command import PATH, command, get_archive, version_option
from steward.cli.output import Line, Result, Styled, format_findings
from steward.model.field_diff import compare_fields
from steward.model.values import format_count

_MAX_LISTED_FILES = 8
_SIGNS = frozendict(added="+", changed="~", removed="-")
_COLORS = frozendict(added="green", changed="yellow", removed="red")


@command("history inwe-village")
@click.argument("episode")
def history(episode: str) -> Result:
    """List an episode's versions, with what changed in each."""
    versions = get_archive().history(episode)
    return Result(versions, [line for version in versions for line in _format_version(version)])


@command("diff inwe-village", "diff inwe-village --from 1 --to 3")
@click.argument("episode")
@click.option(
    "--from", "from_version", type=int, metavar="N", help="The earlier version (default: the one before --to)."
)
@click.option("--to", "to_version", type=int, metavar="M", help="The later version (default: the newest).")
def diff(episode: str, **options: Any) -> Result:
    """Compare two versions: the prose word by word, and the canon item by item.

    Removed words are shown as [-old-], and added ones as {+new+}. Protected material is withheld.
    """
    result = get_archive().diff(episode, **options)
    return Result(result, _format_diff(result))


@command("checkout inwe-flood recovered", "checkout inwe-village first-draft --version 1 --protected")
@click.argument("episode")
@click.argument("directory", type=PATH)
@version_option
@click.option("--protected", is_flag=True, help="Write a workspace that holds protected material.")
def checkout(episode: str, directory: Path, **options: Any) -> Result:
    """Write an archived workspace to a new directory, byte for byte."""
    result = get_archive().checkout(episode, directory, **options)
    summary = (
        f"Wrote {format_count(result.file_count, 'file')} of {result.episode} v{result.version} to {result.directory}"
    )
    return Result(result, [*format_findings(result.findings), summary])


def _format_version(version: api.VersionSummary) -> Iterator[Line]:
    marks = ", provisional" * version.provisional + ", a source revoked" * version.revoked
    yield Styled(f"v{version.version}  {version.at}  {version.actor}{marks}", bold=True)
    items = ", ".join(f"{count:,} {change}" for change, count in version.items.items() if count)
    yield f"  {format_count(version.word_count, 'word')}; items: {items or 'no change'}"
    yield from (f"  {_SIGNS[file.change]} {file.path}" for file in version.files[:_MAX_LISTED_FILES])
    if (hidden_count := len(version.files) - _MAX_LISTED_FILES) > 0:
        yield f"  and {format_count(hidden_count, 'more file')}"


def _format_diff(result: api.VersionDiff) -> Iterator[Line]:
    yield Styled(f"{result.episode}: v{result.from_version} to v{result.to_version}", bold=True)
    for chapter in result.prose:
        yield Styled(f"{chapter.file} ({chapter.change})", bold=True)
        for edit in chapter.edits:
            change = f"[-{edit.removed}-]" * bool(edit.removed) + f"{{+{edit.added}+}}" * bool(edit.added)
            yield f"  {edit.line}: {' '.join(filter(None, (edit.before, change, edit.after)))}"
    for item in result.items:
        yield Styled(f"{_SIGNS[item.change]} {item.kind} {item.id}", _COLORS[item.change])
        for name, *texts in compare_fields(item.before, item.after):
            yield f"    {name}: {' -> '.join(filter(None, texts))}"
    yield from (f"{_SIGNS[file.change]} {file.path}" for file in result.files)
    if not (result.prose or result.items or result.files):
        yield "No difference."
