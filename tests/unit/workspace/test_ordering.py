import pytest

from tests.support import CLOSED
from tests.unit.workspace.projects import create_chapters, list_findings, list_manuscript, open_project


def list_names(directory, names, files=None):
    workspace = open_project(directory, create_chapters(*(f"scenes/{name}.md" for name in names)) | (files or {}))
    return [path.removeprefix("scenes/").removesuffix(".md") for path in list_manuscript(workspace)]


@pytest.mark.parametrize(
    "names",
    [
        ["foreword", "prologue", "scene-2", "scene-10", "epilogue", "afterword"],
        ["03 - Ice", "03.5 - Thaw", "04-a", "04b-b"],
        ["ch1", "Chapter Two", "03-three"],
        ["序章", "第二章", "第九章", "第十章_尾声", "第十一章"],
        ["00-intro", "part-2/ch1", "part-2/ch2", "part-10/ch1"],
        ["winter/ch1", "winter/ch2", "autumn/ch3", "ch4"],
        ["p1/ch1", "p1/ch2", "p1/i1", "p2/ch3"],
    ],
)
def test_names_give_the_order(names, tmp_path):
    assert list_names(tmp_path, names) == names


@pytest.mark.parametrize("header", ["---\norder: {}\n---\n", "---\npart: I\nchapter: {}\n---\n", "# Chapter {}\n\n"])
def test_front_matter_or_heading_gives_the_order(header, tmp_path):
    files = {f"scenes/{name}.md": header.format(number) + "Text.\n" for name, number in (("ash", 10), ("birch", 2))}
    assert list_names(tmp_path, [], files) == ["birch", "ash"]


@pytest.mark.parametrize(
    "files",
    [
        {"outline.md": "1. Scene 10, which answers scene 2\n2. Scene 2\n", "state.md": CLOSED},
        {"outline.md": "| # | File |\n|-|-|\n| 1 | `scenes\\scene-10.md` |\n| 2 | [two](scenes/scene-2.md) |\n"},
        {"plot/outline.md": "## Scene 10: late\n\nIt follows from scene 2.\n\n## Scene 2: early\n"},
        {"steward.toml": 'order = ["scenes/scene-10.md", "scenes/scene-2.md"]\n'},
    ],
)
def test_outline_or_settings_give_the_order(files, tmp_path):
    assert list_names(tmp_path, ["scene-2", "scene-10"], files) == ["scene-10", "scene-2"]


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "# Trees\n\n1. [B](scenes/birch.md)\n2. [A](scenes/ash.md)\n"},
        {"scenes/Book.txt": "birch.md\nash.md\n"},
        {"scenes/Index.md": "---\nlongform:\n  scenes:\n    - birch\n    - ash\n---\n"},
    ],
)
def test_file_list_gives_the_order(files, tmp_path):
    assert list_names(tmp_path, ["ash", "birch"], files) == ["birch", "ash"]


@pytest.mark.parametrize(
    "files",
    [
        {"outline.md": "## Reveals\n\n- Scene 10: the thief\n- Scene 1: the clue\n"},
        {"outline.md": "- Scene 10: the end\n\n## Order\n\n- Scene 1\n- Scene 2\n- Scene 10\n"},
        {"outline.md": "- Drafts are in scenes/ and are listed in status.md\n"},
        {"files.txt": "scenes/1.md\nscenes/10.md\nscenes/2.md\n"},
    ],
)
def test_cross_references_and_listings_do_not_reorder(files, tmp_path):
    assert list_names(tmp_path, ["1", "2", "10"], files) == ["1", "2", "10"]


def test_outline_orders_files_by_name(tmp_path):
    assert list_names(tmp_path, ["ash", "birch"], {"plan.md": "1. Birch\n2. Ash\n"}) == ["birch", "ash"]


def test_file_without_a_position_gets_a_warning(tmp_path):
    workspace = open_project(tmp_path, create_chapters("scenes/1.md", "scenes/2.md", "scenes/interlude-1.md"))
    list_manuscript(workspace)
    assert list_findings(workspace, "warning") == [("unstated-order", "scenes/interlude-1.md")]


def test_outdated_outline_does_not_reorder_numbered_chapters(tmp_path):
    names = ["chapter-1-ash", "chapter-2-birch", "chapter-3-cedar"]
    outline = "".join(f"- scenes/{name}.md\n" for name in (names[0], names[2], names[1]))
    assert list_names(tmp_path, names, {"outline.md": outline}) == names
