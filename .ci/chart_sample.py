"""Checks that coaia-narrative's own sample reads correctly, and survives a merge with every record intact.

Usage: chart_sample.py SAMPLE
"""

import json
import sys
import tempfile
from pathlib import Path

from steward import Archive

EXAMPLES = Path(__file__).parent.parent / "examples"
ROOT = "chart_1767399970220"


def main(sample: str) -> int:
    original = Path(sample).read_bytes()
    records = [json.loads(line) for line in original.splitlines()]
    first_observations = {record["name"]: record["observations"][0] for record in records if record["type"] == "entity"}
    sample_memory = Archive().read_charts(sample)
    charts = [chart for family in sample_memory.families for chart in family.charts]
    with tempfile.TemporaryDirectory() as directory:
        archive, file = Archive(Path(directory, "home")), Path(directory, "memory.jsonl")
        for workspace in ("inwe-village", "inwe-flood"):
            archive.export(EXAMPLES / workspace)
        file.write_bytes(original)
        archive.charts("inwe", file)
        first_merge, merged = file.read_bytes(), Archive().read_charts(file)
        archive.charts("inwe", file)
        second_merge = file.read_bytes()
    checks = {
        "it conforms, with no finding": sample_memory.conforms and not sample_memory.findings,
        "every record is read": (sample_memory.entity_count, sample_memory.relation_count) == (28, 31)
        and len(records) == 59,
        "it is one family: a root and seven children": [chart.parent for chart in charts] == [None] + [ROOT] * 7,
        "each chart has its own outcome and reality": all(
            (chart.desired_outcome, chart.current_reality)
            == (
                first_observations.get(f"{chart.id}_desired_outcome"),
                first_observations.get(f"{chart.id}_current_reality"),
            )
            for chart in charts
        ),
        "it has three open steps": [step.complete for chart in charts for step in chart.steps] == [False] * 3,
        "it has one thread of one beat": [(t.root, len(t.beats)) for t in sample_memory.threads] == [(ROOT, 1)],
        "a merge keeps every byte": first_merge.startswith(original.removesuffix(b"\n") + b"\n"),
        "a merge adds one family and leaves the first as it was": merged.families[:-1] == sample_memory.families,
        "the merged file conforms": merged.conforms and not merged.findings and len(merged.threads) == 2,
        "a second merge changes nothing": first_merge == second_merge,
    }
    failed = [f"Failed: {description}" for description, passed in checks.items() if not passed]
    print(*failed, f"Chart sample: {len(records)} records, {len(checks)} checks, {len(failed)} failed", sep="\n")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
