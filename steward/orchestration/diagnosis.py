"""`doctor`: checks the home, its replicas, the keys, the models and the agents, and names the fix for each fault.

It reads no bag, loads no model and opens no connection.
"""

import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from steward.index.connection import open_index
from steward.model.errors import StewardError
from steward.model.extras import import_extra
from steward.model.findings import Finding, Severity, create_finding, filter_blockers
from steward.model.settings import load_settings
from steward.model.values import format_count
from steward.operations.attempts import describe_error, list_attempts
from steward.operations.posting import check_world_settings
from steward.operations.status import get_status
from steward.orchestration.agents.diagnosis import diagnose_agents
from steward.storage import encryption, journal, signatures
from steward.storage.home import Home
from steward.storage.replica_state import measure_replica_lag
from steward.storage.replicas import is_remote
from steward.workspace.vocabulary import load_vocabulary
lazy from steward.integrations.asterion import parse_endpoint


@dataclass(frozen=True)
class Diagnosis:
    """A blocker is something that is set up and does not work. A warning is something missing or out of date."""

    ok: bool
    # The findings of each area: home, settings, replicas, keys, models and agents.
    checks: dict[str, list[Finding]]
    # The blockers and warnings of all areas.
    findings: list[Finding]


def diagnose_setup(home: Home, project: Path) -> Diagnosis:
    areas: dict[str, Callable[[Home], Iterator[Finding]]] = {
        "home": _check_home,
        "settings": _check_settings,
        "replicas": _check_replicas,
        "keys": lambda home: chain(_check_signing_key(home), _check_age_keys(home)),
        "models": _check_models,
        "agents": lambda home: diagnose_agents(home, project),
    }
    checks: dict[str, list[Finding]] = {area: [] for area in areas}
    for area, check in areas.items():
        try:
            for finding in check(home):
                checks[area].append(finding)
        except (StewardError, OSError) as error:  # Its message names the fix.
            checks[area].append(_create_finding("blocker", area, describe_error(error)))
    faults: dict[str, Finding] = {}  # One error, such as invalid settings, can stop the checks of several areas.
    for finding in (finding for findings in checks.values() for finding in findings if finding.severity != "note"):
        faults.setdefault(finding.message, finding)
    return Diagnosis(not filter_blockers(faults.values()), checks, list(faults.values()))


def _create_finding(severity: Severity, code: str, message: str) -> Finding:
    return create_finding(severity, code, None, None, message, message)


