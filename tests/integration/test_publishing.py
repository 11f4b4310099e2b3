"""The PDF, the DOCX, single files, covers, the omnibus and the series bible."""

import io
import json
import re
import zipfile

import docx
import pypdfium2
import pytest
from PIL import ExifTags, Image

from steward import Archive, BadInput
from tests.bundles import (
    FORMATS,
    READER_FILES,
    create_png,
    create_story,
    export_bundle,
    find_files_containing,
    read_bundle,
    read_pdf_pages,
    read_story_text,
)
from tests.support import SECRET, create_protected_source, run_json

PARAGRAPH = "The incomprehensible doorwright misunderstood every extraordinarily straightforward recommendation. " * 4
CHAPTERS = [
    '# Part One\n\n## Hinges\n\n"It\'s salt."[^a] Again.[^a]\n\n' + f"{PARAGRAPH}\n\n" * 14 + "[^a]: From the *sea*.\n",
    "## Rope\n\nOne.\n\n#\n\n> Salt on the road,\n> Salt on the sea.\n\n"
    "![A door](../door.png)\n\n### Later\n\n* rope\n* salt\n",
]
# An assigned script that no ordinary font has.
RARE_CHARACTER = "\U00016fe1"


@pytest.fixture(scope="module")
def book_archive(tmp_path_factory):
    directory = tmp_path_factory.mktemp("book")
    charter = "- Title: The Doors\n- Author: Ann Lee\n- Language: en\n- Cover: art/front.png\n"
    files = {"door.png": create_png(), "art/front.png": create_png(b"Source\0HIDDEN")}
    (archive := Archive(directory / "home")).export(create_story(directory / "tale", CHAPTERS, charter, files))
    return archive


@pytest.fixture(scope="module")
def bundle(book_archive, tmp_path_factory):
    directory = tmp_path_factory.mktemp("bundle")
    run_json(book_archive.home.root, "deliver", "tale", "--format", "pdf", "--format", "docx", "--to", directory)
    return directory


def test_formats_are_added_to_the_reader_bundle(bundle):
    assert sorted(path.name for path in bundle.iterdir()) == sorted(
        [*READER_FILES, "images", "story.docx", "story.pdf"]
    )


def test_same_book_gives_the_same_bytes(book_archive, bundle):
    assert not book_archive.deliver("tale", bundle, formats=["docx", "pdf"]).written


def test_pdf_sections_open_on_the_right_hand_pages_that_the_contents_give(bundle):
    pages = read_pdf_pages(bundle / "story.pdf")
    entries = re.findall(r"(.+?) ?(\d+)", pages[2])
    assert [title.lower() for title, _ in entries] == ["part one", "hinges", "rope"]
    for title, number in entries:
        assert int(number) % 2 == 1 and pages[int(number) + 3].lower().startswith(title.lower())


def test_pdf_has_running_heads_and_mirrored_margins(bundle):
    document = pypdfium2.PdfDocument(bundle / "story.pdf")
    blank, verso, recto = (document[index].get_textpage() for index in (5, 7, 8))
    assert not blank.get_text_bounded()
    assert verso.get_text_bounded(bottom=590).split() == ["4", "Ann", "Lee"]
    assert recto.get_text_bounded(bottom=590).split() == ["Hinges", "5"]
    left_edges = [min(page.get_rect(index)[0] for index in range(page.count_rects())) for page in (verso, recto)]
    assert left_edges[1] - left_edges[0] > 10


def test_pdf_has_footnotes_typographic_quotes_and_hyphenation(bundle):
    text = pypdfium2.PdfDocument(bundle / "story.pdf")[6].get_textpage().get_text_bounded()
    assert "“It’s salt.”" in text and text.count("From the sea.") == 1 and re.search("[\x02\xad\ufffe]", text)


def test_pdf_is_pdfa_with_embedded_fonts(bundle):
    document = pypdfium2.PdfDocument(bundle / "story.pdf")
    assert b"<pdfaid:part>2<" in (bundle / "story.pdf").read_bytes()
    fonts = [item.get_font() for item in document[6].get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT])]
    assert fonts and all(pypdfium2.raw.FPDFFont_GetIsEmbedded(font) for font in fonts)


