"""Builds a bundle or a single book file from bags alone, and writes it to a destination outside the home."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from steward.delivery.book import build_book
from steward.delivery.bundle import (
    DEFAULT_FORMATS,
    FORMATS,
    Bundle,
    build_collaborator_files,
    render_bundle,
    render_formats,
    render_series_bible,
    render_single_file,
)
from steward.delivery.model import DEFAULT_TRIM, TRIM_SIZES, Book, MissingFont
from steward.filesystem.atomic import create_directories, open_atomic, stage_directory
from steward.filesystem.errors import translate_os_errors
from steward.index.catalog import Catalog
from steward.index.connection import open_index
from steward.index.repository import EpisodeRepository
from steward.model.errors import BadInput
from steward.model.events import DeliveredEvent, create_header
from steward.model.findings import Finding, create_finding
from steward.model.values import to_printable
from steward.operations.destinations import resolve_destination
from steward.operations.output import has_content, write_bundle
from steward.policy.redaction import RedactedStory
from steward.storage import journal
from steward.storage.home import Home, PathLike
lazy from steward.world.lineage import build_lineage
lazy from steward.world.selection import build_briefing
lazy from steward.world.state import select_view

AUDIENCES = ("reader", "collaborator")


@dataclass(frozen=True)
class DeliveryRequest:
    """Exactly one of `episode` and `world` is set. `version` applies to an episode, and `as_of` to a world."""

    episode: str | None = None
    world: str | None = None
    as_of: str | None = None
    version: int | None = None
    audience: str = "reader"
    formats: Sequence[str] = ()
    trim: str | None = None


@dataclass(frozen=True)
class DeliveryResult:
    dip: str
    # For an omnibus, its last episode.
    episode: str
    version: int
    audience: str
    files: list[str]
    # False if the destination already had exactly this content.
    written: bool
    findings: list[Finding]
    # Set only for an omnibus.
    world: str | None
    episodes: list[str]


class _Output(NamedTuple):
    stories: list[RedactedStory]
    world: str | None
    files: Bundle
    findings: list[Finding]


def deliver(home: Home, to: PathLike, request: DeliveryRequest) -> DeliveryResult:
    """Deliver under the current protections. `to` is one file if it has a format's extension, else a directory."""
    if not os.fspath(to):
        raise BadInput("Give a destination with --to.")
    destination = resolve_destination(home, to)
    file_format = _get_file_format(os.fspath(to), destination)
    request = replace(request, trim=request.trim and request.trim.upper().replace("X", "x").removesuffix("IN"))
    _validate_request(request, file_format)
    render = partial(_render_output, home, request, file_format, destination.name)
    journal_size = home.journal.stat().st_size if home.journal.exists() else 0
    output = render()
    with home.acquire_commit_lock():
        if home.journal.stat().st_size != journal_size:  # A withdrawal or a new protection may have been committed.
            output = render()
        records = [story.episode.record for story in output.stories]
        events = [
            DeliveredEvent(
                event="delivered", **create_header(), episode=r.episode, version=r.version, audience=request.audience
            )
            for r in records
        ]

        def record_delivery() -> None:
            """Runs before the rename: after a crash, a withdrawal may list an extra copy but misses none."""
            output.findings.extend({finding for event in events for finding in journal.record_event(home, event)})

        write = _write_file if file_format else _write_directory
        is_written = write(destination, output.files, record_delivery)
    return DeliveryResult(
        dip=to_printable(str(destination)),
        episode=records[-1].episode,
        version=records[-1].version,
        audience=request.audience,
        files=sorted(map(to_printable, output.files)),
        written=is_written,
        findings=output.findings,
        world=output.world,
        episodes=[record.episode for record in records],
    )


def _get_file_format(to: str, destination: Path) -> str | None:
    extension = to.rpartition(".")[2].lower() if "." in to else None
    return extension if extension in FORMATS and not destination.is_dir() else None


def _validate_request(request: DeliveryRequest, file_format: str | None) -> None:
    for option, values, choices in (
        ("audience", [request.audience], AUDIENCES),
        ("format", request.formats, FORMATS),
        ("trim", [request.trim or DEFAULT_TRIM], TRIM_SIZES),
    ):
        if unknown := [value for value in values if value not in choices]:
            raise BadInput(f"Unknown {option} {unknown[0]!r}; expected one of {', '.join(choices)}.")
    if bool(request.episode) == bool(request.world):
        raise BadInput("Give either an episode or, for an omnibus, --world NAME.")
    if request.as_of and not request.world:
        raise BadInput("--as-of selects a branch of an omnibus, so it needs --world.")
    if request.version is not None and request.world:
        raise BadInput("--version applies to one episode. An omnibus has the newest version of each.")
    if file_format and (set(request.formats) - {file_format} or request.audience != "reader"):
        raise BadInput(f"--to names one .{file_format} file, but this delivery has several files. Give a directory.")
    if request.trim and "pdf" not in ([file_format] if file_format else _list_formats(request)):
        raise BadInput("--trim applies only to a PDF. Add --format pdf.")


