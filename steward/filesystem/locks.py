"""Advisory locks. The kernel releases a `flock` when its holder exits, so a lock file is never stale."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from steward.filesystem.errors import translate_os_errors


@contextmanager
def acquire_lock(path: Path, *, shared: bool = False, blocking: bool = True, create: bool = True) -> Iterator[bool]:
    """Lock the file or directory `path`, and yield whether the lock is held. It is not reentrant.

    Without `blocking`, yield False if another holder excludes this one, or has renamed or removed `path` meanwhile.
    With `create`, a missing `path` is created as a file. A path that is still missing has no holder, and yields True.
    """
    with translate_os_errors("lock", path):
        descriptor = _open_lock_file(path, create)
    if descriptor is None:
        yield True
        return
    try:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if blocking else fcntl.LOCK_NB))
            is_acquired = blocking or os.path.samestat(os.fstat(descriptor), path.stat())
        except BlockingIOError, FileNotFoundError:
            is_acquired = False
        yield is_acquired
    finally:
        os.close(descriptor)


def _open_lock_file(path: Path, create: bool) -> int | None:
    if create:
        try:
            return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)  # NFS requires write access for an exclusive lock.
        except OSError as error:
            if error.errno not in (errno.EISDIR, errno.EROFS, errno.EACCES, errno.EPERM):
                raise
    try:
        return os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return None
