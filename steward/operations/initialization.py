"""`init`: states a project's inferred layout as a `steward.toml`."""

import os
from dataclasses import dataclass
from pathlib import Path

from steward.filesystem.atomic import replace_file
from steward.filesystem.snapshot import DirectorySnapshot
from steward.model.errors import BadInput
from steward.model.settings import FILE_NAME, load_settings
from steward.model.values import to_printable
from steward.storage.home import Home
from steward.workspace.artefacts import ArtefactIndex
from steward.workspace.manuscript import read_manuscript
from steward.workspace.metadata import MetadataIndex
from steward.workspace.project import format_project_settings
from steward.workspace.session import read_session
from steward.workspace.workspace import Workspace


@dataclass(frozen=True)
class InferredSettings:
    toml: str
    title: str | None
    world: str | None
    order: list[str]
    roles: dict[str, str]
    # The file that was written, if any.
    path: str | None


def infer_settings(home: Home, directory: Path, world: str | None, write: bool) -> InferredSettings:
    """Return the layout of `directory`, whose episode belongs to `world`. With `write`, save it as a new file."""
    workspace = Workspace(DirectorySnapshot(directory), load_settings(home.settings))
    metadata = MetadataIndex(workspace)
    session = read_session(metadata)
    order = [story.file for story in read_manuscript(metadata, ArtefactIndex(workspace), provisional=True).stories]
    order = [path for path in order if workspace.roles[path] == "story"]
    roles = {
        path: role
        for path, (role, rule) in sorted(workspace.layout.items())
        if path in workspace.profiles and role != "material" and rule != "hidden-path"
    }
    values = {"title": session.title, "author": session.author, "language": session.language, "world": world}
    toml = format_project_settings({key: value for key, value in values.items() if value}, order, roles)
    path = workspace.submission.root / FILE_NAME
    if write:
        if os.path.lexists(path):
            message = "exists and is never overwritten. Edit it, or remove it and run again."
            raise BadInput(f"{to_printable(str(path))} {message}")
        replace_file(path, toml.encode())
    return InferredSettings(toml, session.title, world, order, roles, to_printable(str(path)) if write else None)
