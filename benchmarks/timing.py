"""Times whole processes, interleaving the contenders so that a slow period affects all of them."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

STEWARD = str(Path(sys.executable).with_name("steward"))
PYTHON = sys.executable


class Measurement(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"


def measure_command(*command: object, allowed_status: int = 0) -> Measurement:
    """Run `command`. A nonzero exit status stops the benchmark, because a failed command would appear fast."""
    start_time = time.perf_counter()
    devnull = subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdin=devnull, stdout=devnull, stderr=devnull)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, allowed_status):
        raise SystemExit(f"{' '.join(map(str, command))} ended with status {process.returncode}.")
    return Measurement(time.perf_counter() - start_time, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def measure_interleaved(*contenders: Callable[[], Measurement], rounds: int = 5) -> list[Measurement]:
    """Return each contender's median. The order rotates, because earlier writes slow later ones."""
    measurements: list[list[Measurement]] = [[] for _ in contenders]
    for first in range(rounds):
        for index in range(first, first + len(contenders)):
            measurements[index % len(contenders)].append(contenders[index % len(contenders)]())
    return [Measurement(*map(statistics.median, zip(*samples, strict=True))) for samples in measurements]


def reset_path(path: Path) -> Path:
    """Remove the directory `path` and flush pending writes."""
    shutil.rmtree(path, ignore_errors=True)
    os.sync()
    return path


def print_comparison(label: str, subject: Measurement, baseline: Measurement, comparison: str = "") -> None:
    comparison = comparison or f"{baseline.seconds / subject.seconds:.2f}x as fast"
    print(f"{label:58} {subject!s:>19}  beside {baseline!s:>19}  {comparison}", flush=True)


def format_ratios(subject: Measurement, baseline: Measurement) -> str:
    return (
        f"{subject.seconds / baseline.seconds:.2f}x the time, {subject.megabytes / baseline.megabytes:.2f}x the memory"
    )


def measure_export(directory: Path, workspace: Path, *options: str) -> Measurement:
    return measure_command(STEWARD, "export", workspace, "--home", reset_path(directory / "home"), *options)
