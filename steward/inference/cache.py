"""Model results on disk, by content.

An entry is encrypted with a key derived from its input, so the cache tells nothing to someone who lacks that input.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

lazy from cryptography.exceptions import InvalidTag
lazy from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
lazy from rich.console import Console
lazy from rich.progress import track

MAX_CACHE_BYTES = 2 << 30
_NONCE_LENGTH = 12
# Results are stored after this many inputs, so that an interrupted run keeps its work.
_BATCH_SIZE = 16


class ResultCache:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def compute_all[T](
        self, model: str, inputs: Sequence[T], compute: Callable[[list[T]], Iterable[bytes]], description: str
    ) -> list[bytes]:
        """Return the result for each of `inputs`, which are JSON values. `compute` gets batches of the missing ones."""
        digests = [hashlib.sha512(json.dumps([model, value]).encode()).digest() for value in inputs]
        results = {digest: result for digest in set(digests) if (result := self._read_entry(digest)) is not None}
        missing = [pair for pair in dict(zip(digests, inputs, strict=True)).items() if pair[0] not in results]
        starts: Iterable[int] = range(0, len(missing), _BATCH_SIZE)
        if len(missing) > _BATCH_SIZE:
            self._prune_entries()
            console = Console(stderr=True)
            starts = track(starts, description, console=console, transient=True, disable=not console.is_terminal)
        for start in starts:
            batch = dict(missing[start : start + _BATCH_SIZE])
            for digest, result in zip(batch, compute(list(batch.values())), strict=True):
                self._write_entry(digest, result)
                results[digest] = result
        return [results[digest] for digest in digests]

    def _read_entry(self, digest: bytes) -> bytes | None:
        """Return None for a missing entry, and for a damaged or half-written one, which fails authentication."""
        with suppress(OSError, ValueError, InvalidTag):
            data = (self.directory / digest[:16].hex()).read_bytes()
            return ChaCha20Poly1305(digest[32:]).decrypt(data[:_NONCE_LENGTH], data[_NONCE_LENGTH:], None)
        return None

    def _write_entry(self, digest: bytes, result: bytes) -> None:
        nonce = os.urandom(_NONCE_LENGTH)
        with suppress(OSError):  # A read-only or full disk only costs a recomputation.
            self.directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.directory.mkdir(mode=0o700, exist_ok=True)
            data = nonce + ChaCha20Poly1305(digest[32:]).encrypt(nonce, result, None)
            (self.directory / digest[:16].hex()).write_bytes(data)

    def _prune_entries(self) -> None:
        """Delete the oldest entries beyond `MAX_CACHE_BYTES`."""
        with suppress(OSError):
            total = 0
            for entry in sorted(os.scandir(self.directory), key=lambda entry: -entry.stat().st_mtime):
                total += entry.stat().st_size
                if total > MAX_CACHE_BYTES:
                    os.unlink(entry)
