"""Redaction of story text. A delivered story is never cut: it passes whole, or it blocks."""

from collections.abc import Iterator

from steward.model.errors import Blocked
from steward.model.findings import Finding
from steward.model.record import Episode
from steward.policy.matcher import Passage, ProtectedTextMatcher, cut_passages
from steward.policy.protection import FileReader
from steward.policy.quotation import StoryFiles, scan_story
from steward.policy.redaction.findings import redact_findings
from steward.policy.redaction.types import REDACTION_TOKEN, RedactedChapter, RedactedEpisode, RedactedStory
from steward.policy.releases import is_released
from steward.workspace.story import extract_story_text


def find_story_blockers(episode: Episode, matcher: ProtectedTextMatcher, read_file: FileReader) -> list[Finding]:
    """Scan an archived story under `matcher`, which may protect more than at its export."""
    record, digests = episode.record, {file.path: file.sha256 for file in episode.record.files}
    protected_paths = {file.path for file in record.files if file.protected}
    findings = scan_story(StoryFiles(record.story, read_file, digests.get), matcher, protected_paths)
    blockers = [finding for finding in findings if not is_released(finding, record.releases)]
    return redact_findings(blockers, matcher.with_paths(protected_paths, digests), episode.memory)


def redact_story(
    episode: Episode,
    redacted: RedactedEpisode,
    matcher: ProtectedTextMatcher,
    read_file: FileReader,
    is_scanned: bool = False,
) -> RedactedStory:
    """Raise `Blocked` if the story has protected material that no person released, unless it `is_scanned`."""
    record, files = episode.record, {file.path: file for file in episode.record.files}
    if not is_scanned and (blockers := find_story_blockers(episode, matcher, read_file)):
        message = f"The story of {record.episode} quotes a source that is protected now, so it is not delivered."
        raise Blocked(message, blockers)
    # An old file of a source that is protected now has no protected digest, so no release covers it.
    sources = zip(episode.memory.provenance.sources, redacted.memory.provenance.sources, strict=True)
    source_paths = {path for source, current in sources if current.protected for path in source.files or []}
    released_digests = matcher.find_protected_digests(files[path].sha256 for path in source_paths if path in files)
    images = {
        path: files[path]
        for part in record.story
        for path in part.embeds.values()
        if path not in source_paths or files[path].sha256 in released_digests
    }
    chapters = tuple(
        RedactedChapter(
            REDACTION_TOKEN, new.file, new.title, extract_story_text(read_file(part.file), part.keep), part.embeds
        )
        for part, new in zip(record.story, redacted.record.story, strict=True)
    )
    return RedactedStory(REDACTION_TOKEN, redacted, record.workspace, chapters, matcher.redact_text, images, read_file)


def redact_story_text(
    episode: Episode, redacted: RedactedEpisode, matcher: ProtectedTextMatcher, read_file: FileReader
) -> list[RedactedChapter]:
    """Return the chapters with every protected passage cut, released or not. Line numbers are those of the files."""
    texts = StoryFiles(episode.record.story, read_file, str).read_texts()
    passages = zip(matcher.find_passages(texts), matcher.find_retellings(texts), strict=True)
    chapters = []
    for part, text, (quoted, retold) in zip(redacted.record.story, texts, passages, strict=True):
        cuts = [*quoted, *retold, *_find_reported_retellings(episode, part.file, text)]
        chapters.append(RedactedChapter(REDACTION_TOKEN, part.file, part.title, cut_passages(text, cuts), {}))
    return chapters


def _find_reported_retellings(episode: Episode, file: str, text: str) -> Iterator[Passage]:
    """Yield the rest of the paragraph at each reported retelling. If a model found it, no fingerprint matches it."""
    reports = [(release.finding, release.file, release.line) for release in episode.record.releases]
    for finding_id, path, line in (*reports, *((f.id, f.file, f.line) for f in episode.record.findings)):
        if path == file and line and finding_id.startswith("possible-paraphrase"):
            start = sum(len(each) + 1 for each in text.split("\n")[: line - 1])
            yield Passage(start, start + len(text[start:].partition("\n\n")[0]), "")
