"""`recall`."""

from collections.abc import Iterator
from typing import Any

import click

from steward import api
from steward.cli.command import command, get_archive
from steward.cli.output import Line, Result, Styled
from steward.model.values import normalize_name


@command("recall flood --kind fact")
@click.argument("query", nargs=-1)
@click.option("--world", help="Only this world.")
@click.option("--kind", type=click.Choice(api.KINDS), help="Only this kind of item.")
@click.option("--as-of", metavar="EPISODE", help="The world as it stood after this episode.")
@click.option("--limit", default=10, show_default=True, help="At most this many results.")
@click.option(
    "--semantic", is_flag=True, help="Also search by meaning. Needs the models extra, which takes seconds to load."
)
def recall(query: tuple[str, ...], **options: Any) -> Result:
    """List the newest episodes, or search for the passages that answer a question."""
    archive, world = get_archive(), options["world"]
    hits = archive.recall(" ".join(query), **options)
    if not hits and world and normalize_name(world) not in map(normalize_name, archive.status().worlds):
        return Result(hits, [f"Nothing found: there is no world {world!r}. `steward status` lists them."])
    return Result(hits, _format_hits(hits) if hits else ["Nothing found."])


def _format_hits(hits: list[api.SearchResult]) -> Iterator[Line]:
    for hit in hits:
        if hit.snippet is None:
            yield f"{hit.archived_at[:10]}  {hit.episode} v{hit.version}  {hit.title or ''}  (world {hit.world})"
        else:
            location = f"  {hit.file}:{hit.line}" if hit.file else ""
            mark = f"  (superseded by {hit.superseded_by})" if hit.superseded_by else ""
            yield from (Styled(f"{hit.id or hit.episode}  {hit.kind}{location}{mark}", bold=True), f"  {hit.snippet}")
