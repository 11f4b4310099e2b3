"""Finds the beats of a workspace: in a beat map, in `storybeats.jsonl`, or as sentences in an outline."""

import json
import re
from collections.abc import Iterator

from steward.workspace.blocks import Block, create_labelled_block
from steward.workspace.divisions import find_divisions
from steward.workspace.entries import Entry, create_entry
from steward.workspace.parser import normalize_typography
from steward.workspace.registry import ItemRegistry
from steward.workspace.workspace import Workspace

# What may separate two objects. The file is also saved as a JSON array, in a code fence, or with comments.
_SEPARATOR = re.compile(r"(?:[\s,\[\]\ufeff]+|(?:```|//|#).*)*")
# JSON has no line break inside a string, so a comma before a line's closing brace is a trailing comma.
_TRAILING_COMMA = re.compile(r"(?m),(?=\s*+\},?[ \r]*+$)")
_MAX_OBJECT_LENGTH = 20_000


def find_beat_entries(registry: ItemRegistry) -> list[Entry]:
    """Return the entries of the files that hold only beats, else those that an outline or episode repeats."""
    workspace, entries = registry.workspace, registry.get_entries("beat")
    dedicated = [entry for entry in entries if workspace.roles[entry.file] == "beats"]
    dedicated += [entry for file in workspace.list_files("storybeats") for entry in _parse_json_lines(workspace, file)]
    outlined = (
        entry for file, root in workspace.iter_documents("outline") for entry in _find_summaries(root, file, workspace)
    )
    return dedicated or entries or list(outlined)


def _parse_json_lines(workspace: Workspace, file: str) -> list[Entry]:
    text, decoder = _TRAILING_COMMA.sub(" ", workspace.submission.read_text(file)), json.JSONDecoder()
    entries, line, start, end = [], 1, 0, 0
    while (separator := _SEPARATOR.match(text, end)) and separator.end() < len(text):
        line, start = line + text.count("\n", start, separator.end()), separator.end()
        line_end = text.find("\n", start) % (len(text) + 1)
        try:  # The cost of an error is proportional to its offset, so each object is decoded from a slice.
            value, length = decoder.raw_decode(text[start : max(line_end, start + _MAX_OBJECT_LENGTH)])
        except ValueError, RecursionError:
            value, length = None, line_end - start
        end = start + length
        cells = [
            create_labelled_block("cell", line, key, normalize_typography(str(v).encode(errors="replace").decode()))
            for key, v in (value.items() if isinstance(value, dict) else ())
            if v is not None
        ]
        if any(cell.text and cell.label.strip().lower() in ("beat", "text", "summary") for cell in cells):
            entries.append(
                create_entry(Block("row", line, children=cells), file, workspace.vocabulary, rule="json-line")
            )
        else:
            message = 'This line is not remembered; expected one JSON object with a "beat" key.'
            workspace.report_finding("warning", "unread-beat", file, line, message, text[start:end])
    if all(re.fullmatch(r"\d{1,9}(\.\d+)?", entry.get_value("order")) for entry in entries):
        entries.sort(key=lambda entry: float(entry.get_value("order")))
    return entries


def _find_summaries(parent: Block, file: str, workspace: Workspace, headings: tuple[str, ...] = ()) -> Iterator[Entry]:
    """Yield each list item such as "Chapter 1: The ferry sinks." A title alone is not a beat."""
    vocabulary = workspace.vocabulary
    for block in parent.children:
        if block.struck_text or vocabulary.is_affirmed("left_out", block.text):
            continue
        if block.shape == "heading" and vocabulary["sections"].match_exact(block.text) in (None, "beat"):
            yield from _find_summaries(block, file, workspace, (*headings, block.text))
        elif block.shape == "item" and block.value.endswith((".", "!", "?")) and len(block.value.split()) > 2:
            roles = map(workspace.roles.get, workspace.paths.find_mentioned(block.label))
            if find_divisions(block.label, vocabulary) or "story" in roles:
                yield Entry(file, block, headings, text=block.value, rule="outline-sentence")
