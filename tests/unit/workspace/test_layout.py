import pytest

from steward.model.errors import BadInput
from tests.support import CLOSED
from tests.unit.workspace.projects import (
    NOTES,
    create_chapters,
    create_prose,
    list_findings,
    list_manuscript,
    open_project,
)

ONE, TWO = "chapters/chapter-01.md", "chapters/chapter-02.md"
CHAPTERS = create_chapters(ONE, TWO)
CARD = "# Chapter 3\n\n## Purpose\n\n- Reveal the thief\n\n## Key scenes\n\n- The market\n\n## Hook\n\n- A knock\n"

# The story files, and other prose that must not be delivered.
LAYOUTS = {
    "parts": (["manuscript/part-one/ch01.md", "manuscript/part-two/ch02.md"], ["translations/nl/part-1/ch01.md"]),
    "top level": (["Prologue.md", "Chapter One.md", "Chapter Two.md"], ["synopsis.md"]),
    "vault": (["Book 1/01 Drafts/Scenes/01 - Ice.md"], ["Book 1/07 Templates/Scene 1.md", ".trash/02 - Old.md"]),
    "unknown directory": (["tides/01-ebb.md", "tides/02-flood.md"], ["summaries/01-ebb.md", "outline/chapter-1.md"]),
    "later version": (["manuscript-v2/chapter-1.md"], ["manuscript/chapter-1.md", "docs/_chapters/chapter-1.md"]),
    "finished beside drafts": (
        ["book-one/chapter-1.md"],
        ["book-one/drafts/chapter-1-a.md", "book-one/drafts/chapter-1-b.md"],
    ),
    "translation suffix": (["chapters/01.md"], ["chapters_en/01.md", "archive/chapters/01.md"]),
    "prologue beside chapters": (
        ["book/prologue.md", "book/chapters/01.md", "book/chapters/02.md"],
        ["book/chapter-01.md"],
    ),
    "directory for each chapter": (["chapter-1/index.md", "chapter-2/README.md"], []),
    "single file": (["The Long Tide.md"], []),
    "Chinese": (["正文/第一卷/第一章.md", "正文/第二卷/第二章.md"], ["大纲/第一章.md"]),
    "German": (["Kapitel/Erstes Kapitel.md", "Kapitel/Zweites Kapitel.md"], ["Archiv/Erstes Kapitel.md"]),
    "parts named with role words": (
        ["novel/act-1-setup/ch1.md", "novel/Part 2 - The Archive/ch2.md", "novel/part-3-world/ch3.md"],
        [],
    ),
    "scenes of one chapter": (["novel/ch1-arrival.md", "novel/ch1-something-new.md"], []),
    "version directories": (["v2/ch1.md"], ["v1/ch1.md"]),
    "drafts below the chapters": (["chapters/01.md", "chapters/02.md"], ["chapters/first-draft/01.md"]),
    "titles that are role words": (["novel/01-the-plan.md", "novel/02-old-friends.md", "novel/03-summary.md"], []),
}


@pytest.mark.parametrize(("story", "others"), LAYOUTS.values(), ids=LAYOUTS)
def test_story_directory_is_inferred(story, others, tmp_path):
    assert list_manuscript(open_project(tmp_path, create_chapters(*story, *others) | {"characters.md": NOTES})) == story


@pytest.mark.parametrize(
    ("path", "text", "role"),
    [
        ("bible/cast.md", NOTES, "notes"),
        ("characters/claude.md", NOTES, "notes"),
        ("docs/mysteries.md", NOTES, "notes"),
        ("odds and ends.md", NOTES, "notes"),
        ("plot/Beat Sheet.md", NOTES, "outline"),
        ("world/chronology.md", NOTES, "timeline"),
        ("notes/sources.md", NOTES, "sources"),
        ("CLAUDE.md", NOTES, "other-record"),
        ("templates/character.md", NOTES, "other-record"),
        ("research/chapter-9.md", create_prose("r"), "material"),
        ("chapters/overview.md", NOTES, "synopsis"),
        ("chapters/chapter-01-summary.md", create_prose("s"), "synopsis"),
        ("chapters/chapter-03.md", CARD, "synopsis"),
        ("chapters/chapter-03.md", "**From:** Ona\n**To:** Bo\n**Subject:** the lamp\n", "story"),
        ("chapters/all.md", "".join(CHAPTERS.values()), "assembled"),
        ("chapters/volume-1-full.md", "".join(CHAPTERS.values()) + create_prose("z"), "assembled"),
        ("sources/chapter-9.md", create_prose("r"), "material"),
        ("chapters/glance.md", "Chapter 1 introduces Ona. Chapter 2 reveals the thief.\n", "notes"),
        ("chapters/00.md", "# Chapter summaries\n\nOna finds a key.\n", "synopsis"),
        ("chapters/ona.md", "---\ntype: character\n---\n" + create_prose("o"), "notes"),
        ("odds/letter.md", "---\nrole: story\n---\n" + NOTES, "story"),
    ],
)
def test_file_role_is_inferred(path, text, role, tmp_path):
    assert open_project(tmp_path, CHAPTERS | {path: text}).layout[path].role == role


