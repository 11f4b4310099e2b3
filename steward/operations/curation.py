"""`link`: lists the proposed links, and records a person's decision in the journal."""

from collections.abc import Iterator
from dataclasses import dataclass

from steward.index.catalog import Catalog, Row
from steward.index.connection import synchronize_index
from steward.index.items import ENTITY_KINDS, STORY_KINDS
from steward.index.world_state import StateLink, StateRow, WorldView, list_worlds_with_proposals
from steward.model.errors import BadInput
from steward.model.events import Event, LinkedEvent, create_header
from steward.storage.home import Home
from steward.storage.journal import append_events
from steward.world.profiles import find_introduction, resolve_entity
from steward.world.state import open_world, select_view, update_world_state

RELATIONS = ("replaces", "settles", "confirms", "distinct", "same-as")
MAX_ACTOR_LENGTH = 200
# The kinds of OTHER for each relation that ends it.
_TARGET_KINDS = {"replaces": (*STORY_KINDS, "boundary"), "settles": ("promise", "contradiction", "flag")}


@dataclass(frozen=True)
class ItemRelation:
    """A proposed link, a possible conflict (relation `conflicts`), or a link that the person `by` recorded."""

    item: str
    relation: str
    other: str
    text: str
    other_text: str
    file: str | None
    line: int | None
    world: str
    by: str | None = None


def list_proposals(home: Home, world: str | None = None, as_of: str | None = None) -> list[ItemRelation]:
    """List the open conflicts and proposed links of `world`, or of every world, newest first."""
    with open_world(home) as catalog:
        worlds = [world] if world or as_of else list_worlds_with_proposals(catalog)
        views = [select_view(catalog, name, as_of) for name in worlds]
        return [_describe_link(view, link) for view in views for link in iter_proposals(view)]


def iter_proposals(view: WorldView) -> Iterator[StateLink]:
    yield from view.iter_proposals(conflicts=True)
    yield from view.iter_proposals(conflicts=False)


def _describe_link(view: WorldView, link: StateLink, by: str | None = None) -> ItemRelation:
    source, relation, target, _ = link
    world = view.catalog.get_world_name(view.world_key)
    return ItemRelation(
        source.reference, relation, target.reference, source.text, target.text, source.file, source.line, world, by
    )


def record_link(home: Home, item: str, relation: str, other: str, by: str, world: str | None = None) -> ItemRelation:
    """Record that `item` has `relation` to `other`. It overrides every earlier link between the two."""
    if relation not in RELATIONS:
        raise BadInput(f"{relation!r} is not a relation. Use one of: {', '.join(RELATIONS)}.")
    check_request(home, by)
    with home.acquire_commit_lock(), open_world(home) as catalog:
        (view, source), (other_view, target) = (_resolve_item(catalog, name, world) for name in (item, other))
        if view.world_key != other_view.world_key:
            raise BadInput(f"{item} and {other} are in different worlds, so they cannot be linked.")
        if relation == "same-as":
            # The entities are joined from where each began, whichever of their items were named.
            source, target = _find_introductions(view, source, target)
        _check_link(view, StateLink(source, relation, target, "decision"))
        fields = {
            "episode": source.episode,
            "item": source.item,
            "otherEpisode": target.episode,
            "otherItem": target.item,
        }
        previous = [
            e for e in catalog.list_events("linked") if {*_list_ends(e)} == {source.reference, target.reference}
        ]
        if not previous or (previous[-1]["relation"], _list_ends(previous[-1])[0]) != (relation, source.reference):
            commit_event(catalog, LinkedEvent(event="linked", **create_header(by), relation=relation, **fields))  # type: ignore[typeddict-item]
        return _describe_link(view, StateLink(source, relation, target, "decision"), by)


def _list_ends(event: LinkedEvent) -> list[str]:
    return [f"{event['episode']}:{event['item']}", f"{event['otherEpisode']}:{event['otherItem']}"]


def _resolve_item(catalog: Catalog, name: str, world: str | None) -> tuple[WorldView, StateRow]:
    """Return the row of the item `<episode>:<id>`, or of the entity called `name`."""
    episode, colon, item_id = name.rpartition(":")
    if not colon:
        view, entity = resolve_entity(catalog, name, world, None)
        introduction = find_introduction(view, entity)
        return view, introduction._replace(kind=str(introduction.status))
    row = get_episode(catalog, episode)
    view = WorldView(catalog, row["world_key"])
    for cited_row in view.list_cited_rows(row["id"], item_id):
        return view, cited_row
    raise BadInput(
        f"Episode {row['id']} has no remembered item {item_id}. `steward inherit {row['world']}` lists the ids."
    )


def get_episode(catalog: Catalog, name: str) -> Row:
    row = catalog.resolve_episode(name)
    return catalog.get_episode(row["id"] if row else name)


def _find_introductions(view: WorldView, source: StateRow, target: StateRow) -> tuple[StateRow, StateRow]:
    if source.kind != target.kind or source.kind not in ENTITY_KINDS:
        raise BadInput("same-as joins two characters, two settings or two objects. For statements, use confirms.")
    if not all(view.find_row(entity=str(row.entity), attribute="name") for row in (source, target)):
        raise BadInput("A withheld entity cannot be joined with another.")
    if source.entity == target.entity:
        raise BadInput(f"{source.text} and {target.text} are already one {source.kind}.")
    first, second = (find_introduction(view, str(row.entity))._replace(kind=row.kind) for row in (source, target))
    if not all(
        any(cited.kind == row.kind for cited in view.list_cited_rows(row.episode, row.item)) for row in (first, second)
    ):
        raise BadInput("An object that is only held has no item of its own. List it in the bible, with its aliases.")
    return first, second


def _check_link(view: WorldView, link: StateLink) -> None:
    source, relation, target, _ = link
    if source.reference == target.reference:
        raise BadInput(f"Both name {source.reference}, or one is an identical repeat of it. Give two different items.")
    if target.kind not in _TARGET_KINDS.get(relation, (target.kind,)):
        kinds = ", ".join(_TARGET_KINDS[relation])
        raise BadInput(f"{target.reference} is a {target.kind}, and {relation} applies to: {kinds}.")
    # Otherwise each item of a cycle would end another, and none would be left.
    successor, visited = view.find_successor(source), {source.id}
    while relation == "replaces" and successor and successor.id not in visited:
        if successor.id == target.id and len(visited) > 1:
            raise BadInput(
                f"{target.reference} already replaces {source.reference} through other items. Use `steward correct`."
            )
        visited.add(successor.id)
        successor = view.find_successor(successor)


def check_request(home: Home, by: str) -> None:
    if not by.strip() or not by.isprintable() or len(by) > MAX_ACTOR_LENGTH:
        raise BadInput(f"Give --by the name of the person who decides, in at most {MAX_ACTOR_LENGTH} characters.")
    if not home.journal.exists():
        raise BadInput(f"{home.root} holds no archive yet. Export a workspace first.")


def commit_event(catalog: Catalog, event: Event) -> None:
    append_events(catalog.home, [event])
    synchronize_index(catalog)
    update_world_state(catalog)
