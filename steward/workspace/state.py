"""The session's stage, route and blockers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from steward.workspace.blocks import Block
from steward.workspace.builders.contradictions import is_active_blocker
from steward.workspace.metadata import MetadataIndex
from steward.workspace.normalizer import group_blocks
from steward.workspace.routes import STOP_ROUTES, LocatedValue, find_routes, is_answered, is_cleared, parse_route
from steward.workspace.text import is_editorial_note, is_placeholder, strip_parentheticals

_CONDITION = re.compile(r"(?i)(?:\w+ ){0,3}(?:if|before|whenever|si|avant|antes|wenn|falls|bevor)\b")


@dataclass
class State:
    stage: LocatedValue | None
    route: LocatedValue | None
    # Each active blocker. Its value is the route that stops the work, or is empty.
    blockers: list[LocatedValue]


def read_state(metadata: MetadataIndex) -> State:
    vocabulary, stage, route = metadata.workspace.vocabulary, None, None
    if stated := _find_current_value(metadata, "stage"):
        text, file, line = stated
        latest = re.split(r"→|->", strip_parentheticals(text) or text)[-1]
        stage = LocatedValue(vocabulary["stages"].find_first(latest) or "", file, line)
    if stated := _find_current_value(metadata, "route"):
        text, file, line = stated
        name = parse_route(text, vocabulary) or ""
        route = LocatedValue("continue" if name in STOP_ROUTES and is_cleared(text, vocabulary) else name, file, line)
    return State(stage, route, list(_find_blockers(metadata)))


def _find_current_value(metadata: MetadataIndex, key: str) -> tuple[str, str, int] | None:
    """Return the text, file and line of the statement of `key`, else of its last cell in a history table."""
    if statement := metadata.get_first(key, "state", "charter"):
        block = statement.block
        has_own_value = not block.children or (block.label and block.value)
        return statement.value, statement.file, block.line if has_own_value else block.children[0].line
    cells = [
        (block.text, file, block.line)
        for file, document in metadata.workspace.iter_documents("state")
        for block in document.walk()
        if block.shape == "cell"
        and block.text
        and metadata.workspace.vocabulary["about"].match_exact(block.label) == key
    ]
    return cells[-1] if cells else None


def _find_blockers(metadata: MetadataIndex) -> Iterator[LocatedValue]:
    vocabulary = metadata.workspace.vocabulary
    for file, parent, value in metadata.get_all("blockers", "state"):
        is_inline = parent.label and parent.value
        blocks = [Block("item", parent.line, value)] if is_inline else group_blocks(parent.children, vocabulary)
        if blocks and blocks[0].shape == "paragraph" and is_placeholder(blocks[0].text, vocabulary):
            continue
        for block in blocks:
            text = block.all_text
            is_refused = is_answered(text, vocabulary) and not is_cleared(text, vocabulary)
            is_inactive = (
                block.checked or block.struck_text or _CONDITION.match(text) or is_editorial_note(text, vocabulary)
            )
            if not is_inactive and (is_active_blocker(text, vocabulary) or is_refused):
                stops = [match.meaning for match in find_routes(text, vocabulary) if match.meaning in STOP_ROUTES]
                is_waiting = vocabulary.contains("waiting", text) or re.search(r"(?i)[?？]|\bpaus", text)
                yield LocatedValue(stops[0] if stops else "pause" if is_waiting else "", file, block.line)
