"""`doctor`."""

from collections.abc import Iterator

from steward import api
from steward.cli.command import command, get_archive
from steward.cli.output import Line, Result, Styled, format_findings
from steward.model.findings import filter_blockers
from steward.model.values import format_count


@command("doctor")
def doctor() -> Result:
    """Check the hooks, MCP server, home, replicas, keys and models.

    Run it in your project's directory. Each fault names its fix. The exit status is 1 if something that is set up
    does not work.
    """
    diagnosis = get_archive().diagnose()
    return Result(diagnosis, _format_diagnosis(diagnosis), int(not diagnosis.ok))


def _format_diagnosis(diagnosis: api.Diagnosis) -> Iterator[Line]:
    for area, findings in diagnosis.checks.items():
        yield Styled(area.title(), bold=True)
        yield from format_findings(findings, indent=2)
    blocker_count = len(filter_blockers(diagnosis.findings))
    summary = (
        f"{format_count(blocker_count, 'blocker')}, {format_count(len(diagnosis.findings) - blocker_count, 'warning')}."
    )
    yield Styled(summary, "green" if diagnosis.ok else "red", bold=True)
