"""`status` and `rebuild`."""

from collections.abc import Iterator

from steward import api
from steward.cli.command import command, get_archive
from steward.cli.output import Line, Result, Styled, format_findings
from steward.model.values import format_count

_MAX_WORLDS = 20


@command("status")
def status() -> Result:
    """Say what the archive holds, and what needs attention."""
    result = get_archive().status()
    return Result(result, _format_status(result))


@command("rebuild")
def rebuild() -> Result:
    """Remake the index and the deliveries from the bags and the journal."""
    result = get_archive().rebuild()
    return Result(result, ["Rebuilt the index and the deliveries.", *_format_status(result)])


def _format_status(status: api.Status) -> Iterator[Line]:
    worlds = [f"{name} ({count})" for name, count in status.worlds.items()]
    size = f"{format_count(status.version_count, 'bag')} of {status.bytes / 1e6:,.1f} MB in all"
    commissions = format_count(status.open_commissions, "commission")
    yield f"Home         {status.home}"
    yield f"Episodes     {status.episode_count:,}, in {size}"
    yield f"Worlds       {', '.join(worlds[:_MAX_WORLDS]) or 'none'}{', ...' * (len(worlds) > _MAX_WORLDS)}"
    yield f"Still open   {format_count(status.open_promises, 'promise')}, {commissions}"
    yield from [f"Replica      {lag.url}: {_format_lag(lag)}" for lag in status.replica_lag] or ["Replicas     none"]
    if audit := status.last_audit:
        yield f"Last audit   {audit['at']}: {'clean' if audit['ok'] else 'found damage'}"
    else:
        yield "Last audit   never. Run `steward audit`."
    yield from format_findings(status.findings)
    for attempt in status.attempts:
        yield Styled(f"Not archived {attempt.workspace} ({attempt.status}, {attempt.at})", bold=True)
        yield from format_findings(attempt.findings, indent=2)


def _format_lag(lag: api.ReplicaLag) -> str:
    if not lag.owned:
        return "belongs to another home, and is not updated. `steward replicate --take-over` changes that"
    if not lag.updated_at:
        state = "its last update is not recorded. Run `steward replicate`"
    elif lag.versions_behind or lag.events_behind:
        count = (lag.versions_behind, "version") if lag.versions_behind else (lag.events_behind, "journal event")
        state = f"{format_count(*count)} behind, last updated {lag.updated_at}"
    else:
        state = f"up to date ({lag.updated_at})"
    return f"{state}. The last attempt failed: {lag.error}" if lag.error else state
