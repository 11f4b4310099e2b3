"""Fills the index from an episode's bag, in its redacted form."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from steward.index.amendments import has_amendments
from steward.index.catalog import Catalog, Row
from steward.index.fingerprints import delete_samples, insert_samples
from steward.index.items import StateInput, convert_items, rate_prominence, serialize_state_input, store_state_input
from steward.index.memories import delete_memory, store_memory
from steward.index.protection_updates import compute_samples, record_revision
from steward.index.protections import get_protection_revision, has_newer_protection
from steward.index.provenance import delete_sources, hash_source_keys, insert_source_keys
from steward.index.recap import extract_recap
from steward.index.repository import EpisodeRepository
from steward.index.search.passages import AnalyzedEpisode, analyze_episode, delete_passages, insert_passages
from steward.model.errors import Damage
from steward.model.values import format_timestamp
from steward.policy.redaction import RedactedChapter
from steward.storage.blocked_protections import compute_blocked_digest
lazy from steward.index.upgrade import list_former_ids


class EpisodeContents(NamedTuple):
    """All that the index holds of one version. Its text is redacted, so a worker may derive it and send it here."""

    episode: str
    bag_digest: str
    protection_revision: int
    blocked_digest: str | None
    title: str | None
    opened_at: str
    provisional: bool
    memory_json: str
    passages: AnalyzedEpisode
    state_input: StateInput
    source_keys: list[tuple[str, str]]
    # The id, description, rationale and `done` flag of each commission.
    commissions: list[tuple[str | None, str, str | None, bool]]
    samples: set[int] | None

    def is_current(self, catalog: Catalog) -> bool:
        """Return whether these contents of a staged bag are what the archived episode gives now."""
        query = "SELECT bag FROM versions WHERE episode = ? ORDER BY version DESC LIMIT 1"
        return (
            catalog.fetch_column(query, self.episode) == [self.bag_digest]
            and get_protection_revision(catalog) == self.protection_revision
            and compute_blocked_digest(catalog.home, self.episode) == self.blocked_digest
            and not has_amendments(catalog, self.episode)
        )


def reindex_episodes(catalog: Catalog, episodes: Iterable[str]) -> None:
    """Replace what the index holds of `episodes`, and retry damaged ones. A withdrawn episode is only removed.

    The caller holds a transaction. If an episode's items change, `update_world_state` applies it again.
    """
    repository = EpisodeRepository(catalog)
    damaged = catalog.fetch_column("SELECT id FROM episodes WHERE problem IS NOT NULL")
    for row in filter(None, map(catalog.find_episode, dict.fromkeys([*episodes, *damaged]))):
        episode, problem = row["id"], None
        record_revision(catalog, episode)
        delete_passages(catalog, episode)
        delete_memory(catalog, episode)
        delete_sources(catalog, episode)
        catalog.execute("DELETE FROM commissions WHERE episode = ?", episode)
        try:
            if not row["withdrawn"]:
                offered: EpisodeContents | None = catalog.cache.pop(("contents", episode), None)
                contents = offered if offered and offered.is_current(catalog) else derive_contents(repository, episode)
                _store_contents(catalog, row, contents)
                continue
            delete_samples(catalog, episode)
        except Damage as error:
            problem = str(error)
        store_state_input(catalog, episode, serialize_state_input([], set(), [], {}))
        query = "UPDATE episodes SET title = NULL, opened_at = NULL, problem = ?, delivered = 0 WHERE id = ?"
        catalog.execute(query, problem, episode)


def offer_contents(catalog: Catalog, contents: EpisodeContents) -> None:
    """Let the next indexing of the episode use `contents`, if they are current then."""
    catalog.cache["contents", contents.episode] = contents


def derive_contents(repository: EpisodeRepository, episode: str) -> EpisodeContents:
    """Compute the contents of the newest version of `episode`. This only reads the index."""
    catalog, bag = repository.catalog, repository.open_bag(episode)
    protection_revision, blocked_digest = (
        get_protection_revision(catalog),
        compute_blocked_digest(catalog.home, episode),
    )
    redacted, chapters = repository.load_episode(episode), repository.load_story_text(episode)
    session = redacted.memory.episode
    commissions = zip(redacted.memory.follow_up_commissions, bag.episode.memory.follow_up_commissions, strict=True)
    # Until another episode protects something, sampling is left to the next protection that arrives.
    needs_samples = has_newer_protection(catalog, 0, episode)
    return EpisodeContents(
        episode,
        bag.digest,
        protection_revision,
        blocked_digest,
        session.title,
        format_timestamp(session.opened_at),
        bool(session.provisional),
        json.dumps(redacted.memory.as_json()),
        analyze_episode(redacted, chapters),
        _derive_state_input(repository, episode, chapters),
        hash_source_keys(catalog, bag.episode),
        [(item.id, item.description, item.rationale, bool(complete.done)) for item, complete in commissions],
        compute_samples(repository, episode, None, chapters) if needs_samples else None,
    )


def _derive_state_input(repository: EpisodeRepository, episode: str, chapters: list[RedactedChapter]) -> StateInput:
    redacted, complete = (version.memory for version in repository.load_state_input(episode))
    ids = {
        str(stored.id): str(item.id) for (_, item), (_, stored) in zip(redacted.items(), complete.items(), strict=True)
    }
    cited_ids = {*ids.items(), *((item_id, item_id) for item_id in ids.values())}
    if (newest_version := repository.open_bag(episode).record.version) > 1:
        bags = (repository.open_bag(episode, version) for version in range(1, newest_version + 1))
        cited_ids |= {(former, ids[newest]) for former, newest in list_former_ids(bags) if newest in ids}
    texts = [(chapter.file, chapter.text) for chapter in chapters]
    items = rate_prominence(convert_items(redacted, complete), texts)
    return serialize_state_input(items, cited_ids, texts, extract_recap(items, texts))


def _store_contents(catalog: Catalog, row: Row, contents: EpisodeContents) -> None:
    episode = contents.episode
    if contents.samples is not None:
        insert_samples(catalog, episode, contents.samples)
    insert_passages(catalog, episode, contents.passages)
    insert_source_keys(catalog, episode, contents.source_keys)
    store_state_input(catalog, episode, contents.state_input)
    catalog.database.executemany(
        "INSERT OR IGNORE INTO commissions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (f"{episode}:{commission_id}", episode, row["world_key"], row["seq"], position, *fields)
            for position, (commission_id, *fields) in enumerate(contents.commissions)
        ],
    )
    if not has_amendments(catalog, episode):
        store_memory(catalog, episode, contents.memory_json)
    catalog.execute(
        "UPDATE episodes SET title = ?, opened_at = ?, provisional = ?, blocked_digest = ?, problem = NULL,"
        " delivered = 0 WHERE id = ?",
        *(contents.title, contents.opened_at, contents.provisional, contents.blocked_digest, episode),
    )
