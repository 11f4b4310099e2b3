"""Reads postings and passages from the index. The work for one query is bounded in an archive of any size."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from steward.index.catalog import Catalog
from steward.index.search.passages import SLOT_BITS, TAG_PREFIX, Passage
from steward.index.search.query import Keyword, Query

# Only this many of a word's newest passages are read. Older ones are found through its conjunctions with other words.
MAX_POSTINGS = 1000


@dataclass(frozen=True)
class Scope:
    """The passages to search. None means no restriction."""

    world_key: str | None = None
    kind: str | None = None
    episodes: Sequence[str] | None = None

    def build_condition(self) -> tuple[str, dict[str, str | None]]:
        """Return an SQL condition on `search_episodes s`, and its parameters."""
        conditions = ["1"] + ["s.world_key = :world_key"] * (self.world_key is not None)
        conditions += ["s.episode IN (SELECT value FROM json_each(:episodes))"] * (self.episodes is not None)
        return " AND ".join(conditions), {"world_key": self.world_key, "episodes": json.dumps(self.episodes)}


class Partition(NamedTuple):
    """The episodes of a scope that have one language."""

    language: str
    passage_count: int
    first_slot: int
    last_slot: int


class StoredPassage(NamedTuple):
    id: int
    episode: str
    world_key: str
    language: str
    episode_size: int
    terms: str
    passage: Passage


class Postings(NamedTuple):
    ids: set[int]
    # The inverse document frequency.
    weight: float
    # The estimated share of passages that have the word.
    density: float
    # Slot -> the number of its passages that have the word. None if `ids` is truncated.
    slot_counts: Counter[int] | None


def list_partitions(catalog: Catalog, scope: Scope) -> list[Partition]:
    condition, parameters = scope.build_condition()
    query = (
        f"SELECT language, sum(passage_count), min(slot), max(slot) FROM search_episodes s WHERE {condition} GROUP BY 1"
    )
    return list(map(Partition._make, catalog.execute(query, **parameters)))


def read_postings(
    catalog: Catalog, scope: Scope, partition: Partition, query: Query, limit: int
) -> dict[Keyword, Postings]:
    """Return at least the `limit` newest postings of each keyword."""
    condition, parameters = scope.build_condition()
    limit = max(limit, MAX_POSTINGS)

    def list_ids(*term_sets: Iterable[str]) -> list[int]:
        kind_tags = [[TAG_PREFIX + scope.kind]] if scope.kind else []
        # Each term is a quoted string of word characters, so FTS5 finds no operator in it.
        groups = (" OR ".join(f'"{term}"' for term in sorted(terms)) for terms in (*term_sets, *kind_tags))
        return catalog.fetch_column(
            f"SELECT search.rowid FROM search CROSS JOIN search_episodes s ON s.slot = search.rowid >> {SLOT_BITS}"
            f" WHERE search MATCH :match AND search.rowid >= :low AND search.rowid < :high AND s.language = :language"
            f" AND {condition} ORDER BY search.rowid DESC LIMIT :limit",
            **parameters,
            match=" AND ".join(f"({group})" for group in groups),
            low=partition.first_slot << SLOT_BITS,
            high=partition.last_slot + 1 << SLOT_BITS,
            language=partition.language,
            limit=limit,
        )

    postings, total = {}, max(partition.passage_count, 1)
    for keyword in query.keywords:
        ids = list_ids(keyword.terms | keyword.alias_terms)
        count, is_truncated = float(len(ids)), len(ids) == limit
        if is_truncated:
            slots_read = partition.last_slot - (ids[-1] >> SLOT_BITS) + 1
            count = min(total, count * (partition.last_slot - partition.first_slot + 1) / slots_read)
        slot_counts = None if is_truncated else Counter(passage_id >> SLOT_BITS for passage_id in ids)
        postings[keyword] = Postings(set(ids), math.log((total + 1) / (count + 0.5)), count / total, slot_counts)
    matched_keywords = sorted(
        (keyword for keyword in postings if postings[keyword].ids), key=lambda k: -postings[k].weight
    )
    common = [keyword for keyword in matched_keywords if postings[keyword].slot_counts is None]
    conjunctions = [(matched_keywords[0], keyword) for keyword in common[:4] if keyword is not matched_keywords[0]]
    for keywords in conjunctions + [tuple(matched_keywords)] * bool(common and len(matched_keywords) > 2):
        ids = list_ids(*(keyword.terms | keyword.alias_terms for keyword in keywords))
        for keyword in set(keywords).intersection(common):
            postings[keyword].ids.update(ids)
    if query.tags and matched_keywords:
        tagged = set(
            list_ids(
                query.tags, {term for keyword in matched_keywords[:2] for term in keyword.terms | keyword.alias_terms}
            )
        )
        postings[Keyword(query.tags, is_stop_word=False)] = Postings(tagged, 0, 0, None)
    return postings


def load_passages(catalog: Catalog, ids: Iterable[int]) -> list[StoredPassage]:
    source = "json_each(:ids) j CROSS JOIN search ON search.rowid = j.value"
    source += f" CROSS JOIN search_episodes s ON s.slot = j.value >> {SLOT_BITS}"
    return _select_passages(catalog, source, ids=json.dumps(list(ids)))


def list_passages(catalog: Catalog, scope: Scope, limit: int, item: str | None = None) -> list[StoredPassage]:
    """List the passages in `scope`, or those of `item`: newest episode first, each in order."""
    condition, parameters = scope.build_condition()
    source = (
        f"search_episodes s CROSS JOIN episodes e ON e.id = s.episode CROSS JOIN search"
        f" ON search.rowid >= s.slot << {SLOT_BITS} AND search.rowid < s.slot + 1 << {SLOT_BITS} WHERE {condition}"
        " AND search.kind = coalesce(:kind, search.kind) AND (:item IS NULL OR search.item = :item)"
        " ORDER BY e.seq DESC, search.rowid LIMIT :limit"
    )
    return _select_passages(catalog, source, **parameters, kind=scope.kind, item=item, limit=limit)


def _select_passages(catalog: Catalog, source: str, **parameters: object) -> list[StoredPassage]:
    columns = "search.rowid, s.episode, s.world_key, s.language, s.passage_count, search.terms"
    columns += "".join(f", search.{name}" for name in Passage._fields)
    rows = catalog.execute(f"SELECT {columns} FROM {source}", **parameters)
    return [StoredPassage._make((*row[:6], Passage._make(row[6:]))) for row in rows]
