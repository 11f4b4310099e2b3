"""Atomic, durable writes: write under a temporary name, flush, rename, then flush the parent directory."""

import fcntl
import glob
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
lazy import ctypes

from steward.filesystem.errors import translate_os_errors
from steward.filesystem.locks import acquire_lock
from steward.model.errors import BadInput
from steward.model.findings import compute_short_hash
from steward.model.values import to_printable

# Above this many paths, one `syncfs` is faster than one `fsync` each. Below it, other programs' writes dominate.
_SYNCFS_THRESHOLD = 24


def flush_descriptor(descriptor: int) -> None:
    if sys.platform == "darwin":  # There, `fsync` leaves the data in the drive's cache.
        with suppress(OSError):  # Network file systems do not support F_FULLFSYNC.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def flush_path(path: Path | str, flush: Callable[[int], None] = flush_descriptor) -> None:
    """Flush a file's content or a directory's entries."""
    with translate_os_errors("flush", path):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            flush(descriptor)
        finally:
            os.close(descriptor)


def _flush_paths(paths: Sequence[Path]) -> None:
    """`paths` share a file system."""
    if len(paths) > _SYNCFS_THRESHOLD and sys.platform == "linux":
        flush_path(paths[0], _flush_file_system)
    else:
        for path in paths:
            flush_path(path)


def _flush_file_system(descriptor: int) -> None:
    if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def create_directories(directory: Path) -> None:
    """Create `directory` and its missing parents durably."""
    with translate_os_errors("create", directory):
        missing = [path for path in (directory, *directory.parents) if not path.exists()]
        directory.mkdir(parents=True, exist_ok=True)
    _flush_paths([path.parent for path in missing])


def remove_path(path: Path) -> None:
    """Delete a file or a directory tree durably, if it exists."""
    if os.path.lexists(path):
        with translate_os_errors("delete", path):
            shutil.rmtree(path) if path.is_dir(follow_symlinks=False) else path.unlink()
        flush_path(path.parent)


@contextmanager
def open_atomic(
    path: Path, mode: int | None = None, before_rename: Callable[[], object] | None = None
) -> Iterator[BinaryIO]:
    """Yield a file whose content replaces `path` when the block succeeds. A crash leaves the old or the new content.

    `mode` defaults to that of the existing file. `before_rename` runs after the flush, and may raise to cancel.
    """
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    with translate_os_errors("write", path):
        try:
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode or 0o666)) as file:
                if mode is None and path.exists():
                    shutil.copymode(path, partial)
                yield file
            flush_path(partial)
            if before_rename:
                before_rename()
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    flush_path(path.parent)


def replace_file(path: Path, data: bytes, mode: int | None = None) -> None:
    with open_atomic(path, mode) as file:
        file.write(data)


def remove_partial_files(directory: Path, name: str | None = None) -> None:
    """Delete what a killed `open_atomic` left of the file `name`, or of any file. The caller excludes other writers."""
    for path in directory.glob(f".{glob.escape(name)}.*.partial" if name else ".*.partial"):
        remove_path(path)


def publish_directories(moves: Sequence[tuple[Path, Path]]) -> None:
    """Flush each staged directory and rename it to its destination, which must be absent or empty."""
    staged_paths: list[Path] = []
    for directory, _, names in (entry for staged, _ in moves for entry in staged.walk()):
        staged_paths += [directory, *(directory / name for name in names)]
        if len(staged_paths) > _SYNCFS_THRESHOLD and sys.platform == "linux":
            break
    _flush_paths(staged_paths)
    parents: set[Path] = set()
    for staged, destination in moves:
        with translate_os_errors("create", destination):
            parents |= {destination.parent, *(path.parent for path in destination.parents if not path.exists())}
            destination.parent.mkdir(parents=True, exist_ok=True)
            os.rename(staged, destination)
    _flush_paths(sorted(parents, reverse=True))


def check_empty_directory(path: Path) -> None:
    """Raise `BadInput` unless a directory can be renamed to `path`."""
    with translate_os_errors("read", path):
        nearest = next(parent for parent in (path, *path.parents) if os.path.lexists(parent))
        if not nearest.is_dir():
            problem = "is not a directory"
        elif nearest == path and any(path.iterdir()):
            problem = "already has files"
        elif nearest == path and (path.is_mount() or path.samefile(".")):
            problem = "is a mount point or the current directory"
        else:
            return
    raise BadInput(f"{to_printable(str(nearest))} {problem}; expected a new or empty subdirectory.")


def get_staging_path(destination: Path) -> Path:
    return destination.with_name(f".steward-{compute_short_hash(destination.name)}.partial")


@contextmanager
def stage_directory(destination: Path, mode: int | None = None) -> Iterator[Path]:
    """Yield an empty directory that is published as `destination` when the block succeeds.

    It takes the mode of an existing `destination`, else `mode`. Its name is fixed, so the next run clears what a
    killed one left.
    """
    check_empty_directory(destination)
    staged = get_staging_path(destination)
    create_directories(destination.parent)
    with translate_os_errors("create", destination):
        staged.mkdir(exist_ok=True)
        is_foreign = staged.parent.stat().st_mode & stat.S_ISVTX and staged.lstat().st_uid != os.geteuid()
    with acquire_lock(staged, blocking=False, create=False) as is_acquired:
        if not is_acquired or is_foreign or staged.is_symlink():
            raise BadInput(f"Another run is writing {to_printable(str(destination))}. Wait, or give another path.")
        try:
            with translate_os_errors("create", destination):
                for stale_path in staged.iterdir():
                    remove_path(stale_path)
                if mode := destination.stat().st_mode if destination.exists() else mode:
                    with suppress(PermissionError):  # FAT has no modes.
                        staged.chmod(stat.S_IMODE(mode) & ~0o002 | 0o700)
            yield staged
            publish_directories([(staged, destination)])
        except BaseException:
            shutil.rmtree(staged, ignore_errors=True)
            raise
