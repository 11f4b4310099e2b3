"""Queries over the commissions of all episodes, and their claims."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from steward.index.catalog import Catalog
from steward.model.errors import BadInput
from steward.model.values import format_timestamp, get_current_time, normalize_name

_COMMISSIONS = """(
    SELECT c.*, e.world, q.claimant, q.until, t.id AS taker,
        CASE WHEN c.done OR q.state = 'acknowledged' OR t.id IS NOT NULL THEN 'acknowledged'
             WHEN q.state = 'claimed' AND q.until > :now THEN 'claimed' ELSE 'open' END AS state
    FROM commissions c CROSS JOIN episodes e ON e.id = c.episode LEFT JOIN queue q ON q.id = c.id
    LEFT JOIN episodes t ON t.id = (SELECT min(+id) FROM episodes WHERE takes = c.id)
)"""
_COLUMNS = """id, description, state, episode, world, rationale,
    iif(state = 'claimed', claimant, NULL), iif(state = 'claimed', until, NULL), taker"""


@dataclass(frozen=True)
class CommissionRecord:
    """A commission and its state in the queue."""

    id: str
    description: str
    state: Literal["open", "claimed", "acknowledged"]
    episode: str
    world: str
    rationale: str | None
    claimed_by: str | None
    claimed_until: str | None
    taken_up_by: str | None


def _select_commissions(catalog: Catalog, columns: str, suffix: str = "", **filters: str | None) -> Iterator[Any]:
    """Query the commissions that match `filters`. The state `pending` stands for open or claimed."""
    conditions = {name: f"{name} = :{name}" for name, value in filters.items() if value}
    if filters.get("state") == "pending":
        conditions["state"] = "state != 'acknowledged'"
    query = f"SELECT {columns} FROM {_COMMISSIONS} WHERE {' AND '.join(['1', *conditions.values()])} {suffix}"
    return catalog.database.execute(query, {**filters, "now": format_timestamp(get_current_time())})


def list_commissions(
    catalog: Catalog, world: str | None = None, state: str | None = None, *, limit: int = -1, newest: bool = False
) -> list[CommissionRecord]:
    """List the oldest `limit` commissions in order, or the `newest` ones in reverse order."""
    suffix = f"ORDER BY seq {'DESC' * newest}, position {'DESC' * newest} LIMIT {limit:d}"
    rows = _select_commissions(catalog, _COLUMNS, suffix, world_key=world and normalize_name(world), state=state)
    return [CommissionRecord(*row) for row in rows]


def count_commissions(catalog: Catalog, world: str | None, state: str) -> int:
    return int(
        next(_select_commissions(catalog, "count(*)", world_key=world and normalize_name(world), state=state))[0]
    )


def get_commission(catalog: Catalog, reference: str) -> CommissionRecord:
    """Return the commission `<episode>:<id>`, or the only one that has the bare id `reference`."""
    episode, colon, bare_id = reference.rpartition(":")
    if colon:
        owner = catalog.find_episode(episode)
        ids = [f"{owner['id']}:{bare_id}" if owner else reference]
    else:
        ids = catalog.fetch_column("SELECT id FROM commissions WHERE id = episode || ':' || ? LIMIT 2", reference)
    if len(ids) > 1:
        raise BadInput(f"Several episodes have a commission {reference}. Give one in full, such as {' or '.join(ids)}.")
    for row in _select_commissions(catalog, _COLUMNS, id=ids[0]) if ids else ():
        return CommissionRecord(*row)
    raise BadInput(f"There is no commission {reference!r}. `steward commissions list` shows them.")
