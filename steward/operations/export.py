"""The steps of an export, stated once for plain calls and for Prefect tasks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from steward.index.catalog import Catalog
from steward.index.connection import open_index, synchronize_index
from steward.model.errors import Blocked, Changed
from steward.model.findings import compute_short_hash, filter_blockers, sort_findings
from steward.model.receipts import ExportOptions, Receipt
from steward.model.values import to_printable
from steward.operations import attempts
from steward.operations.receipt_cache import ReceiptCache
from steward.operations.recovery import recover_before_export
from steward.storage.home import Home
from steward.world.findings import list_receipt_findings
from steward.world.state import update_world_state
lazy from steward.operations.assessment import assess_workspace, parse_workspace
lazy from steward.operations.blocking import clear_blocked_protections, record_blocked_protections
lazy from steward.operations.commit import commit_exports
lazy from steward.operations.output import deliver_exports
lazy from steward.operations.posting import post_enabled_worlds
lazy from steward.operations.staging import PreparedExport, package_workspace

# An export starts again if the workspace changes under it. A race lost to another export is not counted.
MAX_ATTEMPTS = 3


class StepRunner(Protocol):
    def __call__[R](self, step: str, subject_id: str, work: Callable[[], R], /) -> R: ...


def call_step[R](step: str, subject_id: str, work: Callable[[], R], /) -> R:
    return work()


def export_workspace(home: Home, workspace: Path, options: ExportOptions, run_step: StepRunner = call_step) -> Receipt:
    """Archive and deliver `workspace`. A blocker gives a `blocked` receipt, and bad input raises `BadInput`."""
    home.check_outside_workspace(workspace)

    def export_or_reuse(catalog: Catalog) -> Receipt:
        cache = ReceiptCache(catalog, options)
        if not (receipt := cache.find_receipt(workspace)):
            prepare = partial(prepare_export, workspace=workspace, options=options, run_step=run_step)
            cache.add_receipts([receipt := commit_prepared(catalog, prepare, run_step)])
        return receipt

    receipt = run_pipeline(home, export_or_reuse, run_step)
    if not receipt.exit_status:
        attempts.delete_attempt(home, receipt.workspace)
    return receipt


def run_pipeline(home: Home, export: Callable[[Catalog], Receipt], run_step: StepRunner = call_step) -> Receipt:
    """Recover the archive, call `export` under the staging lock, and feed its result back."""
    recover_before_export(home)
    with home.acquire_staging_lock(), open_index(home, create=True) as catalog:
        receipt = export(catalog)
        if receipt.status == "blocked":
            return receipt
        return run_step("feed back", str(receipt.episode), partial(feed_back, catalog, [receipt]))[0]


def commit_prepared(
    catalog: Catalog, prepare: Callable[[Catalog], PreparedExport], run_step: StepRunner = call_step
) -> Receipt:
    """Prepare, commit and deliver, starting again while the archive changes in a way that matters."""
    while (prepared := prepare(catalog)).receipt.status != "blocked":
        episode = str(prepared.receipt.episode)
        try:
            is_accepted = run_step("commit", episode, partial(commit_exports, catalog, [prepared]))
        finally:
            prepared.discard()
        if is_accepted:
            return run_step("deliver", episode, partial(deliver_exports, catalog, [prepared.receipt]))[0]
    return prepared.receipt


def prepare_export(
    catalog: Catalog,
    workspace: Path,
    options: ExportOptions,
    run_step: StepRunner = call_step,
    attempt_count: int = MAX_ATTEMPTS,
) -> PreparedExport:
    """Parse `workspace`, evaluate the gates and write a staged bag. This may run in any process.

    Some process must hold the staging lock until the result is committed or discarded.
    """
    home, path_hash, path = (
        catalog.home,
        compute_short_hash(workspace.resolve()),
        to_printable(str(workspace.resolve())),
    )
    try:
        parsed = run_step("read", path_hash, partial(parse_workspace, home, workspace, options))
        synchronize_index(catalog)
        assessment = run_step("gate", path_hash, partial(assess_workspace, catalog, parsed, options))
        if filter_blockers(assessment.policy.findings):
            return PreparedExport(record_blocked_protections(catalog, assessment, path))
        package = partial(package_workspace, home, assessment, parsed.workspace.submission, options)
        prepared = run_step("package", assessment.episode.id, package)
        clear_blocked_protections(catalog, assessment)
        return prepared
    except Blocked as error:
        return PreparedExport(Receipt("blocked", path, findings=error.findings))
    except Changed:
        if attempt_count == 1:
            raise
        return prepare_export(catalog, workspace, options, run_step, attempt_count - 1)


def feed_back(catalog: Catalog, receipts: Sequence[Receipt]) -> list[Receipt]:
    """Apply the committed episodes to their worlds, and post each world that has opted in to Asterion."""
    update_world_state(catalog)
    receipts = [
        receipt
        if receipt.exit_status or not receipt.episode
        else replace(
            receipt, findings=sort_findings([*receipt.findings, *list_receipt_findings(catalog, receipt.episode)])
        )
        for receipt in receipts
    ]
    return post_enabled_worlds(catalog.home, list(receipts)) if catalog.home.settings.exists() else list(receipts)
