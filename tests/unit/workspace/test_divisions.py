import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.workspace.divisions import find_divisions, parse_name_numbers
from steward.workspace.vocabulary import load_vocabulary

NAMES = {
    "ch07-terms": (7,),
    "03.5 - Thaw": (3, 5),
    "07b-interlude": (7, 2),
    "S1E02-the-market": (1, 2),
    "Tide_Chapter_Twenty-One": (21,),
    "chapter-one-two-sisters": (1,),
    "chapter-one-hundred-and-five": (105,),
    "ChapterTwelve": (12,),
    "the-twentieth-chapter": (),
    "twentieth-chapter": (20,),
    "acte_XIV": (14,),
    "chapitre-dix-sept": (17,),
    "chapitre-vingt-et-un": (21,),
    "chapitre-soixante-douze": (72,),
    "chapitre-quatre-vingt-dix-neuf": (99,),
    "quatrième-chapitre": (4,),
    "capítulo-dieciséis": (16,),
    "capitulo-veintidos": (22,),
    "capitulo-treinta-y-uno": (31,),
    "Kapitel Einundzwanzig": (21,),
    "Zwölftes Kapitel": (12,),
    "drittes-kapitel": (3,),
    "第二十三章_过河": (23,),
    "第一百零五章": (105,),
    "第二卷第十章": (2, 10),
    "第１２話": (12,),
    "その三": (3,),
    "後編": (3,),
    "arrival": (),
}


@pytest.mark.parametrize(("name", "expected"), NAMES.items())
def test_name_numbers_are_parsed_in_six_languages(name, expected):
    assert parse_name_numbers(name, load_vocabulary()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("see ch. 3", [3]), ("chapters 1 to 3 and six", [1, 2, 3, 6]), ("chapter 2, 40 pages", [2]), ("第四章", [4])],
)
def test_chapter_references_are_expanded(text, expected):
    assert find_divisions(text, load_vocabulary()) == [("chapter", number) for number in expected]


@given(st.integers(1, 999))
def test_han_numerals_round_trip(number):
    digits = zip(f"{number:03}", ("百", "十", ""), strict=True)
    numeral = "".join("零一二三四五六七八九"[int(digit)] + unit for digit, unit in digits if digit != "0")
    assert parse_name_numbers(f"第{numeral}章", load_vocabulary()) == (number,)


@given(
    st.lists(st.sampled_from(["chapter", "第", "章", "十", "٣", "²", "9" * 30, "und", "cent", "i", "-", " ", "."])).map(
        "".join
    )
)
def test_any_name_yields_non_negative_numbers(name):
    assert all(number >= 0 for number in parse_name_numbers(name, load_vocabulary()))
