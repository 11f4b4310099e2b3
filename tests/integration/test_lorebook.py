"""`inherit --format lorebook` on exported workspaces."""

from steward.model.values import to_json
from tests.support import SECRET, create_protected_source, create_workspace, run_json


def test_aliases_are_keys_and_protected_text_is_absent(archive, home, tmp_path):
    files = {
        "story-bible.md": "## Characters\n\n### Ona Reed\n\n- Also known as: the Pilot\n- Description: She steers.\n",
        "continuity-ledger.md": f"## Facts\n\n- F1: Ona Reed owns the ferry.\n- F2: She says {SECRET}.\n",
    }
    archive.export(create_workspace(tmp_path / "tale", files | create_protected_source()))
    document = run_json(home, "inherit", "tale", "--format", "lorebook")
    keys = {entry["content"].partition(":")[0]: entry["keys"] for entry in document["data"]["entries"]}
    assert {"Ona Reed", "the Pilot"} <= set(keys["Character"])
    assert keys["Fact"] == keys["Character"]
    assert "heron" not in to_json(document)