@pytest.mark.parametrize(
    ("trim", "points"), [(None, (432, 648)), ("5x8", (360, 576)), ("5.5x8.5", (396, 612)), ("a5", (420, 595))]
)
def test_trim_sets_the_page_size(trim, points, book_archive, tmp_path):
    book_archive.deliver("tale", tmp_path / "book.pdf", trim=trim)
    assert tuple(map(round, pypdfium2.PdfDocument(tmp_path / "book.pdf")[0].get_size())) == points


def test_character_with_no_font_is_an_error_that_quotes_no_story_text(tmp_path, archive):
    archive.export(create_story(tmp_path / "tale", [f"The sign said ladle{RARE_CHARACTER}."]))
    with pytest.raises(BadInput, match=r"U\+16FE1 \(NUSHU ITERATION MARK\)") as raised:
        archive.deliver("tale", tmp_path / "book", formats=["pdf"])
    assert "ladle" not in str(raised.value) and not (tmp_path / "book").exists()


def test_docx_uses_named_styles_in_manuscript_format(bundle):
    document = docx.Document(bundle / "story.docx")
    styles = {paragraph.text: paragraph.style.name for paragraph in document.paragraphs}
    expected = {"The Doors": "Title", "Part One": "Heading 1", "Hinges": "Heading 2", "Later": "Heading 3"}
    expected |= {"One.": "Body Text", "#": "Scene Break", "Salt on the road,\nSalt on the sea.": "Verse"}
    assert expected.items() <= styles.items()
    normal, section = document.styles["Normal"], document.sections[0]
    assert (normal.font.name, normal.font.size.pt, normal.paragraph_format.line_spacing) == ("Times New Roman", 12, 2)
    assert section.left_margin.inches == 1 and section.header.paragraphs[0].text == "Ann Lee / THE DOORS / "


def test_docx_has_a_real_footnote(bundle):
    with zipfile.ZipFile(bundle / "story.docx") as package:
        assert package.read("word/document.xml").count(b'<w:footnoteReference w:id="1"/>') == 1
        assert re.search(rb'(?s)<w:footnote w:id="1">.*From the .*<w:i/>.*sea', package.read("word/footnotes.xml"))


def test_docx_image_is_turned_upright(tmp_path, archive):
    buffer, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (80, 40)).save(buffer, "JPEG", exif=exif)
    archive.export(create_story(tmp_path / "tale", ["See ![it](../a.jpg)"], files={"a.jpg": buffer.getvalue()}))
    archive.deliver("tale", tmp_path / "book.docx")
    (shape,) = docx.Document(tmp_path / "book.docx").inline_shapes
    assert shape.height == 2 * shape.width


def test_epub_declares_its_cover_accessibility_and_landmarks(bundle):
    files = {name: data.decode(errors="replace") for name, data in read_bundle(bundle).items()}
    package = files["EPUB/package.opf"]
    assert 'properties="cover-image" href="images/front.png"' in package and not find_files_containing(bundle, "HIDDEN")
    assert set(re.findall(r'"schema:(\w+)"', package)) == {
        "accessMode",
        "accessModeSufficient",
        "accessibilityFeature",
        "accessibilityHazard",
        "accessibilitySummary",
    }
    assert "alternativeText" in package
    assert re.findall(r'<a epub:type="(\w+)"', files["EPUB/contents.xhtml"]) == [
        "cover",
        "titlepage",
        "toc",
        "bodymatter",
    ]


def test_epub_claims_no_text_alternatives_if_an_image_lacks_one(tmp_path, archive):
    workspace = create_story(tmp_path / "tale", ["See ![](../a.png)"], files={"a.png": create_png()})
    package = read_bundle(export_bundle(archive, workspace))["EPUB/package.opf"]
    assert b"alternativeText" not in package and b">textual,visual<" in package


def test_missing_cover_is_reported_at_the_line_that_states_it(tmp_path, archive):
    findings = archive.check(create_story(tmp_path / "tale", ["One."], "- Cover: lost.png\n")).findings
    assert [(f.file, f.line) for f in findings if f.code == "embed-left-out"] == [("session-charter.md", 4)]


