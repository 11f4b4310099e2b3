"""Commands on a home of 10,000 episodes, beside one of 10."""

import itertools
import os
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import (
    STEWARD,
    format_ratios,
    measure_command,
    measure_interleaved,
    print_comparison,
)


def run_benchmark(directory: Path) -> None:
    homes = [directory / "home-10000", directory / "home-10"]
    for home, count in zip(homes, (10_000, 10), strict=True):
        measure_command(STEWARD, "batch", inputs.create_backlog(directory / f"backlog-{count}", count), "--home", home)
    os.sync()
    numbers = itertools.count()
    commands = {
        "recall": lambda: ["recall"],
        "recall of a rare word": lambda: ["recall", inputs.SYLLABLES[40] + inputs.SYLLABLES[80]],
        "recall of the two commonest words": lambda: ["recall", *inputs.SYLLABLES[1:3]],
        "recall of a question": lambda: ["recall", "Where is", inputs.TextGenerator(1).generate_sentence(6)],
        "export": lambda: ["export", inputs.create_workspace(directory / f"new-{next(numbers)}")],
        "check": lambda: ["check", directory / "new-0"],
        "show": lambda: ["show", "tale-00005"],
        "inherit": lambda: ["inherit", "tale-00005"],
        "lineage": lambda: ["lineage", "tale-00005"],
        "history": lambda: ["history", "tale-00005"],
        "status": lambda: ["status"],
        "prov why": lambda: ["prov", "why", "tale-00005:F1"],
        "link --pending": lambda: ["link", "--pending"],
        "correct": lambda: ["correct", "tale-00006:F1", "--text", f"It is day {next(numbers)}.", "--by", "bench"],
        "deliver": lambda: ["deliver", "tale-00005", "--to", directory / f"bundle-{next(numbers)}"],
        "commissions claim": lambda: ["commissions", "claim", "--by", "bench"],
    }
    for name, command in commands.items():
        large, small = measure_interleaved(
            *(lambda h=h, c=command: measure_command(STEWARD, *c(), "--home", h) for h in homes), rounds=5
        )
        print_comparison(f"{name}, 10,000 episodes beside 10", large, small, format_ratios(large, small))
