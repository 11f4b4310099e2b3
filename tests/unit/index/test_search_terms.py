"""Text analysis, query parsing and windows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.index.search.passages import split_windows
from steward.index.search.query import parse_query
from steward.index.search.terms import get_analyzer
from steward.model.sentences import list_sentences
from steward.model.words import parse_language


def is_match(language, query, text):
    analyzer = get_analyzer(language)
    terms = set(analyzer.analyze_text(text).replace("/", " ").split())
    return any(keyword.terms & terms for keyword in parse_query(query, analyzer).keywords)


@pytest.mark.parametrize(
    ("language", "query", "text"),
    [
        ("en", "lantern", "Two lanterns burned."),
        ("en", "Did it sink?", "The ship sank."),
        ("en", "James", "It was James’s boat."),
        ("en", "gray", "grey eyes"),
        ("en", "Leczna", "born in Łęczna"),
        ("en", "Tromso", "Tromsø"),
        ("en", "Dorde", "Đorđe"),
        ("en", "strasse", "Straße"),
        ("en", "cafe\u0301", "CAFÉ"),
        ("fr", "cheval", "les chevaux"),
        ("fr", "eau", "dans l’eau"),
        ("fr", "manger", "elle a mangé"),
        ("fr", "ete", "cet été"),
        ("de", "Haus", "die Häuser"),
        ("es", "cancion", "las canciones"),
        ("ru", "книга", "с книгами"),
        ("en", "كتاب", "كِتَابٌ"),
        ("ar", "كتاب", "الْكِتَابُ"),
        ("en", "שלום", "שָׁלוֹם"),
        ("he", "מגדל", "והמגדל"),
        ("en", "소금길", "오다는 소금길을 걸었다"),
        ("ko", "고양이", "고양이에게는"),
        ("ko", "등대는 어디에", "등대가 무너졌다"),
        ("zh", "马在哪里", "她的马死了。"),
        ("zh", "谁有钥匙？", "钥匙在门下。"),
        ("ja", "ガラスの塔はどこ", "塔が倒れた。"),
        ("th", "ประภาคาร", "เธอรอที่ประภาคารทั้งคืน"),
        ("sw", "taa", "Taa ilizimika."),
    ],
)
def test_query_matches_another_form_of_its_word(language, query, text):
    assert is_match(language, query, text)


@pytest.mark.parametrize(
    ("language", "query", "text"),
    [
        ("en", "Where is the zeppelin?", "Where is the door?"),
        ("sv", "Who is Crusoe?", "Det föll som is."),
        ("en", "hell", "He’ll come."),
        ("de", "Wo ist die Burg?", "Wo ist die Katze?"),
        ("zh", "灯塔", "灯台"),
        ("ko", "소", "소금"),
    ],
)
def test_query_does_not_match_by_stop_words_or_parts_of_words(language, query, text):
    assert not is_match(language, query, text)


@pytest.mark.parametrize(
    ("tag", "expected"), [("en-GB", "en"), ("pt_BR", "pt"), ("nb", "no"), (None, "en"), ("und", "en")]
)
def test_language_tag_selects_its_primary_subtag(tag, expected):
    assert parse_language(tag) == expected


@given(st.text(), st.sampled_from(["en", "fr", "ar", "zh"]))
def test_no_query_term_contains_search_syntax(text, language):
    for keyword in parse_query(text, get_analyzer(language)).keywords:
        assert all(term and not set(term) & set('"* .') for term in keyword.terms)


@given(st.lists(st.sampled_from(["word ", "end. ", "\n\n", "x" * 700, "灯" * 300, "。"]), max_size=200).map("".join))
def test_windows_cover_the_text_and_have_a_bounded_size(text):
    windows = [text[start:end] for start, end in split_windows(text)]
    assert "".join(windows) == text and max(map(len, windows)) <= 2100


def test_sentences_end_at_terminators_and_paragraphs():
    text = "# One\n\nMr. Grey said,\n'Go.' She went 3.5 miles!\n\n灯が消えた。夜だ。"
    assert list_sentences(text) == ["# One", "Mr. Grey said, 'Go.'", "She went 3.5 miles!", "灯が消えた。", "夜だ。"]
