"""Keeps the fingerprints equal to the journal's protections, and finds the episodes that a change affects."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from steward.index import fingerprints
from steward.index.catalog import Catalog
from steward.index.protections import get_hasher, load_protection
from steward.index.repository import EpisodeRepository
from steward.index.upgrade import is_outdated
from steward.model.errors import Damage
from steward.model.values import get_current_time
from steward.policy.fingerprints import MemoryStore, Protection
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.redaction import RedactedChapter, find_story_blockers, redact_episode
from steward.storage.sealed import SealedBag
lazy from steward.policy.sampling import create_probes, sample_episode


def update_protections(catalog: Catalog, changed: Collection[str]) -> list[str]:
    """Fingerprint the protections that the `changed` episodes add, and return the other episodes to index again."""
    today = get_current_time().date().isoformat()
    catalog.execute(
        "INSERT INTO protections SELECT episode, version, name, key, NULL FROM protections WHERE starts <= ?", today
    )
    catalog.execute("DELETE FROM protections WHERE starts <= ?", today)
    added, removed_ids, causes, is_loosened = {}, [], set(), False
    for row in catalog.execute("SELECT * FROM protection_keys WHERE stale"):
        if not catalog.fetch_row("SELECT 1 FROM protections WHERE key = ? AND starts IS NULL", row["key"]):
            removed_ids.append(row["id"])
            is_loosened |= not catalog.fetch_row("SELECT 1 FROM tombstones WHERE episode = ?", row["episode"])
            catalog.execute("DELETE FROM protection_keys WHERE id = ?", row["id"])
            continue
        try:
            protection, episode = load_protection(catalog, row["key"])
        except Damage as error:
            catalog.execute("UPDATE protection_keys SET problem = ? WHERE id = ?", str(error), row["id"])
            continue
        catalog.execute(
            "UPDATE protection_keys SET episode = ?, stale = 0, problem = NULL WHERE id = ?", episode, row["id"]
        )
        if not row["episode"]:
            added[row["id"]] = protection
            causes.add(episode)
    fingerprints.delete_fingerprints(catalog, removed_ids)
    affected = _find_affected_episodes(catalog, list(added.values()), causes, changed) if added else []
    fingerprints.insert_fingerprints(catalog, get_hasher(catalog), added)
    # Samples are taken from redacted text, so they cannot tell where a protection that has ended was applied.
    return catalog.fetch_column("SELECT id FROM episodes") if is_loosened else affected


def record_revision(catalog: Catalog, episode: str) -> None:
    catalog.execute(
        "INSERT INTO sampled_episodes (episode) VALUES (?)"
        " ON CONFLICT DO UPDATE SET revision = revision + 1, sampled = 0",
        episode,
    )


def compute_samples(
    repository: EpisodeRepository, episode: str, version: int | None, chapters: Sequence[RedactedChapter]
) -> set[int]:
    texts = [*(chapter.text for chapter in chapters), *repository.load_drawing_texts(episode, version)]
    redacted = repository.load_episode(episode, version) if version else repository.load_state_input(episode)[0]
    return sample_episode(get_hasher(repository.catalog), redacted, texts)


def _find_affected_episodes(
    catalog: Catalog, protections: list[Protection], causes: Collection[str], changed: Collection[str]
) -> list[str]:
    repository, affected = EpisodeRepository(catalog), []
    query = (
        "SELECT episode FROM sampled_episodes s JOIN episodes e ON e.id = s.episode WHERE NOT sampled AND NOT withdrawn"
    )
    for episode in set(catalog.fetch_column(query)).difference(changed):
        for version in {None, *_list_delivered_versions(catalog, episode)}:
            with suppress(Damage):
                samples = compute_samples(repository, episode, version, repository.load_story_text(episode, version))
                fingerprints.insert_samples(catalog, episode, samples)
    candidates = [episode for episode in changed if _list_delivered_versions(catalog, episode)]
    if catalog.fetch_row("SELECT 1 FROM episode_samples"):
        candidates += fingerprints.find_sampled_episodes(catalog, create_probes(get_hasher(catalog), protections))
    matcher = ProtectedTextMatcher([MemoryStore(protections)] if candidates else [])
    for episode in dict.fromkeys(candidates):
        # The index has more of a format 1 episode than its sealed memory does.
        bag = repository.open_bag(episode)
        if episode not in changed and (_is_affected(bag, matcher) or is_outdated(bag.episode)):
            affected.append(episode)
        for version in _list_delivered_versions(catalog, episode):
            # A rebuild applies every event at once, and so cannot tell which bundles preceded a protection.
            if catalog.fetch_row("SELECT 1 FROM sampled_episodes") and _is_affected(
                repository.open_bag(episode, version), matcher
            ):
                exposures = [(cause, episode, version) for cause in causes]
                catalog.database.executemany("INSERT OR IGNORE INTO exposures VALUES (?, ?, ?)", exposures)
    return affected


def _list_delivered_versions(catalog: Catalog, episode: str) -> set[int]:
    delivered = {event["version"] for event in catalog.list_events("delivered", episode)}
    return delivered and delivered.intersection(catalog.list_versions(episode))


def _is_affected(bag: SealedBag, matcher: ProtectedTextMatcher) -> bool:
    try:
        before, after = (redact_episode(bag.episode, used) for used in (ProtectedTextMatcher(), matcher))
        return (before.memory.as_json(), before.record.as_json()) != (
            after.memory.as_json(),
            after.record.as_json(),
        ) or bool(find_story_blockers(bag.episode, matcher, bag.read_file))
    except Damage:
        return True
