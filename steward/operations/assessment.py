"""The read and gate steps of an export. Neither writes to the archive."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal

from steward.filesystem.snapshot import DirectorySnapshot
from steward.index.catalog import Catalog
from steward.index.connection import open_index
from steward.index.protections import (
    check_protections_readable,
    get_hasher,
    get_last_protection_id,
    list_protection_records,
    load_active_protections,
    load_stores,
)
from steward.inference import open_models
from steward.model.errors import StewardError
from steward.model.events import get_current_user
from steward.model.findings import Finding, compute_short_hash, create_finding
from steward.model.memory import Memory
from steward.model.receipts import ExportOptions, Receipt
from steward.model.record import Episode, ExportRecord
from steward.model.settings import load_settings
from steward.model.software import ARCHIVE_FORMAT, NAME, VERSION
from steward.model.values import get_current_time, normalize_name, to_printable, to_safe_id
from steward.operations.identity import Identity, identify_workspace, validate_names
from steward.policy.content_loss import find_content_loss
from steward.policy.evaluation import PolicyContext, PolicyResult, evaluate_policy
from steward.policy.fingerprints import FingerprintStore
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.protection import describe_expiring_sources, describe_source
from steward.policy.redaction import list_withheld_ids, redact_error
from steward.storage.blocked_protections import BlockedProtections
from steward.storage.home import Home
from steward.storage.tombstones import read_revocations
from steward.workspace.builders.revisions import carry_chapter_versions
from steward.workspace.reader import ParsedWorkspace, read_workspace
lazy from steward.model.identity import keep_item_ids
lazy from steward.storage.excision import RevokedSources


@dataclass(frozen=True)
class Assessment:
    """The next version of an episode, before it is packaged. It holds protected text and stays in its process."""

    episode: Episode
    identity: Identity
    policy: PolicyResult
    # `get_last_protection_id` before the evaluation.
    last_protection_id: int
    # What blocked exports of the workspace stated as protected. An imported memory has no workspace.
    blocked: BlockedProtections | None = None

    def create_receipt(self, status: Literal["blocked", "unchanged", "archived"], workspace: str) -> Receipt:
        record, memory = self.episode.record, self.episode.memory
        return Receipt(
            status=status,
            workspace=workspace,
            episode=record.episode,
            version=None if status == "blocked" else record.version - (status == "unchanged"),
            world=self.identity.world,
            findings=self.policy.findings,
            title=memory.episode.title and self.policy.matcher.redact_text(memory.episode.title),
            provisional=status != "blocked" and bool(memory.episode.provisional),
            remembered=dict(Counter(kind for kind, _ in memory.items())),
            withheld=list_withheld_ids(memory, record.salt),
        )


def parse_workspace(home: Home, workspace: Path, options: ExportOptions) -> ParsedWorkspace:
    validate_names(options)
    home.check_outside_workspace(workspace)
    settings = load_settings(home.settings)
    try:
        return read_workspace(workspace, settings, options.provisional)
    except StewardError as error:
        with open_index(home, write=False) as catalog:
            raise redact_error(error, ProtectedTextMatcher(load_stores(catalog))) from None


def assess_workspace(catalog: Catalog, parsed: ParsedWorkspace, options: ExportOptions) -> Assessment:
    """Identify the episode, evaluate the gates, and build the version that an export would archive."""
    snapshot, at, last_protection_id = parsed.workspace.submission, get_current_time(), get_last_protection_id(catalog)
    identity, session = identify_workspace(catalog, parsed, parsed.memory.episode, options), parsed.memory.episode
    blocked = BlockedProtections.from_workspace(catalog.home, parsed, identity.episode if identity.version else None)

    def load_all_stores(opened: Collection[str]) -> list[FingerprintStore]:
        return [*load_stores(catalog, identity.episode, opened), *blocked.load_stores(opened)]

    findings = list(_check_parent(catalog, parsed, identity))
    findings += find_content_loss(identity.previous, parsed, options.provisional) if identity.previous else []
    history = [*list_protection_records(catalog, identity.episode), *blocked.list_records()]
    releases = identity.previous.record.releases if identity.previous else []
    models = open_models(catalog.home.settings, catalog.home.model_cache)
    load_protections = partial(load_active_protections, catalog, identity.episode)
    context = PolicyContext(
        at, history, releases, findings, load_all_stores, models, load_protections, get_hasher(catalog)
    )
    policy = evaluate_policy(parsed, context, options)
    check_protections_readable(catalog, {key for _, key in policy.protections})
    catalog.cache |= {("evaluated", key): protection for (_, key), protection in policy.protections.items()}
    policy = _accept_deleted_sources(catalog.home, identity.episode, policy)
    # Ids go into the journal and into paths, so an id that is protected wording becomes a hash.
    ids = {name: getattr(session, name) for name in ("session_id", "world_id", "parent_episode_id", "commission_id")}
    aliases = [session.session_id, to_safe_id(snapshot.root.name)]
    protected_ids = policy.matcher.redact_texts(filter(None, [*ids.values(), *aliases]), "story")
    if hashed := {
        name: f"withheld-{compute_short_hash(value)}" for name, value in ids.items() if value in protected_ids
    }:
        session = session.model_copy(update=hashed)
        identity = identify_workspace(catalog, parsed, session, options)
    memory = policy.memory.model_copy(update={"episode": session})
    if previous := identity.previous:
        memory = carry_chapter_versions(keep_item_ids(memory, previous.memory), previous, snapshot, at)
    episode = create_next_version(
        identity,
        memory,
        at,
        _derive_salt(snapshot),
        options.provisional,
        workspace=to_printable(str(snapshot.root)),
        names=[name for name in dict.fromkeys([session.session_id, aliases[1]]) if name not in protected_ids],
        releases=policy.releases,
        opened=policy.opened,
        story=policy.story,
        findings=policy.findings,
    )
    return Assessment(episode, identity, policy, last_protection_id, blocked)


def _check_parent(catalog: Catalog, parsed: ParsedWorkspace, identity: Identity) -> Iterator[Finding]:
    stated, charter = parsed.memory.episode.parent_episode_id, next(iter(parsed.workspace.list_files("charter")), None)
    parent = catalog.find_episode(identity.parent) if identity.parent else None
    if stated and not parent:
        message = f"The parent {stated} is not archived yet. This episode joins its world when it is."
        yield create_finding("warning", "missing-parent", charter, None, message)
    elif parent and parent["world_key"] != normalize_name(identity.world):
        message = (
            f"The parent {parent['id']} is in the world {parent['world']}, so this episode of {identity.world} "
            "inherits nothing from it. To continue that world, state it in the charter or give it with --world."
        )
        yield create_finding("warning", "other-world", charter, None, message)


def _accept_deleted_sources(home: Home, episode: str, policy: PolicyResult) -> PolicyResult:
    """A revoked source is scanned for by its tombstone, so the workspace may delete its files."""
    blockers = [finding for finding in policy.findings if finding.code == "unscannable-source"]
    if not (blockers and (tombstones := read_revocations(home))):
        return policy
    sources = RevokedSources(tombstones.values()).find_sources(episode, policy.memory)
    positions = {source.position for source in sources if not source.files}
    return replace(
        policy, findings=[f for f in policy.findings if f not in blockers or (f.file, f.line) not in positions]
    )


def create_next_version(
    identity: Identity, memory: Memory, at: datetime, salt: str, provisional: bool, **record_fields: object
) -> Episode:
    """Combine `memory` with what was given rather than stated. The record's `files` are filled by packaging."""
    overrides = {
        "session_id": identity.episode,
        "world_id": identity.world_given or memory.episode.world_id,
        "provisional": provisional or memory.episode.provisional,
    }
    sources = memory.provenance.sources
    record = ExportRecord(
        archive_format=ARCHIVE_FORMAT,
        software=f"{NAME} {VERSION}",
        episode=identity.episode,
        version=identity.version + 1,
        exported_at=at,
        actor=get_current_user(),
        id_given=identity.id_given,
        world_given=identity.world_given,
        parent=identity.parent,
        protected_sources=[describe_source(source) for source in sources if source.protected],
        expiring_sources=describe_expiring_sources(sources),
        salt=identity.previous.record.get_salt() if identity.previous else salt,
    )
    memory = memory.model_copy(update={"episode": memory.episode.model_copy(update=overrides)})
    return Episode(record.model_copy(update=record_fields), memory)


def _derive_salt(snapshot: DirectorySnapshot) -> str:
    """Return a secret that is the same for a check and the export after it, and that no bundle lets anyone compute."""
    files = sorted(snapshot.cached_contents)
    return compute_short_hash(*((snapshot.compute_digest(p), snapshot.files[p].modified_ns) for p in files), length=32)
