"""Runs a function in a process of its own, which never outlives its caller.

Prefect reads its settings once, at import, and logs to the terminal. In a child it gets an environment made for
it and a log file, and the caller's profile, output and start-up time are unaffected.
"""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

_GRACE_SECONDS = 20
_MAX_LOG_BYTES = 5_000_000


@contextmanager
def spawn_process(
    function: str,
    arguments: Sequence[Any],
    environment: Mapping[str, str],
    log_path: Path,
    pass_fds: Sequence[int] = (),
) -> Iterator[Connection]:
    """Call `module:name(connection, *arguments)`, and yield the other end. `pass_fds` lists descriptors to pass on."""
    parent_end, child_end = Pipe()
    is_oversized = log_path.exists() and log_path.stat().st_size > _MAX_LOG_BYTES
    with child_end, log_path.open("wb" if is_oversized else "ab") as output:
        # In a session of its own, Ctrl-C reaches only the caller, which then stops its children in order.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(child_end.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=log_path.parent,
            env=environment,
            pass_fds=(child_end.fileno(), *pass_fds),
            start_new_session=True,
        )
    try:
        parent_end.send((function, arguments))
        yield parent_end
    finally:
        parent_end.close()
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(_GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def iter_messages(connection: Connection) -> Iterator[Any]:
    """Yield each message until the other end closes."""
    with suppress(EOFError, ConnectionError):
        while True:
            yield connection.recv()


def _exit_on_disconnect(connection: Connection) -> None:
    list(iter_messages(connection))
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def _run_child() -> None:
    # Registered first, so that it runs last: after Prefect has sent what it queued.
    atexit.register(os.killpg, 0, signal.SIGKILL)
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    function, arguments = connection.recv()
    threading.Thread(target=_exit_on_disconnect, args=(connection,), daemon=True).start()
    resolve_name(function)(connection, *arguments)


if __name__ == "__main__":
    _run_child()
