"""`steward.toml` is parsed to typed values, and nothing in it is ignored."""

import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward import BadInput
from steward.model.settings import HomeSettings, WorkspaceSettings, WorldSettings, parse_settings


def parse_text(text, settings_type=HomeSettings):
    return parse_settings(text.encode(), "steward.toml", settings_type)


def test_settings_are_parsed_despite_bom_and_crlf():
    settings = parse_text('\ufeffrecipient = "age1"\r\n[worlds.Inwe]\r\nsend = true\r\n[vocabulary.a]\r\nb = ["c"]\r\n')
    assert (settings.recipient, settings.vocabulary) == ("age1", {"a": {"b": ("c",)}})
    assert (settings.get_world("INWE"), settings.get_world("other")) == (WorldSettings(send=True), WorldSettings())


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("[vocabluary.authority]", "`vocabluary`; the nearest is `vocabulary`"),
        ("[World.inwe]", "the nearest is `worlds`"),
        ("[worlds.inwe]\nprivat = true", "`worlds.inwe.privat`; the nearest is `private`"),
        ("[worlds.inwe.two]\nprivate = true", "`worlds.inwe.two`; expected one of: send, private"),
        ("private = true", "unknown table or key `private`"),
        ("[worlds]\nprivate = true", "`worlds.private` must be a table"),
        ("[[worlds]]", "`worlds` must be a table"),
        ('[worlds.inwe]\nsend = "false"', "`worlds.inwe.send` must be true or false"),
        ("[worlds.inwe]\nsend = 1", "must be true or false"),
        ('[worlds.inwe]\nproject = ""', "must be non-empty text"),
        ('[vocabulary.sections]\nfact = "Fakten"', "`vocabulary.sections.fact` must be a list"),
        ("[worlds.inwe]\nproject_is_private = true", "without project"),
        ("[worlds.inwe]\n[worlds.INWE]", "second table"),
        ("[worlds.inwe", "not valid TOML"),
    ],
)
def test_invalid_settings_are_refused_with_the_key(text, expected_message):
    with pytest.raises(BadInput, match=f"^steward.toml.*{re.escape(expected_message)}"):
        parse_text(text)


def test_workspace_settings_refuse_keys_of_the_home():
    """Ignoring `private = true` there would let a world be posted that its writer marked."""
    with pytest.raises(BadInput, match="only from the home's"):
        parse_text("[worlds.inwe]\nprivate = true", WorkspaceSettings)


KEYS = st.lists(st.sampled_from(["worlds", "vocabulary", "recipient", "send", "project", "x"]), min_size=1, max_size=4)


@given(KEYS, st.sampled_from(["true", "1", '"a"', '["a"]', "[1]", "[[]]", "{}", "2026-01-01"]))
def test_any_key_and_value_is_stored_or_refused(keys, value):
    with suppress(BadInput):
        assert parse_text(f"{'.'.join(keys)} = {value}") != HomeSettings() or (value, len(keys)) == ("{}", 1)
