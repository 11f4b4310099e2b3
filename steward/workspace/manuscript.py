"""Assembles the manuscript: the story files to deliver, in reading order, without their notes."""

import re
from dataclasses import dataclass

from steward.model.words import split_words
from steward.workspace.artefacts import ACCEPTED, ArtefactIndex
from steward.workspace.metadata import MetadataIndex
from steward.workspace.plan import StoryPlan
from steward.workspace.routes import LocatedValue
from steward.workspace.story import Story, extract_story_text, read_story
from steward.workspace.workspace import Workspace

_PROSE_LINE = re.compile(r"""(?m)^[\w"“«「][^:=\n]{20,}[.!?"”»。」]$""")
_CONFLICT_MARKER = re.compile(r"(?m)^(?:<{7}|>{7}) [^<>\n]+$")


@dataclass
class Manuscript:
    stories: list[Story]
    # Each file or chapter that is required but not accepted, located where it is required.
    unaccepted: list[LocatedValue]
    # Story files that are neither accepted, superseded nor excluded.
    drafts: list[str]
    cover: LocatedValue | None


def read_manuscript(metadata: MetadataIndex, artefacts: ArtefactIndex, provisional: bool) -> Manuscript:
    workspace, plan, get_status = metadata.workspace, StoryPlan(metadata, artefacts), artefacts.get_status
    files = workspace.list_files("story")
    accepted = {path for path in files if get_status(path) in ACCEPTED and path not in plan.self_excluded}
    drafts = [p for p in files if p not in accepted and get_status(p) != "superseded" and not plan.is_excluded(p)]
    # A session's acceptances select its manuscript. Without them, a provisional export delivers the drafts too.
    has_drafts = provisional and not (accepted and workspace.is_session)
    selected = accepted.union(drafts * has_drafts)
    for path in files:
        if path not in selected:
            status = get_status(path) or "not stated"
            reason = "it is stated to be left out" if plan.is_excluded(path) else f"its status is {status}"
            workspace.report_finding("note", "not-delivered", path, None, f"Archived but not delivered: {reason}.")
    paths = [path for path in files if path in selected] if files else workspace.list_files("assembled")[:1]
    stories = {path: read_story(path, workspace.submission.read_text(path), workspace.vocabulary) for path in paths}
    texts = {
        p: extract_story_text(workspace.submission.read_bytes(p), s.keep, keep_lines=True) for p, s in stories.items()
    }
    for path in _find_repeated_scenes(texts):
        workspace.report_finding(
            "note", "not-delivered", path, None, "Archived but not delivered: a chapter has its text."
        )
        del stories[path]
    for path, story in stories.items():
        _report_story_findings(workspace, story, texts[path])
    return Manuscript(plan.sort_stories(stories), list(plan.find_unaccepted(accepted)), drafts, _find_cover(metadata))


def _find_cover(metadata: MetadataIndex) -> LocatedValue | None:
    """Return the stated cover's path, or the statement if it names a missing file. A description is no cover."""
    if not (statement := metadata.get_first("cover", "charter", "brief", "metadata")):
        return None
    (file, block, value), paths = statement, metadata.workspace.paths
    resolved_path = paths.resolve(value, file) or next(iter(paths.find_mentioned(value, block.links, file)), None)
    return (
        LocatedValue(resolved_path or value, file, block.line)
        if resolved_path or re.search(r"\w\.\w{3,4}\b", value)
        else None
    )


def _find_repeated_scenes(texts: dict[str, str]) -> list[str]:
    """Return the files in `scenes/` of which most 8-grams occur in the other files of `texts`."""
    scenes = [path for path in texts if path.lower().startswith("scenes/")]
    if len(scenes) in (0, len(texts)):
        return []
    words = {path: split_words(text) for path, text in texts.items()}
    ngrams = {path: set(zip(*(words[path][start:] for start in range(8)), strict=False)) for path in texts}
    chapter_ngrams = set().union(*(ngrams[path] for path in texts.keys() - set(scenes)))
    return [path for path in scenes if len(ngrams[path] & chapter_ngrams) * 2 > len(ngrams[path])]


def _report_story_findings(workspace: Workspace, story: Story, text: str) -> None:
    if ("<<<<<<<" in text or ">>>>>>>" in text) and (marker := _CONFLICT_MARKER.search(text)):
        message = "This is a Git conflict marker. Resolve the merge conflict and run again."
        workspace.report_finding(
            "blocker", "conflict-marker", story.file, text.count("\n", 0, marker.start()) + 1, message
        )
    if not text.strip():
        message = "This file has no story text, so nothing of it is delivered. Restore it, or do not accept it."
        workspace.report_finding("warning", "empty-story", story.file, None, message)
    profile = workspace.profiles[story.file]
    if _PROSE_LINE.search(workspace.read_lenient_text(story.file).removesuffix(profile.body)):
        message = "The front matter has lines of prose, which are not delivered. If they are story, close it earlier."
        workspace.report_finding("warning", "possible-story", story.file, 1, message)
    for index, (line, description) in enumerate(story.cuts):
        workspace.report_finding(
            "note", "cut", story.file, line, f"Not delivered: {description}.", (index, description)
        )
    for index, line in enumerate(story.possible_notes):
        message = "This may be a note to the author, but is delivered as story. If it is one, put it in <!-- -->."
        workspace.report_finding("warning", "possible-note", story.file, line, message, index)
