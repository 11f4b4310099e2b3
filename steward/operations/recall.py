"""`recall`: the newest episodes, or the passages that answer a query."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from steward.index.catalog import Catalog
from steward.index.items import ENTITY_KINDS
from steward.index.search.passages import KINDS
from steward.index.search.ranking import Match, search_passages
from steward.index.search.results import SearchResult, create_result, find_named_episodes, list_recent_episodes
from steward.index.search.retrieval import Scope, list_passages
from steward.index.search.supersession import Supersessions
from steward.index.world_state import WorldView
from steward.inference import open_models
from steward.model.errors import BadInput
from steward.model.values import normalize_name
from steward.model.words import WORD
from steward.storage.home import Home
from steward.world.aliases import iter_query_aliases
from steward.world.state import open_world, select_view
lazy from steward.index.search.semantic import rescore_matches
lazy from steward.inference.models import Models

MAX_QUERY_LENGTH = 1000
_MAX_LIMIT = 1 << 30
# The factor on the score of a passage that is superseded, or whose text an earlier result has.
_DEMOTION = 0.75
_ALIAS_MATCH_COUNT = 5


def recall_passages(
    home: Home,
    query: str | None,
    world: str | None,
    kind: str | None,
    limit: int,
    as_of: str | None,
    semantic: bool | None,
) -> list[SearchResult]:
    """Without `query`, list the newest episodes, or the newest items of `kind`.

    `semantic` requires or forbids the models. None uses them if they are installed.
    """
    query, limit = (query or "").strip(), min(limit, _MAX_LIMIT)
    if kind and kind not in KINDS:
        raise BadInput(f"Unknown kind {kind!r}; expected one of: {', '.join(KINDS)}.")
    if limit < 1 or len(query) > MAX_QUERY_LENGTH:
        raise BadInput(f"Expected a limit of 1 or more, and a query of at most {MAX_QUERY_LENGTH:,} characters.")
    models = open_models(home.settings, home.model_cache) if semantic is not False else None
    if semantic and not models:
        raise BadInput("--semantic needs the models. Install export-steward[models], and enable them in steward.toml.")
    with open_world(home) as catalog:
        scope, view = Scope(normalize_name(world) if world else None, kind or None), None
        if as_of:
            view = select_view(catalog, world, as_of)
            scope = replace(scope, world_key=view.world_key, episodes=[row["id"] for row in view.list_episodes()])
        search = _Search(catalog, scope, view, models)
        if not (query or kind):
            return list_recent_episodes(catalog, scope, limit)
        if query:
            matches = search.answer_query(query.encode(errors="replace").decode(), limit)
        else:
            matches = [Match(0, stored, {}) for stored in list_passages(catalog, scope, limit)]
            matches.sort(key=search.is_superseded)
        results = []
        for _, stored, term_weights in matches:
            successor = search.state.find_successor(stored)
            results.append(create_result(catalog, stored, term_weights, successor.reference if successor else None))
        return results


class _Search:
    def __init__(self, catalog: Catalog, scope: Scope, view: WorldView | None, models: Models | None) -> None:
        self.catalog, self.scope, self.models, self.state = catalog, scope, models, Supersessions(catalog, view)

    def is_superseded(self, match: Match) -> bool:
        return bool(self.state.find_successor(match.stored))

    def answer_query(self, query: str, limit: int) -> list[Match]:
        """Return the passages of an episode that `query` names, then those that hold, then superseded ones."""
        episodes, remainder = find_named_episodes(self.catalog, query, self.scope)
        named = self._find_matches(remainder, replace(self.scope, episodes=episodes), limit)[:limit] if episodes else []
        named_ids = {match.stored.id for match in named}
        matches = self._adjust_scores(self._find_matches(query, self.scope, limit), limit) if len(named) < limit else []
        others = [match for match in matches if match.stored.id not in named_ids][: limit - len(named)]
        return named + sorted(others, key=self.is_superseded)

    def _find_matches(self, query: str, scope: Scope, limit: int) -> list[Match]:
        matches = search_passages(self.catalog, query, scope, limit)
        if aliases := self._map_aliases(query, matches):
            matches = search_passages(self.catalog, query, scope, limit, aliases)
        if self.models and WORD.search(query):
            matches = rescore_matches(self.catalog, query, scope, matches, self.models)
        return matches

    def _map_aliases(self, query: str, matches: list[Match]) -> dict[str, set[str]]:
        """Look up the names in `query` in the worlds of its best `matches`."""
        aliases = defaultdict(set)
        if self.scope.kind:  # An alias may occur only in the entity's own passage.
            matches = search_passages(self.catalog, query, replace(self.scope, kind=None), _ALIAS_MATCH_COUNT)
        for world_key in {match.stored.world_key for match in matches[:_ALIAS_MATCH_COUNT]}:
            for word, other_word in iter_query_aliases(self.state.get_view(world_key), query):
                aliases[word].add(other_word)
        return aliases

    def _adjust_scores(self, matches: Iterable[Match], limit: int) -> list[Match]:
        """Demote repeated and superseded passages. What supersedes a passage scores at least as much as it did."""
        adjusted: dict[int, Match] = {}
        texts: set[str] = set()
        for match in matches:
            if len(texts) >= 4 * limit:
                break
            passage = match.stored.passage
            # Both characters of a relationship state it.
            text = (passage.attribute == "relationship" and passage.value) or passage.text
            is_demoted = text in texts or self.is_superseded(match)
            adjusted.setdefault(match.stored.id, match._replace(score=match.score * (_DEMOTION if is_demoted else 1)))
            texts.add(text)
            row = None if passage.kind in ENTITY_KINDS else self.state.find_latest(match.stored)
            if row:
                for stored in list_passages(self.catalog, replace(self.scope, episodes=[row.episode]), 1, row.item):
                    adjusted.setdefault(stored.id, match._replace(stored=stored))
        return sorted(adjusted.values(), key=lambda match: -match.score)
