"""The summary of a home, and the rebuild of its derived data."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from steward.index.catalog import Catalog
from steward.index.commissions import count_commissions
from steward.index.connection import drop_index
from steward.index.consent import list_expiring_versions
from steward.index.world_state import count_open_promises
from steward.model.errors import Damage
from steward.model.findings import Finding, create_finding
from steward.model.values import format_count, get_current_time
from steward.operations.attempts import Attempt, list_attempts
from steward.storage.home import Home
from steward.storage.journal import is_truncated
from steward.storage.replica_ownership import create_no_replica_finding
from steward.storage.replica_state import ReplicaLag, measure_replica_lag
from steward.world.state import open_world
lazy from steward.index.repository import EpisodeRepository
lazy from steward.operations.output import refresh_deliveries
lazy from steward.operations.recovery import recover_archive
lazy from steward.world.findings import store_model_conflicts

_EXPIRY_NOTICE = timedelta(days=30)
_TRUNCATED = "The journal's last lines are missing, so these counts may be too low. Run `steward audit --repair`."


@dataclass(frozen=True)
class Status:
    home: str
    episode_count: int
    version_count: int
    # The episode count of each world.
    worlds: dict[str, int]
    open_promises: int
    open_commissions: int
    bytes: int
    last_audit: dict[str, Any] | None
    replicas: list[str]
    replica_lag: list[ReplicaLag]
    findings: list[Finding]
    # Workspaces that a hook, watcher or batch found blocked, failed or waiting.
    attempts: list[Attempt]


@dataclass(frozen=True)
class ExpiringConsent:
    episode: str
    source_id: str | None
    expires: date


def get_status(home: Home) -> Status:
    with open_world(home) as catalog:
        if home.is_writable and catalog.list_undelivered():  # Consent may have expired since the last export.
            with home.acquire_staging_lock():
                refresh_deliveries(catalog)
        return summarize_archive(catalog)


def summarize_archive(catalog: Catalog) -> Status:
    """Read the status, and write nothing."""
    home = catalog.home
    worlds, (version_count, size) = catalog.count_episodes(), catalog.count_versions()
    findings = [
        create_finding("warning", "unreadable", None, None, f"{row['id']}: {row['problem']}", row["id"])
        for row in catalog.list_damaged()
    ]
    findings += map(_report_expiry, iter_expiring_consent(catalog))
    if is_truncated(home):
        findings.append(create_finding("blocker", "journal", home.journal.name, None, _TRUNCATED))
    lags = measure_replica_lag(home)
    if version_count and not any(lag.owned for lag in lags):
        findings.append(create_no_replica_finding(home))
    return Status(
        home=str(home.root),
        episode_count=sum(worlds.values()),
        version_count=version_count,
        worlds=worlds,
        open_promises=count_open_promises(catalog),
        open_commissions=count_commissions(catalog, None, "open"),
        bytes=size,
        last_audit=next(reversed(catalog.list_events("audited")), None),
        replicas=[lag.url for lag in lags],
        replica_lag=lags,
        findings=findings,
        attempts=list_attempts(home),
    )


def iter_expiring_consent(catalog: Catalog) -> Iterator[ExpiringConsent]:
    for episode, version, expiry in list_expiring_versions(catalog, get_current_time().date() + _EXPIRY_NOTICE):
        try:
            sources = EpisodeRepository(catalog).load_episode(episode, version).memory.provenance.sources
        except Damage:
            yield ExpiringConsent(episode, None, expiry)  # The damage has a finding of its own.
        else:  # A source that is withheld or revoked has no date, and nothing left to expire.
            yield from (ExpiringConsent(episode, each.id, expiry) for each in sources if each.consent_expires == expiry)


def _report_expiry(consent: ExpiringConsent) -> Finding:
    name = f"{consent.episode}:{consent.source_id}" if consent.source_id else f"a source of {consent.episode}"
    days = format_count((consent.expires - get_current_time().date()).days, "day")
    message = (
        f"Consent for {name} expires on {consent.expires}, in {days}. From then "
        'it is protected. To renew it, write the new "Consent expires:" date and export again.'
    )
    return create_finding("warning", "consent-expiring", None, None, message, name)


def rebuild_archive(home: Home) -> Status:
    """Rebuild the index and the deliveries from the journal and the bags."""
    if home.root.is_dir():
        with home.acquire_exclusive_lock():
            drop_index(home)
        recover_archive(home, everywhere=True)
        with home.acquire_staging_lock(), open_world(home) as catalog:
            refresh_deliveries(catalog)
            for row in catalog.list_episodes():
                store_model_conflicts(catalog, row["id"])
    return get_status(home)
