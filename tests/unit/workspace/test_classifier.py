"""The classify pass."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.workspace.classifier import RULES, ClassifiedEntry, classify_file
from steward.workspace.classifier.profiles import RecordFile
from steward.workspace.entries import extract_content
from steward.workspace.parser import parse_markdown
from steward.workspace.story_names import StoryNames
from steward.workspace.topics import get_topic
from steward.workspace.vocabulary import load_vocabulary
from tests.support import ROOT
from tests.unit.workspace.test_parser import MARKDOWN

VOCABULARY = load_vocabulary()
NO_STORY = StoryNames([], [], VOCABULARY)
STATUS_TABLE = "| Thread | Status |\n|-|-|\n| Who rang? | open |\n| Who left? | paid |\n"
TABLE_ITEMS = [("promise", "Who rang?"), ("promise", "Who left?")]


def classify_text(text, path="notes.md", role="notes"):
    return list(classify_file(RecordFile(path, role, parse_markdown(text, path), VOCABULARY, NO_STORY)))


def list_items(text, path="notes.md", role="notes"):
    results = [result for result in classify_text(text, path, role) if isinstance(result, ClassifiedEntry)]
    return [(kind, extract_content(entry, VOCABULARY, kind).head) for kind, entry in results]


@pytest.mark.parametrize(
    ("heading", "kind"),
    [
        ("3. Open threads (Act II)", "promise"),
        ("Key locations", "setting"),
        ("Character relationship map", "state"),
        ("Thread count", None),
        ("Contradiction procedure", "procedure"),
        ("Hechos confirmados", "fact"),
        ("Offene Handlungsstränge", "promise"),
        ("Hauptfiguren", "character"),
        ("二、伏笔清单", "promise"),
        ("角色命名", None),
        ("登場人物一覧", "character"),
    ],
)
def test_topic_is_the_head_noun_of_a_heading(heading, kind):
    assert get_topic(heading, VOCABULARY).kind == kind


@pytest.mark.parametrize(
    ("path", "text", "rule"),
    [
        ("loose-threads.md", "- Who rang?", "file-name > entry"),
        ("a.md", "# Loose threads\n\n- Who rang?", "file-title > entry"),
        ("a.md", "## Open threads\n\n" + STATUS_TABLE, "section-heading > table-row"),
        ("a.md", "Open thread: Who rang?", "kind-label"),
        ("a.md", "| Ch | Facts | Promises |\n|-|-|-|\n| 1 | It rains | Who rang? |", "log-row"),
        ("cast.md", "## Ona Vey\n\n- Role: pilot", "file-name > entity"),
        ("cast.md", "Ona Vey, Bo Vey and Cy Marr work nights.", "file-name > roster"),
        ("characters/ona.md", "# Ona Vey\n\nA pilot.", "entity-file"),
        ("world.md", "## The Long Quay\n\nBoats dry out here.", "place-heading"),
    ],
)
def test_entry_records_the_rules_that_selected_it(path, text, rule):
    assert classify_text(text, path)[0].entry.rule == rule


@pytest.mark.parametrize(
    "extra",
    [
        "*Update this after every chapter, and never delete a row.*",
        "> Reminder: the editor reads this on Fridays.",
        "## Thread workflow\n\n1. Touch each one often.",
        "## Snapshot of 4 May\n\n- Rows are in order of first mention.",
        "## The rule of three\n\nEvery part ends with one new question.",
        "## Legend\n\n- open: not paid yet",
        "## Resolving contradictions\n\n1. Stop.\n2. Ask the editor.",
        "## How we close a thread\n\n1. Write the scene.",
    ],
)
def test_preamble_footer_and_procedure_are_not_items(extra):
    assert list_items(f"# Threads\n\n{STATUS_TABLE}\n{extra}\n", "threads.md") == TABLE_ITEMS


@pytest.mark.parametrize("title", ["### The missing belfry key\n", "1. **The missing belfry key**"])
def test_bullets_under_a_thread_title_are_details(title):
    text = f"## Open threads\n\n{title}\n   - Last seen at the fair\n   - Bo denies it\n"
    assert list_items(text) == [("promise", "The missing belfry key")]


def test_questions_under_a_subheading_are_threads():
    text = "## Open threads\n\n### Around the old harbour\n\n- Who rang?\n- Who left?\n"
    assert list_items(text) == TABLE_ITEMS


def test_group_of_characters_is_not_a_character():
    text = "## The Marsh Family\n\n- **Ona Vey**: pilot\n- **Bo Vey**: cook\n\n## Naming policy\n\nKeep names short.\n"
    assert [head.partition(":")[0] for _, head in list_items(text, "characters.md")] == ["Ona Vey", "Bo Vey"]


def test_detail_bullets_are_not_characters():
    text = "## Ona Vey\n\n- **Sea Legs:** poor\n- **Tall**, and quick\n\n## Bo Vey\n\n- **Sea Legs:** good\n"
    assert list_items(text, "characters.md") == [("character", "Ona Vey"), ("character", "Bo Vey")]


def test_character_file_gives_its_open_questions_but_not_its_secrets():
    text = "# Ona Vey\n\n## Secrets\n\n- Cannot swim\n\n## Open questions\n\n- Who rang?\n"
    assert list_items(text, "bible/characters/ona.md") == [("character", "Ona Vey"), ("promise", "Who rang?")]


@pytest.mark.parametrize("separator", ["—", "-", "·", "|"])
def test_subtitle_of_a_character_file_does_not_make_its_sections_characters(separator):
    text = f"# Ona Vey {separator} Character\n\n- Age: 30\n\n## Background\n\n### Long Exile\n\nAshore.\n"
    assert list_items(text, "characters/ona.md") == [("character", f"Ona Vey {separator} Character")]


def test_list_in_a_characters_directory_is_not_one_character():
    text = "# Minor characters\n\n## Ona Vey\n\nA pilot.\n\n## Bo Vey\n\nA cook.\n"
    assert list_items(text, "characters/minor.md") == [("character", "Ona Vey"), ("character", "Bo Vey")]


@pytest.mark.parametrize(("path", "count"), [("herbs.md", 0), ("continuity.md", 1)])
def test_ambiguous_word_means_promises_only_in_a_ledger(path, count):
    assert [kind for kind, _ in list_items("## Plants\n\n- Foxglove by the gate\n", path)] == ["promise"] * count


def test_unknown_section_of_a_ledger_gives_a_notice():
    (notice,) = classify_text("## Kindling\n\n- Who left?\n", "continuity-ledger.md", "ledger")
    assert (notice.code, notice.block.line) == ("unrecognised", 3)


@given(
    heading=st.sampled_from(["", "# Threads\n", "## Characters\n", "## Facts\n", "## Timeline\n"]),
    text=MARKDOWN,
    path=st.sampled_from(["threads.md", "characters/a.md", "world.md"]),
)
def test_each_entry_has_an_allowed_kind_and_registered_rules(heading, text, path):
    file = RecordFile(path, "notes", parse_markdown(heading + text, path), VOCABULARY, NO_STORY)
    for result in classify_file(file):
        if isinstance(result, ClassifiedEntry):
            assert result.kind in file.kinds.values()
            assert set(result.entry.rule.split(" > ")) <= set(RULES)


def test_manual_lists_the_rules_in_order():
    table = (ROOT / "docs/reading.md").read_text().partition("| Rule |")[2].partition("\n\n")[0]
    assert re.findall(r"`([a-z-]+)`", " ".join(row.split("|")[1] for row in table.splitlines()[2:])) == list(RULES)


@pytest.mark.parametrize(("rest", "count"), [("", 1), ("## Facts\n\n- None yet.\n", 0)])
def test_statement_in_a_ledger_is_a_fact_unless_a_section_lists_facts(rest, count):
    text = f"## Injuries\n\n- Ona has a cracked rib.\n\n{rest}"
    assert list_items(text, "continuity.md") == [("fact", "Ona has a cracked rib.")] * count


def test_outline_gives_its_cast_but_not_the_cast_of_a_chapter():
    text = "## Cast\n\n- Ona Vey\n\n## Chapter 1\n\n### Characters\n\n- Bo Vey\n"
    assert list_items(text, "outline.md", "outline") == [("character", "Ona Vey")]


def test_essay_beside_the_cast_section_is_not_a_character():
    text = "## Design Principle\n\nKeep it mythic.\n\n## Cast\n\n### Ona Vey\n\nA pilot.\n\n### Bo Vey\n\nA cook.\n"
    assert list_items(text, "characters.md") == [("character", "Ona Vey"), ("character", "Bo Vey")]


def test_plain_sentences_beside_the_section_of_open_threads_are_not_threads():
    text = "# Threads\n\n- Do not renumber.\n\n## Live threads\n\n- Who rang?\n- Who left?\n\n## Care\n\n- Sort.\n"
    assert list_items(text) == TABLE_ITEMS


@pytest.mark.parametrize(
    ("sentence", "names"),
    [
        ("The crew consists of Ada Finch, Little Sam and Dr. Ife Oke.", ["Ada Finch", "Little Sam", "Dr. Ife Oke"]),
        ("Ona Vey and Bo Marr run the ferry.", ["Ona Vey", "Bo Marr"]),
        ("Ona Vey is the aunt of Bo, Cy and Di.", ["Ona Vey is the aunt of Bo, Cy and Di."]),
    ],
)
def test_roster_is_split_unless_it_describes_one_character(sentence, names):
    assert list_items(f"## Cast\n\n{sentence}\n") == [("character", name) for name in names]


def test_headings_of_a_world_are_not_record_words():
    text = "# World\n\n## The Threads\n\nRopes hold roofs.\n\n## Frictions\n\n- **Heat vs. light**: no fuel.\n"
    assert [kind for kind, _ in list_items(text, "story-bible.md", "bible")] == ["theme"]


def test_row_with_columns_of_two_kinds_is_one_item_in_a_file_of_one_kind():
    text = "# Clues\n\n| Clue | Truth |\n|-|-|\n| Wet boots | He moved it by boat |\n"
    assert list_items(text, "continuity-ledger.md", "ledger") == [("promise", "Wet boots")]


def test_file_in_a_threads_directory_is_one_promise():
    text = "# Thread: The drowned bell\n\n**Status:** open\n\n## Beats\n\n- Heard at dusk\n"
    assert list_items(text, "plot/threads/bell.md") == [("promise", "The drowned bell")]


def test_chapter_title_is_not_a_section():
    assert list_items("## Chapter 3: The Secret\n\n- Job: none\n", "continuity-ledger.md", "ledger") == []
