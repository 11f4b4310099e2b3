"""Listing and searching episodes, without models."""

import pytest

from steward import BadInput
from steward.index.search import retrieval
from tests.integration.test_serials import export_serial
from tests.serials import BIBLE, CHAPTER, CHARTER, LEDGER, create_episode, format_ledger, list_ids
from tests.support import create_workspace, run_json, run_steward, write_files

FILLER = "The road ran on between low hedges, and nothing moved upon it all that afternoon.\n\n"


def export_chapter(archive, directory, text):
    assert archive.export(create_workspace(directory, {CHAPTER: text})).status == "archived"


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    return export_serial(tmp_path_factory.mktemp("serial"), "saltmarsh")


@pytest.fixture
def bridge(archive, tmp_path):
    archive.export(
        create_episode(tmp_path / "first", facts=["F1: The bridge has five arches", "F2: The bridge is old"])
    )
    archive.export(
        create_episode(tmp_path / "sequel", "first", facts=["F1: Only three spans stand. Replaces first:F1"])
    )
    return archive


@pytest.mark.parametrize("damage", [lambda index: index.unlink(), lambda index: index.write_bytes(b"junk" * 999)])
def test_a_deleted_or_corrupt_index_is_rebuilt(tmp_path, home, archive, damage):
    archive.export(create_episode(tmp_path / "tale", facts=["F1: Ona was born in Rome."]))
    damage(home / "index.sqlite")
    (hit,) = run_json(home, "recall", "Rome")
    assert (hit["episode"], hit["id"], hit["file"], hit["line"]) == ("tale", "tale:F1", LEDGER, 3)


@pytest.mark.parametrize(
    ("query", "expected_lines"),
    [
        ("ZOE cafe", [3]),
        ("灯塔", [5]),
        ("灯台", [7]),
        ('"near" AND (zoe*', [3]),
        ("terms:zoe", [3]),
        ("was the", [3]),
        ("Where was the zeppelin?", []),
        ("*", []),
        ("§story \udcff", []),
    ],
)
def test_a_query_is_only_words(tmp_path, archive, query, expected_lines):
    export_chapter(
        archive,
        tmp_path / "tale",
        "# One\n\nZoë was NEAR the café, AND late.\n\n她在灯塔下等了一夜。\n\n港の灯台が消えた。\n",
    )
    assert [hit.line for hit in archive.recall(query)] == expected_lines


def test_listing_and_filters_use_only_the_newest_versions(tmp_path, archive):
    for number in range(12):
        archive.export(create_episode(tmp_path / f"t{number}", facts=["The kettle is tin."]), world=f"w{number % 2}")
    archive.export(write_files(tmp_path / "t3", {LEDGER: format_ledger(facts=["The pot is clay."])}))
    assert [hit.episode for hit in archive.recall()] == [f"t{n}" for n in (3, 11, 10, 9, 8, 7, 6, 5, 4, 2)]
    assert {hit.episode for hit in archive.recall("kettle", world="W1", kind="fact")} == {"t1", "t5", "t7", "t9", "t11"}
    assert [hit.snippet for hit in archive.recall(kind="fact", limit=2)] == ["The pot is clay.", "The kettle is tin."]


def test_a_sequel_is_found_in_the_world_that_it_joins_later(tmp_path, archive):
    archive.export(create_episode(tmp_path / "sequel", "first", facts=["F1: The mule is lame"]))
    archive.export(create_episode(tmp_path / "first"))
    assert list_ids(archive.recall("mule", world="first")) == ["sequel:F1"]


def test_each_episode_is_stemmed_in_its_own_language(tmp_path, archive):
    archive.export(
        create_episode(tmp_path / "fr", files={CHARTER: "- Language: fr\n"}, facts=["F1: Les chevaux dorment"])
    )
    archive.export(create_episode(tmp_path / "en", facts=["F1: The ponies sleep"]))
    assert sorted(list_ids(archive.recall("cheval pony"))) == ["en:F1", "fr:F1"]


def test_a_long_chapter_gives_the_line_of_each_match(tmp_path, archive):
    text = (
        "# One\n\n" + FILLER * 40 + "Oda fed the mule.\n\n" + FILLER * 40 + "At dusk\nthe mule bolted.\n\n" + FILLER * 9
    )
    export_chapter(archive, tmp_path / "tale", text)
    hits = archive.recall("When did the mule bolt?")
    assert [text.splitlines()[hit.line - 1] for hit in hits] == ["the mule bolted.", "Oda fed the mule."]
    assert hits[0].snippet.startswith("At dusk the mule bolted.")


