"""The normalize pass: regroups sibling blocks so that each entry is one block that contains its fields."""

import re
from collections.abc import Container
from dataclasses import replace

from steward.workspace.blocks import Block, create_labelled_block
from steward.workspace.entries import get_field_role, is_caption, normalize_pair_row
from steward.workspace.text import count_words, get_leading_id
from steward.workspace.topics import get_topic
from steward.workspace.vocabulary import SYMBOL, Vocabulary

# The roles that can hold an entry's own text, and so can start an entry.
OPENING_ROLES = frozenset({"id", "name", "text", "old", "claim", "path", "subject", "material", "question"})
# The roles that have no meaning without a preceding entry.
_DEPENDENT_ROLES = {"status", "payoff", "resolution", "route", "confirmed", "answer", "authority", "new"}
# The roles that remain fields although their labels also name a kind of item.
_AMBIGUOUS_ROLES = {"payoff", "since", "question", "source", "decision", "claim"}
_TAG_START = re.compile(f"{SYMBOL}|[\\[【]")


def has_entry_marker(block: Block) -> bool:
    """Return whether `block` starts with an id, a short label, a tag or bold text."""
    has_label = block.label and count_words(block.label) <= 5
    return bool(has_label or block.bold_prefix or get_leading_id(block.text) or _TAG_START.match(block.text))


def has_fields(block: Block, vocabulary: Vocabulary) -> bool:
    """Return whether the children of `block` are one set of known fields."""
    children = [normalize_pair_row(child, vocabulary) for child in block.children if child.shape != "heading"]
    roles = [get_field_role(child.label, vocabulary) for child in children if not (child.children and child.value)]
    known_roles = [role for role in roles if role not in (None, "note")]
    return len(set(known_roles)) * 2 > len(known_roles)


def is_attribute(label: str, vocabulary: Vocabulary) -> bool:
    """Return whether `label` names a property of an entity ("Wants", "Core motivation"), and not an entity."""
    rest = vocabulary.get_phrases("filler").remove_all(label) if len(label) < 60 else label
    topic = get_topic(label, vocabulary)
    is_known = get_field_role(label, vocabulary) or vocabulary.get_phrases("aspect").match_prefix(rest)
    return ".md" not in label and bool(is_known or (topic.kind and topic.exact))


def group_blocks(
    blocks: list[Block], vocabulary: Vocabulary, kinds: Container[str] = (), attach_fields: bool = True
) -> list[Block]:
    """Return `blocks` with each entry's sibling fields, and each caption's list, moved under it.

    A label that names one of `kinds` starts an entry and is not a field. If `attach_fields` is False, only an entry
    that itself starts with a field takes sibling fields. The input is not modified.
    """
    grouped: list[Block] = []
    opener: Block | None = None
    # Where the entries are paragraphs with bold titles, a list belongs to the paragraph before it.
    has_titles = sum(b.shape == "paragraph" and b.bold_prefix not in ("", b.label, b.label + ":") for b in blocks) > 2
    for child in _transpose_table(blocks, vocabulary):
        block = normalize_pair_row(child, vocabulary)
        block, role = replace(block, children=list(block.children)), get_field_role(block.label, vocabulary)
        is_plain = block.shape == "paragraph" and (not role or (role == "settled" and not block.value))
        if is_plain and is_caption(block):
            grouped.append(opener := block)
        elif opener and (
            (role and _is_field_of(opener, block, vocabulary, kinds)) or _is_continuation(opener, block, has_titles)
        ):
            opener.children.append(block)
        elif (
            grouped
            and (attach_fields or get_field_role(grouped[-1].label, vocabulary) in OPENING_ROLES | {"type"})
            and _is_field_of(grouped[-1], block, vocabulary, kinds)
        ):
            grouped[-1].children.append(block)
        else:
            opener = block if is_plain and has_entry_marker(block) else None
            grouped.append(block)
    return grouped


def _transpose_table(blocks: list[Block], vocabulary: Vocabulary) -> list[Block]:
    """Transpose a table that has one column for each entity and one row for each attribute."""
    rows = [block for block in blocks if block.shape == "row"]
    if len(rows) < 2 or len({len(row.children) for row in rows}) > 1 or len(rows[0].children) < 3:
        return blocks
    corner, *columns = rows[0].children
    has_attribute_rows = all(is_attribute(row.children[0].text, vocabulary) for row in rows[:2])
    if not has_attribute_rows or any(is_attribute(column.label, vocabulary) for column in columns):
        return blocks
    result = [block for block in blocks if block.shape != "row"]
    for index, column in enumerate(columns, 1):
        cells = [create_labelled_block("cell", r.line, r.children[0].text, r.children[index].text) for r in rows]
        name = create_labelled_block("cell", corner.line, "Name", column.label)
        result.append(Block("row", corner.line, children=[name, *cells]))
    return result


def _is_continuation(opener: Block, block: Block, has_titles: bool) -> bool:
    if block.shape == "paragraph":
        return opener.bold_prefix == opener.text and not has_entry_marker(block)
    is_detail = block.shape == "item" and (has_titles or get_leading_id(opener.text))
    return block.shape != "heading" and bool(is_detail or is_caption(opener))


def _is_field_of(entry: Block, block: Block, vocabulary: Vocabulary, kinds: Container[str]) -> bool:
    if not block.label or entry.in_front_matter or {entry.shape, block.shape} & {"heading", "row"}:
        return False
    role, entry_role = get_field_role(block.label, vocabulary), get_field_role(entry.label, vocabulary)
    kind = get_topic(block.label, vocabulary).kind
    if not role:
        return entry_role in ("name", "id") and block.shape == entry.shape and not kind
    if role in OPENING_ROLES and (block.children or not has_entry_marker(entry) or (role == "id" and entry_role)):
        return False
    if block.shape == entry.shape == "item" and not entry_role and role not in _DEPENDENT_ROLES:
        return False
    if kind in kinds and role not in _AMBIGUOUS_ROLES:
        return False
    return role not in {get_field_role(sibling.label, vocabulary) for sibling in (entry, *entry.children[-30:])}
