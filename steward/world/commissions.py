"""Changes to the queue of follow-up work. Each one is a journal event."""

from datetime import timedelta
from typing import Literal

from steward.index.catalog import Catalog
from steward.index.commissions import CommissionRecord, get_commission, list_commissions
from steward.index.connection import open_index, synchronize_index
from steward.model.errors import BadInput, Blocked
from steward.model.events import ClaimedEvent, UnclaimedEvent, create_header
from steward.model.values import format_timestamp, get_current_time
from steward.storage import journal
from steward.storage.home import Home

CLAIM_HOURS = 24.0
MAX_CLAIM_HOURS = 24.0 * 366


def claim_commission(
    home: Home, by: str, reference: str | None = None, world: str | None = None, hours: float = CLAIM_HOURS
) -> CommissionRecord | None:
    """Claim the commission `reference`, or the oldest open one. A repeated claim by the same name extends it."""
    if not by.strip() or not 0 < hours <= MAX_CLAIM_HOURS:
        raise BadInput("A claim needs a name (--by) and a duration of more than 0 hours and at most a year (--hours).")
    if not reference and not home.journal.exists():
        return None
    with home.acquire_commit_lock(), open_index(home) as catalog:
        candidates = (
            [get_commission(catalog, reference)] if reference else list_commissions(catalog, world, "open", limit=1)
        )
        for commission in candidates:
            _reject_acknowledged(commission)
            if commission.claimed_by not in (None, by):
                raise Blocked(
                    f"{commission.id} is claimed by {commission.claimed_by} until {commission.claimed_until}. "
                    f"Wait, or run `steward commissions release {commission.id}`."
                )
            until = format_timestamp(get_current_time() + timedelta(hours=hours))
            event = ClaimedEvent(event="claimed", **create_header(by), commission=commission.id, until=until)
            return _record_event(catalog, event)
    return None


def acknowledge_commission(home: Home, reference: str, by: str | None = None) -> CommissionRecord:
    return _end_claim(home, reference, by, "acknowledged")


def release_commission(home: Home, reference: str, by: str | None = None) -> CommissionRecord:
    return _end_claim(home, reference, by, "released")


def _end_claim(
    home: Home, reference: str, by: str | None, kind: Literal["released", "acknowledged"]
) -> CommissionRecord:
    with home.acquire_commit_lock(), open_index(home) as catalog:
        commission = get_commission(catalog, reference)
        if commission.state == ("open" if kind == "released" else kind):
            return commission
        _reject_acknowledged(commission)
        return _record_event(catalog, UnclaimedEvent(event=kind, **create_header(by), commission=commission.id))


def _reject_acknowledged(commission: CommissionRecord) -> None:
    if commission.state == "acknowledged":
        raise BadInput(f"{commission.id} is already acknowledged. See `steward commissions list --state open`.")


def _record_event(catalog: Catalog, event: ClaimedEvent | UnclaimedEvent) -> CommissionRecord:
    journal.append_events(catalog.home, [event])
    synchronize_index(catalog)
    return get_commission(catalog, event["commission"])
