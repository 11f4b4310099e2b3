"""Withdrawal from the home and the replicas."""

import json
import shutil

from steward import Archive
from tests.integration.preservation.conftest import STORY, list_faults, read_all_bytes
from tests.support import (
    SECRET,
    create_sequel_charter,
    create_workspace,
    get_finding_codes,
    run_json,
    snapshot_directory,
    write_files,
)


def test_withdrawal_removes_the_text_everywhere(populated_archive, home, tmp_path, replica):
    """From every version, delivery, set-aside file, replica and the index. A preview changes nothing."""
    populated_archive.replicate(**replica[0])
    write_files(home / "bags", {"tale/v1/data/README.txt": "corrupt"})
    shutil.copytree(home / "bags/tale", home / "bags/tale copy")
    assert populated_archive.audit(repair=True).ok
    populated_archive.pack("tale", tmp_path / "tale.zip", protected=True)
    populated_archive.status()
    before = snapshot_directory(home)
    preview = run_json(home, "withdraw", "tale", "--by", "Ada", "--reason", "The teller asked.")
    assert (preview["done"], snapshot_directory(home)) == (False, before)
    assert [copy["kind"] for copy in preview["out_of_reach"]] == ["workspace", "bundle"]
    assert b"zinnwaldite" in replica[1]()

    assert (
        populated_archive.withdraw("tale", by="Ada", reason="The teller asked.", yes=True).removed == preview["removed"]
    )
    for stored in (read_all_bytes(home), replica[1]()):
        assert not [word for word in (b"waldite", b"arguerite", b"heron") if word in stored]
    assert b"teller asked" not in (home / "journal.jsonl").read_bytes()
    assert json.loads((home / "tombstones/tale.json").read_bytes())["reason"] == "The teller asked."
    assert populated_archive.audit(repair=True).ok
    assert populated_archive.batch(tmp_path / "tale").receipts == []
    restored = Archive(tmp_path / "restored")
    assert restored.restore(replica[0]["url"]).episode_count == 1
    assert restored.audit().ok
    sequel = create_workspace(tmp_path / "sequel", {**create_sequel_charter("tale"), "chapters/chapter-01.md": SECRET})
    for target_archive in (populated_archive, restored):
        assert get_finding_codes(target_archive.export(sequel).findings, "blocker") == ["quotation"]
        assert get_finding_codes(target_archive.export(tmp_path / "tale").findings, "blocker") == ["withdrawn"]


def test_withdrawal_names_what_it_cannot_reach(populated_archive, tmp_path):
    """A dependent episode and an offline replica are named, and the replica is purged at the next contact."""
    briefing = populated_archive.inherit("tale").markdown()
    populated_archive.export(
        create_workspace(tmp_path / "heir", {**create_sequel_charter("tale"), "inputs/world.md": briefing})
    )
    populated_archive.export(create_workspace(tmp_path / "cousin", create_sequel_charter("tale")))
    populated_archive.replicate(tmp_path / "drive")
    (tmp_path / "drive").rename(tmp_path / "disconnected")
    result = populated_archive.withdraw("tale", by="Ada", reason="Asked.", yes=True)
    assert [(c.kind, c.where) for c in result.out_of_reach[1:]] == [
        ("episode", "heir"),
        ("replica", f"{tmp_path}/drive"),
    ]
    (tmp_path / "disconnected").rename(tmp_path / "drive")
    assert populated_archive.audit().ok
    assert not (tmp_path / "drive/bags/tale").exists()


def test_a_withdrawn_story_is_known_after_a_move_and_an_edit(populated_archive, tmp_path):
    """A batch passes it over. A person can export it under a new id."""
    populated_archive.withdraw("tale", by="Ada", reason="Asked.", yes=True)
    moved = (tmp_path / "tale").rename(tmp_path / "tale-old")
    write_files(moved, {"chapters/chapter-01.md": f"# One\n\n{STORY}. Then it rained on the harbour all night.\n"})
    assert populated_archive.batch(moved).withdrawn == [str(moved)]
    assert populated_archive.export(moved, id="given-again").status == "archived"


def test_a_lost_tombstone_is_named_and_comes_back_from_a_replica(populated_archive, home, tmp_path):
    """Byte for byte."""
    populated_archive.replicate(tmp_path / "replica")
    populated_archive.withdraw("tale", by="Ada", reason="Asked.", yes=True)
    before = (home / "tombstones/tale.json").read_bytes()
    write_files(home, {"tombstones/tale.json": None})
    assert list_faults(populated_archive.audit()) == [("tombstone", "tombstones/tale.json")]
    assert populated_archive.audit(repair=True).ok
    assert (home / "tombstones/tale.json").read_bytes() == before
