"""`serve`: keeps a Prefect server, the deployments and the watcher running until it is stopped."""

import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from steward.filesystem.locks import acquire_lock
from steward.model.errors import BadInput, StewardError
from steward.operations.discovery import resolve_roots
from steward.orchestration import server
from steward.orchestration.processes import iter_messages
from steward.storage.home import Home


@dataclass(frozen=True)
class ServiceOptions:
    roots: Sequence[Path]
    cron: str
    audit_cron: str
    timezone: str
    quiet_seconds: float
    port: int | None


@dataclass(frozen=True)
class ServerInfo:
    ui: str
    # Only for the home's own server.
    password_file: str | None


def run_service(home: Home, options: ServiceOptions, on_ready: Callable[[ServerInfo], None]) -> None:
    """Return after SIGINT or SIGTERM, when every child process has ended."""
    options, is_local = replace(options, roots=resolve_roots(home, options.roots)), not server.get_environment_access()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if not stack.enter_context(acquire_lock(server.create_prefect_directory(home) / "serve.lock", blocking=False)):
            raise BadInput(f"`steward serve` is already running for {home.root}. Stop that one first.")
        access = stack.enter_context(server.acquire_server(home, options.port, persistent=True))
        function = "steward.orchestration.deployments:serve_deployments"
        connection = stack.enter_context(
            server.spawn_prefect_process(home, access, function, (home, options, is_local))
        )
        for message in iter_messages(connection):
            if isinstance(message, StewardError):
                raise message
            stack.enter_context(server.publish_access(home, access))
            url = urlsplit(message)
            public_url = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
            on_ready(ServerInfo(public_url, str(server.ensure_password_file(home)) if is_local else None))
        raise StewardError(f"Prefect stopped serving. See {server.get_log_path(home)}.")
