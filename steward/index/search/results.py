"""Search results, and the episodes that a question names."""

import json
import re
from dataclasses import dataclass

from steward.index.catalog import Catalog
from steward.index.search.retrieval import Scope, StoredPassage
from steward.index.search.terms import get_analyzer
from steward.model.sentences import SENTENCE
from steward.model.words import WORD, normalize_word

_SNIPPET_LENGTH = 200
_MAX_TITLE_WORDS = 12
_CARDINALS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()  # noqa: SIM905
_EPISODE_NUMBER = re.compile(
    rf"\b(?:episode|book|volume) (\d{{1,6}}|{'|'.join(_CARDINALS)})\b"
    rf"|\b({'|'.join(_ORDINALS)}|last|latest) (?:episode|volume)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class SearchResult:
    """An episode, and for a search, the passage of it that matched."""

    episode: str
    world: str
    title: str | None
    version: int
    archived_at: str
    kind: str = "episode"
    id: str | None = None
    snippet: str | None = None
    file: str | None = None
    line: int | None = None
    # The `<episode>:<id>` of the item that replaces or settles this one.
    superseded_by: str | None = None


def list_recent_episodes(catalog: Catalog, scope: Scope, limit: int) -> list[SearchResult]:
    rows = catalog.execute(
        "SELECT id, world, title, version, at FROM episodes WHERE NOT withdrawn AND world_key = coalesce(?1, world_key)"
        " AND (?2 = 'null' OR id IN (SELECT value FROM json_each(?2))) ORDER BY seq DESC LIMIT ?3",
        *(scope.world_key, json.dumps(scope.episodes), limit),
    )
    return [SearchResult(*row) for row in rows]


def create_result(
    catalog: Catalog, stored: StoredPassage, term_weights: dict[str, float], superseded_by: str | None
) -> SearchResult:
    row, passage = catalog.get_episode(stored.episode), stored.passage
    snippet, line_offset = _select_snippet(passage.text, stored.language, term_weights)
    line = passage.line + line_offset if passage.line and passage.kind == "story" else passage.line
    item = passage.item and f"{stored.episode}:{passage.item}"
    episode = row["id"], row["world"], row["title"], row["version"], row["at"]
    return SearchResult(*episode, passage.kind, item, snippet, passage.file, line, superseded_by)


def find_named_episodes(catalog: Catalog, text: str, scope: Scope) -> tuple[list[str], str]:
    """Return the episodes in `scope` that `text` names, and `text` without the name.

    An episode is named by "in" and its title or id, by an id that has a digit, or by its number in its world.
    """
    condition, parameters = scope.build_condition()
    select = f"SELECT s.episode FROM search_episodes s JOIN episodes e ON e.id = s.episode WHERE {condition} AND "
    for match in re.finditer(
        r"(?:(?<=\bin )|(?<=\bepisode )|(?<![\w.-])(?=[\w.-]*\d))\w[\w.-]*\b", text, re.IGNORECASE
    ):
        if (row := catalog.find_episode(match[0])) and catalog.execute(
            select + "e.id = :id", **parameters, id=row["id"]
        ):
            return [row["id"]], _remove_name(text, *match.span())
    words = list(WORD.finditer(text))
    keys = [normalize_word(word[0]) for word in words]
    for start in (index + 1 for index, key in enumerate(keys) if key in ("in", "episode", "dans", "en")):
        for end in range(min(len(words), start + _MAX_TITLE_WORDS), start, -1):
            title = " ".join(keys[start:end])
            if episodes := catalog.fetch_column(select + "s.title_key = :title", **parameters, title=title):
                return episodes, _remove_name(text, words[start].start(), words[end - 1].end())
    if number := _EPISODE_NUMBER.search(text):
        word = (number[1] or number[2]).lower()
        index = (
            int(word) if word.isdecimal() else (_CARDINALS + _ORDINALS).index(word) % 12 + 1 if word[:2] != "la" else 1
        )
        order = "DESC" if word[:2] == "la" else "ASC"
        query = (
            "SELECT episode FROM (SELECT s.episode, row_number() OVER (PARTITION BY e.world_key"
            f" ORDER BY e.position {order}) AS number FROM search_episodes s JOIN episodes e ON e.id = s.episode"
            f" WHERE {condition}) WHERE number = :index"
        )
        return catalog.fetch_column(query, **parameters, index=index), _remove_name(text, *number.span())
    return [], text


def _remove_name(text: str, start: int, end: int) -> str:
    return (
        re.sub(r"(?:\bin\s+)?(?:\bthe\s+)?(?:\bepisode\s+)?\W*$", "", text[:start], flags=re.IGNORECASE)
        + " "
        + text[end:]
    )


def _select_snippet(text: str, language: str, term_weights: dict[str, float]) -> tuple[str, int]:
    """Return the text around the sentence with the most weight, and the line offset of its first match."""
    analyzer = get_analyzer(language)

    def score_text(part: str) -> float:
        return sum(term_weights.get(term, 0) for term in set(analyzer.analyze_text(part).replace("/", " ").split()))

    best = max(SENTENCE.finditer(text), key=lambda sentence: score_text(sentence[0]), default=None)
    start, end = best.span() if best else (0, 0)
    words = WORD.finditer(text, start, end)
    first = next((w.start() for w in words if score_text(text[w.start() : w.end() + (len(w[0]) == 1)])), start)
    line_offset = text.count("\n", 0, first)
    if len(text) <= _SNIPPET_LENGTH and "\n\n" not in text:
        return " ".join(text.lstrip("#> ").split()), line_offset
    paragraph_start = max(0, text.rfind("\n\n", 0, start + 1))
    if end - start > _SNIPPET_LENGTH and first - start > _SNIPPET_LENGTH // 3:
        low = first - _SNIPPET_LENGTH // 3
        start = text.find(" ", low, first) + 1 or low
    elif end - paragraph_start <= _SNIPPET_LENGTH:
        start = paragraph_start
    rest = " ".join(re.sub(r"(?m)^[#> ]+", "", text[start:]).split())
    length = (
        len(rest) if len(rest) <= _SNIPPET_LENGTH else max(rest.rfind(" ", 0, _SNIPPET_LENGTH), _SNIPPET_LENGTH - 30)
    )
    return "…" * bool(text[paragraph_start:start].strip()) + rest[:length] + "…" * (length < len(rest)), line_offset
