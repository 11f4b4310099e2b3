"""Queries about one source's consent: when it expires, and which protections belong to other sources."""

import json
from collections.abc import Collection
from datetime import date

from steward.index.catalog import Catalog
lazy from steward.index.fingerprints import IndexStore
lazy from steward.index.protections import get_hasher, load_stores
lazy from steward.policy.fingerprints import FingerprintStore


def list_expiring_versions(catalog: Catalog, deadline: date) -> list[tuple[str, int, date]]:
    """Return the episode, newest version and date of each consent that is in force and expires by `deadline`."""
    query = "SELECT episode, max(version), starts FROM protections WHERE starts <= ? GROUP BY 3, 1 ORDER BY 3, 1"
    rows = catalog.execute(query, deadline.isoformat())
    return [(episode, version, date.fromisoformat(starts)) for episode, version, starts in rows]


def load_other_stores(catalog: Catalog, name_hashes: Collection[str], keys: Collection[str]) -> list[FingerprintStore]:
    """Return the home's protections, without those that have one of `name_hashes` or one of `keys`."""
    query = """
        SELECT DISTINCT id FROM protection_keys JOIN protections USING (key)
        WHERE name IN (SELECT value FROM json_each(?)) OR key IN (SELECT value FROM json_each(?))
    """
    excluded_ids = catalog.fetch_column(query, json.dumps([*name_hashes]), json.dumps([*keys]))
    return [
        IndexStore(catalog, get_hasher(catalog), excluded_ids) if isinstance(store, IndexStore) else store
        for store in load_stores(catalog)
    ]
