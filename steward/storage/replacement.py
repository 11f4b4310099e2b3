"""Replaces the bags that hold a revoked source. A crash at any step leaves state from which a rerun finishes.

The steps are: write each new bag under `replacements/`, journal the old and new digests, then rename.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from steward.bags.writer import BagWriter
from steward.filesystem import atomic
from steward.filesystem.errors import translate_os_errors
from steward.filesystem.snapshot import SnapshotFile, is_clutter
from steward.model.errors import Damage
from steward.model.events import BagReplacement, RevokedEvent, create_header
from steward.model.record import Episode, ExportRecord, StoredFile
from steward.model.software import ARCHIVE_FORMAT
from steward.policy.protection import compute_source_key, list_expiring_keys, list_protected_keys
from steward.storage import aip, profile
from steward.storage.excision import Excision, RevokedSources, apply_cuts
from steward.storage.home import Home
from steward.storage.journal import BagReference, VerifiedJournal, append_events, load_journal
from steward.storage.sealed import SealedBag
from steward.storage.tombstones import compute_tombstone_digest, read_revocations
from steward.storage.validation import compute_bag_digest, find_bag_faults, read_bag_tag


class AffectedBag(NamedTuple):
    """`excision` is None if the bag is damaged, and so can be neither scanned nor rewritten."""

    reference: BagReference
    bag: SealedBag
    excision: Excision | None


def find_affected_bags(home: Home, journal: VerifiedJournal, revoked: RevokedSources) -> Iterator[AffectedBag]:
    """Scan every bag. One that a revocation has replaced in the journal may be back, from a replica or a backup."""
    replaced = {bag.digest for bag in journal.list_removed_bags()}
    for reference in journal.list_bags():
        path = home.root / reference.name
        digest = str(actual_digest if (actual_digest := compute_bag_digest(path)) in replaced else reference.digest)
        bag = SealedBag(path, digest)
        try:
            if excision := revoked.excise_episode(bag.episode, bag.read_file):
                faults = find_bag_faults(path, digest)
                is_intact = all(f.code == "unexpected" and is_clutter(Path(str(f.file)).name) for f in faults)
                yield AffectedBag(reference, bag, excision if is_intact else None)
        except Damage:
            yield AffectedBag(reference, bag, None)


def replace_revoked_bags(home: Home) -> list[str]:
    """Apply every revocation to every bag, and return the episodes that changed. The caller holds the commit lock."""
    journal, tombstones = load_journal(home), read_revocations(home)
    if journal.damaged_lines or not journal.events:
        raise Damage("A revocation cannot be finished while the journal is damaged. Run `steward audit --repair`.")
    _install_replacements(home, journal)
    revoked, replacements = RevokedSources(tombstones.values()), []
    for reference, bag, excision in find_affected_bags(home, journal, revoked):
        if excision:
            replacements.append(_stage_replacement(home, reference, bag, excision))
    new_names = [name for name in tombstones if name not in journal.tombstone_digests]
    changed, events = [bag for bag in replacements if bag["old"] != bag["new"]], list[RevokedEvent]()
    for name in new_names or [*tombstones][-1:] * bool(changed):
        tombstone, header = tombstones[name], create_header()
        events.append(
            RevokedEvent(
                event="revoked",
                at=tombstone["at"] if new_names else header["at"],
                actor=tombstone["by"],
                episode=tombstone["episode"],
                tombstone=name,
                hashes=compute_tombstone_digest(tombstone),
                bags=[] if events else changed,
            )
        )
    if events:
        append_events(home, events)
    _install_replacements(home, journal := load_journal(home))
    for path, data in find_stray_copies(home, journal, revoked):
        atomic.remove_path(path) if data is None else atomic.replace_file(path, data)
    return [bag["episode"] for bag in replacements]


def find_stray_copies(
    home: Home, journal: VerifiedJournal, revoked: RevokedSources
) -> Iterator[tuple[Path, bytes | None]]:
    """Yield each quarantined or unlisted file that has revoked material, with its new content or None to delete it."""
    listed = {home.root / bag.name for bag in journal.list_bags()}
    for directory, subdirectories, names in (entry for root in (home.quarantine, home.bags) for entry in root.walk()):
        subdirectories[:] = [name for name in subdirectories if directory / name not in listed]
        for path in (directory / name for name in names if (directory / name).is_file(follow_symlinks=False)):
            with translate_os_errors("read", path), path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                stored = StoredFile(id="", path=str(path), size=file.tell(), sha256=digest)
                cuts = revoked.find_cuts(stored, lambda name: Path(name).read_bytes())
                data = apply_cuts(path.read_bytes(), cuts) if cuts else None
            if cuts != []:
                yield path, data


def _stage_replacement(home: Home, reference: BagReference, bag: SealedBag, excision: Excision) -> BagReplacement:
    record = excision.episode.record.model_copy(update={"archive_format": ARCHIVE_FORMAT})
    writer, copied = BagWriter(home.create_staging_directory() / "bag"), {}
    for file in record.files:
        name = profile.WORKSPACE + file.stored_path
        if file.path in excision.contents:
            writer.add_bytes(name, excision.contents[file.path])
        else:
            copied[name] = SnapshotFile(name, str(bag.path / "data" / name), file.size or 0, 0, 0)
    writer.add_files(copied)
    old_title, new_title = (episode.memory.episode.title for episode in (bag.episode, excision.episode))
    # The tag has the title as it was redacted at export, which is all that a packed bag's label may show.
    title = read_bag_tag(bag.path, "External-Description") if old_title == new_title else None
    aip.seal_bag(writer, Episode(record, excision.episode.memory), title, bag.path.parent)
    size = sum(path.stat().st_size for path in writer.root.rglob("*") if path.is_file())
    digest = str(compute_bag_digest(writer.root))
    atomic.publish_directories([(writer.root, home.replacements / digest)])
    atomic.remove_path(writer.root.parent)
    return BagReplacement(
        episode=reference.episode,
        version=reference.version,
        old=reference.digest,
        new=digest,
        bytes=size,
        keys=_map_protection_keys(bag.record, record),
    )


def _map_protection_keys(old: ExportRecord, new: ExportRecord) -> dict[str, str | None]:
    """Map each protection key of `old` that `new` lacks to the key that succeeds it, or to None."""
    digests = {file.path: file.sha256 for file in new.files}
    keys = {str(file.sha256): digests.get(file.path) for file in old.files}
    sources = (map(compute_source_key, [*record.protected_sources, *record.expiring_sources]) for record in (old, new))
    keys |= dict(zip(*sources, strict=True))
    journalled = [entry[1] for entry in (*list_protected_keys(old), *list_expiring_keys(old))]
    return {key: keys[key] for key in journalled if keys[key] != key}


def _install_replacements(home: Home, journal: VerifiedJournal) -> None:
    """Rename each replacement that the journal lists into place, and discard the others."""
    for bag in journal.list_bags() if home.replacements.exists() else ():
        if (replacement := home.replacements / bag.digest).exists():
            atomic.remove_path(home.root / bag.name)
            atomic.publish_directories([(replacement, home.root / bag.name)])
    atomic.remove_path(home.replacements)
