"""`audit`, `replicate`, `restore`, `withdraw`, `revoke`, `pack` and `keygen`."""

import shlex
from pathlib import Path
from typing import Any

import click

from steward import api
from steward.cli.bags import deep_option
from steward.cli.command import PATH, command, get_archive, version_option
from steward.cli.output import Line, Result, Styled, format_findings, show_progress
from steward.model.errors import BadInput, StewardError
from steward.model.findings import filter_blockers
from steward.model.values import format_count

_identity_option = click.option(
    "--identity", type=PATH, help="The key file of an encrypted replica (default: STEWARD_AGE_IDENTITY)."
)
_recipient_option = click.option("--recipient", metavar="KEY", help="Encrypt to this age public key.")
_EXTERNAL_COPY_LABELS = {
    "workspace": "The workspace {}",
    "bundle": "A bundle of {}",
    "asterion": "The Asterion project {}",
    "episode": "The episode {}, which inherited or repeats its text",
    "replica": "The replica {}, which is purged at the next update that can write to it (see `steward status`)",
}


@command("audit --repair")
@click.option("--repair", is_flag=True, help="Restore from a replica, and move damaged or stray files aside.")
@click.option("--trust", is_flag=True, help="Sign the journal as it is, after a signature fault that you can explain.")
@deep_option
@_identity_option
def audit(repair: bool, **options: Any) -> Result:
    """Reread every bag, and check the journal, its signature and the replicas."""
    with show_progress("Auditing") as progress:
        report = get_archive().audit(repair=repair, progress=progress, **options)
    summary = Styled(report.summary, "green" if report.ok else "red", bold=True)
    advice = [] if report.ok or repair else ["`steward audit --repair` restores what a replica holds."]
    return Result(report, [*report.repaired, *format_findings(report.findings), summary, *advice], int(not report.ok))


@command("replicate /media/backup/stories", "replicate s3://bucket/stories --recipient age1...")
@click.argument("url", required=False)
@_recipient_option
@click.option("--recheck", is_flag=True, help="Also reread what is already there, and send again what is damaged.")
@click.option("--take-over", is_flag=True, help="Make this restored or copied home the one that updates the replicas.")
@click.option("--forget", is_flag=True, help="Stop updating and auditing this replica. Its files stay.")
def replicate(url: str | None, forget: bool, **options: Any) -> Result:
    """Copy what is new to a directory or to S3, and verify it.

    Without URL, update every known replica, as each export does in the background.
    A replica remembers its recipient. Without one, protected material is not sent to a remote store.
    """
    if url is None:
        if forget or options["recipient"] or not get_archive().status().replicas:
            raise BadInput("Give the replica's directory, or a URL such as s3://bucket/archive.")
        return _update_replicas(options["recheck"], options["take_over"])
    if forget:
        return Result({"replicas": get_archive().forget_replica(url)}, ["Forgotten. Its files are still there."])
    with show_progress("Replicating") as progress:
        result = get_archive().replicate(url, progress=progress, **options)
    return Result(result, _format_replication(result), result.exit_status)


def _update_replicas(recheck: bool, take_over: bool) -> Result:
    with show_progress("Replicating") as progress:
        outcomes = get_archive().update_replicas(recheck=recheck, take_over=take_over, progress=progress)
    errors = {url: str(outcome) for url, outcome in outcomes.items() if isinstance(outcome, StewardError)}
    results = [outcome for outcome in outcomes.values() if not isinstance(outcome, StewardError)]
    lines = [
        *(line for result in results for line in _format_replication(result)),
        *(Styled(e, "red") for e in errors.values()),
    ]
    exit_status = 1 if errors else max(result.exit_status for result in results)
    return Result({"replicas": results, "errors": errors}, lines, exit_status)


def _format_replication(result: api.ReplicationResult) -> list[Line]:
    summary = (
        f"Sent and verified {format_count(result.sent, 'bag')} at {result.url}{', encrypted' * result.encrypted}. "
        f"Already there: {result.already_there:,}." + f" Not sent: {len(result.findings):,}." * bool(result.findings)
    )
    return [*format_findings(result.findings), Styled(summary, "red" if result.findings else "green", bold=True)]


