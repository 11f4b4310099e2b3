"""What the world state holds about one entity: its names, attributes, history and mentions."""

import re
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

from steward.index.catalog import Catalog
from steward.index.items import ENTITY_KINDS, load_chapters
from steward.index.world_state import StateRow, WorldView
from steward.model.errors import BadInput
from steward.world.names import find_entity, match_name
from steward.world.state import select_view

MAX_NAME_LENGTH = 200
# In display order. A description is stated once, and the rest is state.
ATTRIBUTES = (
    *("description", "lock", "life", "location", "condition", "holds"),
    *("knows", "unaware", "relationship", "arc", "other"),
)


@dataclass(frozen=True)
class EntityValue:
    """A value that holds from `episode` until the episode `until`, if any."""

    attribute: str
    value: str
    episode: str
    file: str | None
    line: int | None
    until: str | None = None


@dataclass(frozen=True)
class Mention:
    episode: str
    file: str
    line: int


@dataclass(frozen=True)
class EntityProfile:
    """`attributes` has only the current values, oldest first. `id` is the item that introduced the entity."""

    name: str
    kind: str
    id: str
    world: str
    aliases: list[str]
    attributes: dict[str, list[EntityValue]]
    history: list[EntityValue]
    mentions: list[Mention]


def list_names(view: WorldView, entity: str) -> list[str]:
    """List the entity's name, then its aliases."""
    rows = (
        row for attribute in ("name", "alias", "short") for row in view.iter_rows(entity=entity, attribute=attribute)
    )
    return list(dict.fromkeys(row.text for row in rows))


def read_attributes(view: WorldView, entity: str, limit: int | None = None) -> dict[str, list[StateRow]]:
    """Map each attribute to its current values, oldest first, and at most the newest `limit` of them."""
    current: dict[str, list[StateRow]] = {}
    for attribute in ATTRIBUTES if entity.startswith("character:") else ATTRIBUTES[:2]:
        rows = islice(view.iter_rows(entity=entity, attribute=attribute), None if attribute == "description" else limit)
        # Seen over all branches, a slot can have a value from each of them. The newest one counts.
        slots = {"life" if attribute == "life" else row.key: row for row in sorted(rows, key=attrgetter("id"))}
        if slots:
            current[attribute] = list(slots.values())
    life, condition = (current.get(name, [None])[0] for name in ("life", "condition"))
    if life and condition and life.status == "dead" and condition.since < life.since:
        del current["condition"]
    if holders := [_name_holder(view, row) for row in view.iter_rows(key=f"holder|{entity}", kind="attribute")]:
        current["holder"] = holders[::-1]
    return current


def _name_holder(view: WorldView, row: StateRow) -> StateRow:
    return row._replace(attribute="holder", text=list_names(view, str(row.entity))[0])


def list_matching_entities(view: WorldView, name: str) -> list[str]:
    """List the keys of the entities that `name` may mean: the exact matches, else the short forms, else any."""
    matches = [match for kind in ENTITY_KINDS for match in match_name(view, kind, name)]
    best = [m for m in matches if m.type == "exact"] or [m for m in matches if m.type == "short"] or matches
    # "Zayd" is short for a person rather than for "the suitcase of Zayd".
    return [str(match.row.entity) for match in best if match.type == "exact" or match.row.status == best[0].row.status]


def resolve_entity(catalog: Catalog, name: str, world: str | None, as_of: str | None) -> tuple[WorldView, str]:
    """Return the view and the key of the one entity called `name`. Without `world`, every world is searched."""
    if not name.strip() or len(name) > MAX_NAME_LENGTH:
        raise BadInput(f"Give a name of 1 to {MAX_NAME_LENGTH} characters.")
    views = [select_view(catalog, each, as_of) for each in ([world] if world or as_of else catalog.list_world_keys())]
    view_entities = [(view, entity) for view in views for entity in list_matching_entities(view, name)]
    # A setting and an object may have a character's name. Entities sort by kind, characters first.
    if len({(view.world_key, entity.partition(":")[2]) for view, entity in view_entities}) == 1:
        return min(view_entities, key=lambda pair: pair[1])
    if not view_entities:
        raise BadInput(f"There is no character, setting or object {name!r}. `steward inherit WORLD` lists them.")
    options = [
        f"{list_names(view, entity)[0]} (world {catalog.get_world_name(view.world_key)})"
        for view, entity in view_entities[:10]
    ]
    raise BadInput(f"{name!r} is ambiguous: {', '.join(options)}. Give the full name, and --world if needed.")


def find_introduction(view: WorldView, entity: str) -> StateRow:
    """Return the row of the first item that named `entity`."""
    return view.list_history(entity=entity, attribute="name")[0][0]


def build_profile(catalog: Catalog, name: str, world: str | None = None, as_of: str | None = None) -> EntityProfile:
    view, entity = resolve_entity(catalog, name, world, as_of)
    names, introduction = list_names(view, entity), find_introduction(view, entity)
    return EntityProfile(
        name=names[0],
        kind=str(introduction.status),
        id=introduction.reference,
        world=catalog.get_world_name(view.world_key),
        aliases=names[1:],
        attributes={name: list(map(_create_value, rows)) for name, rows in read_attributes(view, entity).items()},
        history=list_values(view, entity),
        mentions=list_mentions(view, str(introduction.status), entity, names, [e["id"] for e in view.list_episodes()]),
    )


def list_values(view: WorldView, entity: str, **columns: str) -> list[EntityValue]:
    """List every value that `entity` has had, or those of the rows with these `columns`."""
    history = view.list_history(entity=entity, **columns)
    history = [pair for pair in history if pair[0].attribute in ATTRIBUTES and pair[0].text]
    history += [(_name_holder(view, row), end) for row, end in view.list_history(key=f"holder|{entity}", **columns)]
    return [_create_value(row, end) for row, end in history]


def _create_value(row: StateRow, end: StateRow | None = None) -> EntityValue:
    value = row.status if row.attribute == "life" and row.status else row.text
    return EntityValue(str(row.attribute), value, row.episode, row.file, row.line, end.episode if end else None)


def list_mentions(view: WorldView, kind: str, entity: str, names: list[str], episodes: list[str]) -> list[Mention]:
    """List the story lines of `episodes` that have a name of `entity`, or a part of its name that means no one else."""
    parts = [part for part in names[0].split() if kind == "character" and part[0].isupper()]
    forms = [form for form in [*names, *parts] if find_entity(view, kind, form) == entity] or names[:1]
    forms += [form.title() for form in forms if form.isupper()]  # A bible may write names in capitals.
    patterns = (r"\s+".join(map(re.escape, re.sub(r"(?i)^(?:the|an?) ", "", form).split())) for form in forms)
    pattern = re.compile(
        rf"(?<![A-Za-zÀ-ž])(?:{'|'.join(patterns)})(?![A-Za-zÀ-ž])", re.IGNORECASE * (kind != "character")
    )
    mentions: dict[Mention, None] = {}
    for episode in episodes:
        for file, text in load_chapters(view.catalog, episode):
            line, offset = 1, 0
            for match in pattern.finditer(text):
                line, offset = line + text.count("\n", offset, match.start()), match.start()
                mentions[Mention(episode, file, line)] = None
    return list(mentions)
