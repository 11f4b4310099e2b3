"""Finishes what an interrupted run left incomplete."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from steward.filesystem.errors import translate_os_errors
from steward.index.catalog import Catalog
from steward.index.connection import open_index, synchronize_index
from steward.model.errors import Damage, StewardError
from steward.model.events import ArchivedEvent
from steward.storage import journal
from steward.storage.home import Home
lazy from steward.operations.erasure import apply_tombstones
lazy from steward.storage.sealed import SealedBag, create_archived_event
lazy from steward.storage.validation import verify_bag

_DESTINATION = "destination"


@contextmanager
def record_destinations(home: Home, destinations: Sequence[Path]) -> Iterator[None]:
    """Name the episodes of the bags that the block publishes, so that recovery need not search the whole archive.

    If the block fails after it has published one, the record stays for `recover_archive`.
    """
    directory = home.create_staging_directory()
    try:
        with translate_os_errors("write", directory / _DESTINATION):
            (directory / _DESTINATION).write_text("\n".join(path.parent.name for path in destinations), "utf-8")
        yield
    except BaseException:
        if not any(path.exists() for path in destinations):
            shutil.rmtree(directory, ignore_errors=True)
        raise
    shutil.rmtree(directory, ignore_errors=True)


def recover_archive(home: Home, everywhere: bool = False) -> None:
    """Apply tombstones, journal complete bags that are unlisted, and clear staging. The caller holds no lock."""
    if not home.is_writable:
        return
    is_withdrawing = home.withdrawing.exists() or (everywhere and home.tombstones.exists())
    if is_withdrawing or (everywhere and home.bags.is_dir()) or any(home.staging.glob("*")):
        with home.acquire_staging_lock():
            if is_withdrawing and home.journal.exists():
                apply_tombstones(home)
            with home.acquire_commit_lock(), open_index(home, create=True) as catalog:
                adopt_unlisted_bags(catalog, [path.name for path in sorted(home.bags.glob("*"))] if everywhere else [])
        home.clear_staging()


def finish_interrupted_erasure(home: Home) -> None:
    """Finish a withdrawal or revocation whose process has ended, so that no command reads what it was to remove."""
    with suppress(StewardError):  # The command that needs the archive reports the cause.
        with home.acquire_exclusive_lock(blocking=False) as is_idle:
            pass
        if is_idle:
            recover_archive(home)


def recover_before_export(home: Home) -> None:
    """Bags that a truncated journal does not list may protect something, so they are listed before any gate runs."""
    recover_archive(home, everywhere=journal.is_truncated(home))


def adopt_unlisted_bags(catalog: Catalog, episodes: Iterable[str]) -> None:
    """Journal the unlisted bags of `episodes` and of interrupted commits. The caller holds the commit lock."""
    home, events = catalog.home, []
    records = (path.read_text(encoding="utf-8", errors="replace") for path in home.staging.glob(f"*/{_DESTINATION}"))
    recorded = [episode for record in records for episode in record.split("\n")]
    synchronize_index(catalog)
    for episode in dict.fromkeys([*filter(None, recorded), *episodes]):
        row = catalog.find_episode(episode)
        version = row["version"] + 1 if row else 1
        while not (row and row["withdrawn"]) and (path := home.get_bag_path(episode, version)).exists():
            if not (event := create_event_if_intact(path, episode, version)):
                home.quarantine_path(path)
                break
            events.append(event)
            version += 1
    if events:
        journal.append_events(home, sorted(events, key=lambda event: event["at"]))
        synchronize_index(catalog)


def create_event_if_intact(path: Path, episode: str, version: int) -> ArchivedEvent | None:
    try:
        event = create_archived_event(SealedBag(path))
    except Damage:
        return None
    is_expected = (event["episode"], event["version"]) == (episode, version)
    return event if is_expected and verify_bag(path, fixity_only=True).valid else None
