"""Redaction of findings and errors, which are created before it is known what is protected."""

from collections.abc import Iterable
from dataclasses import replace

from steward.model.base import WITHHELD
from steward.model.errors import StewardError
from steward.model.findings import Finding, compute_short_hash
from steward.model.memory import Memory
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.releases import DECISIONS


def redact_error(error: StewardError, matcher: ProtectedTextMatcher) -> StewardError:
    """Return an error of the same type, without the protected wording that a file name in its message may have."""
    return type(error)(matcher.redact_text(str(error)))


def redact_findings(findings: Iterable[Finding], matcher: ProtectedTextMatcher, memory: Memory) -> list[Finding]:
    """Cut protected wording, paths and titles. A finding in a protected file points at its source's ledger line."""
    findings, sources = list(findings), memory.provenance.sources
    origins = {path: s.origin for s in sources for path in (*(s.proxy_files or []), *(s.files or [])) if s.origin}
    paths = [*(finding.file or "" for finding in findings), *(origin.file for origin in origins.values())]
    protected_paths = matcher.redact_texts(paths, "label")
    messages = matcher.redact_texts(finding.message for finding in findings)
    redacted = []
    for finding in findings:
        result = replace(finding, message=messages.get(finding.message, finding.message))
        if finding.file in protected_paths:
            origin = origins.get(finding.file)
            file, line = (
                (origin.file, origin.line) if origin and origin.file not in protected_paths else (WITHHELD, None)
            )
            result = replace(result, file=file, line=line, message=f"In a protected file: {result.message}")
        if result != finding and finding.code not in DECISIONS:  # The id is a hash of what was cut.
            result = replace(result, id=f"{result.code}-{compute_short_hash(result.file, result.line, result.message)}")
        redacted.append(result)
    return redacted
