"""The reader bundle and the collaborator bundle."""

import base64
import io
import json
import os
import re
import shutil
from xml.etree import ElementTree

import jsonschema
import pyoxigraph
import pyromark
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from steward import Archive, BadInput
from steward.model.errors import Blocked, StewardError
from tests.bundles import (
    COLLABORATOR_FILES,
    DC,
    READER_FILES,
    XHTML,
    create_png,
    create_story,
    export_bundle,
    export_edge_case_bundle,
    find_files_containing,
    read_bundle,
)
from tests.documents import draw_picture, encode_image
from tests.support import (
    EXAMPLES,
    ROOT,
    SECRET,
    create_protected_source,
    create_workspace,
    run_json,
    run_steward,
    snapshot_directory,
    write_files,
)


@pytest.fixture(scope="module")
def edge_case_bundle(tmp_path_factory):
    return export_edge_case_bundle(tmp_path_factory.mktemp("edge-cases"))


def test_deliver_reproduces_the_exported_bundle_from_the_bag(tmp_path, home, archive):
    """From the bag alone, `deliver` gives the very bytes that the export gave."""
    workspace = shutil.copytree(EXAMPLES / "inwe-village", tmp_path / "inwe-village")
    export_directory = export_bundle(archive, workspace)
    shutil.rmtree(workspace)
    result = run_json(home, "deliver", "inwe-village", "--to", tmp_path / "new/out", env={"TZ": "Asia/Tokyo"})
    assert (result["dip"], result["files"]) == (str(tmp_path / "new/out"), ["images/map.svg", *READER_FILES])
    assert all(
        (tmp_path / "new/out" / name).read_bytes() == (export_directory / name).read_bytes() for name in result["files"]
    )
    files = read_bundle(export_directory)
    assert files["EPUB/images/map.svg"] == files["images/map.svg"] and b"<path" in files["images/map.svg"]
    package = ElementTree.fromstring(files["EPUB/package.opf"])
    metadata = [package.findtext(f".//{DC}{name}") for name in ("title", "creator", "language")]
    assert metadata == ["The Doors of Inwe", "Linnet Varrowby", "en"]
    assert find_files_containing(export_directory, "Upland Rivers") == [
        "story-metadata.json",
        "story.html",
        "story.md",
        "EPUB/sources.xhtml",
    ]
    assert not find_files_containing(export_directory, "Provisional")


def test_bundle_has_no_path_script_or_undeliverable_embed(edge_case_bundle):
    """Links keep their words, and what was changed or left out is said."""
    assert find_files_containing(edge_case_bundle, "HIDDEN") == []
    story = (edge_case_bundle / "story.md").read_text()
    assert "Notes, disk, url, ‹path›" in story and "by name, aside" in story and "\x1b" not in story
    metadata = json.loads((edge_case_bundle / "story-metadata.json").read_bytes())
    names = ["map.svg", "photo.png", "misnamed.png", "photo-4.png", "dot.webp"]
    assert (metadata["images"], len(metadata["omissions"])) == ([f"images/{name}" for name in names], 2)
    assert (edge_case_bundle / "images/photo-4.png").read_bytes() == create_png()
    assert re.search("fill: teal.*<circle", (edge_case_bundle / "images/map.svg").read_text(), re.DOTALL)


def test_markdown_keeps_references_and_notes_per_chapter(edge_case_bundle):
    """Each keeps its own references and footnotes, and an open code block ends with its chapter."""
    rendered = pyromark.html((edge_case_bundle / "story.md").read_text(), options=pyromark.Options.ENABLE_FOOTNOTES)
    assert re.findall(r'example.org/(\w+)">ref<', rendered) == ["first", "second"]
    assert len(set(re.findall(r'footnote-definition" id="(.*?)"', rendered))) == 4
    assert "<h1>Two</h1>" in rendered and rendered.count("Odd") == 1
    assert "<script" not in rendered and 'href="javascript' not in rendered


