"""What waits for a person: blocked workspaces, expiring consent, possible conflicts and proposed links."""

import os
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from steward.extraction.text import extract_text
from steward.index.catalog import Catalog
from steward.index.listings import list_proposing_worlds
from steward.index.world_state import StateLink, StateRow, WorldView
from steward.model.errors import BadInput, Blocked
from steward.model.findings import Finding, filter_blockers
from steward.model.receipts import ExportOptions
from steward.model.record import Episode
from steward.operations.assessment import assess_workspace, parse_workspace
from steward.operations.attempts import Attempt, list_attempts
from steward.operations.curation import iter_proposals
from steward.operations.status import ExpiringConsent, iter_expiring_consent
from steward.operations.views.context import View, ViewContext, format_key, paginate_rows
from steward.operations.views.story import Chapter, Story, describe_block, split_blocks
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.protection import FileReader
from steward.policy.releases import DECISIONS
from steward.workspace.story import extract_story_text

_ROWS_PER_PAGE, _MAX_COUNT = 6, 50
# These rows are sentences of the story, which cannot replace an item or be replaced.
_STORY_KINDS = ("appearance", "passage")


def _list_entries(catalog: Catalog, limit: int, offset: int) -> list[Attempt | ExpiringConsent | StateLink]:
    links = (link for key in list_proposing_worlds(catalog) for link in iter_proposals(WorldView(catalog, key)))
    groups = (list_attempts(catalog.home), iter_expiring_consent(catalog), links)
    return list(islice((entry for group in groups for entry in group), offset, offset + limit))


def build_waiting_view(context: ViewContext) -> View:
    """Count the entries of the inbox, up to `_MAX_COUNT`."""
    count = len(_list_entries(context.catalog, _MAX_COUNT + 1, 0))
    return {"count": min(count, _MAX_COUNT), "more": count > _MAX_COUNT}


def build_inbox_view(context: ViewContext, page: str = "1") -> View:
    return paginate_rows(
        page, partial(_list_entries, context.catalog), partial(_describe_entry, context), _ROWS_PER_PAGE
    )


def _describe_entry(context: ViewContext, entry: Attempt | ExpiringConsent | StateLink) -> View:
    if isinstance(entry, Attempt):
        return {"type": "workspace", **vars(entry), "findings": list(map(_reword_finding, entry.findings))}
    if isinstance(entry, ExpiringConsent):
        key = entry.source_id and format_key(entry.episode, "source", entry.source_id)
        return {"type": "consent", "episode": entry.episode, "source": key, "expires": entry.expires.isoformat()}
    source, relation, target, _ = entry
    forward, backward = (source.reference, target.reference), (target.reference, source.reference)
    if relation != "conflicts":
        choices = [("accept", relation, *forward)]
    elif source.kind in _STORY_KINDS:
        choices = []
    else:
        choices = [("later", "replaces", *forward), ("earlier", "replaces", *backward)]
    return {
        "type": "conflict" if relation == "conflicts" else "proposal",
        "relation": relation,
        "earlier": _describe_side(context, target),
        "later": _describe_side(context, source),
        "choices": [
            dict(zip(("name", "relation", "item", "other"), choice, strict=True))
            for choice in (*choices, ("distinct", "distinct", *forward))
        ],
    }


def _reword_finding(finding: Finding) -> Finding:
    """The page has a form in place of the command's options."""
    return replace(
        finding, message=finding.message.replace(f"export with --release {finding.id} --by NAME", "release it")
    )


def _describe_side(context: ViewContext, row: StateRow) -> View:
    story = context.load_readable_story(row.episode)
    block = story.find_block(row.file, row.line) or story.match_block(row.text)
    kind = {"kind": "story"} if row.kind in _STORY_KINDS else {}
    title = context.describe_episode(context.catalog.get_episode(row.episode))["title"]
    return context.describe_row(row) | kind | {"title": title, "passage": describe_block(block)}


def build_blocked_view(context: ViewContext, workspace: str) -> View:
    """Check `workspace`. If the context is protected, show each blocker's passage beside its source's."""
    home, options = context.catalog.home, ExportOptions()
    if not os.path.isabs(workspace := os.path.expanduser(workspace)):
        raise BadInput(f"The workspace is {workspace!r}; expected its full path.")
    parsed = parse_workspace(home, Path(workspace), options)
    try:
        assessment = assess_workspace(context.catalog, parsed, options)
    except Blocked as error:
        return {"workspace": workspace, "title": None, "blockers": [{"finding": each} for each in error.findings]}
    # A blocked passage may quote a source that no matcher cuts, such as one with no stated authority.
    story = sources = Story([], "en")
    if context.protected:
        story, sources = _load_passages(assessment.episode, parsed.workspace.submission.read_bytes)

    def describe_blocker(finding: Finding) -> View:
        block = story.find_block(finding.file, finding.line)
        source_block = block and sources.match_block(block.text, [chapter.file for chapter in sources.chapters])
        passages = {"passage": describe_block(block), "source_passage": describe_block(source_block)}
        return {"finding": _reword_finding(finding), "releasable": finding.code in DECISIONS, **passages}

    receipt = assessment.create_receipt("blocked", "")
    blockers = list(map(describe_blocker, filter_blockers(receipt.findings)))
    return {"workspace": workspace, "title": receipt.title, "blockers": blockers}


def _load_passages(episode: Episode, read_file: FileReader) -> tuple[Story, Story]:
    """Return the workspace's story, and the files of its sources that are not open. Neither is redacted."""
    texts = {part.file: extract_story_text(read_file(part.file), part.keep, True) for part in episode.record.story}
    sources = (each for each in episode.memory.provenance.sources if each.protected or each.authority != "open")
    source_texts = {path: extract_text(path, read_file(path)) or "" for each in sources for path in each.files or []}

    def create_story(files: dict[str, str]) -> Story:
        matcher = ProtectedTextMatcher()
        return Story([Chapter(file, file, split_blocks(file, text, matcher)) for file, text in files.items()], "en")

    return create_story(texts), create_story(source_texts)
