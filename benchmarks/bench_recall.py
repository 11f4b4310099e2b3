"""`recall` beside basic-memory, which is installed in its own environment with telemetry off. It needs `uv`.

RECALL_DATA may name a file with one story on each line: {"name", "sections": [text], "questions": [{"text",
"sections": [index]}]}. Without it, the stories are generated, and a question is four words of one sentence.
"""

import asyncio
import json
import os
import subprocess
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks import inputs
from benchmarks.timing import STEWARD, measure_command, measure_interleaved, print_comparison

BASIC_MEMORY_VERSION = "0.24.1"
MAX_QUESTIONS = 200


def load_stories() -> list[dict]:
    if path := os.environ.get("RECALL_DATA"):
        return list(map(json.loads, Path(path).read_bytes().splitlines()))
    generator, stories = inputs.TextGenerator("recall"), []
    for number in range(20):
        sections = [generator.generate_text(180) for _ in range(20)]
        questions = [{"text": " ".join(text.split()[13:17]), "sections": [n]} for n, text in enumerate(sections)]
        stories.append({"name": f"story-{number}", "sections": sections, "questions": questions})
    return stories


def write_stories(directory: Path, stories: list[dict]) -> None:
    """Write each story as a workspace, and as the same chapter files in a directory of notes."""
    for story in stories:
        files = {f"chapters/chapter-{index + 1:03}.md": text + "\n" for index, text in enumerate(story["sections"])}
        index = "| Path | Status |\n| - | - |\n" + "".join(f"| {name} | accepted |\n" for name in files)
        for root, contents in (
            ("notes", files),
            ("work", files | {"state.md": inputs.STATE, "artefact-index.md": index}),
        ):
            (directory / root / story["name"] / "chapters").mkdir(parents=True)
            for name, text in contents.items():
                (directory / root / story["name"] / name).write_text(text, encoding="utf-8")


def install_basic_memory(directory: Path) -> str:
    """Its embedding library has no build for Python 3.15."""
    subprocess.run(["uv", "venv", "--quiet", "--python", "3.14", directory / "venv"], check=True)
    requirement = f"basic-memory=={BASIC_MEMORY_VERSION}"
    subprocess.run(
        ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", directory / "venv", requirement], check=True
    )
    os.environ.update(BASIC_MEMORY_CONFIG_DIR=str(directory / "config"), BASIC_MEMORY_HOME=str(directory / "notes"))
    os.environ.update(BASIC_MEMORY_NO_PROMOS="1", BASIC_MEMORY_AUTO_UPDATE="false", HF_HUB_DISABLE_TELEMETRY="1")
    os.environ.update(BASIC_MEMORY_LOGFIRE_ENABLED="false", FASTMCP_CHECK_FOR_UPDATES="off")
    return str(directory / "venv/bin/basic-memory")


async def ask_questions(command: str, tool: str, options: dict, questions: list[tuple[str, set[str]]]) -> str:
    """Ask each question over MCP, and describe the hit rates and the mean time."""
    server = StdioServerParameters(command=command, args=["mcp"], env=dict(os.environ))
    async with Client(server) as client:
        await client.call_tool(tool, {"query": questions[0][0], **options})
        start_time, ranks = time.perf_counter(), []
        for text, expected_paths in questions:
            content = (await client.call_tool(tool, {"query": text, **options})).structured_content["result"]
            hits = content["results"] if "results" in content else content
            paths = [hit.get("file_path") or f"{hit['episode']}/{hit['file']}" for hit in hits]
            ranks.append(next((rank for rank, path in enumerate(paths) if path in expected_paths), 5))
        milliseconds = 1000 * (time.perf_counter() - start_time) / len(questions)
    hit1, hit5 = (sum(rank < count for rank in ranks) / len(ranks) for count in (1, 5))
    return f"hit@1 {hit1:.3f}, hit@5 {hit5:.3f}, {milliseconds:.0f} ms for a warm query"


def run_benchmark(directory: Path) -> None:
    write_stories(directory, stories := load_stories())
    questions = [
        (question["text"], {f"{story['name']}/chapters/chapter-{index + 1:03}.md" for index in question["sections"]})
        for story in stories
        for question in story["questions"]
    ]
    questions = questions[:: max(1, len(questions) // MAX_QUESTIONS)]
    basic_memory, mode = install_basic_memory(directory), "hybrid"
    if subprocess.run([basic_memory, "reindex"], capture_output=True).returncode:
        print("basic-memory could not build its embeddings, so its text search is measured, not its hybrid search.")
        mode = "text"
        os.environ.update(BASIC_MEMORY_DEFAULT_SEARCH_TYPE=mode)
    # The run above downloaded the model, which is not timed. A batch also archives and delivers each story.
    indexing = measure_command(basic_memory, "reindex", "--full", *["--search"] * (mode == "text"))
    print_comparison(
        f"indexing, beside basic-memory ({mode})", measure_command(STEWARD, "batch", directory / "work"), indexing
    )
    cold_times = measure_interleaved(
        lambda: measure_command(STEWARD, "recall", questions[0][0]),
        lambda: measure_command(basic_memory, "tool", "search-notes", questions[0][0]),
        rounds=3,
    )
    print_comparison(f"a cold question, beside basic-memory ({mode})", *cold_times)
    print(
        f"steward, {len(questions)} questions:", asyncio.run(ask_questions(STEWARD, "recall", {"limit": 5}, questions))
    )
    options = {"page_size": 5, "output_format": "json"}
    print(f"basic-memory ({mode}):", asyncio.run(ask_questions(basic_memory, "search_notes", options, questions)))
