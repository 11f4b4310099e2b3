"""Which episode a workspace is a version of, and the gate against losing an episode's content."""

import shutil

import pytest

from tests.support import EXAMPLES, create_workspace, get_finding_codes, write_files

CHAPTER = "chapters/chapter-01.md"
OTHER_STORY = {
    "session-charter.md": "# Session Charter: The Night Ferry\n\n- Opened: 2026-09-09\n",
    CHAPTER: "# Crossing\n\nNobody on the night ferry would admit to having seen the engineer go ashore.\n",
}


@pytest.fixture
def village(sample, archive):
    workspace = sample("inwe-village")
    archive.export(workspace)
    return workspace


@pytest.mark.parametrize(
    "files",
    [
        {CHAPTER: ""},
        {CHAPTER: "# Chapter 1\r\n\r\n"},
        {CHAPTER: "# Chapter 1\n\nTODO\n"},
        {"continuity-ledger.md": ""},
        {"continuity-ledger.md": None},
        {f"chapters/chapter-0{number}.md": "Lost.\n" for number in (1, 2, 3)},
    ],
)
def test_lost_content_blocks_even_a_provisional_export(files, village, home, archive):
    story = (home / "deliveries/inwe-village/story.md").read_bytes()
    receipt = archive.export(write_files(village, files), provisional=True)
    assert "content-loss" in get_finding_codes(receipt.findings, "blocker")
    assert (home / "deliveries/inwe-village/story.md").read_bytes() == story


def test_a_workspace_with_only_its_state_left_blocks(tmp_path, archive):
    archive.export(workspace := create_workspace(tmp_path / "tale"))
    write_files(workspace, dict.fromkeys([CHAPTER, "session-charter.md", "artefact-index.md"]))
    assert get_finding_codes(archive.export(workspace).findings, "blocker") == ["content-loss"]


def test_a_release_accepts_the_loss_once(village, archive):
    blocker = archive.check(write_files(village, {"continuity-ledger.md": ""})).findings[0]
    assert archive.export(village, release=[blocker.id], by="Ona").version == 2
    assert archive.export(village).status == "unchanged"
    assert archive.export(write_files(village, {CHAPTER: ""})).status == "blocked"


def test_shortening_one_chapter_does_not_block(village, archive):
    assert archive.export(write_files(village, {CHAPTER: (village / CHAPTER).read_text()[:600]})).version == 2


def test_each_unrelated_story_in_a_reused_directory_is_a_new_episode(tmp_path, home, archive):
    workspace = create_workspace(tmp_path / "draft")
    third = {"session-charter.md": "# Session Charter: Salt\n", CHAPTER: "# Salt\n\nThe pans dried early that year.\n"}
    receipts = [archive.export(write_files(workspace, files)) for files in ({}, OTHER_STORY, third)]
    assert len({receipt.episode for receipt in receipts}) == 3
    assert "kettle" in (home / "deliveries/draft/story.md").read_text()
    assert archive.export(workspace).status == "unchanged"


def test_a_retitled_story_stays_one_episode(tmp_path, archive):
    archive.export(workspace := create_workspace(tmp_path / "tale", OTHER_STORY))
    assert archive.export(write_files(workspace, {"session-charter.md": "# Session Charter: Ashore\n"})).version == 2


@pytest.mark.parametrize(
    "charter", [OTHER_STORY["session-charter.md"], "# Session Charter: Ashore\n\n- Opened: 2026-09-09\n"]
)
def test_a_renamed_directory_with_every_chapter_edited_is_the_next_version(charter, tmp_path, archive):
    archive.export(create_workspace(tmp_path / "ferry", OTHER_STORY))
    renamed = (tmp_path / "ferry").rename(tmp_path / "final")
    files = {CHAPTER: OTHER_STORY[CHAPTER] + "\nThe tide turned.\n", "session-charter.md": charter}
    receipt = archive.export(write_files(renamed, files))
    assert (receipt.episode, receipt.version) == ("ferry", 2)


def test_a_sequel_that_repeats_its_moved_parent_is_a_new_episode(tmp_path, archive):
    archive.export(create_workspace(tmp_path / "ferry", OTHER_STORY))
    sequel = (tmp_path / "ferry").rename(tmp_path / "sequel")
    write_files(sequel, {"session-charter.md": OTHER_STORY["session-charter.md"] + "- Parent episode: ferry\n"})
    assert archive.export(sequel).episode == "sequel"


def test_another_story_with_the_same_title_is_a_new_episode(tmp_path, archive):
    archive.export(create_workspace(tmp_path / "ferry", OTHER_STORY))
    shutil.rmtree(tmp_path / "ferry")
    chapter = (EXAMPLES / "inwe-flood" / CHAPTER).read_text()
    assert archive.export(create_workspace(tmp_path / "other", {**OTHER_STORY, CHAPTER: chapter})).episode == "other"
