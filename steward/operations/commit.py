"""The commit step of an export: it renames staged bags into the archive and journals them, under the commit lock."""

from collections.abc import Sequence

from steward.filesystem import atomic
from steward.index.catalog import Catalog
from steward.index.connection import synchronize_index
from steward.index.contents import offer_contents
from steward.index.protections import get_last_protection_id, load_stores
from steward.model.events import ArchivedEvent, NamedEvent
from steward.model.values import normalize_name
from steward.operations.recovery import adopt_unlisted_bags, record_destinations
from steward.operations.staging import PreparedExport
from steward.policy.fingerprints import MemoryStore
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.protection import iter_recorded_protections
from steward.policy.redaction import find_story_blockers
from steward.storage import journal
from steward.storage.sealed import SealedBag


def commit_exports(catalog: Catalog, exports: Sequence[PreparedExport]) -> list[PreparedExport]:
    """Publish `exports` together, and return those accepted. The others are outdated and must be prepared again.

    It can be repeated after a fault. The caller discards whatever is still staged.
    """
    home = catalog.home
    with home.acquire_commit_lock():
        adopt_unlisted_bags(catalog, [str(export.receipt.episode) for export in exports])
        accepted = _filter_current(catalog, exports)
        events = [export.event for export in accepted if export.event and not _is_known_name(catalog, export.event)]
        moves = [
            (export.staged_path, home.get_bag_path(str(export.receipt.episode), export.receipt.version or 0))
            for export in accepted
            if export.staged_path
        ]
        if moves:
            with record_destinations(home, [destination for _, destination in moves]):
                atomic.publish_directories(moves)
                journal.append_events(home, events)
        elif events:
            journal.append_events(home, events)
    for export in accepted:
        if export.event and export.event["event"] == "archived":  # The index and the delivery share one reading.
            path, digest = home.get_bag_path(export.event["episode"], export.event["version"]), export.event["bag"]
            bag = catalog.cache[digest] = export.bag or SealedBag(path, digest)
            bag.path = path
        if export.contents:
            offer_contents(catalog, export.contents)
    synchronize_index(catalog)
    return accepted


def _filter_current(catalog: Catalog, exports: Sequence[PreparedExport]) -> list[PreparedExport]:
    """Return the exports whose evaluation still holds, in the archive and after those before them."""
    accepted, taken_names, group_store = [], set[str](), MemoryStore()
    for export in exports:
        row, event = catalog.find_episode(str(export.receipt.episode)), export.event
        previous_version = (export.receipt.version or 0) - bool(export.staged_path)
        if (row["version"] if row else 0) != previous_version or (row and row["withdrawn"]):
            continue
        if export.staged_path and event and event["event"] == "archived":
            names = {normalize_name(event["episode"]), *event["names"]}
            parent = event["parent"]
            is_parent_new = not export.had_parent and catalog.resolve_episode(parent, event["parentPlace"])
            if is_parent_new or names & taken_names or (parent and normalize_name(parent) in taken_names):
                continue
            bag = export.bag or SealedBag(export.staged_path)
            if group_store.entries or get_last_protection_id(catalog) != export.last_protection_id:
                stores = [group_store, *load_stores(catalog, event["episode"], event["opens"])]
                if find_story_blockers(bag.episode, ProtectedTextMatcher(stores), bag.read_file):
                    continue
            taken_names |= names
            if event["protects"] and export is not exports[-1]:
                for protection in iter_recorded_protections(
                    bag.record, [key for _, key in event["protects"]], bag.read_file
                ):
                    group_store.add_protection(protection)
        accepted.append(export)
    return accepted


def _is_known_name(catalog: Catalog, event: ArchivedEvent | NamedEvent) -> bool:
    row = catalog.find_by_path(event["place"]) if event["event"] == "named" else None
    return bool(row and row["id"] == event["episode"])
