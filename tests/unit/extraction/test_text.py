import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.extraction import images, pdf, text
from steward.extraction.errors import ExtractionError
from steward.extraction.text import extract_text, read_document
from tests.documents import (
    DOCUMENT_BUILDERS,
    build_docx,
    build_email,
    build_pdf,
    build_zip,
    draw_picture,
    encode_image,
    save_docx,
)

PASSAGE = "Élodie poured the third ladle & waited for the heron to cross the weir"


@pytest.mark.parametrize("suffix", DOCUMENT_BUILDERS)
def test_each_format_yields_contiguous_words(suffix):
    assert PASSAGE in " ".join(extract_text(f"source.{suffix.upper()}", DOCUMENT_BUILDERS[suffix](PASSAGE)).split())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_encodings_yield_the_same_text(encoding):
    assert extract_text("a.txt", f"{PASSAGE}\r\n".encode(encoding)) == f"{PASSAGE}\n"


def test_docx_table_rows_are_tab_separated():
    document = docx.Document()
    left, right = document.add_table(1, 2).rows[0].cells
    left.text, right.text = "petit feu", "small fire"
    assert "petit feu\tsmall fire" in extract_text("a.docx", save_docx(document)).splitlines()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.html", b"<table><tr><td><p>petit feu</p></td>\n<td>small fire</td></tr></table>"),
        ("a.csv", b'petit feu;"small\nfire"\n'),
        ("a.pdf", build_pdf("petit feu\tsmall fire")),
    ],
    ids=["html", "csv", "pdf"],
)
def test_columns_are_tab_separated(name, data):
    assert [cell.strip() for cell in extract_text(name, data).split("\t")] == ["petit feu", "small fire"]


def test_footnote_does_not_interrupt_its_paragraph():
    xml = "<t:p>small<t:note><t:note-citation>1</t:note-citation><t:p>an aside</t:p></t:note> fire</t:p>"
    assert extract_text("a.odt", build_zip({"content.xml": xml})) == "an aside\nsmall fire"


def test_email_attachments_are_read():
    assert PASSAGE in extract_text("a.eml", build_email("See attached.", {"a.docx": build_docx(PASSAGE)}))


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.mp3", b"ID3 tags", "audio"),
        ("a.txt", "Élodie".encode("cp1252"), "UTF-8"),
        ("a.md", b" \n", "no text"),
        ("a.pdf", b"%PDF-1.4 truncated", "damaged"),
        ("a.pdf", encode_image(draw_picture(1), "PDF"), "scanned"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "password-protected"),
        ("a.odt", build_zip({"content.xml": '<!DOCTYPE p [<!ENTITY a "b">]><p>&a;</p>'}), "damaged"),
        ("a.eml", build_email("Listen.", {"song.wav": b"RIFF"}), "attachment that is audio"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_reports_the_reason(name, data, reason):
    assert extract_text(name, data) is None
    with pytest.raises(ExtractionError, match=reason):
        read_document(name, data)


@pytest.mark.parametrize(
    ("module", "limit", "suffix"),
    [
        (text, "MAX_DOCUMENT_BYTES", "md"),
        (text, "MAX_EXPANDED_SIZE", "odt"),
        (text, "MAX_EXPANDED_SIZE", "pdf"),
        (text, "MAX_EXPANDED_SIZE", "rtf"),
        (pdf, "MAX_STREAM_BYTES", "pdf"),
        (pdf, "MAX_PAGE_COUNT", "pdf"),
    ],
)
def test_file_past_a_limit_is_refused(module, limit, suffix, monkeypatch):
    monkeypatch.setattr(module, limit, 0)
    with pytest.raises(ExtractionError, match=r"limit|more than"):
        read_document(f"a.{suffix}", DOCUMENT_BUILDERS[suffix](PASSAGE))


SAMPLES = {suffix: build(PASSAGE) for suffix, build in DOCUMENT_BUILDERS.items()}


@given(st.sampled_from(list(SAMPLES)), st.floats(0, 1), st.binary(max_size=8))
def test_corrupted_file_yields_encodable_text_or_none(suffix, position, noise):
    data = SAMPLES[suffix]
    offset = int(position * len(data))
    result = extract_text(f"a.{suffix}", data[:offset] + noise + data[offset + 8 :])
    assert result is None or result.encode()


def test_attachments_are_read_up_to_the_depth_limit():
    message = build_email(PASSAGE)
    for _ in range(text.MAX_ATTACHMENT_DEPTH):
        message = build_email("See below.", {"a.eml": message})
    assert "heron" in read_document("a.eml", message)
    with pytest.raises(ExtractionError, match=r"^has an attachment that nests attachments more than 8 levels deep$"):
        read_document("a.eml", build_email("See below.", {"a.eml": message}))


def test_tables_nested_past_the_limit_are_refused():
    def build_tables(depth):
        return build_zip({"word/document.xml": "<tr><tc>" * depth + "<p>heron</p>" + "</tc></tr>" * depth})

    assert read_document("a.docx", build_tables(64)) == "heron"
    with pytest.raises(ExtractionError, match="more than 64 levels"):
        read_document("a.docx", build_tables(65))


def test_attachments_after_the_length_limit_are_not_read(monkeypatch):
    monkeypatch.setattr(text, "MAX_EXPANDED_SIZE", len(PASSAGE) + 1)
    attachments = {"a.txt": PASSAGE.encode(), "b.txt": PASSAGE.encode(), "c.pdf": b"damaged"}
    with pytest.raises(ExtractionError, match="takes the message past"):
        read_document("a.eml", build_email("See below.", attachments))


def test_an_image_past_the_pixel_limit_names_it(monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXEL_COUNT", 1)
    with pytest.raises(ExtractionError, match="megapixels"):
        read_document("a.png", encode_image(draw_picture(1), "PNG"))
