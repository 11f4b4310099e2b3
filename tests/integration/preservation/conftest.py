"""Fixtures for the preservation tests: a populated archive, an age key and an S3 server on loopback."""

import hashlib
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import boto3
import pyrage
import pytest
from moto.server import ThreadedMotoServer

from tests.support import (
    create_protected_source,
    create_workspace,
    snapshot_directory,
    wait_until,
    write_files,
)

STORY = "Marguerite wound the zinnwaldite clock eleven times before the ferry came in"


@pytest.fixture(scope="session")
def moto_url():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture(scope="session")
def seaweedfs_url(tmp_path_factory):
    if not (weed := shutil.which("weed") or shutil.which("weed", path=Path(sys.executable).parent)):
        pytest.skip("SeaweedFS is not installed.")
    directory = tmp_path_factory.mktemp("seaweedfs")
    with ExitStack() as stack:
        names = [
            f"{service}.port{suffix}" for service in ("master", "volume", "filer", "s3") for suffix in ("", ".grpc")
        ]
        ports = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}
    options = "-s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.port.iceberg=0 -master.telemetry=false -volume.max=999"
    command = [weed, "server", f"-dir={directory}", *options.split(), *(f"-{n}={port}" for n, port in ports.items())]
    environment = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "HOME": str(directory)}
    with subprocess.Popen(command, cwd=directory, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(ports["s3.port"]))
            yield f"http://127.0.0.1:{ports['s3.port']}"
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as client:
        return not client.connect_ex(("127.0.0.1", port))


@pytest.fixture(params=["moto", "seaweedfs"])
def s3_server(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def bucket(s3_server, monkeypatch, tmp_path):
    return create_bucket(s3_server, monkeypatch, tmp_path)


def create_bucket(s3_server, monkeypatch, tmp_path):
    """A new bucket that keeps the versions of deleted objects."""
    settings = {"ENDPOINT_URL": s3_server, "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}
    for name, value in {**settings, "DEFAULT_REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    s3_bucket = boto3.Session().resource("s3").create_bucket(Bucket=hashlib.sha1(bytes(tmp_path)).hexdigest())
    s3_bucket.Versioning().enable()
    return s3_bucket


@pytest.fixture
def key(tmp_path, monkeypatch):
    identity = pyrage.x25519.Identity.generate()
    monkeypatch.setenv("STEWARD_AGE_IDENTITY", str(write_files(tmp_path, {"key": f"{identity}\n"}) / "key"))
    return identity


@pytest.fixture(params=["directory", "moto", "seaweedfs"])
def replica(request, tmp_path, key, monkeypatch):
    """The arguments of `replicate`, and a function that gives every stored byte, decrypted."""
    if request.param == "directory":
        return {"url": tmp_path / "replica"}, lambda: read_all_bytes(tmp_path / "replica")
    s3_bucket = create_bucket(request.getfixturevalue(f"{request.param}_url"), monkeypatch, tmp_path)

    def read_stored_bytes():
        bodies = {(v.key, v.get()["Body"].read()) for v in s3_bucket.object_versions.all() if v.size is not None}
        return b"".join(pyrage.decrypt(body, [key]) if name.endswith(".age") else body for name, body in bodies)

    return {"url": f"s3://{s3_bucket.name}/stories", "recipient": str(key.to_public())}, read_stored_bytes


@pytest.fixture
def populated_archive(archive, tmp_path):
    """An archive of `tale`, in two versions and with a sacred source, and the plain episode `other`."""
    tale = create_workspace(
        tmp_path / "tale", {**create_protected_source(), "chapters/chapter-01.md": f"# One\n\n{STORY}.\n"}
    )
    archive.export(tale)
    archive.export(write_files(tale, {"continuity-ledger.md": "## Facts\n\n- F1: The zinnwaldite clock is slow.\n"}))
    archive.export(create_workspace(tmp_path / "other"))
    return archive


def read_all_bytes(directory):
    return b"".join(content for content, _ in snapshot_directory(directory).values())


def list_faults(report):
    return sorted({(found.code, found.file) for found in report.findings if found.severity == "blocker"})
