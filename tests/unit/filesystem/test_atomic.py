import os

import pytest

from steward.filesystem import atomic
from steward.filesystem.locks import acquire_lock


def test_a_cancelled_write_keeps_the_old_content(tmp_path):
    atomic.replace_file(path := tmp_path / "file", b"old")
    with pytest.raises(ZeroDivisionError), atomic.open_atomic(path, before_rename=lambda: 1 / 0) as file:
        file.write(b"new")
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["file"])


def test_a_replaced_file_keeps_its_mode(tmp_path):
    atomic.replace_file(path := tmp_path / "file", b"old", mode=0o600)
    atomic.replace_file(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


@pytest.mark.parametrize("shared", [False, True])
def test_only_shared_locks_are_held_together(tmp_path, shared):
    with (
        acquire_lock(tmp_path / "lock", shared=True),
        acquire_lock(tmp_path / "lock", shared=shared, blocking=False) as locked,
    ):
        assert locked == shared
