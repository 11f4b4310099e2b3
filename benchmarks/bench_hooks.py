"""The latency of the hooks."""

import os
import time
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import (
    PYTHON,
    STEWARD,
    Measurement,
    format_ratios,
    measure_command,
    measure_interleaved,
    print_comparison,
)


def measure_start_hook(label: str) -> None:
    bare, hook = measure_interleaved(
        partial(measure_command, PYTHON, "-c", "pass"), partial(measure_command, STEWARD, "hook", "start", "codex")
    )
    print_comparison(f"hook start, {label}, beside python -c pass", hook, bare, format_ratios(hook, bare))


def run_benchmark(directory: Path) -> None:
    (directory / "empty").mkdir()
    os.chdir(directory / "empty")

    def measure_after_delay(*command: str) -> Measurement:
        time.sleep(1)  # The export that a hook starts must not slow what is timed next.
        return measure_command(*command)

    bare, hook = measure_interleaved(
        partial(measure_after_delay, PYTHON, "-c", "pass"), partial(measure_after_delay, STEWARD, "hook", "run")
    )
    print_comparison("hook run, beside python -c pass", hook, bare, format_ratios(hook, bare))
    measure_start_hook("no workspace")
    measure_command(STEWARD, "export", inputs.create_novel(directory / "project/.storyweaver/novel"))
    os.chdir(directory / "project")
    measure_start_hook("a novel")
    measure_command(STEWARD, "start", "novel:C1", ".storyweaver/sequel")
    measure_start_hook("its new sequel")
