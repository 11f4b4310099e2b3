"""The Prefect server that a run reports to: PREFECT_API_URL, the one that `serve` uses, or the home's own."""

import json
import os
import secrets
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

lazy import uvicorn
lazy from prefect.server.api.server import create_app

from steward.filesystem.atomic import replace_file
from steward.filesystem.locks import acquire_lock
from steward.model.errors import BadInput, StewardError
from steward.model.sockets import LOOPBACK, listen_on_loopback
from steward.orchestration.processes import iter_messages, spawn_process
from steward.storage.home import Home

# The PREFECT_* variables that select a server and authenticate to it.
type Access = dict[str, str]

DEFAULT_PORT = 4200


def create_prefect_directory(home: Home) -> Path:
    home.create()
    home.prefect.mkdir(mode=0o700, exist_ok=True)
    return home.prefect


def get_log_path(home: Home) -> Path:
    return home.prefect / "prefect.log"


def spawn_prefect_process(
    home: Home, access: Access, function: str, arguments: Sequence[Any], pass_fds: Sequence[int] = ()
) -> AbstractContextManager[Connection]:
    """Call `function` in a child whose Prefect has no telemetry and does not use the user's profile."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    no_proxy = ",".join(filter(None, [environment.get("no_proxy") or environment.get("NO_PROXY"), LOOPBACK]))
    environment |= {
        "no_proxy": no_proxy,
        "NO_PROXY": no_proxy,
        "DO_NOT_TRACK": "1",
        "PREFECT_HOME": str(create_prefect_directory(home)),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
        "PREFECT_CLIENT_MAX_RETRIES": "2",
    }
    return spawn_process(function, arguments, environment | access, get_log_path(home), pass_fds)


def get_environment_access() -> Access | None:
    access = {name: value for name, value in os.environ.items() if name.startswith(("PREFECT_API_", "PREFECT_CLIENT_"))}
    return access if access.get("PREFECT_API_URL") else None


def read_published_access(home: Home) -> Access | None:
    """Return the access to the server of a `steward serve` that is running for `home`."""
    with (
        suppress(FileNotFoundError, ValueError),
        acquire_lock(home.serving, shared=True, blocking=False, create=False) as is_stopped,
    ):
        return None if is_stopped else dict(json.loads(home.serving.read_bytes()))
    return None


@contextmanager
def publish_access(home: Home, access: Access) -> Iterator[None]:
    """Let exports find this server. The lock, not the file, shows that it is running."""
    replace_file(home.serving, json.dumps(access).encode(), 0o600)
    with acquire_lock(home.serving):
        try:
            yield
        finally:
            home.serving.unlink(missing_ok=True)


@contextmanager
def acquire_server(home: Home, port: int | None = None, persistent: bool = False) -> Iterator[Access]:
    """Yield the access to a server. The home's own runs under a lock, because two must not share a SQLite file."""
    while not (access := get_environment_access() or read_published_access(home)):
        with acquire_lock(create_prefect_directory(home) / "server.lock", blocking=False) as is_acquired:
            if is_acquired:
                with _start_server(home, port, persistent) as local_access:
                    yield local_access
                return
        time.sleep(0.2)
    yield access


def ensure_password_file(home: Home) -> Path:
    path = create_prefect_directory(home) / "password"
    if not path.exists():
        replace_file(path, f"steward:{secrets.token_urlsafe(18)}\n".encode(), 0o600)
    return path


@contextmanager
def _start_server(home: Home, port: int | None, persistent: bool) -> Iterator[Access]:
    password = ensure_password_file(home).read_text(encoding="utf-8").strip()
    with ExitStack() as stack:
        with _bind_socket(port, persistent) as listener:
            url, descriptor = f"http://{LOOPBACK}:{listener.getsockname()[1]}/api", listener.fileno()
            # This server answers 503 while its SQLite file is busy, so its clients retry more than another's do.
            access = {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": password, "PREFECT_CLIENT_MAX_RETRIES": "5"}
            settings = {
                "PREFECT_SERVER_API_AUTH_STRING": password,
                "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
                "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "5",
                "PREFECT_SERVER_UI_ENABLED": str(persistent),
                "PREFECT_SERVER_UI_API_URL": "/api",
                "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
                "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home.prefect / "ui"),
            }
            function, arguments = f"{__name__}:run_server", (descriptor, persistent)
            child = spawn_prefect_process(home, access | settings, function, arguments, [descriptor])
            connection = stack.enter_context(child)
        if not next(iter_messages(connection), None):
            raise StewardError(f"The Prefect server did not start. See {get_log_path(home)}.")
        yield access


def _bind_socket(port: int | None, persistent: bool) -> socket.socket:
    try:
        return listen_on_loopback(DEFAULT_PORT * persistent if port is None else port)
    except OSError as error:
        if port is None:
            return listen_on_loopback(0)
        raise BadInput(f"Cannot listen on port {port}: {error.strerror}. Give another with --port.") from None


def run_server(connection: Connection, descriptor: int, persistent: bool) -> None:
    """The server process's entry point. Only a `persistent` server runs schedules and triggers."""

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            connection.send(self.started)

    app = create_app(ephemeral=not persistent, final=True)
    config = uvicorn.Config(app, log_level="warning", lifespan="on", timeout_graceful_shutdown=2)
    Server(config).run([socket.socket(fileno=descriptor)])
