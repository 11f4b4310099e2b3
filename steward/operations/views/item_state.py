"""Whether an item still holds, read from the same world state as `inherit`."""

from steward.index.world_state import StateRow, WorldView
from steward.model.errors import Damage
from steward.operations.views.context import View, ViewContext

# The kinds whose items hold until another ends them, with the state of one that holds and of one that is settled.
STATES = frozendict(
    dict.fromkeys(("fact", "rule", "theme", "event", "style", "premise", "boundary"), ("current", "replaced")),
    promise=("open", "fulfilled"),
    contradiction=("open", "resolved"),
    flag=("open", "resolved"),
)


def describe_item_state(context: ViewContext, world: WorldView, row: StateRow) -> View:
    """Return the `state` of `row`, and under `ended_by` the later item that replaces or settles it."""
    if row.kind not in STATES:
        return {}
    current, settled = STATES[row.kind]
    if world.list_rows([row.id]):
        return {"state": current}
    successor = world.find_successor(row)
    if successor is None:
        return {"state": "broken" if _is_broken(context, row) else settled}
    links = world.list_links(successor.since) if settled != "replaced" else []
    is_settled = any(link.target.id == row.id and link.relation == "settles" for link in links)
    state = "replaced" if not is_settled else "broken" if _is_broken(context, successor) else settled
    return {"state": state, "ended_by": context.describe_row(successor)}


def _is_broken(context: ViewContext, row: StateRow) -> bool:
    try:
        forms = context.load_items(row.episode).get((row.kind, row.item)) if row.kind == "promise" else None
    except Damage:
        return False  # The episode's own page reports the damage.
    return bool(forms and getattr(forms.complete, "status", None) == "broken")
