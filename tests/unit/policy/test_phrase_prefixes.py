"""The lookup of short phrases is limited to the positions where their first two words occur."""

import pytest

from steward.policy.fingerprints import MemoryStore, Protection
from steward.policy.matcher import ProtectedTextMatcher


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She called Orvane", "She called [withheld]"),
        ("Orvane came late.", "[withheld] came late."),
        ("They sang to Tessil Maru Okenna twice.", "They sang to [withheld] twice."),
        ("Tessil Maru slept, and so did Tessil", "Tessil Maru slept, and so did Tessil"),
    ],
)
def test_name_is_matched_whole_at_any_position(text, expected):
    store = MemoryStore([Protection("key", "label", names=("Orvane", "Tessil Maru Okenna"))])
    assert ProtectedTextMatcher([store]).redact_text(text) == expected
