"""`prov why`: finds a node by its name, and traces its causes."""

from collections.abc import Callable
from dataclasses import dataclass

from steward.index.catalog import Catalog
from steward.model.errors import BadInput
from steward.model.words import normalize_text
from steward.provenance.document import FILE_KINDS
from steward.provenance.network import ChainStep, Network, ProvenanceNode
from steward.storage.home import Home
lazy from steward.index.provenance import create_network
lazy from steward.index.repository import EpisodeRepository
lazy from steward.world.state import open_world

_MAX_LISTED_NAMES = 12


@dataclass(frozen=True)
class ProvenanceChain:
    item: ProvenanceNode
    steps: list[ChainStep]
    # The number of links that only `protected` shows.
    withheld_links: int


def trace_causes(home: Home, name: str, protected: bool = False) -> ProvenanceChain:
    """Trace a node back to files, sources, reviews and decisions. `<episode>:<id>` opens only the bags on the chain."""
    with open_world(home) as catalog:
        network = create_network(EpisodeRepository(catalog), protected)
        start = require_unique(network, find_nodes(catalog, network, name))
        steps = network.trace_causes(start)
    iris = {start, *(iri for iri, _ in steps)}
    omitted_count = sum(link.effect in iris for link in network.omitted_links)
    return ProvenanceChain(network.nodes[start], [step for _, step in steps], omitted_count)


def find_nodes(catalog: Catalog, network: Network, name: str) -> list[str]:
    """Return the IRIs that `name` matches. Only redacted text is searched, so a protected title is not found."""
    prefix, colon, remainder = name.partition(":")  # A title may contain a colon too.
    episode = catalog.get_episode(prefix)["id"] if colon and catalog.find_episode(prefix) else None
    for episode_id in [episode] if episode else [row["id"] for row in catalog.list_episodes()]:
        network.add_episode(episode_id)
    name = remainder if episode else name
    path, title = name.removeprefix("./"), normalize_text(name)
    nodes = {iri: node for iri, node in network.nodes.items() if node.episode and episode in (None, node.episode)}
    predicates: tuple[Callable[[ProvenanceNode], object], ...] = (
        lambda node: path in (node.local_id, f"{node.kind}/{node.local_id}"),
        lambda node: node.kind == "source" and not node.withheld and title and normalize_text(node.text) == title,
        lambda node: node.kind in FILE_KINDS and not node.withheld and node.text.endswith(f"/{path}"),
        lambda node: node.local_id.casefold() == path.casefold(),
    )
    for predicate in predicates:
        if iris := [iri for iri, node in nodes.items() if predicate(node)]:
            return iris
    raise BadInput(
        f"Nothing in {episode or 'the archive'} has that id, path or title. Give <episode>:<id>, "
        "as `steward show EPISODE` lists them. A protected title or path needs --protected."
    )


def require_unique(network: Network, iris: list[str]) -> str:
    if len(iris) == 1:
        return iris[0]
    nodes = [network.nodes[iri] for iri in iris]
    names = [
        f"{node.episode}:{node.kind}/{node.local_id}" if sum(n.name == node.name for n in nodes) > 1 else node.name
        for node in nodes[:_MAX_LISTED_NAMES]
    ]
    remainder = f" and {len(nodes) - len(names):,} more" * (len(nodes) > len(names))
    raise BadInput(f"The name matches {len(nodes):,} nodes. Give one of: {', '.join(names)}{remainder}.")
