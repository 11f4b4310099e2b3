"""Links between the items of different episodes: stated, proposed, and recorded by a person."""

import json

import pytest

from steward import BadInput
from tests.serials import LEDGER, create_episode, list_ids
from tests.support import get_finding_codes, run_json, snapshot_directory

FIVE, THREE = "F1: The bridge has five arches.", "F1: The bridge has three arches."


@pytest.fixture
def export_pair(tmp_path, archive):
    """Export the episode `one` and its sequel `two` from ledger sections, and return the sequel's receipt."""

    def export_episode(first, second):
        archive.export(create_episode(tmp_path / "one", **first))
        return archive.export(create_episode(tmp_path / "two", "one", **second))

    return export_episode


def list_pending(archive):
    return [(each.item, each.relation, each.other) for each in archive.proposals()]


@pytest.mark.parametrize(
    "sections",
    [
        {"facts": ["F2: It is a ruin (replaces one:F1)."]},
        {"facts": ["F2: It is a ruin.\n  - Supersedes: one:F1"]},
        {"files": {LEDGER: "## Facts\n\n| ID | Fact | Replaces |\n|-|-|-|\n| F2 | It is a ruin now. | one:F1 |\n"}},
        {"changed_facts": ["F2: It is a ruin (one:F1)."]},
        {"changed_facts": ["F2: The bridge has five arches. → It is a ruin."]},
        {"changed_facts": ["F2: The bridge has three arches. Two fell in the flood."]},
    ],
)
def test_explicit_statement_replaces_a_fact(sections, export_pair, archive):
    export_pair({"facts": [FIVE]}, sections)
    assert list_ids(archive.inherit("one").facts) == ["two:F2"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The lamp is out.", "Crake confessed, which confirms one:F1."),
        ("The lamp is out.", "He blames himself, as in one:F1."),
        ("The lamp is out.", "The wick is replaced (one:F1)."),
        ("Oda's elder brother lives in the town of Varn.", "Oda's younger brother lives in the town of Varn."),
        ("Isolde Crake never learned to read.", "Isolde Crake never learned to swim."),
    ],
)
def test_citation_or_restatement_removes_no_fact(first, second, export_pair, archive):
    export_pair({"facts": [f"F1: {first}"]}, {"facts": [f"F1: {second}"]})
    assert list_ids(archive.inherit("one").facts) == ["one:F1", "two:F1"]


def test_changed_fact_that_fits_two_old_facts_replaces_neither(export_pair, archive):
    old = ["F1: The bridge has five arches.", "F2: The bridge has four arches."]
    export_pair({"facts": old}, {"changed_facts": [THREE]})
    briefing = archive.inherit("one")
    assert (len(briefing.facts), sorted(each.other for each in briefing.conflicts)) == (3, ["one:F1", "one:F2"])


def test_one_item_links_to_several(export_pair, archive):
    first = {"facts": ["F1: It is May.", "F2: It is dry.", "F3: Salt keeps."], "promises": ["P1: Rain will come."]}
    export_pair(first, {"facts": ["F1: June is wet. Replaces one:F1 and one:F2, confirms one:F3, settles one:P1."]})
    briefing = archive.inherit("one")
    assert (list_ids(briefing.facts), briefing.promises) == (["one:F3", "two:F1"], [])


def test_no_entry_replaces_a_boundary(export_pair, archive):
    export_pair({"boundaries": ["B1: No harm to the cat."]}, {"facts": ["The cat is hurt. Replaces one:B1."]})
    assert list_ids(archive.inherit("one").boundaries) == ["one:B1"]


def test_citation_settles_a_promise_and_a_bare_id_does_not(export_pair, archive):
    export_pair({"promises": ["P1: Who rang?", "P3: Rain will come."]}, {"paid_off": ["P1: A wedding.", "one:P3"]})
    assert list_ids(archive.inherit("one").promises) == ["one:P1"]


def test_identical_repeat_keeps_the_first_item_and_its_id_names_that_item(tmp_path, export_pair, archive):
    export_pair({"facts": ["F1: Salt keeps."]}, {"facts": ["F7: Salt keeps."]})
    assert list_ids(archive.inherit("one").facts) == ["one:F1"]
    archive.export(create_episode(tmp_path / "three", "two", facts=["F1: All rots. Replaces two:F7."]))
    assert list_ids(archive.inherit("one").facts) == ["three:F1"]


def test_reworded_payoff_proposes_to_settle(export_pair, archive):
    promises = ["P1: Rain will come.", "P2: Ona will return the iron key."]
    receipt = export_pair({"promises": promises}, {"paid_off": ["P9: The miller has his key back."]})
    assert list_ids(archive.inherit("one").promises) == ["one:P1", "one:P2"]
    assert list_pending(archive) == [("two:P9", "settles", "one:P2")]
    assert "unsure" in get_finding_codes(receipt.findings, "note")


def test_conflict_is_reported_by_check_export_and_inherit_and_does_not_block(tmp_path, archive):
    archive.export(create_episode(tmp_path / "one", facts=[FIVE]))
    sequel = create_episode(tmp_path / "two", "one", facts=[THREE])
    for result, status in ((archive.check(sequel), "ready"), (archive.export(sequel), "archived")):
        conflicts = [(f.file, f.line) for f in result.findings if f.code == "possible-conflict"]
        assert (result.status, conflicts) == (status, [(LEDGER, 3)])
    assert [(each.id, each.other) for each in archive.inherit("one").conflicts] == [("two:F1", "one:F1")]


