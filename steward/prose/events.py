"""The Markdown parser's events, and the characters that control its interpretation of a line."""

from collections.abc import Iterator
from typing import Any

import pyromark

# A noncharacter that CommonMark classifies as a letter. It suppresses the syntax next to it, and is removed later.
SENTINEL = "\ufdd0"
# An em space, which stands for a line's indentation. The parser would discard spaces and tabs, or read them as code.
INDENT = "\u2003"

_EXTENSIONS = ("TABLES", "FOOTNOTES", "STRIKETHROUGH", "TASKLISTS", "WIKILINKS")
_OPTIONS = pyromark.Options(sum(pyromark.Options[f"ENABLE_{name}"] for name in _EXTENSIONS))
_PARAGRAPH_START, _PARAGRAPH_END = {"Start": "Paragraph"}, {"End": "Paragraph"}


def iter_events(text: str) -> Iterator[tuple[str, str | None, Any, int, int]]:
    """Yield each event's name, the tag of a Start or End event, its detail, and its start and end in bytes.

    Most paragraphs have only text. For speed, the three events of one are yielded as a single PlainParagraph.
    """
    events, index = list(pyromark.events_with_range(text, options=_OPTIONS, merge_text=True)), 0
    while index < len(events):
        event, span = events[index]
        if event == _PARAGRAPH_START and "Text" in events[index + 1][0] and events[index + 2][0] == _PARAGRAPH_END:
            yield "PlainParagraph", None, unpack_variant(events[index + 1][0])[1], span["start"], span["end"]
            index += 3
            continue
        index += 1
        name, detail = unpack_variant(event)
        tag, detail = unpack_variant(detail) if name == "Start" or name == "End" else (None, detail)
        yield name, tag, detail, span["start"], span["end"]


def unpack_variant(value: Any) -> tuple[str, Any]:
    """Return the name and the payload of a Rust enum value, which is a string or a dictionary with one key."""
    return (value, None) if type(value) is str else value.popitem()
