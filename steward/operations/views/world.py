"""The views of a world: one list of its state, and one entity over time."""

from functools import partial

from steward.index.catalog import Row
from steward.index.commissions import CommissionRecord, list_commissions
from steward.index.items import ENTITY_KINDS
from steward.index.listings import list_entity_episodes, list_state_rows, list_world_episodes
from steward.index.world_state import StateRow, WorldView
from steward.model.base import WITHHELD
from steward.model.errors import BadInput
from steward.operations.views.context import View, ViewContext, create_reference, drop_empty, paginate_rows
from steward.operations.views.item_state import STATES, describe_item_state
from steward.operations.views.story import describe_block
from steward.world.profiles import find_introduction, list_mentions, list_names, list_values, read_attributes

# The scopes of each list. `current` has what a sequel inherits, and `past` what was settled or replaced.
LISTS = frozendict(
    dict.fromkeys(("episode", *ENTITY_KINDS), ("current",))
    | dict.fromkeys(("commission", *STATES), ("current", "past"))
)
_EPISODES_PER_PAGE, _MAX_MENTIONS, _MAX_VALUES = 8, 3, 10


def build_world_view(
    context: ViewContext, world: str, kind: str = "episode", scope: str = "current", page: str = "1"
) -> View:
    if scope not in LISTS.get(kind, ()):
        raise BadInput(f"A world has no {scope!r} list of the kind {kind!r}.")
    catalog, name = context.catalog, context.catalog.get_world_name(world)
    view, is_current = WorldView(catalog, name), scope == "current"

    def list_queue(limit: int, offset: int) -> list[CommissionRecord]:
        state = "pending" if is_current else "acknowledged"
        return list_commissions(catalog, name, state, limit=limit + offset, newest=True)[offset:]

    if kind == "episode":
        rows = paginate_rows(page, partial(list_world_episodes, catalog, view.world_key), context.describe_episode)
    elif kind == "commission":
        rows = paginate_rows(page, list_queue, partial(_describe_commission, context))
    else:
        list_rows = partial(list_state_rows, catalog, view.world_key, kind, is_current)
        rows = paginate_rows(page, list_rows, partial(_describe_row, context, view))
    return rows | {"world": name, "kind": kind, "scope": scope, "scopes": LISTS[kind]}


def _describe_commission(context: ViewContext, record: CommissionRecord) -> View:
    row = StateRow(record.episode, "commission", record.id.removeprefix(f"{record.episode}:"), record.description)
    fields = ("state", "rationale", "claimed_by", "claimed_until", "taken_up_by")
    return context.describe_row(row) | drop_empty({name: getattr(record, name) for name in fields})


def _describe_row(context: ViewContext, view: WorldView, row: StateRow) -> View:
    described = context.describe_row(row) | describe_item_state(context, view, row)
    if row.kind in ENTITY_KINDS and row.text != WITHHELD:
        description = view.find_row(entity=str(row.entity), attribute="description")
        names = list_names(view, str(row.entity)) or [row.text]
        described |= drop_empty({"entity": row.entity, "text": names[0], "note": description and description.text})
    return described


def build_entity_view(context: ViewContext, world: str, entity: str, page: str = "1") -> View:
    """Describe the entity as it is now, and what each episode of the page says about it."""
    name = context.catalog.get_world_name(world)
    view = WorldView(context.catalog, name)
    if not (names := list_names(view, entity)):
        raise BadInput(
            f"The world {name} has no such character, setting or object. It may have been joined or renamed."
        )
    introduction = find_introduction(view, entity)
    kind = str(introduction.status)

    def describe_episode(row: Row) -> View:
        mentions = list_mentions(view, kind, entity, names, [row["id"]])
        blocks = (
            context.load_readable_story(row["id"]).find_block(each.file, each.line) for each in mentions[:_MAX_MENTIONS]
        )
        return context.describe_episode(row) | {
            "values": list_values(view, entity, episode=row["id"]),
            "mention_count": len(mentions),
            "passages": list(map(describe_block, {(b.file, b.line): b for b in blocks if b}.values())),
        }

    list_rows = partial(list_entity_episodes, context.catalog, view.world_key, entity)
    return paginate_rows(page, list_rows, describe_episode, _EPISODES_PER_PAGE) | {
        "world": name,
        "name": names[0],
        "kind": kind,
        "aliases": names[1:],
        "introduction": create_reference(introduction.episode, kind, introduction.item, introduction.text),
        "attributes": [
            (attribute, [row.status if attribute == "life" and row.status else row.text for row in rows[-_MAX_VALUES:]])
            for attribute, rows in read_attributes(view, entity, _MAX_VALUES).items()
        ],
    }
