"""An export from end to end, as outside tools and a user see it."""

import json
import os
import shutil
import threading

import bagit
import jsonschema
import pytest

import steward
from steward import BadInput, StewardError
from tests.generated import generated_files
from tests.support import (
    CLOSED,
    EXAMPLES,
    ROOT,
    create_workspace,
    get_finding_codes,
    run_json,
    run_steward,
    snapshot_directory,
    write_files,
)

SCHEMA = json.loads((ROOT / "schemas/episodic-memory.schema.json").read_bytes())
SMALLEST_MEMORY = {
    "schemaVersion": "episodic-memory.v1.0",
    "episode": {
        "sessionId": "sw-2026-05-19-001",
        "openedAt": "2026-05-19T13:00:00Z",
        "charter": {"purpose": "story.bible.from.brief", "protocols": ["wilson-3rs", "OCAP"]},
    },
    "provenance": {"sources": [], "consentDecisions": [], "authorityFlags": []},
    "continuity": {"promises": [], "facts": [], "contradictions": []},
}


@pytest.mark.parametrize("name", ["inwe-village", "salt-ledger-1", "dispatch-chronicle"])
def test_outside_readers_accept_the_bag(name, sample, home, archive):
    """bagit validates the bag, jsonschema the memory in it, and the workspace is in it byte for byte."""
    workspace = sample(name)
    before = snapshot_directory(workspace)
    receipt = run_json(home, "export", workspace)
    bag = home / "bags" / name / "v1"
    assert (receipt["status"], receipt["version"], receipt["aip"]) == ("archived", 1, str(bag))
    bagit.Bag(str(bag)).validate()
    assert steward.verify(bag).valid
    jsonschema.Draft7Validator(SCHEMA).validate(json.loads((bag / "data/episodic-memory.json").read_bytes()))
    jsonschema.Draft7Validator(SCHEMA).validate(archive.show(name).as_json())
    assert snapshot_directory(workspace) == before
    assert {n: data for n, (data, _) in snapshot_directory(bag / "data/workspace").items()} == {
        n: data for n, (data, _) in before.items()
    }
    assert home.stat().st_mode & 0o777 == 0o700


def test_the_schema_is_draft_7_and_tells_good_from_bad():
    """The smallest memory validates, and one with a score out of range or a missing layer does not."""
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    validator = jsonschema.Draft7Validator(SCHEMA)
    assert validator.is_valid(SMALLEST_MEMORY)
    assert not validator.is_valid({**SMALLEST_MEMORY, "evaluations": [{"scores": {"tension": 2}}]})
    assert not validator.is_valid({k: v for k, v in SMALLEST_MEMORY.items() if k != "continuity"})


def test_generated_files_have_not_drifted():
    """`make generate` would change nothing."""
    for name, text in generated_files().items():
        assert (ROOT / name).read_text(encoding="utf-8") == text, f"{name} is stale: run `make generate`"


def test_the_example_fills_every_layer_and_each_item_has_an_origin(archive):
    """Nothing is invented: every item points at a line of a file that exists."""
    memory = archive.extract(EXAMPLES / "inwe-village")
    assert [kind for kind, members in memory.group_by_kind().items() if not members] == ["flag"]
    assert memory.narrative.subtext.dynamics and memory.narrative.storytelling.moments
    for _, item in memory.items():
        assert 1 <= item.origin.line <= len((EXAMPLES / "inwe-village" / item.origin.file).read_text().splitlines())


def test_a_second_export_writes_nothing_and_an_edit_is_the_next_version(sample, home, archive):
    """Version 1 stays as it was, and the delivery follows the newest."""
    workspace = sample("inwe-village")
    archive.export(workspace)
    before = snapshot_directory(home)
    assert archive.export(workspace).status == "unchanged"
    assert snapshot_directory(home) == before
    first = snapshot_directory(home / "bags/inwe-village/v1")
    with (workspace / "chapters/chapter-03.md").open("a") as chapter:
        chapter.write("\nAnd then it snowed.\n")
    assert archive.export(workspace).version == 2
    assert snapshot_directory(home / "bags/inwe-village/v1") == first
    assert "And then it snowed." in (home / "deliveries/inwe-village/story.md").read_text()
    assert b"wasRevisionOf" in (home / "bags/inwe-village/v2/data/provenance.ttl").read_bytes()


