"""`check` of a 120,000-word sequel with the models: from an empty cache, unchanged, and after one chapter changes.

It uses the environment that `make test-models` builds. NOVEL_CHAPTERS may name a directory of real Markdown chapters.
Generated words all look alike to a model, so without it every chapter uses its whole budget of comparisons.
"""

import os
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import measure_command
from steward.model.sentences import list_sentences

# For the chapters, a replacement chapter, the protected source and the facts of the parent episode.
MIN_WORD_COUNT = 140_000
STEWARD_WITH_MODELS = Path(
    os.environ.get("STEWARD_WITH_MODELS") or Path(__file__).parents[1] / ".venv-models/bin/steward"
)


def write_chapters(novel: Path, directory: Path) -> list[str]:
    """Replace the text of `novel` and of its protected source with that in `directory`. Return the unused words."""
    words = "\n\n".join(path.read_text(encoding="utf-8") for path in sorted(directory.rglob("*.md"))).split(" ")
    if len(words) < MIN_WORD_COUNT:
        raise SystemExit(f"{directory} has {len(words):,} words; expected at least {MIN_WORD_COUNT:,}.")
    for path in sorted(novel.glob("chapters/*.md")):
        path.write_text(" ".join(words[:4000]), encoding="utf-8")
        del words[:4000]
    return words


def run_benchmark(directory: Path) -> None:
    if not STEWARD_WITH_MODELS.exists():
        print("The models were not measured. Run `make test-models` first.")
        return
    first, novel = inputs.create_workspace(directory / "first", fact_count=300), directory / "novel"
    inputs.create_novel(novel, protected_word_count=6000)
    replacement = inputs.TextGenerator("replacement").generate_text(4000)
    if chapters := os.environ.get("NOVEL_CHAPTERS"):
        words = write_chapters(novel, Path(chapters))
        replacement, sentences = " ".join(words[:4000]), list_sentences(" ".join(words[10_000:20_000]))
        (novel / "research/rite.md").write_text(" ".join(words[4000:10_000]), encoding="utf-8")
        facts = [f"- {sentence}\n" for sentence in sentences if sentence[0].isalpha()][:300]
        (first / "continuity-ledger.md").write_text("## Facts\n\n" + "".join(facts), encoding="utf-8")
    with (novel / "session-charter.md").open("a", encoding="utf-8") as charter:
        charter.write("- Parent episode: first\n")
    measure_command(STEWARD_WITH_MODELS, "export", first)
    chapter, paragraph = novel / "chapters/chapter-07.md", " ".join(replacement.split(" ")[-200:])
    original = chapter.read_text(encoding="utf-8")
    stages = {
        "empty cache": original,
        "unchanged": original,
        "200 words added to one chapter": f"{original}\n\n{paragraph}\n",
        "one chapter replaced": replacement,
    }
    for label, text in stages.items():
        chapter.write_text(text, encoding="utf-8")
        print(f"check with models, {label}:", measure_command(STEWARD_WITH_MODELS, "check", novel, allowed_status=3))