MARKDOWN_FRAGMENTS = [
    *'[]()<>!*`\\|#&" \x01é',
    *("\n", "\n\n", "\n> ", "\n- ", "\n# ", "\n    ", "\n```\n", "\n|a|\n|-|\n", "[[", "]]", "![", "word", "[a]", "[]"),
    *("[^a]", "\n\n[^a]: ", "\n\n[a]: ", "](javascript:x)", "](../a/b.md)", "](#word)", "](https://example.org/a.png)"),
    *("<script>", "<div>", "</div>", "<img src=a/b.png>", "<a href='x:y'>", "&#2;", "<x:y>", " /home/HIDDEN/a"),
]


@given(
    st.lists(
        st.lists(st.sampled_from(MARKDOWN_FRAGMENTS), min_size=10, max_size=40).map("".join), min_size=5, max_size=5
    )
)
def test_arbitrary_markdown_gives_well_formed_inert_xhtml(tmp_path_factory, chapters):
    """There is never a script, an image from elsewhere, a personal path or a link of another kind."""
    directory = tmp_path_factory.mktemp("any")
    bundle = export_bundle(
        Archive(directory / "home"), create_story(directory / "tale", [f"Once.\n\n{text}" for text in chapters])
    )
    assert find_files_containing(bundle, "/home/HIDDEN") == []
    for name, data in read_bundle(bundle).items():
        for element in ElementTree.fromstring(data).iter() if name.startswith("EPUB/chapter") else ():
            assert element.tag not in (f"{XHTML}script", f"{XHTML}img")
            assert re.match(r"https://|#|chapter-\d|book.css", element.get("href", "#"))


@pytest.mark.parametrize(
    ("charter", "text", "opening", "rendered"),
    [
        ("", "It rained\nall day.", 'lang="und" dir="ltr"', "It rained\nall day."),
        ("", "ירד גשם כל היום", 'lang="und" dir="rtl"', "ירד גשם"),
        ("- Language: ar\n", "Inwe", 'lang="ar" dir="rtl"', "Inwe"),
        ("- Language: ja\n", "雨が\n降った。", 'lang="ja" dir="ltr"', "雨が降った。"),
    ],
)
def test_language_and_direction_follow_the_charter_or_the_text(charter, text, opening, rendered, tmp_path, archive):
    """With no stated author, the book names none."""
    files = read_bundle(export_bundle(archive, create_story(tmp_path / "tale", [text], charter)))
    assert opening in files["story.html"].decode() and rendered in files["story.html"].decode()
    assert b"dc:creator" not in files["EPUB/package.opf"]
    assert (b'direction="rtl"' in files["EPUB/package.opf"]) == ("rtl" in opening)


def test_released_heading_is_not_copied_into_the_contents(tmp_path, archive):
    """A release covers the passage where it stands."""
    workspace = create_story(
        tmp_path / "tale", [f"# {SECRET}\n\nOne.\n", "# Two\n\nTwo.\n"], files=create_protected_source()
    )
    blocker = next(found for found in archive.check(workspace).findings if found.severity == "blocker")
    run_json(archive.home.root, "export", workspace, "--release", blocker.id, "--by", "Ann")
    archive.deliver("tale", tmp_path / "out", audience="collaborator")
    assert find_files_containing(tmp_path / "out", "third ladle") == ["story.html", "story.md", "EPUB/chapter-1.xhtml"]
    assert (tmp_path / "out/story.html").read_text().count("third ladle") == 1


def test_oversized_image_is_omitted_with_a_warning(tmp_path, archive):
    """The story is still delivered."""
    workspace = create_story(tmp_path / "tale", ["Look. ![Big](../big.png)\n"], files={"big.png": create_png()})
    os.truncate(workspace / "big.png", 33 << 20)
    archive.export(workspace)
    result = archive.deliver("tale", tmp_path / "out")
    assert (
        result.files == READER_FILES
        and "32 MB" in result.findings[0].message
        and not find_files_containing(tmp_path / "out", "big.png")
    )


