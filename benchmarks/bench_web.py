"""The time until each page of `steward ui` is rendered in Chromium, at 10 and at 1,000 episodes."""

import json
import shutil
import statistics
import subprocess
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.world_scale import STEWARD, time_command, write_episode

ROUND_COUNT = 3
_MEASURE_NAVIGATION = """async (address) => {
    const main = document.querySelector("main"), start = performance.now();
    location.hash = address;
    while (main.dataset.address !== location.hash) await new Promise((resolve) => setTimeout(resolve));
    await new Promise(requestAnimationFrame);
    if (document.title.includes("cannot be shown")) throw new Error(main.textContent);
    return performance.now() - start;
}"""


def list_addresses(episode: str) -> list[str]:
    return [
        *("", "inbox", "health", "search?query=Ona+Vale", "search?query=continuity-ledger.md:9"),
        *(f"world?world=saga&kind={kind}" for kind in ("episode", "character", "fact", "promise", "commission")),
        *("world?world=saga&kind=fact&scope=past", "entity?world=saga&entity=character:ona+vale"),
        *(f"{name}?episode={episode}" for name in ("episode", "story", "memory", "versions")),
        *(f"item?key={episode}:fact/F1", f"item?key={episode}:source/S2"),
    ]


def measure_pages(home: Path, episode: str) -> list[float]:
    """Return the median time of each address, in milliseconds."""
    command = [STEWARD, "ui", "--no-browser", "--json", "--home", str(home)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")["url"])
            addresses = [f"#/{address}" for address in list_addresses(episode)]
            rounds = [[page.evaluate(_MEASURE_NAVIGATION, each) for each in addresses] for _ in range(ROUND_COUNT)]
        finally:
            server.terminate()
    return list(map(statistics.median, zip(*rounds, strict=True)))


def run_benchmark(directory: Path) -> None:
    columns = []
    for start, count in ((0, 10), (10, 1000)):
        for number in range(start, count):
            write_episode(directory / "work", number, is_flat=False)
        time_command(directory / "home", "batch", directory / "work")
        columns.append(measure_pages(directory / "home", f"episode-{count // 2:05}"))
    for address, small, large in zip(list_addresses("E"), *columns, strict=True):
        print(f"{address or 'first page':52} 10 episodes: {small:5.0f} ms, 1,000 episodes: {large:5.0f} ms")
