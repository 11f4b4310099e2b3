"""The stored world state: parents, worlds, versions and rebuilds."""

import shutil

import pytest

from steward import BadInput
from steward.index.connection import open_index
from steward.model.values import to_json
from tests.serials import BIBLE, CHAPTER, create_episode, list_ids
from tests.support import (
    EXAMPLES,
    WORKSPACES,
    create_sequel_charter,
    create_workspace,
    get_finding_codes,
    run_steward,
    snapshot_directory,
    write_files,
)


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_sequel_settles_promises_and_replaces_fact_in_either_export_order(order, archive):
    for number in order:
        archive.export(WORKSPACES / f"salt-ledger-{number}")
    for proposal in archive.proposals():  # The sequel rewords two of the promises that it settles.
        archive.link(proposal.item, proposal.relation, proposal.other, by="Ada")
    briefing = archive.inherit("salt-ledger-1")
    assert list_ids(briefing.promises) == ["salt-ledger-1:Q1", "salt-ledger-2:P5", "salt-ledger-2:Q1"]
    assert [fact.id for fact in briefing.facts if "owes" in fact.text] == ["salt-ledger-2:F11"]
    assert archive.status().open_promises == 3


def test_state_is_read_without_opening_a_bag(tmp_path, home, archive):
    archive.export(create_episode(tmp_path / "one", facts=["F1: Salt keeps."], promises=["P1: Rain will come."]))
    shutil.rmtree(home / "bags")
    assert (list_ids(archive.inherit("one").facts), archive.status().open_promises) == (["one:F1"], 1)


def test_new_version_of_parent_is_applied_before_its_sequel(tmp_path, archive):
    archive.export(create_episode(tmp_path / "one", facts=["F1: Salt keeps."]))
    archive.export(create_episode(tmp_path / "two", "one", facts=["F3: It is June. Replaces one:F2."]))
    archive.export(create_episode(tmp_path / "one", facts=["F2: It is May.", "F4: The mill is red."]))
    assert list_ids(archive.inherit("one").facts) == ["one:F4", "two:F3"]


def test_withdrawal_of_sequel_restores_the_fact_that_it_replaced(tmp_path, archive):
    archive.export(create_episode(tmp_path / "one", facts=["F1: It is May."]))
    archive.export(create_episode(tmp_path / "two", "one", facts=["F1: It is June. Replaces one:F1."]))
    archive.withdraw("two", by="Ona", reason="Consent ended.", yes=True)
    assert list_ids(archive.inherit("one").facts) == ["one:F1"]


def test_check_warns_of_citation_of_unknown_id(tmp_path, archive):
    """An id of another kind is known, and the name of an episode that is not archived is no citation."""
    archive.export(create_episode(tmp_path / "one", facts=["F1: Salt keeps."]))
    payoffs = ["The bell is found (one:P9).", "The fish lasts (one:F1).", "Rain came (other:P9)."]
    findings = archive.check(create_episode(tmp_path / "two", "one", paid_off=payoffs)).findings
    assert [(f.line, "one:P9" in f.message) for f in findings if f.code == "unknown-citation"] == [(3, True)]


def test_check_warns_of_changed_fact_changed_setting_and_untouched_promise(sample, archive):
    archive.export(EXAMPLES / "inwe-village")
    locked = next(s.name for s in archive.show("inwe-village").world.settings if s.lock == "locked")
    flood = write_files(sample("inwe-flood"), {BIBLE: f"## Settings\n\n- **{locked}**: a glass tower in a desert.\n"})
    codes = get_finding_codes(archive.check(flood).findings, "warning")
    assert codes == ["changed-fact", "changed-setting", "untouched-promise"]


def test_rebuild_gives_the_same_results(home, archive):
    def read_results():
        world = [archive.inherit("inwe"), archive.lineage("inwe"), archive.commissions()]
        return to_json([archive.status(), archive.recall(), archive.recall("door"), *world])

    for name in ("inwe-flood", "inwe-village"):
        archive.export(EXAMPLES / name)
    archive.claim(by="Ona")
    expected = read_results()
    shutil.rmtree(home / "deliveries")
    archive.rebuild()
    assert read_results() == expected
    assert (home / "deliveries/inwe-flood/story.md").is_file()


def test_missing_parent_is_a_warning(tmp_path, archive):
    receipt = archive.export(create_episode(tmp_path / "three", "two"))
    assert "missing-parent" in get_finding_codes(receipt.findings, "warning")
    assert "not archived" in archive.lineage("three")[0].warning


def test_sequels_join_a_parent_that_arrives_later_under_another_id(tmp_path, archive):
    archive.export(create_episode(tmp_path / "three", "two"))
    archive.export(create_episode(tmp_path / "two", "one"))
    archive.export(create_workspace(tmp_path / "one"), id="book-1", world="shore")
    assert archive.inherit("shore").episodes == ["book-1", "two", "three"]


@pytest.mark.parametrize(("name", "parent", "message"), [("one", "two", "own ancestor"), ("four", "four", "itself")])
def test_cycle_of_parents_is_refused(name, parent, message, tmp_path, archive):
    archive.export(create_episode(tmp_path / "two", "one"))
    with pytest.raises(BadInput, match=message):
        archive.export(create_episode(tmp_path / name, parent))


def test_parent_name_resolves_to_the_sibling_directory(tmp_path, archive):
    for project in ("a", "b"):
        archive.export(create_workspace(tmp_path / project / "one", {CHAPTER: f"First of {project}."}), world=project)
    assert archive.export(create_episode(tmp_path / "b/two", "one")).world == "b"


def test_a_started_sequel_follows_its_parent_into_another_world(archive, tmp_path):
    archive.export(parent := create_workspace(tmp_path / "parent"))
    archive.start(None, tmp_path / "sequel", after="parent")
    archive.export(parent, world="salt")
    write_files(tmp_path / "sequel", {"chapters/one.md": "# One\n\nIt rained.\n"})
    assert archive.export(tmp_path / "sequel", provisional=True).world == "salt"


def test_a_sequel_in_another_world_than_its_parent_is_told_so(archive, tmp_path):
    archive.export(parent := create_workspace(tmp_path / "parent"))
    sequel = create_workspace(tmp_path / "sequel", create_sequel_charter("parent"))
    assert "other-world" not in get_finding_codes(archive.export(sequel, world="parent").findings, "warning")
    archive.export(parent, world="salt")
    assert "other-world" in get_finding_codes(archive.export(sequel, world="parent").findings, "warning")


def test_recall_names_an_unknown_world(archive, home, tmp_path):
    archive.export(create_workspace(tmp_path / "tale"))
    assert "no world 'tail'" in run_steward(home, "recall", "kettle", "--world", "tail").stdout


def test_a_parent_that_joins_the_world_of_its_sequel_comes_first(archive, tmp_path):
    archive.export(parent := create_workspace(tmp_path / "parent"))
    archive.export(create_workspace(tmp_path / "sequel", create_sequel_charter("parent")), world="salt")
    archive.export(parent, world="salt")
    assert archive.inherit("salt").episodes == ["parent", "sequel"]


def test_a_plan_sees_an_unindexed_delivery_without_writing_or_copying_the_index(archive, home, tmp_path):
    archive.export(workspace := create_workspace(tmp_path / "tale"))
    archive.deliver("tale", tmp_path / "bundle")
    before = snapshot_directory(home)
    with open_index(archive.home, write=False) as catalog:
        assert catalog.execute("PRAGMA database_list")[0]["file"] == str(archive.home.index)
        assert len(catalog.list_events("delivered")) == 1
    assert (archive.check(workspace).status, snapshot_directory(home)) == ("ready", before)
