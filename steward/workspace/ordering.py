"""The reading order of story files: stated lists first, then the outline, front matter and numbered names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from steward.workspace.divisions import find_divisions, parse_name_numbers, replace_han_numerals
from steward.workspace.profiles import FileProfile
from steward.workspace.vocabulary import Vocabulary

_ORDER_KEYS = ("order", "sort", "sort_order", "sequence", "position", "weight", "nav_order", "sidebar_position")
_NUMBER_KEYS = ("book", "volume", "part", "act", "chapter", "chapter_number", "number", "episode", "scene")
# Lists of files in reading order, as Leanpub, mdBook, docsify, Quarto and Pandoc builds keep them.
MANIFEST_NAME = re.compile(
    r"(?i)(?:.*/)?(?:(?:book|file[-_]?list|files|order|chapters)\.(?:txt|json|ya?ml)|manifest\.json|_quarto\.yml"
    r"|(?:summary|_sidebar|toc|contents|_?index)\.md)"
)


def sort_by_number(profiles: Sequence[FileProfile]) -> list[str]:
    """Return the paths in the order of their front matter or names: 2 before 10, prologue first, epilogue last."""
    numbers = {p.path: p.numbers or _parse_stated_numbers(p) or _parse_heading_numbers(p) for p in profiles}
    body = [profile for profile in profiles if not _get_section_rank(profile.name, profile.vocabulary)]
    stated = {profile.path: _parse_stated_numbers(profile) for profile in profiles}
    is_stated = len({(p.directory, stated[p.path]) for p in body if stated[p.path]}) == len(body)
    if is_stated:
        numbers = stated
    # Where numbers repeat, as in "ch1" and "interlude-1", the longest series of names comes first.
    has_repeats = len({(p.directory, numbers[p.path]) for p in body}) < len(body)
    series = {p.path: _get_series(p) * has_repeats for p in profiles}
    main_series = max(Counter(series.values()).items(), key=lambda item: item[1], default=("", 0))[0]
    is_continuous = len({numbers[profile.path] for profile in body}) == len(body)
    first_numbers: dict[PurePosixPath, tuple[int, ...]] = {}
    for path in sorted(filter(numbers.__getitem__, numbers), key=numbers.__getitem__, reverse=True):
        first_numbers |= dict.fromkeys(PurePosixPath(path).parents, numbers[path])

    def get_sort_key(profile: FileProfile) -> list[tuple[object, ...]]:
        path, vocabulary = profile.path, profile.vocabulary
        key: list[tuple[object, ...]] = []
        for directory in reversed(PurePosixPath(path).parents[:-1]):
            directory_numbers, first = parse_name_numbers(directory.name, vocabulary), first_numbers.get(directory, ())
            position = (first or directory_numbers) if is_continuous else (directory_numbers or first)
            key.append(
                (
                    _get_section_rank(directory.name, vocabulary),
                    not position,
                    "",
                    position,
                    split_digits(directory.name),
                )
            )
        rank = 0 if is_stated and stated[path] else _get_section_rank(profile.name, vocabulary)
        rank = rank or (0 if numbers[path] else _get_section_rank(profile.title, vocabulary))
        minor_series = f"+{series[path]}" * (series[path] != main_series)
        return [*key, (rank, not numbers[path], minor_series, numbers[path], split_digits(profile.name))]

    return [profile.path for profile in sorted(profiles, key=get_sort_key)]


def has_position(profile: FileProfile) -> bool:
    """True if the file's name, heading or front matter positions it. "interlude-1" does not."""
    is_numbered = profile.numbers or _parse_heading_numbers(profile) or (profile.name == "episode")
    is_interlude = profile.units == {"interlude"} and not profile.name[0].isdecimal()
    is_ranked = _get_section_rank(f"{profile.name} {profile.title}", profile.vocabulary)
    return bool(_parse_stated_numbers(profile) or is_ranked or (is_numbered and not is_interlude))


def split_digits(name: str) -> list[int | str]:
    """Return a natural sort key for `name`."""
    parts = re.split(r"(\d{1,18})", re.sub(r"[-_ ]+(?=\d)", "", replace_han_numerals(name).casefold()))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def reorder_paths(paths: list[str], sequence: Iterable[str]) -> list[str]:
    """Give the `paths` that occur in `sequence` its order. Each other path keeps its index."""
    known = set(paths)
    listed = dict.fromkeys(path for path in sequence if path in known)
    replacements: Iterator[str] = iter(listed)
    return [next(replacements) if path in listed else path for path in paths]


def _get_section_rank(name: str, vocabulary: Vocabulary) -> int:
    """Return a negative rank for front matter, a positive one for back matter, and 0 for a numbered chapter."""
    if name[:1].isdecimal() or any(unit == "chapter" for unit, _ in find_divisions(name, vocabulary)):
        return 0
    return int(vocabulary["section_ranks"].find_first(name) or 0)


def _get_series(profile: FileProfile) -> str:
    divisions = find_divisions(profile.name, profile.vocabulary)
    unit = divisions[0][0] if divisions else re.split(r"\d", replace_han_numerals(profile.name).casefold())[0]
    return "" if unit == "chapter" or profile.name[0].isdecimal() else unit


def _parse_stated_numbers(profile: FileProfile) -> tuple[int, ...]:
    front_matter = profile.front_matter
    keys = [key for key in _ORDER_KEYS if key in front_matter][:1] or [k for k in _NUMBER_KEYS if k in front_matter]
    values = [front_matter[key] for key in keys if re.fullmatch(r"[\d.]+|\w+(?: \w+)?", front_matter[key])]
    if (keys and keys[-1] in ("book", "volume", "part", "act")) or front_matter.get(
        keys[-1] if keys else ""
    ) not in values:
        return ()
    return tuple(number for value in values for number in parse_name_numbers(value, profile.vocabulary))


def _parse_heading_numbers(profile: FileProfile) -> tuple[int, ...]:
    is_numbered = profile.title[:1].isdecimal() or find_divisions(profile.title, profile.vocabulary)
    return parse_name_numbers(profile.title, profile.vocabulary) if is_numbered else ()
