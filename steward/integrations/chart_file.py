"""Merges our records into a chart memory that other programs also write."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from steward.filesystem import atomic
from steward.filesystem.errors import translate_os_errors
from steward.filesystem.locks import acquire_lock
from steward.integrations.chart_lines import Record, get_record_key, join_lines, parse_lines, serialize_record
from steward.integrations.chart_records import get_owner
from steward.model.errors import BadInput, Changed, StorageFault
from steward.model.values import to_printable

MAX_FILE_BYTES = 256 * 2**20
MAX_ATTEMPTS = 8


def read_chart_file(path: Path) -> bytes | None:
    """Return None if `path` does not exist."""
    with translate_os_errors("read", path):
        if not path.exists():
            return None
        if not path.is_file():
            raise BadInput(f"{to_printable(str(path))} is not a file. Give the path of a .jsonl file.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadInput(f"{to_printable(str(path))} is larger than {MAX_FILE_BYTES >> 20} MiB. Use a smaller file.")
        return path.read_bytes()


def update_chart_file(path: Path, records: list[Record], is_stale: Callable[[str, str], bool]) -> bool:
    """Write `records`, remove our others for which `is_stale(world, episode)`, and return whether the file changed."""
    atomic.create_directories(path.parent)
    with acquire_lock(path.parent):  # The lock is on the directory, because each write replaces the file.
        atomic.remove_partial_files(path.parent, path.name)
        for _ in range(MAX_ATTEMPTS):
            original = read_chart_file(path)
            merged = _merge_records(original or b"", records, is_stale, to_printable(str(path)))
            if merged == original:
                return False
            with suppress(Changed):
                with atomic.open_atomic(path, before_rename=partial(_check_unchanged, path, original)) as file:
                    file.write(merged)
                return True
    raise StorageFault(f"Another program keeps changing {to_printable(str(path))}, so it was not written. Run again.")


def _check_unchanged(path: Path, expected: bytes | None) -> None:
    """coaia-narrative takes no lock. Comparing after the slow flush minimizes the time in which its save is lost."""

    def get_file_state() -> tuple[int, int, int] | None:
        status = path.stat() if path.exists() else None
        return status and (status.st_ino, status.st_size, status.st_mtime_ns)

    state = get_file_state()
    if read_chart_file(path) != expected or get_file_state() != state:
        raise Changed


def _merge_records(original: bytes, records: list[Record], is_stale: Callable[[str, str], bool], file: str) -> bytes:
    """Keep each line's position, and its bytes unless it is our record and its content has changed."""
    current = {get_record_key(record): record for record in records}
    unwritten, output = dict(current), []
    for line in parse_lines(original):
        if line.error:
            raise BadInput(
                f"Line {line.number} of {file} {line.error}, so the file was not written. Correct or remove that "
                "line. `steward charts --read FILE` lists all such lines."
            )
        if line.record is None:
            output.append(line.raw)
            continue
        key, owner = get_record_key(line.record), get_owner(line.record)
        record = unwritten.pop(key, None)
        if not owner and key in current and line.record["type"] != "relation":
            raise BadInput(
                f"Line {line.number} of {file} is another writer's, but has the name {key[0]}, which an episode "
                "needs. The file was not written. Rename that record, or write to another file."
            )
        if owner and record:
            output.append(line.raw if record == line.record else serialize_record(record))
        elif not owner or (key not in current and not is_stale(*owner)):
            output.append(line.raw)
    merged = join_lines([*output, *map(serialize_record, unwritten.values())])
    # coaia-narrative saves without a final line feed, which alone is no reason to write.
    return original if merged == original + b"\n" else merged
