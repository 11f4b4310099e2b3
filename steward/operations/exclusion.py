"""Keeps revoked sources out of an export. The gates see the workspace as it is, so quoting one still blocks."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from steward.filesystem.snapshot import SnapshotFile
from steward.model.findings import sort_findings
from steward.model.record import Episode, StoredFile
from steward.operations.assessment import Assessment
from steward.storage.home import Home
from steward.storage.tombstones import read_revocations
lazy from steward.storage.excision import RevokedSources


class ExcisedExport(NamedTuple):
    assessment: Assessment
    # The files that remain, and the content of those from which wording was cut.
    files: dict[str, SnapshotFile]
    contents: dict[str, bytes]
    # Whether the previous version has exactly these files.
    is_unchanged: bool


def leave_out_revoked(
    home: Home,
    assessment: Assessment,
    files: Mapping[str, SnapshotFile],
    read_file: Callable[[str], bytes],
    compute_digest: Callable[[str], str],
) -> ExcisedExport | None:
    """Return the export without its revoked files and wording, or None if it has none."""
    if not (tombstones := read_revocations(home)):
        return None
    digests = {path: compute_digest(path) for path in files}
    protected = assessment.policy.matcher.find_protected_digests(digests.values())
    stored = [
        StoredFile(id="", path=path, size=file.size, sha256=digests[path], protected=digests[path] in protected or None)
        for path, file in files.items()
    ]
    episode = Episode(assessment.episode.record.model_copy(update={"files": stored}), assessment.episode.memory)
    if not (excision := RevokedSources(tombstones.values()).excise_episode(episode, read_file)):
        return None
    policy = replace(assessment.policy, findings=sort_findings([*assessment.policy.findings, *excision.findings]))
    remaining, previous = {f.path: f.sha256 for f in excision.episode.record.files}, assessment.identity.previous
    return ExcisedExport(
        replace(assessment, episode=excision.episode, policy=policy),
        {path: files[path] for path in remaining},
        excision.contents,
        bool(previous and remaining == {file.path: file.sha256 for file in previous.record.files}),
    )
