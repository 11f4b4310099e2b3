"""Delivered books in the programs that open them."""

import re
import shutil
import subprocess
import zipfile

import pypdfium2
import pytest

from steward import Archive
from tests.bundles import export_edge_case_bundle, read_bundle


@pytest.fixture(scope="module")
def edge_case_bundle(tmp_path_factory):
    return export_edge_case_bundle(tmp_path_factory.mktemp("edge-cases"))


def test_html_works_offline_and_keeps_story_text_inert(edge_case_bundle, page):
    """Its images load, its contents and notes lead somewhere, and it fits a phone."""
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((edge_case_bundle / "story.html").as_uri())
    assert page.title() == 'A <Small> & "Odd" Tale'
    assert "Provisional" in page.inner_text("header") and "Ann & Bo" in page.inner_text("header")
    for typed in ("<script>alert(2)</script>", "typed bold, loud", "<javascript:alert(6)>"):
        assert typed in page.inner_text("main")
    assert page.locator("script, [onclick], [onerror]").count() == 0
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [40, 40, 1, 1, 1, 1]
    links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
    assert all(re.match("https://|mailto:", link) or page.locator(f'[id="{link[1:]}"]').count() == 1 for link in links)
    expected_entries = [
        "One <script>alert(1)</script>",
        "Two",
        "No heading opens this chapter, which goes on…",
        "Two",
        "Part Two",
        "Three",
        "Sources",
    ]
    assert page.locator("[role=doc-toc] a").all_inner_texts() == expected_entries
    page.locator("[role=doc-noteref]").nth(1).click()
    assert "Second note." in page.inner_text(":target")
    page.get_by_role("link", name="on", exact=True).click()
    assert page.inner_text(":target") == "Two"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_epubcheck_accepts_the_edge_case_book(edge_case_bundle):
    """One book has every feature, since each launch of Java takes seconds."""
    if not (shutil.which("java") and (jar := shutil.which("epubcheck"))):
        pytest.skip("Java or epubcheck is not installed.")
    # Debian's command is the jar itself.
    command = ["java", "-XX:TieredStopAtLevel=1", "-jar", jar] if zipfile.is_zipfile(jar) else [jar]
    result = subprocess.run([*command, edge_case_bundle / "story.epub"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert b"Provisional" in read_bundle(edge_case_bundle)["EPUB/title.xhtml"]


def test_libreoffice_opens_the_edge_case_manuscript(edge_case_bundle, tmp_path):
    if not (soffice := shutil.which("soffice")):
        pytest.skip("LibreOffice is not installed.")
    Archive(edge_case_bundle.parent.parent).deliver("tale", tmp_path / "book", formats=["docx", "pdf"])
    command = [soffice, f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless", "--convert-to", "pdf"]
    subprocess.run([*command, "--outdir", tmp_path, tmp_path / "book/story.docx"], check=True, capture_output=True)
    for path in (tmp_path / "story.pdf", tmp_path / "book/story.pdf"):
        text = "".join(page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(path))
        assert all(phrase in text for phrase in ("<script>alert(2)</script>", "First note.", "Spare note.", "Deep."))