@pytest.mark.parametrize(
    ("suffix", "code"),
    [
        (" (Ona's conflicted copy 2026-03-02)", "conflict-copy"),
        (".sync-conflict-20260302-101500-ABCDEFG", "conflict-copy"),
        ("-DESKTOP-4F2A", "conflict-copy"),
        (" (Konfliktkopie von Ona)", "conflict-copy"),
        (" 2", "conflict-copy"),
        (" (1)", "conflict-copy"),
        (" - Copy", "old-version"),
        ("_old", "old-version"),
        ("-v1", "old-version"),
        ("-draft2", "old-version"),
        ("草稿", "old-version"),
    ],
)
def test_copy_of_a_chapter_is_left_out_with_a_warning(suffix, code, tmp_path):
    copy = f"chapters/chapter-01{suffix}.md"
    workspace = open_project(tmp_path, CHAPTERS | {copy: create_prose("edited")})
    assert (list_manuscript(workspace), list_findings(workspace, "warning")) == ([ONE, TWO], [(code, copy)])


@pytest.mark.parametrize("names", [("1", "1-v2"), ("1-v2", "1-v10"), ("1", "1 - NEW"), ("1-draft", "1-final")])
def test_latest_version_is_delivered(names, tmp_path):
    paths = [f"chapters/{name}.md" for name in names]
    assert list_manuscript(open_project(tmp_path, create_chapters(*paths))) == paths[1:]


@pytest.mark.parametrize(
    "files",
    [
        {"Part 1/The Door.md": "She left.\n"},
        {"Door.md": "---\ntags:\n  - scene\n---\nShe left.\n"},
        {"Door.md": "---\nchapter: 1\n---\nShe left.\n"},
        {"tide.md": "# Tide\n\n## Chapter 1\n\nShe left the house at last.\n\n## Chapter 2\n\nShe came back again.\n"},
    ],
)
def test_short_story_text_is_recognized_by_its_structure(files, tmp_path):
    others = {"Ona.md": "Ona is a pilot.\n", "daily/2026-01-01.md": "Wrote a page.\n"}
    assert list_manuscript(open_project(tmp_path, files | others)) == list(files)


def test_numbered_namesake_is_not_a_copy(tmp_path):
    files = create_chapters("story/Interlude.md", "story/Interlude 2.md")
    assert sorted(list_manuscript(open_project(tmp_path, files))) == sorted(files)


@pytest.mark.parametrize("path", ["odds/the-lamp.md", "notes/the-lamp.md", "chapters/chapter-03.docx"])
def test_undelivered_story_text_gets_a_warning(path, tmp_path):
    workspace = open_project(tmp_path, CHAPTERS | {path: create_prose("x")})
    assert list_findings(workspace, "warning") == [("possible-story", path)]


def test_prose_inside_unclosed_front_matter_gets_a_warning(tmp_path):
    workspace = open_project(tmp_path, {ONE: "---\npov: Ona\n\nShe left the house before dawn.\n\n---\n\nEnd.\n"})
    list_manuscript(workspace)
    assert list_findings(workspace, "warning") == [("possible-story", ONE)]


def test_cloud_placeholder_blocks(tmp_path):
    workspace = open_project(tmp_path, CHAPTERS | {"chapters/.chapter-03.md.icloud": b"bplist00"})
    assert list_findings(workspace, "blocker") == [("cloud-placeholder", "chapters/.chapter-03.md.icloud")]


def test_conflict_marker_blocks(tmp_path):
    workspace = open_project(tmp_path, {ONE: "One.\n\n<<<<<<< HEAD\nShe left.\n=======\nShe stayed.\n>>>>>>> main\n"})
    list_manuscript(workspace)
    assert [(f.code, f.line) for f in workspace.findings if f.severity == "blocker"] == [("conflict-marker", 3)]


def test_notes_in_another_encoding_are_reported_and_not_read(tmp_path):
    workspace = open_project(tmp_path, CHAPTERS | {"notes/cast.md": "- Zoë\n".encode("latin-1")})
    assert (workspace.list_files("notes"), list_findings(workspace, "warning")) == (
        [],
        [("unreadable-notes", "notes/cast.md")],
    )


def test_stated_roles_precede_heuristics(tmp_path):
    settings = '[roles]\nstory = ["archive/*.md"]\nnotes = ["archive/b.md"]\n'
    workspace = open_project(
        tmp_path, CHAPTERS | create_chapters("archive/a.md", "archive/b.md") | {"steward.toml": settings}
    )
    assert list_manuscript(workspace) == ["archive/a.md"]


def test_stated_role_cannot_hide_a_file_from_the_gates(tmp_path):
    files = CHAPTERS | {"protocol-notes.md": "Route: ask-human\n", "steward.toml": '[roles]\nnotes = ["*.md"]\n'}
    assert open_project(tmp_path, files).list_files("protocol") == ["protocol-notes.md"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"README.md": "# Tool\n", "main.py": ""}, "has no story text"),
        ({"tale/state.md": CLOSED, "tale/chapters/01.md": "One.\n"}, "contains one"),
        (CHAPTERS | {"steward.toml": '[roles]\nstroy = ["a.md"]\n'}, "nearest is `story`"),
    ],
)
def test_invalid_project_is_refused(files, message, tmp_path):
    with pytest.raises(BadInput, match=message):
        open_project(tmp_path, files)