def _is_writable(directory: Path) -> bool:
    """Return whether `directory` can be written or created."""
    nearest = next(path for path in (directory, *directory.parents) if os.path.lexists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def _check_home(home: Home) -> Iterator[Finding]:
    if not _is_writable(home.root):
        message = f"{home.root} is not writable. Correct its permissions, or give another home with --home."
        yield _create_finding("blocker", "read-only-home", message)
    status = get_status(home)
    yield _create_finding("note", "home", f"{home.root} holds {format_count(status.episode_count, 'episode')}.")
    yield from (finding for finding in status.findings if finding.code != "no-replica")
    if status.last_audit and not status.last_audit["ok"]:
        yield _create_finding("blocker", "damage", "The last audit found damage. Run `steward audit --repair`.")
    elif status.episode_count and not status.last_audit:
        yield _create_finding("warning", "no-audit", "The archive has never been audited. Run `steward audit`.")
    for attempt in list_attempts(home):
        message = (
            f"A workspace is not archived ({attempt.status}). Run `steward check {shlex.quote(attempt.workspace)}`."
        )
        yield _create_finding("warning", "not-archived", message)


def _check_settings(home: Home) -> Iterator[Finding]:
    settings = load_settings(home.settings)
    load_vocabulary().extend(settings.vocabulary, str(home.settings))
    with open_index(home, write=False) as catalog:
        check_world_settings(catalog, settings)
    for world in (world for world in settings.worlds.values() if world.send):
        parse_endpoint(os.environ, world.project)
    yield _create_finding(
        "note", "settings", f"{home.settings} is {'valid' if home.settings.exists() else 'not used'}."
    )


def _check_replicas(home: Home) -> Iterator[Finding]:
    if not (lags := measure_replica_lag(home)):
        yield _create_finding("warning", "no-replica", "There is no second copy. Run `steward replicate DIRECTORY`.")
    for lag in lags:
        command = f"`steward replicate {shlex.quote(lag.url)}`"
        if is_remote(lag.url):
            import_extra("fsspec", "remote")
        if not is_remote(lag.url) and not os.path.exists(f"{lag.url}/replica.json"):
            message = f"{lag.url} is offline. Connect it and run {command}. If it is lost, add --forget."
            yield _create_finding("warning", "offline-replica", message)
        elif lag.error:
            yield _create_finding("warning", "failed-replica", f"The last update failed: {lag.error} Run {command}.")
        elif lag.versions_behind or lag.events_behind:
            lag_description = (
                f"{format_count(lag.versions_behind, 'version')} and {format_count(lag.events_behind, 'event')}"
            )
            yield _create_finding("warning", "stale-replica", f"{lag.url} is {lag_description} behind. Run {command}.")
        else:
            yield _create_finding("note", "replica", f"{lag.url} is up to date.")


def _check_signing_key(home: Home) -> Iterator[Finding]:
    path = signatures.get_config_directory() / signatures.KEY_FILE
    if not _is_writable(path.parent) and not path.exists():
        message = f"No signing key can be stored in {path.parent}. Set STEWARD_CONFIG to a writable directory."
        yield _create_finding("blocker", "signing-key", message)
    elif not path.exists() and home.head_signature.exists():
        message = f"The home is signed, but {path} is missing. Restore it, or the next export makes a new key."
        yield _create_finding("warning", "signing-key", message)
    elif not path.exists():
        yield _create_finding("note", "signing-key", f"The first export creates the signing key {path}.")
    else:
        yield _create_finding("note", "signing-key", f"{path} signs as {signatures.get_public_key()}.")
        yield from _check_key_mode(path)
        if journal.check_signature(home, journal.load_journal(home).end).state == "invalid":
            yield _create_finding("blocker", "signature", "The journal's signature is invalid. Run `steward audit`.")


def _check_age_keys(home: Home) -> Iterator[Finding]:
    if recipient := os.environ.get("STEWARD_AGE_RECIPIENT") or load_settings(home.settings).recipient:
        encryption.parse_recipient(recipient)
        yield _create_finding("note", "recipient", f"New replicas are encrypted to {recipient}.")
    if variable := os.environ.get("STEWARD_AGE_IDENTITY"):
        path = Path(variable)
        public_keys = [str(identity.to_public()) for identity in encryption.load_identities(path)]
        yield from _check_key_mode(path)
        if recipient and recipient not in public_keys:
            message = f"{path} cannot decrypt for {recipient}. Set STEWARD_AGE_IDENTITY to that recipient's key file."
            yield _create_finding("blocker", "age-identity", message)


def _check_key_mode(path: Path) -> Iterator[Finding]:
    if path.stat().st_mode & 0o077:
        message = f"Other users can read a key. Run `chmod 600 {shlex.quote(str(path))}`."
        yield _create_finding("warning", "key-mode", message)


def _check_models(home: Home) -> Iterator[Finding]:
    settings = load_settings(home.settings).models
    if not settings.enabled or not find_spec("sentence_transformers"):
        fix = "Install export-steward[models]" if settings.enabled else "Set enabled = true under [models]"
        yield _create_finding("note", "models", f"No models are used. {fix} to use them.")
        return
    find_cached_file = import_extra("huggingface_hub", "models").try_to_load_from_cache
    for key, name in ((key, name) for key, name in vars(settings).items() if isinstance(name, str)):
        if name.startswith(("/", "~")):
            if not Path(name, "config.json").expanduser().is_file():
                message = f"{name} has no config.json. Correct `{key}` under [models] in {home.settings}."
                yield _create_finding("blocker", "missing-model", message)
                continue
        elif not isinstance(find_cached_file(name, "config.json"), str):
            message = f"{name} is downloaded when it is first needed. To do that now, run `hf download {name}`."
            yield _create_finding("warning", "missing-model", message)
            continue
        yield _create_finding("note", "model", f"{name} is present, for `{key}`.")
