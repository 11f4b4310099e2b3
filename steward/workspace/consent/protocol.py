"""Splits the protocol notes into decisions, remarks, and routes that apply to the whole file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from steward.workspace.blocks import Block
from steward.workspace.entries import Entry, create_entry, get_field_role, is_caption, normalize_pair_row
from steward.workspace.normalizer import group_blocks
from steward.workspace.routes import find_routes
from steward.workspace.text import ID_PATTERN, get_leading_id, is_editorial_note, is_placeholder
from steward.workspace.topics import get_topic, is_log_heading
from steward.workspace.vocabulary import Vocabulary

type PartKind = Literal["decision", "remark", "file-route"]

_DECISION_ROLES = ("route", "verdict", "decision", "confirmed", "decider", "answer")
_TEXT_ROLES = (None, "name", "subject", "material", "text", "question", "decision", "answer")


def split_protocol_notes(
    parent: Block, file: str, vocabulary: Vocabulary, headings: tuple[str, ...] = ()
) -> Iterator[tuple[PartKind, Entry]]:
    """Yield each entry under `parent` with its kind, in document order."""
    in_decision_list = any(get_topic(heading, vocabulary).kind == "decision" for heading in headings)
    for block in group_blocks(parent.children, vocabulary):
        if _is_boilerplate(block, vocabulary):
            continue
        entry = create_entry(block, file, vocabulary, headings)
        if get_field_role(block.label or block.text, vocabulary) == "route":
            entry = replace(entry, fields=[field._replace(role="route") for field in entry.fields[:1]])
            if not is_placeholder(entry.get_value("route"), vocabulary):
                yield "file-route", entry
        elif len(headings) < 2 and _is_document_header(block, vocabulary):
            yield "remark", entry
        elif block.children and block.shape != "row":
            if _is_single_decision(block, in_decision_list, vocabulary):
                yield "decision", entry
            else:
                yield from split_protocol_notes(block, file, vocabulary, (*headings, block.text))
        elif block.shape != "heading" and not is_placeholder(
            block.text or get_text(entry, vocabulary) or entry.get_value("source", "path"), vocabulary
        ):
            is_listed = in_decision_list and (block.shape != "paragraph" or block.bold_prefix)
            has_decision = entry.get_fields(*_DECISION_ROLES) or find_routes(block.all_text, vocabulary)
            yield "decision" if entry.id or is_listed or has_decision else "remark", entry


def get_text(entry: Entry, vocabulary: Vocabulary) -> str:
    """Return the subject, question and answer of `entry` as sentences, without its route, date and names."""
    values = dict.fromkeys([entry.text, *(field.value for field in entry.fields if field.role in _TEXT_ROLES)])
    parts = [value for value in values if value.startswith("No.") or not is_placeholder(value, vocabulary)]
    return " ".join(part if part[-1] in '.?!"' else part + "." for part in parts)


def _is_boilerplate(block: Block, vocabulary: Vocabulary) -> bool:
    """Match a legend, an instruction, a template's list of routes, or an "Awaiting a reply" section with no entry."""
    if is_caption(block) and get_topic(block.text, vocabulary) == ("legend", True):
        return "route" not in _list_decision_roles(block, vocabulary)
    if block.children:
        return (
            block.shape == "heading"
            and bool(vocabulary.get_phrases("waiting").match_prefix(block.text))
            and all(is_placeholder(child.all_text, vocabulary) and not child.label for child in block.children)
        )
    routes = {match.meaning for match in find_routes(block.text, vocabulary)}
    is_route_list = {"continue-with-boundaries", "ask-human", "do-not-proceed"} <= routes
    return is_route_list or (not routes and is_editorial_note(block.text, vocabulary))


def _is_document_header(block: Block, vocabulary: Vocabulary) -> bool:
    """Match labelled lines that name the project and decide nothing."""
    return (
        block.shape == "paragraph"
        and bool(vocabulary.get_phrases("work").match_exact(block.label))
        and not (_list_decision_roles(block, vocabulary) or find_routes(block.all_text, vocabulary))
    )


def _list_decision_roles(block: Block, vocabulary: Vocabulary) -> list[str]:
    children = (normalize_pair_row(child, vocabulary) for child in block.children)
    roles = (get_field_role(child.label or child.text * is_caption(child), vocabulary) for child in children)
    return [role for role in roles if role in _DECISION_ROLES]


def _is_single_decision(block: Block, in_decision_list: bool, vocabulary: Vocabulary) -> bool:
    """Return True if the children of `block` are the details of one decision, and False if it is a section."""
    roles, is_section_title = _list_decision_roles(block, vocabulary), get_topic(block.text, vocabulary).exact
    if block.level == 1 or (is_caption(block) and is_section_title and not roles):
        return False
    if get_leading_id(block.text):
        return True
    children = (normalize_pair_row(child, vocabulary) for child in block.children)
    if any(c.shape == "row" or get_leading_id(c.text) or _list_decision_roles(c, vocabulary) for c in children):
        return False
    if roles:
        labels = [c.label for c in block.children if get_field_role(c.label, vocabulary) in ("route", "decision")]
        return len(set(labels)) == len(labels) or not is_section_title
    route_count = sum(bool(find_routes(child.all_text, vocabulary)) for child in block.children)
    checkbox_count = sum(child.checked is not None and bool(child.bold_prefix) for child in block.children)
    is_background = block.shape == "heading" and get_field_role(block.text, vocabulary) == "note"
    if is_background and not (route_count or vocabulary.contains("waiting", block.all_text)):
        return False
    if route_count > 1 or (route_count and checkbox_count > 1):
        return False
    if in_decision_list or is_log_heading(block.text, vocabulary) or not is_caption(block):
        return True
    bullet_count = sum(child.shape == "item" and child.checked is None for child in block.children)
    return bool(route_count) and bullet_count < 2 and not re.search(rf"(?m)^{ID_PATTERN}\b", block.all_text)
