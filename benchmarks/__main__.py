"""`make bench`, or `make bench ONLY="export batch"`. It needs 12 GB of scratch space.

The benchmark NAME is `run_benchmark(directory)` in the module `bench_NAME`.
"""

import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path


def run_in_scratch_directory(name: str) -> None:
    with tempfile.TemporaryDirectory() as directory:
        for variable in [variable for variable in os.environ if variable.startswith(("PREFECT_", "COAIA_"))]:
            del os.environ[variable]
        os.environ.update(STEWARD_HOME=f"{directory}/home", PREFECT_HOME=f"{directory}/prefect", DO_NOT_TRACK="1")
        os.environ.update(PREFECT_SERVER_ANALYTICS_ENABLED="false")
        import_module(f"benchmarks.bench_{name}").run_benchmark(Path(directory))


if __name__ == "__main__":
    modules = sorted(Path(__file__).parent.glob("bench_*.py"))
    if len(names := sys.argv[1:] or [path.stem.removeprefix("bench_") for path in modules]) == 1:
        run_in_scratch_directory(*names)
    else:  # Each runs in a new process, because a child's peak memory starts from its parent's.
        for name in names:
            subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
