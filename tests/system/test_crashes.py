"""A crash at any instant loses nothing."""

import itertools
import json
import os
import signal
import subprocess
from functools import partial

import pytest

from tests.faults import FAILED, FINISHED, OPERATIONS, FaultScenario, inject_fault, run_random_kills
from tests.support import STEWARD, create_workspace

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    return FaultScenario(tmp_path_factory.mktemp("faults").resolve())


@pytest.mark.parametrize("kill", [False, True], ids=["full disk", "killed"])
@pytest.mark.parametrize("name", OPERATIONS)
def test_a_fault_at_each_write_flush_and_rename(scenario, tmp_path, name, kill):
    """Wherever it breaks, the audit is clean and the next run finishes the job, once."""
    reached = tmp_path / "reached"
    for step in itertools.count():
        scenario.reset_files()
        status = scenario.run_operation(name, partial(inject_fault, step, kill, reached))
        if not reached.read_bytes():
            break
        assert status in ([-signal.SIGKILL] if kill else [FAILED, FINISHED]), step
        scenario.assert_recovery(name)
    assert (status, step > 10) == (FINISHED, True)


def test_kills_at_random_instants(scenario):
    """The short form of `python -m tests.faults 1000`."""
    assert run_random_kills(scenario, 24, seed=1) > 0


def test_a_torn_last_line_is_survived(archive, home, tmp_path):
    """It was never committed, so the next line takes its place."""
    archive.export(create_workspace(tmp_path / "one"))
    with (home / "journal.jsonl").open("ab") as journal:
        journal.write(b'{"event": "archived", "epi')
    assert archive.export(create_workspace(tmp_path / "two")).status == "archived"
    assert (archive.audit().ok, archive.status().episode_count) == (True, 2)


def test_six_exports_at_once_give_one_version(archive, home, sample):
    """One archives, and the others find it unchanged."""
    command = [STEWARD, "export", sample("inwe-village"), "--json", "--home", home]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(6)]
    statuses = sorted(json.loads(process.communicate()[0])["status"] for process in running)
    assert statuses == ["archived"] + ["unchanged"] * 5
    assert (os.listdir(home / "bags/inwe-village"), archive.audit().ok) == (["v1"], True)
