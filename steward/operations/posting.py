"""Posts a world's charts to Asterion, on request or after an export."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from steward.filesystem.errors import translate_os_errors
from steward.filesystem.locks import acquire_lock
from steward.index.catalog import Catalog
from steward.index.connection import open_index
from steward.model.errors import BadInput, Blocked, StewardError
from steward.model.events import SentEvent, create_header
from steward.model.findings import Finding, create_finding
from steward.model.receipts import Receipt
from steward.model.settings import HomeSettings, load_settings, suggest_name
from steward.model.values import format_count, normalize_name
from steward.operations.world_charts import iter_ancestors, load_charts
from steward.storage import journal
from steward.storage.home import Home
lazy from steward.integrations import asterion
lazy from steward.integrations.chart_lines import join_lines, serialize_record
lazy from steward.integrations.chart_records import EpisodeChart, build_records


def is_posting_enabled(home: Home) -> bool:
    with suppress(StewardError, OSError):  # Invalid settings stop every post.
        return any(world.send for world in load_settings(home.settings).worlds.values())
    return False


def post_enabled_worlds(home: Home, receipts: list[Receipt]) -> list[Receipt]:
    """Post each world with `send = true` that `receipts` changed, or whose last post failed.

    Return `receipts` with the findings of their world's post. A failure is a warning, never an exception.
    """
    settings = None
    with suppress(StewardError, OSError):  # The post reads the settings again, and reports the error.
        settings = load_settings(home.settings)
    findings: dict[str, list[Finding]] = {}
    for receipt in receipts:
        is_enabled = receipt.world and (not settings or settings.get_world(receipt.world).send)
        if is_enabled and (key := normalize_name(str(receipt.world))) not in findings and _is_post_due(home, receipt):
            findings[key] = _post_after_export(home, str(receipt.world))
    return [
        replace(receipt, findings=[*receipt.findings, *added])
        if not receipt.exit_status and receipt.world and (added := findings.get(normalize_name(receipt.world)))
        else receipt
        for receipt in receipts
    ]


def _is_post_due(home: Home, receipt: Receipt) -> bool:
    if receipt.status == "unchanged":
        with suppress(OSError):
            return (home.posts / normalize_name(str(receipt.world))).stat().st_size > 0
    return receipt.status == "archived"


def _post_after_export(home: Home, world: str) -> list[Finding]:
    findings: list[Finding] = []
    try:
        post_world(home, world, findings.append)
    except Exception as error:  # The export has succeeded. An unexpected error's text may hold the token or the story.
        cause = error if isinstance(error, StewardError) else f"The post stopped with {type(error).__name__}."
        message = f"{cause} The episode is archived, and the next export tries to post again."
        return [create_finding("warning", "not-posted", None, None, message, normalize_name(world))]
    return findings


def post_world(home: Home, world: str, report: Callable[[Finding], None]) -> str | None:
    """Post `world`, and return the project's key, or None if nothing may be posted.

    The world's marker file is not empty from the start of a post until one succeeds. Its lock serializes the posts,
    so that an older state never arrives after a newer one.
    """
    marker = home.posts / normalize_name(world)
    with translate_os_errors("write", marker):
        home.posts.mkdir(exist_ok=True)
        with acquire_lock(marker):
            marker.write_bytes(b"pending\n")
            project = _send_charts(home, world, report)
            marker.write_bytes(b"")
    return project


def _send_charts(home: Home, world: str, report: Callable[[Finding], None]) -> str | None:
    """Build the records from the archive, never from a chart file, where other programs may have added to them."""
    settings = load_settings(home.settings)
    with open_index(home) as catalog:
        charts = load_charts(catalog, world)
        _check_post_allowed(catalog, settings, world, charts)
        final_charts = [chart for chart in charts if not chart.is_provisional]
        jsonl = join_lines(map(serialize_record, build_records(final_charts, partial(iter_ancestors, catalog))))
        world = catalog.get_world_name(world) if charts else world
    endpoint = asterion.parse_endpoint(os.environ, settings.get_world(world).project)
    if provisional_count := len(charts) - len(final_charts):
        message = f"Not posted to Asterion: {format_count(provisional_count, 'provisional episode')} of {world}."
        report(create_finding("note", "provisional-not-posted", None, None, message, world))
    if not final_charts:
        return None
    body = asterion.build_request_body(endpoint, jsonl)
    event = SentEvent(
        event="sent",
        **create_header(),
        world=world,
        episodes=[chart.episode for chart in final_charts],
        project=endpoint.project,
        host=endpoint.host,
        digest=hashlib.sha256(jsonl).hexdigest(),
    )
    result = None
    try:
        result = asterion.post_body(endpoint, body)
    finally:
        if not result or result.may_be_stored:  # An interrupted post may have arrived.
            _record_post(home, event, report)
    if result.error:
        raise StewardError(f"The post to the project {endpoint.project} at {endpoint.host} failed. {result.error}")
    return endpoint.project


def check_world_settings(catalog: Catalog, settings: HomeSettings) -> None:
    """Raise `BadInput` if a `[worlds.NAME]` table names no known world."""
    # A table may name an episode: a sequel that is archived before its parent is a world of its own until they join.
    for name in settings.worlds:
        if not catalog.list_episode_ids(name) and not catalog.find_episode(name):
            raise BadInput(
                f"{catalog.home.settings}: [worlds.{name}] names no known world; "
                f"{suggest_name(name, catalog.list_world_keys())}. No world is posted until that is corrected, "
                "because the table may be meant to keep one private."
            )


def _check_post_allowed(catalog: Catalog, settings: HomeSettings, world: str, charts: list[EpisodeChart]) -> None:
    check_world_settings(catalog, settings)
    is_private = any(chart.is_private or settings.get_world(chart.episode).private for chart in charts)
    if (is_private or settings.get_world(world).private) and not settings.get_world(world).project_is_private:
        raise Blocked(
            f"The world {world} is private, and Asterion's projects are public by default. If yours was registered "
            f'private, put project = "KEY" and project_is_private = true under [worlds."{normalize_name(world)}"] in '
            f"{catalog.home.settings}."
        )


def _record_post(home: Home, event: SentEvent, report: Callable[[Finding], None]) -> None:
    """Append `event` unless it repeats an earlier post, and warn if its project also holds other worlds."""
    with home.acquire_commit_lock(), open_index(home) as catalog:
        earlier = [
            e for e in catalog.list_events("sent") if (e["host"], e["project"]) == (event["host"], event["project"])
        ]
        if all(post["digest"] != event["digest"] for post in earlier):
            journal.append_events(home, [event])
    episodes = set(event["episodes"])
    if other_worlds := {post["world"] for post in earlier if episodes.isdisjoint(post["episodes"])} - {event["world"]}:
        message = (
            f"The project {event['project']} was also sent {', '.join(sorted(other_worlds))}. It takes one file, so "
            "it counts those charts as no longer in it. Give each world its own `project` in steward.toml."
        )
        report(create_finding("warning", "shared-project", None, None, message, event["project"]))
