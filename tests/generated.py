"""Files that the code generates. `make generate` rewrites them, and a test fails when they drift."""

import re
from pathlib import Path

from steward.model.schema import build_memory_schema
from steward.model.values import to_json
from steward.operations.preview import extract_memory
from steward.orchestration.agents.config import build_hook_entries
from steward.orchestration.agents.registry import AGENTS
from steward.storage.home import Home
from steward.storage.profile import build_profile

ROOT = Path(__file__).parent.parent
SKILL_FRONT_MATTER = """---
name: export-steward
description: >-
  How to write a Storyweaver workspace so that Export Steward can archive it. Use when you start a story session or a
  sequel, record facts, promises, sources or consent, close a session, or correct a blocked export.
---

"""


def generated_files():
    values = {
        "schemas/episodic-memory.schema.json": build_memory_schema(),
        "packaging/bagit-profile.json": build_profile(),
        "examples/inwe-village.example.json": extract_memory(Home(ROOT / "no-home"), ROOT / "examples/inwe-village"),
    }
    for name, agent in AGENTS.items():
        hooks = {event: [entry] for event, entry in build_hook_entries(name, ["steward"]).items()}
        values[f"flows/hooks/{name}.json"] = {**({"version": 1} if agent.has_flat_hooks else {}), "hooks": hooks}
    files = {name: to_json(value, indent=2) + "\n" for name, value in values.items()}
    return files | {"steward/orchestration/agents/SKILL.md": generate_skill()}


def generate_skill():
    """Return docs/for-agents.md as an Agent Skill, without its links to other pages of the manual."""
    page = (ROOT / "docs/for-agents.md").read_text(encoding="utf-8")
    return SKILL_FRONT_MATTER + re.sub(r"\[([^\]\n]+)\]\((?!https?:)[^)\n]+\)", r"\1", page)


if __name__ == "__main__":
    for name, text in generated_files().items():
        (ROOT / name).write_text(text, encoding="utf-8")
