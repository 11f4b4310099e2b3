"""Flows, on a real Prefect server that `steward serve` starts. The tests share it, and the last one stops it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest
lazy from distributed import LocalCluster

from steward import Archive
from tests.support import (
    CLOSED,
    EXAMPLES,
    ROOT,
    SECRET,
    STEWARD,
    UNREADABLE_SECRET_CHAPTER,
    WORKSPACES,
    create_protected_source,
    create_workspace,
    get_finding_codes,
    read_bag_files,
    run_json,
    run_steward,
    wait_until,
    write_files,
)

CLOCK = {"SOURCE_DATE_EPOCH": "1770000000"}


class RetryTransport(httpx.HTTPTransport):
    """Retries on status 503, as Prefect's own client does. The server answers so while its SQLite file is busy."""

    def handle_request(self, request):
        def send_request():
            response = super(RetryTransport, self).handle_request(request)
            response.read()
            return response.status_code != httpx.codes.SERVICE_UNAVAILABLE and response

        return wait_until(send_request)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    directory = tmp_path_factory.mktemp("service").resolve()
    create_workspace(directory / "stories/closed-meanwhile")
    options = ["--json", "--port", "0", "--quiet-seconds", "0.5", "--cron", "0 0 1 1 *", "--audit-cron", "* * * * *"]
    with (directory / "out").open("w") as out, (directory / "err").open("w") as err:
        command = [STEWARD, "serve", directory / "stories", "--home", directory / "home", *options]
        process = subprocess.Popen(command, stdout=out, stderr=err, env={**os.environ, "HOME": str(directory)})
    wait_until(lambda: (directory / "out").read_text().endswith("}\n") or process.poll() is not None)
    assert process.poll() is None, (directory / "err").read_text()
    server_info = json.loads((directory / "out").read_text())
    password, url = Path(server_info["password_file"]).read_text().strip(), f"{server_info['ui']}/api"
    credentials = tuple(password.split(":"))
    with httpx.Client(base_url=url, auth=credentials, transport=RetryTransport(), trust_env=False, timeout=60) as api:
        access = {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": password}
        yield SimpleNamespace(directory=directory, home=directory / "home", process=process, api=api, access=access)
    process.terminate()
    process.wait()


def list_resources(service, kind, **filters):
    return service.api.post(f"/{kind}/filter", json=filters).raise_for_status().json()


def list_finished_runs(service, name):
    final_states = {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}
    return list_resources(service, "flow_runs", flow_runs={"name": {"any_": [name]}, "state": final_states})


def test_closing_a_workspace_leads_to_a_completed_run_and_one_bag(service):
    """So does one that closed before `serve` started. The run's artifact is its receipt."""
    tale = create_workspace(service.directory / "stories/tale", {"state.md": CLOSED.replace("closed", "draft", 1)})
    write_files(tale, {"state.md": CLOSED})
    for name in ("closed-meanwhile", "tale"):
        (flow_run,) = wait_until(lambda name=name: list_finished_runs(service, f"export {name}"))
        assert (flow_run["state_name"], os.listdir(service.home / "bags" / name)) == ("Completed", ["v1"])
    filters = {"flow_runs": {"id": {"any_": [flow_run["id"]]}}}
    assert "**Episode:** tale" in list_resources(service, "artifacts", **filters)[0]["data"]


def test_server_refuses_requests_without_the_password(service):
    assert httpx.post(f"{service.access['PREFECT_API_URL']}/flows/filter", trust_env=False).status_code == 401


def test_failed_write_is_retried_and_shown_on_its_step(service, tmp_path):
    """The UI shows which step of which episode failed, how often it ran, and how long the earlier steps took."""
    home = write_files(tmp_path / "home", {"staging": "A file in place of the directory."})
    assert (
        run_steward(
            home, "export", create_workspace(tmp_path / "unwritable"), "--prefect", env=service.access
        ).returncode
        == 1
    )
    (flow_run,) = list_finished_runs(service, "export unwritable")
    filters = {"flow_runs": {"id": {"any_": [flow_run["id"]]}}, "sort": "EXPECTED_START_TIME_ASC"}
    wait_until(lambda: "FAILED" in [task["state_type"] for task in list_resources(service, "task_runs", **filters)])
    *completed, failed = list_resources(service, "task_runs", **filters)
    assert (failed["name"], failed["run_count"]) == ("package unwritable", 3)
    assert completed and all(task["state_type"] == "COMPLETED" and task["total_run_time"] > 0 for task in completed)


def test_a_flow_and_a_direct_export_give_the_same_bags(service, tmp_path):
    """Byte for byte, given the same clock."""
    for workspace in (EXAMPLES / "inwe-village", WORKSPACES / "salt-ledger-1"):
        run_json(tmp_path / "direct", "export", workspace, env=CLOCK)
        process = run_steward(tmp_path / "flow", "export", workspace, "--prefect", env=CLOCK | service.access)
        assert (process.returncode, process.stderr) == (0, "")
        assert list_finished_runs(service, f"export {workspace.name}")
    assert read_bag_files(tmp_path / "flow") == read_bag_files(tmp_path / "direct") != {}


def test_blocked_and_failed_runs_leave_no_protected_text_on_the_server(service, tmp_path):
    """While `serve` runs, a plain export is a flow run. Blocked is a state of its own, and is not retried."""
    quoting = create_workspace(tmp_path / "quoting", {**create_protected_source(), "chapters/chapter-01.md": SECRET})
    failing = create_workspace(tmp_path / "failing", UNREADABLE_SECRET_CHAPTER)
    assert run_json(service.home, "export", quoting, status=3)["status"] == "blocked"
    assert "is not UTF-8" in run_json(service.home, "export", failing, status=2)["error"]
    for name, state in (("quoting", "Blocked"), ("failing", "Failed")):
        (flow_run,) = list_finished_runs(service, f"export {name}")
        assert (flow_run["state_name"], flow_run["run_count"]) == (state, 1)
    filters = {"flow_runs": {"id": {"any_": [flow_run["id"]]}}, "task_runs": {"state": {"type": {"any_": ["FAILED"]}}}}
    (task,) = wait_until(lambda: list_resources(service, "task_runs", **filters))
    assert task["run_count"] == 1
    stored = b"".join(path.read_bytes() for path in (service.home / "prefect").glob("prefect.*"))
    assert (b"export failing" in stored, b"heron" in stored) == (True, False)


def test_a_dask_batch_gives_the_same_archive_though_a_worker_is_killed(service, tmp_path):
    """The cluster is only another executor for the steps before the commit."""
    for number in range(40):
        create_workspace(tmp_path / f"stories/tale-{number:02}")
    run_json(tmp_path / "plain", "batch", tmp_path / "stories", env=CLOCK)
    env = {**CLOCK, "DO_NOT_TRACK": "1", "PREFECT_HOME": str(tmp_path / "prefect")}
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50, "env": env}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        command = [STEWARD, "batch", tmp_path / "stories", "--dask", cluster.scheduler_address]
        batch = subprocess.Popen([*command, "--home", tmp_path / "dask"], env={**os.environ, **CLOCK, **service.access})
        wait_until(lambda: len([*tmp_path.glob("dask/staging/*")]) > 1 or batch.poll() is not None)
        assert not (tmp_path / "dask/bags").exists()
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert batch.wait() == 0
    assert read_bag_files(tmp_path / "dask") == read_bag_files(tmp_path / "plain")
    assert (tmp_path / "dask/journal.jsonl").read_bytes() == (tmp_path / "plain/journal.jsonl").read_bytes()
    assert not [*tmp_path.glob("dask/staging/*")]
    wait_until(lambda: list_resources(service, "task_runs", task_runs={"name": {"any_": ["prepare tale-15"]}}))


