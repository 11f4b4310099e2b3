"""`inspect`: one self-contained page about an episode in its world, or about the whole archive."""

from dataclasses import dataclass
from pathlib import Path

from steward.delivery.inspection import is_inspection_page, render_page
from steward.filesystem import atomic
from steward.filesystem.errors import translate_os_errors
from steward.model.errors import BadInput
from steward.operations.destinations import resolve_destination
from steward.operations.views.context import ViewContext
from steward.operations.views.snapshot import collect_views
from steward.storage.home import Home
from steward.world.state import open_world


@dataclass(frozen=True)
class InspectionResult:
    page: Path
    episodes: int


def write_inspection_page(
    home: Home, to: Path, episode: str | None = None, protected: bool = False
) -> InspectionResult:
    path = resolve_destination(home, to, allow_in_home=True)
    with translate_os_errors("read", path):
        if path.is_dir():
            raise BadInput(f"Destination {path} is a directory; expected a file, such as {path / 'inspection.html'}.")
        if path.exists() and not (path.is_file() and (not path.stat().st_size or is_inspection_page(path))):
            raise BadInput(f"Destination {path} exists and is not an inspection page. Give another, or remove it.")
    with open_world(home) as catalog:
        row = None if episode is None else catalog.get_episode(episode)
        views = collect_views(ViewContext(catalog, protected), row)
    atomic.create_directories(path.parent)
    page = render_page(protected, views, row["id"] if row else None)
    atomic.replace_file(path, page.html, 0o600 if protected else None)
    return InspectionResult(path, 1 if row else views["health"]["episode_count"])
