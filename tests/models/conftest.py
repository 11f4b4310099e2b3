"""These tests run the real models. `make test-models` builds their environment."""

import json

import pytest

from steward import Archive
from tests.support import ROOT, write_files


def load_rows(name):
    return list(map(json.loads, (ROOT / f"tests/fixtures/semantics/{name}.jsonl").read_bytes().splitlines()))


def list_findings(result, code):
    return [finding for finding in result.findings if finding.code == code]


@pytest.fixture
def archive(home):
    """An archive with the smallest Whisper that understands synthetic speech."""
    return Archive(write_files(home, {"steward.toml": '[models]\ntranscription = "openai/whisper-base"\n'}))
