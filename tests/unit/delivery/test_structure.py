import pytest

from steward.delivery.structure import divide_blocks
from steward.prose.document import get_text
from steward.prose.parser import parse_markdown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# One\n\nA.\n\n## Scene\n\nB.\n\n---\n\n# Two\n\nC.", ["One|A.|Scene|B.", "Two|C."]),
        ("# Part One\n\n## Doors\n\nA.\n\n## Rope\n\nB.", ["part: Part One", "Doors|A.", "Rope|B."]),
        ("# The Flood\n\n> Motto.\n\n## Chapter 1\n\nA.", ["part: The Flood|Motto.", "Chapter 1|A."]),
        ("# 第一部\n\n# 第一章\n\n雨。", ["part: 第一部", "第一章|雨。"]),
        ("# Chapter 1\n\n# Hinges\n\nA.", ["Chapter 1|Hinges|A."]),
        ("# Part of the Plan\n\nA.", ["Part of the Plan|A."]),
        ("A motto.\n\n# One\n\nA.", ["A motto.", "One|A."]),
    ],
)
def test_headings_divide_a_file_into_parts_and_chapters(text, expected):
    divisions = divide_blocks(parse_markdown(text).elements, is_only_file=False)
    assert ["part: " * is_part + "|".join(map(get_text, blocks)) for is_part, blocks in divisions] == expected
