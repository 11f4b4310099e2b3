"""A directory's files at one instant. Nothing here writes."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from steward.filesystem.errors import translate_os_errors
from steward.model.errors import BadInput, Changed
from steward.model.findings import Finding, Severity, create_finding
from steward.model.values import to_printable
lazy from steward.filesystem.credentials import MAX_SCANNED_BYTES, contains_credential, is_credential_path

MAX_FILES = 200_000
MAX_DIRECTORY_DEPTH = 64
MAX_TEXT_BYTES = 32 * 1024 * 1024

_CLUTTER = re.compile(
    r"\.DS_Store|Thumbs\.db|desktop\.ini|\.git|\._.+|\..+\.sw[a-p]|.+\.swp|.+~|\.#.+|#.+#|~\$.+|\.~lock\..+#",
    re.IGNORECASE | re.DOTALL,
)


class SnapshotFile(NamedTuple):
    """`name` is relative and as the system spells it. `source` is where its bytes are."""

    name: str
    source: str
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def from_stat(cls, name: str, source: str, status: os.stat_result) -> SnapshotFile:
        return cls(name, source, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass
class DirectoryListing:
    """The files below `root` by printable path, in order, and a finding for everything left out."""

    root: Path
    files: dict[str, SnapshotFile] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    empty_directories: list[str] = field(default_factory=list)
    max_files: int = MAX_FILES

    def report_omission(self, severity: Severity, code: str, name: str, message: str) -> None:
        self.findings.append(create_finding(severity, code, to_printable(name), None, message))


def normalize_line_endings(data: bytes) -> bytes:
    """Replace each lone carriage return with a line feed, which preserves every byte offset."""
    return re.sub(rb"\r(?!\n)", b"\n", data)


def is_clutter(name: str) -> bool:
    return bool(_CLUTTER.fullmatch(name))


def list_directory(directory: Path, max_files: int = MAX_FILES) -> DirectoryListing:
    if not directory.is_dir():
        problem = "is a file" if directory.exists() else "does not exist"
        raise BadInput(f"{to_printable(str(directory))} {problem}. Give the path of a directory.")
    listing = DirectoryListing(directory.resolve(), max_files=max_files)
    _list_entries(listing, str(listing.root), "", 0)
    return listing


def _list_entries(listing: DirectoryListing, directory: str, prefix: str, depth: int) -> None:
    if depth > MAX_DIRECTORY_DEPTH:
        raise BadInput(f"Directories are nested more than {MAX_DIRECTORY_DEPTH} deep in {listing.root}. Flatten them.")
    try:
        with os.scandir(directory) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        if prefix and not entries:
            listing.empty_directories.append(prefix[:-1])
            listing.report_omission("note", "empty-folder", prefix[:-1], "A bag cannot hold an empty directory.")
        for entry in entries:
            name = prefix + entry.name
            if is_clutter(entry.name):
                listing.report_omission("note", "clutter", name, "Left out: it belongs to the system or an editor.")
            elif entry.is_symlink():
                _add_link(listing, name, entry.path)
            elif entry.is_dir():
                _list_entries(listing, entry.path, name + "/", depth + 1)
            else:
                _add_file(listing, name, entry.path, entry.stat())
    except FileNotFoundError:
        raise Changed(
            f"{to_printable(directory)} changed while it was read. Run again when nothing is writing to it."
        ) from None
    except OSError:
        with translate_os_errors("read", directory):
            raise


def _add_link(listing: DirectoryListing, name: str, link: str) -> None:
    target = Path(os.path.realpath(link))
    if not target.is_relative_to(listing.root):
        message = "Not archived: this link leads out of the directory. Copy its target in to keep it."
        listing.report_omission("warning", "link-outside", name, message)
    elif not os.path.exists(target):
        listing.report_omission(
            "warning", "link-broken", name, "Not archived: this link leads to nothing. Fix or remove it."
        )
    elif target.is_dir():
        target_path = to_printable(str(target.relative_to(listing.root)))
        listing.report_omission(
            "note", "link-folder", name, f"This link is not followed. Its files are kept under {target_path}/."
        )
    else:
        _add_file(listing, name, str(target), target.stat())


def _add_file(listing: DirectoryListing, name: str, source: str, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        listing.report_omission(
            "warning", "special-file", name, "Not archived: a pipe, socket or device has no content."
        )
        return
    if len(listing.files) >= listing.max_files:
        raise BadInput(f"{listing.root} holds more than {listing.max_files:,} files. Move what does not belong.")
    path = name if name.isascii() else to_printable(name)
    while path in listing.files:  # A name with a literal backslash can spell another's escape.
        path += "\\"
    listing.files[path] = SnapshotFile.from_stat(name, source, status)


class DirectorySnapshot:
    """A directory without its credentials. Reads are cached, so the bytes that were checked are the bytes archived."""

    def __init__(self, directory: Path) -> None:
        listing = list_directory(directory)
        self.root, self.files, self.findings = listing.root, dict(listing.files), listing.findings
        self._credential_paths: set[str] = set()
        self.empty_directories = listing.empty_directories
        self.cached_contents: dict[str, bytes] = {}
        self._digests: dict[str, str] = {}
        for path in [path for path in self.files if self._is_credential(path)]:
            self._credential_paths.add(path)
            message = "Not archived: this file holds credentials. Keep a copy elsewhere if you need it."
            listing.report_omission("warning", "credential", self.files.pop(path).name, message)

    def _is_credential(self, path: str) -> bool:
        file = self.files[path]
        if is_credential_path(path) or is_credential_path(file.source.removeprefix(str(self.root))):
            return True
        if not 0 < file.size <= MAX_SCANNED_BYTES:
            return False
        with self._translate_read_errors(path), open(file.source, "rb", buffering=0) as stream:
            return contains_credential(path, stream.read(MAX_SCANNED_BYTES))

    def read_bytes(self, path: str, max_size: int = MAX_TEXT_BYTES) -> bytes:
        if path not in self.cached_contents:
            if self.files[path].size > max_size:
                raise BadInput(f"{path} is over the limit of {max_size >> 20} MB for a text file. Split it.")
            with self._translate_read_errors(path), open(self.files[path].source, "rb") as file:
                self.cached_contents[path] = file.read()
        return self.cached_contents[path]

    def read_text(self, path: str) -> str:
        data = self.read_bytes(path)
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            offset = error.start
        else:
            offset = data.find(b"\0")
            if offset < 0:
                return normalize_line_endings(data).decode() if "\r" in text else text
        line = data.count(b"\n", 0, offset) + 1
        raise BadInput(
            f"{path}:{line} is not UTF-8 text{' (it has a NUL byte)' * (data[offset] == 0)}. Save the file again "
            "with the encoding UTF-8."
        )

    def compute_digest(self, path: str) -> str:
        if path in self.cached_contents:
            return hashlib.sha256(self.cached_contents[path]).hexdigest()
        if path not in self._digests:
            with self._translate_read_errors(path), open(self.files[path].source, "rb") as file:
                self._digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
        return self._digests[path]

    def confirm_unchanged(self) -> None:
        files = list_directory(self.root).files
        if {path: file for path, file in files.items() if path not in self._credential_paths} != self.files:
            raise Changed(f"{to_printable(str(self.root))} keeps changing. Export it when nothing is writing to it.")

    @contextmanager
    def _translate_read_errors(self, path: str) -> Iterator[None]:
        with translate_os_errors("read", path):
            try:
                yield
            except FileNotFoundError:
                self.confirm_unchanged()
                raise
