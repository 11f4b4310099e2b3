"""Selects the runner: plain calls in this process, or a Prefect flow in a child. Both write the same archive."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from steward.model.errors import BadInput, StewardError
from steward.model.findings import create_finding
from steward.model.log import log_duration
from steward.model.receipts import ExportOptions, Receipt
from steward.orchestration.replication import start_replica_update
from steward.storage.home import Home
lazy from steward.bags.hashing import Progress
lazy from steward.operations import attempts
lazy from steward.operations.batch import Batch, Executor, export_batch
lazy from steward.operations.discovery import resolve_roots
lazy from steward.operations.export import StepRunner, export_workspace
lazy from steward.orchestration import server
lazy from steward.orchestration.parameters import encode_path
lazy from steward.orchestration.processes import iter_messages


class ServerUnavailable(StewardError):
    """The flow did not start, or its process ended without a result."""


def run_export(home: Home, workspace: Path, options: ExportOptions, prefect: bool = False) -> Receipt:
    warnings = []
    # A mistyped path is refused by the direct export, without the wait for a server.
    if (prefect or _is_served(home)) and workspace.is_dir():
        home.check_outside_workspace(workspace)
        parameters = {"workspace": encode_path(workspace.resolve()), **asdict(options)}
        try:
            receipt: Receipt = _run_flow(home, "export_session", parameters)
        except ServerUnavailable as error:
            warnings = [create_finding("warning", "no-server", None, None, f"{error} The export ran without it.")]
        else:
            return receipt
    receipt = export_workspace(home, workspace, options, _log_step)
    start_replica_update(home)
    return replace(receipt, findings=[*receipt.findings, *warnings]) if warnings else receipt


def run_export_steps(
    home: Home, workspace: Path, options: ExportOptions, run_step: StepRunner
) -> tuple[Receipt, Exception | None]:
    """Export in this process. Return an exception with a `failed` receipt, and record an unattended run's outcome."""
    failure = None
    try:
        receipt = export_workspace(home, workspace, options, run_step)
    except Exception as error:
        receipt, failure = attempts.create_failure_receipt(workspace, error), error
    if options.unattended:
        attempts.record_outcome(home, receipt)
    start_replica_update(home)
    return receipt, failure


def run_batch(
    home: Home, roots: Sequence[Path], prefect: bool = False, dask: str | None = None, progress: Progress | None = None
) -> Batch:
    if dask and not find_spec("prefect_dask"):
        raise BadInput("--dask needs an extra. Install export-steward[dask].")
    if prefect or dask or _is_served(home):
        parameters = {"roots": list(map(encode_path, resolve_roots(home, roots))), "dask": dask}
        try:
            result: Batch = _run_flow(home, "export_batch", parameters, progress)
        except ServerUnavailable:
            if dask:
                raise
        else:
            return result
    with log_duration("batch", root_count=len(roots)):
        return run_batch_steps(home, roots, None, progress)


def run_batch_steps(home: Home, roots: Sequence[Path], executor: Executor | None, progress: Progress | None) -> Batch:
    result = export_batch(home, roots, executor, progress)
    start_replica_update(home)
    return result


def _log_step[R](step: str, subject_id: str, work: Callable[[], R], /) -> R:
    with log_duration(step, id=subject_id):
        return work()


def _is_served(home: Home) -> bool:
    return home.serving.exists() and bool(server.read_published_access(home))


def _run_flow(home: Home, flow_name: str, parameters: dict[str, Any], progress: Progress | None = None) -> Any:
    outcome, arguments = None, (flow_name, {**parameters, "home": encode_path(home.root)})
    with (
        log_duration("flow", name=flow_name),
        server.acquire_server(home) as access,
        server.spawn_prefect_process(home, access, "steward.orchestration.flows:launch_flow", arguments) as connection,
    ):
        for kind, value in iter_messages(connection):
            if kind == "outcome":
                outcome = value
            elif progress:
                progress(*value)
    if isinstance(outcome, StewardError):
        raise outcome
    if outcome is None:
        raise ServerUnavailable(f"The Prefect server did not accept the run. See {server.get_log_path(home)}.")
    return outcome