def run_prefect(service, directory, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("STEWARD_")}
    environment |= {**service.access, "DO_NOT_TRACK": "1", "PREFECT_HOME": str(directory / "prefect"), **variables}
    program = Path(sys.executable).with_name("prefect")
    return subprocess.run([program, *arguments], env=environment, cwd=directory, capture_output=True, text=True)


def deploy_pool(service, directory, **variables):
    """Deploy `flows/prefect.yaml` by the steps in the manual."""
    shutil.copytree(ROOT / "flows", directory / "flows")
    if not list_resources(service, "work_pools"):
        service.api.post("/work_pools/", json={"name": "steward", "type": "process"}).raise_for_status()
    arguments = ("--no-prompt", "deploy", "--all", "--prefect-file", "flows/prefect.yaml")
    return run_prefect(service, directory, *arguments, **variables)


def test_the_flows_deploy_to_a_process_work_pool_and_run(service, tmp_path):
    create_workspace(tmp_path / "backlog/pooled")
    process = deploy_pool(service, tmp_path, STEWARD_HOME=f"{tmp_path}/home", STEWARD_ROOT=f"{tmp_path}/backlog")
    assert process.returncode == 0, process.stdout + process.stderr
    deployment = service.api.get("/deployments/name/export-batch/pool").raise_for_status().json()
    service.api.post(f"/deployments/{deployment['id']}/create_flow_run", json={}).raise_for_status()
    assert run_prefect(service, tmp_path, "worker", "start", "--pool", "steward", "--run-once").returncode == 0
    assert list_finished_runs(service, "batch backlog")[0]["state_name"] == "Completed"
    assert Archive(tmp_path / "home").status().episode_count == 1


