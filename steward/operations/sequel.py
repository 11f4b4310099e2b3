"""Opens the workspace of the next episode."""

from dataclasses import dataclass
from pathlib import Path

from steward.filesystem.atomic import check_empty_directory, stage_directory
from steward.index.commissions import CommissionRecord, get_commission
from steward.index.positions import open_view
from steward.model.errors import BadInput, Blocked
from steward.model.events import get_current_user
from steward.model.values import escape_markdown, get_current_time
from steward.operations.destinations import resolve_destination
from steward.storage.home import Home
from steward.world.commissions import claim_commission, release_commission
from steward.world.selection import DEFAULT_MAX_WORDS, select_entries
from steward.world.state import open_world

_TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class StartedSequel:
    workspace: str
    commission: CommissionRecord | None


def start_sequel(
    home: Home, reference: str | None, directory: Path | None, by: str | None = None, after: str | None = None
) -> StartedSequel:
    """Write the workspace of a sequel of the episode `after`, or else of the episode of the commission `reference`.

    The commission is claimed. If it is claimed already, `by` must name the claimant.
    """
    if not directory or not (reference or after):
        raise BadInput("Give a commission or --after EPISODE, and a directory.")
    directory = resolve_destination(home, directory)
    check_empty_directory(directory)
    with open_world(home) as catalog:
        before = get_commission(catalog, reference) if reference else None
        parent = catalog.get_episode(after or (before.episode if before else ""))
        briefing = select_entries(open_view(catalog, parent["id"], later_trees=True), DEFAULT_MAX_WORDS).markdown()
    if before and before.claimed_by not in (None, by):
        raise Blocked(
            f"{before.id} is claimed by {before.claimed_by} until {before.claimed_until}. If that is you, give that "
            f"name with --by. Otherwise wait, or run `steward commissions release {before.id}`."
        )
    commission = before and claim_commission(home, by or get_current_user(), before.id)
    values = {
        "description": escape_markdown(commission.description) if commission else "",
        "parent": parent["id"],
        "commission": f"- Commission: `{commission.id}`\n" if commission else "",
        "today": get_current_time().date(),
    }
    try:
        _write_workspace(directory, values, briefing)
    except BaseException:
        if before and commission and before.state == "open":
            release_commission(home, commission.id, commission.claimed_by)
        raise
    return StartedSequel(str(directory), commission)


def _write_workspace(directory: Path, values: dict[str, object], briefing: str) -> None:
    with stage_directory(directory) as staging:
        for template in _TEMPLATES.glob("*.md"):
            (staging / template.name).write_text(template.read_text("utf-8").format(**values), "utf-8")
        (staging / "inputs").mkdir()
        (staging / "inputs/inheritance.md").write_text(briefing, "utf-8")
