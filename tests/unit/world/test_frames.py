"""The rules that keep compatible statements from the entailment model."""

import pytest

from steward.world.frames import can_both_hold, is_assertion


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Odile is an only child.", "Odile's mother is an only child.", True),
        ("The hull is built of oak.", "The mast is built of pine.", True),
        ("Ysolde speaks French.", "Ysolde speaks German.", True),
        ("Pell has two sons.", "Pell has three daughters.", True),
        ("Pell has two sons.", "Pell has three sons.", False),
        ("Pell plays the flute.", "Pell never plays any instrument.", False),
        ("Tobin is a fisherman.", "Tobin is a baker.", False),
        ("The charm works only in daylight.", "The charm works only in darkness.", False),
    ],
)
def test_statements_that_can_both_hold(first, second, expected):
    assert can_both_hold(first, second) is expected


@pytest.mark.parametrize("text", ["Hedda believes that he is dead.", "Is he dead?", "If he died, she inherits."])
def test_a_belief_question_or_condition_is_no_assertion(text):
    assert not is_assertion(text)
