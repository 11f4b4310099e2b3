"""Answers an export without parsing or rendering, if nothing that its receipt depends on has changed."""

import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from steward.filesystem.changes import compute_directory_digest
from steward.filesystem.errors import translate_os_errors
from steward.index.catalog import Catalog
from steward.index.protections import get_last_protection_id, has_newer_protection
from steward.index.receipts import load_receipt, read_episode_state, store_receipt
from steward.inference import MODEL_LIBRARY
from steward.model import software
from steward.model.findings import compute_short_hash
from steward.model.receipts import ExportOptions, Receipt
from steward.model.values import get_current_time, to_printable
from steward.storage.sealed import hash_workspace_path
lazy from steward.storage.validation import find_bag_faults

# These findings depend on other episodes or on earlier deliveries.
_VOLATILE_CODES = frozenset(("missing-parent", "delivery-removed", "already-delivered"))


class ReceiptCache:
    """Serves exports with `options`. The caller holds the staging lock, which excludes withdrawal and revocation."""

    def __init__(self, catalog: Catalog, options: ExportOptions) -> None:
        self._catalog, self._is_enabled = catalog, not options.releases
        # The ctime tells apart two installations of one version.
        installation = software.VERSION, os.stat(software.__file__).st_ctime_ns, sys.version
        self._configuration = (
            options,
            installation,
            bool(find_spec(MODEL_LIBRARY)),
            _read_optional_file(catalog.home.settings),
        )
        # For each cache miss, the digest of the inputs and the newest protection, both from before its export.
        self._misses: dict[str, tuple[str, int]] = {}

    def find_receipt(self, workspace: Path) -> Receipt | None:
        """Return the `unchanged` receipt of `workspace`, as it is before the feed back step, or None on a miss."""
        if not (self._is_enabled and (input_digest := compute_directory_digest(workspace))):
            return None
        catalog, path_hash = self._catalog, hash_workspace_path(to_printable(str(workspace.resolve())))
        cached = load_receipt(catalog, path_hash)
        if cached and cached[0] == self._compute_digest(path_hash, input_digest, cached[1]):
            # Bit rot changes no file time, so the bag is always read in full.
            state = read_episode_state(catalog, path_hash)
            if state and not find_bag_faults(catalog.home.get_bag_path(state["id"], state["version"]), state["bag"]):
                return cached[1]
        self._misses[path_hash] = input_digest, get_last_protection_id(catalog)
        return None

    def add_receipts(self, receipts: Iterable[Receipt]) -> None:
        """Store the results of the deliver step for workspaces that `find_receipt` missed."""
        catalog = self._catalog
        with catalog.transaction():
            for receipt in receipts:
                miss = self._misses.pop(path_hash := hash_workspace_path(receipt.workspace), None)
                if not miss or receipt.exit_status or any(f.code in _VOLATILE_CODES for f in receipt.findings):
                    continue
                input_digest, last_protection_id = miss
                digest = self._compute_digest(path_hash, input_digest, receipt)
                if digest and not has_newer_protection(catalog, last_protection_id, str(receipt.episode)):
                    store_receipt(catalog, path_hash, digest, replace(receipt, status="unchanged"))

    def _compute_digest(self, path_hash: str, input_digest: str, receipt: Receipt) -> str | None:
        """Digest all that `receipt` depends on. Return None if it does not describe the episode's newest version."""
        home, state = self._catalog.home, read_episode_state(self._catalog, path_hash)
        expected = receipt.episode, receipt.version, receipt.world
        if not state or (state["id"], state["version"], state["world"]) != expected:
            return None
        directory = home.get_delivery_path(state["id"])
        delivery = compute_directory_digest(directory, hash_all=True) if receipt.dip else directory.exists()
        today = get_current_time().date() if state["expires"] else None
        blocked = _read_optional_file(home.get_blocked_path(path_hash))
        parts = self._configuration, input_digest, home.root, tuple(state), delivery, today, blocked
        return None if delivery is None else compute_short_hash(*parts, length=64)


def _read_optional_file(path: Path) -> bytes | None:
    with translate_os_errors("read", path):
        return path.read_bytes() if os.path.exists(path) else None
