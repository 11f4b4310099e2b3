import json

import pytest

from steward import Archive
from tests.support import EXAMPLES, WORKSPACES, create_protected_source, create_workspace, write_files

MARKUP_TEXT = 'He wrote <script>alert(1)</script> "]; n0 -> n1 [ \\N &amp; {{x}} javascript:go() \x1b[31m \u202e end'
UNUSUAL_PATH = "chapters/act one #2.md"


def create_ledger(*facts):
    return {"continuity-ledger.md": "## Facts\n\n" + "".join(f"- {fact}\n" for fact in facts)}


def export_workspace(archive, directory, files=None, **options):
    receipt = archive.export(create_workspace(directory, files), **options)
    assert receipt.status == "archived", receipt.findings


@pytest.fixture(scope="package")
def populated(tmp_path_factory):
    """An archive with the examples, a sacred source, unusual names, dates out of order, and an imported memory."""
    directory = tmp_path_factory.mktemp("provenance")
    archive = Archive(directory / "home")
    for workspace in (EXAMPLES / "inwe-village", EXAMPLES / "inwe-flood", WORKSPACES / "dispatch-chronicle"):
        assert archive.export(workspace).status == "archived"
    rite = create_protected_source() | create_ledger("F1: Ash is stirred in at dusk (S1)")
    export_workspace(archive, directory / "rite", rite)
    files = {
        "artefact-index.md": f"| Artefact | Status |\n| - | - |\n| {UNUSUAL_PATH} | accepted |\n",
        "chapters/chapter-01.md": None,
        UNUSUAL_PATH: "# Act One\n\nThe curtain stuck halfway.\n",
    }
    export_workspace(archive, directory / "unusual", files)
    export_workspace(archive, directory / "unusual", files | create_ledger("F1: The curtain is green"))
    memory = archive.show("inwe-village").as_json()
    memory["episode"] |= {"sessionId": "imported", "worldId": "imported", "openedAt": "2999-01-01T00:00:00Z"}
    memory["continuity"]["facts"] = [{"id": "S1", "text": MARKUP_TEXT}, {"id": "a.b/c d~é.", "text": "An unusual id"}]
    archive.import_memory(write_files(directory, {"memory.json": json.dumps(memory)}) / "memory.json")
    review = {"reviews/chapter-01.md": "# Review: chapters/chapter-01.md\n\n- Date: 2025-01-01\n\nRoute: accept\n"}
    export_workspace(archive, directory / "early", review)
    return archive
