"""Inputs made from a seed: directories of files, workspaces, and archives of many episodes."""

import os
import random
import shutil
from pathlib import Path

SYLLABLES = [start + end for start in "bdfghklmnprstvw" for end in ("a", "en", "il", "or", "us", "ey")]
STATE = "# State\n\n## Active Stage\n\nclosed\n\n## Current Route\n\nclosed\n"


class TextGenerator:
    """Generates invented words, some far more common than others, as in a real text."""

    def __init__(self, seed: object) -> None:
        self.random = random.Random(str(seed))

    def generate_word(self) -> str:
        rank = int(20_000 ** self.random.random())
        return SYLLABLES[rank % 90] + (SYLLABLES[rank // 90 % 90] if rank > 90 else "")

    def generate_sentence(self, word_count: int = 12) -> str:
        return " ".join(self.generate_word() for _ in range(word_count)).capitalize() + "."

    def generate_text(self, word_count: int) -> str:
        return "\n\n".join(" ".join(self.generate_sentence() for _ in range(5)) for _ in range(word_count // 60)) + "\n"

    def generate_list(self, prefix: str, count: int, ending: str = "") -> str:
        return "".join(f"- {prefix}{number}: {self.generate_sentence()}{ending}\n" for number in range(1, count + 1))


def create_files(directory: Path, count: int, size: int) -> Path:
    generator = random.Random(count)
    for number in range(count):
        path = directory / f"{number // 100:03}" / f"{number:05}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:  # In pieces: a child's peak memory starts from this process's.
            file.writelines(generator.randbytes(min(size - offset, 1 << 20)) for offset in range(0, size, 1 << 20))
    return directory


def create_workspace(
    directory: Path, chapter_count: int = 2, word_count: int = 600, fact_count: int = 8, protected_word_count: int = 0
) -> Path:
    generator = TextGenerator(directory.name)
    names = [f"chapters/chapter-{number:02}.md" for number in range(1, chapter_count + 1)]
    promises = generator.generate_list("P", max(fact_count // 5, 1), " (open)")
    facts = generator.generate_list("F", fact_count)
    contents = {
        "session-charter.md": f"# Session Charter: {generator.generate_sentence(3)}\n\n- Opened: 2026-02-01\n",
        "state.md": STATE,
        "artefact-index.md": "| Path | Status |\n| - | - |\n" + "".join(f"| {name} | accepted |\n" for name in names),
        "continuity-ledger.md": f"# Ledger\n\n## Facts\n\n{facts}\n## Promises\n\n{promises}",
        "followup-commissions.md": f"# Commissions\n\n{generator.generate_list('C', 3)}",
        "research/source-ledger.md": "- S1: The tide tables\n  - Authority: open\n",
        **{
            name: f"# {generator.generate_sentence(3)}\n\n{generator.generate_text(word_count // chapter_count)}"
            for name in names
        },
    }
    if protected_word_count:
        contents["research/source-ledger.md"] += "- S2: The rite\n  - Path: research/rite.md\n  - Authority: sacred\n"
        contents["research/rite.md"] = generator.generate_text(protected_word_count)
    for name, text in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")
    return directory


def create_novel(directory: Path, scale: int = 1, protected_word_count: int = 0) -> Path:
    return create_workspace(directory, 30 * scale, 120_000 * scale, 300 * scale, protected_word_count * scale)


def create_or_copy_novel(directory: Path) -> Path:
    """Copy the workspace that NOVEL_WORKSPACE names, or else generate a novel."""
    source = os.environ.get("NOVEL_WORKSPACE")
    return shutil.copytree(Path(source), directory) if source else create_novel(directory)


def create_backlog(directory: Path, count: int) -> Path:
    for number in range(count):
        create_workspace(directory / f"tale-{number:05}")
    return directory
