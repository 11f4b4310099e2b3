"""Export Steward: archive a Storyweaver workspace, deliver its story, and remember what it established."""

lazy from steward.api import Archive, bag, check, export, extract, verify
lazy from steward.model.errors import BadInput, Blocked, Damage, StewardError
lazy from steward.model.findings import Finding
lazy from steward.model.memory import Memory
lazy from steward.model.receipts import Preview, Receipt

__all__ = [
    "Archive",
    "BadInput",
    "Blocked",
    "Damage",
    "Finding",
    "Memory",
    "Preview",
    "Receipt",
    "StewardError",
    "bag",
    "check",
    "export",
    "extract",
    "verify",
]
