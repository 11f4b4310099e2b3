import pytest

from steward.workspace.metadata import MetadataIndex
from steward.workspace.session import read_session
from tests.support import CLOSED
from tests.unit.workspace.projects import create_chapters, open_project


def read_project_session(directory, files):
    return read_session(
        MetadataIndex(open_project(directory, create_chapters("chapters/01.md", "chapters/02.md") | files))
    )


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "# 📖 Low Tide (working title)\n"},
        {"README.md": '<h1 align="center">Low Tide</h1>\n'},
        {"README.md": "# Low Tide — Story Bible\n"},
        {"README.md": "# Other\n", "book/metadata.yaml": "title: 'Low Tide'  # for the EPUB\n"},
        {"README.md": "# Other\n", "story-bible.md": "# Story Bible: Low Tide\n"},
        {"session-charter.md": "# Session Charter: Other\n", "steward.toml": 'title = "Low Tide"\n'},
        {"README.md": "# tide-repo\n", "a/cast.md": "# Low Tide — Characters\n", "a/b.md": "# Low Tide — Timeline\n"},
    ],
)
def test_title_is_inferred(files, tmp_path):
    assert read_project_session(tmp_path, files).title == "Low Tide"


def test_character_headings_are_not_a_title(tmp_path):
    assert (
        read_project_session(tmp_path, {f"characters/{n}.md": f"# Patron: {n}\n" for n in ("Amos", "Lila")}).title
        is None
    )


def test_author_and_language_come_from_export_metadata(tmp_path):
    metadata = '{"authors": [{"name": "Ona"}, "Bo"], "language": "French"}'
    session = read_project_session(tmp_path, {"exports/story-metadata.json": metadata})
    assert (session.author, session.language) == ("Ona, Bo", "fr")


@pytest.mark.parametrize(
    "files",
    [
        {"session-charter.md": "- Closed: 2026-03-09\n"},
        {"exports/story-metadata.json": '{"closedAt": "2026-03-09T00:00:00Z"}'},
        {"exports/closure-note.md": "# Closure\n\nDate: 9 March 2026\n"},
        {
            "state.md": CLOSED
            + "\n## History\n\n| Date | Stage |\n|-|-|\n| 2026-03-01 | draft |\n| 2026-03-09 | closed |\n"
        },
        {"state.md": CLOSED + "\n## Last Handoff\n\n- summary: Session closed.\n  created_at: 2026-03-09\n"},
    ],
)
def test_closing_date_is_read(files, tmp_path):
    assert str(read_project_session(tmp_path, files).closed_at.date()) == "2026-03-09"