def test_pool_exports_only_on_events_for_its_own_home(service, tmp_path):
    assert deploy_pool(service, tmp_path, STEWARD_HOME=f"{tmp_path}/home", STEWARD_ROOT=str(tmp_path)).returncode == 0
    for name in ("other-home", "home"):
        resource = {"prefect.resource.id": f"storyweaver.workspace.{name}", "steward.home": f"{tmp_path}/{name}"}
        event = {"event": "storyweaver.session.closed", "id": str(uuid.uuid4()), "resource": resource}
        event |= {"occurred": datetime.now(UTC).isoformat(), "payload": {"workspace": f"{tmp_path}/of-{name}"}}
        service.api.post("/events", json=[event]).raise_for_status()
    deployment = service.api.get("/deployments/name/export-session/pool").raise_for_status().json()
    runs = wait_until(lambda: list_resources(service, "flow_runs", deployments={"id": {"any_": [deployment["id"]]}}))
    assert [run["parameters"]["workspace"] for run in runs] == [f"{tmp_path}/of-home"]


def test_pool_with_unset_root_is_not_deployed(service, tmp_path):
    """An empty root would be a batch over the worker's current directory, which is /."""
    assert deploy_pool(service, tmp_path, STEWARD_HOME=f"{tmp_path}/home").returncode != 0
    assert [""] not in [deployment["parameters"].get("roots") for deployment in list_resources(service, "deployments")]


def test_a_schedule_fires(service):
    """The audit runs on its own schedule, and records its result."""
    assert wait_until(lambda: list_finished_runs(service, "audit"))[0]["state_name"] == "Completed"
    assert wait_until(lambda: Archive(service.home).status().last_audit)["ok"]


def test_ctrl_c_leaves_no_process_and_exports_then_go_direct(service, tmp_path):
    """Nothing of Prefect's was printed, the user's profile was not touched, and a hook still archives."""
    children = psutil.Process(service.process.pid).children(recursive=True)
    service.process.send_signal(signal.SIGINT)
    assert (service.process.wait(60), len(children) >= 2) == (0, True)
    assert [p for p in psutil.wait_procs(children, timeout=2)[1] if p.status() != psutil.STATUS_ZOMBIE] == []
    assert (service.directory / "err").read_text() == "Starting Prefect. This takes some seconds.\n"
    assert not (service.directory / ".prefect").exists()
    run_steward(service.home, "hook", "run", input=json.dumps({"cwd": str(create_workspace(tmp_path / "hooked"))}))
    wait_until((service.home / "deliveries/hooked").exists)


def test_an_export_goes_direct_when_its_server_is_down(home, tmp_path, monkeypatch):
    """The receipt says so."""
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{closed_socket.getsockname()[1]}/api")
        receipt = Archive(home).export(create_workspace(tmp_path / "tale"), prefect=True)
    assert (receipt.status, get_finding_codes(receipt.findings, "warning")) == ("archived", ["no-server"])
