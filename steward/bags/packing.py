"""Streams a bag to and from a zip or tar whose bytes depend only on the bag's names and content."""

import shutil
import stat
import tarfile
import zipfile
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from steward.bags.containers import list_directory_bag, normalize_bag_path
from steward.bags.hashing import CHUNK_BYTES, Progress, read_exact_chunks, track_progress
from steward.filesystem.errors import translate_os_errors
from steward.model.errors import BadInput, Damage, StorageFault
from steward.model.values import to_printable

# Both containers use the earliest time that a zip can represent, 1 January 1980.
_ZIP_TIME, _TAR_TIME = (1980, 1, 1, 0, 0, 0), 315_532_800
_ZIP_UNIX, _ZIP_DIRECTORY = 3, 0x10


class _Member(NamedTuple):
    """A directory's name ends in a slash."""

    name: str
    size: int = 0
    chunks: Iterable[bytes] = ()

    @property
    def mode(self) -> int:
        return stat.S_IFDIR | 0o755 if self.name.endswith("/") else stat.S_IFREG | 0o644


def pack_bag(
    bag: Path,
    output: BinaryIO,
    kind: Literal["zip", "tar"],
    root_name: str,
    progress: Progress | None = None,
    omitted: Container[str] = (),
) -> None:
    """Write `bag`, unverified and without the files `omitted`, as `root_name/` to `output`. It need not seek."""
    if root_name in ("", ".", "..", "~") or set(root_name) & set("/\\\0"):
        raise BadInput(f"root_name is {root_name!r}; expected one path segment.")
    members = _list_members(bag, root_name, progress, omitted)
    with translate_os_errors("write", f"the {kind}"):
        (_write_zip if kind == "zip" else _write_tar)(members, output)


def unpack_tar(stream: BinaryIO, destination: Path) -> None:
    """Extract the regular files of a tar that `pack_bag` wrote into `destination`."""
    try:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=CHUNK_BYTES) as archive:
            for member in archive:
                name = normalize_bag_path(member.name.partition("/")[2])
                if name and member.isfile() and (content := archive.extractfile(member)):
                    (destination / name).parent.mkdir(parents=True, exist_ok=True)
                    with (destination / name).open("wb") as file:
                        shutil.copyfileobj(content, file, CHUNK_BYTES)
    except tarfile.TarError:
        raise Damage("The packed bag is truncated or damaged.") from None


def _list_members(bag: Path, root_name: str, progress: Progress | None, omitted: Container[str]) -> list[_Member]:
    contents = list_directory_bag(bag)
    for fault in contents.findings:
        raise StorageFault(f"{to_printable(str(bag))}/{fault.file}: {fault.message}")
    for name in contents.special_files:
        raise Damage(f"{to_printable(f'{bag}/{name}')} is a link, pipe or device. Move it out of the bag.")
    advance = track_progress(sum(contents.sizes.values()), progress)

    def read_member(name: str) -> Iterator[bytes]:
        for chunk in read_exact_chunks(f"{bag}/{name}", contents.sizes[name]):
            yield chunk
            advance(len(chunk))

    members = [
        _Member(f"{root_name}/"),
        *(_Member(f"{root_name}/{name}/") for name in contents.directories),
        *(
            _Member(f"{root_name}/{name}", size, read_member(name))
            for name, size in contents.sizes.items()
            if name not in omitted
        ),
    ]
    # Tag files come first, so that a streaming reader has the manifests before the payload.
    return sorted(members, key=lambda member: (member.name.startswith(f"{root_name}/data/"), member.name))


def _write_tar(members: list[_Member], output: BinaryIO) -> None:
    length = 0
    for member in members:
        info = tarfile.TarInfo(member.name)
        info.type = tarfile.DIRTYPE if stat.S_ISDIR(member.mode) else tarfile.REGTYPE
        info.size, info.mode, info.mtime = member.size, stat.S_IMODE(member.mode), _TAR_TIME
        header, padding = info.tobuf(tarfile.PAX_FORMAT, "utf-8"), bytes(-member.size % tarfile.BLOCKSIZE)
        output.write(header)
        for chunk in member.chunks:
            output.write(chunk)
        output.write(padding)
        length += len(header) + member.size + len(padding)
    end_marker = 2 * tarfile.BLOCKSIZE
    output.write(bytes(end_marker + -(length + end_marker) % tarfile.RECORDSIZE))


def _write_zip(members: list[_Member], output: BinaryIO) -> None:
    # Nothing is compressed, because zlib builds differ in their output.
    with zipfile.ZipFile(output, "w") as archive:
        for member in members:
            if to_printable(member.name) != member.name:
                raise BadInput(f"A zip cannot hold the name {to_printable(member.name)}. Pack a tar.")
            info = zipfile.ZipInfo(member.name, _ZIP_TIME)
            info.create_system, info.file_size = _ZIP_UNIX, member.size
            info.external_attr = member.mode << 16 | (_ZIP_DIRECTORY if info.is_dir() else 0)
            with archive.open(info, "w") as stream:
                stream.writelines(member.chunks)
