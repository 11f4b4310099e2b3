"""Reads and hashes many files: small ones in the calling thread, large ones in a thread pool."""

import hashlib
import operator
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
lazy from concurrent.futures import CancelledError, ThreadPoolExecutor

from steward.filesystem.errors import create_storage_error
from steward.model.errors import Changed
from steward.model.values import to_printable

# Receives the bytes done and the total. Calls come from any thread, one at a time.
type Progress = Callable[[int, int], None]
# Receives the size of each processed chunk.
type Advance = Callable[[int], None]

CHUNK_BYTES = 1 << 20
# Below this size, contention for the GIL costs more than a thread saves.
LARGE_FILE_BYTES = 1 << 18
# Below this total, importing and starting the thread pool costs more than it saves.
_MIN_THREADED_BYTES = 4 << 20
_MAX_THREADS = 8

_ALGORITHMS = "md5 sha1 sha224 sha256 sha384 sha512 sha3_224 sha3_256 sha3_384 sha3_512 blake2b blake2s"
HASHES = {name: getattr(hashlib, name) for name in _ALGORITHMS.split()}


def read_chunks(path: str, size: int) -> Iterator[bytes]:
    """Yield the bytes of a file listed with `size`. A link or pipe that has replaced it is not read."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        while chunk := os.read(descriptor, min(size + 4096, CHUNK_BYTES)):
            yield chunk
    finally:
        os.close(descriptor)


def read_exact_chunks(path: str, size: int) -> Iterator[bytes]:
    """Yield exactly `size` bytes, or raise `Changed` or `StorageFault`."""
    remaining = size
    try:
        for chunk in read_chunks(path, size):
            if (remaining := remaining - len(chunk)) < 0:
                break
            yield chunk
    except FileNotFoundError:
        remaining = -1
    except OSError as error:
        raise create_storage_error("read", path, error) from None
    if remaining:
        raise Changed(f"{to_printable(path)} changed while it was copied. Run again when nothing is writing to it.")


def has_same_content(path: str, other_path: str, size: int) -> bool:
    """Compare two files that are listed with `size`. A file that cannot be read differs."""
    try:
        return all(map(operator.eq, read_chunks(path, size), read_chunks(other_path, size), strict=True))
    except OSError, ValueError:
        return False


def compute_digests(
    chunks: Iterable[bytes], algorithms: Iterable[str], advance: Advance | None = None, pipelined: bool = False
) -> tuple[str, ...]:
    """With `pipelined`, another thread hashes each chunk while the next one is read."""
    hashes = [HASHES[algorithm]() for algorithm in algorithms]

    def update_hashes(chunk: bytes) -> None:
        for digest in hashes:
            digest.update(chunk)
        if advance:
            advance(len(chunk))

    if pipelined:
        with ThreadPoolExecutor(1) as pool:
            list(pool.map(update_hashes, chunks, buffersize=2))
    else:
        for chunk in chunks:
            update_hashes(chunk)
    return tuple([digest.hexdigest() for digest in hashes])


def get_pipeline_threshold(sizes: Iterable[int]) -> int:
    """Return the size from which one file would still be in progress when the other cores are idle."""
    return max(sum(sizes) // 2 + 1, 32 * CHUNK_BYTES)


def track_progress(total: int, progress: Progress | None) -> Advance:
    """Return a thread-safe function that adds a byte count to a running sum, and reports the sum to `progress`."""
    completed_bytes, lock = 0, threading.Lock()

    def advance(count: int) -> None:
        nonlocal completed_bytes
        if progress:
            with lock:
                progress(completed_bytes := completed_bytes + count, total)

    return advance


def map_files[T](
    work: Callable[[int, Advance], T], sizes: Sequence[int], progress: Progress | None = None, threaded: bool = True
) -> list[T]:
    """Call `work` with each index of `sizes`. An error cancels the other calls, and is raised when they have ended."""
    advance = track_progress(sum(sizes), progress)
    large = [index for index, size in enumerate(sizes) if threaded and size >= LARGE_FILE_BYTES]
    if sum(sizes[index] for index in large) < _MIN_THREADED_BYTES:
        return [work(index, advance) for index in range(len(sizes))]
    cancelled = threading.Event()

    def advance_unless_cancelled(count: int) -> None:
        if cancelled.is_set():
            raise CancelledError
        advance(count)

    pool = ThreadPoolExecutor(min(2 * (os.process_cpu_count() or 1), _MAX_THREADS))
    try:
        futures = {i: pool.submit(work, i, advance_unless_cancelled) for i in sorted(large, key=lambda i: -sizes[i])}
        results = {index: work(index, advance) for index in range(len(sizes)) if index not in futures}
        results |= {index: future.result() for index, future in futures.items()}
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
    return [results[index] for index in range(len(sizes))]
