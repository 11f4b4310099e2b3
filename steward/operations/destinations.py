"""The check of the destination of every command that writes outside the home."""

import os
from pathlib import Path

from steward.index.connection import open_index
from steward.model.errors import BadInput
from steward.model.values import to_printable
from steward.storage.home import Home, PathLike
from steward.storage.sealed import hash_workspace_path

# Any two of these files identify a workspace that has not been exported yet.
_WORKSPACE_FILES = ("state.md", "session-charter.md", "artefact-index.md")


def resolve_destination(home: Home, path: PathLike, *, allow_in_home: bool = False) -> Path:
    """Return `path` with links resolved. Raise `BadInput` if it is inside a workspace, a bag or the home.

    With `allow_in_home`, only the archive's own files and directories in the home are refused.
    """
    destination = Path(os.path.realpath(os.path.expanduser(path)))
    if container := _find_container(home, destination, allow_in_home):
        raise BadInput(f"Destination {to_printable(str(destination))} is inside {container}. Give a path outside it.")
    return destination


def _find_container(home: Home, destination: Path, allow_in_home: bool) -> str | None:
    with open_index(home, write=False) as catalog:
        for directory in (destination, *destination.parents):
            # `samefile` also recognizes another spelling on a case-insensitive file system.
            if directory == home.root or (directory.exists() and home.root.exists() and directory.samefile(home.root)):
                parts = destination.relative_to(directory).parts
                if not (allow_in_home and parts) or home.is_reserved_name(parts[0]):
                    return "the archive's home"
            if (directory / "bagit.txt").exists():
                return "a bag, which any new file would invalidate"
            is_exported = catalog.find_by_path(hash_workspace_path(to_printable(str(directory)))) and _has_entries(
                directory
            )
            if is_exported or sum((directory / name).exists() for name in _WORKSPACE_FILES) > 1:
                return "a workspace, which is never written to"
    return None


def _has_entries(directory: Path) -> bool:
    """A workspace that has been deleted or emptied may be written again, as by `checkout`."""
    return any(directory.glob("*"))
