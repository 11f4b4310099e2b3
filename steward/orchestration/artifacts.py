"""Receipts and reports as the Markdown that Prefect's UI shows."""

from collections.abc import Iterable
from itertools import islice

from steward import api
from steward.model.findings import Finding
from steward.model.values import escape_markdown, format_count

MAX_ROWS = 200
# An error can name a file before anything knows that the name is protected, so its text stays out of Prefect.
SEE_STATUS = "`steward status` or `steward check` gives the cause."


def _format_table(headings: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> str:
    cells = [[escape_markdown(str(cell or "")) for cell in row] for row in islice(rows, MAX_ROWS + 1)]
    lines = ["| " + " | ".join(row) + " |" for row in (headings, ["---"] * len(headings), *cells[:MAX_ROWS])]
    return "\n".join(lines) + f"\n\nOnly the first {MAX_ROWS} are shown." * (len(cells) > MAX_ROWS) if cells else ""


def _format_findings(findings: list[Finding]) -> str:
    return _format_table(("Severity", "Location", "Finding"), ((f.severity, f.location, f.message) for f in findings))


def format_receipt(receipt: api.Receipt) -> str:
    """Omit the title, because a withdrawal cannot reach Prefect's database."""
    fields = {
        "Workspace": receipt.workspace,
        "Episode": receipt.episode,
        "Version": receipt.version,
        "World": receipt.world,
        "Remembered": ", ".join(format_count(count, kind) for kind, count in receipt.remembered.items()),
        "Held back": ", ".join(receipt.withheld),
        "Bag": receipt.aip,
        "Story": receipt.dip,
    }
    summary = "\n".join(f"- **{name}:** {escape_markdown(str(value))}" for name, value in fields.items() if value)
    heading = f"# {receipt.status.title()}"
    return "\n\n".join(
        [heading, summary, SEE_STATUS if receipt.status == "failed" else _format_findings(receipt.findings)]
    )


def format_batch(batch: api.Batch) -> str:
    failed_first = sorted((r for r in batch.receipts if r.status != "unchanged"), key=lambda r: not r.exit_status)
    rows = ((r.status, r.workspace, r.episode, r.version) for r in failed_first)
    table = _format_table(("Status", "Workspace", "Episode", "Version"), rows)
    return "\n\n".join([f"# {batch.summary}", table, SEE_STATUS * bool(batch.exit_status)])


def format_audit(summary: str, findings: list[Finding]) -> str:
    """List only the finding codes, because a damaged file's name may be protected."""
    kinds = sorted({(finding.severity, finding.code) for finding in findings})
    advice = "`steward audit` names the files." * bool(findings)
    return "\n\n".join([f"# {summary}", _format_table(("Severity", "Kind"), kinds), advice])
