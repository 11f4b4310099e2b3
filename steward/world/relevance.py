"""Scores the world's rows against the description of a coming scene."""

import re

from steward.index.items import ENTITY_KINDS
from steward.index.world_state import StateRow, WorldView
from steward.model.errors import BadInput
from steward.world.links import compute_rarity, list_terms
from steward.world.names import parse_name
from steward.world.statements import MAX_STATEMENT_LENGTH, parse_statement

MAX_ABOUT_LENGTH = 20_000


class Relevance:
    def __init__(self, view: WorldView, about: str) -> None:
        if len(about) > MAX_ABOUT_LENGTH:
            raise BadInput(f"--about has {len(about):,} characters; the limit is {MAX_ABOUT_LENGTH:,}.")
        self.view = view
        parts = re.findall(rf"(?s).{{1,{MAX_STATEMENT_LENGTH - 1}}}(?:\s|$)|.{{1,{MAX_STATEMENT_LENGTH}}}", about)
        self._statements = list(map(parse_statement, parts))
        terms = sorted({term for statement in self._statements for term in statement.terms})
        self._weights = {term: compute_rarity(len(view.list_postings(f"f:{term}"))) for term in terms}
        name_terms = parse_name(re.sub(r"['’]s\b", "", about)).terms
        names = view.list_rows(sorted({row_id for term in name_terms for row_id in view.list_postings(term)}))
        # The share of its name that `about` has, for each entity.
        self._entities: dict[str | None, float] = {}
        for row in names:
            words = parse_name(row.text).terms
            self._entities[row.entity] = max(len(words & name_terms) / len(words), self._entities.get(row.entity, 0))

    def list_rows(self, kind: str) -> list[StateRow]:
        """List the rows of `kind` that share a term or a name with the scene, however old they are."""
        if kind in ENTITY_KINDS:
            rows = [self.view.find_row(entity=str(entity), attribute="self") for entity in self._entities]
        else:
            terms = {term for statement in self._statements for term in list_terms(kind, statement)}
            rows = [*self.view.list_rows(sorted({n for term in terms for n in self.view.list_postings(term)}))]
        return [row for row in rows if row and row.kind == kind]

    def score_row(self, row: StateRow) -> float:
        if row.kind in ENTITY_KINDS:
            return self._entities.get(row.entity, 0)
        return sum(self._weights.get(term, 0) for term in sorted(parse_statement(row.text).terms))
