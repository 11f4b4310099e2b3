"""A bag's files, read in place: in a directory, a zip or a tar.

Files are found by listing and read by their listed name, so no path that a bag states is ever opened.
"""

import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from steward.bags.hashing import read_chunks
from steward.filesystem.errors import translate_os_errors
from steward.model.errors import BadInput
from steward.model.findings import Finding, Severity, create_finding
from steward.model.values import to_printable

MAX_BAG_FILES = 1_000_000
MAX_TAG_BYTES = 512 << 20
# Allows for a bag's tag files and directories.
MAX_ENTRIES = 2 * MAX_BAG_FILES


class CorruptContainer(Exception):
    """A zip or tar is truncated or damaged."""


@dataclass
class BagContents:
    """What a bag holds, by path in the bag. `read_chunks` raises `OSError` or `CorruptContainer`."""

    read_chunks: Callable[[str], Iterator[bytes]]
    # Files, in the order that is quickest to read.
    sizes: dict[str, int] = field(default_factory=dict)
    directories: set[str] = field(default_factory=set)
    # Links with their targets, and pipes and devices with none.
    special_files: dict[str, str | None] = field(default_factory=dict)
    threaded: bool = True
    findings: list[Finding] = field(default_factory=list)

    def report_finding(
        self, code: str, name: str | None, message: str, line: int | None = None, severity: Severity = "blocker"
    ) -> None:
        name, message = name and to_printable(name), to_printable(message)
        self.findings.append(create_finding(severity, code, name, line, message, message))

    def resolve_link(self, name: str) -> str | None:
        """Return the file of this bag that a link names, without accessing the file system."""
        target = self.special_files[name]
        if not target or posixpath.normpath(target) != target.removeprefix("./"):
            return None
        path = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
        return path if path in self.sizes else None

    def read_file(self, name: str, limit: int = MAX_TAG_BYTES) -> bytes | None:
        """Return a whole file, or report a finding and return None."""
        if self.sizes[name] > limit:
            self.report_finding("too-large", name, f"Not read: it is over the limit of {limit:,} bytes for this file.")
            return None
        try:
            return b"".join(self.read_chunks(name))
        except (OSError, CorruptContainer) as error:
            self.report_read_error(name, error)
            return None

    def copy_to(self, destination: Path) -> None:
        """Copy the regular files that `destination` lacks. A FAT or network drive may refuse modes and times."""
        with translate_os_errors("copy a bag to", destination):
            for directory in {"", "data", *(posixpath.dirname(name) for name in self.sizes)}:
                (destination / directory).mkdir(parents=True, exist_ok=True)
            for name in self.sizes:
                with suppress(FileExistsError), (destination / name).open("xb") as file:
                    file.writelines(self.read_chunks(name))

    def report_read_error(self, name: str, error: OSError | CorruptContainer) -> None:
        if isinstance(error, CorruptContainer):
            self.report_finding("changed", name, "Changed: it cannot be unpacked. Restore it from a good copy.")
        else:
            self.report_finding("unreadable", name, f"Cannot be read: {error.strerror}. Fix the cause, or restore it.")


def normalize_bag_path(path: str) -> str | None:
    """Return `path` without `./` and doubled slashes, or None if it could lead out of the bag."""
    if path.startswith(("/", "~/")) or ".." in (parts := path.split("/")):
        return None
    return "/".join([part for part in parts if part not in ("", ".")]) if "" in parts or "." in parts else path


def check_entry_count(count: int) -> None:
    if count > MAX_ENTRIES:
        raise BadInput(f"This bag holds more than {MAX_ENTRIES:,} files and directories. Split it.")


def list_directory_bag(root: Path) -> BagContents:
    base = f"{root}/"
    contents: BagContents = BagContents(lambda name: read_chunks(base + name, contents.sizes[name]))
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            with os.scandir(base + prefix) as entries:
                for entry in entries:
                    name = prefix + entry.name
                    if entry.is_file(follow_symlinks=False):
                        contents.sizes[name] = entry.stat(follow_symlinks=False).st_size
                    elif entry.is_dir(follow_symlinks=False):
                        contents.directories.add(name)
                        pending.append(name + "/")
                    else:
                        contents.special_files[name] = os.readlink(entry) if entry.is_symlink() else None
        except OSError as error:
            contents.report_read_error(prefix[:-1] or ".", error)
        check_entry_count(len(contents.sizes) + len(contents.directories) + len(contents.special_files))
    return contents
