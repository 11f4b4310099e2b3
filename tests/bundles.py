"""Sample stories, and functions that export and read bundles."""

import html
import io
import re
import zipfile
import zlib

import pypdfium2
import pyromark

from steward import Archive
from tests.support import (
    CLOSED,
    snapshot_directory,
    write_files,
)

READER_FILES = ["story-metadata.json", "story.epub", "story.html", "story.md"]
FORMATS = ["md", "html", "epub", "pdf", "docx"]
COLLABORATOR_FILES = [
    "closure-note.md",
    "episodic-memory.json",
    "provenance.ttl",
    "revision-dossier.md",
    "series-bible.md",
    "story-packet.md",
]
XHTML, DC = "{http://www.w3.org/1999/xhtml}", "{http://purl.org/dc/elements/1.1/}"


def create_png(*text_chunks):
    def encode_chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header = encode_chunk(b"IHDR", bytes.fromhex("00000001 00000001 08 00 00 00 00"))
    body = encode_chunk(b"IDAT", zlib.compress(b"\0\x80")) + encode_chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + header + b"".join(encode_chunk(b"tEXt", note) for note in text_chunks) + body


UNSAFE_SVG = """<?xml version="1.0"?><!-- HIDDEN -->
<svg xmlns="http://www.w3.org/2000/svg" xmlns:e="urn:editor" xmlns:xlink="http://www.w3.org/1999/xlink"
 width="40" height="40" e:export="/srv/HIDDEN/map.png" onload="alert('HIDDEN')">
<style>@import url(https://example.org/HIDDEN.css); circle { fill: teal }</style><script>alert('HIDDEN')</script>
<image xlink:href="https://example.org/HIDDEN.png" width="9" height="9"/>
<foreignObject><p xmlns="http://www.w3.org/1999/xhtml">HIDDEN</p></foreignObject><circle cx="20" cy="20" r="9"/>
</svg>"""

EDGE_CASE_CHAPTERS = [
    """# A <Small> & "Odd" Tale

## One <script>alert(1)</script>

<script>alert(2)</script>

She typed <b onclick="alert(3)">bold</b>, [[loud]] and "quoted" \x0b\x1b &#1; words.[^n] <img src=x onerror=alert(4)>

[Press](javascript:alert(5)), <javascript:alert(6)>,
[web](<https://example.org/a b%|c> "It's \\"here\\""), [ref] and [on](#two).

[Notes](../research/HIDDEN.md), [disk](/srv/HIDDEN/a.md), [url](file:///HIDDEN), <file:///srv/HIDDEN>, [lost](#none),
[by name][d], [[research/HIDDEN|aside]], <a href="../HIDDEN.md">raw</a>, [spaced](../my HIDDEN/a.md), /home/HIDDEN/x.
[late]: /srv/HIDDEN/late.md

![Map](../art/map.svg) ![Photo][p] ![[misnamed.jpg|300]] <img src="../art/a/photo.png" alt="Raw"> ![w](../art/dot.webp)

![gone](../art/HIDDEN.png) ![far](https://example.org/HIDDEN.png) <img src="/srv/HIDDEN.png"> ![bad](../art/bad.png)

| a | b |
| :-: | - |
| ~~c~~ | `<d>` |

- [ ] tight
  1. [deep][]

[ref]: https://example.org/first
[ref]: /srv/HIDDEN/repeated
[d]: C:\\HIDDEN\\d.md
[p]: ../art/b/photo.png
[deep]: mailto:a@example.org
> [unused]:
> /srv/HIDDEN/unused

[^n]: First note.

```
left open
""",
    "# Two\n\nAgain [ref].[^n] [In a link[^n]](https://example.org)\n\n" + "> " * 80 + "Deep.\n\n"
    "[ref]: https://example.org/second\n\n[^n]: Second note.\n\n[^spare]: Spare note.\n",
    "No heading opens this chapter, which goes on for a good while longer.\n\n## Two\n",
    "# Part Two\n\n## Three\n\n> <ruby>A<rt>b</rt></ruby> ==line==,\n> <u>and</u> one.^[Inline.]\n",
]


def create_story(directory, chapters, charter="", files=None):
    accepted = {f"chapters/chapter-{n}.md": f"---\nstatus: accepted\n---\n{text}" for n, text in enumerate(chapters, 1)}
    opened = f"# Session Charter\n\n- Opened: 2026-02-01\n{charter}"
    return write_files(directory, {"state.md": CLOSED, "session-charter.md": opened, **accepted, **(files or {})})


def export_bundle(archive, workspace, **options):
    return archive.home.get_delivery_path(archive.export(workspace, **options).episode)


def read_bundle(directory):
    """Each file of a bundle, and each member of its EPUB."""
    files = {name: data for name, (data, _) in snapshot_directory(directory).items()}
    if "story.epub" in files:
        with zipfile.ZipFile(io.BytesIO(files.pop("story.epub"))) as epub:
            files |= {name: epub.read(name) for name in epub.namelist()}
    return files


def find_files_containing(directory, text):
    return [name for name, data in read_bundle(directory).items() if text.encode() in data]


def export_edge_case_bundle(directory):
    """Return the provisional reader bundle of a story with every supported construct and unsafe input."""
    files = {
        "art/map.svg": UNSAFE_SVG,
        "art/a/photo.png": create_png(b"Source\0/srv/HIDDEN/photo.psd"),
        "art/b/photo.png": create_png(),
        "art/misnamed.jpg": create_png(),
        "art/bad.png": "HIDDEN",
        "art/dot.webp": b"RIFF\x1a\0\0\0WEBPVP8L\r\0\0\0/\0\0\0\x10\x07\x10\x11\x11\x88\x88\xfe\x07\0",
        "research/source-ledger.md": "- S1: Tides & <Times>\n  - URL: https://example.org/t\n  - Authority: open\n",
    }
    charter = '- Title: A \\<Small> & "Odd" Tale\n- Author: Ann & Bo\n- Language: en-GB\n- Cover: art/map.svg\n'
    return export_bundle(
        Archive(directory / "home"),
        create_story(directory / "tale", EDGE_CASE_CHAPTERS, charter, files),
        provisional=True,
    )


def read_pdf_pages(path):
    """Return the text of each page, without its running head and page number."""
    texts = []
    for page in pypdfium2.PdfDocument(path):
        height = page.get_height()
        texts.append(page.get_textpage().get_text_bounded(bottom=height * 0.092, top=height * 0.908))
    return [text.replace("\r\n", "\n").replace("\x02", "") for text in texts]


def read_story_text(path):
    """Return the text of a delivered file as its reader sees it, with a line feed after each block and line."""
    if path.suffix == ".pdf":
        return "\n".join(read_pdf_pages(path))
    if path.suffix == ".docx":
        with zipfile.ZipFile(path) as package:
            markup = (package.read("word/document.xml") + package.read("word/footnotes.xml")).decode()
    elif path.suffix == ".epub":
        with zipfile.ZipFile(path) as package:
            markup = "".join(package.read(name).decode() for name in package.namelist() if "chapter-" in name)
    else:
        markup = path.read_text()
        markup = pyromark.html(markup, options=pyromark.Options(0b11110)) if path.suffix == ".md" else markup
    markup = re.sub(r"(?s)<(head|header|nav)\b.*?</\1>", "", markup).replace("\n", " ")
    markup = re.sub(r"<(?:w:)?br ?/?>|</(?:w:p|p|h\d|li|t[dh]|pre)>", "\n", markup)
    return re.sub(r" *\n *", "\n", html.unescape(re.sub("<[^>]*>", "", markup)))
