"""Which entries of free-form notes are characters and threads, given the story text."""

import pytest

from steward.model.settings import HomeSettings
from steward.workspace.reader import read_workspace
from tests.support import write_files
from tests.unit.workspace.projects import create_prose

SENTENCES = "Then Ona Vey met Tarek and Ilse, and the fox followed the crow past a lot of nets.\n\n" * 6
STORY = {"chapters/chapter-01.md": SENTENCES + create_prose(1, 120)}
CHINESE_STORY = {"正文/第1章.md": "“走吧。”林晚照说完就出了门，没有再回头看一眼。\n\n" * 500}


@pytest.fixture
def read_project(tmp_path):
    return lambda files: read_workspace(write_files(tmp_path / "tale", files), HomeSettings(), provisional=True)


@pytest.fixture
def list_names(read_project):
    return lambda files: [character.name for character in read_project(files).memory.world.characters_advanced]


def create_sections(*headings):
    return "".join(f"## {heading}\n\nSeen at the harbour, most nights.\n\n" for heading in headings)


def test_topic_heading_among_characters_is_reported_and_not_a_character(read_project):
    parsed = read_project(STORY | {"characters.md": create_sections("Ona Vey", "Tarek", "The pacing engine")})
    assert [character.name for character in parsed.memory.world.characters_advanced] == ["Ona Vey", "Tarek"]
    assert ("remark", "characters.md", 9) in [(f.code, f.file, f.line) for f in parsed.workspace.findings]


@pytest.mark.parametrize(
    ("story", "names"),
    [(STORY, ["Ona Vey", "Quill Marsh"]), (STORY, ["The fox", "The crow"]), ({}, ["The ferryman", "The nurse"])],
    ids=["not-yet-in-story", "fable", "no-story"],
)
def test_character_needs_no_proper_name_in_the_story(list_names, story, names):
    assert list_names(story | {"characters.md": create_sections(*names)}) == names


def test_unnamed_character_in_a_cast_section_is_kept(list_names):
    assert list_names(STORY | {"notes.md": "## Minor characters\n\n- **The nurse**: works nights\n"}) == ["The nurse"]


@pytest.mark.parametrize("heading", ["Money", "Counts, people and places"])
def test_table_of_figures_has_no_characters(list_names, heading):
    rows = "| Figure | Value |\n| --- | --- |\n| Sale price | 900 |\n| Lot | 2 acres |\n| Gull Point | 3 miles |\n"
    assert list_names(STORY | {"story-bible.md": f"## {heading}\n\n{rows}"}) == []


def test_heading_over_names_from_the_story_is_a_group(list_names):
    entries = "".join(f"**{name}.** Left long ago.\n\n" for name in ("Tarek", "Ilse", "His aunt", "Her rival"))
    names = list_names(
        STORY | {"characters.md": f"{create_sections('Ona Vey')}## The lost and the absent\n\n{entries}"}
    )
    assert names[:3] == ["Ona Vey", "Tarek", "Ilse"]


def test_labels_under_a_chinese_name_from_the_story_are_details(list_names):
    notes = (
        "# 林晚照（女主）\n\n## 表面身份\n\n- **资深记者**：常年在外。\n\n## 真实来历\n\n- **旧案证人**：无人知晓。\n"
    )
    assert list_names(CHINESE_STORY | {"设定/人物/林晚照.md": notes}) == ["林晚照"]


def test_chinese_enumeration_gives_each_name(list_names):
    assert list_names({"人物.md": "## 配角\n\n陈阿九、白露、沈青禾等人物稍后登场。\n"}) == ["陈阿九", "白露", "沈青禾"]


def test_remark_in_a_name_field_does_not_replace_the_heading(list_names):
    notes = "## Characters\n\n### Ona Vey\n\n- **Name:** chosen for its sound in the first draft\n- **Age:** 40\n"
    assert list_names({"story-bible.md": notes}) == ["Ona Vey"]


