import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.model.citations import find_stated_relations, strip_citations

CITATIONS = ["a:F1", "b:F2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is June. Replaces a:F1 and b:F2.", {"a:F1": "replaces", "b:F2": "replaces"}),
        ("Supersedes `a:F1`, confirms b:F2", {"a:F1": "replaces", "b:F2": "confirms"}),
        ('Replaces "five arches" (a:F1). See b:F2', {"a:F1": "replaces", "b:F2": "mentions"}),
        ("a:F1 is superseded; b:F2 still holds", {"a:F1": "replaces", "b:F2": "confirms"}),
        ("Fulfils: a:F1", {"a:F1": "settles"}),
        ("Pays off F1 in a", {"a:F1": "settles"}),
        ("She blames herself, as in a:F1", {"a:F1": "mentions"}),
        ("This does not replace a:F1", {"a:F1": "mentions"}),
        ("This may replace a:F1", {"a:F1": "mentions"}),
        ("This is superseded by a:F1", {"a:F1": "mentions"}),
        ("The lamp is replaced (a:F1)", {}),
        ("Nessa replaces the lamp of a:F1", {}),
        ("Replaces a:F12", {}),
    ],
)
def test_relation_is_the_verb_beside_the_citation(text, expected):
    assert find_stated_relations(text, CITATIONS) == expected


@given(
    st.lists(st.sampled_from([*CITATIONS, "replaces", "and", '"', "(", "\ufffc", "not", "\n"]) | st.text(max_size=5))
)
def test_stripped_text_states_no_relation(parts):
    assert find_stated_relations(strip_citations(" ".join(parts), CITATIONS), CITATIONS) == {}
