"""Starts a process that outlives its caller."""

import sys
lazy import subprocess

from steward.storage.home import PathLike


def start_detached_module(module: str, *arguments: PathLike) -> None:
    subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
