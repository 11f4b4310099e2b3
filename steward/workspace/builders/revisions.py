"""Builds revisions from the revision log, and chapter versions from those and from superseded drafts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from operator import attrgetter

from steward.filesystem.snapshot import DirectorySnapshot
from steward.model.base import Origin
from steward.model.memory import ChapterVersion, Fact, Memory, Revision
from steward.model.record import Episode
from steward.workspace.artefacts import ArtefactIndex
from steward.workspace.blocks import Block
from steward.workspace.builders.characters import CharacterChange
from steward.workspace.dates import find_first_date
from steward.workspace.divisions import get_file_division
from steward.workspace.entries import Entry, create_entry, is_caption
from steward.workspace.normalizer import group_blocks, has_fields
from steward.workspace.registry import ItemRegistry, compute_item_id
from steward.workspace.text import PARENTHETICAL, end_sentence, is_editorial_note, is_placeholder
from steward.workspace.vocabulary import Vocabulary


def build_revisions(registry: ItemRegistry, artefacts: ArtefactIndex) -> list[Revision]:
    revisions, workspace, vocabulary = [], registry.workspace, registry.vocabulary
    for file, document in workspace.iter_documents("revisions"):
        for entry in _find_log_entries(document, file, vocabulary):
            text = entry.get_value("change", "text") or " ".join([entry.text, *entry.body]).strip()
            if is_placeholder(text, vocabulary) or is_editorial_note(text, vocabulary):
                continue
            stated = "\n".join(
                [entry.get_value("path", "target"), *(f"{f.label} {f.value}" for f in entry.get_fields("since"))]
            )
            context = "\n".join([*entry.headings[-1:], entry.all_text])
            targets = (
                workspace.paths.find_mentioned(stated, entry.block.all_links, file)
                or artefacts.find_named_stories(stated)
                or artefacts.find_named_stories(context)
                or workspace.paths.find_mentioned(context, (), file)
            )
            date = find_first_date(entry.get_value("date") or context, vocabulary)
            revisions.append(
                registry.add_item("revision", Revision(text=text, target=next(iter(targets), None), at=date), entry)
            )
    return revisions


def _find_log_entries(parent: Block, file: str, vocabulary: Vocabulary, *headings: str) -> Iterator[Entry]:
    for block in group_blocks(parent.children, vocabulary):
        if block.children and is_caption(block) and not has_fields(block, vocabulary) and block.shape != "row":
            yield from _find_log_entries(block, file, vocabulary, *headings, block.text)
        elif block.shape != "heading" or block.children:
            yield create_entry(block, file, vocabulary, headings, "revision-log")


def build_chapter_versions(
    registry: ItemRegistry,
    artefacts: ArtefactIndex,
    revisions: list[Revision],
    facts: list[Fact],
    changes: list[CharacterChange],
) -> list[ChapterVersion]:
    """Build one version for each chapter's first draft, and one for each later draft or logged revision."""
    revisions_by_path: dict[str | None, list[Revision]] = defaultdict(list)
    for revision in revisions:
        revisions_by_path[revision.target].append(revision)
    get_mentions = registry.get_mentions
    fact_deltas = _group_by_chapter(artefacts, ((fact.text, get_mentions(fact)[-1:]) for fact in facts))
    character_deltas = _group_by_chapter(
        artefacts, ((f"{c.character.name}: {c.text}", [c.entry, get_mentions(c.character)[0]]) for c in changes)
    )
    versions = []
    for path in registry.workspace.list_files("story"):
        if artefacts.get_status(path) == "superseded":
            continue
        division, logged = get_file_division(path, registry.vocabulary), revisions_by_path[path]
        drafts = (
            [p for p in artefacts.by_division.get(division, []) if artefacts.get_status(p) == "superseded"]
            if division
            else []
        )
        files = [*drafts, path][: max(1, len(drafts) + 1 - len(logged))]
        steps = [
            *((file, 1, None) for file in files),
            *((get_mentions(r)[0].file, get_mentions(r)[0].line, r.at) for r in logged),
        ]
        for number, (file, line, date) in enumerate(steps, 1):
            version = ChapterVersion(chapter_id=path, version=number, at=date)
            versions.append(registry.add_item("chapter-version", version, Entry(file, Block("item", line))))
        version.environment_delta = " ".join(text for text, _ in fact_deltas[path]) or None
        version.character_memory_delta = " ".join(text for text, _ in character_deltas[path]) or None
        for entry in (entry for _, entries in fact_deltas[path] + character_deltas[path] for entry in entries):
            registry.add_mention(version, entry)
    return versions


def _group_by_chapter(
    artefacts: ArtefactIndex, deltas: Iterable[tuple[str, list[Entry]]]
) -> dict[str, list[tuple[str, list[Entry]]]]:
    """Group each text and its entries by the chapter that the first entry names."""
    groups = defaultdict(list)
    for text, entries in deltas:
        fields = (f"{f.label} {f.value} ; {f.value}" for f in entries[0].get_fields("since"))
        references = [*fields, *reversed(entries[0].headings), *PARENTHETICAL.findall(entries[0].text)]
        for path in artefacts.find_named_stories(" ; ".join(references))[:1]:
            groups[path].append((end_sentence(text), entries))
    return groups


def carry_chapter_versions(memory: Memory, previous: Episode, snapshot: DirectorySnapshot, now: datetime) -> Memory:
    """Return `memory` with the chapter versions of `previous`, and one more for each chapter whose bytes changed.

    An earlier version keeps its number and time, but not its deltas, which the workspace may no longer state.
    """
    digests = {file.path: file.sha256 for file in previous.record.files}
    history = _group_versions(previous.memory)
    versions = []
    for path, current in _group_versions(memory).items():
        earlier = history.get(path, [])
        is_changed = bool(earlier) and digests.get(path) != snapshot.compute_digest(path)
        if (count := len(earlier) + is_changed) <= len(current):
            versions += current
            continue
        times = [version.at for version in earlier]
        if is_changed:
            times[-1:] = [times[-1] or previous.record.exported_at, now]
        for index, time in enumerate(times):
            base = (
                current[-1] if index == count - 1 else ChapterVersion(chapter_id=path, origin=Origin(file=path, line=1))
            )
            update = {"id": compute_item_id("chapter-version", base, index), "version": index + 1, "at": time}
            versions.append(base.model_copy(update=update))
    return memory.model_copy(update={"continuity": memory.continuity.model_copy(update={"chapter_versions": versions})})


def _group_versions(memory: Memory) -> dict[str, list[ChapterVersion]]:
    return {path: list(group) for path, group in groupby(memory.continuity.chapter_versions, attrgetter("chapter_id"))}
