"""A pool of worker processes on this machine, which end with their parent."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

# Like `map`, but a result is None if its worker was lost, or if the work is too small for a worker.
type WorkMapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]


@contextmanager
def start_workers(task_count: int) -> Iterator[WorkMapper]:
    # Forking spares each worker its imports, but is safe only while there is one thread, native ones included.
    method = "fork" if sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1 else "spawn"
    worker_count = min(os.process_cpu_count() or 1, max(task_count, 1))
    pool = ProcessPoolExecutor(worker_count, multiprocessing.get_context(method), _exit_with_parent)

    def map_work[T, R](work: Callable[[T], R], inputs: Sequence[T]) -> Iterator[R | None]:
        result_count = 0
        with suppress(BrokenExecutor):
            if len(inputs) > (1 if method == "fork" else 8):
                for result in pool.map(work, inputs, chunksize=1 + len(inputs) // 128):
                    result_count += 1
                    yield result
        yield from [None] * (len(inputs) - result_count)

    try:
        if method == "fork" and task_count > 1:
            pool.submit(int).result()  # Forks now, so that no worker inherits a lock or a progress bar's thread.
        yield map_work
    finally:
        pool.shutdown(cancel_futures=True)


def _exit_with_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does."""

    def wait_for_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_for_parent, daemon=True).start()
