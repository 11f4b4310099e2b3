import pytest

from steward.workspace.consent.authority import parse_prose, parse_value
from steward.workspace.vocabulary import load_vocabulary

VALUES = {
    "open": [
        "open",
        "Open (public domain, published 1911)",
        "CC BY-SA 4.0",
        "public domain, no restrictions",
        "open, not sacred",
        "Open. It gave us the tides.",
        "gemeinfrei",
        "open (TK Attribution)",
        "This collection is open for research.",
        "Open to the public without restriction",
        "Out of copyright (author died 1911)",
        "Public domain in the USA (Project Gutenberg #1342)",
        "Creative Commons Attribution-ShareAlike 4.0 International",
        "open (accessed 3 May 2026)",
    ],
    "restricted": [
        "open to members",
        "open, except the songs",
        "open after 2040",
        "open from 1 June 2026",
        "Public domain in 2099",
        "CC BY (Disputed)",
        "CC BY (Elders Only)",
        "Open. Not the last verse, though.",
        "open?",
        "mostly open",
        "not public",
        "ask the elders",
        "women's business",
        "Only initiates may hear these words",
        "opne",
        "部外秘",
    ],
    "sacred": ["Sacré", "open; the chorus is sacred"],
    "unknown": ["unknown", "TBD", "unclear, perhaps"],
    None: ["", "n/a", "none", "not sacred"],
}
PROSE = {
    "restricted": [
        "Only initiates may hear these words.",
        "It may be sung by the keepers only.",
        "Outsiders must not read it.",
        "These words must never be written down.",
        "For women only.",
        "It shouldn't be shared.",
        "Only the keepers can hear this.",
        "Ona did not give permission.",
        "Not for outsiders.",
        "Please do not circulate.",
        "Public domain, except the appendix.",
        "A private family letter.",
    ],
    "open": ["Public domain.", "It is out of copyright and its authority is open."],
    None: [
        "Gave us the secret.",
        "It describes a private test, and a history of sacred music.",
        "The grove was sacred.",
        "The date cannot be read.",
        "Used for background only.",
        "It is not private or confidential.",
        "Is it sacred?",
        "We checked whether it is sacred.",
        "The library is open on Tuesdays.",
    ],
}


@pytest.mark.parametrize(
    ("value", "expected"), [(value, level) for level, values in VALUES.items() for value in values]
)
def test_field_value_is_open_only_when_wholly_open(value, expected):
    assert parse_value(value, load_vocabulary()) == expected


@pytest.mark.parametrize(("text", "expected"), [(text, level) for level, texts in PROSE.items() for text in texts])
def test_prose_counts_only_when_it_describes_the_source(text, expected):
    assert parse_prose(text, load_vocabulary()) == expected
