"""Joins the graphs of episodes: which items cite, replace or repeat others, and which sources are the same."""

from collections.abc import Iterator

from steward.index.catalog import Catalog, Row
from steward.index.repository import EpisodeRepository
from steward.index.world_state import list_links
from steward.model.errors import Damage
from steward.model.findings import compute_short_hash
from steward.model.record import Episode
from steward.policy.fingerprints import get_title_words
from steward.provenance.document import Link, RelationType, format_episode_iri, format_file_iri, format_item_iri
from steward.provenance.graph import KeeperEpisode, build_document
lazy from steward.provenance.network import LinkedEpisode, Network

_ITEM_RELATIONS = dict.fromkeys(("replaces", "settles"), RelationType.REPLACES) | {"confirms": RelationType.REPEATS}


def map_source_keys(episode: Episode, include_files: bool = True) -> dict[str, set[str]]:
    """Map the IRI of each source, and of each file of no source, to its title and digests. These are not redacted."""
    sources = episode.memory.provenance.sources
    files = {file.path: file for file in episode.record.files if file.size}
    keys = {}
    for source in sources:
        digests = {str(files[path].sha256) for path in source.files or [] if path in files}
        keys[format_item_iri(episode.id, "source", source.id)] = digests | {" ".join(get_title_words(source.title))} - {
            ""
        }
    source_paths = {path for source in sources for path in source.files or []}
    for path, file in files.items():
        if include_files and path not in source_paths:
            keys[format_file_iri(episode.id, episode.record.version, file.id)] = {str(file.sha256)}
    return keys


def hash_source_keys(catalog: Catalog, episode: Episode) -> list[tuple[str, str]]:
    """Return a (salted hash, source IRI) pair for the title and for each file digest of each source."""
    (salt,) = catalog.fetch_column("SELECT salt FROM source_salt")
    keys_by_iri = map_source_keys(episode, include_files=False)
    return [(compute_short_hash(salt, key, length=32), iri) for iri, keys in keys_by_iri.items() for key in keys]


def insert_source_keys(catalog: Catalog, episode_id: str, keys: list[tuple[str, str]]) -> None:
    rows = [(key, episode_id, iri) for key, iri in keys]
    catalog.database.executemany("INSERT INTO source_keys VALUES (?, ?, ?)", rows)


def delete_sources(catalog: Catalog, episode_id: str) -> None:
    catalog.execute("DELETE FROM source_keys WHERE episode = ?", episode_id)


def create_network(repository: EpisodeRepository, protected: bool, skip_damaged: bool = False) -> Network:
    """Return a network that opens the newest version of an episode on demand, redacted unless `protected`.

    A withheld node keeps the links that its workspace states, which consist of ids only. With `skip_damaged`, an
    episode that cannot be read is left out.
    """
    catalog = repository.catalog

    def load_episode(episode_id: str) -> LinkedEpisode | None:
        row = catalog.find_episode(episode_id)
        if not row or row["withdrawn"] or row["id"] != episode_id:
            return None
        try:
            episode = repository.load_for_keeper(episode_id, None, protected)
        except Damage:
            if skip_damaged:
                return None
            raise
        unredacted = repository.open_bag(episode_id).episode
        aliases = dict(zip(_list_iris(unredacted), _list_iris(episode), strict=True))
        return LinkedEpisode(episode, generate_links(row, unredacted), aliases)

    def generate_links(row: Row, episode: KeeperEpisode) -> Iterator[Link]:
        yield from filter(None, build_document(episode, row["parent"]).relations.values())
        owner, _, commission = (row["takes"] or "").rpartition(":")
        yield Link(
            format_episode_iri(episode.id), RelationType.TAKES_UP, format_item_iri(owner, "commission", commission)
        )
        for iri, first_iri in catalog.execute(_FIRST_COPIES, episode.id, row["world_key"]):
            yield Link(iri, RelationType.SAME_AS, first_iri)
        for link in list_links(catalog, episode.id):
            effect = format_item_iri(episode.id, link.source_kind, link.source_id)
            yield Link(
                effect,
                _ITEM_RELATIONS.get(link.relation, RelationType.CITES),
                format_item_iri(link.target_episode, link.target_kind, link.target_id),
            )
        aliases = {episode.memory.episode.parent_episode_id: row["parent"]}
        for kind, items in episode.memory.group_by_kind().items():
            for item, citation in ((member, name) for member in items for name in member.cites or []):
                owner, _, cited_id = citation.rpartition(":")
                if cited := catalog.resolve_episode(aliases.get(owner) or owner):
                    cited_iri = format_item_iri(cited["id"], kind, cited_id)
                    yield Link(format_item_iri(episode.id, kind, item.id), RelationType.CITES, cited_iri)

    return Network(load_episode)


def _list_iris(episode: KeeperEpisode) -> Iterator[str]:
    yield from (format_item_iri(episode.id, kind, item.id) for kind, item in episode.memory.items())
    yield from (format_file_iri(episode.id, episode.record.version, file.id) for file in episode.record.files)


_FIRST_COPIES = """
    SELECT iri, first_iri FROM (
        SELECT own.iri, copy.iri AS first_iri, copy.episode, min(e.position) FROM source_keys own
        JOIN source_keys copy USING (key) CROSS JOIN episodes e ON e.id = copy.episode
        WHERE own.episode = ?1 AND e.world_key = ?2 GROUP BY own.iri, own.key
    ) WHERE episode != ?1
"""
