"""The briefing that `inherit` gives."""

import json

import pytest

from steward import BadInput
from steward.world.selection import DEFAULT_MAX_WORDS
from tests.serials import create_episode, list_ids, list_texts
from tests.support import EXAMPLES, write_files


@pytest.mark.parametrize("max_words", [1, 260, 400])
def test_briefing_fits_max_words_keeps_boundaries_and_counts_omissions(max_words, archive):
    archive.export(EXAMPLES / "inwe-village")
    complete, limited = archive.inherit("inwe"), archive.inherit("inwe", max_words=max_words)
    minimum = len(archive.inherit("inwe", max_words=1).markdown().split())
    assert limited.boundaries == complete.boundaries
    assert "Left out to fit" in limited.markdown()
    assert len(limited.markdown().split()) <= max(max_words, minimum)
    assert len(limited.facts) + limited.omitted.get("facts", 0) == len(complete.facts)


def test_markdown_is_bounded_by_default_and_the_lists_are_complete(tmp_path, archive):
    facts = [f"Barrel b{number} of the cellar holds wine w{number} from vineyard v{number}." for number in range(600)]
    archive.export(create_episode(tmp_path / "one", facts=facts))
    briefing = archive.inherit("one")
    assert (len(briefing.facts), briefing.omitted) == (600, {})
    assert len(briefing.markdown().split()) <= DEFAULT_MAX_WORDS
    assert "Left out to fit" in briefing.markdown()


def test_about_selects_an_old_fact_that_matters_to_the_scene(tmp_path, archive):
    archive.export(create_episode(tmp_path / "one", facts=["F1: The ferry sinks under a horse."]))
    facts = [f"Barrel b{number} holds wine w{number}." for number in range(80)]
    archive.export(create_episode(tmp_path / "two", "one", facts=facts))
    assert "one:F1" not in list_ids(archive.inherit("one", max_words=150).facts)
    assert "one:F1" in list_ids(archive.inherit("one", max_words=150, about="Ona takes the ferries").facts)


def test_boundary_that_each_branch_repeats_is_stated_once(tmp_path, archive):
    archive.export(create_episode(tmp_path / "one", boundaries=["No magic."]))
    for name in ("two", "three"):
        archive.export(create_episode(tmp_path / name, "one", boundaries=["No magic", "No ghosts."]))
    assert list_texts(archive.inherit("one").boundaries) == ["No magic.", "No ghosts."]


@pytest.mark.parametrize(("is_protected", "expected_text"), [(False, "Ask the elders"), (True, "withheld")])
def test_imported_pause_flag_is_in_the_shortest_briefing(is_protected, expected_text, tmp_path, archive):
    flags = [
        {"flag": "Ask the elders", "status": "pause", "protected": is_protected},
        {"flag": "Old", "status": "resolved"},
    ]
    memory = {
        "schemaVersion": "episodic-memory.v1.0",
        "episode": {"sessionId": "one", "openedAt": "2026-05-19T10:00:00Z"},
        "provenance": {"authorityFlags": flags},
        "continuity": {},
    }
    archive.import_memory(write_files(tmp_path, {"memory.json": json.dumps(memory)}) / "memory.json")
    (entry,) = archive.inherit("one", max_words=1).boundaries
    assert entry.text == f"Pause until a person resolves this: {expected_text}"


def test_as_of_episode_of_another_world_is_refused(tmp_path, archive):
    for name in ("one", "other"):
        archive.export(create_episode(tmp_path / name))
    with pytest.raises(BadInput, match="is in the world other"):
        archive.inherit("one", as_of="other")


def test_word_limit_bounds_text_without_spaces(tmp_path, archive):
    archive.export(
        create_episode(tmp_path / "one", facts=[f"{chr(0x4E50 + n)}在灯塔下等了一夜。" * 8 for n in range(60)])
    )
    assert len(archive.inherit("one", max_words=200).markdown()) < 1200


def test_the_character_whom_the_story_names_most_comes_first(archive):
    archive.export(EXAMPLES / "salt-road", provisional=True)
    assert archive.inherit("salt-road", max_words=80).characters[0].name == "Maren Oske"