@pytest.mark.parametrize("is_inside_svg", [False, True])
def test_jpeg_is_delivered_without_metadata(is_inside_svg, tmp_path, archive):
    buffer, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Artist] = "HIDDEN"
    Image.new("RGB", (8, 6)).save(buffer, "JPEG", exif=exif, comment="HIDDEN")
    svg = f'<svg><image href="data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"/></svg>'
    name, content = ("a.svg", svg) if is_inside_svg else ("a.jpg", buffer.getvalue())
    bundle = export_bundle(archive, create_story(tmp_path / "tale", [f"See ![it](../{name})"], files={name: content}))
    data = (bundle / "images" / name).read_bytes()
    data = base64.b64decode(re.search(b'base64,(.*?)"', data)[1]) if is_inside_svg else data
    assert b"HIDDEN" not in data and Image.open(io.BytesIO(data)).size == (8, 6)


def test_old_image_of_a_newly_protected_source_is_omitted(tmp_path, archive):
    """The file is now another picture, so neither its digest nor its perceptual hash matches."""
    ledger = "- S1: The weir photograph\n  - Path: research/weir.png\n  - Authority: "
    files = {"research/source-ledger.md": f"{ledger}open\n", "research/weir.png": encode_image(draw_picture(1), "PNG")}
    assert (
        export_bundle(archive, create_story(tmp_path / "tale", ["See ![it](weir.png)\n"], files=files)) / "images"
    ).is_dir()
    files = {
        "research/source-ledger.md": f"{ledger}sacred\n",
        "research/weir.png": encode_image(draw_picture(2), "PNG"),
    }
    archive.export(create_story(tmp_path / "tale", ["See.\n"], files=files))
    assert archive.deliver("tale", tmp_path / "out", version=1).files == READER_FILES
    assert not find_files_containing(tmp_path / "out", "weir")


def test_collaborator_bundle_reports_status_and_withholds_protected_items(tmp_path, archive):
    """Its memory is valid and can be imported, its graph parses, and it has no protected wording or machine path."""
    workspace, output = tmp_path / "tale", tmp_path / "out"
    files = create_protected_source() | {
        "continuity-ledger.md": f"## Facts\n\n- F1: They say {SECRET}.\n- F2: See /srv/HIDDEN/a.md and {workspace}"
        "/b.md\n\n## Promises\n\n- P1: Who rang the \\<bell>? (open)\n- P2: The kettle boils. (fulfilled)\n",
        "followup-commissions.md": "# Commissions\n\n- FC1: Tell of the bell.\n",
    }
    archive.export(create_workspace(workspace, files))
    assert archive.deliver("tale", output, audience="collaborator").files == sorted(READER_FILES + COLLABORATOR_FILES)
    assert [find_files_containing(output, text) for text in ("ladle", "HIDDEN", str(tmp_path))] == [[], [], []]
    note = dict(part.split("\n", 1) for part in (output / "closure-note.md").read_text().split("\n## "))
    assert "Chapter 1" in note["Final"] and "Nothing" in note["Provisional"] and "fact F1" in note["Blocked"]
    assert "\\<bell\\>" in note["Open"] and "FC1" in note["Open"] and "P2" not in note["Open"]
    assert "steward start tale:FC1" in note["How to resume"]
    assert "**F1** withheld" in (output / "story-packet.md").read_text() and find_files_containing(output, "and b.md")
    schema = json.loads((ROOT / "schemas/episodic-memory.schema.json").read_bytes())
    jsonschema.validate(json.loads((output / "episodic-memory.json").read_bytes()), schema)
    assert list(pyoxigraph.parse(path=output / "provenance.ttl"))

    recipient = Archive(tmp_path / "theirs")
    run_json(recipient.home.root, "import", output / "episodic-memory.json")
    assert recipient.deliver("tale", tmp_path / "again", audience="collaborator").files == COLLABORATOR_FILES
    with pytest.raises(BadInput, match="--audience collaborator"):
        recipient.deliver("tale", tmp_path / "none")


def test_provisional_closure_note_lists_nothing_as_final(tmp_path, archive):
    """It lists the gates that were lifted."""
    archive.export(create_workspace(tmp_path / "tale", {"state.md": "## Active Stage\n\ndraft\n"}), provisional=True)
    archive.deliver("tale", tmp_path / "out", audience="collaborator")
    note = dict(part.split("\n", 1) for part in (tmp_path / "out/closure-note.md").read_text().split("\n## "))
    assert "Nothing" in note["Final"] and "Chapter 1" in note["Provisional"] and "stage draft" in note["Blocked"]


