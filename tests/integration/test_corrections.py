"""`correct`: a person's amendment of a remembered item."""

import shutil

import pytest

from steward import Archive, BadInput, Blocked
from steward.operations.replication import generate_key
from tests.serials import create_episode, list_texts
from tests.support import (
    SECRET,
    create_protected_source,
    create_workspace,
    get_finding_codes,
    read_bag_files,
    run_json,
    snapshot_directory,
)

TEXT = "The bridge is zorvath green."


@pytest.fixture
def corrected(tmp_path, archive):
    archive.export(create_episode(tmp_path / "one", facts=["F1: The bridge is red.", "F2: It is May."]))
    return archive.correct("one:F1", text=TEXT, by="Ada Byrne")


def list_files_with(directory, text):
    return [name for name, (content, _) in snapshot_directory(directory).items() if text.encode() in content]


def test_correction_changes_the_state_and_search_but_no_bag(tmp_path, home, archive):
    archive.export(create_episode(tmp_path / "one", facts=["F1: The bridge is red."]))
    bags = read_bag_files(home)
    run_json(home, "correct", "one:F1", "--text", TEXT, "--by", "Ada")
    assert list_texts(archive.inherit("one").facts) == [TEXT]
    assert [hit.snippet for hit in archive.recall("bridge")] == [TEXT]
    assert read_bag_files(home) == bags
    assert archive.show("one", version=1).continuity.facts[0].text == "The bridge is red."


def test_retraction_removes_the_item_until_it_is_corrected_again(corrected, archive):
    archive.correct("one:F1", retract=True, by="Ada")
    assert (list_texts(archive.inherit("one").facts), archive.recall("bridge")) == (["It is May."], [])
    archive.correct("one:F1", text="The bridge is blue.", by="Ada")
    assert list_texts(archive.inherit("one").facts) == ["The bridge is blue.", "It is May."]


def test_same_correction_twice_writes_nothing(corrected, home, archive):
    before = snapshot_directory(home)
    archive.correct("one:F1", text=TEXT, by="Ada Byrne")
    assert snapshot_directory(home) == before


def test_correction_appears_in_the_graph(corrected, archive):
    assert all(text in archive.graph("one").text for text in (TEXT, "Ada Byrne corrected"))
    assert "Ada Byrne" in [step.thing.text for step in archive.why("one:F1").steps]


@pytest.mark.parametrize("is_encrypted", [False, True])
def test_correction_and_decision_survive_restore(is_encrypted, corrected, tmp_path, archive):
    archive.link("one:F1", "replaces", "one:F2", by="Ada")
    key = generate_key(archive.home, tmp_path / "key") if is_encrypted else None
    archive.replicate(tmp_path / "replica", recipient=key and key.recipient)
    restored = Archive(tmp_path / "restored")
    restored.restore(tmp_path / "replica", identity=key and key.identity)
    assert list_texts(restored.inherit("one").facts) == [TEXT]
    assert bool(list_files_with(tmp_path / "replica", "zorvath")) != is_encrypted


def test_withdrawal_erases_the_text_from_the_home_and_its_replica(corrected, tmp_path, home, archive):
    archive.replicate(tmp_path / "replica")
    archive.withdraw("one", by="Ona", reason="Consent ended.", yes=True)
    assert list_files_with(home, "zorvath") + list_files_with(tmp_path / "replica", "zorvath") == []
    assert archive.audit().ok


def test_lost_correction_is_withheld_then_repaired_from_a_replica(corrected, tmp_path, home, archive):
    archive.replicate(tmp_path / "replica")
    shutil.rmtree(home / "corrections")
    archive.rebuild()
    archive.replicate(tmp_path / "replica")
    assert list_texts(archive.inherit("one").facts) == ["withheld", "It is May."]
    assert get_finding_codes(archive.audit().findings, "blocker") == ["corrections"]
    assert archive.audit(repair=True).ok
    assert list_texts(archive.inherit("one").facts) == [TEXT, "It is May."]


def test_correction_outlasts_a_new_version_with_a_warning_if_the_item_is_reworded(corrected, tmp_path, archive):
    receipt = archive.export(create_episode(tmp_path / "one", facts=["F1: The bridge is crimson."]))
    assert "corrected-item" in get_finding_codes(receipt.findings, "warning")
    assert list_texts(archive.inherit("one").facts) == [TEXT]


def test_protected_text_is_refused(corrected, tmp_path, home, archive):
    archive.export(create_workspace(tmp_path / "rite", create_protected_source()))
    with pytest.raises(Blocked):
        archive.correct("one:F2", text=f"They say {SECRET}.", by="Ada")
    assert list_files_with(home / "corrections", "heron") == []


def test_text_that_becomes_protected_is_withheld(corrected, tmp_path, archive):
    archive.correct("one:F2", text=f"They say {SECRET}.", by="Ada")
    archive.export(create_workspace(tmp_path / "rite", create_protected_source()))
    assert list_texts(archive.inherit("one").facts) == [TEXT, "withheld"]
    assert "heron" not in archive.graph("one").text


@pytest.mark.parametrize(
    ("item", "options", "message"),
    [
        ("one:F1", {}, "either"),
        ("one:F1", {"text": "x", "retract": True}, "either"),
        ("one:F1", {"text": " "}, "either"),
        ("one:F9", {"text": "x"}, "no item F9"),
        ("F1", {"text": "x"}, "<episode>:<id>"),
    ],
)
def test_invalid_correction_is_refused(item, options, message, corrected, archive):
    with pytest.raises(BadInput, match=message):
        archive.correct(item, by="Ada", **options)


def test_revocation_erases_a_correction_that_has_the_wording(corrected, tmp_path, home, archive):
    archive.correct("one:F2", text=f"They say {SECRET}.", by="Ada")
    archive.export(create_workspace(tmp_path / "rite", create_protected_source()))
    archive.replicate(tmp_path / "replica")
    archive.revoke("rite:S1", by="Ona", reason="Consent ended.", yes=True)
    assert list_files_with(home, "heron") + list_files_with(tmp_path / "replica", "heron") == []
    assert (list_texts(archive.inherit("one").facts), archive.audit().ok) == ([TEXT, "withheld"], True)