def test_protected_cover_blocks_the_export(tmp_path, archive):
    ledger = "- S1: The weir\n  - Path: research/weir.png\n  - Authority: sacred\n"
    files = {"research/source-ledger.md": ledger, "research/weir.png": create_png()}
    findings = archive.check(create_story(tmp_path / "tale", ["One."], "- Cover: research/weir.png\n", files)).findings
    assert "quotation" in [finding.code for finding in findings if finding.severity == "blocker"]


def test_html_links_each_chapter_to_its_neighbours(bundle):
    links = re.findall(r'rel="(prev|next)" href="#chapter.(\d)"', (bundle / "story.html").read_text())
    assert links == [("next", "2"), ("prev", "1"), ("next", "3"), ("prev", "2")]


@pytest.mark.parametrize("name", ["book.pdf", "new/Book.DOCX", "book.epub"])
def test_destination_with_a_format_extension_is_one_file(name, book_archive, bundle, tmp_path):
    result = book_archive.deliver("tale", path := tmp_path / name)
    assert result.files == [path.name] and path.read_bytes() == (bundle / f"story{path.suffix.lower()}").read_bytes()


@pytest.mark.parametrize("name", ["book.html", "book.md"])
def test_single_text_file_embeds_its_images(name, book_archive, tmp_path):
    book_archive.deliver("tale", tmp_path / name)
    assert "data:image/png;base64," in (text := (tmp_path / name).read_text()) and "images/" not in text


def test_single_file_is_never_overwritten(book_archive, tmp_path):
    assert [book_archive.deliver("tale", tmp_path / "a.docx").written for _ in range(2)] == [True, False]
    (tmp_path / "a.docx").write_text("edited")
    with pytest.raises(BadInput, match="already exists"):
        book_archive.deliver("tale", tmp_path / "a.docx")
    assert (tmp_path / "a.docx").read_text() == "edited"


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("a.pdf", {"formats": ["docx"]}, "several files"),
        ("a.pdf", {"audience": "collaborator"}, "several files"),
        ("a.pdf", {"trim": "B5"}, "6x9, 5x8"),
        ("a", {"formats": ["mobi"]}, "Unknown format"),
        ("a", {"trim": "A5"}, "only to a PDF"),
        ("a", {"world": "tale"}, "either an episode"),
        ("a", {"as_of": "tale"}, "needs --world"),
    ],
)
def test_contradictory_options_are_refused(to, options, message, book_archive, tmp_path):
    with pytest.raises(BadInput, match=message):
        book_archive.deliver("tale", tmp_path / to, **options)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    """A world with two branches: root, left, left-end; and root, right. Each episode has its own `art.png`."""
    directory = tmp_path_factory.mktemp("serial")
    archive = Archive(directory / "home")
    for name, parent in [("left", "root"), ("root", None), ("right", "root"), ("left-end", "left")]:
        charter = f"- Title: Book of {name}\n- World: Weir\n" + f"- Parent episode: {parent}\n" * bool(parent)
        files = create_protected_source() | {
            "art.png": create_png(),
            "story-bible.md": f"## Characters\n\n- Keeper of {name}: A miller.\n\n"
            f"## Settings\n\n- Mill of {name}: Low.\n",
            "continuity-ledger.md": f"## Promises\n\n- P1: Who rang at {name}? (open)\n- P2: Say {SECRET} (open)\n\n"
            f"## Timeline\n\n- Day 1: The flood reaches {name}.\n",
        }
        chapter = f"# Arrival\n\nText of {name}.[^a] ![Art](../art.png)\n\n[^a]: Note of {name}.\n"
        archive.export(create_story(directory / name, [chapter], charter, files))
    return archive


def test_omnibus_has_every_format_in_lineage_order(serial, tmp_path):
    result = run_json(serial.home.root, "deliver", "--world", "weir", "--to", tmp_path)
    assert (result["world"], result["episodes"]) == ("Weir", ["root", "left", "left-end", "right"])
    for name in FORMATS:
        text = read_story_text(tmp_path / f"story.{name}")
        assert re.findall(r"Text of ([a-z-]+)", text) == re.findall(r"Note of ([a-z-]+)", text) == result["episodes"]
    assert len(json.loads((tmp_path / "story-metadata.json").read_bytes())["images"]) == 4


