"""A briefing as a `lorebook_v3` document."""

import re

from hypothesis import given
from hypothesis import strategies as st

from steward.integrations.lorebook import build_lorebook
from steward.world.briefing import Briefing, BriefingEntry

ONA = BriefingEntry("one:C1", "Ona Reed: The pilot.", "one", name="Ona Reed", aliases=["Ona", "the Heron"])


def build_entries(**lists):
    return build_lorebook(Briefing("inwe", ["one"], **lists))["data"]["entries"]


def create_item(text):
    return BriefingEntry("one:X1", text, "one")


def test_entity_is_keyed_by_its_name_and_aliases():
    (entry,) = build_entries(characters=[ONA])
    assert (entry["keys"], entry["constant"]) == (["Ona Reed", "Ona", "the Heron", "Reed"], False)


def test_short_forms_of_a_name_are_keys():
    entities = [
        BriefingEntry("one:X", name, "one", name=name)
        for name in ("Captain Sefa Orrun", "The river Oum", "The Salt Market")
    ]
    assert [entry["keys"][1:] for entry in build_entries(characters=entities[:1], settings=entities[1:])] == [
        ["Sefa Orrun", "Sefa", "Orrun"],
        ["river Oum", "Oum"],
        ["Salt Market"],
    ]


def test_fact_is_keyed_by_the_entities_that_it_mentions_else_by_its_rarest_words():
    texts = ["The heron owns the ferry.", "The ferry leaks at Corona.", "It is so."]
    _, mentioning, other, keyless = build_entries(characters=[ONA], facts=list(map(create_item, texts)))
    assert mentioning["keys"] == ["Ona Reed", "Ona", "the Heron", "Reed"]
    assert other["keys"] == ["Corona", "leaks", "ferry"]
    assert keyless["constant"]


def test_boundary_is_constant_and_outranks_the_rest():
    boundary, fact = build_entries(boundaries=[create_item("No child is harmed.")], facts=[create_item("Ferries run.")])
    assert boundary["constant"] and boundary["priority"] > fact["priority"]


def test_withheld_item_has_no_entry():
    assert build_entries(facts=[create_item("withheld")]) == []


def test_sillytavern_entries_repeat_the_standard_ones():
    """Its importer requires a top-level `entries`, keyed by `uid`."""
    document = build_lorebook(Briefing("inwe", ["one"], characters=[ONA]))
    (standard,), native = document["data"]["entries"], document["entries"]["0"]
    assert document["spec"] == "lorebook_v3"
    assert (native["uid"], native["key"], native["content"]) == (0, standard["keys"], standard["content"])


@given(st.lists(st.sampled_from(["{", "}", "@", "\n", "<USER>", "/", "setvar::a", " "])).map("".join))
def test_text_is_never_a_macro_a_decorator_or_a_pattern(text):
    (entry,) = build_entries(characters=[BriefingEntry("one:C1", text, "one", name=text)])
    assert not re.search(r"(?m)\{\{|<USER>|^@@", entry["content"])
    assert not any(key.startswith("/") or "{{" in key for key in entry["keys"])
    assert entry["content"].replace("\u2060", "") == f"Character: {text}"
