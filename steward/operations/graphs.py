"""`prov show` and `prov query`: an episode's graph in a format, and SPARQL over the archive."""

from dataclasses import dataclass
from itertools import chain

from steward.model.errors import BadInput
from steward.provenance.document import format_namespace
from steward.storage.home import Home
from steward.storage.journal import read_events
lazy from steward.index.repository import EpisodeRepository
lazy from steward.provenance.formats import render_episode
lazy from steward.provenance.graph import build_document
lazy from steward.provenance.premis import PreservationHistory
lazy from steward.provenance.sparql import QueryResult, run_query
lazy from steward.world.state import open_world


@dataclass(frozen=True)
class RenderedGraph:
    episode: str
    version: int
    format: str
    text: str


def render_graph(
    home: Home, episode: str, format: str = "turtle", version: int | None = None, protected: bool = False
) -> RenderedGraph:
    with open_world(home) as catalog:
        row = catalog.get_episode(episode)
        loaded = EpisodeRepository(catalog).load_for_keeper(episode, version, protected)
    parent = row["parent"] if loaded.record.version == row["version"] else None
    return RenderedGraph(
        row["id"], loaded.record.version, format, render_episode(loaded, parent, format, _load_history(home))
    )


def query_graph(
    home: Home, sparql: str, episode: str | None, world: str | None, protected: bool, timeout: float | None
) -> QueryResult:
    """Run read-only SPARQL over the newest version of `episode`, of the episodes of `world`, or of all episodes."""
    if episode is not None and world is not None:
        raise BadInput("Give --episode or --world, not both.")
    with open_world(home) as catalog:
        rows = catalog.list_episodes(world) if episode is None else [catalog.get_episode(episode)]
        repository = EpisodeRepository(catalog)
        history = _load_history(home)
        graphs = (
            history.add_events(
                build_document(repository.load_for_keeper(row["id"], None, protected), row["parent"]),
                row["id"],
                row["version"],
            )
            for row in rows
        )
        documents = chain(graphs, history.describe_withdrawals() if episode is None and world is None else ())
        return run_query(
            sparql, documents, {} if episode is None else {"episode": format_namespace(rows[0]["id"])}, timeout
        )


def _load_history(home: Home) -> PreservationHistory:
    return PreservationHistory(event for event, _ in read_events(home.journal))