def test_omnibus_as_of_an_episode_has_only_its_branch(serial, tmp_path):
    assert serial.deliver(world="Weir", as_of="right", to=tmp_path / "a.md").episodes == ["root", "right"]
    assert re.findall("(?m)^#.*", (tmp_path / "a.md").read_text()) == [
        "# Weir",
        "# Book of root",
        "## Arrival",
        "# Book of right",
        "## Arrival",
    ]


def test_omnibus_is_journalled_for_each_episode(serial, tmp_path):
    serial.deliver(world="Weir", as_of="left", to=tmp_path / "a.epub")
    events = map(json.loads, serial.home.journal.read_text().splitlines()[-2:])
    assert [(event["event"], event["episode"]) for event in events] == [("delivered", "root"), ("delivered", "left")]


def test_omnibus_without_a_font_keeps_its_other_formats(tmp_path, archive):
    archive.export(create_story(tmp_path / "tale", [f"A {RARE_CHARACTER}."]), world="weir")
    result = archive.deliver(world="weir", to=tmp_path / "book")
    assert result.files == sorted([*READER_FILES, "story.docx"]) and [f.code for f in result.findings] == [
        "pdf-left-out"
    ]


def test_series_bible_has_the_world_as_of_the_episode(serial, tmp_path):
    serial.deliver("left", tmp_path, audience="collaborator")
    bible = (tmp_path / "series-bible.md").read_text()
    sections = dict(part.split("\n", 1) for part in bible.split("\n## "))
    phrases = {"Characters": "Keeper of", "Settings": "Mill of", "Timeline": "flood reaches", "Open threads": "rang at"}
    for heading, phrase in phrases.items():
        assert re.findall(rf"{phrase} ([a-z-]+)", sections[heading]) == ["root", "left"]
    assert not find_files_containing(tmp_path, "ladle")


def test_collaborator_omnibus_has_one_bible_and_a_packet_for_each_episode(serial, tmp_path):
    files = serial.deliver(world="Weir", to=tmp_path, audience="collaborator", formats=["md"]).files
    assert {"series-bible.md", "episodes/root/closure-note.md", "episodes/right/episodic-memory.json"} <= set(files)
    assert (tmp_path / "series-bible.md").read_text().count("Keeper of") == 4


@pytest.mark.parametrize("style", ["*", "***"])
def test_a_glyph_that_only_an_upright_face_has_is_printed_in_italics(tmp_path, archive, style):
    archive.export(create_story(tmp_path / "tale", [f"She left {style}the box ☐ empty{style}."]))
    archive.deliver("tale", to=tmp_path / "tale.pdf")
    assert "☐" in "".join(read_pdf_pages(tmp_path / "tale.pdf"))


@pytest.mark.parametrize("line_break", ["\n", "\n  ", "<br>", "\n<br>\n"])
@pytest.mark.parametrize("before", ["", "See ", "See\n", "See<br>\n"])
def test_a_link_whose_text_starts_with_a_line_break_stays_one_link(tmp_path, archive, before, line_break):
    archive.export(
        create_story(tmp_path / "tale", [f'{before}<a href="https://example.org/">{line_break}the map\n</a>'])
    )
    archive.deliver("tale", to=tmp_path / "tale.md")
    story = (tmp_path / "tale.md").read_text()
    assert (story.count("example.org"), "[the map](https://example.org/)" in story) == (1, True)
    assert not re.search(r"See *\n *\n", story)


def test_an_image_past_the_pixel_limit_is_left_out(tmp_path, archive):
    Image.new("1", (11_400, 11_300)).save(buffer := io.BytesIO(), "PNG")
    archive.export(create_story(tmp_path / "tale", ["A map.\n\n![Map](../a.png)"], files={"a.png": buffer.getvalue()}))
    (finding,) = archive.deliver("tale", to=tmp_path / "tale.docx").findings
    assert (finding.code, "128 megapixels" in finding.message) == ("image-left-out", True)
