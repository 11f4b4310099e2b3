"""The home directory: its layout and its locks."""

import os
import shutil
from contextlib import AbstractContextManager
from pathlib import Path

lazy from platformdirs import user_data_dir

from steward.filesystem.atomic import remove_partial_files
from steward.filesystem.errors import translate_os_errors
from steward.filesystem.locks import acquire_lock
from steward.model.errors import BadInput
from steward.model.software import NAME
from steward.model.values import get_current_time

type PathLike = str | os.PathLike[str]


class Home:
    """Acquire its locks in this order: staging or exclusive, replica, commit. None is reentrant."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.bags = root / "bags"
        self.journal = root / "journal.jsonl"
        self.journal_head = root / "journal.head"
        self.head_signature = root / "journal.head.sig"
        self.pending_signature = root / "journal.head.sig.next"
        self.tombstones = root / "tombstones"
        self.corrections = root / "corrections"
        self.replicas = root / "replicas.json"
        self.replica_owners = root / "replica-owners.json"
        self.replica_state = root / "replica-state.json"
        self.settings = root / "steward.toml"
        self.quarantine = root / "set-aside"
        self.index = root / "index.sqlite"
        self.model_cache = root / "model-cache"
        self.deliveries = root / "deliveries"
        self.staging = root / "staging"
        self.blocked = root / "blocked"
        self.attempts = root / "attempts"
        self.posts = root / "posts"
        self.prefect = root / "prefect"
        self.serving = self.prefect / "serving.json"
        # Exists while a withdrawal or a revocation is unfinished.
        self.withdrawing = root / "withdrawing"
        # The replacement bags of an unfinished revocation.
        self.replacements = root / "replacements"

    @classmethod
    def from_path(cls, path: PathLike | None = None) -> Home:
        """Use `path`, else STEWARD_HOME, else the user's data directory. Nothing is created."""
        root = Path(path or os.environ.get("STEWARD_HOME") or user_data_dir(NAME)).expanduser().resolve()
        if root.is_file():
            raise BadInput(f"The home {root} is a file. Give a directory with --home.")
        return cls(root)

    @property
    def is_writable(self) -> bool:
        """False for a home on a read-only disk, or without write permission. Reading commands then record nothing."""
        return all(os.access(path, os.W_OK) for path in (self.root, self.journal) if path.exists())

    def is_reserved_name(self, name: str) -> bool:
        """Return whether the archive itself uses the entry `name` of the home directory."""
        reserved = (path.name for path in vars(self).values() if path.parent == self.root)
        return name.casefold() in reserved or name.casefold().endswith((".lock", ".sqlite-journal"))

    def check_outside_workspace(self, workspace: Path) -> None:
        if self.root.is_relative_to(workspace.resolve()):
            raise BadInput(
                f"The home {self.root} is inside the workspace, which is never written to. Give another with --home."
            )

    def get_bag_path(self, episode: str, version: int) -> Path:
        return self.bags / episode / f"v{version}"

    def get_delivery_path(self, episode: str) -> Path:
        return self.deliveries / episode

    def get_blocked_path(self, path_hash: str) -> Path:
        return self.blocked / f"{path_hash}.json"

    def quarantine_path(self, path: Path, copy: bool = False) -> Path:
        """Move or copy `path` to the same relative path under `set-aside/<time>/`, and return the new path."""
        directory = self.quarantine / f"{get_current_time():%Y%m%dT%H%M%SZ}-{os.urandom(3).hex()}"
        destination = directory / path.relative_to(self.root)
        with translate_os_errors("quarantine", path):
            destination.parent.mkdir(parents=True)
            (shutil.copyfile if copy else os.rename)(path, destination)
        return destination

    def create(self) -> None:
        with translate_os_errors("create", self.root):
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def acquire_staging_lock(self) -> AbstractContextManager[bool]:
        """Prevent `clear_staging` and every exclusive operation. Any number of processes may hold it."""
        return self._acquire_lock("staging.lock", shared=True)

    def acquire_exclusive_lock(self, blocking: bool = True) -> AbstractContextManager[bool]:
        """Exclude every holder of the staging lock, such as a running export."""
        return self._acquire_lock("staging.lock", blocking=blocking)

    def acquire_replica_lock(self) -> AbstractContextManager[bool]:
        """Exclude other writers of the replicas."""
        return self._acquire_lock("replicas.lock")

    def acquire_commit_lock(self) -> AbstractContextManager[bool]:
        """Exclude other writers of the bags, the journal and the deliveries."""
        return self._acquire_lock("commit.lock")

    def _acquire_lock(self, name: str, shared: bool = False, blocking: bool = True) -> AbstractContextManager[bool]:
        self.create()
        return acquire_lock(self.root / name, shared=shared, blocking=blocking)

    def create_staging_directory(self) -> Path:
        directory = self.staging / os.urandom(8).hex()
        with translate_os_errors("create", directory):
            directory.mkdir(parents=True)
        return directory

    def clear_staging(self) -> None:
        """Remove the temporary files of killed runs, unless a live run holds the staging lock."""
        with self.acquire_exclusive_lock(blocking=False) as is_acquired:
            if is_acquired:
                for directory in self.staging.glob("*"):
                    shutil.rmtree(directory, ignore_errors=True)
                with self.acquire_commit_lock():
                    remove_partial_files(self.root)
                    remove_partial_files(self.tombstones)
