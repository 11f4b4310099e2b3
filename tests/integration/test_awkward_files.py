"""Names, links and clutter that break other bag tools. Each file is kept or reported."""

import json
import os
import unicodedata
from pathlib import Path
from urllib.parse import unquote_to_bytes

import bagit
import pytest

from steward import BadInput
from tests.support import ROOT, create_workspace, get_finding_codes, run_steward, snapshot_directory, write_files

NAMES = [
    "100%.txt",
    "a%0Ab.txt",
    "trailing .txt ",
    "line\nbreak.txt",
    "return\r.txt",
    os.fsdecode(b"latin-\xe9.txt"),
    "Twin.txt",
    "twin.txt",
    *(unicodedata.normalize(form, "café.txt") for form in ("NFC", "NFD")),
    "back\\slash.txt",
]


def test_every_awkward_name_is_kept_and_can_be_got_back(archive, tmp_path):
    """`bagit` accepts the bag, and the export record gives each original name."""
    files = {f"inputs/{name}": str(number) for number, name in enumerate(NAMES)} | {"inputs/empty": ""}
    workspace = create_workspace(tmp_path / "tale", files)
    bag = Path(archive.export(workspace).aip)
    bagit.Bag(str(bag)).validate()
    recovered = {
        os.fsdecode(unquote_to_bytes(file["originalName"])) if "originalName" in file else file["path"]: (
            bag / "data/workspace" / file.get("storedAs", file["path"])
        ).read_bytes()
        for file in json.loads((bag / "data/export.json").read_bytes())["files"]
    }
    assert recovered == {name: content for name, (content, _) in snapshot_directory(workspace).items()}
    assert (archive.export(workspace).status, archive.audit().ok) == ("unchanged", True)


def test_an_accented_name_matches_its_index_row_in_the_other_form(archive, tmp_path):
    """One system composes accents and another does not."""
    name = unicodedata.normalize("NFD", "scenes/été.md")
    index = "| Path | Status |\n|-|-|\n| scenes/été.md | accepted |\n"
    files = {"artefact-index.md": index, name: "Summer.\n", "chapters/chapter-01.md": None}
    assert "Summer." in Path(archive.export(create_workspace(tmp_path / "tale", files)).dip, "story.md").read_text()


def test_links_pipes_and_empty_folders_are_kept_or_reported(archive, tmp_path):
    """A link that leaves the workspace is never followed."""
    workspace = create_workspace(tmp_path / "tale")
    outside = write_files(tmp_path, {"outside.txt": "not theirs"}) / "outside.txt"
    links = {"out": outside, "loop": "loop", "nothing": "gone", "folder": "chapters", "inside.txt": "state.md"}
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    os.mkfifo(workspace / "pipe")
    (workspace / "hollow").mkdir()
    receipt = archive.export(workspace)
    assert {found.file for found in receipt.findings} == {"out", "loop", "nothing", "folder", "pipe", "hollow"}
    stored = snapshot_directory(Path(receipt.aip, "data/workspace"))
    assert stored["inside.txt"][0] == stored["state.md"][0]
    assert "out" not in stored


def test_clutter_is_left_out_and_makes_no_new_version(archive, tmp_path):
    """Each piece gets a note."""
    workspace = create_workspace(tmp_path / "tale")
    archive.export(workspace)
    write_files(workspace, dict.fromkeys([".DS_Store", "chapters/Thumbs.db", ".state.md.swp", ".git/HEAD"], "x"))
    receipt = archive.export(workspace)
    assert (receipt.status, get_finding_codes(receipt.findings, "note")) == ("unchanged", ["clutter"] * 4)


def test_a_title_with_a_line_break_adds_no_tag(archive, tmp_path):
    """It stays the value of one tag."""
    charter = '---\ntitle: "A Tale\\nSteward-Version: 9\\rContact-Name: x"\n---\n# Charter\n\n- Opened: 2026-02-01\n'
    info = bagit.Bag(archive.export(create_workspace(tmp_path / "tale", {"session-charter.md": charter})).aip).info
    assert (info["Steward-Version"], "Contact-Name" in info) == ("1", False)
    assert "Contact-Name" in info["External-Description"]


def test_nothing_is_written_outside_the_home_or_inside_the_workspace(archive, home, tmp_path):
    """Not through a given id, a stated one, or the choice of home."""
    workspace = create_workspace(tmp_path / "tale", {"session-charter.md": "# Charter\n\n- Session ID: ../../x\n"})
    with pytest.raises(BadInput):
        archive.export(workspace, id="../x")
    assert Path(archive.export(workspace).aip).parent.parent == home / "bags"
    before = snapshot_directory(workspace)
    for command in (["export"], ["export", "--prefect"], ["batch"]):
        assert run_steward(workspace / "home", *command, workspace).returncode
    assert (snapshot_directory(workspace), (workspace / "home").exists()) == (before, False)


def test_a_write_that_fails_midway_publishes_nothing_and_names_the_file(archive, home, tmp_path):
    """The system's limit on a file's size stands in for a full disk. A retry works."""
    import resource

    workspace = create_workspace(tmp_path / "tale", {"inputs/tape.wav": bytes(3_000_000)})
    full = run_steward(
        home, "export", workspace, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6,) * 2)
    )
    assert (full.returncode, "tape.wav" in full.stderr, "Traceback" in full.stderr) == (1, True, False)
    assert not [*home.glob("bags/*"), *home.glob("staging/*")]
    assert archive.export(workspace).version == 1


def test_old_line_endings_an_empty_chapter_and_a_picture(archive, tmp_path):
    """Carriage returns end lines, an empty chapter is a warning, and the graph has the picture's PRONOM format."""
    files = {
        "artefact-index.md": "- chapters/1.md: accepted\r- chapters/2.md: accepted\r",
        "chapters/chapter-01.md": None,
        "chapters/1.md": "# The Lamp\r\rMira lit it.\r",
        "chapters/2.md": "",
        "inputs/picture.png": (ROOT / "docs/inspect.png").read_bytes(),
    }
    receipt = archive.export(create_workspace(tmp_path / "tale", files))
    assert "# The Lamp\n\nMira lit it." in Path(receipt.dip, "story.md").read_text()
    assert get_finding_codes(receipt.findings, "warning") == ["empty-story"]
    assert 'steward:pronom "fmt/1' in Path(receipt.aip, "data/provenance.ttl").read_text()
