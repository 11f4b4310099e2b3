"""The child process of `serve`: Prefect's runner for three deployments, and the watcher that feeds one."""

import asyncio
import socket
import threading
from multiprocessing.connection import Connection
from typing import Any

from prefect import Flow, get_client
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.events import DeploymentEventTrigger, emit_event
from prefect.runner import Runner
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from steward.model.errors import BadInput, StewardError
from steward.model.findings import compute_short_hash
from steward.model.values import to_safe_id
from steward.operations import attempts
from steward.orchestration.flows import audit_archive, export_batch, export_session
from steward.orchestration.parameters import encode_path
from steward.orchestration.service import ServiceOptions
from steward.orchestration.watcher import watch_workspaces
from steward.storage.home import Home

SESSION_CLOSED = "storyweaver.session.closed"
_POLL_SECONDS = 2
_MAX_CONCURRENT_RUNS = 3


def serve_deployments(connection: Connection, home: Home, options: ServiceOptions, is_local: bool) -> None:
    runner = Runner("steward", query_seconds=_POLL_SECONDS, prefetch_seconds=1, limit=_MAX_CONCURRENT_RUNS)
    try:
        deployments = _create_deployments(home, options, is_local)
        with get_client(sync_client=True) as client:
            if client.api_healthcheck():
                raise StewardError("No Prefect server responds at PREFECT_API_URL. Start it, or unset that variable.")
    except StewardError as error:
        connection.send(error)
        return
    for deployment in deployments:
        runner.add_deployment(deployment)
    threading.Thread(target=_emit_closed_events, args=(connection, home, options), daemon=True).start()
    connection.send(get_current_settings().ui_url)
    asyncio.run(runner.start())


def _create_deployments(home: Home, options: ServiceOptions, is_local: bool) -> list[RunnerDeployment]:
    home_parameter = encode_path(home.root)
    # On a shared server, each home has its own deployments and receives only its own events.
    name = "steward" if is_local else f"{to_safe_id(socket.gethostname())}-{_compute_home_id(home)}"
    trigger = DeploymentEventTrigger(
        name=f"Export a closed session ({name})",
        expect={SESSION_CLOSED},
        match={} if is_local else {"steward.home": _compute_home_id(home)},
        parameters={"workspace": "{{ event.payload.workspace }}"},
    )

    def create_deployment(flow: Flow[..., Any], parameters: dict[str, Any], **settings: Any) -> RunnerDeployment:
        return RunnerDeployment.from_flow(
            flow,
            name,
            parameters={"home": home_parameter, **parameters},
            entrypoint_type=EntrypointType.MODULE_PATH,
            **settings,
        )

    roots = list(map(encode_path, options.roots))
    return [
        create_deployment(export_session, {}, triggers=[trigger]),
        create_deployment(export_batch, {"roots": roots}, schedules=[_create_schedule(options.cron, options.timezone)]),
        create_deployment(audit_archive, {}, schedules=[_create_schedule(options.audit_cron, options.timezone)]),
    ]


def _compute_home_id(home: Home) -> str:
    return compute_short_hash(socket.gethostname(), home.root, length=8)


def _create_schedule(cron: str, timezone: str) -> CronSchedule:
    try:
        return CronSchedule(cron=cron, timezone=timezone)
    except ValueError:
        raise BadInput(
            f"{cron!r} in the time zone {timezone!r} is invalid. Give a cron line such as '0 * * * *', and a "
            "zone such as Europe/Paris."
        ) from None


def _emit_closed_events(connection: Connection, home: Home, options: ServiceOptions) -> None:
    try:
        for workspace in watch_workspaces(home, options.roots, options.quiet_seconds):
            workspace_id = f"storyweaver.workspace.{compute_short_hash(workspace)}"
            resource = {"prefect.resource.id": workspace_id, "steward.home": _compute_home_id(home)}
            emit_event(SESSION_CLOSED, resource, payload={"workspace": encode_path(workspace)})
    except Exception as error:  # Without the watcher, the service would appear healthy and archive nothing.
        connection.send(StewardError(f"The watcher stopped. {attempts.describe_error(error)}"))