def test_a_snippet_keeps_angle_brackets_and_drops_markup(tmp_path, archive):
    export_chapter(
        archive, tmp_path / "tale", "<Level up> said the <em>console</em> by the [gate](gate.md), <a voice>.\n"
    )
    assert [hit.snippet for hit in archive.recall("level")] == ["<Level up> said the console by the gate, <a voice>."]


def test_an_old_passage_is_found_by_words_that_are_each_common(tmp_path, archive, monkeypatch):
    monkeypatch.setattr(retrieval, "MAX_POSTINGS", 10)
    archive.export(create_episode(tmp_path / "old", facts=["F1: The key is brass"]))
    facts = [f"The {noun} of room {number} is lost" for number in range(30) for noun in ("key", "brass")]
    archive.export(create_episode(tmp_path / "new", facts=facts))
    assert list_ids(archive.recall("brass key", limit=1)) == ["old:F1"]


def test_a_replaced_fact_is_marked_and_ranks_below_what_holds(bridge):
    hits = bridge.recall("bridge arches")
    assert [(hit.id, hit.superseded_by) for hit in hits] == [
        ("sequel:F1", None),
        ("first:F2", None),
        ("first:F1", "sequel:F1"),
    ]
    assert "superseded by sequel:F1" in run_steward(bridge.home.root, "recall", "arches").stdout


def test_a_settled_promise_is_marked(tmp_path, archive):
    archive.export(create_episode(tmp_path / "first", promises=["P1: Oda will find the ferry (open)"]))
    archive.export(
        create_episode(tmp_path / "sequel", "first", promises=["P1: She crosses. Settles first:P1 (fulfilled)"])
    )
    assert {hit.id: hit.superseded_by for hit in archive.recall("ferry")}["first:P1"] == "sequel:P1"


def test_as_of_hides_later_episodes_and_their_replacements(bridge):
    hits = run_json(bridge.home.root, "recall", "arches", "spans", "--as-of", "first")
    assert [(hit["id"], hit["superseded_by"]) for hit in hits] == [("first:F1", None)]


@pytest.mark.parametrize(
    "options", [{"as_of": "unknown"}, {"as_of": "first", "world": "other"}, {"kind": "x"}, {"limit": 0}]
)
def test_an_invalid_option_is_bad_input(bridge, options):
    with pytest.raises(BadInput):
        bridge.recall("bridge", **options)


def test_semantic_search_without_models_is_bad_input(bridge):
    write_files(bridge.home.root, {"steward.toml": "[models]\nenabled = false\n"})
    with pytest.raises(BadInput, match=r"export-steward\[models\]"):
        bridge.recall("bridge", semantic=True)


def test_an_alias_finds_passages_with_the_other_name(tmp_path, archive):
    files = {BIBLE: "## Characters\n\n### Edmund Vane\n- Alias: Corbin\n", CHAPTER: "Edmund limped home.\n"}
    archive.export(create_workspace(tmp_path / "tale", files))
    assert [hit.snippet for hit in archive.recall("corbin", kind="story")] == ["Edmund limped home."]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Who knows that Crake put out the light?", "Nessa"),
        ("Where is Nessa now?", "Port Ellery"),
        ("Who has the brass key?", "Crake"),
        ("Is Ilse alive?", "Dead"),
        ("How did Ilse die?", "bell tower fire"),
        ("What colour are Nessa's eyes?", "Grey eyes"),
        ("When did the Merrow sink?", "3 November 1841"),
        ("Who paid Crake?", "Sayle"),
        ("What is Crake to Nessa?", "godfather"),
        ("How far is Port Ellery?", "three days"),
        ("Was Nessa injured?", "right arm"),
        ("What tense is the story in?", "past"),
    ],
)
def test_a_question_about_a_serial_is_answered_in_three_results(serial, question, answer):
    assert any(answer in hit.snippet for hit in serial.recall(question, limit=3))


@pytest.mark.parametrize(
    ("suffix", "location"),
    [
        ("now", "Port Ellery"),
        ("in episode 2", "Gannet Light"),
        ("in the first episode", "tide office"),
        ("in saltmarsh-2", "Gannet Light"),
        ("in The Bell at Harrow Quay", "tide office"),
    ],
)
def test_the_first_result_is_from_the_episode_that_a_question_names(serial, suffix, location):
    assert location in serial.recall(f"Where is Nessa {suffix}?")[0].snippet
