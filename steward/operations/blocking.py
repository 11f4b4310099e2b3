"""Puts in force what a blocked export states as protected, for later exports and for its episode's versions."""

from dataclasses import replace

from steward.index.catalog import Catalog
from steward.index.connection import apply_blocked_protections
from steward.index.protections import list_protection_records
from steward.model.findings import Finding, sort_findings
from steward.model.receipts import Receipt
from steward.operations.assessment import Assessment
from steward.operations.output import refresh_deliveries


def record_blocked_protections(catalog: Catalog, assessment: Assessment, workspace: str) -> Receipt:
    """Return the `blocked` receipt, with a finding if the delivery of the archived version had to be removed."""
    archived_keys = _list_archived_keys(catalog, assessment)
    if assessment.blocked:
        protections = assessment.policy.protections.items()
        assessment.blocked.add_protections({name: item for name, item in protections if item.key not in archived_keys})
    receipt = assessment.create_receipt("blocked", workspace)
    return replace(receipt, findings=sort_findings([*receipt.findings, *_redact_archived(catalog, assessment)]))


def clear_blocked_protections(catalog: Catalog, assessment: Assessment) -> None:
    """Drop the protections that a person has released, or that a bag holds by now."""
    if assessment.blocked:
        assessment.blocked.remove_protections(assessment.policy.opened, _list_archived_keys(catalog, assessment))
    _redact_archived(catalog, assessment)


def _list_archived_keys(catalog: Catalog, assessment: Assessment) -> set[str]:
    return {record.key for record in list_protection_records(catalog, assessment.episode.id)}


def _redact_archived(catalog: Catalog, assessment: Assessment) -> list[Finding]:
    episode = assessment.episode.id
    if not (assessment.identity.version and apply_blocked_protections(catalog, episode)):
        return []
    return [
        finding for finding in refresh_deliveries(catalog, [episode])[episode] if finding.code == "delivery-removed"
    ]
