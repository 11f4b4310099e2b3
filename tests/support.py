"""Shared test helpers: sample workspaces, the installed command, and directory snapshots."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
WORKSPACES = ROOT / "tests/fixtures/workspaces"
STEWARD = str(Path(sys.executable).with_name("steward"))

CLOSED = "# State\n\n## Active Stage\n\nclosed\n\n## Current Route\n\nclosed\n"
SECRET = "when the heron stands on one leg pour the third ladle over your left wrist"
# Files that make an export fail with an error that names a chapter whose name is the secret.
UNREADABLE_SECRET_CHAPTER = {
    "artefact-index.md": f"| Artefact | Status |\n| - | - |\n| `chapters/{SECRET}.md` | accepted |\n",
    f"chapters/{SECRET}.md": b"\xff",
}


def write_files(directory, files):
    """Write `{path: text or bytes}` below a directory. None removes the file."""
    for name, content in files.items():
        path = directory / name
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def overwrite_keeping_times(path, data):
    status = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def create_workspace(directory, files=None):
    """Create a closed workspace with one accepted chapter, which differs with the directory's name."""
    default_files = {
        "session-charter.md": "# Session Charter: A Small Tale\n\n- Opened: 2026-02-01\n",
        "state.md": CLOSED,
        "artefact-index.md": "| Artefact | Status |\n| - | - |\n| chapters/chapter-01.md | accepted |\n",
        "chapters/chapter-01.md": f"# Chapter 1\n\nThe kettle of {directory.name} had gone cold again.\n",
    }
    return write_files(directory, default_files | (files or {}))


def create_protected_source(text=SECRET):
    """Return the files that give a workspace one sacred source, S1."""
    return {
        "research/source-ledger.md": "- S1: The ladle rite\n  - Path: research/rite.md\n  - Authority: sacred\n",
        "research/rite.md": f"# Rite\n\n{text}\n",
    }


def create_sequel_charter(parent):
    return {"session-charter.md": f"# Charter\n\n- Opened: 2026-03-01\n- Parent episode: {parent}\n"}


def run_steward(home, *arguments, **options):
    """Run the installed command in a process of its own."""
    env = {**os.environ, "STEWARD_HOME": str(home), **options.pop("env", {})}
    return subprocess.run([STEWARD, *map(str, arguments)], capture_output=True, encoding="utf-8", env=env, **options)


def run_json(home, *arguments, status=0, **options):
    process = run_steward(home, *arguments, "--json", **options)
    assert process.returncode == status, process.stderr or process.stdout
    return json.loads(process.stdout)


def wait_until(condition, timeout=90):
    """Poll `condition` for up to `timeout` seconds, and return its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"The condition was not met within {timeout} s."
        time.sleep(0.1)
    return value


def snapshot_directory(directory):
    """Return each file's bytes and modification time."""
    files = (path for path in sorted(directory.rglob("*")) if path.is_file())
    return {str(path.relative_to(directory)): (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def read_bag_files(home):
    return {name: content for name, (content, _) in snapshot_directory(home / "bags").items()}


def get_finding_codes(findings, severity):
    return sorted(finding.code for finding in findings if finding.severity == severity)
