"""Formats receipts, previews and batch results for the terminal."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from steward import api
from steward.cli.output import Line, Styled, format_findings
from steward.model.findings import filter_blockers
from steward.model.values import format_count

_MAIN_KINDS = ("fact", "promise", "character", "setting", "rule", "theme", "beat", "source", "decision", "commission")
_OMISSION_CODES = ("cut", "not-delivered")


def _format_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(format_count(count, kind) for kind, count in counts.items()) or "nothing"


def _abbreviate_list(names: Sequence[str], limit: int = 8) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def _relativize_path(path: str) -> str:
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path


def format_receipt(receipt: api.Receipt, home_option: str | None) -> Iterator[Line]:
    """`home_option` is the value of `--home`, which the suggested commands repeat."""
    name = f"“{receipt.title}”" if receipt.title else receipt.episode or receipt.workspace
    if receipt.status in ("blocked", "failed"):
        yield Styled(f"{receipt.status.title()}: {name} was not archived.", "red", bold=True)
        yield from format_findings(filter_blockers(receipt.findings))
        return
    verb = "Archived" if receipt.status == "archived" else "Already archived:"
    version = f"version {receipt.version}{', provisional' * receipt.provisional}"
    yield Styled(f"{verb} {name} as {receipt.episode}, {version}, in the world {receipt.world}.", "green", bold=True)
    counts = {kind: receipt.remembered[kind] for kind in _MAIN_KINDS if kind in receipt.remembered}
    yield f"  Remembered  {_format_counts(counts)}"
    if receipt.withheld:
        yield f"  Held back   {_abbreviate_list(receipt.withheld)}: each is a protected source, or cites or quotes one"
    if locations := [f.location for f in receipt.findings if f.code in _OMISSION_CODES]:
        yield f"  Left out    notes and drafts at {_abbreviate_list(locations)}"
    yield f"  Story       {_relativize_path(receipt.dip) if receipt.dip else 'none to deliver'}"
    yield f"  Archive     {_relativize_path(receipt.aip or '')}"
    yield from format_findings(f for f in receipt.findings if f.severity == "warning" or f.code not in _OMISSION_CODES)
    if receipt.status == "archived":
        suffix = f" --home {shlex.quote(home_option)}" if home_option else ""
        yield "Try next:"
        yield f"  steward inherit {shlex.quote(str(receipt.world))}{suffix}"
        yield f"  steward inspect {receipt.episode} --to page.html{suffix}"


def format_preview(preview: api.Preview) -> Iterator[Line]:
    name = f"“{preview.title}”" if preview.title else preview.episode or "This workspace"
    if preview.status == "ready":
        summary = f"Ready: {name} can be exported as {preview.episode}, in the world {preview.world}."
    else:
        summary = f"Blocked: {name} has {format_count(len(filter_blockers(preview.findings)), 'blocker')}."
    yield Styled(summary, "green" if preview.status == "ready" else "red", bold=True)
    width = max(map(len, preview.read), default=0)
    files, items = (preview.explanation.files, preview.explanation.items) if preview.explanation else ([], [])
    for heading, lines in (
        ("Files (role, rule)", [f"{file.role:13}{file.rule:20}{file.file}" for file in files]),
        ("Items [rule]", [f"{i.file}:{i.line or 1}  {i.kind} {i.id} [{i.rule}]  {i.text[:70]}" for i in items]),
        ("Read", [f"{file:{width}}  {_format_counts(counts)}" for file, counts in preview.read.items()]),
        ("To be delivered", preview.manuscript or ["no story text"]),
        ("Stays in the archive, as protected", [_abbreviate_list(preview.withheld)] * bool(preview.withheld)),
    ):
        if lines:
            yield Styled(f"\n{heading}", bold=True)
            yield from (f"  {line}" for line in lines)
    if preview.findings:
        yield ""
        yield from format_findings(preview.findings)


def format_batch(batch: api.Batch) -> Iterator[Line]:
    for receipt in sorted(batch.receipts, key=lambda receipt: bool(receipt.exit_status)):
        if receipt.exit_status:
            yield Styled(f"{receipt.status:9} {receipt.workspace}", bold=True)
            yield from format_findings(filter_blockers(receipt.findings), indent=2)
        elif receipt.status == "archived":
            yield f"archived  {receipt.episode} v{receipt.version}  {receipt.workspace}"
    yield from (f'waiting   {workspace} is at stage export. Set it to "closed".' for workspace in batch.waiting)
    yield Styled(batch.summary, "red" if batch.exit_status else "green", bold=True)
