"""The fingerprint tables: lookups of the home's protections, and of the episodes that a new protection may affect."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from steward.index.catalog import Catalog
from steward.policy.fingerprints import FastHasher, Protection
from steward.policy.sampling import Probes
from steward.policy.terms import TermPosition
from steward.policy.wording import Ngram

# A term with more occurrences in the home's sources, or in more of its episodes, is not rare.
_MAX_TERM_POSITIONS, _MAX_TERM_EPISODES = 48, 16


class IndexStore:
    """A `FingerprintStore` without the protections `excluded_ids`, and without terms up to `last_scanned_id`."""

    def __init__(
        self, catalog: Catalog, hasher: FastHasher, excluded_ids: Collection[int] = (), last_scanned_id: int = 0
    ) -> None:
        self._catalog, self._hasher = catalog, hasher
        self._excluded_ids, self._last_scanned_id = excluded_ids, last_scanned_id

    def find_ngrams(self, ngrams: Collection[Ngram]) -> dict[Ngram, str]:
        by_hash = dict(zip(self._hasher.hash_ngrams(ngrams), ngrams, strict=True))
        rows = self._catalog.execute(
            "SELECT value, k.episode FROM json_each(?) j CROSS JOIN protection_keys k WHERE k.id = (SELECT protection"
            " FROM source_ngrams WHERE hash = j.value AND protection NOT IN (SELECT value FROM json_each(?)))",
            json.dumps(list(by_hash)),
            json.dumps(list(self._excluded_ids)),
        )
        return {by_hash[value]: f"a protected source of {episode}" for value, episode in rows}

    def find_terms(self, terms: Collection[str]) -> dict[str, list[TermPosition]]:
        by_hash, term_matches = {self._hasher[term]: term for term in terms}, defaultdict(list)
        rows = self._catalog.execute(
            "SELECT hash, k.id, k.key, k.episode, position, kind FROM json_each(?1) j CROSS JOIN source_terms t"
            " CROSS JOIN protection_keys k WHERE t.hash = j.value AND t.protection > ?2 AND k.id = t.protection"
            " AND NOT EXISTS (SELECT 1 FROM source_terms WHERE hash = j.value LIMIT 1 OFFSET ?3)",
            *(json.dumps(list(by_hash)), self._last_scanned_id, _MAX_TERM_POSITIONS),
        )
        for value, protection_id, key, episode, position, kind in rows:
            if protection_id not in self._excluded_ids:
                term_matches[by_hash[value]].append((key, f"a protected source of {episode}", position, kind))
        return term_matches

    def list_images(self) -> list[bytes]:
        rows = self._catalog.execute("SELECT protection, fingerprint FROM source_images")
        return [fingerprint for protection_id, fingerprint in rows if protection_id not in self._excluded_ids]


def insert_fingerprints(catalog: Catalog, hasher: FastHasher, protections: dict[int, Protection]) -> None:
    for protection_id, protection in protections.items():
        _insert_hashes(catalog, "source_ngrams", hasher.hash_protection(protection), protection_id)
        terms = [(hasher[term], protection_id, position, kind) for term, position, kind in protection.terms]
        catalog.database.executemany("INSERT INTO source_terms VALUES (?, ?, ?, ?)", terms)
        images = [(protection_id, image) for image in protection.images]
        catalog.database.executemany("INSERT INTO source_images VALUES (?, ?)", images)


def delete_fingerprints(catalog: Catalog, protection_ids: Collection[int]) -> None:
    """Delete by a table scan, which only a withdrawal, a revocation or a released loosening needs."""
    for table in ("source_ngrams", "source_terms", "source_images") if protection_ids else ():
        query = f"DELETE FROM {table} WHERE protection IN (SELECT value FROM json_each(?))"
        catalog.execute(query, json.dumps(list(protection_ids)))


def insert_samples(catalog: Catalog, episode: str, hashes: Iterable[int]) -> None:
    """Add to the samples of `episode`. Those of earlier versions stay, because their bundles may have gone out."""
    (row_id,) = catalog.fetch_column("UPDATE sampled_episodes SET sampled = 1 WHERE episode = ? RETURNING id", episode)
    _insert_hashes(catalog, "episode_samples", hashes, row_id)


def delete_samples(catalog: Catalog, episode: str) -> None:
    for row_id in catalog.fetch_column(
        "UPDATE sampled_episodes SET sampled = 0 WHERE episode = ? RETURNING id", episode
    ):
        catalog.execute("DELETE FROM episode_samples WHERE episode = ?", row_id)


def find_sampled_episodes(catalog: Catalog, probes: Probes) -> list[str]:
    """Return the episodes whose samples satisfy any of `probes`."""
    query = "SELECT episode FROM json_each(?1) j CROSS JOIN episode_samples WHERE hash = j.value"
    row_ids = set(catalog.fetch_column(query, json.dumps(list(probes.any_of))))
    for group in probes.all_of:
        # The rarest members suffice, and keep the lookup independent of the size of the home.
        rare = [
            value for value in group if not catalog.execute(f"{query} LIMIT 1 OFFSET ?2", f"[{value}]", 64)
        ] or group
        counts = Counter(catalog.fetch_column(query, json.dumps(list(rare))))
        row_ids |= {row_id for row_id, count in counts.items() if count == len(rare)}
    row_ids |= _find_retelling_candidates(catalog, probes)
    query = "SELECT episode FROM sampled_episodes WHERE id IN (SELECT value FROM json_each(?))"
    return catalog.fetch_column(query, json.dumps(list(row_ids)))


def _find_retelling_candidates(catalog: Catalog, probes: Probes) -> set[int]:
    rows = catalog.execute(
        "SELECT value, (SELECT json_group_array(episode) FROM"
        " (SELECT episode FROM episode_samples WHERE hash = j.value LIMIT ? + 1)) FROM json_each(?) j",
        *(_MAX_TERM_EPISODES, json.dumps(list(probes.positions_by_term))),
    )
    common_terms, rare_terms = set[int](), defaultdict[int, set[int]](set)
    for term, episodes in rows:
        if len(row_ids := json.loads(episodes)) > _MAX_TERM_EPISODES:
            common_terms.add(term)
        else:
            for row_id in row_ids:
                rare_terms[row_id].add(term)
    return {row_id for row_id, terms in rare_terms.items() if probes.may_retell(terms, common_terms)}


def _insert_hashes(catalog: Catalog, table: str, hashes: Iterable[int], owner: int) -> None:
    query = f"INSERT OR IGNORE INTO {table} SELECT value, ? FROM json_each(?)"
    # Ordered keys are inserted faster, and floats are compared faster than large integers.
    catalog.execute(query, owner, json.dumps(sorted(hashes, key=float)))