def test_where_column_and_inline_aliases_are_kept(read_project):
    table = "| Name | Where |\n| --- | --- |\n| Tarek | the mill |\n"
    notes = f"## Characters\n\n{table}\n- **Ona**: a pilot. Aliases: Gull, Vey\n"
    tarek, ona = read_project({"story-bible.md": notes}).memory.world.characters_advanced
    assert "the mill" in tarek.description
    assert ona.aliases == ["Gull", "Vey"]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("docs/mysteries.md", "# Mysteries\n\n- Who rang the bell?\n", ["open"]),
        ("notes/open-threads.md", "# Open threads\n\n## Character\n\n- **Tarek's debt.** Who holds it?\n", ["open"]),
        ("canon/threads.md", "## 열림\n\n- 종을 울린 사람\n\n## 회수\n\n- 사라진 열쇠\n", ["open", "fulfilled"]),
        ("notes/craft/plot.md", "# Plot\n\n## Subplots\n\n- Give each one an ending.\n", []),
    ],
)
def test_thread_statuses(read_project, path, text, expected):
    assert [promise.status for promise in read_project(STORY | {path: text}).memory.continuity.promises] == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": "# tide-novel\n", "index.md": "---\ntitle: Low Tide\n---\n"}, "Low Tide"),
        ({"README.md": "# Story outline (revised)\n"}, None),
    ],
)
def test_title_is_not_a_repository_name_or_a_document_type(read_project, files, expected):
    assert read_project(STORY | files).memory.episode.title == expected


DIALOGUE = '"Wait," Tarek said. "Why?" asked Ilse. Tarek and Ilse left Gull Point with Ona Vey.\n\n' * 4
SPEAKERS = {"chapters/chapter-01.md": DIALOGUE + create_prose(1, 120)}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"characters.md": "## Tarek / Ilse\n\nTwins.\n"}, ["Tarek", "Ilse"]),
        ({"characters.md": "## Tarek / Ona Vey\n\nOne person.\n"}, ["Tarek"]),
        ({"characters.md": "## Pilot 1: Tarek\n\n- Age: 30\n"}, ["Tarek"]),
        ({"characters.md": "## 4.1 Tarek `PROPOSED`\n\n- Age: 30\n\n## IV. Ilse\n\n- Age: 9\n"}, ["Tarek", "Ilse"]),
        ({"characters.md": "## The Machines\n\n- **Tarek**: old\n- **Ilse**: new\n"}, ["Tarek", "Ilse"]),
        ({"characters.md": create_sections("Tarek", "Ilse", "Stair Words", "House Vey")}, ["Tarek", "Ilse"]),
        ({"characters/ona.md": "# Ona Vey\n\n**Full name:** Ona Vey\n\n**Titles:** Pilot\n"}, ["Ona Vey"]),
        ({"characters/twins.md": "# Tarek and Ilse\n\n## Childhood\n\nShared.\n"}, ["Tarek", "Ilse"]),
        ({"characters/protagonist.md": "# Tarek\n\n## Early Years\n\nAt sea.\n"}, ["Tarek"]),
        ({"characters/antagonist.md": "# Profile: [Name]\n\n## Early Years\n\n- Where\n"}, []),
        ({"notes.md": "## Spelling\n\n- **Tarek**: with a k\n\n## Maps\n\n- **Gull Point**: north\n"}, ["Tarek"]),
        ({"outline/chapter-02-outline.md": "# Plan\n\n## Characters\n\n- **Dock workers**: a crowd\n"}, []),
    ],
    ids=[
        *("two-names", "alias", "role-label", "numbering", "group", "topics", "title-field", "pair-file"),
        *("role-file", "template", "speaker", "chapter-plan"),
    ],
)
def test_story_decides_which_entries_are_characters(list_names, files, expected):
    assert list_names(SPEAKERS | files) == expected


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [("Ona Vey", "Captain Ona Vey", 1), ("Captain Ona", "Ona Vey", 1), ("Ona Vey", "Mrs. Vey", 2)],
)
def test_titled_form_of_a_name_is_the_same_character(list_names, first, second, count):
    files = {"characters.md": create_sections(first), "notes.md": f"## Cast\n\n- **{second}**: a pilot\n"}
    assert len(list_names(SPEAKERS | files)) == count


