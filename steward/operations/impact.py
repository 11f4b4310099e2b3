"""`prov impact`: everything in the archive that a source reached."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from steward.index.catalog import Catalog
from steward.model.errors import BadInput
from steward.operations.provenance import find_nodes, require_unique
from steward.provenance.document import FILE_KINDS, Link, RelationType, format_item_iri
from steward.provenance.network import Network, ProvenanceNode
from steward.storage.home import Home
lazy from steward.index.provenance import create_network, map_source_keys
lazy from steward.index.repository import EpisodeRepository
lazy from steward.world.state import open_world


@dataclass(frozen=True)
class AffectedNode:
    thing: ProvenanceNode
    how: str
    # The name of the node through which it was reached.
    through: str


@dataclass(frozen=True)
class Delivery:
    """`kind` is `standing` for the bundle in the home, `delivered` for one made by `deliver`, or `sent` for a chart."""

    kind: str
    episode: str
    version: int | None
    # A directory, an audience or a host.
    to: str
    at: str | None = None
    actor: str | None = None


@dataclass(frozen=True)
class SourceImpact:
    source: ProvenanceNode
    # The same source in other episodes, identified by its title or by a file's digest.
    copies: list[ProvenanceNode]
    items: list[AffectedNode]
    chapters: list[AffectedNode]
    episodes: list[str]
    deliveries: list[Delivery]
    # The number of links that only `protected` follows.
    withheld_links: int


def trace_impact(home: Home, name: str, protected: bool = False) -> SourceImpact:
    """List every item, chapter, episode and delivery in the archive that a source reached."""
    with open_world(home) as catalog:
        tracer = ImpactTracer(EpisodeRepository(catalog), protected, [row["id"] for row in catalog.list_episodes()])
        return tracer.trace_iri(_select_source(tracer.network, tracer.keys, find_nodes(catalog, tracer.network, name)))


class ImpactTracer:
    """Follows any number of sources through the episodes `episode_ids`, which it opens once."""

    def __init__(
        self, repository: EpisodeRepository, protected: bool, episode_ids: list[str], skip_damaged: bool = False
    ) -> None:
        self.repository, self.episode_ids = repository, list[str]()
        self.network, self.keys = create_network(repository, protected, skip_damaged), dict[str, set[str]]()
        for episode in episode_ids:
            self.network.add_episode(episode)
            if episode not in self.network.episodes:
                continue
            self.episode_ids.append(episode)
            keys = map_source_keys(repository.open_bag(episode).episode)
            self.keys |= {self.network.aliases[iri]: keys[iri] for iri in keys}
        self._effects = self.network.map_effects()
        self._numbers = {iri: number for number, iri in enumerate(self.keys)}
        self._iris_by_key: dict[str, set[str]] = {}
        for iri, source_keys in self.keys.items():
            for key in source_keys:
                self._iris_by_key.setdefault(key, set()).add(iri)

    def trace_source(self, name: str) -> SourceImpact:
        """`name` is `<episode>:source/<id>`."""
        episode, _, source_id = name.partition(":source/")
        if (iri := format_item_iri(episode, "source", source_id)) not in self.network.nodes:
            raise BadInput(f"There is no source {name!r}.")
        return self.trace_iri(iri)

    def trace_iri(self, start: str) -> SourceImpact:
        network, nodes, repository = self.network, self.network.nodes, self.repository
        start_keys = self.keys.get(start, set())
        sharing = sorted({iri for key in start_keys for iri in self._iris_by_key[key]}, key=self._numbers.__getitem__)
        matches = (iri for iri in sharing if nodes[iri].episode != nodes[start].episode)
        copies = [iri for iri in matches if network.is_link_disclosable(Link(iri, RelationType.SAME_AS, start))]
        links = network.trace_effects([start, *copies], self._effects)
        affected = [
            AffectedNode(nodes[iri], link.relation.value, nodes[link.cause].name) for iri, link in links.items()
        ]
        reached = dict.fromkeys([start, *copies, *links])
        episodes = list(dict.fromkeys(str(nodes[iri].episode) for iri in reached))
        citing_episodes = set(episodes) - {nodes[iri].episode for iri in (start, *copies)}

        def is_version_affected(episode: str, version: int) -> bool:
            if version == network.episodes[episode].record.version or episode in citing_episodes or not start_keys:
                return episode in episodes
            # An earlier version may have had a source that the newest lacks, or the reverse.
            return any(start_keys & k for k in map_source_keys(repository.open_bag(episode, version).episode).values())

        return SourceImpact(
            nodes[start],
            [nodes[iri] for iri in copies],
            [node for node in affected if node.thing.kind not in FILE_KINDS],
            [node for node in affected if node.thing.kind in FILE_KINDS],
            episodes,
            list(_list_deliveries(repository.catalog, network, episodes, is_version_affected)),
            len({link.effect for link in network.omitted_links if link.cause in reached} - reached.keys()),
        )


def _select_source(network: Network, keys: dict[str, set[str]], iris: list[str]) -> str:
    """Return the source that `iris` denote. A source's file denotes it, and so does any of its copies."""
    effects = network.map_effects()
    owners = [link.effect for iri in iris for link in effects[iri] if link.relation is RelationType.HELD_IN]
    sources = {iri: network.nodes[iri] for iri in iris + owners if network.nodes[iri].kind == "source"}
    first = next(iter(sources), "")
    are_copies = len({node.episode for node in sources.values()}) == len(sources) and all(
        keys[iri] & keys[first] and node.withheld == sources[first].withheld for iri, node in sources.items()
    )
    return first if sources and are_copies else require_unique(network, list(sources) or iris)


def _list_deliveries(
    catalog: Catalog, network: Network, episodes: list[str], is_version_affected: Callable[[str, int], bool]
) -> Iterator[Delivery]:
    for episode in episodes:
        if (directory := catalog.home.get_delivery_path(episode)).is_dir():
            yield Delivery("standing", episode, network.episodes[episode].record.version, str(directory))
    for event in catalog.list_events("delivered"):
        if event["episode"] in network.episodes and is_version_affected(event["episode"], event["version"]):
            yield Delivery("delivered", *(event[key] for key in ("episode", "version", "audience", "at", "actor")))
    for event in catalog.list_events("sent"):
        for episode in filter(set(episodes).__contains__, event["episodes"]):
            yield Delivery("sent", episode, None, f"{event['project']} at {event['host']}", event["at"], event["actor"])
