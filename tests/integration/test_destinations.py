"""No command writes inside a workspace, a bag or the archive's own data."""

import pytest

from steward import BadInput
from tests.support import create_workspace, snapshot_directory, write_files

COMMANDS = {
    "charts": lambda archive, path: archive.charts("tale", path),
    "deliver": lambda archive, path: archive.deliver("tale", path),
    "inspect": lambda archive, path: archive.inspect(path),
    "keygen": lambda archive, path: archive.keygen(path),
    "pack": lambda archive, path: archive.pack("tale", path.with_suffix(".zip")),
    "replicate": lambda archive, path: archive.replicate(path),
    "start": lambda archive, path: archive.start(archive.commissions()[0].id, path),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_forbidden_destination_is_refused(archive, tmp_path, command):
    archive.export(create_workspace(tmp_path / "tale", {"followup-commissions.md": "- Draw the map of the bay.\n"}))
    write_files(tmp_path, {"tale/state.md": None, "tale/artefact-index.md": None, "bag/bagit.txt": ""})
    create_workspace(tmp_path / "unexported")
    (tmp_path / "link").symlink_to(tmp_path / "tale/chapters")
    archive.replicate(tmp_path / "replica")
    before = snapshot_directory(tmp_path)
    for parent in ("tale/new", "link", "unexported", "bag/data", "home/bags", "home/tombstones", "home/deliveries"):
        with pytest.raises(BadInput, match=r"inside|overlaps|own keeping"):
            COMMANDS[command](archive, tmp_path / parent / "output")
    assert snapshot_directory(tmp_path) == before
