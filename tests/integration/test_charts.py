"""Chart memories: what a world becomes, what a shared file keeps, and how any file is read."""

import json
import os
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from steward import Archive, BadInput
from steward.integrations.chart_file import update_chart_file
from tests.chart_fixtures import create_chart, create_entity, to_jsonl
from tests.support import (
    EXAMPLES,
    SECRET,
    create_protected_source,
    create_workspace,
    get_finding_codes,
    run_json,
    run_steward,
    snapshot_directory,
    write_files,
)

CHARTER, COMMISSIONS, BEATS = "session-charter.md", "followup-commissions.md", "beat-map.md"


def read_records(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def map_text_to_name(file):
    return {r["observations"][0]: r["name"] for r in read_records(file) if r["type"] == "entity"}


def withdraw_episode(archive, episode):
    archive.withdraw(episode, by="Ona", reason="Asked.", yes=True)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "memory.jsonl"


@pytest.fixture
def tale(tmp_path, archive):
    files = {COMMISSIONS: "- FC1: Draw the map.\n- FC2: Write the winter.\n", BEATS: "- B1: Fog lifts.\n- B2: Rain.\n"}
    workspace = create_workspace(tmp_path / "tale", files)
    archive.export(workspace)
    return workspace


def test_a_lineage_is_one_family_and_one_thread(home, archive, file):
    """The sequel hangs from the step that it took up, and nothing has a date or score that nobody stated."""
    for name in ("inwe-flood", "inwe-village"):
        archive.export(EXAMPLES / name)
    result = run_json(home, "charts", "INWE", "--to", file)
    assert (result["file"], result["sent"]) == (str(file), False)
    memory = archive.read_charts(file)
    ((village, flood),), (thread,) = [family.charts for family in memory.families], memory.threads
    assert memory.conforms and not memory.findings and len(thread.beats) == 10
    assert flood.desired_outcome == "Bring the river back to Inwe and see what holds."
    assert flood.current_reality.startswith("Closed on 2026-09-18")
    assert (flood.parent, flood.parent_step, flood.level) == (village.id, f"{village.id}_action_1", 1)
    assert [step.complete for step in village.steps] == [True, False, False]
    assert all(int(re.fullmatch(r"chart_(\d+)", c.id)[1]) < 2**53 for c in (village, flood))
    assert "dueDate" not in file.read_text() and not re.search(r'"score":\d', file.read_text())
    output = run_steward(home, "charts", "--read", file).stdout
    assert "[x] Write the sequel" in output and "Thread: 10 beats" in output and "Conforms: 1 family" in output


def test_a_step_is_complete_once_acknowledged(tale, archive, file):
    """A claim is not enough, and the chart is resolved when its last step is."""
    archive.claim("tale:FC1", by="Ona")
    archive.acknowledge("tale:FC2")
    archive.charts("tale", file)
    assert [step.complete for step in archive.read_charts(file).families[0].charts[0].steps] == [False, True]
    assert read_records(file)[0]["metadata"]["status"] == "active"
    archive.acknowledge("tale:FC1")
    archive.charts("tale", file)
    assert read_records(file)[0]["metadata"]["status"] == "resolved"


@pytest.mark.parametrize("provisional", [False, True])
def test_finished_sequel_without_a_commission_is_a_complete_step(provisional, tale, tmp_path, archive, file):
    """coaia-narrative reads `completionStatus` of a child chart or its outcome. The sequel's own steps may be open."""
    files = {CHARTER: "- Parent episode: tale\n", COMMISSIONS: "- FC1: Sing.\n"}
    archive.export(create_workspace(tmp_path / "two", files), provisional=provisional)
    archive.charts("tale", file)
    entities = {record.get("name"): record["metadata"] for record in read_records(file)}
    _, child = archive.read_charts(file).families[0].charts
    statuses = {entities[f"{child.id}_{suffix}"]["completionStatus"] for suffix in ("chart", "desired_outcome")}
    assert statuses == {not provisional}


def test_ids_outlast_a_new_version_a_rebuild_and_a_copy_of_the_home(tale, tmp_path, home, archive, file):
    """Adding and removing steps and beats renames no other, and a run with nothing new does not write."""
    archive.charts("tale", file)
    first = map_text_to_name(file)
    write_files(tale, {COMMISSIONS: "- FC3: Sing.\n- FC2: Write the winter.\n", BEATS: "- B0: Dawn.\n- B2: Rain.\n"})
    archive.export(tale)
    archive.charts("tale", file)
    second = map_text_to_name(file)
    assert all(first[text] == second[text] for text in ("A Small Tale", "Write the winter.", "Rain."))
    assert "Draw the map." not in second and {second["Sing."], second["Dawn."]}.isdisjoint(first.values())
    before = file.read_bytes(), file.stat().st_mtime_ns
    copy = Archive(shutil.copytree(home, tmp_path / "copy"))
    copy.rebuild()
    assert not copy.charts("tale", file).changed
    assert (file.read_bytes(), file.stat().st_mtime_ns) == before


def test_other_writers_records_keep_every_byte(tale, archive, file, tmp_path):
    """Odd spacing, old beats and a link to our chart all stay. So do the file's mode and a link to it."""
    foreign_lines = (
        to_jsonl(create_chart("chart_7")) + b'\n {"type" : "narrative_beat","name":"caf\\u00e9\xe2\x80\xa8","n":1.10}\r'
    )
    file.write_bytes(foreign_lines)
    file.chmod(0o640)
    (link := tmp_path / "link.jsonl").symlink_to(file)
    archive.charts("tale", link)
    added = to_jsonl(create_chart("chart_8", parentChart=archive.read_charts(file).families[1].root))
    file.write_bytes(file.read_bytes() + added)
    archive.acknowledge("tale:FC1")
    assert archive.charts("tale", link).changed
    assert file.read_bytes().startswith(foreign_lines + b"\n") and file.read_bytes().endswith(added)
    assert link.is_symlink() and file.stat().st_mode & 0o777 == 0o640


def test_a_file_that_upstream_saved_again_is_left_alone(tale, archive, file):
    """It reorders and respaces our records, which changes nothing that they say."""
    archive.charts("tale", file)
    file.write_bytes(to_jsonl(reversed(read_records(file))).rstrip())
    assert not archive.charts("tale", file).changed


def test_a_name_that_another_writer_took_is_not_overwritten(tale, archive, file):
    """The file is refused instead."""
    archive.charts("tale", file)
    file.write_bytes(foreign_lines := to_jsonl([create_entity(map_text_to_name(file)["Draw the map."], "action_step")]))
    with pytest.raises(BadInput, match="another writer's"):
        archive.charts("tale", file)
    assert file.read_bytes() == foreign_lines


def test_a_change_during_the_merge_starts_it_again(tale, archive, file):
    """Another program saves the file after it was read, and loses nothing."""
    archive.charts("tale", file)
    foreign_lines = to_jsonl(create_chart("chart_7"))

    def write_concurrently(world, episode):
        if foreign_lines not in file.read_bytes():
            file.write_bytes(file.read_bytes() + foreign_lines)
        return True

    update_chart_file(file, [], write_concurrently)
    assert file.read_bytes() == foreign_lines and not list(file.parent.glob(".*"))


def test_worlds_share_a_file_even_when_written_at_once(tmp_path, archive, file):
    """None replaces another's records."""
    worlds = [archive.export(create_workspace(tmp_path / name)).world for name in "abcd"]
    start = threading.Barrier(len(worlds))
    with ThreadPoolExecutor(len(worlds)) as pool:
        list(pool.map(lambda world: (start.wait(), archive.charts(world, file)), worlds))
    assert len(archive.read_charts(file).families) == 4


def test_a_sequel_that_joins_its_parents_world_is_charted_once(tmp_path, archive, file):
    """Its records under the world's former name are replaced."""
    archive.export(create_workspace(tmp_path / "two", {CHARTER: "- Parent episode: one\n- Opened: 2026-03-01\n"}))
    archive.charts("two", file)
    archive.export(create_workspace(tmp_path / "one"))
    archive.charts("one", file)
    memory = archive.read_charts(file)
    assert [len(family.charts) for family in memory.families] == [2] and not memory.findings


def test_a_withdrawn_episode_leaves_the_file(tmp_path, archive, file):
    """Whichever world is written next, and even if it was its world's last. Its family holds together."""
    for name, parent in (("one", ""), ("two", "one"), ("three", "two"), ("apart", ""), ("alone", "")):
        charter = f"- Title: Of {name}\n- Opened: 2026-03-01\n" + (f"- Parent episode: {parent}\n" if parent else "")
        archive.charts(archive.export(create_workspace(tmp_path / name, {CHARTER: charter})).world, file)
    withdraw_episode(archive, "two")
    withdraw_episode(archive, "apart")
    archive.charts("one", file)
    assert "Of apart" not in file.read_text()
    withdraw_episode(archive, "alone")
    archive.charts("alone", file)
    memory = archive.read_charts(file)
    assert [[c.desired_outcome for c in family.charts] for family in memory.families] == [["Of one", "Of three"]]
    assert not memory.findings


def test_protected_wording_leaves_no_trace_in_a_chart(tmp_path, archive, file):
    """Not even a placeholder, and not when only a later episode says that it is protected."""
    files = {
        CHARTER: f"- Title: Ladles\n- Purpose: Show {SECRET}\n- Current reality: We know {SECRET}\n",
        COMMISSIONS: f"- FC1: Stage {SECRET}\n- FC2: Draw the map.\n",
        BEATS: f"- B1: She hears {SECRET}\n- B2: Rain.\n",
    }
    archive.export(create_workspace(tmp_path / "one", files))
    archive.charts("one", file)
    assert file.read_text().count(SECRET) >= 4
    archive.export(
        create_workspace(tmp_path / "two", {CHARTER: "- Commission: one:FC1\n", **create_protected_source()})
    )
    result = archive.charts("one", file)
    assert not re.search("heron|withheld", file.read_text()) and "Draw the map." in file.read_text()
    assert get_finding_codes(result.findings, "note") == ["not-charted"]
    assert [len(family.charts) for family in archive.read_charts(file).families] == [2]


DAMAGED_LINES = {
    "torn": b'{"type":"entity","na',
    "mark": b'\xef\xbb\xbf{"type":"entity","name":"a"}',
    "nan": b'{"type":"entity","name":"a","n":NaN}',
    "type": b'{"type":["log"]}',
    "list": b"[]",
    "name": b'{"type":"entity","name":7}',
    "relation": b'{"type":"relation","from":"a","to":"b"}',
    "bytes": b'{"type":"entity","name":"\xff"}',
    "deep": b"[" * 100_000,
}


def test_a_damaged_line_is_named_and_its_file_is_left_untouched(tale, home, archive, file):
    """Writing refuses the file, and reading names each such line and still shows the rest."""
    for line in DAMAGED_LINES.values():
        file.write_bytes(before := to_jsonl(create_chart("chart_7")) + line)
        with pytest.raises(BadInput, match="Line 7 "):
            archive.charts("tale", file)
        assert file.read_bytes() == before
    file.write_bytes(to_jsonl(create_chart("chart_7")) + b"\n".join(DAMAGED_LINES.values()))
    memory = run_json(home, "charts", "--read", file, status=1)
    assert [found["line"] for found in memory["findings"]] == list(range(7, 7 + len(DAMAGED_LINES)))
    assert not memory["conforms"] and len(memory["families"]) == 1


def test_bad_requests_are_refused_and_write_nothing(tale, tmp_path, home, archive, file):
    """No world, no file, a directory, a pipe, a path in a bag, or options that do not go together."""
    os.mkfifo(pipe := tmp_path / "pipe")
    before = snapshot_directory(tmp_path)
    for world, to in (("nowhere", file), ("tale", tale), ("tale", pipe), ("tale", home / "bags/tale/v1/new")):
        with pytest.raises(BadInput):
            archive.charts(world, to)
    with pytest.raises(BadInput, match="does not exist"):
        archive.read_charts(file)
    assert (
        run_steward(home, "charts", "tale").returncode
        == run_steward(home, "charts", "--read", file, "--send").returncode
        == 2
    )
    assert snapshot_directory(tmp_path) == before
