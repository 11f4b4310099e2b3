"""One operation through each interface, on a small workspace and on a novel. All but the command stay loaded.

NOVEL_WORKSPACE may name a real workspace to use in place of the generated novel.
"""

import asyncio
import json
import statistics
import subprocess
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

import httpx
from mcp import Client, StdioServerParameters

from benchmarks import inputs
from benchmarks.timing import STEWARD, measure_command
from steward import Archive

ROUND_COUNT = 5


class Operation(NamedTuple):
    """`name` is the method of `Archive` and the MCP tool. `view` is the route of `steward ui`, if it has one."""

    name: str
    arguments: dict[str, str]
    command: list[str]
    view: str | None = None


def list_operations(workspace: Path, question: str, fact: str, source: str) -> list[Operation]:
    path = str(workspace)
    return [
        Operation("check", {"workspace": path}, ["check", path]),
        Operation("export", {"workspace": path}, ["export", path]),
        Operation("recall", {"query": question}, ["recall", question], f"search?query={question}"),
        Operation("inherit", {"world": "tale"}, ["inherit", "tale"], "world?world=tale&kind=fact"),
        Operation("why", {"item": f"tale:{fact}"}, ["prov", "why", f"tale:{fact}"], "episode?episode=tale"),
        Operation(
            "impact",
            {"source": f"tale:{source}"},
            ["prov", "impact", f"tale:{source}"],
            f"impact?source=tale:source/{source}",
        ),
    ]


async def measure_call(call: Callable[[], Awaitable[object]]) -> str:
    durations = []
    for _ in range(ROUND_COUNT):
        start_time = time.perf_counter()
        await call()
        durations.append(time.perf_counter() - start_time)
    return f"{statistics.median(durations) * 1000:7.0f}"


async def measure_operation(operation: Operation, archive: Archive, mcp: Client, web: httpx.AsyncClient) -> list[str]:
    async def call_command() -> None:
        measure_command(STEWARD, *operation.command, "--home", archive.home.root)

    async def call_api() -> None:
        getattr(archive, operation.name)(**operation.arguments)

    async def call_tool() -> None:
        if (await mcp.call_tool(operation.name, operation.arguments)).is_error:
            raise SystemExit(f"The MCP tool {operation.name} failed.")

    async def request_view() -> None:
        (await web.get(f"views/{operation.view}")).raise_for_status()

    calls = [call_command, call_api, call_tool] + [request_view] * bool(operation.view)
    return [await measure_call(call) for call in calls]


async def measure_workspace(workspace: Path, archive: Archive) -> None:
    (workspace / "research").mkdir(exist_ok=True)
    (workspace / "research/source-ledger.md").write_text("- S1: The tide tables\n  - Authority: open\n", "utf-8")
    memory, home = archive.show(str(archive.export(workspace).episode)), str(archive.home.root)
    fact, source = memory.continuity.facts[0], memory.provenance.sources[0]
    command, start_time = [STEWARD, "ui", "--no-browser", "--json", "--home", home], time.perf_counter()
    async with Client(StdioServerParameters(command=STEWARD, args=["mcp", "--home", home])) as mcp:
        print(f"starting the MCP server: {time.perf_counter() - start_time:.2f} s")
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")["url"]
                async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as web:
                    print(f"{'ms':8}", *(f"{name:>7}" for name in ("command", "Python", "MCP", "web")))
                    for operation in list_operations(workspace, fact.text[:60], fact.id, source.id):
                        print(f"{operation.name:8}", *await measure_operation(operation, archive, mcp, web))
            finally:
                server.terminate()


def run_benchmark(directory: Path) -> None:
    for name, create in (("small", inputs.create_workspace), ("novel", inputs.create_or_copy_novel)):
        print(f"The {name} workspace")
        asyncio.run(measure_workspace(create(directory / name / "tale"), Archive(directory / name / "home")))
