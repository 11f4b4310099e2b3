"""The normalize pass: grouping of blocks, and their conversion to entries."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.workspace.blocks import Block
from steward.workspace.entries import create_entry, extract_content
from steward.workspace.normalizer import group_blocks
from steward.workspace.parser import parse_markdown
from steward.workspace.text import is_editorial_note, is_placeholder
from steward.workspace.vocabulary import load_vocabulary

VOCABULARY = load_vocabulary()
LINES = [
    "**Open**",
    "Status: open",
    "Name: Ona",
    "- a bullet",
    "- Status: paid",
    "P1: a key",
    "Plain text.",
    "**Title.** Text",
]


def create_entries(text):
    blocks = group_blocks(parse_markdown(text, "a.md").children, VOCABULARY)
    return [create_entry(block, "a.md", VOCABULARY) for block in blocks]


@pytest.mark.parametrize(
    "text",
    [
        "| ID | Thread | Status |\n|-|-|-|\n| P1 | Who rang? | paid |",
        "- P1: Who rang?\n  - Status: paid",
        "- [P1] Who rang? Status: paid",
        "**P1** Who rang?\n\nStatus: paid",
        "ID: P1\nText: Who rang?\nStatus: paid",
        "### P1. Who rang?\n\n| Field | Value |\n|-|-|\n| Status | paid |",
        "### P1. Who rang?\n\n#### Status\n\npaid",
    ],
)
def test_each_layout_gives_the_same_entry(text):
    (entry,) = create_entries(text)
    assert (entry.id, str(extract_content(entry, VOCABULARY, "promise")), entry.get_value("status")) == (
        "P1",
        "Who rang?",
        "paid",
    )


def test_caption_contains_the_list_after_it():
    assert [entry.body for entry in create_entries("**Open**\n\n- one\n- two\n\nClosed:\n\n- three")] == [
        ["one", "two"],
        ["three"],
    ]


def test_list_belongs_to_the_titled_paragraph_before_it():
    entries = create_entries("**Key.** Lost.\n\n- by Bo\n\n**Bell.** Rang.\n\n**Map.** Torn.")
    assert [entry.body for entry in entries] == [["by Bo"], [], []]


def test_table_with_a_column_for_each_character_is_transposed():
    entries = create_entries("| | Ona | Bo |\n|-|-|-|\n| Role | pilot | cook |\n| Age | 31 | 12 |")
    assert [(e.get_value("name"), e.get_value("role")) for e in entries] == [("Ona", "pilot"), ("Bo", "cook")]


def test_row_without_a_known_column_takes_its_leftmost_statement():
    (entry,) = create_entries(
        "| Code | Surface | Meaning |\n|-|-|-|\n| 7 | the map updates by itself | someone is editing it at night |"
    )
    assert extract_content(entry, VOCABULARY, "promise").head == "the map updates by itself"


@pytest.mark.parametrize("text", ["None yet.", "[Name]", "No open threads", "Aucun", "Keine", "暂无", "特になし", "—"])
def test_placeholder_is_recognized(text):
    assert is_placeholder(text, VOCABULARY)


def test_cross_reference_is_told_from_an_inflected_verb():
    assert [is_editorial_note(text, VOCABULARY) for text in ("See F3.", "Sees the key")] == [True, False]


@given(st.lists(st.sampled_from(LINES), max_size=12))
def test_grouping_keeps_every_block_in_order_and_does_not_modify_its_input(lines):
    document = parse_markdown("\n\n".join(lines), "a.md")
    original = copy.deepcopy(document)
    grouped = Block("document", 1, children=group_blocks(document.children, VOCABULARY))
    assert (grouped.all_text, document) == (original.all_text, original)
