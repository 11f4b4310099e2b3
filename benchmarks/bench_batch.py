"""A batch of 1,000 workspaces, beside single exports."""

from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import STEWARD, Measurement, measure_command, print_comparison


def run_benchmark(directory: Path) -> None:
    backlog = inputs.create_backlog(directory / "backlog", 1000)
    batch = measure_command(STEWARD, "batch", backlog, "--home", directory / "batched")
    sample = sorted(backlog.iterdir())[:20]
    singles = [measure_command(STEWARD, "export", workspace, "--home", directory / "singly") for workspace in sample]
    single = Measurement(
        sum(measurement.seconds for measurement in singles) / len(sample) * 1000, singles[-1].megabytes
    )
    print_comparison("batch of 1,000, beside 50 times 20 single exports", batch, single)
    print_comparison(
        "the same batch again, beside the first",
        measure_command(STEWARD, "batch", backlog, "--home", directory / "batched"),
        batch,
    )
