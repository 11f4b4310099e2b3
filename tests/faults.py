"""Breaks an operation at a chosen write, flush or rename, or kills it at a chosen instant, and checks what is left.

`python -m tests.faults 1000` runs the long form of the random kills.
"""

import builtins
import errno
import io
import itertools
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from steward import Archive, StewardError
from tests.support import create_protected_source, create_workspace, snapshot_directory, write_files

OPERATIONS = {
    "export": lambda root: Archive(root / "home").export(root / "tale"),
    "replicate": lambda root: Archive(root / "home").replicate(root / "replica"),
    "withdraw": lambda root: Archive(root / "home").withdraw("gone", by="Ada", reason="Asked.", yes=True),
    "revoke": lambda root: Archive(root / "home").revoke("gone:S1", by="Ada", reason="Asked.", yes=True),
    "restore": lambda root: Archive(root / "restored").restore(root / "replica"),
}
FINISHED, FAILED, CRASHED = 0, 10, 11


class FaultScenario:
    """A home with two episodes, a replica that lacks one of them, and an edit that awaits export."""

    def __init__(self, scratch):
        self.root, self._saved = scratch / "scenario", scratch / "saved"
        archive = Archive(self.root / "home")
        story = {"chapters/chapter-01.md": "The zinnwaldite clock stopped.\n"}
        archive.export(create_workspace(self.root / "gone", {**create_protected_source(), **story}))
        archive.replicate(self.root / "replica")
        archive.export(create_workspace(self.root / "tale"))
        write_files(self.root / "tale", {"chapters/chapter-01.md": "A second kettle.\n"})
        shutil.copytree(self.root, self._saved)
        self.seconds = {}
        for name, operation in OPERATIONS.items():  # This also imports all that a forked child will need.
            operation(self.reset_files())
            self.reset_files()
            started = time.monotonic()
            self.run_operation(name)
            self.seconds[name] = time.monotonic() - started

    def reset_files(self):
        shutil.rmtree(self.root / "restored", ignore_errors=True)
        for name in ("home", "replica"):
            shutil.rmtree(self.root / name)
            shutil.copytree(self._saved / name, self.root / name)
        return self.root

    def run_operation(self, name, before=lambda: None, kill_after=None):
        """Run the operation in a forked process, and give its exit status."""
        if not (pid := os.fork()):
            status = CRASHED
            try:
                before()
                OPERATIONS[name](self.root)
                status = FINISHED
            except StewardError, OSError:
                status = FAILED
            finally:
                os._exit(status)
        if kill_after is not None:
            time.sleep(kill_after)
            os.kill(pid, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def assert_recovery(self, name):
        """The archive is valid as it was left, and the next run finishes the job exactly once."""
        archive = Archive(self.root / "home")
        if name == "restore":
            self.assert_restoration()
            return
        assert archive.audit().ok
        OPERATIONS[name](self.root)
        report = archive.audit()
        assert report.ok and "unvouched" not in [finding.code for finding in report.findings]
        bag_names = sorted(str(bag.relative_to(self.root / "home/bags")) for bag in self.root.glob("home/bags/*/*"))
        assert bag_names == ["gone/v1"] * (name != "withdraw") + ["tale/v1"] + ["tale/v2"] * (name == "export")
        assert archive.status().version_count == len(bag_names)
        assert not [*self.root.glob("*/staging/*")]
        if name == "export":
            assert "second kettle" in (self.root / "home/deliveries/tale/story.md").read_text()
        elif name == "replicate":
            with tempfile.TemporaryDirectory() as scratch:
                restored = Archive(scratch).restore(self.root / "replica")
                assert (restored.version_count, restored.findings) == (2, [])
        elif name == "revoke":
            assert not any(
                b"heron" in content
                for path in ("home", "replica")
                for content, _ in snapshot_directory(self.root / path).values()
            )
            assert "zinnwaldite" in (self.root / "home/deliveries/gone/story.md").read_text()
            assert (self.root / "home/journal.jsonl").read_text().count('"revoked"') == 1
        else:
            files = [
                *snapshot_directory(self.root / "home").values(),
                *snapshot_directory(self.root / "replica").values(),
            ]
            assert not any(b"waldite" in content or b"heron" in content for content, _ in files)
            assert (self.root / "home/journal.jsonl").read_text().count('"withdrawn"') == 1

    def assert_restoration(self):
        """An audit that passes means that the deliveries are there, and the restore can be run again."""
        archive, story = Archive(self.root / "restored"), self.root / "restored/deliveries/gone/story.md"
        assert not (archive.home.journal.exists() and archive.audit().ok) or story.exists()
        assert OPERATIONS["restore"](self.root).version_count == 1
        assert (archive.audit().ok, story.exists()) == (True, True)


def inject_fault(step, kill, reached):
    """In a child: make the `step`th write, flush, rename or deletion fail, or die there. Touches `reached` first."""
    counter, marker = itertools.count(), os.open(reached, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    real_write = os.write

    def wrap_with_fault(function, applies=lambda *args, **kwargs: True):
        def call_hook(*args, **kwargs):
            if applies(*args, **kwargs) and next(counter) == step:
                real_write(marker, b"!")
                if kill:
                    os.kill(os.getpid(), signal.SIGKILL)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return function(*args, **kwargs)

        return call_hook

    for name in ("write", "fsync", "rename", "replace"):
        setattr(os, name, wrap_with_fault(getattr(os, name)))
    os.rmdir = wrap_with_fault(os.rmdir) if kill else os.rmdir
    io.open = builtins.open = wrap_with_fault(io.open, lambda file, mode="r", *_, **__: mode[0] in "wax")


def run_random_kills(scenario, runs, seed):
    """Returns how many of the runs the kill came in time to interrupt."""
    generator, interrupted = random.Random(seed), 0
    for name in itertools.islice(itertools.cycle(OPERATIONS), runs):
        scenario.reset_files()
        status = scenario.run_operation(name, kill_after=generator.uniform(0, scenario.seconds[name]))
        assert status in (FINISHED, -signal.SIGKILL)
        interrupted += status != FINISHED
        scenario.assert_recovery(name)
    return interrupted


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ |= {"STEWARD_CONFIG": f"{directory}/configuration", "STEWARD_AUTO_REPLICATE": "0"}
        scenario, expected_count, killed = FaultScenario(Path(directory).resolve()), int(sys.argv[1]), 0
        while killed < expected_count:
            killed += run_random_kills(scenario, 30, seed=killed)
        print(f"{killed:,} runs were killed midway. Each left a valid archive, and the next run finished the job.")
