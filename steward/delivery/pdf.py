"""Typesets a book as PDF/A with Typst. The book reaches the template as JSON, so story text is never Typst source."""

import json
import re
import tempfile
import unicodedata
from datetime import datetime
from pathlib import Path
from typing import Any

import typst

from steward.delivery.model import TRIM_SIZES, Book, MissingFont, Section
from steward.delivery.rendering import TEMPLATE_DIRECTORY
from steward.model.errors import BadInput
from steward.prose.document import Content, Node, get_text

_DOUBLE_QUOTES = dict.fromkeys(("fr", "ru", "uk", "el", "ca", "nb", "no"), "«»") | {
    **dict.fromkeys(("de", "cs", "sk", "bg"), "„“"),
    **dict.fromkeys(("pl", "hu", "ro"), "„”"),
    **dict.fromkeys(("sv", "fi"), "””"),
}
_ELISION = re.compile(r"(?i)\d\d|(?:em|tis|twas|til|cause|bout|n)\b")
# What identifies a language in a sample of text. Japanese also has Han characters, so it precedes Chinese.
_LANGUAGE_MARKERS = {"en": r"\b(?:the|and|was|with|that)\b", "ja": "[ぁ-ん]", "ko": "[가-힣]", "zh": "[一-鿿]"}


def render_pdf(book: Book, trim: str) -> bytes:
    language, *subtags = (book.language or _guess_language(book)).lower().split("-")
    encoder = _Encoder(language, book.direction)
    data = {
        "trim": TRIM_SIZES[trim],
        "title": encoder.encode_text(book.display_title),
        "author": book.author and encoder.encode_text(book.author),
        "language": language if re.fullmatch("[a-z]{2,3}", language) else "und",
        "region": next((tag for tag in subtags if re.fullmatch("[a-z]{2}", tag)), None),
        "direction": book.direction,
        "provisional": book.provisional,
        "labels": book.labels,
        "sections": list(map(encoder.encode_section, book.sections)),
        "credits": [[encoder.encode_text(credit.title), credit.url, *credit.labels] for credit in book.credits],
    }
    with tempfile.TemporaryDirectory() as root:
        Path(root, "images").mkdir()
        for image in book.images:
            Path(root, image.name).write_bytes(image.data)
        return _compile_book(data, root, book.exported_at)


def _compile_book(data: dict[str, Any], root: str, timestamp: datetime) -> bytes:
    """Typst tries only one fallback font, which may lack the glyph. Retry such a character with every family."""
    fallback: dict[str, list[str]] = {"characters": [], "families": []}
    while True:
        try:
            # The stubs require `input` and `root` to have one type, which the library does not.
            return typst.compile(  # type: ignore[call-overload, no-any-return]
                (TEMPLATE_DIRECTORY / "book.typ").read_bytes(),
                root=root,
                sys_inputs={"book": json.dumps(data | {"fallback": fallback}, ensure_ascii=False)},
                pdf_standards="a-2b",
                timestamp=timestamp,
            )
        except typst.TypstError as error:
            character = _find_missing_character(error.message)
            if not character or character in fallback["characters"]:
                raise _translate_error(error.message) from None
            fallback["characters"].append(character)
            fallback["families"] = fallback["families"] or sorted(typst.Fonts().families())


def rasterize_svg(data: bytes, width_inches: float) -> bytes:
    """Return the drawing as a PNG image of 200 pixels per inch, at most `width_inches` wide."""
    source = (TEMPLATE_DIRECTORY / "drawing.typ").read_bytes()
    try:
        inputs = {"svg": data.decode(), "width": str(width_inches)}
        return typst.compile(source, sys_inputs=inputs, format="png", ppi=200)
    except typst.TypstError as error:
        raise _translate_error(error.message) from None


def _find_missing_character(message: str) -> str | None:
    if not (missing := re.search(r'(?s)the text `?"(.+?)"`? could not be displayed', message)):
        return None
    escape = re.match(r"\\u\{(\w+)\}", missing[1])
    return chr(int(escape[1], 16)) if escape else missing[1][0]


def _translate_error(message: str) -> BadInput:
    """Typst's message can quote the story, and an error can be logged, so only one character of it is kept."""
    if character := _find_missing_character(message):
        description = f"U+{ord(character):04X} ({unicodedata.name(character, 'unnamed')})"
        return MissingFont(
            f"No PDF was made: no installed font has the character {description}. "
            "Install a font for its script, such as one of the Noto family, and deliver again."
        )
    reason = re.split(r'["`(:\n]', message)[0].strip()
    return BadInput(f"Typst cannot typeset this book: {reason}. If that names an image, save the image again.")


def _guess_language(book: Book) -> str:
    """The language selects hyphenation, fonts and line spacing. "und" has no hyphenation."""
    sample = " ".join(get_text(block) for section in book.sections[:5] for block in section.blocks[:20])
    is_frequent = {
        code: len(re.findall(marker, sample)) * 150 > len(sample) for code, marker in _LANGUAGE_MARKERS.items()
    }
    return next(filter(is_frequent.get, is_frequent), "und")


class _Encoder:
    """Converts nodes to `[tag, attributes, children]`, and typewriter quotes to typographic ones."""

    def __init__(self, language: str, direction: str) -> None:
        self.quotes = {'"': _DOUBLE_QUOTES.get(language, "“”"), "'": "‘’"} if direction == "ltr" else {}
        self.notes: dict[str, Node] = {}
        self.previous_character = " "

    def encode_section(self, section: Section) -> dict[str, Any]:
        self.notes = {note.attributes["key"]: note for note in section.notes}
        unreferenced = [Node("aside", note.children) for note in section.notes if not note.attributes["number"]]
        return {
            "id": section.id,
            "is-part": section.is_part,
            "depth": section.depth,
            "has-title": bool(section.title),
            "label": self.encode_text(section.label),
            "blocks": [self._encode_content(block) for block in (*section.blocks, *unreferenced)],
        }

    def encode_text(self, text: str) -> str:
        self.previous_character = " "
        return self._convert_quotes(text)

    def _encode_content(self, content: Content) -> Any:
        if isinstance(content, str):
            return self._convert_quotes(content.replace("\n", " "))
        if content.tag in ("pre", "code") and not content.elements:
            return [content.tag, {}, [get_text(content).rstrip("\n")]]
        if content.tag in ("p", "h", "br", "th", "td"):
            self.previous_character = " "
        is_first_reference = content.tag == "noteref" and content.attributes["is_first"]
        children = self.notes[content.attributes["key"]].children if is_first_reference else content.children
        return [content.tag, content.attributes, list(map(self._encode_content, children))]

    def _convert_quotes(self, text: str) -> str:
        def convert_match(match: re.Match[str]) -> str:
            previous = text[match.start() - 1] if match.start() else self.previous_character
            following = text[match.end() : match.end() + 1]
            is_after_opener = previous in "—–-\"'" and following.isalnum() and previous != match[0]
            is_opening = previous.isspace() or previous in "([{“‘«" or is_after_opener
            is_elision = match[0] == "'" and _ELISION.match(text, match.end())
            return self.quotes[match[0]][not is_opening or bool(is_elision)]

        converted = re.sub("[\"']", convert_match, text) if self.quotes else text
        self.previous_character = converted[-1:] or self.previous_character
        return converted