def test_missing_derived_files_are_remade_and_a_lost_bag_is_archived_again(tmp_path, home, archive):
    """An export says "unchanged" only while the bag is there and whole."""
    workspace = create_workspace(tmp_path / "tale")
    archive.export(workspace)
    story = home / "deliveries/tale/story.md"
    delivered = story.read_bytes()
    story.unlink()
    (home / "index.sqlite").unlink()
    assert (archive.export(workspace).status, story.read_bytes()) == ("unchanged", delivered)
    (home / "bags/tale/v1/data/workspace/state.md").write_text("rot")
    assert archive.export(workspace).version == 2
    shutil.rmtree(home / "bags/tale/v2")
    assert archive.export(workspace).version == 3


def test_check_and_extract_write_nothing(sample, home, archive):
    """Not a home where there is none, and not an index where that is missing."""
    workspace = sample("inwe-village")
    assert run_json(home, "check", workspace)["status"] == "ready"
    run_json(home, "extract", workspace)
    assert not home.exists()
    archive.export(workspace)
    for _ in range(2):
        before = snapshot_directory(home)
        assert archive.check(EXAMPLES / "inwe-flood").world == "inwe"
        assert snapshot_directory(home) == before
        (home / "index.sqlite").unlink(missing_ok=True)


def test_a_blocked_export_lists_every_blocker_and_writes_no_bag(home):
    """It exits 3, with a file and line for each."""
    receipt = run_json(home, "export", EXAMPLES / "inwe-blocked", status=3)
    blockers = [f for f in receipt["findings"] if f["severity"] == "blocker"]
    assert sorted(f["file"] for f in blockers) == ["chapters/chapter-01.md", "protocol-notes.md"]
    assert all(f["line"] > 1 for f in blockers)
    assert not (home / "bags").exists() and not (home / "journal.jsonl").exists()


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        (None, "does not exist"),
        ({}, "is empty"),
        ({"photo.png": b"x"}, "has no story text or story notes"),
        ({"book/state.md": CLOSED}, "/book"),
        ({"state.md": CLOSED, "story-bible.md": "# Bible\ncafé".encode("latin-1")}, "story-bible.md:2 is not UTF-8"),
        ({"state.md": CLOSED.encode("utf-16")}, "state.md:1 is not UTF-8"),
        ({"state.md": CLOSED, "steward.toml": "[vocabulary"}, "not valid TOML"),
        ({"state.md": "".join("  " * depth + "- x\n" for depth in range(200))}, "nested more than 64"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(files, expected_message, tmp_path, home):
    """The line names the cause, with no traceback."""
    directory = tmp_path / "directory"
    if files is not None:
        directory.mkdir()
        write_files(directory, files)
    process = run_steward(home, "export", directory)
    assert (process.returncode, len(process.stderr.splitlines())) == (2, 1)
    assert expected_message in process.stderr


def test_a_record_file_past_the_limit_is_refused(tmp_path, archive):
    """It is refused by its size, before it is read."""
    workspace = create_workspace(tmp_path / "tale", {"continuity-ledger.md": ""})
    os.truncate(workspace / "continuity-ledger.md", 33 << 20)
    with pytest.raises(BadInput, match="32 MB"):
        archive.export(workspace)


def test_names_and_output_are_utf8_in_any_locale(tmp_path, home):
    """An ASCII locale changes nothing."""
    workspace = create_workspace(tmp_path / "récit", {"session-charter.md": "# Charte : L’été à Inwé\n"})
    receipt = run_json(home, "export", workspace, env={"LC_ALL": "C", "PYTHONIOENCODING": "ascii"})
    assert (receipt["episode"], receipt["title"]) == ("récit", "L’été à Inwé")


def test_a_workspace_that_keeps_changing_is_not_archived(tmp_path, home, archive):
    """An export never mixes two states: it starts again, and then fails."""
    workspace = create_workspace(tmp_path / "tale", {"audio.wav": os.urandom(8 << 20)})
    stop = threading.Event()

    def keep_writing():
        with (workspace / "chapters/chapter-01.md").open("a") as chapter:
            while not stop.wait(0.0005):
                chapter.write("more ")
                chapter.flush()

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        with pytest.raises(StewardError, match="keeps changing"):
            archive.export(workspace)
    finally:
        stop.set()
        writer.join()
    assert not (home / "bags").exists() and not list((home / "staging").iterdir())


def test_a_session_with_no_story_is_archived_without_a_delivery(tmp_path, archive):
    """It has no narrative layer either."""
    workspace = write_files(tmp_path / "bible", {"state.md": CLOSED, "story-bible.md": "## Rules\n\n- Salt keeps.\n"})
    receipt = archive.export(workspace)
    assert (receipt.status, receipt.dip, archive.show("bible").narrative) == ("archived", None, None)
    assert "no-date" in get_finding_codes(receipt.findings, "note")


def test_an_id_and_a_world_given_once_hold(tmp_path, archive):
    """A later export without them, as a hook makes, undoes neither, even after the directory has moved."""
    workspace = create_workspace(tmp_path / "tale")
    archive.export(workspace, id="book-one", world="Far Shore")
    assert archive.export(workspace).status == "unchanged"
    (tmp_path / "shelf").mkdir()
    moved = write_files(workspace.rename(tmp_path / "shelf/tale"), {"notes.txt": "new"})
    receipt = archive.export(moved)
    assert (receipt.episode, receipt.version, receipt.world) == ("book-one", 2, "Far Shore")


def test_a_stated_session_id_names_the_episode(tmp_path, archive):
    """And a directory that is used again for another session gives another episode."""
    workspace = create_workspace(tmp_path / "tale", {"session-charter.md": "- **Session ID:** `sw-1`\n"})
    assert archive.export(workspace).episode == "sw-1"
    write_files(workspace, {"session-charter.md": "- Session ID: sw-2\n"})
    assert (archive.export(workspace).episode, archive.status().episode_count) == ("sw-2", 2)


def test_an_unrelated_workspace_with_the_same_name_gets_its_own_id(tmp_path, archive):
    """It never becomes a version of the other, and keeps its id."""
    archive.export(create_workspace(tmp_path / "a/tale"))
    other = create_workspace(tmp_path / "b/tale", {"chapters/chapter-01.md": "Something else entirely.\n"})
    receipt = archive.export(other)
    assert receipt.episode.startswith("tale-") and receipt.version == 1
    assert archive.export(write_files(other, {"notes.txt": "x"})).episode == receipt.episode


def test_a_changed_copy_beside_its_original_is_ambiguous(tmp_path, archive):
    """An exact copy is unchanged. A changed one needs --id, which then holds."""
    original = create_workspace(tmp_path / "a/tale")
    archive.export(original)
    copy = shutil.copytree(original, tmp_path / "b/tale")
    assert archive.export(copy).status == "unchanged"
    with pytest.raises(BadInput, match="--id tale"):
        archive.export(write_files(copy, {"notes.txt": "x"}))
    assert archive.export(copy, id="tale").version == 2
    assert archive.export(copy).status == "unchanged"


def test_a_home_can_be_moved(tmp_path, home, archive):
    """Nothing in it depends on where it stands."""
    workspace = create_workspace(tmp_path / "tale")
    archive.export(workspace)
    receipt = steward.export(workspace, home=home.rename(tmp_path / "elsewhere"))
    assert (receipt.status, receipt.aip) == ("unchanged", str(tmp_path / "elsewhere/bags/tale/v1"))


def test_a_renamed_folder_stays_its_episode(tmp_path, archive):
    """Its next edit is the next version."""
    archive.export(create_workspace(tmp_path / "tale"))
    renamed = (tmp_path / "tale").rename(tmp_path / "better-name")
    assert archive.export(renamed).status == "unchanged"
    receipt = archive.export(write_files(renamed, {"chapters/chapter-01.md": "All new.\n"}))
    assert (receipt.episode, receipt.version) == ("tale", 2)
