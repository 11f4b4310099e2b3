"""Revocation of one source: its files and wording leave every version of every episode, and the rest stays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from steward.index.catalog import Catalog
from steward.index.connection import open_index
from steward.index.protections import open_bag
from steward.index.repository import EpisodeRepository
from steward.model.base import WITHHELD
from steward.model.errors import BadInput, Damage
from steward.model.findings import Finding, compute_short_hash, create_finding
from steward.model.memory import Source
from steward.model.values import format_count
from steward.operations.erasure import apply_new_tombstones
from steward.operations.recovery import recover_archive
from steward.operations.withdrawal import ExternalCopy, check_attribution, list_external_copies, purge_replicas
from steward.policy.fingerprints import Protection, serialize_fingerprints
from steward.policy.protection import create_file_protection, create_source_protection, describe_source, hash_name
from steward.policy.redaction import create_opaque_id
from steward.storage.excision import RevokedSources
from steward.storage.home import Home
from steward.storage.journal import load_journal
from steward.storage.replacement import find_affected_bags, find_stray_copies
from steward.storage.replica_ownership import list_owned_replicas
from steward.storage.sealed import SealedBag
from steward.storage.tombstones import Tombstone, create_tombstone, read_revocations


@dataclass(frozen=True)
class RewrittenVersion:
    """A protected path is listed as "withheld"."""

    episode: str
    version: int
    removed_files: list[str]
    edited_files: list[str]
    # Whether the story itself loses a passage, an image or a chapter.
    story_changed: bool


@dataclass(frozen=True)
class Revocation:
    episode: str
    source: str
    # False for a preview, in which the other fields say what would be done.
    done: bool
    versions: list[RewrittenVersion]
    # The quarantined or unlisted files that are deleted or edited.
    stray_files: int
    replicas: list[str]
    out_of_reach: list[ExternalCopy]
    findings: list[Finding]


def revoke_source(home: Home, reference: str, by: str, reason: str, confirmed: bool = False) -> Revocation:
    """Revoking a source again finishes what is left, such as a replica that was offline."""
    check_attribution(by, reason)
    episode, _, source_id = reference.partition(":")
    if not (episode and source_id):
        raise BadInput(f"The source is {reference!r}; expected EPISODE:SOURCE, such as inwe-village:S2.")
    with open_index(home, write=False) as catalog:
        episode = catalog.get_episode(episode)["id"]
        if not confirmed:
            return _plan_revocation(catalog, episode, source_id, by, reason)[0]
    recover_archive(home)
    with home.acquire_exclusive_lock():
        with open_index(home) as catalog:
            plan, tombstone = _plan_revocation(catalog, episode, source_id, by, reason)
        apply_new_tombstones(home, [tombstone])
    purged, unreached = purge_replicas(home)
    return replace(plan, done=True, replicas=purged, out_of_reach=[*plan.out_of_reach, *unreached])


def _plan_revocation(
    catalog: Catalog, episode: str, source_id: str, by: str, reason: str
) -> tuple[Revocation, Tombstone]:
    home = catalog.home
    entries = _find_source_entries(catalog, episode, source_id)
    # The name depends on neither the wording nor the title, and a repeated command finds its earlier tombstone.
    bag, source = entries[0]
    name = compute_short_hash(bag.record.get_salt(), source.id, hash_name(source.title), length=16)
    tombstone = read_revocations(home).get(f"{episode}+{name}")
    if not tombstone:
        protections = [protection for entry in entries for protection in _iter_protections(*entry)]
        tombstone = create_tombstone(episode, by.strip(), reason.strip(), protections, ()) | {"revocation": name}
    journal, revoked = load_journal(home), RevokedSources([tombstone])
    versions, findings, copies, others = [], [], [], []
    for reference, bag, excision in find_affected_bags(home, journal, revoked):
        if not excision:
            message = "This bag is damaged, so it may keep the source. `steward audit --repair` then removes it."
            findings.append(create_finding("blocker", "damaged", reference.name, None, message))
            continue
        changed_paths = {*excision.contents, *excision.removed_paths}
        is_story_changed = any(changed_paths & {part.file, *part.embeds.values()} for part in bag.record.story)
        names = _map_shown_paths(catalog, bag)
        removed, edited = ([names[path] for path in group] for group in (excision.removed_paths, excision.contents))
        versions.append(RewrittenVersion(reference.episode, reference.version, removed, edited, is_story_changed))
        # A document that only quotes the source is removed whole. If it was protected, the rest of it must stay so.
        removed_files = (bag.files[path] for path in excision.removed_paths)
        others += [
            create_file_protection(file, "", bag.read_file)[0]
            for file in removed_files
            if file.protected and file.sha256 not in tombstone["fileDigests"]
        ]
        copies += list_external_copies(catalog, reference.episode, [bag])
    if proxy_paths := {path for _, entry in entries for path in entry.proxy_files or []}:
        message = (
            f"The source names no file, and {format_count(len(proxy_paths), 'unlisted file')} under research/ stay. If "
            "one holds it, list that file as a source with another title, export, and revoke that source too."
        )
        findings.append(create_finding("warning", "unlisted-research", None, None, message))
    tombstone = ({"others": serialize_fingerprints(others)} | tombstone) if others else tombstone
    stray_count = sum(1 for _ in find_stray_copies(home, journal, revoked))
    copies = list(dict.fromkeys(copies))
    return Revocation(
        episode, source_id, False, versions, stray_count, list_owned_replicas(home), copies, findings
    ), tombstone


def _map_shown_paths(catalog: Catalog, bag: SealedBag) -> dict[str, str]:
    """Map each path in `bag` to its redacted form. Damage elsewhere must not prevent a revocation."""
    try:
        redacted = EpisodeRepository(catalog).load_episode(bag.record.episode, bag.record.version)
    except Damage:
        return dict.fromkeys(bag.files, WITHHELD)
    return {path: file.path for path, file in zip(bag.files, redacted.record.files, strict=True)}


def _find_source_entries(catalog: Catalog, episode: str, source_id: str) -> list[tuple[SealedBag, Source]]:
    """Return the source's entry in each version, newest first. Ledgers renumber, so versions match by title or file."""
    entries: list[tuple[SealedBag, Source]] = []
    bags = [open_bag(catalog, episode, version) for version in reversed(catalog.list_versions(episode))]
    pairs = [(bag, source) for bag in bags for source in bag.episode.memory.provenance.sources]
    names = (({s.id, create_opaque_id(str(s.id), bag.record.get_salt())}, (bag, s)) for bag, s in pairs)
    if not (named := next((pair for ids, pair in names if source_id in ids), None)):
        ids = [str(source.id) for source in EpisodeRepository(catalog).load_episode(episode).memory.provenance.sources]
        raise BadInput(f"{episode} has no source {source_id!r}. Its sources are: {', '.join(ids) or 'none'}.")
    title, paths = hash_name(named[1].title), set(named[1].files or [])
    for bag, source in pairs:
        is_retitled = paths and set(source.files or []) == paths and source.id == named[1].id
        if source is not named[1] and (is_retitled or (hash_name(source.title) == title and bag is not named[0])):
            entries.append((bag, source))
    return [named, *entries]


def _iter_protections(bag: SealedBag, source: Source) -> Iterator[Protection]:
    yield create_source_protection(describe_source(source), "")
    for path in source.files or []:
        if path in bag.files and bag.files[path].size:
            yield create_file_protection(bag.files[path], "", bag.read_file)[0]
