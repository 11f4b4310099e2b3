"""`commissions` and `start`."""

from pathlib import Path
from typing import Any

import click

from steward import api
from steward.cli.command import PATH, command, create_group, get_archive
from steward.cli.output import Result

commissions = create_group("commissions", "List, claim, acknowledge and release follow-up work.", "commissions list")
_by_option = click.option("--by", metavar="NAME", help="Who does this (default: your user name).")


def _format_commission(record: api.CommissionRecord) -> str:
    holder = f"{record.claimed_by} until {record.claimed_until}" if record.claimed_by else record.taken_up_by
    return f"{record.id}  [{record.state}{f' by {holder}' if holder else ''}]  {record.description}"


@command("commissions list --state open", group=commissions)
@click.option("--world", help="Only this world.")
@click.option("--state", type=click.Choice(["open", "claimed", "acknowledged"]), help="Only those in this state.")
def list_(**options: Any) -> Result:
    """List commissions, oldest first."""
    records = get_archive().commissions(**options)
    return Result(records, [*map(_format_commission, records)] or ["There are no commissions."])


@command("commissions claim --by scene-writer", group=commissions)
@click.argument("commission", metavar="[ID]", required=False)
@click.option("--by", metavar="NAME", required=True, help="Who claims it.")
@click.option("--world", help="Only from this world.")
@click.option("--hours", default=api.CLAIM_HOURS, show_default=True, help="When the claim expires.")
def claim(commission: str | None, **options: Any) -> Result:
    """Claim a commission, or the oldest open one."""
    record = get_archive().claim(commission, **options)
    return Result(record, [_format_commission(record) if record else "There is nothing to claim."])


@command("commissions ack inwe-village:FC2", group=commissions)
@click.argument("commission", metavar="ID")
@_by_option
def ack(commission: str, by: str | None) -> Result:
    """Mark a commission as done."""
    record = get_archive().acknowledge(commission, by=by)
    return Result(record, [_format_commission(record)])


@command("commissions release inwe-village:FC2", group=commissions)
@click.argument("commission", metavar="ID")
@_by_option
def release(commission: str, by: str | None) -> Result:
    """Give a claimed commission back to the queue."""
    record = get_archive().release(commission, by=by)
    return Result(record, [_format_commission(record)])


@command("start inwe-village:FC1 .storyweaver/the-sequel", "start --after inwe-village .storyweaver/the-sequel")
@click.argument("commission", metavar="[COMMISSION]", nargs=-1)
@click.argument("directory", metavar="DIR", type=PATH)
@click.option("--after", metavar="EPISODE", help="The parent (default: the commission's episode).")
@_by_option
def start(commission: tuple[str, ...], directory: Path, **options: Any) -> Result:
    """Open the next workspace with its inheritance, and claim its commission."""
    if len(commission) > 1:
        raise click.UsageError("Give at most one commission.")
    result = get_archive().start(commission[0] if commission else None, directory, **options)
    advice = f"Opened {result.workspace}. Have your agent read inputs/inheritance.md first."
    return Result(result, [*map(_format_commission, filter(None, [result.commission])), advice])