def test_check_leaves_the_home_unchanged(tmp_path, home, archive):
    archive.export(create_episode(tmp_path / "one", facts=[FIVE]))
    before = snapshot_directory(home)
    archive.check(create_episode(tmp_path / "two", "one", facts=["F1: It fell. Replaces one:F1."]))
    assert snapshot_directory(home) == before


def test_citation_of_an_episode_that_is_exported_later_takes_effect(tmp_path, archive):
    archive.export(create_episode(tmp_path / "two", facts=["F1: It is June. Replaces one:F1."]), world="w")
    archive.export(create_episode(tmp_path / "one", facts=["F1: It is May."]), world="w")
    assert list_ids(archive.inherit("w").facts) == ["two:F1"]


def test_reworded_item_keeps_its_id_and_stays_replaced(tmp_path, archive):
    archive.export(create_episode(tmp_path / "one", facts=["Edmund Vane died in the wreck."]))
    (original,) = list_ids(archive.inherit("one").facts)
    archive.export(create_episode(tmp_path / "two", "one", facts=[f"F1: He lives. Replaces {original}."]))
    for text in ("Edmund Vane died in the shipwreck.", "Edmund Vane died in the great shipwreck."):
        archive.export(create_episode(tmp_path / "one", facts=[text]))
        assert list_ids(archive.inherit("one").facts) == ["two:F1"]
        assert list_ids(archive.inherit("one", as_of="one").facts) == [original]


def test_item_about_someone_else_does_not_take_a_removed_items_id(tmp_path, archive):
    archive.export(create_episode(tmp_path / "one", facts=["Ona lives in the harbour town of Varn."]))
    before = list_ids(archive.inherit("one").facts)
    archive.export(create_episode(tmp_path / "one", facts=["Ivo lives in the harbour town of Varn."]))
    assert list_ids(archive.inherit("one").facts) != before


@pytest.mark.parametrize(
    ("decision", "expected_facts"),
    [
        (("two:F1", "replaces", "one:F1"), ["two:F1"]),
        (("one:F1", "replaces", "two:F1"), ["one:F1"]),
        (("two:F1", "distinct", "one:F1"), ["one:F1", "two:F1"]),
    ],
)
def test_decision_closes_a_conflict_and_survives_rebuild(decision, expected_facts, export_pair, archive):
    export_pair({"facts": [FIVE]}, {"facts": [THREE]})
    archive.link(*decision, by="Ada")
    for _ in range(2):
        assert (list_ids(archive.inherit("one").facts), list_pending(archive)) == (expected_facts, [])
        archive.rebuild()


def test_later_decision_reverses_an_earlier_one(export_pair, archive):
    export_pair({"facts": [FIVE]}, {"facts": [THREE]})
    archive.link("two:F1", "replaces", "one:F1", by="Ada")
    archive.link("one:F1", "replaces", "two:F1", by="Ivo")
    assert list_ids(archive.inherit("one").facts) == ["one:F1"]


def test_link_command_lists_and_settles_a_proposal_once(export_pair, home, archive):
    export_pair({"promises": ["P1: Ona will return the key."]}, {"paid_off": ["P9: The key is back."]})
    (pending,) = run_json(home, "link", "--pending")
    run_json(home, "link", pending["item"], pending["relation"], pending["other"], "--by", "Ada")
    archive.link("two:P9", "settles", "one:P1", by="Ada")
    events = [json.loads(line) for line in (home / "journal.jsonl").read_text().splitlines()]
    assert [(event["event"], event["actor"]) for event in events[2:]] == [("linked", "Ada")]
    assert archive.status().open_promises == 0


def test_decision_appears_in_the_graph(export_pair, archive):
    export_pair({"facts": [FIVE]}, {"facts": [THREE]})
    archive.link("two:F1", "replaces", "one:F1", by="Ada Byrne")
    assert "Ada Byrne recorded the link: replaces" in archive.graph("two").text
    assert {"Ada Byrne", "The bridge has five arches."} <= {step.thing.text for step in archive.why("two:F1").steps}


@pytest.mark.parametrize(
    ("decision", "by", "message"),
    [
        (("two:F1", "eats", "one:F1"), "Ada", "not a relation"),
        (("two:F9", "replaces", "one:F1"), "Ada", "no remembered item"),
        (("nine:F1", "replaces", "one:F1"), "Ada", "no episode"),
        (("one:F1", "replaces", "one:F1"), "Ada", "different items"),
        (("two:F1", "settles", "one:F1"), "Ada", "applies to"),
        (("two:F1", "same-as", "one:F1"), "Ada", "joins two characters"),
        (("two:F1", "replaces", "one:F1"), " ", "--by"),
    ],
)
def test_invalid_decision_is_refused(decision, by, message, export_pair, archive):
    export_pair({"facts": [FIVE]}, {"facts": [THREE]})
    with pytest.raises(BadInput, match=message):
        archive.link(*decision, by=by)
