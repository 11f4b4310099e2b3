import pytest

from steward.world.conflicts import find_conflict
from steward.world.statements import parse_statement


def compare_texts(first, second):
    """Return the conflicting dimension, which must not depend on the order."""
    statements = list(map(parse_statement, (first, second)))
    assert find_conflict(*statements) == find_conflict(*reversed(statements))
    return find_conflict(*statements)


@pytest.mark.parametrize(
    ("first", "second", "dimension"),
    [
        ("Seven men drowned when the Merrow sank.", "Eight drowned when the Merrow sank.", "number"),
        ("Tobin is 19.", "Tobin is twenty years old.", "number"),
        ("The tower has forty-one steps.", "The tower has 52 steps.", "number"),
        ("The Company owes six thousand sacks.", "The Company owes the rakers 9,000 sacks.", "number"),
        ("Le pont a cinq arches.", "Le pont a trois arches.", "number"),
        ("The Merrow sank on 3 November 1841.", "The Merrow sank on 5 November 1841.", "number"),
        ("The mill was built in 1802 by Ona's father.", "The mill was built in 1811.", "year"),
        ("The wedding is on Tuesday.", "The wedding is on Friday.", "weekday"),
        ("Edmund Vane died in the wreck.", "Captain Edmund Vane survived the wreck and lives abroad.", "life"),
        ("Edmund died in the shipwreck.", "Edmund survived the wreck and lives abroad.", "life"),
        ("The boat is called the Wren.", "The boat is called the Lark.", "name"),
        ("Ilse is alive.", "Ilse died in the fire.", "life"),
        ("Nessa has grey eyes.", "Nessa's eyes are brown.", "colour"),
        ("The gate is locked.", "The gate is open.", "access"),
        ("Oda lives in Varn.", "Oda lives in Port Keld.", "place"),
        ("Tobin Vane cannot swim.", "Tobin can swim.", "negation"),
    ],
)
def test_same_subject_with_another_value_conflicts(first, second, dimension):
    assert compare_texts(first, second) == dimension


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Oda's elder brother lives in Varn.", "Oda's younger brother lives in Keld."),
        ("The north tower has 40 steps.", "The south tower has 50 steps."),
        ("The first ship sank in 1841.", "The second ship sank in 1843."),
        ("Chapter 1 is set in May.", "Chapter 2 is set in June."),
        ("The tower has forty-one steps.", "The tower has 41 steps."),
        ("Ona has three goats.", "Ivo has two goats."),
        ("Ona has three goats.", "Ona has two dogs."),
        ("Ona never learned to read.", "Ona never learned to swim."),
        ("Ilse survived the flood.", "Ilse died in the fire."),
        ("Perrin drowned in the gale.", "Perrin's dog survived the gale."),
        ("Ilse is not dead.", "Ilse is alive."),
        ("Ysolde is older than Corvin.", "Corvin is younger than Ysolde."),
        ("Ona visited Varn in 1820.", "Ona visited Varn again in 1831."),
        ("Ona is a fine swimmer.", "Ona is a fine swimmer, with no fear of water."),
        ("", "?!"),
    ],
)
def test_other_subject_or_same_value_does_not_conflict(first, second):
    assert compare_texts(first, second) is None