def _list_formats(request: DeliveryRequest) -> list[str]:
    return [*DEFAULT_FORMATS, *(request.formats or (FORMATS if request.world else ()))]


def _render_output(home: Home, request: DeliveryRequest, file_format: str | None, file_name: str) -> _Output:
    with open_index(home) as catalog:
        world = request.world and catalog.get_world_name(request.world)
        episodes = _list_episodes(catalog, world, request.as_of) if world else [str(request.episode)]
        repository = EpisodeRepository(catalog)
        stories = [repository.load_story(episode, request.version) for episode in episodes]
        with_text = [story for story in stories if story.chapters]
        if not with_text and request.audience == "reader":
            name = world or stories[0].episode.id
            raise BadInput(f"{name} has no story for a reader. Use --audience collaborator for its memory.")
        output = _Output(stories if request.audience == "collaborator" else with_text, world, {}, [])
        if with_text:
            output.findings.extend((book := build_book(with_text, world)).findings)
            if file_format:
                output.files[file_name] = render_single_file(book, file_format, request.trim or DEFAULT_TRIM)
            else:
                _add_book_files(output, book, request)
        if request.audience == "collaborator":
            _add_collaborator_files(output, catalog, request)
    for story in (story for story in stories if world and not story.chapters):
        message = f"{story.episode.id} has no story, so the omnibus has no part for it."
        output.findings.append(create_finding("note", "not-delivered", None, None, message, story.episode.id))
    return output


def _list_episodes(catalog: Catalog, world: str, as_of: str | None) -> list[str]:
    """Return the episodes depth first, so that each branch is read to its end before the next one starts."""
    selected = {row["id"] for row in select_view(catalog, world, as_of).list_episodes()}
    episodes, pending = [], build_lineage(catalog, world)[::-1]
    while pending:
        episodes.append((branch := pending.pop()).episode)
        pending += branch.children[::-1]
    return [episode for episode in episodes if episode in selected]


def _add_book_files(output: _Output, book: Book, request: DeliveryRequest) -> None:
    formats, episodes = set(_list_formats(request)), [story.episode for story in output.stories]
    metadata = {"world": output.world, "episodes": [episode.id for episode in episodes]} if output.world else {}
    output.files.update(render_bundle(book, formats - {"pdf"}, episodes[-1], metadata))
    try:
        if "pdf" in formats:
            output.files["story.pdf"] = render_formats(book, ["pdf"], request.trim or DEFAULT_TRIM)["pdf"]
    except MissingFont as error:
        if request.formats or request.trim:
            raise
        output.findings.append(create_finding("warning", "pdf-left-out", None, None, str(error)))


def _add_collaborator_files(output: _Output, catalog: Catalog, request: DeliveryRequest) -> None:
    for story in output.stories:
        prefix = f"episodes/{story.episode.id}/" if output.world else ""
        files = build_collaborator_files(story, [] if output.world else output.findings)
        output.files.update({prefix + name: content for name, content in files.items()})
    episode = output.stories[0].episode.id
    world, as_of = (output.world, request.as_of) if output.world else (catalog.get_episode(episode)["world"], episode)
    output.files["series-bible.md"] = render_series_bible(build_briefing(catalog, world, as_of=as_of), output.stories)


def _write_directory(directory: Path, files: Bundle, record_delivery: Callable[[], object]) -> bool:
    """Return False if `directory` already has exactly `files`."""
    with translate_os_errors("read", directory):
        is_complete = all(has_content(directory / name, content) for name, content in files.items())
        if is_complete and sum(not path.is_dir() for path in directory.rglob("*")) == len(files):
            return False
    with stage_directory(directory) as staging_directory:
        write_bundle(staging_directory, files)
        record_delivery()
    return True


def _write_file(path: Path, files: Bundle, record_delivery: Callable[[], object]) -> bool:
    """Return False if `path` already has this content. Another file may have an editor's changes, so it stays."""
    with translate_os_errors("read", path):
        if has_content(path, files[path.name]):
            return False
    if os.path.lexists(path):
        raise BadInput(f"{to_printable(str(path))} already exists with other content. Give a new file name with --to.")
    create_directories(path.parent)
    with open_atomic(path, before_rename=record_delivery) as file:
        file.write(files[path.name])
    return True