def test_names_in_a_script_without_case_are_not_common_words(list_names):
    story = {"chapters/chapter-01.md": "שאול הלך אל העיר ולא שב עד הערב.\n\n" * 400}
    assert list_names(story | {"characters.md": create_sections("שאול", "אביגיל")}) == ["שאול", "אביגיל"]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("notes/harbour.md", "## Open for Sam\n\n- Who rang the bell?\n", ["open"]),
        ("notes/harbour.md", "## Questions for Sam\n\n- Who rang the bell?\n", ["open"]),
        ("characters/tarek.md", "# Tarek\n\n- Age: 30\n- Open question: who paid him?\n", ["open"]),
        ("threads.md", "| Thread | Status |\n|-|-|\n| The bell | Paid ch. 1; the rope still open |\n", ["open"]),
        ("threads.md", "| Thread | Status |\n|-|-|\n| The bell | Paid ch. 1; was open |\n", ["fulfilled"]),
        ("threads.md", "| Thread | Payoff |\n|-|-|\n| Bell | Ch. 2 |\n| Rope | Ch. 9 |\n", ["fulfilled", "open"]),
        (
            "threads.md",
            "| Planted | Payoff | Status |\n|-|-|-|\n| Tarek hides the key | A door | planted |\n",
            ["open"],
        ),
        ("notes/harbour.md", "## Narrative payoffs\n\nTarek can grow over the series.\n", []),
        ("notes/harbour.md", "## World building\n\n- The harbour of Tarek\n", []),
        ("notes/lessons.md", "## Subplots\n\n- Give each one an ending.\n", []),
        ("notes/romance-subplot-pacing.md", "# Pacing\n\n- Let Tarek wait.\n", []),
        ("notes/genre.md", "## Mystery elements\n\n- Tarek plays fair.\n", []),
        ("questions.md", "# Forty questions to plan a novel\n\n1. What does Tarek eat?\n", []),
    ],
    ids=[
        *("open-for", "questions-for", "label", "partly-paid", "paid", "unwritten-chapter", "planted-column"),
        *("prose", "status-word", "craft-guide", "essay", "genre", "questionnaire"),
    ],
)
def test_open_threads_in_free_notes(read_project, path, text, expected):
    files = SPEAKERS | {"chapters/chapter-02.md": create_prose(2), path: text}
    assert [promise.status for promise in read_project(files).memory.continuity.promises] == expected


def test_log_entry_with_a_progress_tag_continues_its_thread(read_project):
    log = (
        "## Chapter 1\n\n- The cracked bell (planted): Tarek hears it.\n\n"
        "## Chapter 2\n\n- The bell / the tower (advanced): Ilse climbs up.\n"
    )
    assert len(read_project(STORY | {"threads.md": log}).memory.continuity.promises) == 1


def test_first_chapter_heading_of_an_assembled_book_is_not_its_title(read_project):
    chapters = {f"chapters/chapter-0{n}.md": create_prose(n) for n in (1, 2, 3)}
    book = "# Chapter 1: The Bell\n\n" + "\n".join(chapters.values())
    assert read_project(chapters | {"chapters/all.md": book}).memory.episode.title is None


def test_speaker_outside_a_cast_section_gives_only_its_name(read_project):
    parsed = read_project(SPEAKERS | {"notes.md": "## Private\n\n- **Tarek**: based on my brother\n"})
    assert [(c.name, c.description) for c in parsed.memory.world.characters_advanced] == [("Tarek", None)]


def test_description_precedes_the_labelled_fields(read_project):
    table = "| Name | Role | Description |\n|-|-|-|\n| Pim | Witness | The miller's grandson |\n"
    (pim,) = read_project({"story-bible.md": f"## Characters\n\n{table}"}).memory.world.characters_advanced
    assert pim.description == "The miller's grandson. Role: Witness."


def test_unfilled_template_and_genre_give_no_items(read_project):
    files = {
        "characters/_index.md": "# Characters\n\n## Family Trees\n\n*No family trees defined yet.*\n",
        "themes.md": "# Themes\n\nNo themes tracked yet.\n",
        "notes/tale.md": "---\ngenre: mystery\nstatus: drafting\n---\n\n# Low Tide\n",
    }
    memory = read_project(files).memory
    assert (memory.world.characters_advanced, memory.world.themes, memory.continuity.promises) == ([], [], [])


def test_title_in_parentheses_after_several_headings(read_project):
    files = {"style-guide.md": "# Style (Low Tide)\n", "outline.md": "# Outline (Low Tide)\n"}
    assert read_project(STORY | files).memory.episode.title == "Low Tide"


def test_metadata_is_read_in_any_letter_case_and_unicode_form(read_project):
    assert read_project(STORY | {"Metadata.YAML": "author: Zoe\u0308 Vey\n"}).memory.episode.author == "Zo\u00eb Vey"
