"""Semantic search, and the cache of its vectors."""

import pytest

from tests.serials import CHARTER, create_episode, list_ids
from tests.support import run_json, snapshot_directory

FACTS = ["F1: The physician mended her fractured leg", "F2: Barley is sown in March", "F3: The tax falls on salt"]
QUESTION = "Which doctor treated a broken bone?"


@pytest.fixture
def tale(archive, tmp_path):
    archive.export(create_episode(tmp_path / "tale", facts=FACTS))
    return archive


def test_a_passage_is_found_by_meaning(tale):
    assert list_ids(tale.recall(QUESTION, limit=1)) == ["tale:F1"]


def test_an_unrelated_query_finds_nothing(tale):
    assert tale.recall("quantum chromodynamics") == []


def test_the_command_is_lexical_unless_semantic_is_given(tale):
    assert run_json(tale.home.root, "recall", QUESTION) == []
    assert run_json(tale.home.root, "recall", QUESTION, "--semantic")[0]["id"] == "tale:F1"


def test_another_language_uses_the_multilingual_model(archive, tmp_path):
    facts = ["F1: Le médecin a soigné sa jambe cassée", "F2: On sème l'orge en mars"]
    archive.export(create_episode(tmp_path / "conte", files={CHARTER: "- Language: fr\n"}, facts=facts))
    assert list_ids(archive.recall("Quel docteur a guéri une fracture ?", limit=1)) == ["conte:F1"]


def test_a_new_version_is_searched_at_once(tale, tmp_path):
    tale.recall(QUESTION)
    tale.export(create_episode(tmp_path / "tale", facts=[*FACTS, "F4: A hound guards the gate"]))
    assert list_ids(tale.recall("watchdog", limit=1)) == ["tale:F4"]


def test_withdraw_erases_the_vectors(tale):
    tale.recall(QUESTION)
    assert snapshot_directory(tale.home.model_cache)
    tale.withdraw("tale", by="Ada", reason="asked", yes=True)
    assert not tale.home.model_cache.exists() and tale.recall(QUESTION) == []
