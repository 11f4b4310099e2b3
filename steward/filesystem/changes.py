"""Digests that tell whether anything in a directory has changed."""

import hashlib
import os
import time
from pathlib import Path

from steward.filesystem.snapshot import SnapshotFile, list_directory
from steward.model.errors import StewardError

# A larger file is identified by its inode and ctime, which no program can set.
MAX_HASHED_BYTES = 1 << 20
# The kernel's clock for file times advances in ticks, so a second write within one tick leaves the same ctime.
_CLOCK_TICK_NS = 20_000_000
# FAT, exFAT, HFS+ and some network file systems store multiples of this, and may have no real ctime.
_COARSE_TIME_NS = 10_000_000


def compute_directory_digest(directory: Path, hash_all: bool = False) -> str | None:
    """Return a digest of the names, times and contents below `directory`, or None if a change could go unnoticed.

    Without `hash_all`, a file over `MAX_HASHED_BYTES` is not read.
    """
    digest, start_ns = hashlib.sha256(), time.time_ns()
    try:
        listing = list_directory(directory)
        for file in listing.files.values():
            if hash_all or file.size <= MAX_HASHED_BYTES:
                digest.update(_hash_file(file))
            elif file.changed_ns % _COARSE_TIME_NS and file.changed_ns < start_ns - _CLOCK_TICK_NS:
                digest.update(str(os.stat(file.source).st_ino).encode())
            else:
                return None
    except OSError, StewardError:
        return None
    digest.update(ascii(listing).encode())
    return digest.hexdigest()


def _hash_file(file: SnapshotFile) -> bytes:
    with open(file.source, "rb", buffering=0) as stream:
        is_small = file.size <= MAX_HASHED_BYTES  # `file_digest` allocates a buffer that is larger than most files.
        return (hashlib.sha256(stream.read()) if is_small else hashlib.file_digest(stream, "sha256")).digest()
