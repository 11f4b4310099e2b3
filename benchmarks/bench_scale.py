"""Every command on a workspace of ten novels, beside one novel."""

import shlex
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import STEWARD, Measurement, format_ratios, measure_command, print_comparison, reset_path


def _format_label(arguments: list[str]) -> str:
    details = {"prov": arguments[1:2], "deliver": [Path(arguments[-1]).name]}
    return " ".join([arguments[0], *details.get(arguments[0], [])])


def _measure_commands(directory: Path, scale: int) -> dict[str, Measurement]:
    output_directory, home = reset_path(directory / "out"), reset_path(directory / "home")
    output_directory.mkdir()
    novel = inputs.create_novel(directory / f"x{scale}/novel", scale, protected_word_count=6000)
    commands = [
        f"init {novel}",
        f"check {novel}",
        f"extract {novel}",
        f"export {novel}",
        f"batch {novel}",
        "show novel",
        "recall ba den",
        "status",
        "inherit novel",
        "lineage novel",
        "commissions list",
        f"start novel:C1 {output_directory}/next",
        "correct novel:F2 --text Corrected. --by bench",
        "link --pending",
        "history novel",
        f"checkout novel {output_directory}/checkout --protected",
        f"deliver novel --to {output_directory}/book.docx",
        f"deliver novel --to {output_directory}/book.pdf",
        "doctor",
        "rebuild",
        f"deliver novel --audience collaborator --to {output_directory}/packet",
        "prov show novel",
        "prov why novel:F1",
        "prov impact novel:S1",
        "prov query 'SELECT (COUNT(*) AS ?n) { ?s ?p ?o }'",
        f"inspect --to {output_directory}/page.html",
        f"charts novel --to {output_directory}/charts.jsonl",
        f"import {home}/bags/novel/v1/data/episodic-memory.json --id imported",
        f"pack novel {output_directory}/novel.zip --protected",
        "audit",
        f"replicate {output_directory}/replica",
        f"restore {output_directory}/replica --home {output_directory}/restored",
        "revoke novel:S2 --by bench --reason bench --yes",
        "withdraw novel --by bench --reason bench --yes",
    ]
    return {
        _format_label(arguments): measure_command(STEWARD, "--home", home, *arguments)
        for arguments in map(shlex.split, commands)
    }


def run_benchmark(directory: Path) -> None:
    usual, tenfold = _measure_commands(directory, 1), _measure_commands(directory, 10)
    for name, measurement in usual.items():
        print_comparison(
            f"{name}, ten novels' worth beside one",
            tenfold[name],
            measurement,
            format_ratios(tenfold[name], measurement),
        )
