import pytest

from steward.model.settings import HomeSettings
from steward.workspace.reader import read_workspace
from tests.support import create_workspace


@pytest.fixture
def parse_files(tmp_path):
    """`parse_files({path: content})` reads a closed workspace that also holds those files."""
    return lambda files: read_workspace(create_workspace(tmp_path / "tale", files), HomeSettings())


@pytest.fixture
def read_sources(parse_files):
    return lambda files: parse_files(files).memory.provenance.sources
