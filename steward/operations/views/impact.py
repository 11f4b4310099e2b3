"""What one source reached, as `prov impact` finds it."""

from steward.index.listings import list_nearby_episodes
from steward.model.errors import BadInput
from steward.operations.impact import ImpactTracer
from steward.operations.views.context import View, ViewContext
from steward.operations.views.episode import describe_node

# Unless the whole archive is asked for, only this many episodes are opened.
NEARBY_EPISODE_COUNT = 6
MAX_LISTED_NODES = 200


def build_impact_view(context: ViewContext, source: str, scope: str = "nearby") -> View:
    """`source` is an item's key. With the `scope` "archive", every episode is opened."""
    if scope not in ("nearby", "archive"):
        raise BadInput(f"The scope is {scope!r}; expected nearby or archive.")
    row = context.catalog.get_episode(source.partition(":")[0])
    episodes = list_nearby_episodes(context.catalog, row, NEARBY_EPISODE_COUNT if scope == "nearby" else -1)
    return describe_impact(
        context, source, ImpactTracer(context.repository, context.protected, episodes, skip_damaged=True)
    )


def describe_impact(context: ViewContext, source: str, tracer: ImpactTracer) -> View:
    impact = tracer.trace_source(source)
    reached = [("same source as", node) for node in impact.copies]
    reached += [(node.how, node.thing) for node in (*impact.chapters, *impact.items)]
    return {
        "source": describe_node(impact.source),
        "reached": [describe_node(node) | {"how": how} for how, node in reached[:MAX_LISTED_NODES]],
        "reached_count": len(reached),
        "withheld_links": impact.withheld_links,
        "delivery_count": sum(delivery.kind != "standing" for delivery in impact.deliveries),
        "searched_episodes": len(tracer.episode_ids),
        "episode_count": sum(context.catalog.count_episodes().values()),
    }
