"""The redaction boundary. Only this package constructs the redacted types, and outbound code accepts only those."""

from steward.policy.redaction.episode import (
    create_opaque_id,
    cut_json,
    is_withheld,
    list_withheld_ids,
    redact_episode,
    withhold_item,
)
from steward.policy.redaction.findings import redact_error, redact_findings
from steward.policy.redaction.types import RedactedChapter, RedactedEpisode, RedactedStory
lazy from steward.policy.redaction.holder import RedactedSourceUse
lazy from steward.policy.redaction.story import find_story_blockers, redact_story, redact_story_text

__all__ = [
    "RedactedChapter",
    "RedactedEpisode",
    "RedactedSourceUse",
    "RedactedStory",
    "create_opaque_id",
    "cut_json",
    "find_story_blockers",
    "is_withheld",
    "list_withheld_ids",
    "redact_episode",
    "redact_error",
    "redact_findings",
    "redact_story",
    "redact_story_text",
    "withhold_item",
]
