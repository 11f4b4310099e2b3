"""Evaluates a parsed workspace: what is protected, what blocks, and which parts of the story may be delivered."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime

from steward.inference import ModelError
from steward.model.findings import Finding, create_finding, sort_findings
from steward.model.memory import Memory
from steward.model.receipts import ExportOptions
from steward.model.record import COVER_TARGET, Release, StoryPart
from steward.model.words import parse_language
from steward.policy.fingerprints import FastHasher, FingerprintStore, MemoryStore, Protection
from steward.policy.gates import evaluate_gates
from steward.policy.marking import iter_content, mark_memory
from steward.policy.matcher import Passage, ProtectedTextMatcher
from steward.policy.protection import ProtectionRecord, create_source_protection, describe_source, hash_name
from steward.policy.quotation import StoryFiles, scan_story
from steward.policy.redaction import redact_findings
from steward.policy.releases import (
    apply_releases,
    collect_releases,
    create_consent_blocker,
    create_decision,
    is_released,
)
from steward.policy.sources import (
    build_protections,
    create_file_reader,
    find_opened_records,
    find_protected_sources,
    list_stated_names,
)
from steward.workspace.reader import ParsedWorkspace
lazy from steward.inference.models import Models
lazy from steward.policy.model_scan import find_model_retellings, transcribe_recordings

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")


@dataclass(frozen=True)
class PolicyContext:
    """What the archive knows. The default is an empty archive."""

    at: datetime
    history: Sequence[ProtectionRecord] = ()
    releases: Sequence[Release] = ()
    # Findings from the comparison with the previous version.
    findings: Sequence[Finding] = ()
    # Returns the archive's protections, without those of this episode that have the given name hashes.
    load_stores: Callable[[Collection[str]], Sequence[FingerprintStore]] = lambda opened: ()
    # None without the `models` extra.
    models: Models | None = None
    # Like `load_stores`, but with the wording, which only the models need.
    load_protections: Callable[[Collection[str]], Sequence[Protection]] = lambda opened: ()
    # The index's hasher, so that the commit reuses the fingerprints.
    hasher: FastHasher | None = None


@dataclass(frozen=True)
class PolicyResult:
    # Marked, and with a decision for each release.
    memory: Memory
    # Redacted.
    findings: list[Finding]
    matcher: ProtectedTextMatcher
    # The protections that the workspace itself states, by name hash and key, and the name hashes of those that it ends.
    protections: dict[tuple[str, str], Protection]
    opened: list[str] = field(default_factory=list)
    story: list[StoryPart] = field(default_factory=list)
    releases: list[Release] = field(default_factory=list)


def evaluate_policy(parsed: ParsedWorkspace, context: PolicyContext, options: ExportOptions) -> PolicyResult:
    """Run every gate, so that one result lists every blocker."""
    findings = [*evaluate_gates(parsed, options), *parsed.workspace.findings, *context.findings]
    transcribed: Collection[str] = ()
    if context.models:
        with _block_on_model_error(parsed, findings):
            parsed, transcribed = _add_transcripts(parsed, context.models)
    snapshot, sources, today = parsed.workspace.submission, parsed.memory.provenance.sources, context.at.date()
    opened: set[str] = set()
    for names, blocker in find_opened_records(sources, context.history, snapshot, today):
        findings += [blocker] if blocker else []
        if not blocker or blocker.id in options.releases or is_released(blocker, context.releases):
            opened |= names
    stores = context.load_stores(opened)
    protected_names = {record.name for record in context.history if record.is_active} - opened
    protected, paths = find_protected_sources(sources, snapshot, ProtectedTextMatcher(stores, protected_names), today)
    own = build_protections(protected, paths, snapshot, "the protected source", transcribed)
    own_stores = [MemoryStore(own.protections.values(), context.hasher)] if own.protections else []
    unavailable = [file.path for source in protected for file in source.unavailable_files or []]
    matcher = ProtectedTextMatcher([*own_stores, *stores]).with_paths({*paths, *unavailable}, snapshot.files)
    story = _collect_story(parsed)
    retellings: dict[str, list[Passage]] = {}
    marked = {*map(id, protected), *_find_quoting_items(parsed, matcher, paths)}
    if context.models and matcher.stores:
        protections = {p.key: p for p in (*context.load_protections(opened), *own.protections.values())}
        with _block_on_model_error(parsed, findings):
            retellings, retelling_items = _scan_with_models(parsed, story, list(protections.values()), context.models)
            marked |= retelling_items
    findings += [*own.blockers, *_report_undeliverable_embeds(parsed), *scan_story(story, matcher, paths, retellings)]
    findings += _scan_unknown_sources(parsed, story, set(map(id, protected)), {finding.id for finding in findings})
    releases = collect_releases(findings, options, context.releases, context.at)
    memory = parsed.memory
    if releases:
        decisions = [*memory.provenance.consent_decisions, *map(create_decision, releases)]
        provenance = memory.provenance.model_copy(update={"consent_decisions": decisions})
        memory = memory.model_copy(update={"provenance": provenance})
    memory = mark_memory(memory, matcher, paths, marked)
    stated_names = protected_names | list_stated_names(sources, today)
    stated = {(name, key): item for (name, key), item in own.protections.items() if name in stated_names}
    findings = redact_findings(apply_releases(findings, releases), matcher, memory)
    return PolicyResult(memory, sort_findings(findings), matcher, stated, sorted(opened), list(story.parts), releases)


def evaluate_imported_memory(memory: Memory, stores: Sequence[FingerprintStore]) -> PolicyResult:
    """Mark a memory that has no workspace. Its sources' wording is what their entries quote."""
    sources = [describe_source(s) for s in memory.provenance.sources if s.protected or s.is_restricted]
    own = {
        (hash_name(s.title), p.key): p for s in sources for p in [create_source_protection(s, "the imported memory")]
    }
    matcher = ProtectedTextMatcher([MemoryStore(own.values()), *stores])
    return PolicyResult(mark_memory(memory, matcher, ()), [], matcher, own)


