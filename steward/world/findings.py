"""The findings about what an episode changes in its world, and what it leaves open."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from steward.index.catalog import Catalog
from steward.index.items import convert_items, load_chapters, load_items
from steward.index.positions import EpisodeInput, add_position, open_view
from steward.index.world_state import StateLink, StateWriter, WorldView, list_item_ids
from steward.inference import ModelError, open_models
from steward.model.findings import Finding, create_finding
from steward.model.values import format_count, format_timestamp, normalize_name
from steward.model.words import parse_language
from steward.world.state import update_world_state
lazy from steward.index.amendments import list_reworded_corrections
lazy from steward.index.repository import EpisodeRepository
lazy from steward.index.search.passages import get_language
lazy from steward.model.memory import Memory
lazy from steward.policy.redaction import RedactedChapter
lazy from steward.world.application import apply_episode
lazy from steward.world.links import resolve_citation
lazy from steward.world.model_conflicts import find_model_conflicts, prepare_comparison

MAX_UNTOUCHED_PROMISES = 50


def list_receipt_findings(catalog: Catalog, episode_id: str) -> list[Finding]:
    """Return the conflicts, proposals and unknown citations of an archived episode."""
    update_world_state(catalog)
    row, view = catalog.get_episode(episode_id), open_view(catalog, episode_id)
    episode = EpisodeInput(
        row["id"], row["world_key"], row["parent"], row["parent_key"], "", 0, load_items(catalog, row["id"])
    )
    findings = store_model_conflicts(catalog, episode_id)
    findings += [*_describe_proposals(view, row["position"]), *_find_unknown_citations(catalog, episode)]
    if catalog.list_events("corrected", episode.id):
        repository = EpisodeRepository(catalog)
        memory = repository.open_bag(episode.id, row["version"]).episode.memory
        reworded = list_reworded_corrections(catalog, episode.id, memory)
        ids = {item_id for item in reworded for item_id in list_item_ids(catalog, episode.id, str(item.id))}
        # A retracted item is not indexed, so the position comes from the redacted memory.
        for _, item in repository.load_episode(episode.id).memory.items():
            if item.id in ids:
                message = "This was reworded after `steward correct` amended it. The correction still applies."
                findings.append(create_finding("warning", "corrected-item", *item.position, message, item.id))
    return findings


def preview_continuity(
    catalog: Catalog,
    redacted: Memory,
    complete: Memory,
    episode_id: str,
    world: str,
    parent: str | None,
    redact_chapters: Callable[[], list[RedactedChapter]],
) -> list[Finding]:
    """Apply an episode that is not archived, in a transaction that is rolled back, and return its findings."""
    update_world_state(catalog)
    session, row = redacted.episode, catalog.find_episode(episode_id)
    episode = EpisodeInput(
        episode_id,
        normalize_name(world),
        parent,
        session.parent_episode_id and normalize_name(session.parent_episode_id),
        format_timestamp(session.opened_at),
        row["first_seq"] if row else sys.maxsize,
        convert_items(redacted, complete),
    )
    read_chapters = cache(lambda: [(chapter.file, chapter.text) for chapter in redact_chapters()])
    with catalog.dry_run():
        writer = add_position(catalog, episode)
        apply_episode(episode, writer, read_chapters)
        links = writer.list_links(writer.position)
        findings = [
            *_describe_proposals(writer, writer.position),
            *filter(None, map(_describe_change, links)),
            *_find_unknown_citations(catalog, episode),
            *_find_untouched_promises(writer, episode, links),
        ]
        if not (models := open_models(catalog.home.settings, catalog.home.model_cache)):
            return findings
        comparison = prepare_comparison(writer, episode_id, writer.position, read_chapters)
    try:
        conflicts = find_model_conflicts(comparison, models, parse_language(session.language))
    except ModelError as error:
        return [*findings, _describe_model_error(error)]
    for source, target in conflicts:
        finding = _describe_proposal(StateLink(source, "conflicts", target, "proposal"))
        findings.append(replace(finding, message=f"{finding.message} Here: {source.text} There: {target.text}"))
    return findings


def store_model_conflicts(catalog: Catalog, episode_id: str) -> list[Finding]:
    """Propose the conflicts that the models find in an archived episode. Return a warning if they cannot be loaded."""
    if not (models := open_models(catalog.home.settings, catalog.home.model_cache)):
        return []
    row, view = catalog.get_episode(episode_id), open_view(catalog, episode_id)
    comparison = prepare_comparison(view, episode_id, row["position"], partial(load_chapters, catalog, episode_id))
    try:
        conflicts = find_model_conflicts(comparison, models, get_language(catalog, episode_id))
    except ModelError as error:
        return [_describe_model_error(error)]
    with catalog.transaction() if conflicts else nullcontext():
        # Another export may have changed the world, or added these proposals, while the models ran.
        writer = StateWriter(catalog, row["world_key"], row["position"], view.viewpoint)
        if conflicts and comparison == prepare_comparison(
            view, episode_id, row["position"], partial(load_chapters, catalog, episode_id)
        ):
            stored = {source: writer.add_row(source) for source in dict(conflicts) if source.kind == "passage"}
            for source, target in conflicts:
                writer.add_link(stored.get(source, source), "conflicts", target, "proposal")
    return []


def _describe_model_error(error: ModelError) -> Finding:
    message = f"Only the rules checked for conflicts. {error}."
    return create_finding("warning", "model-unavailable", None, None, message, error.model)


def _describe_proposals(view: WorldView, position: int) -> Iterator[Finding]:
    """The messages have ids and no story text, because receipts are stored outside the archive."""
    for source, relation, target, basis in view.list_links(position):
        if basis != "proposal" or any(row.kind != "name" and view.find_successor(row) for row in (source, target)):
            continue
        yield _describe_proposal(StateLink(source, relation, target, basis))


def _describe_proposal(link: StateLink) -> Finding:
    source, relation, target, _ = link
    other = target.reference + f" ({target.file}:{target.line})" * bool(target.line)
    command = f"`steward link {source.reference} {{}} {target.reference} --by NAME`"
    if source.kind == "appearance":
        message = f"A character acts here, but is dead since {other}. To allow it, run {command.format('distinct')}."
    elif source.kind == "passage":
        message = f"The narration here may conflict with {other}. To allow it, run {command.format('distinct')}."
    elif relation == "conflicts":
        message = (
            f"This may conflict with {other}, and both stand. To change the canon, add "
            f'"Replaces {target.reference}" here, or run {command.format("replaces|distinct")}.'
        )
    else:
        verb = "be the same as" if relation == "same-as" else relation.removesuffix("s")
        message = f"This may {verb} {other}, which stays as it is until you run {command.format(relation)}."
    cause = source.item, target.reference
    if relation == "conflicts":
        return create_finding("warning", "possible-conflict", source.file, source.line, message, cause)
    return create_finding("note", "unsure", source.file, source.line, message, cause)


def _describe_change(link: StateLink) -> Finding | None:
    source, target = link.source, link.target.reference
    if link.relation == "breaks-lock":
        message = f"This describes the locked setting {target} differently. Keep its description, or have it unlocked."
        return create_finding("warning", "changed-setting", source.file, source.line, message, target)
    if (link.relation, link.basis, link.target.kind) == ("replaces", "stated", "fact"):
        message = f"This changes the fact {target}. If that is not intended, reword it."
        return create_finding("warning", "changed-fact", source.file, source.line, message, target)
    return None


def _find_unknown_citations(catalog: Catalog, episode: EpisodeInput) -> Iterator[Finding]:
    for item in episode.items:
        for citation in item.citations:
            owner, cited_id = resolve_citation(catalog, episode, citation)
            is_readable = owner and not (owner["id"] == episode.id or owner["problem"] or owner["withdrawn"])
            if owner and is_readable and not list_item_ids(catalog, owner["id"], cited_id):
                name = f"{owner['id']}:{cited_id}"
                message = f"This cites {name}, but that episode has no such item. `steward inherit` lists the ids."
                yield create_finding("warning", "unknown-citation", item.file, item.line, message, name)


def _find_untouched_promises(writer: StateWriter, episode: EpisodeInput, links: list[StateLink]) -> Iterator[Finding]:
    ledger = next((item.file for item in episode.items if item.kind in ("fact", "promise") and item.file), None)
    linked_ids = {link.target.id for link in links}
    unlinked_promises = (
        row for row in writer.iter_rows(kind="promise") if row.episode != episode.id and row.id not in linked_ids
    )
    for row in islice(unlinked_promises, MAX_UNTOUCHED_PROMISES):
        message = f"The promise {row.reference} is left untouched, and stays open: {row.text}"
        yield create_finding("warning", "untouched-promise", ledger, None, message, row.reference)
    if next(unlinked_promises, None):
        total = format_count(writer.count_rows("promise"), "open promise")
        message = f"Only the newest {MAX_UNTOUCHED_PROMISES} of {total} are listed. `steward inherit --json` has all."
        yield create_finding("note", "untouched-promise", ledger, None, message)
