"""Loads a world's episodes as charts."""

from collections.abc import Iterator
from contextlib import suppress

from steward.index.catalog import Catalog, Row
from steward.model.errors import Damage
lazy from steward.index.commissions import list_commissions
lazy from steward.index.repository import EpisodeRepository
lazy from steward.integrations.chart_records import EpisodeChart


def load_charts(catalog: Catalog, world: str) -> list[EpisodeChart]:
    """Return an empty list for a world whose episodes are all withdrawn."""
    if (episodes := set(catalog.list_episode_ids(world))) and episodes <= set(catalog.list_withdrawn()):
        return []
    repository, rows = EpisodeRepository(catalog), catalog.list_episodes(world)
    acknowledged = {record.id for record in list_commissions(catalog, world, "acknowledged")}

    def load_chart(row: Row) -> EpisodeChart:
        chart = EpisodeChart(row["id"], row["world_key"], row["at"], row["takes"])
        for version in range(1, row["version"]):
            with suppress(Damage):  # The audit reports a lost version, which must not stop the newest one's chart.
                chart.reserve_numbers(repository.load_episode(row["id"], version))
        chart.add_content(repository.load_episode(row["id"]), acknowledged)
        return chart

    return list(map(load_chart, rows))


def iter_ancestors(catalog: Catalog, episode: str) -> Iterator[str]:
    return (row["id"] for row in catalog.iter_ancestors(catalog.find_episode(episode)) if row["id"] != episode)
