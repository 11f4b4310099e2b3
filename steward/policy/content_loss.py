"""The gate against a version that would replace an episode with much less of its story or memory."""

import re
from collections import Counter
from collections.abc import Iterator

from steward.model.findings import Finding, create_finding
from steward.model.memory import Memory
from steward.model.record import Episode
from steward.model.values import format_count
from steward.policy.releases import CONTENT_LOSS, create_releasable_blocker
from steward.workspace.reader import ParsedWorkspace

# A smaller loss is an ordinary edit of a very short story or ledger, unless nothing is left.
_MIN_LOST_BYTES, _MIN_LOST_ITEMS = 500, 4
_MIN_CHAPTER_BYTES = 150
_CONTINUITY_KINDS = ("fact", "promise")
_MEMORY_KINDS = (*_CONTINUITY_KINDS, "character", "setting", "object", "rule", "theme", "event", "beat", "commission")
_BODY_TEXT = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?+[^#\n]*?[A-Za-z0-9\x80-\xff]")


def find_content_loss(previous: Episode, parsed: ParsedWorkspace, provisional: bool) -> list[Finding]:
    """Return one blocker that describes everything that `parsed` would remove from `previous`.

    Without such a loss, return a warning for each chapter that `previous` delivered and that is now only a draft.
    """
    losses = [*_describe_story_loss(previous, parsed, provisional), *_describe_memory_loss(previous.memory, parsed)]
    if not losses:
        return [] if _awaits_acceptance(parsed, provisional) else list(_report_dropped_chapters(previous, parsed))
    problem = (
        f"Compared with version {previous.record.version}, {' and '.join(text for _, text in losses[:3])}. Restore "
        "the missing content with `steward checkout`, or, if the change is intended,"
    )
    return [create_releasable_blocker(CONTENT_LOSS, losses[0][0], None, problem, (previous.record.version, losses))]


def _awaits_acceptance(parsed: ParsedWorkspace, provisional: bool) -> bool:
    """Return True if a gate blocks the export until drafts are accepted, so that they are not lost."""
    return not provisional and bool(parsed.manuscript.unaccepted or not parsed.manuscript.stories)


def _report_dropped_chapters(previous: Episode, parsed: ParsedWorkspace) -> Iterator[Finding]:
    version = previous.record.version
    dropped = set(parsed.manuscript.drafts).difference(story.file for story in parsed.manuscript.stories)
    message = f'Version {version} delivered this file, and this one does not. Accept it, or mark it "superseded".'
    for path in (part.file for part in previous.record.story if part.file in dropped):
        yield create_finding("warning", "not-delivered", path, None, message, version)


def _describe_story_loss(
    previous: Episode, parsed: ParsedWorkspace, provisional: bool
) -> Iterator[tuple[str | None, str]]:
    old_sizes = {part.file: sum(end - start for start, end in part.keep) for part in previous.record.story}
    before = sum(old_sizes.values())
    new_sizes = {story.file: sum(end - start for start, end in story.keep) for story in parsed.manuscript.stories}
    after = sum(new_sizes.values())
    if _awaits_acceptance(parsed, provisional):
        after += sum(old_sizes.get(path, 0) for path in parsed.manuscript.drafts)
    for path, size in old_sizes.items():
        # A file that had only a heading is smaller than any chapter.
        if _is_blank(parsed, path) and size > parsed.workspace.submission.files[path].size + 1:
            yield path, f"{path} has no text"
        elif 10 * new_sizes.get(path, size) < size and before - after >= max(size // 2, _MIN_CHAPTER_BYTES):
            yield path, f"{path} has less than a tenth of its text"
    if 2 * after < before and (not after or before - after >= _MIN_LOST_BYTES):
        yield None, f"the story has {100 * after // before}% of its length"


def _describe_memory_loss(previous: Memory, parsed: ParsedWorkspace) -> Iterator[tuple[str | None, str]]:
    old_items = [(kind, item) for kind, item in previous.items() if kind in _MEMORY_KINDS]
    old_counts, new_counts = Counter(kind for kind, _ in old_items), Counter(kind for kind, _ in parsed.memory.items())
    for kinds in (_MEMORY_KINDS, _CONTINUITY_KINDS):
        before, after = (sum(counts[kind] for kind in kinds) for counts in (old_counts, new_counts))
        paths = sorted({item.origin.file for kind, item in old_items if kind in kinds and item.origin})
        emptied = [path for path in paths if _is_blank(parsed, path)]
        missing = [path for path in paths if path not in parsed.workspace.submission.files]
        if (emptied and after < before) or (2 * after < before and (missing or before - after >= _MIN_LOST_ITEMS)):
            yield next(iter(emptied + missing), None), f"the memory has {after} of {format_count(before, 'item')}"
            return


def _is_blank(parsed: ParsedWorkspace, path: str) -> bool:
    """Return True if the file exists and has nothing but headings and white space."""
    snapshot = parsed.workspace.submission
    return (
        path in snapshot.files and snapshot.files[path].size < 1000 and not _BODY_TEXT.search(snapshot.read_bytes(path))
    )
