"""A replica in a directory. It has the home's layout, so it is readable without this program."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from steward.bags.containers import list_directory_bag
from steward.filesystem import atomic
from steward.filesystem.errors import translate_os_errors
from steward.model.errors import Damage, StorageFault
from steward.storage.deduplication import link_unchanged_files
from steward.storage.journal import BagReference
from steward.storage.replicas import METADATA_FILE, Replica, ReplicaMetadata, parse_metadata
from steward.storage.validation import compute_bag_digest, find_bag_faults


class DirectoryReplica(Replica):
    is_packed = False

    def __init__(self, url: str) -> None:
        self.url, self.root = url, Path(url)
        self._staging = self.root / "staging"
        self.metadata = parse_metadata(self.read_file(METADATA_FILE), url)

    def list_root(self) -> set[str]:
        with translate_os_errors("list", self.root):
            return set(os.listdir(self.root)) if self.root.exists() else set()

    def list_tombstones(self) -> set[str]:
        return {f"tombstones/{path.name}" for path in self.root.glob("tombstones/[!.]*.json")}

    def write_metadata(self, metadata: ReplicaMetadata) -> None:
        with translate_os_errors("create", self.root):
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.write_file(METADATA_FILE, metadata.as_bytes())

    def read_file(self, name: str) -> bytes | None:
        with translate_os_errors("read", path := self.root / name):
            return path.read_bytes() if path.is_file() else None

    def write_file(self, name: str, data: bytes) -> None:
        if self.read_file(name) != data:
            atomic.create_directories((self.root / name).parent)
            atomic.replace_file(self.root / name, data)

    def has_journal(self, recheck: bool) -> bool:
        with suppress(Damage):
            return bool(self.load_journal())
        return False

    def has_bag(self, bag: BagReference, recheck: bool = False) -> bool:
        """A file that a file manager added is not damage, since a restore omits it."""
        path = self.root / bag.name
        faults = find_bag_faults(path, bag.digest) if recheck else []
        return compute_bag_digest(path) == bag.digest and all(fault.code == "unexpected" for fault in faults)

    def upload_bag(self, bag: BagReference, source: Path) -> None:
        staged, destination = self._staging / bag.digest, self.root / bag.name
        atomic.remove_path(self._staging)  # A killed upload may have left a truncated file.
        try:
            _copy_bag(source, staged, destination.parent)
            if find_bag_faults(staged, bag.digest):
                raise StorageFault(f"{destination} did not read back as it was written. Check that disk.")
            atomic.remove_path(destination)
            atomic.publish_directories([(staged, destination)])
        finally:
            shutil.rmtree(self._staging, ignore_errors=True)

    def download_bag(self, bag: BagReference, destination: Path, episode_directory: Path) -> None:
        if self.has_bag(bag):
            _copy_bag(self.root / bag.name, destination, episode_directory)

    def purge_bags(self, bags: Collection[BagReference], retained: Collection[BagReference]) -> None:
        replacements, kept_episodes = {bag.name: bag for bag in retained}, {bag.episode for bag in retained}
        for bag in bags:
            if bag.episode not in kept_episodes:
                atomic.remove_path((self.root / bag.name).parent)
            elif not self.has_bag(replacements[bag.name]):
                atomic.remove_path(self.root / bag.name)
        atomic.remove_path(self._staging)
        atomic.remove_partial_files(self.root)
        atomic.remove_partial_files(self.root / "tombstones")


def _copy_bag(source: Path, destination: Path, episode_directory: Path) -> None:
    """Links are made only to the destination's own versions, so a replica shares no file with the home."""
    link_unchanged_files(source, destination, episode_directory)
    list_directory_bag(source).copy_to(destination)
