"""`bag` and `verify`, beside the bagit library."""

import os
import shlex
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import (
    PYTHON,
    STEWARD,
    Measurement,
    measure_command,
    measure_interleaved,
    print_comparison,
    reset_path,
)

# `python -m bagit --processes 2` never ends: each worker fails to import it as the main module, and is started again.
_BAGIT_COMMAND = (PYTHON, "-c", "import bagit; bagit.main()")
_COPY, _BAGIT, _FLUSH = 'cp -r "$0" "$1"', shlex.join(_BAGIT_COMMAND), 'sync -f "$1"'


def _compare_bagging(directory: Path, source: Path, label: str, is_deleted_each_round: bool) -> None:
    outputs: dict[str, list[Path]] = {}

    def measure_writer(name: str, *command: str) -> Measurement:
        paths = outputs.setdefault(name, [])
        if paths and is_deleted_each_round:
            reset_path(paths[-1])
        paths.append(directory / f"{name}-{len(paths)}")
        return measure_command(*command, source, paths[-1])

    subject, default, like_for_like, copying = measure_interleaved(
        partial(measure_writer, "ours", STEWARD, "bag"),
        partial(measure_writer, "default", "sh", "-c", f'{_COPY} && {_BAGIT} "$1" && {_FLUSH}'),
        partial(measure_writer, "alike", "sh", "-c", f'{_COPY} && {_BAGIT} --sha256 --processes 2 "$1" && {_FLUSH}'),
        partial(measure_writer, "copy", "sh", "-c", f"{_COPY} && {_FLUSH}"),
        rounds=3,
    )
    print_comparison(f"bag, {label}, defaults", subject, default)
    print_comparison(f"bag, {label}, like for like", subject, like_for_like)
    print_comparison(f"bag, {label}, beside cp and sync alone", subject, copying)
    subject, default, like_for_like = measure_interleaved(
        partial(measure_command, STEWARD, "verify", outputs["ours"][-1]),
        partial(measure_command, *_BAGIT_COMMAND, "--validate", outputs["default"][-1]),
        partial(measure_command, *_BAGIT_COMMAND, "--validate", "--processes", "2", outputs["alike"][-1]),
        rounds=3,
    )
    print_comparison(f"verify, {label}, defaults", subject, default)
    print_comparison(f"verify, {label}, like for like", subject, like_for_like)


def run_benchmark(directory: Path) -> None:
    # Deleting 10,000 files can take longer than bagging them, and slows the next run, so small bags stay.
    for label, count, size in (("10,000 small files", 10_000, 4096), ("1 GB", 8, 128 << 20)):
        source = inputs.create_files(directory / str(count) / "source", count, size)
        os.sync()
        _compare_bagging(source.parent, source, label, is_deleted_each_round=size > 1 << 20)
