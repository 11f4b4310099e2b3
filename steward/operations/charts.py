"""`charts`: writes a world as a chart memory, or reads one."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from steward.index.connection import open_index
from steward.model.errors import BadInput, StewardError
from steward.model.findings import Finding, create_finding
from steward.model.values import format_count, normalize_name, to_printable
from steward.operations.posting import post_world
from steward.operations.world_charts import iter_ancestors, load_charts
from steward.storage.home import Home
lazy from steward.integrations.chart_file import read_chart_file, update_chart_file
lazy from steward.integrations.chart_reader import ChartMemory, parse_chart_memory
lazy from steward.integrations.chart_records import build_records
lazy from steward.operations.destinations import resolve_destination


@dataclass(frozen=True)
class ChartsResult:
    file: Path
    sent: bool
    project: str | None
    changed: bool
    chart_count: int
    findings: list[Finding]


def write_charts(home: Home, world: str, destination: Path, send: bool = False) -> ChartsResult:
    """Merge the charts of `world` into a file. With `send`, also post them. A failed post raises after the write."""
    file, world_key = resolve_destination(home, destination, allow_in_home=True), normalize_name(world)
    with open_index(home) as catalog:
        charts = load_charts(catalog, world)
        records = build_records(charts, partial(iter_ancestors, catalog))
        # The file may hold these episodes under another world's name, or under their world's former name.
        episodes = {*catalog.list_withdrawn(), *(chart.episode for chart in charts)}
    changed = update_chart_file(file, records, lambda other, episode: other == world_key or episode in episodes)
    findings, project = [], None
    if withheld_count := sum(chart.withheld_count for chart in charts):
        message = f"Left out of the charts: {format_count(withheld_count, 'protected item')}."
        findings.append(create_finding("note", "not-charted", None, None, message, world_key))
    if send:
        try:
            project = post_world(home, world, findings.append)
        except StewardError as error:
            raise type(error)(f"{error} The chart file is up to date.") from None
    return ChartsResult(file, project is not None, project, changed, len(charts), findings)


def read_charts(path: Path) -> ChartMemory:
    """Parse any chart memory. One that does not conform is still read as far as possible."""
    if (data := read_chart_file(path.expanduser())) is None:
        raise BadInput(f"{to_printable(str(path))} does not exist. Give the path of a chart memory.")
    return parse_chart_memory(data, to_printable(path.name))
