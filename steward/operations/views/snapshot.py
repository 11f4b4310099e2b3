"""Every view that an offline page can show, keyed as the front end asks for it."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from steward.index.catalog import Row
from steward.model.errors import StewardError
from steward.model.values import to_json
from steward.operations.impact import ImpactTracer
from steward.operations.views import VIEWS
from steward.operations.views.context import View, ViewContext
from steward.operations.views.impact import describe_impact
from steward.operations.views.world import LISTS
from steward.prose.text import PATH_PLACEHOLDER
from steward.provenance.document import format_item_iri

# An episode's page has only these lists of its world.
_SHARED_LISTS = ("episode", "promise", "commission")


def collect_views(context: ViewContext, only: Row | None) -> dict[str, Any]:
    """Return the views of the episode `only`, or of the whole archive. They name no path of this machine."""
    collector, catalog = _ViewCollector(context), context.catalog
    rows = catalog.list_episodes()
    if not only:
        collector.add_pages("archive")
    health = collector.add_view("health")
    health["home"] = None
    health["replicas"] = [
        replace(lag, url=f"Replica {number}", error=lag.error and "The last update failed.")
        for number, lag in enumerate(health["replicas"], 1)
    ]
    for world in dict.fromkeys(row["world"] for row in ([only] if only else rows)):
        for kind in _SHARED_LISTS if only else LISTS:
            listed = [row for scope in LISTS[kind] for row in collector.add_pages("world", world, kind, scope)]
            for entity in dict.fromkeys(row["entity"] for row in listed if "entity" in row):
                collector.add_pages("entity", world, entity)
    tracer = ImpactTracer(context.repository, context.protected, [row["id"] for row in rows], skip_damaged=True)
    for row in [only] if only else rows:
        collector.add_episode(row, tracer)
    home = json.dumps(str(catalog.home.root), ensure_ascii=False)[1:-1]
    return dict(json.loads(to_json(collector.views).replace(home, PATH_PLACEHOLDER)))


class _ViewCollector:
    def __init__(self, context: ViewContext) -> None:
        self.context = context
        # The key is the view's name and its parameters' values, in order, joined by line feeds.
        self.views: dict[str, View] = {}
        self._first_copies: dict[tuple[frozenset[str], bool], str] = {}

    def add_view(self, name: str, *values: str, build: Callable[..., View] | None = None) -> View:
        try:
            view = (build or VIEWS[name])(self.context, *values)
        except StewardError as error:
            view = {"error": str(error)}
        self.views["\n".join((name, *values))] = view
        return view

    def add_pages(self, name: str, *values: str) -> list[View]:
        rows: list[View] = []
        for page in count(1):
            view = self.add_view(name, *values, str(page))
            rows += view.get("rows", [])
            if not view.get("more"):
                break
        return rows

    def add_episode(self, row: Row, tracer: ImpactTracer) -> None:
        for key, node in self.add_view("episode", row["id"]).get("nodes", {}).items():
            if node["kind"] == "source" and node["episode"] == row["id"]:
                self._add_impact(key, node, tracer)
        self.add_view("history", row["id"])
        for version in range(1, row["version"]):
            self.add_view("diff", row["id"], str(version), str(version + 1))

    def _add_impact(self, key: str, node: View, tracer: ImpactTracer) -> None:
        """Copies of one source have one impact. A view for each would make the page quadratic in their number."""
        source_keys = frozenset(tracer.keys.get(format_item_iri(node["episode"], "source", node["id"]), ()))
        first = self._first_copies.setdefault((source_keys, "withheld" in node), key) if source_keys else key
        if first.partition(":")[0] == node["episode"]:
            self.add_view("impact", key, build=partial(describe_impact, tracer=tracer))
        else:
            self.views[f"impact\n{key}"] = {"same_as": first}
