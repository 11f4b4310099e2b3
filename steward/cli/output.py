"""Terminal output: results, findings and progress bars."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import click
lazy from rich.console import Console
lazy from rich.progress import Progress

from steward.model.findings import Finding
from steward.model.values import to_json

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SEVERITY_COLORS = {"blocker": "red", "warning": "yellow", "note": None}


class Styled(NamedTuple):
    text: str
    color: str | None = None
    bold: bool = False


type Line = str | Styled


class Result(NamedTuple):
    """A command's output: `value` with `--json`, else `lines`. If `lines` is None, the JSON is always printed."""

    value: Any
    lines: Iterable[Line] | None = None
    exit_status: int = 0


def print_result(result: Result, as_json: bool) -> None:
    for line in [to_json(result.value, indent=2)] if as_json or result.lines is None else result.lines:
        print_line(line)


def print_line(line: Line, err: bool = False) -> None:
    """Print `line` with its control characters escaped, so that a user's text cannot drive the terminal."""
    text, color, bold = line if isinstance(line, Styled) else Styled(line)
    text = _CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    click.secho(text, fg=color, bold=bold or None, reset=isinstance(line, Styled), err=err)


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def format_findings(findings: Iterable[Finding], indent: int = 0) -> Iterator[Styled]:
    for finding in findings:
        location = f"{finding.location}: " if finding.location else ""
        text = f"{' ' * indent}{finding.severity:8}{location}{finding.message}"
        yield Styled(text, _SEVERITY_COLORS[finding.severity])


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `report_progress(completed, total)`, which draws a bar on stderr if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda completed, total: None
        return
    bar = Progress(console=Console(stderr=True), transient=True)
    task = bar.add_task(label, total=None)

    def report_progress(completed: int, total: int) -> None:
        bar.start()  # It starts a thread, so it must wait until a batch has forked its workers.
        bar.update(task, completed=completed, total=total)

    try:
        yield report_progress
    finally:
        bar.stop()
