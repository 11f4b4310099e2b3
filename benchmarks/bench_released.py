"""Everyday commands, beside the installation of an earlier release whose `steward` executable STEWARD_RELEASED names.

NOVEL_WORKSPACE may name a real workspace to use in place of the generated novel.
"""

import itertools
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import STEWARD, Measurement, measure_command, measure_interleaved, print_comparison, reset_path


def compare_with_release(label: str, measure_version: Callable[[str, str], Measurement], rounds: int = 9) -> None:
    """`measure_version` takes an executable and a name for its home."""
    contenders = (
        partial(measure_version, STEWARD, "current"),
        partial(measure_version, os.environ["STEWARD_RELEASED"], "released"),
    )
    print_comparison(f"{label}, beside the release", *measure_interleaved(*contenders, rounds=rounds))


def run_benchmark(directory: Path) -> None:
    if not os.environ.get("STEWARD_RELEASED"):
        print("Skipped: set STEWARD_RELEASED to the `steward` executable of an earlier release.")
        return

    def measure_version(executable: str, name: str, *arguments: object, is_first: bool = False) -> Measurement:
        home = reset_path(directory / name) if is_first else directory / name
        return measure_command(executable, *arguments, "--home", home)

    def compare_versions(label: str, *arguments: object, is_first: bool = False, rounds: int = 9) -> None:
        compare_with_release(
            label, lambda *contender: measure_version(*contender, *arguments, is_first=is_first), rounds
        )

    novel = inputs.create_or_copy_novel(directory / "novel")
    export = "export", novel, "--id", "novel", "--world", "novel"
    compare_versions("first export of a novel", *export, is_first=True)
    compare_versions("export with nothing changed", *export)
    compare_versions("inherit", "inherit", "novel")
    compare_versions("show", "show", "novel")
    compare_versions(
        "cold lexical recall", "recall", *(novel / "continuity-ledger.md").read_text("utf-8").split()[-4:-1]
    )

    chapter, numbers = min(novel.glob("chapters/*.md")), itertools.count()

    def export_edited(executable: str, name: str) -> Measurement:
        with chapter.open("a", encoding="utf-8") as file:
            file.write(f"\nThe bell rang {next(numbers)} times.\n")
        os.sync()
        return measure_version(executable, name, *export)

    media = inputs.create_files(novel / "media", 8, 1 << 27)
    compare_versions("first export with 1 GB of media", *export, is_first=True, rounds=1)
    compare_with_release("one chapter changed, with that media", export_edited, rounds=3)
    reset_path(media)

    backlog = inputs.create_backlog(directory / "backlog", 1000)
    compare_versions("first batch of 1,000", "batch", backlog, is_first=True, rounds=1)
    compare_versions("second batch of 1,000", "batch", backlog, rounds=3)
