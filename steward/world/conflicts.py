"""Compares two statements by rules. The result can only be a proposal, so it never changes the canon."""

from itertools import pairwise

from steward.world import lexicon
from steward.world.statements import Statement, Token, stem_word


def compute_similarity(first: Statement, second: Statement) -> float:
    """Return the Dice coefficient of the terms."""
    return 2 * len(first.terms & second.terms) / (len(first.terms) + len(second.terms) or 1)


def have_different_names(first: Statement, second: Statement) -> bool:
    return all(
        any(token.is_name and token.term not in other.terms for token in one.tokens)
        for one, other in ((first, second), (second, first))
    )


def find_conflict(first: Statement, second: Statement) -> str | None:
    """Return the dimension in which the statements give one subject different values, or None."""
    first, second = _reduce_compounds(first, second), _reduce_compounds(second, first)
    names = [[token.term for token in each.tokens if token.is_name] for each in (first, second)]
    # "A is older than B" agrees with "B is younger than A".
    is_converse = len(names[0]) > 1 and names[0] != names[1] and sorted(names[0]) == sorted(names[1])
    if first.terms.isdisjoint(second.terms) or is_converse or first.is_occasion or second.is_occasion:
        return None
    values = [_collect_values(statement) for statement in (first, second)]
    dimensions = sorted(
        name
        for name in values[0].keys() & values[1]
        if values[0][name] - values[1][name] and values[1][name] - values[0][name]
    )
    # Different values with one negation agree ("alive", "not dead"), and so do two negated values.
    compared = (first.terms & second.terms).union(*(each[name] for each in values for name in dimensions))
    is_negated = [bool(each.negated_terms & compared) for each in (first, second)]
    if any(is_negated) if dimensions else is_negated[0] == is_negated[1]:
        return None
    return (dimensions or ["negation"])[0] if _have_same_subject(first, second, dimensions) else None


def _reduce_compounds(statement: Statement, other: Statement) -> Statement:
    """Read "shipwreck" as "wreck" if `other` has only that."""
    heads = sorted(term for term in other.terms - statement.terms if len(term) >= 5)
    tokens = tuple(
        token
        if token.is_name or token.is_possessed
        else token._replace(term=next((head for head in heads if token.term.endswith(head)), token.term))
        for token in statement.tokens
    )
    return statement._replace(tokens=tokens, terms=frozenset(token.term for token in tokens))


def _collect_values(statement: Statement) -> dict[str, set[str]]:
    values: dict[str, set[str]] = {}
    for index, token in enumerate(statement.tokens):
        is_in_subject = (index == 0 or token.is_possessed) and not token.is_predicate
        is_modifier = token.dimension in lexicon.MODIFIER_DIMENSIONS and is_in_subject
        # "Has an elder brother" and "has a younger brother" can both hold.
        is_relative = token.dimension == "seniority" and not any(later.is_name for later in statement.tokens[index:])
        if token.dimension and not is_modifier and not is_relative:
            values.setdefault(token.dimension, set()).add(token.term)
    return values


def _have_same_subject(first: Statement, second: Statement, dimensions: list[str]) -> bool:
    """Return whether the statements, without their values in `dimensions`, say the same of the same thing."""
    remainders = [[token for token in each.tokens if token.dimension not in dimensions] for each in (first, second)]
    shared = {token.term for token in remainders[0]} & {token.term for token in remainders[1]}
    extras = [[token for token in remainder if token.term not in shared] for remainder in remainders]
    pairs = [pair for remainder in remainders for pair in pairwise(remainder)]
    # "Perrin" and "Perrin's dog" are different subjects.
    if not shared or any(b.is_possessed and a.term in shared and b.term not in shared for a, b in pairs):
        return False
    if not any(extras):
        return True
    units = [_list_units(each, dimensions) for each in (first, second)]
    if not all(extras):
        if dimensions == ["life"]:
            return _starts_with(shared, *remainders) and first.tokens[0].is_name
        has_unit = not any(units) or bool((units[0] | units[1]) & shared) or "number" not in dimensions
        is_copular = (
            bool(dimensions) and not any(units) and all(each.tokens[-1].is_predicate for each in (first, second))
        )
        return (len(shared) >= 2 or is_copular) and has_unit and (bool(dimensions) or _starts_with(shared, *remainders))
    # Each has words of its own. They must count the same noun, and no two of those words may fill the same slot.
    slots = [
        {after.term for token, after in pairwise(remainder) if token.term not in shared} & shared
        for remainder in remainders
    ]
    is_contrast = bool(slots[0] & slots[1]) or have_different_names(first, second)
    return len(shared) >= 3 and bool(units[0] & units[1]) and _starts_with(shared, *remainders) and not is_contrast


def _starts_with(shared: set[str], *token_lists: list[Token]) -> bool:
    return all(
        next((token.term for token in tokens if token.term not in _TITLE_TERMS), None) in shared
        for tokens in token_lists
    )


_TITLE_TERMS = frozenset(map(stem_word, lexicon.TITLES))


def _list_units(statement: Statement, dimensions: list[str]) -> set[str]:
    """List the terms that follow a value: "arch" in "five arches"."""
    return {after.term for token, after in pairwise(statement.tokens) if token.dimension in dimensions}