@command("restore /media/backup/stories --home ~/archive")
@click.argument("url")
@_identity_option
def restore(url: str, **options: Any) -> Result:
    """Rebuild a lost home from a replica."""
    with show_progress("Restoring") as progress:
        result = get_archive().restore(url, progress=progress, **options)
    counts = f"{format_count(result.episode_count, 'episode')} in {format_count(result.version_count, 'bag')}"
    lines: list[Line] = [
        *format_findings(result.findings),
        Styled(f"Restored {counts} to {result.home}.", bold=True),
        f"The replica is {format_count(result.age_days, 'day')} old ({result.replicated_at}). It may not know of a "
        "withdrawal or of another replica made since then. Withdraw again, and replicate to each again.",
        "This home does not write to the replicas, so it is safe for a drill and has no second copy. If it replaces "
        f"the lost one, run `steward replicate --take-over --home {shlex.quote(result.home)}`.",
    ]
    return Result(result, lines, int(bool(filter_blockers(result.findings))))


@command('withdraw inwe-flood --by Ada --reason "The teller asked."')
@click.argument("episode")
@click.option("--by", required=True, metavar="NAME", help="The person who withdraws it.")
@click.option("--reason", required=True, help="Why. It is kept in the tombstone, not in the journal.")
@click.option("--yes", is_flag=True, help="Really remove it. Without this, nothing changes.")
def withdraw(episode: str, by: str, reason: str, yes: bool) -> Result:
    """Remove an episode's content everywhere, because consent has ended."""
    plan = get_archive().withdraw(episode, by=by, reason=reason, yes=yes)
    lines: list[Line] = [
        Styled(f"{'Removed' if yes else 'This would remove'} {plan.episode} from:", bold=True),
        *(f"  {target}" for target in (*plan.removed, "the index", *(f"the replica {url}" for url in plan.replicas))),
        *_format_external_copies(plan.out_of_reach),
        *format_findings(plan.findings),
    ]
    return Result(plan, lines + ["Nothing has changed. Add --yes to withdraw it. That cannot be undone."] * (not yes))


@command('revoke inwe-village:S2 --by Ada --reason "The family asked."')
@click.argument("source", metavar="EPISODE:SOURCE")
@click.option("--by", required=True, metavar="NAME", help="The person who revokes it.")
@click.option("--reason", required=True, help="Why. It is kept in the tombstone, not in the journal.")
@click.option("--yes", is_flag=True, help="Really remove it. Without this, nothing changes.")
def revoke(source: str, by: str, reason: str, yes: bool) -> Result:
    """Remove one source's files and wording everywhere, and keep the rest."""
    plan = get_archive().revoke(source, by=by, reason=reason, yes=yes)
    lines: list[Line] = [
        Styled(f"{'Removed' if yes else 'This would remove'} {plan.episode}:{plan.source} from:", bold=True),
        *(line for version in plan.versions for line in _format_rewritten_version(version)),
        *[f"  {format_count(plan.stray_files, 'set-aside or unlisted file')}"] * bool(plan.stray_files),
        "  the deliveries and the index",
        *(f"  the replica {url}" for url in plan.replicas),
        *_format_external_copies(plan.out_of_reach),
        *format_findings(plan.findings),
        *["Nothing has changed. Add --yes to revoke it. That cannot be undone."] * (not yes),
    ]
    return Result(plan, lines, int(yes and bool(filter_blockers(plan.findings))))


def _format_rewritten_version(version: api.RewrittenVersion) -> list[str]:
    return [
        f"  {version.episode} v{version.version}{', whose story changes' * version.story_changed}",
        *(f"    removes {path}" for path in version.removed_files),
        *(f"    cuts its wording from {path}" for path in version.edited_files),
    ]


def _format_external_copies(copies: list[api.ExternalCopy]) -> list[Line]:
    return [
        Styled("Out of reach, and yours to see to:", bold=True),
        *(f"  {_EXTERNAL_COPY_LABELS[copy.kind].format(copy.where)}" for copy in copies),
        "  Pages, chart files, backups, and any replica that is not listed above",
    ]


@command("pack inwe-village inwe.tar.age --recipient age1...")
@click.argument("episode")
@click.argument("file", type=PATH)
@version_option
@_recipient_option
@click.option("--protected", is_flag=True, help="Pack protected material without encryption.")
def pack(episode: str, file: Path, **options: Any) -> Result:
    """Pack an episode's bag as a reproducible zip or tar.

    FILE ends in .zip or .tar. Add .age to have it encrypted.
    """
    with show_progress("Packing") as progress:
        result = get_archive().pack(episode, file, progress=progress, **options)
    summary = f"Packed {result.episode} v{result.version} in {result.file}{', encrypted' * result.encrypted}."
    return Result(result, [*format_findings(result.findings), summary])


@command("keygen archive.key")
@click.argument("file", type=PATH)
def keygen(file: Path) -> Result:
    """Make an age key for encrypted replicas and packs."""
    key = get_archive().keygen(file)
    advice = f"Keep {file} away from the archive and its replicas. Without it, nothing encrypted can be restored."
    return Result(key, [f"Recipient: {key.recipient}", advice])