def test_old_version_is_delivered_under_current_protections(tmp_path, home, archive):
    """A fact that was open is withheld, and a story that now quotes a protected source is blocked."""
    quoting = {"chapters/chapter-01.md": f"She sang: {SECRET}.\n"}
    workspace = create_workspace(tmp_path / "tale", {"continuity-ledger.md": f"## Facts\n\n- F1: {SECRET}\n"})
    archive.export(workspace)
    archive.export(write_files(workspace, quoting))
    assert archive.export(create_workspace(workspace, create_protected_source())).version == 3
    assert archive.deliver("tale", tmp_path / "first", audience="collaborator", version=1).version == 1
    assert find_files_containing(tmp_path / "first", "F1") and not find_files_containing(tmp_path / "first", "ladle")
    with pytest.raises(Blocked):
        archive.deliver("tale", tmp_path / "second", audience="collaborator", version=2)
    result = run_steward(home, "deliver", "tale", "--version", 2, "--to", tmp_path / "second")
    assert result.returncode == 3 and "ladle" not in result.stderr and not (tmp_path / "second").exists()


@pytest.mark.parametrize(
    ("to", "message"),
    [
        ("tale", "inside a workspace"),
        ("link/out", "inside a workspace"),
        ("other/out", "inside a workspace"),
        ("home/bags/tale/v9", "home"),
        ("full", "already has files"),
        ("full/story.md/out", "not a directory"),
        ("here", "current directory"),
    ],
)
def test_invalid_destination_is_refused_without_changes(to, message, tmp_path, archive, monkeypatch):
    archive.export(create_workspace(tmp_path / "old/tale"))
    archive.export(write_files((tmp_path / "old/tale").rename(tmp_path / "tale"), {"notes.txt": "moved"}))
    archive.export(create_workspace(tmp_path / "other"))
    write_files(tmp_path, {"full/story.md": "mine"})
    (tmp_path / "link").symlink_to(tmp_path / "tale")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    before = snapshot_directory(tmp_path)
    with pytest.raises(BadInput, match=message):
        archive.deliver("tale", tmp_path / to)
    assert snapshot_directory(tmp_path) == before


def test_delivery_is_journalled_once_without_its_path(tmp_path, home, archive):
    """The same bundle again writes nothing. Another bundle, or a damaged bag, leaves the directory alone."""
    archive.export(create_workspace(tmp_path / "tale"))
    (output := tmp_path / "sent").mkdir(mode=0o700)
    assert archive.deliver("tale", output).written and output.stat().st_mode & 0o777 == 0o700
    before = snapshot_directory(output), (home / "journal.jsonl").read_text()
    event = json.loads(before[1].splitlines()[-1])
    assert [event[key] for key in ("event", "episode", "version", "audience")] == ["delivered", "tale", 1, "reader"]
    assert str(tmp_path) not in before[1] and not archive.deliver("tale", output).written
    with pytest.raises(BadInput, match="already has files"):
        archive.deliver("tale", output, audience="collaborator")
    (home / "bags/tale/v1/data/workspace/chapters/chapter-01.md").write_text("rot")
    with pytest.raises(StewardError, match="audit"):
        archive.deliver("tale", tmp_path / "damaged")
    assert (snapshot_directory(output), (home / "journal.jsonl").read_text()) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "sent", "tale"]


def test_machine_path_in_a_json_key_is_removed(archive, tmp_path):
    """An imported memory may have keys of its own."""
    memory = archive.extract(create_workspace(tmp_path / "tale")).as_json() | {"seen": {"/home/ada/a.md": True}}
    archive.import_memory(write_files(tmp_path, {"memory.json": json.dumps(memory)}) / "memory.json")
    archive.deliver("tale", tmp_path / "out", audience="collaborator")
    assert json.loads((tmp_path / "out/episodic-memory.json").read_bytes())["seen"] == {"‹path›": True}
