"""Batches on this machine's cores."""

import shutil

from steward import Archive
from steward.model.values import to_json
from tests.serials import create_episode
from tests.support import (
    CLOSED,
    EXAMPLES,
    SECRET,
    WORKSPACES,
    create_protected_source,
    create_sequel_charter,
    create_workspace,
    get_finding_codes,
    run_json,
    run_steward,
    snapshot_directory,
    write_files,
)


def test_one_bad_workspace_stops_no_other_and_a_second_run_does_what_is_left(home, tmp_path):
    """The exit status is 1 if any failed, else 3 if any was blocked."""
    root = tmp_path / "stories"
    for number in range(5):
        create_workspace(root / f"project-{number}/.storyweaver/tale-{number}")
    create_workspace(root / "open", {"state.md": CLOSED.replace("closed", "draft", 1)})
    create_workspace(root / "bad", {"continuity-ledger.md": b"\xff"})
    create_workspace(root / "blocked", {"state.md": CLOSED + "\n## Blockers\n\n- ask-human: may we?\n"})
    statuses = [receipt["status"] for receipt in run_json(home, "batch", root, status=1)]
    assert statuses == ["failed", "blocked"] + ["archived"] * 5
    write_files(root / "bad", {"continuity-ledger.md": None})
    process = run_steward(home, "batch", root)
    assert process.returncode == 3
    assert "8 workspaces: 1 archived, 1 blocked, 5 unchanged, 1 still open." in process.stdout
    before = snapshot_directory(home)
    assert (run_steward(home, "batch", root).returncode, snapshot_directory(home)) == (3, before)


def test_parents_go_first_and_protect_their_sequels(archive, tmp_path):
    """Whatever their names, and also between siblings in one group."""
    root = tmp_path / "stories"
    create_workspace(root / "z", create_protected_source())
    create_workspace(root / "a", {**create_sequel_charter("z"), "chapters/chapter-01.md": SECRET})
    other = "fold the grey net twice and whisper the name of the drowned ferryman"
    create_workspace(root / "b", {**create_sequel_charter("z"), **create_protected_source(other)})
    create_workspace(root / "c", {**create_sequel_charter("z"), "chapters/chapter-01.md": other})
    receipts = archive.batch(root).receipts
    assert [(r.episode, get_finding_codes(r.findings, "blocker")) for r in receipts] == [
        ("z", []),
        ("a", ["quotation"]),
        ("b", []),
        ("c", ["quotation"]),
    ]


def run_batch_with_pause(archive, root, during_pause=lambda: None):
    """Prepare a whole generation, call `during_pause`, and only then commit, as a slow committer would."""

    def prepare_all(home, workspaces):
        prepared = list(map(archive.prepare_export, workspaces))
        during_pause()
        return iter(prepared)

    return archive.run_batch_steps([root], prepare_all, None)


def read_derived_data(archive):
    episodes = sorted(path.name for path in archive.home.bags.iterdir())
    worlds = sorted(archive.status().worlds)
    answers = [list(map(archive.show_json, episodes)), list(map(archive.inherit, worlds)), archive.commissions()]
    deliveries = {name: content for name, (content, _) in snapshot_directory(archive.home.deliveries).items()}
    return to_json([*answers, archive.recall("water night door", limit=50)]), deliveries


def test_workers_derive_what_single_exports_derive(archive, tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1770000000")
    root, single = tmp_path / "stories", Archive(tmp_path / "single")
    create_episode(root / "a", facts=["F1: The door is blue."])
    create_episode(root / "b", "a", facts=["F1: The door is red. Replaces a:F1"])
    for workspace in (EXAMPLES / "inwe-village", WORKSPACES / "salt-ledger-1"):
        shutil.copytree(workspace, root / "samples" / workspace.name)
    for receipt in run_batch_with_pause(archive, root).receipts:
        assert single.export(receipt.workspace).status == receipt.status == "archived"
    assert read_derived_data(archive) == read_derived_data(single)
    assert not [*archive.home.staging.iterdir()]


def test_a_protection_that_arrives_before_the_commit_applies_to_what_a_worker_derived(archive, tmp_path):
    ledger = {"research/source-ledger.md": "- S1: The ladle rite\n  - Authority: open\n"}
    create_episode(tmp_path / "stories/tale", files=ledger, facts=[f"F1: They say {SECRET}."])
    keeper = create_workspace(tmp_path / "keeper", create_protected_source())
    (receipt,) = run_batch_with_pause(archive, tmp_path / "stories", lambda: archive.export(keeper)).receipts
    answers, deliveries = read_derived_data(archive)
    assert (receipt.status, archive.recall("heron"), "heron" in answers) == ("archived", [], False)
    assert b"ladle" not in deliveries["tale/story.md"]


def test_a_correction_applies_to_the_version_that_a_worker_derived(archive, tmp_path):
    tale = create_episode(tmp_path / "stories/tale", facts=["F1: The door is blue."])
    archive.export(tale)
    archive.correct("tale:F1", text="The door is green.", by="Ada")
    write_files(tale, {"notes.txt": "A note."})
    assert run_batch_with_pause(archive, tale).receipts[0].version == 2
    assert [fact.text for fact in archive.inherit("tale").facts] == ["The door is green."]


def test_copies_in_archives_are_not_taken_for_workspaces(tmp_path):
    """A home, a replica or a workspace's inputs below the root are not searched. Namesakes get their own ids."""
    root, home = tmp_path / "stories", tmp_path / "stories/home"
    create_workspace(create_workspace(root / "one/tale") / "inputs/older")
    create_workspace(root / "two/tale", {"chapters/chapter-01.md": "Another story.\n"})
    assert len({receipt["episode"] for receipt in run_json(home, "batch", root)}) == 2
    run_json(home, "replicate", root / "replica")
    assert [receipt["status"] for receipt in run_json(home, "batch", root, root / "one")] == ["unchanged"] * 2
    assert run_steward(home, "batch", root / "missing").returncode == 2
