"""`steward pack`."""

import zipfile

import pyrage
import pytest

import steward
from steward import BadInput, Blocked
from tests.support import (
    create_workspace,
    write_files,
)


def test_a_pack_is_reproducible_and_guards_protected_material(populated_archive, tmp_path, key):
    """It is a valid bag, never overwrites, and holds protected material only if encrypted or asked to."""
    first, second = (populated_archive.pack("other", tmp_path / name).file for name in ("a.zip", "b.zip"))
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    assert steward.verify(first).valid
    assert zipfile.ZipFile(second).namelist()[0] == "other-v1/"
    with pytest.raises(BadInput, match="exists"):
        populated_archive.pack("other", first)
    with pytest.raises(Blocked):
        populated_archive.pack("tale", tmp_path / "tale.tar")
    populated_archive.pack("tale", tmp_path / "tale.tar.age", recipient=str(key.to_public()))
    plain = pyrage.decrypt((tmp_path / "tale.tar.age").read_bytes(), [key])
    assert steward.verify(write_files(tmp_path, {"tale.tar": plain}) / "tale.tar").valid


@pytest.mark.parametrize("text", [None, "As we know, the zinnwaldite clock is slow.", "See tale:F1."])
def test_a_sequel_that_carries_withdrawn_facts_needs_the_option(populated_archive, tmp_path, text):
    briefing = text or populated_archive.inherit("tale").markdown()
    populated_archive.export(create_workspace(tmp_path / "sequel", {"inputs/world.txt": briefing}))
    populated_archive.withdraw("tale", by="Ada", reason="Asked.", yes=True)
    with pytest.raises(Blocked):
        populated_archive.pack("sequel", tmp_path / "sequel.zip")
    assert populated_archive.pack("other", tmp_path / "other.zip").file
