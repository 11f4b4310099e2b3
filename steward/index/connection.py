"""Opens the index and applies the journal's new events to it. A missing or outdated index is rebuilt."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple
from functools import cache
from pathlib import Path

from steward.filesystem.atomic import remove_path
from steward.index.catalog import Catalog
from steward.index.positions import has_pending_episodes
from steward.model.errors import Damage, StorageFault
from steward.model.values import get_current_time
from steward.storage import journal
from steward.storage.home import Home
lazy from steward.index.contents import reindex_episodes
lazy from steward.index.events import apply_event
lazy from steward.index.protection_updates import update_protections
lazy from steward.storage.blocked_protections import compute_blocked_digest

BUSY_TIMEOUT_SECONDS = 900
# These change only the table `events`, and their commands leave it to the next one to apply them.
_LOG_EVENTS = frozenset(("audited", "delivered", "replicated", "sent", "signed"))


@contextmanager
def open_index(home: Home, write: bool = True, create: bool = False) -> Iterator[Catalog]:
    """Yield the synchronized index. With `write=False`, a stale index is copied and updated in memory.

    A home without a journal gets an index on disk only with `create`, which a caller that appends to it needs.
    """
    write = write and home.is_writable
    try:
        with closing(_connect_database(home, write, create)) as database:
            catalog = Catalog(home, database)
            _create_schema(catalog)
            if not write:  # Keeps a `dry_run` off the disk.
                database.executescript("PRAGMA journal_mode = MEMORY; PRAGMA cache_spill = OFF")
            synchronize_index(catalog)
            yield catalog
    except sqlite3.DatabaseError as error:
        if write and getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            drop_index(home)
        raise StorageFault(f"Cannot use the index {home.index}: {error}. Retry, or run `steward rebuild`.") from None


def drop_index(home: Home) -> None:
    home.index.unlink(missing_ok=True)
    Path(f"{home.index}-journal").unlink(missing_ok=True)


def synchronize_index(catalog: Catalog) -> None:
    """Apply the journal's new events in one transaction."""
    if not _has_new_events(catalog):
        return
    with catalog.transaction():
        changed: dict[str, None] = {}
        position = _read_position(catalog)
        for event, position in journal.read_events(catalog.home.journal, position):  # noqa: B020
            changed |= dict.fromkeys(apply_event(catalog, event, position.start))
        if changed or _has_expired_consent(catalog):
            affected = update_protections(catalog, changed)
            reindex_episodes(catalog, [*changed, *affected])
            if affected:  # FTS5 keeps the terms of deleted rows until its segments are merged.
                catalog.execute("INSERT INTO search (search) VALUES ('optimize')")
        catalog.execute("UPDATE journal_position SET start = ?, end = ?, digest = ?", *astuple(position))


def apply_blocked_protections(catalog: Catalog, episode: str) -> bool:
    """Index `episode` again if what its blocked exports protect has changed. Return whether it has."""
    stored = catalog.fetch_column("SELECT blocked_digest FROM episodes WHERE id = ?", episode)
    if stored == [compute_blocked_digest(catalog.home, episode)]:
        return False
    with catalog.transaction():
        reindex_episodes(catalog, [episode])
        catalog.execute("INSERT INTO search (search) VALUES ('optimize')")
        catalog.execute("UPDATE protection_revision SET revision = revision + 1")
    return True


def scrub_index(catalog: Catalog) -> None:
    """Remove deleted text from the full-text index and from free pages, and delete the models' cached results."""
    remove_path(catalog.home.model_cache)
    catalog.execute("INSERT INTO search (search) VALUES ('optimize')")
    catalog.execute("VACUUM")


@cache
def _read_schema() -> tuple[str, int]:
    """Return the statements of every schema file, and their checksum, which is the version of the index."""
    script = "".join(path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("*.sql")))
    return script, zlib.crc32(script.encode()) >> 1


def _connect_database(home: Home, write: bool, create: bool) -> sqlite3.Connection:
    if journal.is_lost(home):
        raise Damage(f"{home.journal} is missing. Run `steward audit --repair`.")
    if not (create or home.journal.exists()) or not (write or home.index.exists()):
        return _open_database(":memory:")
    catalog = Catalog(home, _open_database(home.index))
    is_usable = _is_usable(catalog)
    if is_usable and (write or _is_current(catalog)):
        if not write and _has_new_events(catalog):
            # Temporary tables hide those of the file, and so receive the log's new entries.
            for table in ("events", "journal_position"):
                catalog.execute(f"CREATE TEMP TABLE {table} AS SELECT * FROM main.{table}")
        return catalog.database
    with closing(catalog.database):
        if not write:
            copy = _open_database(":memory:")
            if is_usable:
                catalog.database.backup(copy)
            return copy
    drop_index(home)
    return _open_database(home.index)


def _open_database(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS, autocommit=True)
    database.row_factory = sqlite3.Row
    return database


def _create_schema(catalog: Catalog) -> None:
    catalog.database.executescript("PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA cache_size = -32000")
    if not _read_version(catalog):
        with catalog.transaction():
            if not _read_version(catalog):  # Another process may have created it during the wait for the lock.
                script, version = _read_schema()
                catalog.database.executescript(f"{script} PRAGMA user_version = {version}")


def _read_version(catalog: Catalog) -> int:
    return int(catalog.fetch_column("PRAGMA user_version")[0])


def _is_usable(catalog: Catalog) -> bool:
    """Return whether the index is empty, or has the current schema and was derived from this journal."""
    try:
        if (version := _read_version(catalog)) != _read_schema()[1]:
            return not version
        return journal.contains_position(catalog.home.journal, _read_position(catalog))
    except sqlite3.DatabaseError:
        return False


def _is_current(catalog: Catalog) -> bool:
    """Return whether only log entries remain to be applied. A read-only file cannot serve `Catalog.dry_run`."""
    if not (os.access(catalog.home.index, os.W_OK) and _read_version(catalog)):
        return False
    pending = journal.read_events(catalog.home.journal, _read_position(catalog))
    is_logged_only = all(event["event"] in _LOG_EVENTS for event, _ in pending)
    return is_logged_only and not _has_expired_consent(catalog) and not has_pending_episodes(catalog)


def _has_new_events(catalog: Catalog) -> bool:
    return any(journal.read_events(catalog.home.journal, _read_position(catalog))) or _has_expired_consent(catalog)


def _has_expired_consent(catalog: Catalog) -> bool:
    return bool(catalog.fetch_row("SELECT 1 FROM protections WHERE starts <= ?", get_current_time().date().isoformat()))


def _read_position(catalog: Catalog) -> journal.JournalPosition:
    return journal.JournalPosition(*catalog.execute("SELECT start, end, digest FROM journal_position")[0])
