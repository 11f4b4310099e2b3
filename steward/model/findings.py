"""Findings: a problem, its location and its fix."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["blocker", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("blocker", "warning", "note")


@dataclass(frozen=True, slots=True)
class Finding:
    id: str
    severity: Severity
    file: str | None
    line: int | None
    message: str

    @property
    def code(self) -> str:
        """The kind of finding: its id without the hash."""
        return self.id.rpartition("-")[0]

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file or ""


def compute_short_hash(*parts: object, length: int = 10) -> str:
    joined = "\0".join(map(str, parts)).encode(errors="surrogateescape")
    return hashlib.sha256(joined).hexdigest()[:length]


def create_finding(
    severity: Severity, code: str, file: str | None, line: int | None, message: str, cause: object = ""
) -> Finding:
    """Create a finding whose id depends on its file and `cause`, so that it survives moving to another line."""
    return Finding(f"{code}-{compute_short_hash(file, cause)}", severity, file, line, message)


def sort_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Sort by severity and then by location, and remove duplicates."""
    return sorted(set(findings), key=lambda f: (SEVERITIES.index(f.severity), f.file or "", f.line or 0, f.id))


def filter_blockers(findings: Iterable[Finding]) -> list[Finding]:
    return [f for f in findings if f.severity == "blocker"]
