"""Two whole serials, as a novelist would export and question them."""

import re
import shutil
import tarfile
import tomllib

import pytest

from steward import Archive
from tests.serials import LEDGER, list_texts
from tests.support import ROOT, create_protected_source, create_workspace

FIXTURES = ROOT / "tests/fixtures/serials"
PEOPLE = ["Aldous Crake", "Edmund Vane", "Lord Sayle", "Mother Ilse", "Nessa Vane", "Tobin Vane"]


def export_serial(directory, name):
    shutil.copytree(FIXTURES / name, directory / "work")
    # The third episode quotes a restricted interview, which blocks its export.
    for chapter in directory.glob("work/saltmarsh-3/chapters/chapter-02.md"):
        chapter.write_text("# Chapter 2\n\nThe widow spoke last.\n")
    archive = Archive(directory / "home")
    for workspace in sorted(path for path in (directory / "work").iterdir() if path.is_dir()):
        assert archive.export(workspace).status == "archived"
    return archive


def unpack_format_1(directory):
    """The first episode has a second version, in which "died in the wreck" became "died in the shipwreck"."""
    with tarfile.open(FIXTURES / "saltmarsh-format-1.tar.xz") as tar:
        tar.extractall(directory)
    return Archive(directory / "home")


@pytest.fixture(scope="module", params=["current", "format 1"])
def saltmarsh(request, tmp_path_factory):
    """The serial as exported now, and as version 0.1.0 archived it, with that version's index."""
    directory = tmp_path_factory.mktemp("saltmarsh")
    if request.param == "current":
        return export_serial(directory, "saltmarsh")
    return unpack_format_1(directory)


def read_values(archive, name, attribute, as_of=None):
    return " / ".join(each.value for each in archive.entity(name, as_of=as_of).attributes.get(attribute, []))


def test_timeline_style_and_premise_are_inherited(saltmarsh):
    briefing = saltmarsh.inherit("saltmarsh-1", as_of="saltmarsh-1")
    assert briefing.timeline[0].text == "3 November 1841: the Merrow is wrecked."
    assert "Tense: past" in list_texts(briefing.style)
    assert "brother's freedom" in " ".join(list_texts(briefing.premise))


def test_short_names_are_no_new_people(saltmarsh):
    assert sorted(each.name for each in saltmarsh.inherit("saltmarsh-1").characters) == PEOPLE
    assert saltmarsh.entity("Mr Grey").name == "Edmund Vane"


def test_death_and_possession_replace_the_earlier_state(saltmarsh):
    assert read_values(saltmarsh, "Ilse", "condition", "saltmarsh-2") == "Dead"
    assert read_values(saltmarsh, "the brass key", "holder", "saltmarsh-2") == "Aldous Crake"


def test_survival_replaces_or_conflicts_with_the_death_and_the_death_tolls_conflict(saltmarsh):
    """In the format 1 home the death was reworded, so the change entry no longer identifies it."""
    briefing = saltmarsh.inherit("saltmarsh-1", as_of="saltmarsh-2")
    deaths = {fact.id for fact in briefing.facts if "Edmund Vane died" in fact.text}
    assert deaths <= {conflict.other for conflict in briefing.conflicts}
    assert any("Nine men" in text and "Seven men" in text for text in list_texts(briefing.conflicts))


def test_each_payoff_is_proposed_for_its_promise(saltmarsh):
    pairs = {(each.text[:14], each.other_text[:14]) for each in saltmarsh.proposals() if each.relation == "settles"}
    assert pairs == {
        ("The ship's log", "Nessa will fin"),
        ("The extra toll", "Why Ilse rang "),
        ("Tobin's letter", "Tobin swore to"),
        ("Crake's paymas", "Who paid Crake"),
    }


def test_mentioned_and_confirmed_facts_stand_and_replaced_ones_do_not(saltmarsh):
    facts = " ".join(list_texts(saltmarsh.inherit("saltmarsh-1").facts))
    assert [part in facts for part in ("Crake put out", "underwriter, paid", "Seven men", "Nine men")] == [1, 1, 0, 0]


def test_knowledge_and_relationships_accumulate(saltmarsh):
    assert "That Crake put out the light" in read_values(saltmarsh, "Nessa", "knows")
    assert "he is her godfather" in read_values(saltmarsh, "Nessa", "relationship")


def test_dead_character_in_a_later_chapter_is_a_conflict(saltmarsh):
    conflicts = saltmarsh.inherit("saltmarsh-1").conflicts
    assert ("saltmarsh-3", "chapters/chapter-01.md", 12) in [(each.episode, each.file, each.line) for each in conflicts]


def test_short_briefing_has_the_protagonist_the_style_and_the_closing_passage(saltmarsh):
    briefing = saltmarsh.inherit("saltmarsh-1", max_words=400, as_of="saltmarsh-2")
    assert (briefing.characters[0].name, bool(briefing.style)) == ("Nessa Vane", True)
    assert "the log under her feet" in briefing.recap[-1].text


def test_rewording_the_first_episode_keeps_the_retcon(tmp_path):
    archive, ledger = export_serial(tmp_path, "saltmarsh"), tmp_path / "work/saltmarsh-1" / LEDGER
    ledger.write_text(ledger.read_text().replace("died in the wreck", "died in the shipwreck"))
    assert archive.export(ledger.parent).version == 2
    assert "shipwreck" not in " ".join(list_texts(archive.inherit("saltmarsh-1").facts))


def test_citation_of_an_id_that_format_1_changed_still_applies(tmp_path):
    steps = unpack_format_1(tmp_path).why("saltmarsh-3:F1").steps
    assert "Captain Edmund Vane died in the shipwreck." in [step.thing.text for step in steps]


def test_later_protection_covers_what_the_upgrade_read(tmp_path):
    archive, event = unpack_format_1(tmp_path), "The Merrow is wrecked; Captain Edmund Vane and six men drown"
    assert event in archive.inherit("saltmarsh-1").markdown()
    archive.export(create_workspace(tmp_path / "rite", create_protected_source(event)))
    assert "six men drown" not in archive.inherit("saltmarsh-1").markdown()
    assert b"six men drown" not in archive.home.index.read_bytes()


def test_briefing_answers_the_continuity_questions(tmp_path):
    archive, unanswered = export_serial(tmp_path, "kestrel"), []
    for question in tomllib.loads((FIXTURES / "kestrel/questions.toml").read_text())["questions"]:
        entries = re.split(r"\n(?=- |#)", archive.inherit("kestrel", as_of=question["as_of"]).markdown())
        has_expected, has_stale = (
            any(all(re.search(pattern, entry, re.IGNORECASE) for pattern in patterns) for entry in entries)
            for patterns in (question["expected"], question.get("stale", ["(?!)"]))
        )
        unanswered += [question["text"]] * (has_stale or not has_expected)
    assert unanswered == []
