"""The deliver step: it keeps `deliveries/` equal to each episode's reader bundle under the current protections."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from steward.delivery.bundle import Bundle, build_reader_bundle
from steward.filesystem.errors import translate_os_errors
from steward.index.catalog import Catalog
from steward.index.connection import synchronize_index
from steward.index.protections import get_revision, list_exposures
from steward.index.repository import EpisodeRepository
from steward.model.errors import Blocked, Damage
from steward.model.findings import Finding, create_finding, sort_findings
from steward.model.receipts import Receipt
from steward.storage.home import Home

# This many bundles are rendered for each acquisition of the commit lock.
_GROUP_SIZE = 128


class RenderedDelivery(NamedTuple):
    findings: list[Finding]
    # The bundle, in a staging directory. None if the episode has no bundle, or if it is unchanged.
    directory: Path | None = None
    # False if `deliveries/` already has this bundle.
    is_changed: bool = True

    def discard(self) -> None:
        if self.directory and self.directory.exists():
            shutil.rmtree(self.directory, ignore_errors=True)


# Gives a delivery that a worker has rendered, or None if there is none or it is outdated.
type DeliverySource = Callable[[str], RenderedDelivery | None]


def deliver_exports(
    catalog: Catalog, receipts: Sequence[Receipt], find_rendered: DeliverySource = lambda episode: None
) -> list[Receipt]:
    """Deliver the committed episodes of `receipts`, and return the receipts with their paths and new findings."""
    findings = refresh_deliveries(catalog, [str(receipt.episode) for receipt in receipts], find_rendered)
    removals = [finding for group in findings.values() for finding in group if finding.code == "delivery-removed"]
    completed = []
    for receipt in receipts:
        row = catalog.get_episode(str(receipt.episode))
        directory = catalog.home.get_delivery_path(row["id"])
        added = [*findings[row["id"]], *removals, *_report_exposures(catalog, row["id"])]
        completed.append(
            replace(
                receipt,
                world=row["world"],
                aip=str(catalog.home.get_bag_path(row["id"], row["version"])),
                dip=str(directory) if directory.is_dir() else None,
                findings=sort_findings([*receipt.findings, *added]),
            )
        )
    return completed


def refresh_deliveries(
    catalog: Catalog, episodes: Iterable[str] = (), find_rendered: DeliverySource = lambda episode: None
) -> dict[str, list[Finding]]:
    """Render `episodes` and every outdated delivery, and return each one's findings.

    The caller holds the staging lock and not the commit lock, which is taken only to rename a bundle into place.
    """
    home, findings = catalog.home, {}
    pending = list(dict.fromkeys([*episodes, *catalog.list_undelivered()]))
    while pending:
        group, pending = pending[:_GROUP_SIZE], pending[_GROUP_SIZE:]
        revisions, deliveries = {episode: get_revision(catalog, episode) for episode in group}, {}
        with ExitStack() as stack:
            for episode in group:
                rendered = find_rendered(episode) or _render_archived(catalog, episode)
                stack.callback(rendered.discard)
                deliveries[episode], findings[episode] = rendered, rendered.findings
            with home.acquire_commit_lock():
                synchronize_index(catalog)
                current = [episode for episode in group if get_revision(catalog, episode) == revisions[episode]]
                for episode in current:
                    if deliveries[episode].is_changed:
                        _replace_delivery(home, episode, deliveries[episode].directory, stack)
                catalog.mark_delivered(set(current).intersection(catalog.list_undelivered()))
        pending += [episode for episode in group if episode not in current]
    return findings


def render_delivery(repository: EpisodeRepository, episode: str) -> RenderedDelivery:
    """Render the newest version of `episode`. The caller holds the staging lock, and discards the result."""
    try:
        story = repository.load_story(episode)
        bundle, findings = build_reader_bundle(story) if story.chapters else ({}, [])
    except (Blocked, Damage) as error:
        locations = ", ".join(f.location for f in error.findings[:5]) if isinstance(error, Blocked) else ""
        message = f"There is no delivery of {episode}. {error}"
        message += f" See {locations} in its workspace." if locations else ""
        bundle, findings = {}, [create_finding("warning", "delivery-removed", None, None, message, episode)]
    home = repository.catalog.home
    if not bundle:
        return RenderedDelivery(findings)
    if all(has_content(home.get_delivery_path(episode) / name, content) for name, content in bundle.items()):
        return RenderedDelivery(findings, is_changed=False)
    rendered = RenderedDelivery(findings, directory := home.create_staging_directory())
    try:
        write_bundle(directory, bundle)
    except BaseException:
        rendered.discard()
        raise
    return rendered


def write_bundle(directory: Path, bundle: Bundle) -> None:
    for name, content in bundle.items():
        with translate_os_errors("write", directory / name):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(content)


def has_content(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _render_archived(catalog: Catalog, episode: str) -> RenderedDelivery:
    if (row := catalog.find_episode(episode)) and not row["withdrawn"]:
        return render_delivery(EpisodeRepository(catalog), episode)
    return RenderedDelivery([])


def _replace_delivery(home: Home, episode: str, new_directory: Path | None, cleanup: ExitStack) -> None:
    """A delivery is derived, and the next export repairs one that a crash tore, so this does not flush."""
    directory = home.get_delivery_path(episode)
    with translate_os_errors("replace", directory):
        if directory.exists():
            cleanup.callback(shutil.rmtree, obsolete := home.create_staging_directory(), ignore_errors=True)
            os.rename(directory, obsolete / episode)
        if new_directory:
            directory.parent.mkdir(exist_ok=True)
            os.rename(new_directory, directory)


def _report_exposures(catalog: Catalog, cause: str) -> Iterator[Finding]:
    for episode, version in list_exposures(catalog, cause):
        for event in catalog.list_events("delivered", episode):
            if event["version"] == version:
                message = (
                    f"The {event['audience']} bundle of {episode} version {version}, delivered {event['at']} by "
                    f"{event['actor']}, has material that is protected now. Ask its recipients to delete it."
                )
                yield create_finding("warning", "already-delivered", None, None, message, message)
