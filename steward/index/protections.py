"""Queries of the home's protections."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from steward.index.catalog import Catalog
from steward.model.errors import Damage
lazy from steward.index.fingerprints import IndexStore
lazy from steward.policy.fingerprints import FastHasher, FingerprintStore, Protection
lazy from steward.policy.protection import ProtectionRecord, iter_recorded_protections
lazy from steward.storage.sealed import SealedBag
lazy from steward.storage.tombstones import load_tombstone_stores


def open_bag(catalog: Catalog, episode: str, version: int) -> SealedBag:
    """Open a version's bag against the digest in the journal. A bag that this process wrote is not read again."""
    for (digest,) in catalog.execute("SELECT bag FROM versions WHERE episode = ? AND version = ?", episode, version):
        bag: SealedBag | None = catalog.cache.get(digest)
        return bag or SealedBag(catalog.home.get_bag_path(episode, version), digest)
    raise Damage(f"The journal has no version {version} of {episode}. Run `steward audit --repair`.")


def get_hasher(catalog: Catalog) -> FastHasher:
    if "hasher" not in catalog.cache:
        catalog.cache["hasher"] = FastHasher(catalog.fetch_column("SELECT key FROM fingerprint_key")[0])
    hasher: FastHasher = catalog.cache["hasher"]
    return hasher


def get_last_protection_id(catalog: Catalog) -> int:
    """Return a number that changes whenever a protection is added, and is 0 if the index has none."""
    return catalog.fetch_column("SELECT max(id) FROM protection_keys")[0] or 0


def get_protection_revision(catalog: Catalog) -> int:
    """Return a number that rises whenever a protection or a tombstone is added or removed."""
    return int(catalog.fetch_column("SELECT revision FROM protection_revision")[0])


def has_newer_protection(catalog: Catalog, protection_id: int, episode: str) -> bool:
    """Return True if an episode other than `episode` has added a protection after `protection_id`."""
    query = "SELECT 1 FROM protection_keys WHERE id > ? AND episode IS NOT ?"
    return bool(catalog.fetch_row(query, protection_id, episode))


def is_story_cleared(catalog: Catalog, bag: SealedBag) -> bool:
    """Return True if the gate of this process already scanned the story of `bag` for every current protection."""
    scanned_id = bag.last_scanned_protection
    return scanned_id is not None and not has_newer_protection(catalog, scanned_id, bag.record.episode)


def list_protection_records(catalog: Catalog, episode: str) -> list[ProtectionRecord]:
    query = "SELECT name, key, min(version), starts IS NULL FROM protections WHERE episode = ? GROUP BY 1, 2, 4"
    return [ProtectionRecord(row[0], row[1], f"v{row[2]}", bool(row[3])) for row in catalog.execute(query, episode)]


def load_stores(
    catalog: Catalog, episode: str = "", opened: Collection[str] = (), version: int = 0
) -> list[FingerprintStore]:
    """Return the home's protections, without those that only `episode` states under the name hashes `opened`.

    With `version`, retellings are matched only for protections that are newer than that version of `episode`.
    """
    stores: list[FingerprintStore] = []
    if get_last_protection_id(catalog):
        keys = (
            [record.key for record in list_protection_records(catalog, episode) if record.name in opened]
            if opened
            else []
        )
        holders = "SELECT episode, name FROM protections WHERE key = ? AND starts IS NULL"
        excluded_ids = [
            protection_id
            for key in keys
            if all(holder == episode and name in opened for holder, name in catalog.execute(holders, key))
            for protection_id in catalog.fetch_column("SELECT id FROM protection_keys WHERE key = ?", key)
        ]
        query = "SELECT protection FROM scanned_versions WHERE episode = ? AND version = ?"
        last_scanned_id = max(catalog.fetch_column(query, episode, version), default=0)
        stores.append(IndexStore(catalog, get_hasher(catalog), excluded_ids, last_scanned_id))
    for name in catalog.fetch_column("SELECT episode FROM tombstones"):
        if ("tombstone", name) not in catalog.cache:
            catalog.cache["tombstone", name] = load_tombstone_stores(catalog.home, name)
        stores += [store for store in catalog.cache["tombstone", name] if store.entries]
    return stores


def check_protections_readable(catalog: Catalog, available_keys: Collection[str] = ()) -> None:
    """Raise `Damage` if a protection could not be read from any bag, and its key is not in `available_keys`."""
    for key, problem in catalog.execute("SELECT key, problem FROM protection_keys WHERE stale AND problem NOT NULL"):
        if key not in available_keys:
            raise Damage(f"A protected source cannot be read, so nothing can be scanned for it. {problem}")


def load_protection(catalog: Catalog, key: str) -> tuple[Protection, str]:
    """Read the protection `key` from the newest bag that has it intact. Return it with that bag's episode."""
    damage = Damage("No bag holds it. Run `steward audit --repair`.")
    query = "SELECT episode, version FROM protections WHERE key = ? ORDER BY rowid DESC"
    for episode, version in catalog.execute(query, key):
        if evaluated := catalog.cache.get(("evaluated", key)):
            return evaluated, episode
        try:
            bag = open_bag(catalog, episode, version)
            for protection in iter_recorded_protections(bag.record, [key], bag.read_file):
                return protection, episode
        except Damage as error:
            damage = error
    raise damage


def load_active_protections(catalog: Catalog, episode: str, opened: Collection[str]) -> list[Protection]:
    """Read from the bags the protections that `load_stores` has as fingerprints. A tombstone has no wording."""
    rows = catalog.execute("SELECT key, episode, name FROM protections WHERE starts IS NULL ORDER BY rowid")
    keys = dict.fromkeys(key for key, holder, name in rows if not (holder == episode and name in opened))
    for key in keys:
        if ("protection", key) not in catalog.cache:
            with suppress(Damage):  # `check_protections_readable` reports it.
                catalog.cache["protection", key] = load_protection(catalog, key)[0]
    return [catalog.cache["protection", key] for key in keys if ("protection", key) in catalog.cache]


def iter_episode_protections(catalog: Catalog, episode: str) -> Iterator[Protection | None]:
    """Yield each present or future protection that `episode` states, or None for one that cannot be read."""
    for key in dict.fromkeys(record.key for record in list_protection_records(catalog, episode)):
        try:
            yield load_protection(catalog, key)[0]
        except Damage:
            yield None


def list_exposures(catalog: Catalog, cause: str) -> list[tuple[str, int]]:
    """List the delivered versions to whose content a protection of the episode `cause` applies."""
    return list(map(tuple, catalog.execute("SELECT episode, version FROM exposures WHERE cause = ?", cause)))


def get_revision(catalog: Catalog, episode: str) -> int:
    """Return a number that changes whenever `episode` is indexed again."""
    return max(catalog.fetch_column("SELECT revision FROM sampled_episodes WHERE episode = ?", episode), default=0)
