"""Builds small story projects, and runs the layout and manuscript passes on them."""

from steward.filesystem.snapshot import DirectorySnapshot
from steward.model.settings import HomeSettings
from steward.workspace.artefacts import ArtefactIndex
from steward.workspace.manuscript import read_manuscript
from steward.workspace.metadata import MetadataIndex
from steward.workspace.workspace import Workspace
from tests.support import write_files

NOTES = "# Notes\n\n- **Ona**: a pilot\n- **Bo**: her brother\n"


def create_prose(seed, paragraph_count=20):
    """Return narrative text with dialogue, whose sentences differ with `seed`."""
    paragraphs = (
        f'"Lamp {seed} {n} is out," she said. He climbed stair {seed} {n} without a word to anyone in the house.'
        for n in range(paragraph_count)
    )
    return "\n\n".join(paragraphs) + "\n"


def create_chapters(*paths):
    return {path: create_prose(index) for index, path in enumerate(paths)}


def open_project(directory, files):
    return Workspace(DirectorySnapshot(write_files(directory, files)), HomeSettings())


def list_manuscript(workspace, provisional=True):
    manuscript = read_manuscript(MetadataIndex(workspace), ArtefactIndex(workspace), provisional)
    return [story.file for story in manuscript.stories]


def list_findings(workspace, severity):
    return [(finding.code, finding.file) for finding in workspace.findings if finding.severity == severity]
