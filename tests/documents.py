"""Builders of documents and images in the formats in which writers keep their sources."""

import html
import io
import json
import random
import textwrap
import zipfile
from email.message import EmailMessage

import docx
import typst
from PIL import Image, ImageDraw

# One row for each line, with a column for each tab or run of spaces.
PDF_TEMPLATE = """#for line in sys.inputs.text.split("\\n") {
    let cells = line.split(regex("\\t| {2,}"))
    grid(columns: (1fr,) * cells.len(), ..cells)
}"""


def build_pdf(text):
    return typst.compile(PDF_TEMPLATE.encode(), sys_inputs={"text": text}, ignore_system_fonts=True)


def save_docx(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def build_docx(text):
    document = docx.Document()
    for line in text.splitlines():
        paragraph = document.add_paragraph(line[:7])
        paragraph.add_run(line[7:]).bold = True
    return save_docx(document)


def build_zip(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in members.items():
            package.writestr(name, content)
    return buffer.getvalue()


def build_odt(text):
    lines = (html.escape(line).replace(" ", "<text:s/>", 1) for line in text.splitlines())
    body = "".join(f"<text:p>{line}</text:p>" for line in lines)
    return build_zip({"content.xml": f'<text:body xmlns:text="urn:text">{body}</text:body>'})


def build_rtf(text):
    escaped = "".join(character if character.isascii() else f"\\u{ord(character)}?" for character in text)
    return ("{\\rtf1\\ansi{\\fonttbl{\\f0 Times;}}\\f0 " + escaped.replace("\n", "\\par\n") + "}").encode()


def build_email(text, attachments=None):
    message = EmailMessage()
    message.set_content(text, cte="base64")
    for name, content in (attachments or {}).items():
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message.as_bytes()


def build_subtitles(text):
    cues = enumerate(textwrap.wrap(text, 20, break_on_hyphens=False), 1)
    return "".join(f"{n}\r\n00:00:{n:02},000 --> 00:00:{n:02},900\r\n<i>{cue}</i>\r\n\r\n" for n, cue in cues).encode()


def build_json_transcript(text):
    cues = enumerate(textwrap.wrap(text, 20, break_on_hyphens=False))
    return json.dumps({"segments": [{"start": start, "speaker": "A", "text": cue} for start, cue in cues]}).encode()


DOCUMENT_BUILDERS = {
    "md": str.encode,
    "txt": lambda text: text.encode("utf-16"),
    "pdf": build_pdf,
    "docx": build_docx,
    "odt": build_odt,
    "rtf": build_rtf,
    "eml": build_email,
    "html": lambda text: f"<style>p {{}}</style><p><b>{text[:2]}</b>{html.escape(text[2:])}".encode(),
    "srt": build_subtitles,
    "json": build_json_transcript,
}


def draw_picture(seed):
    """Return a 320 x 240 image of random ellipses."""
    generator, image = random.Random(seed), Image.new("RGB", (320, 240), "white")
    for _ in range(30):
        x, y, size = generator.randrange(300), generator.randrange(220), generator.randrange(20, 90)
        ImageDraw.Draw(image).ellipse((x, y, x + size, y + size), tuple(generator.randbytes(3)))
    return image


def encode_image(image, image_format, **options):
    image.save(buffer := io.BytesIO(), image_format, **options)
    return buffer.getvalue()
