"""A worker's share of a batch: all of an export that needs neither the commit lock nor a write to the index."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from steward.index.catalog import Catalog
from steward.index.connection import open_index
from steward.index.contents import derive_contents
from steward.index.protections import is_story_cleared, list_protection_records
from steward.index.repository import EpisodeRepository
from steward.model.receipts import UNATTENDED
from steward.operations import attempts
from steward.operations.export import prepare_export
from steward.operations.output import render_delivery
from steward.operations.staging import PreparedExport
from steward.storage.home import Home


def prepare_unattended(home: Home, workspaces: Sequence[Path]) -> list[PreparedExport]:
    """Prepare each of `workspaces`. One that fails gets a `failed` receipt, and stops no other."""
    with open_index(home) as catalog:
        return [_prepare_workspace(catalog, workspace) for workspace in workspaces]


def _prepare_workspace(catalog: Catalog, workspace: Path) -> PreparedExport:
    prepared = None
    try:
        prepared = prepare_export(catalog, workspace, UNATTENDED)
        return replace(_derive_outputs(catalog, prepared), bag=None)
    except Exception as error:
        if prepared:
            prepared.discard()
        return PreparedExport(attempts.create_failure_receipt(workspace, error))


def _derive_outputs(catalog: Catalog, prepared: PreparedExport) -> PreparedExport:
    """Add the index contents and the delivery, unless the commit itself changes the protections that they need."""
    bag, event = prepared.bag, prepared.event
    if not (bag and event and event["event"] == "archived" and is_story_cleared(catalog, bag)):
        return prepared
    if event["protects"] or event.get("expires") or list_protection_records(catalog, event["episode"]):
        return prepared
    repository = EpisodeRepository(catalog, staged=bag)
    contents = derive_contents(repository, event["episode"])
    return replace(prepared, contents=contents, delivery=render_delivery(repository, event["episode"]))
