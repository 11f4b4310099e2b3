"""Runs `world_scale` for a chain of sequels and for episodes without parents."""

from pathlib import Path

from benchmarks.world_scale import measure_world


def run_benchmark(directory: Path) -> None:
    for is_flat in (False, True):
        measure_world(directory / f"flat-{is_flat}", 1000, is_flat)
