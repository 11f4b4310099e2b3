"""The data of each page of the front end. `ui` builds a view for each request, and `inspect` embeds them all."""

import inspect
from collections.abc import Callable, Mapping

from steward.model.errors import BadInput
from steward.operations.views.archive import build_archive_view, build_health_view
from steward.operations.views.context import View, ViewContext
from steward.operations.views.episode import build_diff_view, build_episode_view, build_history_view
from steward.operations.views.impact import build_impact_view
from steward.operations.views.inbox import build_blocked_view, build_inbox_view, build_waiting_view
from steward.operations.views.search import build_search_view
from steward.operations.views.world import build_entity_view, build_world_view
from steward.storage.home import Home
from steward.world.state import open_world

# Each builder takes a context, then the view's parameters as strings.
VIEWS: Mapping[str, Callable[..., View]] = frozendict(
    archive=build_archive_view,
    health=build_health_view,
    world=build_world_view,
    entity=build_entity_view,
    episode=build_episode_view,
    history=build_history_view,
    diff=build_diff_view,
    impact=build_impact_view,
    search=build_search_view,
    waiting=build_waiting_view,
    inbox=build_inbox_view,
    blocked=build_blocked_view,
)


def build_view(home: Home, name: str, parameters: Mapping[str, str], protected: bool) -> View:
    if name not in VIEWS:
        raise BadInput(f"Unknown view {name!r}; expected one of: {', '.join(VIEWS)}.")
    try:
        inspect.signature(VIEWS[name]).bind(None, **parameters)
    except TypeError as error:
        raise BadInput(f"The address of this page is not valid: {error}.") from None
    with open_world(home) as catalog:
        return VIEWS[name](ViewContext(catalog, protected), **parameters)
