"""The Prefect flows. They take paths and ids, never contents, and call only the API."""

from collections.abc import Callable
from contextvars import ContextVar
from multiprocessing.connection import Connection
from typing import Annotated, Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Completed, Failed
from pydantic import Field

from steward import api
from steward.model.errors import StewardError
from steward.model.values import to_printable
from steward.orchestration import artifacts
from steward.orchestration.parameters import decode_path
from steward.orchestration.tasks import TaskStepRunner, open_dask_executor

# A worker's current directory is /, so a relative path, or the empty value of an unset variable, would select the disk.
AbsolutePath = Annotated[str, Field(pattern=r"^(/|~|file:///)")]

# Sends progress and the outcome to the command that launched the run. Prefect would store an error's text.
_send_message: ContextVar[Callable[[tuple[str, Any]], None]] = ContextVar("send_message", default=lambda message: None)


def launch_flow(connection: Connection, flow_name: str, parameters: dict[str, Any]) -> None:
    """The entry point of the child process that `dispatch` spawns."""
    _send_message.set(connection.send)
    globals()[flow_name](**parameters, return_state=True)


def _open_archive(home: str | None) -> api.Archive:
    return api.Archive(home and decode_path(home))


def _send_progress(completed: int, total: int) -> None:
    _send_message.get()(("progress", (completed, total)))


def _send_outcome(outcome: object) -> None:
    if isinstance(outcome, Exception) and not isinstance(outcome, StewardError):
        outcome = StewardError(api.describe_error(outcome))
    _send_message.get()(("outcome", outcome))


def _finish_run(exit_status: int, message: str, markdown: str) -> State[Any]:
    create_markdown_artifact(markdown, description=message)
    if exit_status:
        return Failed(name="Blocked" if exit_status == 3 else "Failed", message=message)
    return Completed(message=message)


def _get_export_name() -> str:
    return f"export {to_printable(decode_path(flow_run.parameters['workspace']).name)}"


def _get_batch_name() -> str:
    return "batch " + ", ".join(to_printable(decode_path(root).name) for root in flow_run.parameters["roots"][:3])


@flow(name="export-session", flow_run_name=_get_export_name, persist_result=False)
def export_session(
    workspace: AbsolutePath,
    home: AbsolutePath | None = None,
    episode: str | None = None,
    world: str | None = None,
    provisional: bool = False,
    releases: tuple[str, ...] = (),
    by: str | None = None,
    unattended: bool = True,
) -> State[Any]:
    """Archive one closed workspace and deliver its story."""
    options, path = api.ExportOptions(episode, world, provisional, releases, by, unattended), decode_path(workspace)
    receipt, error = _open_archive(home).run_export_steps(path, options, TaskStepRunner())
    _send_outcome(error or receipt)
    message = f"{receipt.status.title()}: {receipt.episode or to_printable(path.name)}"
    return _finish_run(receipt.exit_status, message, artifacts.format_receipt(receipt))


@flow(name="export-batch", flow_run_name=_get_batch_name, persist_result=False)
def export_batch(roots: list[AbsolutePath], home: AbsolutePath | None = None, dask: str | None = None) -> State[Any]:
    """Export every closed workspace below the roots, on this machine's cores or on a Dask cluster."""
    archive, paths = _open_archive(home), list(map(decode_path, roots))
    try:
        with open_dask_executor(dask) as executor:
            batch = archive.run_batch_steps(paths, executor, _send_progress)
    except Exception as error:
        _send_outcome(error)
        return _finish_run(1, "The batch could not run.", "Run `steward batch` to see why.")
    _send_outcome(batch)
    return _finish_run(batch.exit_status, batch.summary, artifacts.format_batch(batch))


@flow(name="audit-archive", flow_run_name="audit", persist_result=False)
def audit_archive(home: AbsolutePath | None = None) -> State[Any]:
    """Reread every bag and the journal."""
    try:
        report = TaskStepRunner()("audit", "archive", _open_archive(home).audit)
    except Exception:
        return _finish_run(1, "The audit could not run.", "Run `steward audit` to see why.")
    return _finish_run(not report.ok, report.summary, artifacts.format_audit(report.summary, report.findings))
