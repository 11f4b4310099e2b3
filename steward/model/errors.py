"""Expected failures. A message names the cause and the fix, and never holds story text."""

from collections.abc import Sequence

from steward.model.findings import Finding


class StewardError(Exception):
    exit_status = 1


class BadInput(StewardError):
    """The request is invalid, so a retry cannot succeed."""

    exit_status = 2


class Damage(StewardError):
    """Something in the archive is missing or is not what was written."""


class StorageFault(StewardError):
    """A read or write failed. Nothing was published, and a retry may work."""


class Changed(StewardError):
    """The workspace or the archive changed under an export, which has to start again."""


class Blocked(StewardError):
    """At least one blocker applies."""

    exit_status = 3

    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = list(findings)
