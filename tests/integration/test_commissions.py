"""The queue of follow-up work, and the workspace that `start` opens."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from steward import BadInput, Blocked
from tests.support import CLOSED, EXAMPLES, create_workspace, run_json, write_files

COMMISSIONS = "followup-commissions.md"


def list_states(archive):
    return [commission.state for commission in archive.commissions()]


@pytest.fixture
def claimed(tmp_path, archive):
    """The commission `tale:FC1`, claimed by Ona for an hour."""
    archive.export(create_workspace(tmp_path / "tale", {COMMISSIONS: "- FC1: Draw the map.\n"}))
    return archive.claim("FC1", by="Ona", hours=1)


def test_concurrent_processes_never_claim_the_same_commission(tmp_path, home, archive):
    entries = "".join(f"- FC{number}: Draw map {number}.\n" for number in range(6))
    archive.export(create_workspace(tmp_path / "tale", {COMMISSIONS: entries}))
    (home / "index.sqlite").unlink()
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda n: run_json(home, "commissions", "claim", "--by", f"agent-{n}"), range(8)))
    assert sorted(claim["id"] for claim in claims if claim) == [f"tale:FC{number}" for number in range(6)]


def test_claim_blocks_another_claimant(claimed, archive):
    with pytest.raises(Blocked, match="claimed by Ona"):
        archive.claim(claimed.id, by="Ivo")


def test_claim_expires(claimed, archive, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(time.time()) + 7200))
    assert list_states(archive) == ["open"]


def test_each_change_of_state_is_a_journal_event(claimed, home, archive):
    assert [archive.release(claimed.id).state, archive.acknowledge(claimed.id).state] == ["open", "acknowledged"]
    assert archive.claim(by="Ona") is None
    events = [json.loads(line)["event"] for line in (home / "journal.jsonl").read_text().splitlines()]
    assert events == ["archived", "claimed", "released", "acknowledged"]


def test_reworded_commission_keeps_its_state(tmp_path, archive):
    workspace = create_workspace(tmp_path / "tale", {COMMISSIONS: "- Draw the river map for the endpapers.\n"})
    archive.export(workspace)
    archive.acknowledge(archive.commissions()[0].id)
    entries = "- Record the songs.\n- Draw the river map for both endpapers.\n- [x] Pick a title.\n"
    archive.export(write_files(workspace, {COMMISSIONS: entries}))
    assert list_states(archive) == ["open", "acknowledged", "acknowledged"]


def test_start_claims_the_commission_and_writes_the_briefing(tmp_path, archive):
    archive.export(EXAMPLES / "inwe-village")
    assert archive.start("inwe-village:FC1", tmp_path / "next").commission.state == "claimed"
    assert archive.inherit("inwe").promises[0].id in (tmp_path / "next/inputs/inheritance.md").read_text()


def test_export_of_started_workspace_acknowledges_the_commission_and_adds_no_item(tmp_path, archive):
    archive.export(EXAMPLES / "inwe-village")
    archive.start("inwe-village:FC1", tmp_path / "next")
    receipt = archive.export(write_files(tmp_path / "next", {"state.md": CLOSED}))
    assert (receipt.world, receipt.remembered) == ("inwe", {})
    assert [finding for finding in receipt.findings if finding.severity != "note"] == []
    assert list_states(archive) == ["acknowledged", "open", "open"]


def test_start_refuses_nonempty_directory_and_claims_nothing(tmp_path, archive):
    archive.export(EXAMPLES / "inwe-village")
    with pytest.raises(BadInput, match="already has files"):
        archive.start("inwe-village:FC1", write_files(tmp_path / "mine", {"draft.md": "mine"}))
    assert list_states(archive) == ["open"] * 3


@pytest.mark.parametrize("by", [None, "Ivo"])
def test_start_refuses_a_commission_that_someone_else_holds(by, claimed, tmp_path, archive):
    with pytest.raises(Blocked, match="claimed by Ona"):
        archive.start(claimed.id, tmp_path / "next", by=by)
    assert not (tmp_path / "next").exists()
    assert archive.start(claimed.id, tmp_path / "next", by="Ona").commission.claimed_by == "Ona"


def test_start_after_opens_a_sequel_that_inherits_only_its_branch(tmp_path, home, archive):
    for name in ("inwe-village", "inwe-flood"):
        archive.export(EXAMPLES / name)
    assert run_json(home, "start", "--after", "inwe-village", tmp_path / "next")["commission"] is None
    assert "inwe-flood:F" not in (tmp_path / "next/inputs/inheritance.md").read_text()
    receipt = archive.export(write_files(tmp_path / "next", {"state.md": CLOSED}))
    assert [finding for finding in receipt.findings if finding.severity != "note"] == []
    assert [child.episode for child in archive.lineage("inwe")[0].children] == ["inwe-flood", "next"]
