"""Applies the tombstones to the home. It is idempotent, so a crash only delays it."""

from collections.abc import Collection, Iterable
from pathlib import Path

from steward.filesystem import atomic
from steward.index.connection import drop_index, open_index, scrub_index
from steward.operations.attempts import delete_episode_attempts
from steward.operations.output import refresh_deliveries
from steward.storage import journal
from steward.storage.corrections import erase_revoked_corrections, format_corrections_name
from steward.storage.home import Home
from steward.storage.tombstones import (
    Tombstone,
    create_withdrawn_event,
    read_revocations,
    read_tombstones,
    write_tombstone,
)
from steward.storage.validation import read_bag_tag
lazy from steward.storage.replacement import replace_revoked_bags


def find_episode_paths(home: Home, episodes: Collection[str]) -> list[Path]:
    """Return the directories that hold `episodes`: bags, deliveries, quarantined files and renamed copies of a bag."""
    matching_paths = []
    for root in (home.root, *sorted(home.root.glob("set-aside/*"))):
        episode_paths = [root / part / episode for part in ("bags", "deliveries") for episode in sorted(episodes)]
        infos = (info for depth in ("*", "*/*") for info in sorted(root.glob(f"bags/{depth}/bag-info.txt")))
        copies = (
            info.parent
            for info in infos
            if read_bag_tag(info.parent, "Steward-Episode") in episodes and info.parents[1] not in episode_paths
        )
        episode_paths += [root / format_corrections_name(episode) for episode in sorted(episodes)]
        matching_paths += [path for path in (*episode_paths, *copies) if path.exists()]
    return list(dict.fromkeys(matching_paths))


def apply_new_tombstones(home: Home, tombstones: Iterable[Tombstone]) -> None:
    """Write `tombstones` and erase what they name. The caller holds the exclusive lock, and not the commit lock."""
    with home.acquire_commit_lock():
        atomic.replace_file(home.withdrawing, b"")
        for tombstone in tombstones:
            write_tombstone(home, tombstone)
        atomic.remove_path(home.staging)
    apply_tombstones(home)


def apply_tombstones(home: Home) -> None:
    """The caller holds the staging lock, and not the commit lock."""
    tombstones, rewritten = read_tombstones(home), []
    with home.acquire_commit_lock():
        with open_index(home) as catalog:
            rows = filter(None, map(catalog.find_episode, tombstones))
            unlisted = [tombstones[row["id"]] for row in rows if not row["withdrawn"] and row["id"] in tombstones]
            withdrawn = {*tombstones, *catalog.list_withdrawn()}
        if unlisted:
            journal.append_events(home, list(map(create_withdrawn_event, unlisted)))
        for path in find_episode_paths(home, withdrawn) if withdrawn else []:
            atomic.remove_path(path)
        if read_revocations(home):
            atomic.replace_file(home.withdrawing, b"")
            rewritten = replace_revoked_bags(home)
            erase_revoked_corrections(home)
            drop_index(home)  # It has the wording, and may have been updated between the journal and the renames.
    delete_episode_attempts(home, {*withdrawn, *rewritten})
    with open_index(home) as catalog:
        refresh_deliveries(catalog)
        if withdrawn or read_revocations(home):
            scrub_index(catalog)
    atomic.remove_path(home.withdrawing)
