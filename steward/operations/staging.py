"""The package step of an export: it writes the next version as a bag in the staging directory."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from steward.bags.writer import BagWriter
from steward.filesystem.snapshot import DirectorySnapshot, SnapshotFile
from steward.model.events import ArchivedEvent, NamedEvent, create_header
from steward.model.receipts import ExportOptions, Receipt
from steward.model.record import Episode
from steward.operations.assessment import Assessment
from steward.operations.exclusion import leave_out_revoked
from steward.operations.identity import has_same_files
from steward.policy.protection import compute_source_key
from steward.policy.sources import create_file_reader
from steward.storage import aip
from steward.storage.home import Home
from steward.storage.sealed import SealedBag, create_archived_event, hash_workspace_path
lazy from steward.index.contents import EpisodeContents
lazy from steward.operations.output import RenderedDelivery
lazy from steward.storage.validation import verify_bag


@dataclass(frozen=True)
class PreparedExport:
    """What the commit step needs. Without `bag`, it holds no protected text and can be sent between processes."""

    receipt: Receipt
    # With no staged path, the content is already archived, or is blocked.
    staged_path: Path | None = None
    event: ArchivedEvent | NamedEvent | None = None
    last_protection_id: int = 0
    had_parent: bool = False
    bag: SealedBag | None = field(default=None, repr=False)
    # What a batch's worker derived from the staged bag, to spare the one process that commits.
    contents: EpisodeContents | None = field(default=None, repr=False)
    delivery: RenderedDelivery | None = None

    def discard(self) -> None:
        """Remove what is still staged."""
        if self.delivery:
            self.delivery.discard()
        if self.staged_path and self.staged_path.exists():
            shutil.rmtree(self.staged_path, ignore_errors=True)


def package_workspace(
    home: Home, assessment: Assessment, snapshot: DirectorySnapshot, options: ExportOptions
) -> PreparedExport:
    """Stage the next version, unless the newest one has the same content. The caller holds the staging lock."""
    record, previous = assessment.episode.record, assessment.identity.previous
    empty_directories = [quote(os.fsencode(name)) for name in snapshot.empty_directories]
    episode = Episode(record.model_copy(update={"empty_directories": empty_directories}), assessment.episode.memory)
    assessment, files, contents = replace(assessment, episode=episode), snapshot.files, snapshot.cached_contents
    if excised := leave_out_revoked(home, assessment, files, create_file_reader(snapshot), snapshot.compute_digest):
        assessment, files, contents = excised.assessment, excised.files, contents | excised.contents
    is_same = excised.is_unchanged if excised else previous and has_same_files(previous.record, snapshot)
    if previous and is_same and is_archived(home, assessment):
        snapshot.confirm_unchanged()
        path_hash = hash_workspace_path(str(record.workspace))
        event = NamedEvent(event="named", **create_header(), episode=record.episode, place=path_hash)
        # Without the event, the next edit in a renamed directory would not be recognized as this episode's.
        is_named = options.episode or not set(record.names[:1]) <= set(previous.record.names)
        return PreparedExport(
            assessment.create_receipt("unchanged", str(record.workspace)), event=event if is_named else None
        )
    prepared = stage_bag(home, assessment, str(record.workspace), files, contents)
    try:
        snapshot.confirm_unchanged()
    except BaseException:
        prepared.discard()
        raise
    return prepared


def is_archived(home: Home, assessment: Assessment) -> bool:
    """Return True if the newest version was exported with the same options and releases, and its bag is intact."""

    def get_options(episode: Episode) -> object:
        releases = [release.finding for release in episode.record.releases]
        return releases, episode.record.world_given, bool(episode.memory.episode.provisional)

    previous = assessment.identity.previous
    if not previous or get_options(previous) != get_options(assessment.episode):
        return False
    return verify_bag(home.get_bag_path(previous.id, previous.record.version), fixity_only=True).valid


def stage_bag(
    home: Home, assessment: Assessment, source: str, files: Mapping[str, SnapshotFile], contents: Mapping[str, bytes]
) -> PreparedExport:
    """Write `files` as the bag of `assessment`. `contents` has the bytes of the files that were read."""
    writer, receipt = BagWriter(home.create_staging_directory()), assessment.create_receipt("archived", source)
    try:
        old = assessment.identity.previous
        previous = SealedBag.from_episode(home.get_bag_path(old.id, old.record.version), old, {}) if old else None
        stored = aip.copy_workspace(writer, files, contents, previous)
        protected = assessment.policy.matcher.find_protected_digests(file.sha256 for file in stored if file.size)
        # A protected file from which revoked wording was cut has a new digest.
        edited = {file.sha256 for file in assessment.episode.record.files if file.protected}
        protected |= set(filter(None, edited))
        stored = [file.model_copy(update={"protected": file.sha256 in protected or None}) for file in stored]
        record, stated = assessment.episode.record, {key for _, key in assessment.policy.protections} | edited
        inherited = sorted({*protected, *map(compute_source_key, record.protected_sources)} - stated)
        episode = Episode(
            record.model_copy(update={"files": stored, "inherited": inherited}), assessment.episode.memory
        )
        aip.seal_bag(writer, episode, receipt.title, home.bags / episode.id)
        bag = SealedBag.from_episode(writer.root, episode, contents)
        bag.last_scanned_protection = None if record.releases else assessment.last_protection_id
        event = create_archived_event(bag)
    except BaseException:
        shutil.rmtree(writer.root, ignore_errors=True)
        raise
    return PreparedExport(
        receipt, writer.root, event, assessment.last_protection_id, bool(assessment.identity.parent), bag
    )
