"""The options and results of an export.

These are dataclasses rather than pydantic models so that quick commands need not import pydantic.
"""

from dataclasses import dataclass, field
from typing import Literal

from steward.model.findings import Finding


@dataclass(frozen=True)
class ExportOptions:
    episode: str | None = None
    world: str | None = None
    provisional: bool = False
    releases: tuple[str, ...] = ()
    by: str | None = None
    # Set by hooks, watchers and batches: only stage `closed` passes.
    unattended: bool = False


UNATTENDED = ExportOptions(unattended=True)


@dataclass(frozen=True)
class Receipt:
    status: Literal["archived", "unchanged", "blocked", "failed"]
    workspace: str
    episode: str | None = None
    version: int | None = None
    world: str | None = None
    aip: str | None = None
    dip: str | None = None
    findings: list[Finding] = field(default_factory=list)
    title: str | None = None
    provisional: bool = False
    remembered: dict[str, int] = field(default_factory=dict)
    withheld: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        return {"blocked": 3, "failed": 1}.get(self.status, 0)


@dataclass(frozen=True)
class ExplainedFile:
    file: str
    role: str
    rule: str


@dataclass(frozen=True)
class ExplainedItem:
    kind: str
    id: str | None
    text: str
    file: str
    line: int | None
    rule: str


@dataclass(frozen=True)
class Explanation:
    """The role of each file, and the rule behind each item that is not withheld."""

    files: list[ExplainedFile]
    items: list[ExplainedItem]


@dataclass(frozen=True)
class Preview:
    """The result of `check`: what an export would read, deliver and withhold."""

    status: Literal["ready", "blocked"]
    findings: list[Finding]
    episode: str | None = None
    world: str | None = None
    title: str | None = None
    manuscript: list[str] = field(default_factory=list)
    # For each record file, how many items of each kind it gave.
    read: dict[str, dict[str, int]] = field(default_factory=dict)
    withheld: list[str] = field(default_factory=list)
    explanation: Explanation | None = None
