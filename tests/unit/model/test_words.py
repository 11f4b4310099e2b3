from hypothesis import given
from hypothesis import strategies as st

from steward.model.words import WORD, normalize_word, split_words


@given(st.lists(st.text("aZ9é語\u0301\u00ad\u2060 \n\x1c\xa0.,'’\"*_(-", max_size=5), max_size=40).map("".join))
def test_cached_chunks_give_the_words_of_the_whole_text(text):
    assert split_words(text) == list(map(normalize_word, WORD.findall(text)))
