"""The views of the whole archive: its worlds, and its health."""

from functools import partial

from steward.index.catalog import Row
from steward.index.listings import list_worlds
from steward.operations.status import summarize_archive
from steward.operations.views.context import PAGE_SIZE, View, ViewContext, paginate_rows


def build_archive_view(context: ViewContext, page: str = "1") -> View:
    def describe_world(row: Row) -> View:
        latest = context.describe_episode(context.catalog.get_episode(row["id"]))
        return {"world": latest["world"], "episode_count": row["episode_count"], "latest": latest}

    return paginate_rows(page, partial(list_worlds, context.catalog), describe_world)


def build_health_view(context: ViewContext) -> View:
    status = summarize_archive(context.catalog)
    names = ("home", "episode_count", "version_count", "open_promises", "open_commissions", "bytes", "last_audit")
    return {name: getattr(status, name) for name in names} | {
        "replicas": status.replica_lag,
        "findings": status.findings[:PAGE_SIZE],
        "finding_count": len(status.findings),
    }
