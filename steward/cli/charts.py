"""`charts`."""

from collections.abc import Iterator

import click

from steward import api
from steward.cli.command import command, get_archive
from steward.cli.output import Line, Result, Styled, collapse_whitespace, format_findings
from steward.model.errors import BadInput
from steward.model.values import format_count

_MAX_INDENT = 12


@command("charts inwe --to inwe.jsonl", "charts --read inwe.jsonl")
@click.argument("world", required=False)
@click.option("--to", metavar="FILE", help="The chart memory to write. Other writers' records in it are kept.")
@click.option("--send", is_flag=True, help="Also post to Asterion, where a project is public by default.")
@click.option("--read", metavar="FILE", help="Explain this chart memory instead.")
def charts(world: str | None, to: str | None, send: bool, read: str | None) -> Result:
    """Write a world as coaia-narrative charts, or explain a chart memory.

    --send needs COAIA_ASTERION_URL, COAIA_ASTERION_TOKEN and COAIA_ASTERION_PROJECT. Asterion deletes nothing.
    """
    if read and not (world or to or send):
        memory = get_archive().read_charts(read)
        return Result(memory, _format_memory(memory), int(not memory.conforms))
    if read or not (world and to):
        raise BadInput("Give either WORLD --to FILE, with or without --send, or only --read FILE.")
    result = get_archive().charts(world, to, send=send)
    count = format_count(result.chart_count, "chart")
    lines = [f"Wrote {count} to {result.file}." if result.changed else f"{result.file} is up to date, with {count}."]
    if send:
        lines += [f"Posted to the Asterion project {result.project}." if result.sent else "There was nothing to post."]
    return Result(result, [*lines, *format_findings(result.findings)])


def _format_memory(memory: api.ChartMemory) -> Iterator[Line]:
    threads = {thread.root: thread.beats for thread in memory.threads}
    for family in memory.families:
        yield Styled(f"Family {family.root}: {format_count(len(family.charts), 'chart')}", bold=True)
        for chart in family.charts:
            indent = "  " * min(chart.level + 1, _MAX_INDENT)
            yield f"{indent}{chart.id}  {_format_text(chart.desired_outcome)}"
            if chart.parent_step:
                yield f"{indent}  takes up {chart.parent_step}"
            yield f"{indent}  now: {_format_text(chart.current_reality)}"
            for step in chart.steps:
                yield f"{indent}  [{'x' if step.complete else ' '}] {_format_text(step.title)}"
        if beats := threads.get(family.root):
            yield Styled(f"  Thread: {format_count(len(beats), 'beat')}", bold=True)
            yield from (f"    {number}. {_format_text(beat.title)}" for number, beat in enumerate(beats, 1))
    yield from format_findings(memory.findings)
    families = f"{len(memory.families):,} {'family' if len(memory.families) == 1 else 'families'}"
    outcome = "Conforms" if memory.conforms else "Does not conform"
    yield f"{outcome}: {families}, {format_count(len(threads), 'thread')}."


def _format_text(text: str | None) -> str:
    return collapse_whitespace(text or "(none)")