@contextmanager
def _block_on_model_error(parsed: ParsedWorkspace, findings: list[Finding]) -> Iterator[None]:
    """Fail closed: add a blocker to `findings`. Its release lasts until the story changes."""
    try:
        yield
    except ModelError as error:
        digests = [parsed.workspace.submission.compute_digest(story.file) for story in parsed.manuscript.stories]
        problem = f"The story cannot be scanned for a protected source. {error}, run again,"
        findings.append(create_consent_blocker("unscannable-source", None, None, problem, (error.model, digests)))


def _add_transcripts(parsed: ParsedWorkspace, models: Models) -> tuple[ParsedWorkspace, set[str]]:
    """Add the speech in each protected recording to its source's excerpts, so that the bag keeps it protected.

    Return the result and the paths of the transcribed recordings.
    """
    sources, paths = [], set[str]()
    for source in parsed.memory.provenance.sources:
        needs_transcript = (source.is_restricted or source.consent_expires) and not source.transcripts
        transcripts = transcribe_recordings(source, parsed.workspace.submission, models) if needs_transcript else {}
        paths.update(transcripts)
        excerpts = [*(source.excerpts or []), *transcripts.values()]
        sources.append(source.model_copy(update={"excerpts": excerpts}) if transcripts else source)
    if paths:
        provenance = parsed.memory.provenance.model_copy(update={"sources": sources})
        parsed = replace(parsed, memory=parsed.memory.model_copy(update={"provenance": provenance}))
    return parsed, paths


def _scan_with_models(
    parsed: ParsedWorkspace, story: StoryFiles, protections: list[Protection], models: Models
) -> tuple[dict[str, list[Passage]], set[int]]:
    """Return the retellings in each story file, and the `id()` of each item that retells a source."""
    language = parse_language(parsed.memory.episode.language)
    items = [item for kind, items in parsed.memory.group_by_kind().items() if kind != "source" for item in items]
    texts = [". ".join(iter_content(item.as_json())) for item in items]
    annotations, parts = parsed.memory.provenance.narrative_items, parsed.memory.narrative
    for part in (part for members in (parts.group_by_kind().values() if parts else ()) for part in members):
        if part.id in annotations:
            items.append(annotations[part.id])
            texts.append(getattr(part, "summary", ""))
    item_passages = find_model_retellings(texts, protections, models, language)
    story_passages = find_model_retellings(story.read_texts(), protections, models, language)
    marked = {id(item) for item, passages in zip(items, item_passages, strict=True) if passages}
    return dict(zip((part.file for part in story.parts), story_passages, strict=True)), marked


