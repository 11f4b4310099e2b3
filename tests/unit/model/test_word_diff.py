from hypothesis import given
from hypothesis import strategies as st

from steward.model.word_diff import compare_texts

WORDS = st.lists(st.sampled_from(["the", "ferry", "came", "late."]))


@given(WORDS, WORDS)
def test_the_edits_account_for_every_word(old, new):
    edits = compare_texts(" ".join(old), "\n".join(new))
    removed, added = ([word for edit in edits for word in getattr(edit, side).split()] for side in ("removed", "added"))
    assert (sorted(old + added), bool(edits)) == (sorted(new + removed), old != new)


def test_text_without_spaces_is_compared_by_character():
    assert [(edit.removed, edit.added) for edit in compare_texts("彼女は海を見た。", "彼女は山を見た。")] == [
        ("海", "山")
    ]
