"""The other names of the entities that a query mentions."""

from collections.abc import Iterator
from itertools import islice

from steward.index.world_state import WorldView
from steward.model.words import WORD, normalize_text
from steward.world.names import parse_name
lazy from steward.world.profiles import list_names

_MAX_ALIASES = 2000


def iter_query_aliases(view: WorldView, query: str) -> Iterator[tuple[str, str]]:
    """Yield (a normalized word of a name in `query`, the most distinctive word of another name of that entity)."""
    words = [word.removesuffix("'s").removesuffix("’s") for word in WORD.findall(query)]
    text, capitalized = f" {normalize_text(' '.join(words))} ", {normalize_text(w) for w in words if w[0].isupper()}
    rows = islice(view.iter_rows(kind="name", attribute="alias"), _MAX_ALIASES)
    for entity, kind in dict.fromkeys((str(row.entity), row.status) for row in rows):
        names = list(map(parse_name, list_names(view, entity)))
        # A family shares its surname, so a character is known by the given name.
        keys = [name.words[0] if kind == "character" else max(name.words, key=len) for name in names]
        for name, key in zip(names, keys, strict=True):
            if f" {' '.join(name.titles + name.words)} " in text or (kind == "character" and key in capitalized):
                yield from ((key, other) for other in keys if other != key)
