"""The export of a novel, beside a plain Prefect script."""

import os
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import (
    PYTHON,
    STEWARD,
    format_ratios,
    measure_command,
    measure_export,
    measure_interleaved,
    print_comparison,
    reset_path,
)


def run_benchmark(directory: Path) -> None:
    novel = inputs.create_novel(directory / "novel")
    api_script = "import steward, sys; assert steward.export(sys.argv[1], home=sys.argv[2]).version"
    subject, api, importing = measure_interleaved(
        partial(measure_export, directory, novel),
        lambda: measure_command(PYTHON, "-c", api_script, novel, reset_path(directory / "home")),
        partial(measure_command, PYTHON, "-c", "from prefect import flow"),
        rounds=7,
    )
    print_comparison(
        "export of a novel, beside importing Prefect", subject, importing, format_ratios(subject, importing)
    )
    print_comparison("the same through the Python API", api, importing, format_ratios(api, importing))
    subject, flow, plain = measure_interleaved(
        partial(measure_export, directory, novel),
        # Both Prefect databases last from round to round, so the median leaves out their creation.
        lambda: measure_command(
            STEWARD, "export", novel, "--prefect", "--home", directory / "persistent", "--id", os.urandom(4).hex()
        ),
        lambda: measure_command(
            PYTHON, Path(__file__).with_name("plain_pipeline.py"), novel, reset_path(directory / "plain")
        ),
        rounds=3,
    )
    print_comparison("export of a novel, beside a plain Prefect script", subject, plain)
    print_comparison("the same with --prefect", flow, plain)
