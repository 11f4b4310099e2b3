"""Updates the known replicas in a detached process, so that an export does not wait for them."""

import os
import sys
from pathlib import Path

from steward.filesystem.locks import acquire_lock
from steward.orchestration.detached import start_detached_module
from steward.storage.home import Home
lazy from steward.operations.replication import update_replicas
lazy from steward.storage.replica_state import measure_replica_lag


def start_replica_update(home: Home) -> None:
    is_enabled = home.replicas.exists() and os.environ.get("STEWARD_AUTO_REPLICATE") != "0"
    if is_enabled and any(lag.owned and (lag.events_behind or lag.error) for lag in measure_replica_lag(home)):
        start_detached_module(__name__, home.root)


def run_replica_update(home: Home) -> None:
    """At most one process waits behind a running update. It reads the journal later, so the others can exit."""
    with acquire_lock(home.root / "replicas-queue.lock", blocking=False) as is_first:
        if not is_first or not home.journal.exists():
            return
        with home.acquire_replica_lock():
            pass
    update_replicas(home)


if __name__ == "__main__":
    run_replica_update(Home(Path(sys.argv[1])))
