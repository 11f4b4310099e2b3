"""Which parts of a source are matched whole, although they are shorter than an n-gram."""

import pytest

from steward.policy.wording import count_uncommon_words, list_short_phrases, tokenize_text

SONG = """\
We rise before the light is on the water
Carry the embers under alder roots
And nobody speaks, the heron folds her blanket, and we wait
He looked at his hands
"""


@pytest.mark.parametrize("text", ["Carry the embers under alder roots", "the heron folds her blanket"])
def test_distinctive_line_or_clause_of_a_song_is_a_phrase(text):
    assert tokenize_text(text) in list_short_phrases(SONG)


@pytest.mark.parametrize("text", ["He looked at his hands", "and we wait"])
def test_ordinary_line_or_clause_is_not_a_phrase(text):
    assert tokenize_text(text) not in list_short_phrases(SONG)


def test_inflections_and_single_characters_are_not_uncommon():
    assert count_uncommon_words(tokenize_text("She looked at the herons 知道")) == 1
