"""A novel delivered as EPUB, DOCX and PDF, beside pandoc. It needs pandoc 3 and the `typst` command."""

import shutil
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import (
    STEWARD,
    Measurement,
    measure_command,
    measure_export,
    measure_interleaved,
    print_comparison,
)

# The page, font size and contents of the default PDF.
_PANDOC_PDF_OPTIONS = (
    "--pdf-engine=typst",
    "--toc",
    "-Vpapersize=us-trade",
    "-Vfontsize=11.5pt",
    "-Vmainfont=Libertinus Serif",
)


def run_benchmark(directory: Path) -> None:
    if not (shutil.which("pandoc") and shutil.which("typst")):
        print("Skipped: pandoc and typst must be on the PATH.")
        return
    novel = inputs.create_novel(directory / "novel")
    measure_export(directory, novel)
    chapters = sorted(novel.glob("chapters/*.md"))

    def measure_delivery(path: Path) -> Measurement:
        path.unlink(missing_ok=True)
        return measure_command(STEWARD, "deliver", "novel", "--home", directory / "home", "--to", path)

    for extension, options in (("epub", ("--toc",)), ("docx", ()), ("pdf", _PANDOC_PDF_OPTIONS)):
        pandoc = ("pandoc", *chapters, "-Mtitle=Novel", *options, "-o", directory / f"pandoc.{extension}")
        subject, baseline = measure_interleaved(
            partial(measure_delivery, directory / f"book.{extension}"), partial(measure_command, *pandoc)
        )
        print_comparison(f"deliver a novel as {extension.upper()}, beside pandoc", subject, baseline)
