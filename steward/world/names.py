"""Decides which known entity a name means."""

from typing import Literal, NamedTuple

from steward.index.world_state import StateRow, WorldView
from steward.model.words import normalize_text
from steward.world import lexicon

# How a name relates to a known one: the same, a short form, a fuller form, or only possibly the same entity.
type MatchType = Literal["exact", "short", "full", "possible"]


class Name(NamedTuple):
    """The normalized words of a name, without a leading article."""

    titles: tuple[str, ...]
    words: tuple[str, ...]

    @property
    def terms(self) -> set[str]:
        return {f"n:{word}" for word in self.words}


class NameMatch(NamedTuple):
    """`row` is one of the entity's names."""

    type: MatchType
    row: StateRow


def parse_name(text: str) -> Name:
    words = [word for part in text.split() if (word := normalize_text(part))] or [text]
    words = words[len(words) > 1 and words[0] in lexicon.ARTICLES :]
    count = next((index for index, word in enumerate(words[:-1]) if word not in lexicon.TITLES), len(words) - 1)
    return Name(tuple(words[:count]), tuple(words[count:]))


def format_name_key(kind: str, text: str) -> str:
    titles, words = parse_name(text)
    return f"{kind}:{' '.join(titles + words)}"


def match_name(view: WorldView, kind: str, text: str) -> list[NameMatch]:
    """List the best match for each entity of `kind` that `text` may name. Exact matches exclude all others."""
    name, matches = parse_name(text), dict[str | None, NameMatch]()
    for row in view.iter_rows(key=format_name_key(kind, text), kind="name"):
        matches[row.entity] = NameMatch("exact", row)
    row_ids = (
        [] if matches or kind == "setting" else sorted({n for term in name.terms for n in view.list_postings(term)})
    )
    for row in view.list_rows(row_ids):
        compare = _compare_people if kind == "character" else _compare_objects
        match_type = compare(name, parse_name(row.text)) if row.status == kind else None
        # "Mary Crake" is no fuller form of the alias "Crake".
        is_valid = row.attribute == "name" or len(name.words) <= len(parse_name(row.text).words)
        if match_type and is_valid and (row.entity not in matches or match_type != "possible"):
            matches[row.entity] = NameMatch(match_type, row)
    return list(matches.values())


def find_entity(view: WorldView, kind: str, text: str) -> str | None:
    """Return the key of the one entity that `text` certainly names."""
    matches = [match for match in match_name(view, kind, text) if match.type != "possible"]
    return matches[0].row.entity if len(matches) == 1 and matches[0].type != "full" else None


def _compare_people(new: Name, known: Name) -> MatchType | None:
    short, full = sorted((new, known), key=lambda name: (len(name.words), len(name.titles)))
    if not set(short.words) <= set(full.words):
        return None
    if new.titles and known.titles and new.titles != known.titles:
        return "possible" if len(short.words) > 1 else None  # Lord Sayle and Lady Sayle.
    is_given_name = short.words[0] == full.words[0]
    if short is new and len(new.words) == 1:
        # Without its own title, "Mrs Crake" may be a relative of Aldous Crake.
        return "short" if not new.titles or new.titles == known.titles or is_given_name else "possible"
    adds_generation = not lexicon.GENERATIONS.isdisjoint(set(full.words) - set(short.words))
    if adds_generation or not is_given_name or (len(short.words) > 1 and short.words[-1] != full.words[-1]):
        return "possible"
    return "short" if short is new else "full"


def _compare_objects(new: Name, known: Name) -> MatchType | None:
    """ "The key" is short for "the brass key"."""
    short, full = sorted((new.words, known.words), key=len)
    return None if full[-len(short) :] != short else "short" if short is new.words else "full"
