"""Decides which episode a submission is a version of, and which world it joins."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from steward.filesystem.snapshot import DirectorySnapshot
from steward.index.catalog import Catalog, Row
from steward.index.protections import open_bag
from steward.model.errors import BadInput, Blocked, Damage
from steward.model.findings import create_finding
from steward.model.memory import Session
from steward.model.receipts import ExportOptions
from steward.model.record import Episode, ExportRecord
from steward.model.values import format_timestamp, normalize_name, to_printable, to_safe_id
from steward.policy.wording import iter_ngrams, tokenize_text
from steward.storage.sealed import hash_workspace_path
from steward.storage.tombstones import find_withdrawn_story
from steward.workspace.reader import ParsedWorkspace
from steward.workspace.story import extract_story_text

MAX_WORLD_LENGTH = 120
_MAX_RENAME_CANDIDATES = 4
_SHINGLE_LENGTH, _MIN_SHINGLE_COUNT = 5, 12
_MIN_RENAME_OVERLAP = 0.5
# Without titles to compare, a shorter story that is replaced whole counts as an edit. A memory that is
# replaced too is further evidence.
_MIN_UNTITLED_STORY_BYTES = 500


@dataclass(frozen=True)
class Identity:
    episode: str
    # The newest version so far, which is 0 for a new episode, and its content if its bag can be read.
    version: int
    previous: Episode | None
    id_given: bool
    world_given: str | None
    parent: str | None
    world: str


def validate_names(options: ExportOptions) -> None:
    if options.episode is not None and (safe_id := to_safe_id(options.episode)) != options.episode:
        raise BadInput(f"{options.episode!r} cannot be an id. Use letters, digits, '.', '_' and '-', like {safe_id}.")
    world = options.world
    if world is not None and not (world.strip() and world.isprintable() and len(world) <= MAX_WORLD_LENGTH):
        raise BadInput(f"Give --world a name of one line and at most {MAX_WORLD_LENGTH} characters.")


def identify_workspace(catalog: Catalog, parsed: ParsedWorkspace, session: Session, options: ExportOptions) -> Identity:
    root = parsed.workspace.submission.root
    row = catalog.find_by_path(hash_workspace_path(to_printable(str(root))))
    is_same = row and not options.episode and not _is_reused_directory(catalog, row, parsed, session)
    episode = options.episode or (row["id"] if row and is_same else _resolve_episode_id(catalog, parsed, session))
    return identify_episode(catalog, episode, session, options, root)


def identify_episode(
    catalog: Catalog, episode: str, session: Session, options: ExportOptions, directory: Path | None
) -> Identity:
    row = catalog.find_episode(episode)
    if row and row["withdrawn"]:
        message = (
            f"This is the withdrawn episode {row['id']}. If consent has been given again, a person can export it "
            "under a new --id."
        )
        raise Blocked(message, [create_finding("blocker", "withdrawn", None, None, message)])
    episode, previous = (row["id"], load_newest_version(catalog, row)) if row else (episode, None)
    # If the bag is lost, a world that was given is still in the journal.
    journalled_world = row["stated_world"] if row and not session.world_id else None
    world_given = (options.world or "").strip() or (previous.record.world_given if previous else journalled_world)
    stated = session.parent_episode_id
    sibling_hash = hash_workspace_path(to_printable(str(directory.parent / stated))) if directory and stated else None
    parent = catalog.resolve_episode(stated, sibling_hash)
    children = catalog.list_children_by_name([episode, session.session_id, *([directory.name] if directory else [])])
    if stated and not parent and normalize_name(stated) == normalize_name(episode):
        raise BadInput(f"{episode} names itself as its parent. Correct the parent in the charter.")
    is_new_parent = parent and (not row or row["parent"] != parent["id"])
    for ancestor in catalog.iter_ancestors(parent) if is_new_parent and (row or children) else ():
        if ancestor["id"] == episode or (not ancestor["parent"] and ancestor["id"] in children):
            raise BadInput(f"{episode} would be its own ancestor, through {stated}. Correct the parent in the charter.")
    return Identity(
        episode=episode,
        version=row["version"] if row else 0,
        previous=previous,
        id_given=bool(options.episode or (previous and previous.record.id_given)),
        world_given=world_given,
        parent=parent["id"] if parent else None,
        world=world_given or session.world_id or (parent["world"] if parent else episode),
    )


def load_newest_version(catalog: Catalog, row: Row) -> Episode | None:
    try:
        return open_bag(catalog, row["id"], row["version"]).episode
    except Damage:
        return None


def has_same_files(record: ExportRecord, snapshot: DirectorySnapshot) -> bool:
    """Compare sizes first and texts next, so that media are hashed only when everything else is the same."""
    if {file.path: file.size for file in record.files} != {path: file.size for path, file in snapshot.files.items()}:
        return False
    files = sorted(record.files, key=lambda file: file.path not in snapshot.cached_contents)
    return all(snapshot.compute_digest(file.path) == file.sha256 for file in files)


def _is_reused_directory(catalog: Catalog, row: Row, parsed: ParsedWorkspace, session: Session) -> bool:
    """Return True if the directory from which `row` was exported now holds another session."""
    if parsed.session_id_stated and not row["named"]:
        return all(other["id"] != row["id"] for other in catalog.list_by_name(session.session_id))
    if row["withdrawn"] or parsed.session_id_stated or not (previous := load_newest_version(catalog, row)):
        return False
    snapshot, old_session = parsed.workspace.submission, previous.memory.episode
    old_paths = {file.path: file.sha256 for file in previous.record.files}
    # A rewrite keeps its charter, its title or some of its memory.
    keeps_charter = any(
        old_paths.get(path) == snapshot.compute_digest(path) for path in parsed.workspace.list_files("charter")
    )
    keeps_title = session.title and session.title == old_session.title
    if keeps_charter or keeps_title or not (session.manuscript and previous.record.story):
        return False
    old_items, new_items = (
        {item.headline for kind, item in memory.items() if kind in ("fact", "promise", "character")}
        for memory in (previous.memory, parsed.memory)
    )
    is_identified = session.title and old_session.title
    size = sum(snapshot.files[path].size for path in session.manuscript)
    is_long = size > _MIN_UNTITLED_STORY_BYTES // (4 if old_items and new_items else 1)
    return bool(is_identified or is_long) and not old_items & new_items and _measure_overlap(catalog, row, parsed) < 0.1


def _resolve_episode_id(catalog: Catalog, parsed: ParsedWorkspace, session: Session) -> str:
    """Return the id of a workspace that its path does not identify."""
    snapshot, name, is_stated = parsed.workspace.submission, session.session_id, parsed.session_id_stated
    digests = {snapshot.compute_digest(path)[:16] for path in session.manuscript if snapshot.files[path].size}
    # Many workspaces may share a file, such as the foreword of a series.
    sharing = catalog.list_by_manuscript(digests)
    if sharing and sharing[0]["withdrawn"]:
        return str(sharing[0]["id"])
    if withdrawn := find_withdrawn_story(catalog.home, _iter_story_texts(parsed)):
        return withdrawn
    namesakes, sharing_ids = catalog.list_by_name(name), {row["id"] for row in sharing}
    for row in namesakes:
        if row["withdrawn"] and (is_stated or not digests):
            return str(row["id"])
        is_related = row["id"] in sharing_ids or is_stated
        previous = load_newest_version(catalog, row) if not row["withdrawn"] and (is_related or not digests) else None
        if previous and has_same_files(previous.record, snapshot):
            return str(row["id"])
        if previous and is_related and _is_still_present(previous.record, snapshot):
            raise BadInput(
                f"This is a changed copy of {previous.record.workspace}, which is archived as {row['id']} and still "
                f"exists. Use --id {row['id']} to make it the next version, or another --id to keep it apart."
            )
        if row["id"] in sharing_ids or (previous and is_stated):
            return str(row["id"])
    similar = catalog.list_similar_episodes(session.title, format_timestamp(session.opened_at), _MAX_RENAME_CANDIDATES)
    candidates = [*sharing[:_MAX_RENAME_CANDIDATES], *namesakes[-_MAX_RENAME_CANDIDATES:], *similar]
    for row in {row["id"]: row for row in candidates if not row["withdrawn"]}.values():
        if _is_renamed_directory(catalog, row, parsed, session):
            return str(row["id"])
    suffixed = f"{name}-{hash_workspace_path(snapshot.root)[:6]}"
    names = chain([name, suffixed], (f"{suffixed}-{number}" for number in count(2)))
    return next(candidate for candidate in names if not catalog.find_episode(candidate))


def _is_renamed_directory(catalog: Catalog, row: Row, parsed: ParsedWorkspace, session: Session) -> bool:
    """Return True if the workspace of `row` is gone, and `parsed` is that workspace, edited or not."""
    snapshot = parsed.workspace.submission
    try:
        record = open_bag(catalog, row["id"], row["version"]).record
    except Damage:
        return False
    if not record.workspace or _is_still_present(record, snapshot):
        return False
    is_sequel = normalize_name(session.parent_episode_id or "") in map(normalize_name, [record.episode, *record.names])
    states_other_id = parsed.session_id_stated and len(record.names) > 1 and session.session_id not in record.names
    return has_same_files(record, snapshot) or (
        not (is_sequel or states_other_id) and _measure_overlap(catalog, row, parsed) >= _MIN_RENAME_OVERLAP
    )


def _is_still_present(record: ExportRecord, snapshot: DirectorySnapshot) -> bool:
    return bool(record.workspace) and (path := Path(str(record.workspace))) != snapshot.root and path.is_dir()


def _measure_overlap(catalog: Catalog, row: Row, parsed: ParsedWorkspace) -> float:
    """Return the share of the archived story's word n-grams that the workspace's story has."""
    try:
        archived = open_bag(catalog, row["id"], row["version"]).read_story()
    except Damage:
        return 1.0 if catalog.find_by_path(hash_workspace_path(parsed.workspace.submission.root)) else 0.0
    old, new = (
        {ngram for text in texts for ngram in iter_ngrams(tokenize_text(text), _SHINGLE_LENGTH)}
        for texts in (archived, _iter_story_texts(parsed))
    )
    return len(old & new) / max(len(old), _MIN_SHINGLE_COUNT)


def _iter_story_texts(parsed: ParsedWorkspace) -> Iterator[str]:
    read_bytes = parsed.workspace.submission.read_bytes
    return (extract_story_text(read_bytes(story.file), story.keep) for story in parsed.manuscript.stories)
