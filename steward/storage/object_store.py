"""Named objects under one URL, in any store that fsspec supports."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any, BinaryIO

from steward.filesystem.atomic import flush_path
from steward.model.errors import BadInput, StewardError, StorageFault
from steward.model.extras import import_extra
from steward.storage.replicas import is_remote

_BLOCK_BYTES = 16 << 20
_S3_CONFIG = {"connect_timeout": 10, "retries": {"max_attempts": 2}}


class ObjectStore:
    """Call its methods within `translate_errors`."""

    def __init__(self, url: str) -> None:
        self.url, self._is_s3 = url, url.startswith("s3://")
        options: dict[str, Any] = {"config_kwargs": _S3_CONFIG} if self._is_s3 else {}
        try:
            self._fs, root = import_extra("fsspec", "remote").url_to_fs(
                url, skip_instance_cache=True, use_listings_cache=False, **options
            )
        except ImportError as error:
            hint = "For S3, install export-steward[remote]."
            raise BadInput(f"{url} needs a library that is not installed ({error}). {hint}") from None
        except ValueError as error:
            raise BadInput(f"{url} is not a supported store: {error}.") from None
        self._prefix = f"{root.rstrip('/')}/"

    @contextmanager
    def translate_errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except StewardError:
            raise
        except Exception as error:  # Each store's client has its own error types.
            raise StorageFault(f"Cannot {action} {self.url}: {error}. Fix the cause and run again.") from None

    @cached_property
    def names(self) -> set[str]:
        """Omits the zero-byte `prefix/` objects with which S3 clients mark a directory."""
        paths = (path for path in self._fs.find(self._prefix[:-1]) if path.startswith(self._prefix))
        return {path.removeprefix(self._prefix) for path in paths if not path.endswith("/")}

    def open_reader(self, name: str) -> BinaryIO:
        return self._fs.open(self._prefix + name, "rb", block_size=_BLOCK_BYTES)  # type: ignore[no-any-return]

    def read_object(self, name: str) -> bytes | None:
        return self._fs.cat_file(self._prefix + name) if name in self.names else None

    @contextmanager
    def open_writer(self, name: str) -> Iterator[BinaryIO]:
        """The object appears atomically: by a commit in S3, and by a rename elsewhere."""
        path = self._prefix + name
        if self._is_s3:
            file = self._fs.open(path, "wb", block_size=_BLOCK_BYTES, autocommit=False)
            try:
                with file:
                    yield file
            except BaseException:
                file.discard()
                raise
            file.commit()
        else:
            self._fs.makedirs(path.rpartition("/")[0], exist_ok=True)
            with self._fs.open(f"{path}.partial", "wb") as file:
                yield file
            if not is_remote(self.url):
                flush_path(f"{path}.partial")
            self._fs.mv(f"{path}.partial", path)
        self.names.add(name)

    def write_object(self, name: str, data: bytes) -> None:
        with self.open_writer(name) as file:
            file.write(data)

    def delete_object(self, name: str) -> None:
        if name in self.names:
            with suppress(FileNotFoundError):
                self._fs.rm_file(self._prefix + name)
            self.names.remove(name)

    def purge_objects(self, is_obsolete: Callable[[str], bool]) -> None:
        """Delete the obsolete objects and, in S3, their old versions and unfinished uploads."""
        obsolete = sorted(filter(is_obsolete, self.names), reverse=True)
        for name in obsolete:
            self.delete_object(name)
        if self._is_s3:
            try:
                self._purge_s3("list_object_versions", "Versions", "delete_object", "VersionId", is_obsolete)
                self._purge_s3("list_multipart_uploads", "Uploads", "abort_multipart_upload", "UploadId", is_obsolete)
            except PermissionError:
                if obsolete:  # Reported once, so that a missing permission does not stop every later replication.
                    raise PermissionError("old object versions may remain, since access to them is denied") from None

    def _purge_s3(self, listing: str, key: str, deletion: str, id_key: str, is_obsolete: Callable[[str], bool]) -> None:
        bucket, _, prefix = self._prefix.partition("/")
        call_s3, markers = partial(self._fs.call_s3, Bucket=bucket), dict[str, str]()
        entries: list[dict[str, str]] = []
        while True:
            try:
                page = call_s3(listing, Prefix=prefix, **markers)
            except OSError as error:
                if error.errno == errno.ENOSYS:  # A store that answers 501 Not Implemented keeps none.
                    return
                raise
            entries += [entry for entry in page.get(key, []) if is_obsolete(entry["Key"].removeprefix(prefix))]
            if not page.get("IsTruncated"):
                break
            markers = {name: page[f"Next{name}"] for name in ("KeyMarker", f"{id_key}Marker") if f"Next{name}" in page}
        for entry in entries:
            call_s3(deletion, Key=entry["Key"], **{id_key: entry[id_key]})
