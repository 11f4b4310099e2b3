"""Blockers that only a person's recorded release lifts, and those releases."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from steward.model.base import Origin
from steward.model.errors import BadInput
from steward.model.findings import Finding, create_finding
from steward.model.memory import ConsentDecision
from steward.model.receipts import ExportOptions
from steward.model.record import Release

LOOSENED, CONTENT_LOSS = "protection-loosened", "content-loss"
_PASSAGE = "One passage of {file} that draws on a protected source may be delivered. No other passage may."
# What a release of each finding code decides. Format 1 reports an embedded file as `embed`.
DECISIONS = frozendict(
    {
        "quotation": _PASSAGE,
        "possible-paraphrase": _PASSAGE,
        "unscannable-source": "The story may be delivered although one protected source could not be scanned for.",
        LOOSENED: "One source that was protected is open.",
        CONTENT_LOSS: "This version may replace one that had much more story or memory.",
    }
)


def create_releasable_blocker(code: str, file: str | None, line: int | None, problem: str, cause: object) -> Finding:
    finding = create_finding("blocker", code, file, line, "", cause)
    return replace(finding, message=f"{problem} export with --release {finding.id} --by NAME.")


def create_consent_blocker(code: str, file: str | None, line: int | None, problem: str, cause: object) -> Finding:
    return create_releasable_blocker(
        code, file, line, f"{problem} or, with the permission of the source's holders,", cause
    )


def is_released(finding: Finding, releases: Iterable[Release]) -> bool:
    return any(_get_finding_id(release) == finding.id for release in releases)


def collect_releases(
    findings: Iterable[Finding], options: ExportOptions, earlier: Sequence[Release], at: datetime
) -> list[Release]:
    """Return the releases that apply: those in `options`, and earlier ones whose cause is unchanged."""
    blockers = {finding.id: finding for finding in findings if finding.code in DECISIONS}
    # These releases remove their own cause, so they stay as the record of the decision.
    releases = {release.finding: release for release in earlier if release.finding.startswith((LOOSENED, CONTENT_LOSS))}
    for release in earlier:
        if finding := blockers.get(_get_finding_id(release)):
            releases[finding.id] = release.model_copy(update={"line": finding.line})
    by = (options.by or "").strip()
    if options.releases and not by:
        raise BadInput("A release is a person's decision. Give the person's name with --by NAME.")
    is_loosening = any(name.startswith(LOOSENED) and name in blockers for name in options.releases)
    for name in options.releases:
        if finding := blockers.get(name):
            releases.setdefault(name, Release(finding=name, by=by, at=at, file=finding.file or "", line=finding.line))
        elif name not in releases and not is_loosening:
            raise BadInput(f"{name} is not a quotation or another blocker that a release lifts. See `steward check`.")
    return sorted(releases.values(), key=lambda release: release.finding)


def apply_releases(findings: Iterable[Finding], releases: Iterable[Release]) -> list[Finding]:
    """Turn each released blocker into a note."""
    messages = {_get_finding_id(item): f"Released by {item.by}: {_describe_release(item)}" for item in releases}
    return [replace(f, severity="note", message=messages[f.id]) if f.id in messages else f for f in findings]


def create_decision(release: Release) -> ConsentDecision:
    return ConsentDecision(
        id=release.finding,
        origin=Origin(file=release.file, line=release.line) if release.file else None,
        gate=_get_finding_id(release).rpartition("-")[0],
        decision="release",
        decided_by=release.by,
        confirmed_by_human=True,
        at=release.at,
        text=_describe_release(release),
    )


def _describe_release(release: Release) -> str:
    return DECISIONS[_get_finding_id(release).rpartition("-")[0]].format(file=release.file)


def _get_finding_id(release: Release) -> str:
    return release.finding.replace("embed-", "quotation-")
