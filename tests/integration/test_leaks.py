"""A protected source's wording, title or path, planted in any field of any record, reaches no outbound surface."""

import re
import shutil

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from steward import Archive
from tests.support import EXAMPLES, write_files
from tests.surfaces import collect_surfaces, find_leaks

PHRASE = "zorvath kneels beside quillimane water and counts nine umbrelock stones"
TITLE, PATH = "The Hesperwick recital", "research/galdermoor.md"
PROTECTED_WORDS = "zorvath|quillimane|umbrelock|hesperwick|galdermoor"
VILLAGE = EXAMPLES / "inwe-village"
SOURCE = "research/tarrow-letter.md"
SPELLINGS = [PHRASE, f'"{PHRASE}"', PHRASE.upper(), PHRASE.replace("water", "*water*,"), f"[{PHRASE}](x.md)"]
SPELLINGS += [TITLE, PATH, "`galdermoor.md`"]


def iter_field_positions():
    """The end of each line and table cell of each record file, as (file, offset)."""
    for path in sorted(VILLAGE.rglob("*.md")):
        name = str(path.relative_to(VILLAGE))
        if name != SOURCE and not name.startswith("chapters/"):
            yield from ((name, m.end()) for m in re.finditer(r"(?m)[^\s|-](?= \||$)", path.read_text()))


def plant_and_export(directory, positions, spelling):
    """Return the surfaces that show a protected word, and whether the workspace was archived."""
    workspace = shutil.copytree(VILLAGE, directory / "village")
    write_files(workspace, {PATH: f"{PHRASE}\n\n## Facts\n\n- [ ] {PHRASE}\n"})
    for name, offset in sorted(positions, reverse=True):
        text = (workspace / name).read_text()
        (workspace / name).write_text(f"{text[:offset]} {spelling}{text[offset:]}")
    with (workspace / "research/source-ledger.md").open("a") as ledger:
        ledger.write(f"| S9 | {TITLE} | `{PATH}` | sacred | | | |\n")
    surfaces = collect_surfaces(Archive(directory / "home"), workspace, directory / "out", ("zorvath", "water"))
    return find_leaks(surfaces, PROTECTED_WORDS), (directory / "home/bags").exists()


@settings(max_examples=12)
@example({("story-bible.md", (VILLAGE / "story-bible.md").read_text().index("| Pim") + 5)}, SPELLINGS[3])
@given(st.sets(st.sampled_from(list(iter_field_positions())), min_size=4, max_size=30), st.sampled_from(SPELLINGS))
def test_a_planted_phrase_reaches_no_surface(tmp_path_factory, positions, spelling):
    """The fields and the markup vary."""
    assert plant_and_export(tmp_path_factory.mktemp("planted"), positions, spelling)[0] == []


@pytest.mark.parametrize("spelling", SPELLINGS[-3:])
def test_a_planted_title_or_path_reaches_no_surface(spelling, tmp_path):
    positions = [position for position in iter_field_positions() if position[0] != "state.md"][3::11]
    assert plant_and_export(tmp_path, positions, spelling) == ([], True)


def test_a_phrase_that_is_not_protected_is_seen(tmp_path):
    """The control: the tests above can fail."""
    positions = [position for position in iter_field_positions() if position[0] == "continuity-ledger.md"][8:14]
    positions += [position for position in iter_field_positions() if position[0] == "followup-commissions.md"][1:]
    found, was_archived = plant_and_export(tmp_path, positions, "zorvath")
    assert was_archived
    assert {"memory", "inherit", "graph", "query", "MCP", "page.html", "charts.jsonl", "posts"} <= set(found)