@pytest.mark.parametrize(
    "other",
    ["draft.md", "draft-dialogue.md", "reader-report.md", "variants/v1.md", "first-round/judge-a.md"],
)
def test_final_version_replaces_the_other_files_of_its_chapter_directory(tmp_path, other):
    expected = ["chapters/chapter-01/final.md", "chapters/chapter-02/final.md"]
    files = create_chapters(*expected, f"chapters/chapter-01/{other}")
    assert list_manuscript(open_project(tmp_path, files)) == expected


def test_numbered_scene_beside_a_final_version_is_delivered(tmp_path):
    files = create_chapters("chapters/chapter-01/final.md", "chapters/chapter-01/scene-2.md")
    assert set(list_manuscript(open_project(tmp_path, files))) == set(files)


def test_dated_chapter_without_dialogue_is_delivered_with_its_series(tmp_path):
    files = create_chapters("2026-05-01_1.md", "2026-05-02_2.md", "2026-05-04_4.md")
    files["2026-05-03_3.md"] = "She walked to the coast alone.\n\n" * 60
    assert list_manuscript(open_project(tmp_path, files)) == sorted(files)


def test_underscore_subdirectory_is_reported_and_not_delivered(tmp_path):
    workspace = open_project(tmp_path, create_chapters(ONE, TWO, "chapters/_spare/chapter-02-storm.md"))
    assert list_manuscript(workspace) == [ONE, TWO]
    assert ("possible-story", "chapters/_spare/chapter-02-storm.md") in list_findings(workspace, "warning")


def test_unnumbered_plan_that_cites_project_files_is_not_delivered(tmp_path):
    plan = "# Book One: ahead\n\n`outline.md` has what is written. This has what comes next.\n"
    assert list_manuscript(open_project(tmp_path, CHAPTERS | {"chapters/ahead.md": plan})) == [ONE, TWO]


def test_han_names_sort_by_fraction_and_by_trailing_numeral(tmp_path):
    expected = [f"正文/{name}.md" for name in ("第2章", "第2.5章", "第3章", "第10章", "外传一", "外传二", "外传三")]
    assert list_manuscript(open_project(tmp_path, create_chapters(*expected))) == expected


@pytest.mark.parametrize(
    ("expected", "others"),
    [
        (["plot/Chapter-01-Ebb.md", "plot/Chapter-02-Flood.md"], {"plot/Chapter-01-Ebb-HU.md": create_prose(8)}),
        (["published/chapter-01.md", "published/chapter-02.md", "chapters/chapter-03.md"], {}),
        (["chapters/chapter-01.md"], {"chapters/chapter-02.md": "# Chapter 2: [Title]\n\n[Write it here]\n"}),
        (["manuscript/Chapter One.md"], {"manuscript/v1.md": create_prose(8, 60)}),
        ([ONE, TWO], {"chapters/chNN.md": "Open quietly.\n", "chapters/handoffs-ch10-16.md": "Ona has the key.\n"}),
        ([ONE], {f"chapters-v{n}/chapter-01.md": create_prose(n, 60) for n in (1, 2)}),
        ([f"manuscript/ch0{n}.md" for n in (1, 2, 3)], {"book1-v2/manuscript/ch01.md": create_prose(8)}),
        ([ONE, TWO], {TWO: "**Abandoned Mill \\| May 5**\n\n" + create_prose(8)}),
        ([ONE, "chapters/in-progress/chapter-02.md"], {"chapters/previous/chapter-02.md": create_prose(8)}),
    ],
    ids=[
        *("among-notes", "continued-numbering", "unfilled-template", "whole-draft", "names", "versions", "restart"),
        *("dateline", "in-progress"),
    ],
)
def test_chapters_are_told_from_their_neighbours(tmp_path, expected, others):
    assert list_manuscript(open_project(tmp_path, create_chapters(*expected) | others)) == expected


def test_file_name_that_starts_with_a_backslash_is_read(tmp_path):
    """Its normalized path is absolute, and the search for its parent directories did not end."""
    workspace = open_project(tmp_path, create_chapters("chapters/01.md") | {"\\notes.md": "Text.\n"})
    assert list_manuscript(workspace) == ["chapters/01.md"]


@pytest.mark.parametrize("name", ["steward.TOML", "steward.toml.txt"])
def test_misnamed_settings_file_is_refused_and_not_ignored(tmp_path, name):
    with pytest.raises(BadInput, match=r"Rename it to steward\.toml"):
        open_project(tmp_path, CHAPTERS | {name: 'title = "Low Tide"\n'})


def test_one_document_with_quotations_in_a_series_is_not_the_story(tmp_path):
    files = {f"docs/milestone-{n}.md": NOTES for n in (1, 2)} | create_chapters("docs/milestone-3.md")
    assert list_manuscript(open_project(tmp_path, files | {"notes.md": NOTES})) == []
