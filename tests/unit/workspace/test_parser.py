"""The parse pass."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.model.errors import BadInput
from steward.workspace.blocks import MAX_NESTING
from steward.workspace.parser import parse_markdown

FRAGMENTS = [
    *"#-*|>:[]()~`_\n\n\n  \t\\",
    "---\n",
    "| a | b |\n|-|-|\n",
    "<summary>",
    "<!--",
    "é",
    "伏",
    "word ",
    "```\n",
    "1. ",
]
MARKDOWN = st.lists(st.sampled_from(FRAGMENTS), max_size=50).map("".join)


def list_blocks(text):
    return [(block.shape, block.line, block.text) for block in parse_markdown(text, "a.md").walk()][1:]


def parse_block(text):
    return parse_markdown(text, "a.md").children[0]


def test_heading_contains_its_section():
    first, second = parse_markdown("## A\n\n- one\n\n### B\n\ntwo\n\n## C\n", "a.md").children
    assert (first.all_text, second.all_text) == ("A\none\nB\ntwo", "C")


def test_cell_is_labelled_with_its_column():
    row = parse_block("| Name | Age |\n|-|-|\n| Ona | 31 |\n")
    assert (row.line, [(cell.label, cell.value) for cell in row.children]) == (3, [("Name", "Ona"), ("Age", "31")])


def test_item_keeps_checkbox_bold_prefix_and_struck_text():
    item = parse_block("- [x] **Ona**: ~~lost~~ found [it](key.md)\n")
    assert (item.checked, item.bold_prefix, item.struck_text) == (True, "Ona", "lost")
    assert (item.label, item.unstruck_text, item.links) == ("Ona", "Ona: found it", ["key.md"])


def test_labelled_line_starts_a_block_and_wrapped_line_does_not():
    assert list_blocks("Role: pilot of\nthe ferry\nAge: 31\n") == [
        ("paragraph", 1, "Role: pilot of the ferry"),
        ("paragraph", 3, "Age: 31"),
    ]


def test_bold_label_closes_before_cjk_text():
    block = parse_block("**身份：**渡口的船夫\n")
    assert (block.label, block.value) == ("身份", "渡口的船夫")


@pytest.mark.parametrize(
    ("text", "is_aside"), [("*Updated weekly.*", True), ("> Note: old", True), ("*A* and *b*", False)]
)
def test_italic_and_quoted_lines_are_asides(text, is_aside):
    assert parse_block(text).is_aside == is_aside


def test_front_matter_gives_labelled_items_with_their_lines():
    assert list_blocks("---\nfull_name: Ona\ntags:\n  - pilot\n---\nText\n") == [
        ("item", 2, "full name: Ona"),
        ("item", 3, "tags:"),
        ("item", 4, "pilot"),
        ("paragraph", 6, "Text"),
    ]


def test_invalid_yaml_keeps_each_line():
    assert [text for _, _, text in list_blocks("---\ntitle: A: B\nauthority: sacred\n---\n")] == [
        "title: A: B",
        "authority: sacred",
    ]


def test_comment_and_fenced_template_give_no_block():
    assert list_blocks("<!-- - hidden -->\n\n```markdown\n- [Name]\n```\n") == []


def test_nesting_past_the_limit_is_refused():
    with pytest.raises(BadInput, match=r"a\.md:\d+ is nested"):
        parse_markdown("".join(f"{'  ' * depth}- x\n" for depth in range(MAX_NESTING + 2)), "a.md")


@given(MARKDOWN)
def test_every_block_has_a_line_of_the_input_and_no_control_character(text):
    for _, line, block_text in list_blocks(text):
        assert 1 <= line <= text.count("\n") + 1
        assert not set(block_text) & set("\x01\x02\x03\x04\x05\x06")


@given(MARKDOWN)
def test_line_endings_and_bom_do_not_change_the_tree(text):
    assert list_blocks("\ufeff" + text.replace("\n", "\r\n")) == list_blocks(text)
