"""`prov` and `inspect`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from steward import api
from steward.cli.command import PATH, command, create_group, get_archive, protected_option, version_option
from steward.cli.output import Line, Result, Styled, collapse_whitespace
from steward.model.values import format_count

FORMATS = ("turtle", "json-ld", "prov-n", "prov-json", "mermaid", "dot", "svg")
_MAX_INDENT = 16

prov = create_group(
    "prov", "Ask where something came from, what a source reached, and who allowed it.", "prov why inwe-village:F3"
)


@command("prov why inwe-village:chapters/chapter-01.md", group=prov)
@click.argument("item")
@protected_option
def why(item: str, protected: bool) -> Result:
    """Trace an item, a chapter or a source back to its causes.

    ITEM is EPISODE:ID. An id, a path or a source's title will do alone if it matches only one node.
    """
    chain = get_archive().why(item, protected=protected)
    return Result(chain, _format_chain(chain))


def _format_chain(chain: api.ProvenanceChain) -> Iterator[Line]:
    yield Styled(_format_label(chain.item), bold=True)
    yield from _format_details(chain.item, "│ " if chain.steps else "  ")
    # In reverse order, a step is the last of its siblings if its depth is not open yet.
    guides: list[list[bool]] = []
    open_depths: list[bool] = []
    for step in reversed(chain.steps):
        depth = min(step.depth, _MAX_INDENT)
        guides.append((open_depths + [False] * depth)[:depth])
        open_depths = [*guides[-1][:-1], True]
    next_depths = [step.depth for step in chain.steps[1:]] + [0] * bool(chain.steps)
    for step, (*ancestors, has_next), next_depth in zip(chain.steps, reversed(guides), next_depths, strict=True):
        indent = "".join("│   " if is_open else "    " for is_open in ancestors)
        label = f"{step.how} {_format_label(step.thing)}" + " (see above)" * step.repeated
        yield indent + ("├── " if has_next else "└── ") + label
        if not step.repeated:
            indent += ("│   " if has_next else "    ") + ("│ " if next_depth > step.depth else "  ")
            yield from _format_details(step.thing, indent)
    yield from _format_withheld_links(chain.withheld_links)


def _format_label(node: api.ProvenanceNode) -> str:
    if node.kind == "agent" and not node.withheld:
        return collapse_whitespace(node.text)
    location = f"  {collapse_whitespace(node.location)}" if node.location else ""
    return collapse_whitespace(f"{node.kind} {node.name}") + location


def _format_details(node: api.ProvenanceNode, indent: str) -> Iterator[str]:
    """Format the text and state of `node`, unless its label already gives them."""
    if node.withheld:
        yield f"{indent}withheld"
    elif node.kind not in ("agent", "file", "chapter"):
        details = ", ".join(
            f"{key}: {('no', 'yes')[v] if isinstance(v, bool) else v}" for key, v in node.details.items()
        )
        yield indent + collapse_whitespace(node.text) + (f"  ({collapse_whitespace(details)})" if details else "")


def _format_withheld_links(link_count: int) -> Iterator[Styled]:
    if link_count:
        links = format_count(link_count, "link")
        yield Styled(f"Left out: {links} that would show protected words. Add --protected.", "yellow")


@command('prov impact "Field Notes on Upland Rivers"', group=prov)
@click.argument("source")
@click.option(
    "--report", type=PATH, metavar="FILE", help="Also write a page for the source's holder: HTML, or Markdown for .md."
)
@protected_option
def impact(source: str, report: Path | None, protected: bool) -> Result:
    """List every item, chapter, episode and delivery that a source reached."""
    result = get_archive().impact(source, protected=protected, report=report)
    return Result(result, [*_format_impact(result), *[f"Wrote {report} for the source's holder."] * bool(report)])


def _format_impact(result: api.SourceImpact) -> Iterator[Line]:
    yield Styled(_format_label(result.source), bold=True)
    yield from _format_details(result.source, "  ")
    if result.copies:
        yield Styled("The same source elsewhere", bold=True)
        yield from (f"  {_format_label(copy)}" for copy in result.copies)
    for title, members in (("Items", result.items), ("Chapters", result.chapters)):
        yield Styled(f"{title} ({len(members):,})", bold=True)
        for member in members:
            yield f"  {_format_label(member.thing)}  {member.how} {collapse_whitespace(member.through)}"
            yield from _format_details(member.thing, "    ")
    yield Styled(f"Episodes ({len(result.episodes):,})", bold=True)
    yield from (f"  {episode}" for episode in result.episodes)
    yield Styled(f"Deliveries ({len(result.deliveries):,})", bold=True)
    for delivery in result.deliveries:
        event = f"{delivery.kind} to {delivery.to} on {delivery.at} by {delivery.actor}"
        version = f" v{delivery.version}" if delivery.version else ""
        yield f"  {delivery.episode}{version}  {event if delivery.at else f'stands in {delivery.to}'}"
    yield from _format_withheld_links(result.withheld_links)


@command("prov show inwe-village --format svg > inwe.svg", group=prov)
@click.argument("episode")
@click.option("--format", type=click.Choice(FORMATS), default="turtle", show_default=True)
@version_option
@protected_option
def show(episode: str, **options: Any) -> Result:
    """Print an episode's graph."""
    graph = get_archive().graph(episode, **options)
    return Result(graph, [graph.text.removesuffix("\n")])


@command("prov query 'SELECT ?text { [] a steward:Fact; rdfs:label ?text }'", group=prov)
@click.argument("sparql")
@click.option("--episode", help="Only this episode.")
@click.option("--world", help="Only this world.")
@click.option("--timeout", type=float, metavar="SECONDS", help="Stop the query after this time.  [default: 20]")
@protected_option
def query(sparql: str, **options: Any) -> Result:
    """Run read-only SPARQL over the archive, a world or an episode.

    The prefixes prov, odrl, steward, rdf, rdfs and xsd are declared. Give - to read the query from stdin.
    """
    text = sys.stdin.buffer.read().decode(errors="surrogateescape") if sparql == "-" else sparql
    results = get_archive().query(text, **options)
    return Result(results, _format_table(results))


def _format_table(results: dict[str, Any]) -> Iterator[Line]:
    if "boolean" in results:
        yield "yes" if results["boolean"] else "no"
        return
    variables, bindings = results["head"]["vars"], results["results"]["bindings"]
    rows = [[collapse_whitespace(str(row[v]["value"])) if v in row else "" for v in variables] for row in bindings]
    widths = [min(60, max(map(len, column))) for column in zip(variables, *rows, strict=True)]
    header, *lines = ("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in (variables, *rows))
    yield Styled(header, bold=True)
    yield from lines


@command("inspect inwe-village --to inwe.html")
@click.argument("episode", required=False)
@click.option("--to", required=True, type=PATH, help="The HTML file to write.")
@protected_option
def inspect(episode: str | None, to: Path, protected: bool) -> Result:
    """Write one offline HTML page about an episode or the whole archive."""
    result = get_archive().inspect(to, episode, protected=protected)
    warning = [Styled("It holds protected material. Do not pass it on.", "yellow")] * protected
    return Result(result, [f"Wrote {result.page}: {format_count(result.episodes, 'episode')}.", *warning])
