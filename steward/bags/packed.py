"""Lists and reads a bag inside a zip or tar, without extracting anything."""

import lzma
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, cast

from steward.bags.containers import MAX_TAG_BYTES, BagContents, CorruptContainer, check_entry_count, normalize_bag_path
from steward.bags.hashing import CHUNK_BYTES
from steward.filesystem.errors import translate_os_errors
from steward.model.errors import BadInput
from steward.model.values import to_printable

# What the standard library raises on damaged input. `ValueError` covers names that cannot be decoded.
_CONTAINER_ERRORS = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, zstd.ZstdError, struct.error),
    *(OSError, EOFError, ValueError, IndexError, OverflowError, RuntimeError),
)
_MAX_TAR_HEADER_BYTES = 1 << 16
_TAR_HEADERS = (b"x", b"X", b"g", b"L", b"K")
# The magic numbers of gzip, bzip2, xz and Zstandard.
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zX", b"\x28\xb5\x2f\xfd")
_ZIP_ENCRYPTED, _ZIP_UTF8 = 0x1, 0x800
_TAG_FILE = re.compile(r"(\./)?([^/]+/)?[^/]+\.txt")


class _Member(NamedTuple):
    name: str
    kind: Literal["file", "directory", "other"]
    size: int = 0
    open: Callable[[], IO[bytes]] = BytesIO
    target: str | None = None


@contextmanager
def open_packed_bag(path: Path) -> Iterator[BagContents]:
    """Raises `CorruptContainer` if the list of members cannot be trusted."""
    with ExitStack() as stack:
        with translate_os_errors("read", path):
            file = stack.enter_context(open(path, "rb"))
            is_zip = file.read(4) in (b"PK\3\4", b"PK\5\6")
            file.seek(0)
        with _translate_container_errors():
            if is_zip:
                members = list(_list_zip_members(stack.enter_context(zipfile.ZipFile(file)), path))
            else:
                members = list(_list_tar_members(stack.enter_context(_open_tar(file, path))))
        yield _build_contents(members, threaded=is_zip)


@contextmanager
def _translate_container_errors() -> Iterator[None]:
    try:
        yield
    except _CONTAINER_ERRORS:
        raise CorruptContainer from None


def _list_zip_members(archive: zipfile.ZipFile, path: Path) -> Iterator[_Member]:
    entries = archive.infolist()
    check_entry_count(len(entries))
    if sum(entry.compress_size for entry in entries) > path.stat().st_size:
        raise CorruptContainer  # Members that overlap can unpack to any size.
    for entry in entries:
        # `zipfile` unpacks the other methods with no bound on memory.
        if entry.flag_bits & _ZIP_ENCRYPTED or entry.compress_type not in (0, zipfile.ZIP_DEFLATED):
            raise BadInput(
                f"{to_printable(str(path))} is encrypted, or compressed by a method other than deflate. "
                "Unpack it and verify the directory."
            )
        name = entry.orig_filename
        if not entry.flag_bits & _ZIP_UTF8:
            with suppress(UnicodeError):  # Info-ZIP and macOS write UTF-8 without saying so.
                name = name.encode("cp437").decode()
        if name.endswith("/"):
            yield _Member(name, "directory")
        elif stat.S_ISLNK(entry.external_attr >> 16):
            with archive.open(entry) as link:
                yield _Member(name, "other", target=link.read(4096).decode(errors="surrogateescape"))
        else:
            yield _Member(name, "file", entry.file_size, partial(archive.open, entry))


class _BoundedHeader(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        # `tarfile` names this method as the hook for subclasses. It reads an extended header whole.
        if self.size < 0 or (self.type in _TAR_HEADERS and self.size > _MAX_TAR_HEADER_BYTES):
            raise CorruptContainer
        return super()._proc_member(archive)  # type: ignore[misc]


def _open_tar(file: IO[bytes], path: Path) -> tarfile.TarFile:
    try:
        return tarfile.open(fileobj=file, tarinfo=_BoundedHeader, encoding="utf-8")
    except tarfile.ReadError:
        file.seek(0)
        if file.read(4).startswith(_COMPRESSED):
            raise CorruptContainer from None
        raise BadInput(
            f"{to_printable(str(path))} is not a zip or tar. Give a bag's directory, or a zip or tar of it."
        ) from None


def _list_tar_members(archive: tarfile.TarFile) -> Iterator[_Member]:
    files: dict[str, _Member] = {}
    cached_bytes = 0
    for count, entry in enumerate(archive):
        check_entry_count(count)
        if entry.isreg():
            opener = cast("Callable[[], IO[bytes]]", partial(archive.extractfile, entry))
            # A backward seek in a compressed tar decompresses it again, so tag files are cached.
            if _TAG_FILE.fullmatch(entry.name) and cached_bytes + entry.size <= MAX_TAG_BYTES >> 4:
                cached_bytes += entry.size
                opener = partial(BytesIO, opener().read())
            files[entry.name] = _Member(entry.name, "file", entry.size, opener)
            yield files[entry.name]
        elif entry.islnk() and entry.linkname in files:
            yield files[entry.linkname]._replace(name=entry.name)
        elif entry.isdir():
            yield _Member(entry.name, "directory")
        else:
            yield _Member(entry.name, "other", target=entry.linkname if entry.issym() else None)
    # `tarfile` treats a truncated or invalid header as the end, where other tools would unpack what follows.
    stream = cast("IO[bytes]", archive.fileobj)
    stream.seek(archive.offset)
    while rest := stream.read(CHUNK_BYTES):
        if rest.count(0) != len(rest):
            raise CorruptContainer
    if stream.tell() <= archive.offset:
        raise CorruptContainer


def _build_contents(members: list[_Member], threaded: bool) -> BagContents:
    files: dict[str, _Member] = {}

    def read_chunks(name: str) -> Iterator[bytes]:
        with _translate_container_errors(), files[name].open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk

    contents = BagContents(read_chunks, threaded=threaded)
    paths = [normalize_bag_path(member.name) for member in members]
    root = _find_root_directory([path for path in paths if path])
    for path, member in zip(paths, members, strict=True):
        if path is None:
            contents.report_finding(
                "unsafe-path", member.name, "This member would unpack outside the bag. Do not unpack it."
            )
        elif member.kind == "directory":
            if path.startswith(root):
                contents.directories.add(path.removeprefix(root))
        elif path.startswith("__MACOSX/"):
            contents.report_finding("clutter", "__MACOSX", "Not checked: macOS adds it to a zip.", severity="note")
        elif not path.startswith(root):
            contents.report_finding("outside", path, f"This member is outside the bag {root}. Pack the bag alone.")
        elif (name := path.removeprefix(root)) in files or name in contents.special_files:
            contents.report_finding("duplicate", name, "Packed twice, so tools differ on which counts. Pack it once.")
        elif member.kind == "file":
            files[name], contents.sizes[name] = member, member.size
        else:
            contents.special_files[name] = member.target
    # Hard links share their opener, and are best read beside the file that holds their bytes.
    first = {member.open: index for index, member in reversed(list(enumerate(files.values())))}
    contents.sizes = dict(sorted(contents.sizes.items(), key=lambda item: first[files[item[0]].open]))
    return contents


def _find_root_directory(paths: list[str]) -> str:
    """Return the bag's directory with its slash, or an empty string if the bag was packed without one."""
    for marker in (r"bagit\.txt", r"manifest-[^/]+\.txt"):
        pattern = re.compile(rf"([^/]+/)?{marker}")
        if roots := [match[1] or "" for path in paths if (match := pattern.fullmatch(path))]:
            return min(roots, key=lambda root: (root == "data/", root))
    return ""
