"""The cost of one more command in a large world, relative to a world of 10 episodes.

Every episode has 30 facts and two protected sources. Usage: python -m benchmarks.world_scale [--episodes N] [--flat]
"""

import argparse
import itertools
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import STEWARD

SMALL_EPISODE_COUNT = 10
ROUND_COUNT = 5


def write_episode(root: Path, number: int, is_flat: bool) -> Path:
    """Write episode `number` of the world `saga`. Unless `is_flat`, it is the sequel of the one before."""
    directory = inputs.create_workspace(root / f"episode-{number:05}", fact_count=30)
    prose, has_parent = inputs.TextGenerator(f"sources-{number}"), number and not is_flat
    with (directory / "session-charter.md").open("a", encoding="utf-8") as charter:
        charter.write("- World: saga\n" + f"- Parent episode: episode-{number - 1:05}\n" * has_parent)
    with (directory / "continuity-ledger.md").open("a", encoding="utf-8") as ledger:
        ledger.write(
            f"\n## Changed Facts\n\n- F31: {prose.generate_sentence()} Replaces episode-{number - 1:05}:F1\n"
            * bool(number)
        )
        ledger.write("\n## Character States\n\n| Character | Location | Knows |\n| - | - | - |\n")
        ledger.writelines(
            f"| {name} | {prose.generate_word()} | {prose.generate_sentence(6)} |\n"
            for name in ("Ona Vale", "Ivo Marr")
        )
    with (directory / "research/source-ledger.md").open("a", encoding="utf-8") as ledger:
        for source in (2, 3):
            ledger.write(
                f"- S{source}: Rite {number}-{source}\n  - Path: research/{source}.md\n  - Authority: sacred\n"
            )
            # The suffix keeps a source's words out of every story, so that no export is blocked.
            (directory / f"research/{source}.md").write_text(
                prose.generate_text(300).replace(" ", "q "), encoding="utf-8"
            )
    return directory


def time_command(home: Path, *arguments: object) -> tuple[float, float]:
    """Return the wall time and the CPU time of one `steward` process, in seconds."""
    wall_start, usage_before = time.perf_counter(), os.times()
    subprocess.run([STEWARD, *map(str, arguments), "--home", home], check=True, capture_output=True)
    return time.perf_counter() - wall_start, sum(os.times()[2:4]) - sum(usage_before[2:4])


def measure_batches(root: Path, episode_count: int, is_flat: bool) -> tuple[float, float]:
    """Build a world, and return the wall time per episode of the first and of the unchanged `batch`."""
    for number in range(episode_count):
        write_episode(root / "work", number, is_flat)
    first, unchanged = (time_command(root / "home", "batch", root / "work")[0] / episode_count for _ in range(2))
    return first, unchanged


def measure_commands(root: Path, number: int, is_flat: bool) -> dict[str, tuple[float, float]]:
    workspace, home = write_episode(root / "work", number, is_flat), root / "home"
    return {
        "check": time_command(home, "check", workspace),
        "export": time_command(home, "export", workspace),
        "inherit": time_command(home, "inherit", "saga", "--max-words", 3000),
        "prov why": time_command(home, "prov", "why", f"{workspace.name}:F31"),
        "status": time_command(home, "status"),
        "show": time_command(home, "show", workspace.name),
        "recall": time_command(home, "recall", "Where is Ona Vale?"),
        "entity": time_command(home, "entity", "Ona Vale"),
        "history": time_command(home, "history", workspace.name),
        "pending": time_command(home, "link", "--pending"),
    }


def measure_world(directory: Path, large: int, is_flat: bool) -> None:
    print("Episodes without parents" if is_flat else "A chain of sequels")
    small = SMALL_EPISODE_COUNT
    for count in (small, max(large // 10, small + 1), large):
        first, unchanged = measure_batches(directory / str(count), count, is_flat)
        print(f"batch of {count:5}, per episode: first {first * 1e3:.1f} ms, unchanged {unchanged * 1e3:.1f} ms")
    rounds: dict[int, list[dict[str, tuple[float, float]]]] = {small: [], large: []}
    for offset, count in itertools.product(range(ROUND_COUNT), rounds):
        rounds[count].append(measure_commands(directory / str(count), count + offset, is_flat))
    for command in rounds[small][0]:
        (small_wall, small_cpu), (large_wall, large_cpu) = (
            map(statistics.median, zip(*(times[command] for times in rounds[count]), strict=True)) for count in rounds
        )
        print(
            f"{command:9} {small_wall:.3f} s at {small}, {large_wall:.3f} s at {large}: "
            f"{large_wall / small_wall:.2f}x the wall time, {large_cpu / small_cpu:.2f}x the CPU time"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000, help="the size of the large world")
    parser.add_argument("--flat", action="store_true", help="give no episode a parent")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch_directory:
        measure_world(Path(scratch_directory), options.episodes, options.flat)
