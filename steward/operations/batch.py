"""Exports every closed workspace below some directories: prepared by an executor, committed here in groups."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path

from steward.bags.hashing import Progress
from steward.index.catalog import Catalog
from steward.index.connection import open_index
from steward.index.protections import get_last_protection_id
from steward.model.errors import StewardError
from steward.model.receipts import UNATTENDED, Receipt
from steward.model.values import format_count, to_printable
from steward.operations import attempts
from steward.operations.commit import commit_exports
from steward.operations.discovery import DiscoveryResult, classify_workspaces, list_workspaces, resolve_roots
from steward.operations.export import commit_prepared, feed_back, prepare_export
from steward.operations.output import RenderedDelivery, deliver_exports
from steward.operations.preparation import prepare_unattended
from steward.operations.receipt_cache import ReceiptCache
from steward.operations.recovery import recover_archive, recover_before_export
from steward.operations.staging import PreparedExport
from steward.operations.workers import WorkMapper, start_workers
from steward.storage.home import Home
from steward.workspace.discovery import group_by_generation

# One flush and one index transaction serve this many bags.
GROUP_SIZE = 128
_MAX_CHUNK_SIZE = 12

# Runs `prepare_unattended` on each workspace and yields the results in order, with None for a lost result.
type Executor = Callable[[Home, Sequence[Path]], Iterator[PreparedExport | None]]


@dataclass(frozen=True)
class Batch:
    receipts: list[Receipt]
    # Workspaces that were skipped: at stage `export`, at an earlier stage, or withdrawn.
    waiting: list[str]
    still_open: list[str]
    withdrawn: list[str]

    @property
    def exit_status(self) -> int:
        return min((receipt.exit_status for receipt in self.receipts if receipt.exit_status), default=0)

    @property
    def summary(self) -> str:
        counts = Counter[str](receipt.status for receipt in self.receipts)
        counts.update({"waiting": len(self.waiting), "still open": len(self.still_open)})
        counts["withdrawn"] = len(self.withdrawn)
        parts = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
        return f"{format_count(counts.total(), 'workspace')}: {parts}." if parts else "No workspace was found."


def export_batch(
    home: Home, roots: Sequence[Path], executor: Executor | None = None, progress: Progress | None = None
) -> Batch:
    directories = list_workspaces(resolve_roots(home, roots))
    with start_workers(len(directories)) as map_work:
        discovered = classify_workspaces(home, directories, map_work)
        receipts = list(discovered.unreadable)
        if discovered.closed:
            executor = executor or partial(_prepare_locally, map_work)
            receipts = _export_closed(home, discovered, executor, progress)
    if discovered.closed:
        recover_archive(home)  # A worker that died may have left a partly staged bag.
    return Batch(
        [receipt for receipt in receipts if not attempts.is_withdrawn(receipt)],
        [to_printable(str(directory)) for directory in discovered.waiting],
        [to_printable(str(directory)) for directory in discovered.still_open],
        [receipt.workspace for receipt in receipts if attempts.is_withdrawn(receipt)],
    )


def _prepare_locally(map_work: WorkMapper, home: Home, workspaces: Sequence[Path]) -> Iterator[PreparedExport | None]:
    """Give each task several workspaces, because opening the index costs a tenth as much as a small one."""
    chunks = list(batched(workspaces, min(1 + len(workspaces) // 32, _MAX_CHUNK_SIZE), strict=False))
    for chunk, exports in zip(chunks, map_work(partial(prepare_unattended, home), chunks), strict=True):
        yield from exports or [None] * len(chunk)


def _export_closed(
    home: Home, discovered: DiscoveryResult, executor: Executor, progress: Progress | None
) -> list[Receipt]:
    receipts = list(discovered.unreadable)
    recover_before_export(home)
    with home.acquire_staging_lock(), open_index(home, create=True) as catalog:
        for generation in group_by_generation(discovered.closed):
            directories, results = [summary.path for summary in generation], dict[Path, Receipt]()
            for group in _export_generation(catalog, executor, directories):
                results |= group
                if progress:
                    progress(len(receipts) + len(results), len(discovered.closed) + len(discovered.unreadable))
            receipts += [results[directory] for directory in directories]
        return feed_back(catalog, receipts)


def _export_generation(catalog: Catalog, executor: Executor, directories: list[Path]) -> Iterator[dict[Path, Receipt]]:
    """Yield the receipts of each committed group, and then those of the unchanged `directories`."""
    cache, last_protection_id = ReceiptCache(catalog, UNATTENDED), get_last_protection_id(catalog)
    cached = {path: receipt for path in directories if (receipt := cache.find_receipt(path))}
    pending = [path for path in directories if path not in cached]
    results = zip(pending, executor(catalog.home, pending) if pending else (), strict=True)
    for group in map(dict, batched(results, GROUP_SIZE, strict=False)):
        cache.add_receipts(receipts := _commit_group(catalog, group))
        yield dict(zip(group, receipts, strict=True))
    if cached and get_last_protection_id(catalog) != last_protection_id:
        yield from _export_generation(catalog, executor, list(cached))
    elif cached:
        for receipt in cached.values():
            attempts.record_outcome(catalog.home, receipt)
        yield cached


def _commit_group(catalog: Catalog, group: dict[Path, PreparedExport | None]) -> list[Receipt]:
    committable = {path: export for path, export in group.items() if export and not export.receipt.exit_status}
    receipts = {path: export.receipt for path, export in group.items() if export and export.receipt.exit_status}
    # After a fault, each workspace is exported separately, which shows whose fault it was.
    with suppress(StewardError, OSError), ExitStack() as stack:
        for export in committable.values():
            stack.callback(export.discard)
        accepted = set(map(id, commit_exports(catalog, list(committable.values())) if committable else []))
        committed = {path: export for path, export in committable.items() if id(export) in accepted}
        derived = {export.receipt.episode: export for export in committed.values()}

        def find_rendered(episode: str) -> RenderedDelivery | None:
            export = derived.pop(episode, None)
            return export.delivery if export and export.contents and export.contents.is_current(catalog) else None

        delivered = deliver_exports(catalog, [export.receipt for export in committed.values()], find_rendered)
        receipts |= zip(committed, delivered, strict=True)
    results = [receipts.get(path) or _export_separately(catalog, path) for path in group]
    catalog.cache.clear()
    for receipt in results:
        attempts.record_outcome(catalog.home, receipt)
    return results


def _export_separately(catalog: Catalog, workspace: Path) -> Receipt:
    """Export a workspace whose result was lost, or was outdated at the commit."""
    try:
        return commit_prepared(catalog, partial(prepare_export, workspace=workspace, options=UNATTENDED))
    except Exception as error:
        return attempts.create_failure_receipt(workspace, error)
