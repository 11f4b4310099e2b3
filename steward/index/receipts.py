"""The table of cached receipts, and the state of the index on which each one depends."""

import json

from steward.index.catalog import Catalog, Row
from steward.model.findings import Finding
from steward.model.receipts import Receipt
from steward.model.values import to_json


def read_episode_state(catalog: Catalog, path_hash: str) -> Row | None:
    """Describe the episode of the workspace at `path_hash`. Return None if the index has an unresolved problem."""
    return catalog.fetch_row(
        "SELECT e.id, e.version, e.parent, e.world, p.named, v.bag, s.revision,"
        " (SELECT world FROM episodes WHERE id = e.parent) AS parent_world,"
        " EXISTS (SELECT 1 FROM protections WHERE episode = e.id AND starts NOT NULL) AS expires"
        " FROM paths p JOIN episodes e ON e.id = p.episode JOIN sampled_episodes s ON s.episode = e.id"
        " JOIN versions v ON v.episode = e.id AND v.version = e.version WHERE path_hash = ? AND e.problem IS NULL"
        " AND NOT EXISTS (SELECT 1 FROM episodes WHERE NOT delivered)"
        " AND NOT EXISTS (SELECT 1 FROM protection_keys WHERE stale)",
        path_hash,
    )


def load_receipt(catalog: Catalog, path_hash: str) -> tuple[str, Receipt] | None:
    """Return the digest and the receipt that are stored for `path_hash`."""
    if not (row := catalog.fetch_row("SELECT digest, receipt FROM cached_receipts WHERE path_hash = ?", path_hash)):
        return None
    fields = json.loads(row["receipt"])
    return row["digest"], Receipt(**{**fields, "findings": [Finding(**finding) for finding in fields["findings"]]})


def store_receipt(catalog: Catalog, path_hash: str, digest: str, receipt: Receipt) -> None:
    catalog.execute("REPLACE INTO cached_receipts VALUES (?, ?, ?)", path_hash, digest, to_json(receipt))
