"""Runs steps as Prefect tasks. A task takes an id, and Prefect sees nothing of a step's input, result or error."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
lazy from prefect_dask.task_runners import DaskTaskRunner

from steward import api
from steward.model.errors import BadInput, StorageFault
from steward.model.values import to_printable
from steward.orchestration.parameters import decode_path, encode_path

# Only a failed read or write can be transient. Bad input and failed gates are never retried.
STORAGE_RETRY_DELAYS = [1.0, 5.0]


class StepFailed(Exception):
    """Prefect stores an exception's text, so this holds only the type name of the real one."""


class TaskStepRunner:
    """Runs each step as a task that depends on the previous one."""

    def __init__(self) -> None:
        self._previous_states: list[State[Any]] = []

    def __call__[R](self, step: str, subject_id: str, work: Callable[[], R], /) -> R:
        results: list[R] = []
        errors: list[Exception] = []

        @task(
            name=step,
            task_run_name=f"{step} {{subject_id}}",
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(STORAGE_RETRY_DELAYS),
            retry_delay_seconds=STORAGE_RETRY_DELAYS,
            retry_condition_fn=lambda *_: isinstance(errors[-1], StorageFault),
        )
        def run_step(subject_id: str) -> None:
            try:
                return results.append(work())
            except Exception as error:
                errors.append(error)
            raise StepFailed(type(errors[-1]).__name__)  # Outside the handler, so that no exception is chained to it.

        state = run_step(subject_id, wait_for=self._previous_states, return_state=True)
        self._previous_states = [state] if results else []  # The export may start again after a failed step.
        if not results:
            raise errors[-1] if errors else StepFailed(state.name)
        return results[0]


@task(name="prepare", task_run_name="prepare {name}", cache_policy=NO_CACHE, persist_result=False)
def _prepare_workspace(name: str, home: str, workspace: str) -> api.PreparedExport:
    return api.Archive(decode_path(home)).prepare_export(decode_path(workspace))


@contextmanager
def open_dask_executor(address: str | None) -> Iterator[api.Executor | None]:
    """Yield a batch executor that prepares each workspace on the Dask cluster at `address`, if one is given."""
    if not address:
        yield None
        return

    def prepare_workspaces(home: api.Home, workspaces: Sequence[Path]) -> Iterator[api.PreparedExport | None]:
        common = {"home": encode_path(home.root)}
        parameters = (
            {**common, "name": to_printable(path.name), "workspace": encode_path(path)} for path in workspaces
        )
        for future in [runner.submit(_prepare_workspace, values) for values in parameters]:
            try:
                prepared = future.result()
            except Exception:  # The cluster lost the task, so the batch exports that workspace itself.
                prepared = None
            yield prepared

    with DaskTaskRunner(address=address, client_kwargs={"timeout": 10}) as runner:
        try:
            runner.client.wait_for_workers(1, timeout=60)
        except OSError, ValueError:
            raise BadInput(f"No Dask scheduler with a worker responds at {address}. Start one.") from None
        yield prepare_workspaces
