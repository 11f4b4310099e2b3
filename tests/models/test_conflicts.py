"""Conflicts that only the models find."""

import pytest

from tests.models.conftest import list_findings, load_rows
from tests.serials import BIBLE, CHAPTER, create_episode
from tests.support import write_files

CANON = ["F1: Isolde Crake never learned to read."]
CONTRADICTION = "Isolde Crake spends her evenings poring over novels."


@pytest.fixture
def sequel(archive, tmp_path):
    """Return a function that writes a sequel of an episode with `CANON`."""
    bible = "## Characters\n\n### Isolde Crake\n- Appearance: Grey eyes, a quick step\n"
    archive.export(create_episode(tmp_path / "first", files={BIBLE: bible}, facts=CANON))
    return lambda chapter="The tide went out.\n", **sections: create_episode(
        tmp_path / "sequel", "first", {CHAPTER: chapter}, **sections
    )


@pytest.mark.parametrize(
    ("name", "min_precision", "min_recall"), [("contradictions", 0.9, 0.8), ("hard-contradictions", 0.85, 0.8)]
)
def test_precision_and_recall_on_labelled_pairs(archive, tmp_path, name, min_precision, min_recall):
    rows, reported = load_rows(name), []
    for index, row in enumerate(rows):
        archive.export(create_episode(tmp_path / f"earlier-{index}", facts=[row["earlier"]]))
        later = create_episode(tmp_path / f"later-{index}", f"earlier-{index}", facts=[row["later"]])
        reported += [row] * bool(list_findings(archive.check(later), "possible-conflict"))
    true_count, total = (sum(row["label"] == "contradiction" for row in group) for group in (reported, rows))
    print(f"{name}: precision {true_count / len(reported):.2f}, recall {true_count / total:.2f}")
    assert true_count / len(reported) >= min_precision and true_count / total >= min_recall


def test_check_quotes_both_passages(archive, sequel):
    (finding,) = list_findings(archive.check(sequel(facts=[CONTRADICTION])), "possible-conflict")
    assert finding.severity == "warning" and "poring over" in finding.message and "never learned" in finding.message


def test_a_conflict_is_proposed_and_both_facts_stand(archive, sequel):
    assert list_findings(archive.export(sequel(facts=[CONTRADICTION])), "possible-conflict")
    archive.rebuild()
    briefing = archive.inherit("first")
    assert len(briefing.facts) == 2 and len(briefing.conflicts) == 1


def test_a_stated_replacement_is_no_conflict(archive, sequel):
    assert not list_findings(archive.check(sequel(facts=[f"{CONTRADICTION} Replaces first:F1"])), "possible-conflict")


@pytest.mark.parametrize(
    ("sentence", "is_conflict"),
    [
        ("Behind the casks, in the dust, Isolde wiped her brown eyes.", True),
        ("Isolde read the whole letter twice.", True),
        ("Isolde wiped her grey eyes.", False),
        ("Isolde walked down to the quay.", False),
        ("“Isolde read the whole letter twice,” he said.", False),
        ("Isolde wished that she could read the letter.", False),
    ],
)
def test_narration_is_compared_with_the_canon(archive, sequel, sentence, is_conflict):
    findings = list_findings(archive.check(sequel(f"# One\n\n{sentence}\n")), "possible-conflict")
    assert [(finding.file, finding.line) for finding in findings] == [(CHAPTER, 3)] * is_conflict


def test_a_dismissed_conflict_in_narration_is_not_reported_again(archive, sequel):
    workspace = sequel("Isolde read the whole letter twice.\n")
    (finding,) = list_findings(archive.export(workspace), "possible-conflict")
    source, relation, target = finding.message.split("`")[1].split()[2:5]
    archive.link(source, relation, target, by="Ada")
    assert not list_findings(archive.export(workspace), "possible-conflict") and not archive.inherit("first").conflicts


def test_a_rewritten_chapter_ends_its_conflict(archive, sequel):
    archive.export(sequel("Isolde read the whole letter twice.\n"))
    archive.export(sequel("Isolde walked down to the quay.\n"))
    assert not archive.inherit("first").conflicts


def test_a_model_that_cannot_be_loaded_gives_a_warning(archive, sequel, tmp_path):
    write_files(archive.home.root, {"steward.toml": f'[models]\nentailment = "{tmp_path}/missing"\n'})
    receipt = archive.export(sequel(facts=[CONTRADICTION]))
    assert receipt.status == "archived" and list_findings(receipt, "model-unavailable")
