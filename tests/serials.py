"""Builders for the episodes of a serial."""

from tests.support import create_workspace

LEDGER, BIBLE, CHARTER = "continuity-ledger.md", "story-bible.md", "session-charter.md"
CHAPTER = "chapters/chapter-01.md"


def format_ledger(**sections):
    """`format_ledger(changed_facts=["F1: ..."])` gives a ledger with the heading "Changed facts" and one entry."""
    return "".join(
        f"## {heading.replace('_', ' ').capitalize()}\n\n" + "".join(f"- {entry}\n" for entry in entries) + "\n"
        for heading, entries in sections.items()
    )


def create_episode(directory, parent=None, files=None, **sections):
    """Write a closed workspace whose ledger has `sections`."""
    charter = "- Opened: 2026-03-01\n" + (f"- Parent episode: {parent}\n" if parent else "")
    return create_workspace(directory, {CHARTER: charter, LEDGER: format_ledger(**sections), **(files or {})})


def list_ids(entries):
    return [entry.id for entry in entries]


def list_texts(entries):
    return [entry.text for entry in entries]
