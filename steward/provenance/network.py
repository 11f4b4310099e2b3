"""The causal links of an archive's episodes, and the two traversals: back from a node, and forward from a source."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from steward.model.base import WITHHELD
from steward.model.values import format_timestamp
from steward.provenance.document import FILE_KINDS, Element, Link, RelationType, format_episode_iri, parse_episode_id
lazy from steward.provenance.graph import KeeperEpisode, build_document

_APPROVAL = (RelationType.REVIEWED_IN, RelationType.RULED_ON_IN)
_OVERSIGHT = (*_APPROVAL, RelationType.REVISED_IN, RelationType.FLAGGED_IN)
_PROPAGATING = (RelationType.DRAWS_ON, RelationType.CITES, RelationType.REPLACES, RelationType.REPEATS)
# These are derived from the wording at both ends, and not from ids that a workspace states.
_INFERRED = (RelationType.REPLACES, RelationType.REPEATS, RelationType.SAME_AS)
_RELATION_ORDER = {relation: index for index, relation in enumerate(RelationType)}


@dataclass(frozen=True, slots=True)
class ProvenanceNode:
    """An item, a file, an episode or a package."""

    # `<episode>:<id>`. A file is named by its path, unless that is withheld.
    name: str
    kind: str
    episode: str | None
    text: str
    file: str | None
    line: int | None
    # Such as a status, an authority or a route.
    details: dict[str, str | int | bool]
    withheld: bool

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file or ""

    @property
    def local_id(self) -> str:
        return self.name.removeprefix(f"{self.episode}:")


@dataclass(frozen=True, slots=True)
class ChainStep:
    """One line of a chain. Its parent is the nearest preceding step of lower `depth`."""

    depth: int
    how: str
    thing: ProvenanceNode
    # The node and its causes appear earlier in the chain.
    repeated: bool = False


class LinkedEpisode(NamedTuple):
    episode: KeeperEpisode
    # The links whose effect is in the episode. Either end may be the unredacted IRI of a withheld item.
    links: Iterable[Link]
    # Unredacted IRI -> the IRI in `episode`.
    aliases: dict[str, str]


class Network:
    """Nodes by IRI. An episode is loaded when a traversal first reaches it.

    `load_episode(id)` returns the episode, or None if it is not archived.
    """

    def __init__(self, load_episode: Callable[[str], LinkedEpisode | None]) -> None:
        self._load_episode = load_episode
        self.episodes: dict[str, KeeperEpisode] = {}
        self.nodes: dict[str, ProvenanceNode] = {}
        self.aliases: dict[str, str] = {}
        # Links that were omitted because they would reveal withheld text.
        self.omitted_links: set[Link] = set()
        self._kinds: dict[str | None, None] = {}
        self._links: dict[str, list[Link]] = defaultdict(list)

    def add_episode(self, episode_id: str) -> None:
        if episode_id not in self.episodes and (loaded := self._load_episode(episode_id)):
            self.episodes[episode_id] = loaded.episode
            self.aliases |= loaded.aliases
            elements = build_document(loaded.episode).elements
            self.nodes |= {iri: _create_node(element) for iri, element in elements.items() if element.label is not None}
            self._kinds |= dict.fromkeys(element.kind for element in elements.values())
            for effect, relation, cause in loaded.links:
                effect = self.aliases.get(effect, effect)
                self._links[effect].append(Link(effect, relation, cause))

    def list_causes(self, iri: str, relations: Container[RelationType] = _RELATION_ORDER) -> list[Link]:
        """Return the first disclosable link from `iri` to each of its causes."""
        causes: dict[str, Link] = {}
        for link in self._links[iri]:
            if link.relation in relations:
                if link.cause not in self.nodes:
                    self.add_episode(parse_episode_id(link.cause))
                for cause in self._resolve_cause(link):
                    if cause != iri and self.is_link_disclosable(resolved := link._replace(cause=cause)):
                        causes.setdefault(cause, resolved)
        return list(causes.values())

    def _resolve_cause(self, link: Link) -> list[str]:
        """An id is unique only within its kind, so a citation means its own kind if that exists, else any kind."""
        if (cause := self.aliases.get(link.cause, link.cause)) in self.nodes:
            return [cause]
        if link.relation is not RelationType.CITES:
            return []
        namespace, _, name = link.cause.rpartition("/")
        iris = (f"{namespace}/{kind}.{name.partition('.')[2]}" for kind in self._kinds)
        return [cause for iri in iris if (cause := self.aliases.get(iri, iri)) in self.nodes]

    def map_effects(self) -> dict[str, list[Link]]:
        """Return the links of every loaded node, keyed by cause."""
        effects = defaultdict(list)
        for iri in list(self.nodes):
            for link in self.list_causes(iri):
                effects[link.cause].append(link)
        return effects

    def is_link_disclosable(self, link: Link) -> bool:
        """Return False, and record `link`, if it says that a withheld node has the text of another node."""
        effect, cause = self.nodes[link.effect], self.nodes[link.cause]
        # Without this exception, a promise that a withheld one settles would appear open.
        is_settlement = link.relation is RelationType.REPLACES and cause.kind == "promise" and not cause.withheld
        if link.relation not in _INFERRED or is_settlement or effect.withheld == cause.withheld:
            return True
        self.omitted_links.add(link)
        return False

    def trace_causes(self, start: str) -> list[tuple[str, ChainStep]]:
        """Return (IRI, step) for the causes of `start`, depth first, then for the decisions on its whole episode."""
        episode = format_episode_iri(str(self.nodes[start].episode))
        first_links = self._select_causes(start, None) + [Link(start, RelationType.PART_OF, episode)] * (
            start != episode
        )
        steps, visited, stack = [], {start}, [(1, link) for link in reversed(first_links)]
        while stack:
            depth, link = stack.pop()
            causes = self._select_causes(link.cause, link.relation)
            is_repeated = link.cause in visited and bool(causes)
            steps.append((link.cause, ChainStep(depth, link.relation.value, self.nodes[link.cause], is_repeated)))
            if link.cause not in visited:
                visited.add(link.cause)
                stack += [(depth + 1, cause) for cause in reversed(causes)]
        return steps

    def _select_causes(self, iri: str, reached_by: RelationType | None) -> list[Link]:
        def is_relevant(link: Link) -> bool:
            # A node's location already names its file, unless it is withheld or the file was itself reviewed.
            if link.relation is not RelationType.STATED_IN or self.nodes[iri].withheld:
                return True
            return reached_by not in _OVERSIGHT and bool(self.list_causes(link.cause, [RelationType.REVIEWED_IN]))

        # The other sources of a chapter, or the parent of an episode, did not cause the one item in it.
        is_container = reached_by and self.nodes[iri].kind in (*FILE_KINDS, "episode")
        links = self.list_causes(iri, _APPROVAL) if is_container else self.list_causes(iri)
        return sorted(filter(is_relevant, links), key=lambda link: _RELATION_ORDER[link.relation])

    def trace_effects(self, sources: list[str], effects: dict[str, list[Link]]) -> dict[str, Link]:
        """Return each loaded node that `sources` reached, breadth first, with the link that reached it.

        `effects` is the result of `map_effects`.
        """
        files = [link.cause for iri in sources for link in self.list_causes(iri, [RelationType.HELD_IN])]
        starts = dict.fromkeys(sources + files)

        def list_next_links(iri: str) -> Iterator[Link]:
            # A chapter that draws on a source does not propagate it to every fact that the chapter establishes.
            is_file = self.nodes[iri].kind in FILE_KINDS
            relations = (RelationType.STATED_IN,) * (iri in starts) if is_file else _PROPAGATING
            yield from (link for link in effects[iri] if link.relation in relations)
            for link in self.list_causes(iri):
                if link.relation is RelationType.ESTABLISHED_IN:
                    yield Link(link.cause, RelationType.DRAWS_ON, iri)
                elif link.relation in _OVERSIGHT and iri in starts:
                    yield Link(link.cause, RelationType.CITES, iri)

        reached: dict[str, Link] = {}
        queue = deque(starts)
        while queue:
            for link in list_next_links(queue.popleft()):
                if link.effect not in reached and link.effect not in starts:
                    reached[link.effect] = link
                    queue.append(link.effect)
        return reached


def _create_node(element: Element) -> ProvenanceNode:
    properties, text = dict(element.properties), str(element.label)
    episode, local_id, file, line = (properties.pop(key, None) for key in ("episode", "id", "file", "line"))
    withheld = bool(properties.get("protected")) and text == WITHHELD
    if element.kind in FILE_KINDS and not withheld:
        local_id = text
    name = str(episode) if element.kind == "episode" else f"{episode}:{local_id or element.iri.rpartition('/')[2]}"
    if element.start:
        properties["at"] = element.start
    return ProvenanceNode(
        name if episode else text,
        element.kind or "software",
        str(episode) if episode else None,
        text,
        str(file) if file else None,
        line if isinstance(line, int) else None,
        {key: value if isinstance(value, str | int) else format_timestamp(value) for key, value in properties.items()},
        withheld,
    )
