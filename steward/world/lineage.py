"""A world's episodes and commissions as a tree."""

from dataclasses import dataclass, field

from steward.index.catalog import Catalog
from steward.index.commissions import CommissionRecord, list_commissions

# JSON parsers, Python's included, reject nesting not far past this depth.
MAX_GENERATIONS = 200


@dataclass(frozen=True)
class Branch:
    episode: str
    title: str | None
    version: int
    parent: str | None
    # The commission that the episode took up.
    commission: str | None
    warning: str | None
    commissions: list[CommissionRecord] = field(default_factory=list)
    children: list[Branch] = field(default_factory=list)


def build_lineage(catalog: Catalog, world: str) -> list[Branch]:
    """Return the roots. A chain deeper than `MAX_GENERATIONS` continues as a new root."""
    branches: dict[str, Branch] = {}
    depths: dict[str, int] = {}
    roots: list[Branch] = []
    for row in catalog.list_episodes(world):
        episode, parent, stated = row["id"], row["parent"], row["stated_parent"]
        warning = None if parent or not stated else f"Its parent {stated} is not archived. It is linked when that is."
        branches[episode] = Branch(episode, row["title"], row["version"], parent or stated, row["takes"], warning)
        depths[episode] = (depths.get(parent, -1) + 1) % MAX_GENERATIONS
        (branches[parent].children if depths[episode] else roots).append(branches[episode])
    for commission in list_commissions(catalog, world):
        branches[commission.episode].commissions.append(commission)
    return roots
