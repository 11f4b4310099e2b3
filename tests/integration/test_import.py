"""The import of a memory object that another tool wrote."""

import json

import pytest

from tests.integration.test_export import SMALLEST_MEMORY
from tests.support import run_steward, write_files


def test_import_archives_a_foreign_memory_with_its_unknown_keys(tmp_path, archive):
    """Twice writes nothing, and what it marks as protected is withheld."""
    facts = [{"id": "F1", "text": "Rome fell.", "x-weight": None}, {"text": "A secret.", "protected": True}]
    memory = {**SMALLEST_MEMORY, "continuity": {"facts": facts}, "x-tool": {"name": "other"}}
    file = write_files(tmp_path, {"memory.json": json.dumps(memory)}) / "memory.json"
    assert [archive.import_memory(file).status for _ in range(2)] == ["archived", "unchanged"]
    redacted = archive.show("sw-2026-05-19-001").as_json()
    assert (redacted["x-tool"], redacted["episode"], redacted["continuity"]["facts"][0]) == (
        memory["x-tool"],
        memory["episode"],
        facts[0],
    )
    assert (len(archive.recall("rome")), archive.recall("secret")) == (1, [])


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        (
            json.dumps({**SMALLEST_MEMORY, "continuity": {"promises": [{"text": "x", "status": "maybe"}]}}),
            "$.continuity.promises[0].status",
        ),
        (json.dumps({**SMALLEST_MEMORY, "episode": {"sessionId": "a", "openedAt": 5}}), "$.episode.openedAt"),
        ("{", "Invalid JSON"),
        ("[" * 100_000, "Invalid JSON"),
    ],
    ids=["status", "date", "torn", "deep"],
)
def test_an_import_error_gives_the_json_path(text, expected_text, tmp_path, home):
    """It is bad input, and nothing is archived."""
    process = run_steward(home, "import", write_files(tmp_path, {"memory.json": text}) / "memory.json")
    assert (process.returncode, expected_text in process.stderr, (home / "bags").exists()) == (2, True, False)
