"""`check` and `extract`, which write nothing."""

from functools import partial
from pathlib import Path

from steward.index.connection import open_index
from steward.model.errors import Blocked
from steward.model.findings import filter_blockers, sort_findings
from steward.model.memory import Memory
from steward.model.receipts import ExplainedFile, ExplainedItem, Explanation, ExportOptions, Preview
from steward.model.settings import load_settings
from steward.model.values import get_current_time
from steward.operations.assessment import assess_workspace, parse_workspace
from steward.policy.evaluation import PolicyContext, evaluate_policy
from steward.policy.redaction import redact_episode, redact_findings, redact_story_text
from steward.storage.home import Home
from steward.workspace.reader import ParsedWorkspace, read_workspace
from steward.world.findings import preview_continuity


def extract_memory(home: Home, directory: Path) -> Memory:
    """Return the complete memory, with protected items included and marked."""
    parsed = read_workspace(directory, load_settings(home.settings))
    return evaluate_policy(parsed, PolicyContext(get_current_time()), ExportOptions()).memory


def preview_export(home: Home, workspace: Path, options: ExportOptions, explain: bool = False) -> Preview:
    parsed = parse_workspace(home, workspace, options)
    with open_index(home, write=False) as catalog:
        try:
            assessment = assess_workspace(catalog, parsed, options)
        except Blocked as error:
            return Preview("blocked", error.findings)
        episode, identity, matcher = assessment.episode, assessment.identity, assessment.policy.matcher
        redacted_episode, receipt = redact_episode(episode, matcher), assessment.create_receipt("blocked", "")
        redacted, read_file = redacted_episode.memory, parsed.workspace.submission.read_bytes
        load_chapters = partial(redact_story_text, episode, redacted_episode, matcher, read_file)
        continuity = preview_continuity(
            catalog, redacted, episode.memory, episode.id, identity.world, identity.parent, load_chapters
        )
        findings = sort_findings([*receipt.findings, *redact_findings(continuity, matcher, episode.memory)])
        paths = matcher.redact_texts(parsed.workspace.submission.files, "label")
    return Preview(
        status="blocked" if filter_blockers(findings) else "ready",
        findings=findings,
        episode=receipt.episode,
        world=receipt.world,
        title=receipt.title,
        manuscript=redacted.episode.manuscript,
        read={
            paths.get(path, path): dict(counts)
            for path, counts in sorted(parsed.workspace.item_counts.items())
            if parsed.workspace.roles.get(path) not in (None, "story")
        },
        withheld=receipt.withheld,
        explanation=_explain_reading(parsed, redacted, paths) if explain else None,
    )


def _explain_reading(parsed: ParsedWorkspace, redacted: Memory, redacted_paths: dict[str, str]) -> Explanation:
    layout = parsed.workspace.layout
    files = [
        ExplainedFile(redacted_paths.get(path, path), *layout.get(path, ("attachment", "not-markdown")))
        for path in parsed.workspace.submission.files
    ]
    rules: dict[tuple[str | None, str], str] = {(item.id, item.file): item.rule for item in parsed.explanations}
    items = [
        ExplainedItem(kind, item.id, item.headline, origin.file, origin.line, rules.get((item.id, origin.file), kind))
        for kind, item in redacted.items()
        if (origin := item.origin)
    ]
    # Sorting by the redacted path keeps a withheld file's position from revealing its name.
    return Explanation(
        sorted(files, key=lambda file: file.file), sorted(items, key=lambda item: (item.file, item.line or 0))
    )