def _collect_story(parsed: ParsedWorkspace) -> StoryFiles:
    snapshot, parts, lines = parsed.workspace.submission, list[StoryPart](), dict[tuple[str, str], int]()
    cover = parsed.manuscript.cover
    for story in parsed.manuscript.stories:
        paths = {target: parsed.workspace.paths.resolve(target, story.file) for target in story.embeds}
        if cover and not parts:
            paths[COVER_TARGET] = parsed.workspace.paths.resolve(cover.word)
        embeds = {target: path for target, path in paths.items() if path and path.lower().endswith(IMAGE_SUFFIXES)}
        parts.append(StoryPart(file=story.file, title=story.title, keep=story.keep, embeds=embeds))
        lines |= {(story.file, path): story.embeds[target] for target, path in embeds.items() if target in story.embeds}
    cover_position = (cover.file, cover.line) if cover else (None, None)
    return StoryFiles(parts, create_file_reader(snapshot), snapshot.compute_digest, frozendict(lines), cover_position)


def _report_undeliverable_embeds(parsed: ParsedWorkspace) -> Iterator[Finding]:
    embeds = [(target, s.file, line) for s in parsed.manuscript.stories for target, line in s.embeds.items()]
    for target, file, line in (*embeds, *filter(None, [parsed.manuscript.cover])):
        if not (path := parsed.workspace.paths.resolve(target, file)):
            problem = "is not in the workspace. Copy it in and link to the copy"
        elif posixpath.splitext(path)[1].lower() not in IMAGE_SUFFIXES:
            problem = f"is not one of {', '.join(IMAGE_SUFFIXES)}"
        else:
            continue
        message = f"Not delivered: the file embedded here {problem}."
        yield create_finding("warning", "embed-left-out", file, line, message, target)


def _scan_unknown_sources(
    parsed: ParsedWorkspace, story: StoryFiles, protected_ids: Collection[int], reported_ids: Collection[str]
) -> list[Finding]:
    """A source with no stated authority blocks where the story quotes it, and restricts nothing else."""
    unknown = [s for s in parsed.memory.provenance.sources if not s.authority_stated and id(s) not in protected_ids]
    if not (unknown and story.parts):
        return []
    manuscript = set(parsed.memory.episode.manuscript)
    paths = [path for source in unknown for path in source.files or [] if path not in manuscript]
    protections = build_protections(unknown, paths, parsed.workspace.submission, "a source with no stated authority,")
    findings = scan_story(story, ProtectedTextMatcher([MemoryStore(protections.protections.values())]))
    return [finding for finding in findings if finding.code == "quotation" and finding.id not in reported_ids]


def _find_quoting_items(parsed: ParsedWorkspace, matcher: ProtectedTextMatcher, paths: Collection[str]) -> set[int]:
    """Return the `id()` of each item whose entries are protected. An entry says more than its item keeps."""
    if not matcher.stores:
        return set()
    sources = set(map(id, parsed.memory.provenance.sources))
    mentions = [(item, entries) for item, entries in parsed.mentions if id(item) not in sources]
    texts = ["\n".join(entry.all_text for entry in entries) for _, entries in mentions]
    quoted, retold = ProtectedTextMatcher(matcher.stores).find_passages(texts, "label"), matcher.find_retellings(texts)
    matched_ids = {
        id(item)
        for (item, entries), *passages in zip(mentions, quoted, retold, strict=True)
        if any(passages) or any(entry.file in paths for entry in entries)
    }
    annotations = parsed.memory.provenance.narrative_items
    return matched_ids | {
        id(annotations[key]) for key, item in parsed.narrative_items.items() if id(item) in matched_ids
    }
