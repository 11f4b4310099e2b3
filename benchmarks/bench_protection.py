"""A novel with ten protected sources of 10,000 words each, beside the same novel with none."""

import shutil
from pathlib import Path

from benchmarks.inputs import TextGenerator, create_novel
from benchmarks.timing import format_ratios, measure_export, measure_interleaved, print_comparison


def run_benchmark(directory: Path) -> None:
    plain = create_novel(directory / "plain/novel")
    protected = shutil.copytree(plain, directory / "protected/novel")
    with (protected / "research/source-ledger.md").open("a", encoding="utf-8") as ledger:
        for number in range(2, 12):
            ledger.write(f"- S{number}: Telling {number}\n  - Path: research/{number}.md\n  - Authority: sacred\n")
            (protected / f"research/{number}.md").write_text(
                TextGenerator(number).generate_text(10_000), encoding="utf-8"
            )
    subject, baseline = measure_interleaved(
        lambda: measure_export(directory, protected), lambda: measure_export(directory, plain)
    )
    print_comparison(
        "export of a novel with 10 protected sources, and none", subject, baseline, format_ratios(subject, baseline)
    )
