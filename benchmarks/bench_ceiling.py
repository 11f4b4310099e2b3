"""The serial share of a batch, which more workers cannot reduce."""

import time
from pathlib import Path

from benchmarks import inputs
from steward.operations.batch import export_batch
from steward.operations.preparation import prepare_unattended
from steward.storage.home import Home


def run_benchmark(directory: Path) -> None:
    prepare_seconds = 0.0

    def replay_prepared(home, workspaces):
        nonlocal prepare_seconds
        start_time = time.perf_counter()
        prepared = prepare_unattended(home, workspaces)
        prepare_seconds += time.perf_counter() - start_time
        return iter(prepared)

    backlog, start_time = inputs.create_backlog(directory / "backlog", 1000), time.perf_counter()
    assert not export_batch(Home(directory / "home"), [backlog], replay_prepared).exit_status
    serial = time.perf_counter() - start_time - prepare_seconds
    print(f"batch of 1,000 in one process: preparing {prepare_seconds:.1f} s; finding and committing {serial:.1f} s")
    print(f"ceiling: {1000 / serial:.0f} workspaces a second")
