"""`prov impact --report`: one page for the holder of a source."""

from collections.abc import Iterator

from steward.delivery.holder_report import EpisodeUse, is_holder_report, render_holder_report
from steward.filesystem import atomic
from steward.filesystem.errors import translate_os_errors
from steward.index.consent import load_other_stores
from steward.index.repository import EpisodeRepository
from steward.model.errors import BadInput
from steward.model.memory import Source
from steward.operations.destinations import resolve_destination
from steward.operations.impact import SourceImpact, trace_impact
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.protection import hash_name
from steward.policy.redaction.holder import build_source_matcher, redact_source_use
from steward.provenance.network import ProvenanceNode
from steward.storage.home import Home, PathLike
from steward.world.state import open_world


def write_impact_report(home: Home, name: str, report: PathLike, protected: bool = False) -> SourceImpact:
    """Write the page to `report`. `protected` applies to the lookup of `name` and to the result, never to the page."""
    path = resolve_destination(home, report, allow_in_home=True)
    with translate_os_errors("read", path):
        if path.exists() and not (path.is_file() and (not path.stat().st_size or is_holder_report(path))):
            raise BadInput(f"Destination {path} exists and is not a source report. Give another file, or remove it.")
    result = impact = trace_impact(home, name, protected)
    if (node := result.source).kind != "source":
        raise BadInput(f"{node.name} is a {node.kind}; --report expects a source, such as {node.episode}:S1.")
    if protected:
        with open_world(home) as catalog:
            pairs = _pair_sources(EpisodeRepository(catalog), str(node.episode))
            redacted_id = next(current.id for source, current in pairs if source.id == node.local_id)
        impact = trace_impact(home, f"{node.episode}:source/{redacted_id}")
    with open_world(home) as catalog:
        uses = list(_list_uses(EpisodeRepository(catalog), impact))
    deliveries = [(item.kind, item.episode, item.version, item.to, item.at, item.actor) for item in impact.deliveries]
    page = render_holder_report(uses, deliveries, as_markdown=path.suffix.lower() == ".md")
    atomic.create_directories(path.parent)
    atomic.replace_file(path, page, 0o600 if impact.source.withheld else None)
    return result


def _pair_sources(repository: EpisodeRepository, episode: str) -> Iterator[tuple[Source, Source]]:
    """Yield each source of `episode` with its redacted form."""
    originals = repository.open_bag(episode).episode.memory.provenance.sources
    return zip(originals, repository.load_episode(episode).memory.provenance.sources, strict=True)


def _list_uses(repository: EpisodeRepository, impact: SourceImpact) -> Iterator[EpisodeUse]:
    """Yield the source's own episode, then each other episode that it reached."""

    def find_source(episode: str, nodes: list[ProvenanceNode]) -> Source | None:
        ids = {node.local_id for node in nodes if node.episode == episode}
        return next((source for source, current in _pair_sources(repository, episode) if current.id in ids), None)

    bag = repository.open_bag(first := str(impact.source.episode))
    source = find_source(first, [impact.source])
    assert source
    files = [file for file in bag.record.files if file.size and file.path in (source.files or [])]
    own_matcher = build_source_matcher(source, files, bag.read_file)
    stores = load_other_stores(repository.catalog, [hash_name(source.title)], [str(file.sha256) for file in files])
    for episode in dict.fromkeys([first, *impact.episodes]):
        bag, redacted = repository.open_bag(episode), repository.load_episode(episode)
        copy = find_source(episode, [impact.source, *impact.copies])
        use = redact_source_use(bag.episode, redacted, copy, own_matcher, ProtectedTextMatcher(stores), bag.read_file)
        nodes = [affected.thing for affected in (*impact.chapters, *impact.items) if affected.thing.episode == episode]
        yield EpisodeUse(redacted, use, nodes)
