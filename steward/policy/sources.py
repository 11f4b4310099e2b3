"""Decides which sources and files of a workspace are protected, and builds their protections."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from steward.filesystem.snapshot import DirectorySnapshot
from steward.model.findings import Finding
from steward.model.memory import Source
from steward.model.record import StoredFile
from steward.policy.fingerprints import Protection
from steward.policy.marking import is_inherited_source
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.protection import (
    FileReader,
    ProtectionRecord,
    create_file_protection,
    create_source_protection,
    describe_source,
    hash_name,
)
from steward.policy.releases import LOOSENED, create_consent_blocker
from steward.workspace.paths import is_text_file
lazy from steward.extraction.embedded import describe_unscanned_part
lazy from steward.extraction.text import MAX_DOCUMENT_BYTES

_UNAVAILABLE = frozendict(missing="does not exist", outside="is outside the workspace", link="is a link")


@dataclass
class SourceProtections:
    # Each protection, by the name hash of its title or path, and its key.
    protections: dict[tuple[str, str], Protection] = field(default_factory=dict)
    blockers: list[Finding] = field(default_factory=list)


def is_stated_as_protected(source: Source, today: date) -> bool:
    return source.is_restricted or bool(source.consent_expires and source.consent_expires <= today)


def list_stated_names(sources: Sequence[Source], today: date) -> set[str]:
    """Return the name hashes of the titles and files that the workspace itself protects."""
    stated = (source for source in sources if is_stated_as_protected(source, today))
    return {hash_name(name) for s in stated for name in (s.title, *(s.files or []), *(s.proxy_files or []))}


def create_file_reader(snapshot: DirectorySnapshot) -> FileReader:
    """Return a reader whose bytes are the bytes that are archived."""
    return lambda path: snapshot.read_bytes(path, MAX_DOCUMENT_BYTES)


def find_opened_records(
    sources: Sequence[Source], history: Sequence[ProtectionRecord], snapshot: DirectorySnapshot, today: date
) -> Iterator[tuple[set[str], Finding | None]]:
    """For each open source in `history`, yield its name hashes there, and a blocker if its protection is in force."""
    stated_names = list_stated_names(sources, today) if history else set()
    for source in sources if history else ():
        if source.authority == "open" and not is_stated_as_protected(source, today):
            names = set(map(hash_name, (source.title, *(source.files or []))))
            digests = set(map(snapshot.compute_digest, source.files or []))
            records = [r for r in history if (r.name in names or r.key in digests) and r.name not in stated_names]
            problem = f"Source {_get_label(source)} was protected, and is now stated as open. Restore its authority"
            cause = sorted(record for record in records if record.is_active)
            blocker = create_consent_blocker(LOOSENED, *source.position, problem, cause) if cause else None
            yield {record.name for record in records}, blocker


def find_protected_sources(
    sources: Sequence[Source],
    snapshot: DirectorySnapshot,
    inherited: ProtectedTextMatcher,
    today: date,
) -> tuple[list[Source], list[str]]:
    """Return the protected sources and paths."""
    candidates = {*snapshot.cached_contents, *(path for source in sources for path in source.files or [])}
    digests = {path: snapshot.compute_digest(path) for path in sorted(candidates)} if inherited.stores else {}
    protected_digests = inherited.find_protected_digests(digests.values())
    paths = [path for path, digest in digests.items() if digest in protected_digests and snapshot.files[path].size]
    paths += [path for path in snapshot.files if inherited.is_protected_name(path)]
    protected = [
        source
        for source in sources
        if is_stated_as_protected(source, today) or is_inherited_source(source, inherited, paths)
    ]
    paths += [path for source in protected for path in (*(source.files or []), *(source.proxy_files or []))]
    return protected, list(dict.fromkeys(paths))


def build_protections(
    sources: Sequence[Source],
    paths: Sequence[str],
    snapshot: DirectorySnapshot,
    description: str,
    transcribed: Collection[str] = (),
) -> SourceProtections:
    """Build the protections of `sources` and `paths`, with a blocker for each source that cannot be scanned.

    The wording of the recordings `transcribed` is already in their sources' excerpts.
    """
    labels = {id(source): f"{description} {_get_label(source)}" for source in sources}
    owners = {path: labels[id(s)] for s in sources for path in (*(s.proxy_files or []), *(s.files or []))}
    result, problems = SourceProtections(), {}
    create_blocker = partial(create_consent_blocker, "unscannable-source")
    for path in paths:
        file = StoredFile(id="", path=path, size=snapshot.files[path].size, sha256=snapshot.compute_digest(path))
        protection, problems[path] = create_file_protection(
            file, owners.get(path, "a protected file"), create_file_reader(snapshot)
        )
        if not (problems[path] or is_text_file(path)):
            problems[path] = describe_unscanned_part(path, create_file_reader(snapshot)(path))
        if file.size:
            result.protections[hash_name(path), protection.key] = protection
    for source in sources:
        protection = create_source_protection(describe_source(source), labels[id(source)])
        result.protections[hash_name(source.title), protection.key] = protection
        has_transcript = any(not problems.get(path, True) for path in source.transcripts or [])
        causes = {file.path: (file.path, _UNAVAILABLE[file.reason]) for file in source.unavailable_files or []}
        unreadable = (path for path in source.files or [] if problems.get(path) and path not in transcribed)
        causes |= {path: (snapshot.compute_digest(path), str(problems[path])) for path in unreadable}
        # A transcript stands for a recording or a scan, and not for another text file.
        for cause, reason in (causes[path] for path in causes if is_text_file(path) or not has_transcript):
            problem = (
                f"The story cannot be scanned for {labels[id(source)]}, because its file {reason}. Put a readable "
                'copy in the workspace, add "Transcript: PATH" to this entry,'
            )
            result.blockers.append(create_blocker(*source.position, problem, (source.id, cause)))
    return result


def _get_label(source: Source) -> str:
    """Refer to `source` by its stated id, or else by its line, because an unstated id is a hash of its title."""
    file, line = source.position
    return str(source.id) if len(source.id or "") < 8 else f"at {file}:{line}"
