"""Audit and repair."""

import hashlib
import shutil

import pytest

from steward import Damage
from tests.integration.preservation.conftest import list_faults
from tests.support import (
    SECRET,
    create_workspace,
    get_finding_codes,
    read_bag_files,
    run_json,
    run_steward,
    snapshot_directory,
    write_files,
)


def forge_bag(bag):
    """Edit a file together with both manifests."""
    chapter, manifest = bag / "data/README.txt", bag / "manifest-sha256.txt"

    def rewrite_file(path, content, listing):
        old, new = (hashlib.sha256(data).hexdigest().encode() for data in (path.read_bytes(), content))
        path.write_bytes(content)
        return listing.read_bytes().replace(old, new)

    tags = bag / "tagmanifest-sha256.txt"
    tags.write_bytes(rewrite_file(manifest, rewrite_file(chapter, chapter.read_bytes().swapcase(), manifest), tags))


def test_a_valid_archive_passes_and_the_result_is_recorded(populated_archive, home):
    """`status` gives the last audit."""
    assert run_json(home, "audit")["ok"]
    assert populated_archive.status().last_audit["ok"]


def test_every_kind_of_damage_is_named_and_repaired(populated_archive, home, replica):
    """Changed, forged, missing and stray things are all in one report, and repair deletes none of them."""
    assert populated_archive.replicate(**replica[0]).sent == 3
    before = read_bag_files(home)
    write_files(
        home / "bags", {"tale/v1/data/workspace/state.md": "corrupt", "tale/v1/data/x": "stray", "lost/note": "n"}
    )
    forge_bag(home / "bags/tale/v2")
    shutil.rmtree(home / "bags/other")
    assert set(list_faults(populated_archive.audit())) >= {
        ("changed", "bags/tale/v1/data/workspace/state.md"),
        ("unexpected", "bags/tale/v1/data/x"),
        ("altered", "bags/tale/v2/tagmanifest-sha256.txt"),
        ("missing-bag", "bags/other/v1"),
        ("unlisted", "bags/lost/note"),
    }
    assert run_steward(home, "audit").returncode == 1
    assert populated_archive.audit(repair=True).ok
    assert read_bag_files(home) == before
    assert {b"corrupt", b"stray", b"n"} <= {content for content, _ in snapshot_directory(home / "set-aside").values()}
    assert populated_archive.recall("kettle")


JOURNAL_EDITS = {
    "first line": lambda lines: [lines[0].replace(b'"version": 1', b'"version": 1 '), *lines[1:]],
    "last line": lambda lines: [*lines[:-1], lines[-1].replace(b'"actor": "', b'"actor": "x')],
    "line removed": lambda lines: [lines[0], *lines[2:]],
    "end cut off": lambda lines: lines[:-1],
    "garbled": lambda lines: [lines[0], b"\xff\x00\n", *lines[2:]],
    "emptied": lambda lines: [],
}


@pytest.mark.parametrize("edit", JOURNAL_EDITS)
@pytest.mark.parametrize("replicated", [True, False])
def test_an_edit_of_the_journal_is_detected_and_repaired(populated_archive, home, tmp_path, edit, replicated):
    """A replica gives the very lines back. Without one, the bags are listed again, and the report says so."""
    if replicated:
        populated_archive.replicate(tmp_path / "replica")
    journal, before = home / "journal.jsonl", (home / "journal.jsonl").read_bytes()
    journal.write_bytes(b"".join(JOURNAL_EDITS[edit](before.splitlines(keepends=True))))
    assert ("journal", "journal.jsonl") in list_faults(populated_archive.audit())
    report = populated_archive.audit(repair=True)
    assert report.ok
    assert populated_archive.status().version_count == 3
    assert journal.read_bytes().startswith(before) or "journal-gap" in get_finding_codes(report.findings, "warning")
    assert journal.read_bytes().startswith(before) or not replicated


def test_a_journal_rolled_back_with_its_head_is_detected_by_the_replica(populated_archive, home, tmp_path):
    """The stale home may not overwrite the replica either."""
    old = {name: (home / name).read_bytes() for name in ("journal.jsonl", "journal.head", "journal.head.sig")}
    populated_archive.export(create_workspace(tmp_path / "later"))
    populated_archive.replicate(tmp_path / "replica")
    shutil.rmtree(write_files(home, old) / "bags/later")
    assert list_faults(populated_archive.audit()) == [("replica-head", "journal.jsonl")]
    with pytest.raises(Damage, match="left alone"):
        populated_archive.replicate(tmp_path / "replica")
    assert populated_archive.audit(repair=True).ok
    assert populated_archive.status().episode_count == 3


def test_a_journal_that_an_editor_saved_loses_no_line(populated_archive, home):
    """Not even one that no replica has."""
    populated_archive.audit()
    before = (home / "journal.jsonl").read_bytes()
    write_files(home, {"journal.jsonl": b"\xef\xbb\xbf" + before.replace(b"\n", b"\r\n")})
    report = populated_archive.audit(repair=True)
    assert (report.ok, report.findings) == (True, [])
    assert (home / "journal.jsonl").read_bytes().startswith(before)


def test_a_lost_journal_does_not_look_like_an_empty_archive(populated_archive, home, tmp_path):
    """Its protections must not lapse."""
    quoting = create_workspace(tmp_path / "quoting", {"chapters/chapter-01.md": SECRET})
    write_files(home, {"journal.jsonl": None})
    for attempt in (populated_archive.status, lambda: populated_archive.export(quoting, world="tale")):
        with pytest.raises(Damage, match="audit --repair"):
            attempt()
    write_files(home, {"journal.jsonl": ""})
    assert get_finding_codes(populated_archive.status().findings, "blocker") == ["journal"]
    assert get_finding_codes(populated_archive.export(quoting, world="tale").findings, "blocker") == ["quotation"]
