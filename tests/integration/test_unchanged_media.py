"""A large file that the previous version has is linked without a copy, and only if both copies agree."""

import os
import random

import pytest

from steward import verify
from tests.support import create_workspace, overwrite_keeping_times, write_files

RECORDING = random.Random(1).randbytes(300_000)
EDITED = RECORDING[:-1] + b"!"


@pytest.fixture
def workspace(archive, tmp_path):
    archive.export(directory := create_workspace(tmp_path / "tale", {"recording.bin": RECORDING}))
    return write_files(directory, {"notes.txt": "A note."})


def get_stored_path(archive, version):
    return next(archive.home.get_bag_path("tale", version).rglob("recording.bin"))


def test_unchanged_file_is_linked(archive, workspace):
    assert verify(archive.export(workspace).aip).valid
    assert get_stored_path(archive, 1).samefile(get_stored_path(archive, 2))


def test_edit_with_the_same_size_and_mtime_is_copied(archive, workspace):
    overwrite_keeping_times(workspace / "recording.bin", EDITED)
    assert verify(archive.export(workspace).aip).valid
    assert [get_stored_path(archive, version).read_bytes() for version in (1, 2)] == [RECORDING, EDITED]


@pytest.mark.parametrize("damaged", [EDITED, RECORDING[:-1], RECORDING + b"!"], ids=["edited", "shorter", "longer"])
def test_damaged_copy_is_not_linked(archive, workspace, damaged):
    overwrite_keeping_times(get_stored_path(archive, 1), damaged)
    assert verify(archive.export(workspace).aip).valid
    assert get_stored_path(archive, 2).read_bytes() == RECORDING


def test_file_is_copied_where_links_are_not_supported(archive, workspace, monkeypatch):
    def refuse_link(*arguments):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse_link)
    assert verify(archive.export(workspace).aip).valid
    assert not get_stored_path(archive, 1).samefile(get_stored_path(archive, 2))
