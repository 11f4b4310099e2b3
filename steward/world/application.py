"""Applies one episode to the world state."""

from collections.abc import Callable

from steward.index.items import ENTITY_KINDS, Chapter, IndexedItem
from steward.index.positions import EpisodeInput
from steward.index.world_state import StateLink, StateRow, StateWriter, list_decisions
from steward.model.words import normalize_text
from steward.world.entities import EntityBuilder
from steward.world.links import Linker, PendingLink, apply_decisions, list_terms, parse_text
lazy from steward.world.appearances import add_appearances


def apply_episode(episode: EpisodeInput, writer: StateWriter, load_chapters: Callable[[], list[Chapter]]) -> None:
    decisions, linker = list_decisions(writer.catalog, episode.id), Linker(episode, writer)
    builder = EntityBuilder(episode.id, episode.items, writer, decisions)
    stated = [linker.find_stated_links(item) for item in episode.items]
    link_lists = [
        links + ([] if item.kind in ENTITY_KINDS else linker.find_implied_links(item, links))
        for item, (links, _) in zip(episode.items, stated, strict=True)
    ]
    _propose_settlements(linker, episode.items, link_lists)
    entities = builder.add_entities([item for item in episode.items if item.kind in ENTITY_KINDS])
    entity_rows = {(item.kind, item.id): row for item, row in entities}
    links = builder.proposals
    for item, item_links, (_, unresolved) in zip(episode.items, link_lists, stated, strict=True):
        row = entity_rows.get((item.kind, item.id)) or _add_statement(episode.id, item, item_links, builder)
        links += [StateLink(row, *link) for link in item_links]
        for relation, citation in unresolved:
            writer.add_forward_link(row, relation, citation)
    for link in apply_decisions(writer, [*links, *linker.list_forward_links()], decisions):
        writer.add_link(*link)
    check_story(episode.id, writer, load_chapters)


def check_story(episode: str, writer: StateWriter, load_chapters: Callable[[], list[Chapter]]) -> None:
    writer.delete_rows("passage")  # The narration that a model found in conflict, which may have changed.
    if writer.has_deaths():
        writer.delete_rows("appearance")
        add_appearances(episode, load_chapters(), writer, list_decisions(writer.catalog, episode))


def _propose_settlements(linker: Linker, items: list[IndexedItem], link_lists: list[list[PendingLink]]) -> None:
    """Add to `link_lists` a proposal for each payoff that settles nothing yet."""
    settled = [{target.id for relation, target, _ in links if relation == "settles"} for links in link_lists]
    payoffs = {
        item.id: (item, links)
        for item, links, targets in zip(items, link_lists, settled, strict=True)
        if item.kind == "promise" and item.closed and not (targets or item.withheld)
    }
    for item_id, promise in linker.propose_settlements([item for item, _ in payoffs.values()], set().union(*settled)):
        payoffs[item_id][1].append(("settles", promise, "proposal"))


def _add_statement(episode: str, item: IndexedItem, links: list[PendingLink], builder: EntityBuilder) -> StateRow:
    original = next(
        (target.id for relation, target, basis in links if (relation, basis) == ("confirms", "identical")), None
    )
    is_current = not (item.closed or original)
    row = StateRow(episode, item.kind, item.id, item.text, item.file, item.line, original=original)
    if not is_current or item.withheld:
        return builder.writer.add_row(row, is_current=is_current)
    row = builder.bind_life_fact(row) if item.kind == "fact" else row
    statement = parse_text(item.text)
    # A change and a death matter most to a sequel, and then what is said of someone by name.
    is_change = any(relation == "replaces" and basis != "proposal" for relation, _, basis in links)
    weight = 2 * is_change + 2 * bool(row.entity) + min(2, sum(token.is_name for token in statement.tokens)) / 2
    row = row._replace(key=normalize_text(item.text) or item.text, weight=weight)
    return builder.writer.add_row(row, terms=list_terms(item.kind, statement))
