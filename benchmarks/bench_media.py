"""The export of a workspace with 4 GB of audio."""

import itertools
import os
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import (
    measure_export,
    print_comparison,
)


def run_benchmark(directory: Path) -> None:
    without = measure_export(directory, novel := inputs.create_novel(directory / "novel"))
    (novel / "reading.wav").write_bytes(os.urandom(1024))
    tiny = measure_export(directory, novel)
    with (novel / "reading.wav").open("wb") as audio:
        audio.writelines(itertools.repeat(os.urandom(1 << 20), 4096))
    subject = measure_export(directory, novel)
    for label, baseline in (("none", without), ("1 kB of it", tiny)):
        print_comparison(
            f"export with 4 GB of audio, beside {label}",
            subject,
            baseline,
            f"{subject.megabytes - baseline.megabytes:+.0f} MB",
        )
