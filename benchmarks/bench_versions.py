"""The disk space of twenty versions of a workspace with a 20 MB recording."""

import random
from pathlib import Path

from benchmarks import inputs
from steward import Archive


def run_benchmark(directory: Path) -> None:
    archive, workspace = Archive(directory / "home"), inputs.create_workspace(directory / "workspace")
    (workspace / "recording.wav").write_bytes(random.Random(1).randbytes(20_000_000))
    for number in range(20):
        (workspace / "notes.txt").write_text(f"Take {number}.\n")
        archive.export(workspace)
    archive.replicate(directory / "plain replica")
    archive.replicate(directory / "encrypted replica", recipient=archive.keygen(directory / "key").recipient)
    for name in ("home", "plain replica", "encrypted replica"):
        sizes = {status.st_ino: status.st_blocks * 512 for status in map(Path.stat, (directory / name).rglob("*"))}
        print(f"20 versions with a 20 MB recording, {name}: {sum(sizes.values()) / 1e6:.1f} MB", flush=True)
