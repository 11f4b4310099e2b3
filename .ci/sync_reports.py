"""Check that a sync-conflict copy is not delivered and that a cloud placeholder blocks: sync_reports.py REPORTS."""

import sys
import tempfile
from pathlib import Path

from steward import Archive

reports = Path(sys.argv[1])
with tempfile.TemporaryDirectory() as home:
    archive = Archive(home)
    receipt = archive.export(reports / "conflicted-copy")
    assert archive.show(receipt.episode).episode.manuscript == ["chapters/chapter-01.md"]
    assert any(f.code == "conflict-copy" and "conflicted copy" in f.file for f in receipt.findings), receipt.findings

    receipt = archive.export(reports / "icloud-placeholder", provisional=True)
    assert [f.code for f in receipt.findings if f.severity == "blocker"] == ["cloud-placeholder"], receipt.findings
print("2 of 2 sync reports match")
