"""Writes a BagIt 1.0 bag (RFC 8493), copying and hashing in one pass."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from steward.bags import hashing
from steward.bags.hashing import Advance, Progress
from steward.filesystem.errors import create_storage_error, translate_os_errors
from steward.filesystem.snapshot import SnapshotFile
from steward.model.software import NAME, VERSION
from steward.model.values import to_printable


class WrittenFile(NamedTuple):
    size: int
    digests: tuple[str, ...]


class BagWriter:
    """Fills a new directory, without a flush. Names are relative to `data/`, and come from `assign_stored_names`."""

    def __init__(self, root: Path, algorithms: Sequence[str] = ("sha256",)) -> None:
        self.root, self.algorithms = root, algorithms
        self._payload: dict[str, WrittenFile] = {}
        self._directories: set[str] = set()

    def add_bytes(self, name: str, data: bytes) -> WrittenFile:
        self._payload[name] = self._write_file(f"data/{name}", [data])
        return self._payload[name]

    def add_files(self, files: Mapping[str, SnapshotFile], progress: Progress | None = None) -> dict[str, WrittenFile]:
        """Copy `files`. Raise `Changed` if one is missing or no longer has its listed size."""
        names, sizes = list(files), [file.size for file in files.values()]
        threshold = hashing.get_pipeline_threshold(sizes)

        def copy_file(index: int, advance: Advance) -> WrittenFile:
            chunks = hashing.read_exact_chunks(files[names[index]].source, sizes[index])
            return self._write_file(f"data/{names[index]}", chunks, advance, sizes[index] >= threshold)

        written = dict(zip(names, hashing.map_files(copy_file, sizes, progress), strict=True))
        self._payload |= written
        return written

    def add_link(self, name: str, existing: Path, written: WrittenFile) -> bool:
        """Add a hard link to `existing`, whose content `written` describes. Return False if that is not possible."""
        path = self.root / "data" / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            os.link(existing, path)
        except OSError:
            return False
        self._payload[name] = written
        return True

    def write_tag_files(self, info: Mapping[str, str], extra_files: Mapping[str, str] = frozendict()) -> None:
        """Complete the bag. `info` goes into `bag-info.txt`; `extra_files` maps further tag files to their text."""
        size = sum(written.size for written in self._payload.values())
        fields = {"Bag-Software-Agent": f"{NAME} {VERSION}", **info, "Payload-Oxum": f"{size}.{len(self._payload)}"}
        texts = {
            "bagit.txt": "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
            # A line break in a value would start another tag.
            "bag-info.txt": "".join(f"{tag}: {' '.join(to_printable(text).split())}\n" for tag, text in fields.items()),
            **extra_files,
            **self._format_manifests("manifest", "data/", self._payload),
        }
        tag_files = {name: self._write_file(name, [text.encode()]) for name, text in texts.items()}
        for name, text in self._format_manifests("tagmanifest", "", tag_files).items():
            self._write_file(name, [text.encode()])
        with translate_os_errors("create", "data"):
            (self.root / "data").mkdir(exist_ok=True)

    def _format_manifests(self, kind: str, prefix: str, files: Mapping[str, WrittenFile]) -> dict[str, str]:
        names = sorted(files)
        return {
            f"{kind}-{algorithm}.txt": "".join([f"{files[name].digests[index]}  {prefix}{name}\n" for name in names])
            for index, algorithm in enumerate(self.algorithms)
        }

    def _write_file(
        self, name: str, chunks: Iterable[bytes], advance: Advance | None = None, pipelined: bool = False
    ) -> WrittenFile:
        path, size = f"{self.root}/{name}", 0

        def write_chunks(descriptor: int) -> Iterator[bytes]:
            nonlocal size
            for chunk in chunks:
                count = os.write(descriptor, chunk)
                while count < len(chunk):
                    count += os.write(descriptor, memoryview(chunk)[count:])
                if count >= hashing.LARGE_FILE_BYTES and sys.platform == "linux":
                    # This starts the write-back, which shortens the later flush.
                    os.posix_fadvise(descriptor, size, count, os.POSIX_FADV_DONTNEED)
                size += count
                yield chunk

        try:
            if (directory := path.rpartition("/")[0]) not in self._directories:
                os.makedirs(directory, exist_ok=True)
                self._directories.add(directory)
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            try:
                digests = hashing.compute_digests(write_chunks(descriptor), self.algorithms, advance, pipelined)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise create_storage_error("write", name, error) from None
        return WrittenFile(size, digests)
