"""What the holder of one source may see of its use in an episode."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, final

from steward.model.base import WITHHELD, Item
from steward.model.memory import ConsentDecision, Source
from steward.model.record import Episode, StoredFile
from steward.policy.fingerprints import MemoryStore
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.protection import FileReader, create_file_protection, create_source_protection, describe_source
from steward.policy.quotation import StoryFiles, scan_story
from steward.policy.redaction.types import REDACTION_TOKEN, RedactedEpisode, _Redacted
from steward.policy.releases import is_released


class Quotation(NamedTuple):
    location: str
    is_retelling: bool
    released_by: str | None


@final
@dataclass(frozen=True)
class RedactedSourceUse(_Redacted):
    """One source's use in one episode, with no wording of any protected source and nothing of another."""

    # Only the title, authority, expiry and Labels. None if the episode does not list the source.
    source: Source | None
    # The text of each item that is withheld only because of this source, by kind and redacted id.
    item_texts: dict[tuple[str, str], str]
    quotations: list[Quotation]


def build_source_matcher(source: Source, files: Collection[StoredFile], read_file: FileReader) -> ProtectedTextMatcher:
    """Return a matcher of the wording of `source` alone, whether or not it is protected."""
    protections = [create_file_protection(file, "", read_file)[0] for file in files]
    return ProtectedTextMatcher([MemoryStore([create_source_protection(describe_source(source), ""), *protections])])


def redact_source_use(
    episode: Episode,
    redacted: RedactedEpisode,
    source: Source | None,
    own_matcher: ProtectedTextMatcher,
    other_matcher: ProtectedTextMatcher,
    read_file: FileReader,
) -> RedactedSourceUse:
    """`own_matcher` matches the holder's source, and `other_matcher` every other protected source of the home."""
    pairs = zip(episode.memory.provenance.sources, redacted.memory.provenance.sources, strict=True)
    other_ids = {original.id for original, current in pairs if current.protected and original is not source}
    texts = {
        (kind, str(current.id)): item.headline
        for (kind, item), (_, current) in zip(episode.memory.items(), redacted.memory.items(), strict=True)
        if source and current.headline == WITHHELD and _draws_only_on(item, source, other_ids)
    }
    values = list(texts.values())
    matches = zip(other_matcher.find_passages(values, "notes"), other_matcher.find_retellings(values), strict=True)
    texts = {
        key: own_matcher.redact_text(text, "notes")
        for (key, text), text_matches in zip(texts.items(), matches, strict=True)
        if not any(text_matches)
    }
    record, digests = episode.record, {file.path: file.sha256 for file in episode.record.files}
    paths = {part.file: current.file for part, current in zip(record.story, redacted.record.story, strict=True)}
    quotations = [
        Quotation(
            paths.get(str(finding.file), "an image") + f", line {finding.line}" * bool(finding.line),
            finding.code != "quotation",
            next(
                (
                    new.by
                    for old, new in zip(record.releases, redacted.record.releases, strict=True)
                    if is_released(finding, [old])
                ),
                None,
            ),
        )
        for finding in scan_story(StoryFiles(record.story, read_file, digests.get), own_matcher)
    ]
    return RedactedSourceUse(REDACTION_TOKEN, source and _summarize_source(source, other_matcher), texts, quotations)


def _draws_only_on(item: Item, source: Source, other_ids: Collection[str | None]) -> bool:
    cited = set(item.source_ids or [])
    is_plain_item = not isinstance(item, Source | ConsentDecision) and not item.cites
    return is_plain_item and source.id in cited and cited.isdisjoint(other_ids)


def _summarize_source(source: Source, other_matcher: ProtectedTextMatcher) -> Source:
    labels = [
        label.model_copy(update={name: other_matcher.redact_text(text, "notes") for name, text in label if text})
        for label in source.labels or []
    ]
    return Source(
        title=other_matcher.redact_text(source.title, "notes"),
        authority=source.authority if source.authority_stated is not False else None,
        consent_expires=source.consent_expires,
        labels=labels,
    )
