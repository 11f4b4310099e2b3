"""A replica of one tar for each bag in an object store, encrypted if it has a recipient.

An object is named by a digest, so its name reveals nothing. `NAME.sha256` is written once the object has been read
back. It marks the object as complete, and allows a check without the key.

A large file is not in the tar. It is the object `files/ID`, which the episode's versions share, and `refs/DIGEST/ID`
says that the bag DIGEST needs it.
"""

import hashlib
import io
import re
import shutil
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, cast

from steward.bags.hashing import CHUNK_BYTES, read_exact_chunks
from steward.bags.packing import pack_bag, unpack_tar
from steward.model.errors import StorageFault
from steward.model.findings import compute_short_hash
from steward.storage.deduplication import link_unchanged_files, read_manifest
from steward.storage.encryption import StreamHandler, decrypt_stream, encrypt_stream, load_identities
from steward.storage.journal import BagReference
from steward.storage.object_store import ObjectStore
from steward.storage.replicas import METADATA_FILE, Replica, ReplicaMetadata, parse_metadata

_MIN_SHARED_BYTES = 1 << 20
_STORAGE_SUFFIXES = re.compile(r"(\.[0-9a-f]{8}\.age)?(\.sha256)?$")


class PackedReplica(Replica):
    is_packed = True

    def __init__(self, url: str, identity: Path | None) -> None:
        self.url, self._identity, self._store = url, identity, ObjectStore(url)
        # The result for each object that has been read back.
        self._is_intact: dict[str, bool] = {}
        with self._store.translate_errors("reach"):
            self.metadata = parse_metadata(self._store.read_object(METADATA_FILE), url)
        self.recipient = self.metadata.recipient if self.metadata else None

    def list_root(self) -> set[str]:
        return {name.partition("/")[0] for name in self._store.names}

    def list_tombstones(self) -> set[str]:
        return {_get_logical_name(name) for name in self._store.names if name.startswith("tombstones/")}

    def write_metadata(self, metadata: ReplicaMetadata) -> None:
        with self._store.translate_errors("write to"):
            self._store.write_object(METADATA_FILE, metadata.as_bytes())

    def read_file(self, name: str) -> bytes | None:
        content = io.BytesIO()
        return content.getvalue() if self._download_object(name, lambda plain: content.write(plain.read())) else None

    def write_file(self, name: str, data: bytes) -> None:
        if not (name.startswith("tombstones/") and self._is_complete(name)):
            self._upload_object(name, lambda output: output.write(data))

    def has_journal(self, recheck: bool) -> bool:
        return self._is_complete("journal.jsonl", recheck)

    def has_bag(self, bag: BagReference, recheck: bool = False) -> bool:
        names = [_get_tar_name(bag), *(f"files/{file_id}" for file_id in self._references[bag.digest])]
        incomplete = [name for name in names if not self._is_complete(name, recheck)]
        return not incomplete

    def upload_bag(self, bag: BagReference, source: Path) -> None:
        shared = {
            name: d for name, d in read_manifest(source).items() if (source / name).stat().st_size >= _MIN_SHARED_BYTES
        }
        for name, digest in shared.items():
            file_id, path = _get_file_id(bag, digest), source / name
            with self._store.translate_errors("write to"):
                self._store.write_object(f"refs/{bag.digest}/{file_id}", b"\n")
            self._references[bag.digest].add(file_id)
            if not self._is_complete(f"files/{file_id}"):
                self._upload_object(f"files/{file_id}", partial(_write_content, path))
        root_name = f"{bag.episode}-v{bag.version}"
        self._upload_object(
            _get_tar_name(bag), lambda output: pack_bag(source, output, "tar", root_name, omitted=shared)
        )

    def download_bag(self, bag: BagReference, destination: Path, episode_directory: Path) -> None:
        self._download_object(_get_tar_name(bag), partial(unpack_tar, destination=destination))
        link_unchanged_files(destination, destination, episode_directory)
        for name, digest in read_manifest(destination).items():
            if not (destination / name).exists():
                self._download_object(f"files/{_get_file_id(bag, digest)}", partial(_save_content, destination / name))

    def purge_bags(self, bags: Collection[BagReference], retained: Collection[BagReference]) -> None:
        """Also delete the copies in clear, or under an earlier key, of each object that the current key encrypts."""
        for bag in bags:
            self._references.pop(bag.digest, None)
        digests, file_ids = {bag.digest for bag in bags}, set[str]().union(*self._references.values())

        def is_obsolete(stored: str) -> bool:
            name = _get_logical_name(stored)
            directory, _, key = name.partition("/")
            return (
                stored.endswith(".partial")
                or (directory in ("bags", "refs") and key[:64] in digests)
                or (directory == "files" and bool(key) and key not in file_ids)
                or (stored.removesuffix(".sha256") != self._get_stored_name(name) and self._is_complete(name))
            )

        with self._store.translate_errors("delete from"):
            self._store.purge_objects(is_obsolete)

    @cached_property
    def _references(self) -> dict[str, set[str]]:
        """Map a bag's digest to the ids of its shared files."""
        references = defaultdict[str, set[str]](set)
        for match in filter(None, map(re.compile(r"refs/(\w+)/(\w+)").fullmatch, self._store.names)):
            references[match[1]].add(match[2])
        return references

    def _get_stored_name(self, name: str) -> str:
        # With the key's id in the name, a new key makes every object new.
        return f"{name}.{compute_short_hash(self.recipient, length=8)}.age" if self.recipient else name

    def _is_complete(self, name: str, recheck: bool = False) -> bool:
        stored = self._get_stored_name(name)
        if not {stored, f"{stored}.sha256"} <= self._store.names:
            return False
        if recheck and stored not in self._is_intact:
            with self._store.translate_errors("read"):
                self._is_intact[stored] = self._store.read_object(f"{stored}.sha256") == self._compute_checksum(stored)
        return self._is_intact.get(stored, True)

    def _upload_object(self, name: str, write: StreamHandler) -> None:
        stored = self._get_stored_name(name)
        with self._store.translate_errors("write to"):
            self._store.delete_object(f"{stored}.sha256")
            with self._store.open_writer(stored) as file:
                encrypt_stream(write, cast(BinaryIO, sent := _HashingWriter(file)), self.recipient)
            if (checksum := self._compute_checksum(stored)) != sent.format_checksum(stored):
                raise StorageFault(f"{self.url}/{stored} did not read back as it was written. Run again.")
            self._store.write_object(f"{stored}.sha256", checksum)
        self._is_intact[stored] = True

    def _download_object(self, name: str, read: StreamHandler) -> bool:
        stored: str | None = self._get_stored_name(name)
        if stored not in self._store.names:  # A change of key may be unfinished.
            forms = (other for other in self._store.names if _get_logical_name(other) == name)
            stored = min((form for form in forms if not form.endswith(".sha256")), default=None)
        if stored:
            with self._store.translate_errors("read"), self._store.open_reader(stored) as file:
                decrypt_stream(file, read, load_identities(self._identity)) if stored.endswith(".age") else read(file)
        return bool(stored)

    def _compute_checksum(self, stored: str) -> bytes:
        with self._store.open_reader(stored) as file:
            shutil.copyfileobj(file, sink := _HashingWriter(None), CHUNK_BYTES)
        return sink.format_checksum(stored)


class _HashingWriter:
    def __init__(self, file: BinaryIO | None) -> None:
        self._file, self._digest = file, hashlib.sha256()

    def write(self, data: bytes) -> int:
        self._digest.update(data)
        return self._file.write(data) if self._file else len(data)

    def flush(self) -> None:
        """The store flushes when the file is closed."""

    def format_checksum(self, name: str) -> bytes:
        return f"{self._digest.hexdigest()}  {name.rpartition('/')[2]}\n".encode()


def _get_tar_name(bag: BagReference) -> str:
    return f"bags/{bag.digest}.tar"


def _get_logical_name(stored: str) -> str:
    return _STORAGE_SUFFIXES.sub("", stored)


def _get_file_id(bag: BagReference, digest: str) -> str:
    return compute_short_hash(bag.episode, digest, length=64)


def _write_content(path: Path, output: BinaryIO) -> None:
    for chunk in read_exact_chunks(str(path), path.stat().st_size):
        output.write(chunk)


def _save_content(path: Path, stream: BinaryIO) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        shutil.copyfileobj(stream, file, CHUNK_BYTES)
