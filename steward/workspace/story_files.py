"""Selects the directory that holds the story, and the files in it that are chapters."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from steward.workspace.divisions import find_divisions, parse_name_numbers
from steward.workspace.profiles import FileProfile, categorize_name
from steward.workspace.vocabulary import Vocabulary

type Root = tuple[str, ...]

STORY_RULES = ("kit-name", "story-directory", "adjacent-chapter")
_VERSION_DIRECTORY = re.compile(r"(?i)(?:\w+[-_ ])?(?:v|ver|version|rev|revision)[-_ .]?\d+|\w+[-_ ]drafts?")
_FILE_CITATION = re.compile(r"\w\.md`")
_SECONDARY_WEIGHT = 0.05
_VERSION_WEIGHTS = {"draft": 0.15, "newer": 3}


def select_story_files(
    candidates: list[FileProfile], kit_story: list[FileProfile], is_session: bool
) -> dict[FileProfile, str]:
    """Return a rule for each file that may be story text. Those of the best directory get one of `STORY_RULES`."""
    rules = dict.fromkeys(kit_story, "kit-name")
    by_root = defaultdict[Root, list[FileProfile]](list)
    for profile in candidates:
        by_root[_get_root(profile)] += [profile] * (profile not in rules)
    groups = {
        root: group for root, files in by_root.items() if files and (group := _filter_group(root, files, is_session))
    }
    # Beside `chapters-v1/`, the unmarked `chapters/` is the current version, and so supersedes `chapters-v2/` too.
    bases = {root: tuple(re.sub(r"[-_ ]v\d+$", "", name) for name in root) for root in groups}
    versioned = {base for root, base in bases.items() if root != base and root[-1].endswith("v1") and base in groups}
    roots = [root for root, base in bases.items() if root == base or base not in versioned]
    best_root = ("chapters",) if kit_story else max(roots, key=lambda r: _score_group(r, groups[r]), default=())
    rules = rules or dict.fromkeys(groups.pop(best_root, []), "story-directory")
    positions = {*map(_get_position, rules), ()}
    story_numbers = [profile.numbers[0] for profile in rules if profile.numbers]
    for root, group in groups.items():
        is_secondary = any(_is_secondary(name, group[0].vocabulary) for name in root)
        is_continuation = not is_session and _is_continuation(group, story_numbers)
        for profile in group:
            # A prologue beside `chapters/`, or a chapter that continues the numbering, is part of the story.
            is_adjacent = root == best_root[: len(root)] or "type" in profile.front_matter or is_continuation
            is_adjacent = is_adjacent and profile.is_prose
            if is_secondary:
                rules[profile] = "secondary-copy"
            elif is_adjacent and _is_chapter(profile) and _get_position(profile) not in positions:
                rules[profile] = "adjacent-chapter"
            elif profile.is_narrative or profile.numbers:
                rules[profile] = "other-prose"
    return rules


def _is_continuation(group: list[FileProfile], story_numbers: list[int]) -> bool:
    """True if the chapters of `group` end just before `story_numbers` start, or start just after they end."""
    numbers = [p.numbers[0] for p in group if p.numbers and "chapter" in p.units and p.is_narrative]
    return bool(numbers and story_numbers) and 1 in (
        min(story_numbers) - max(numbers),
        min(numbers) - max(story_numbers),
    )


def is_in_story_root(profile: FileProfile) -> bool:
    """True unless the file is in a subdirectory such as `drafts/` or `v1/`."""
    return len(_get_root(profile)) == 1


def _is_chapter(profile: FileProfile) -> bool:
    return bool(profile.units - {"part"})


def _get_position(profile: FileProfile) -> tuple[object, ...]:
    sections = sorted(profile.units & {"prologue", "epilogue"})
    return tuple(sections) or (*profile.units & {"interlude"}, *profile.numbers[:1])


def _get_root(profile: FileProfile) -> Root:
    """Return the file's directories without those that only subdivide a story, such as `part-1`."""
    root, is_in_story, vocabulary = list[str](), False, profile.vocabulary
    for name, (meaning, is_exact) in profile.directories:
        is_division = _is_division(name, vocabulary)
        is_separate = (meaning and is_exact) or name.startswith("_")
        is_subdivision = (is_in_story or parse_name_numbers(name, vocabulary)) and not is_separate
        if _VERSION_DIRECTORY.fullmatch(name) or _is_secondary(name, vocabulary) or not (is_division or is_subdivision):
            root.append(name)
            is_in_story = meaning == "story"
    return tuple(root)


def _is_division(directory: str, vocabulary: Vocabulary) -> bool:
    return bool(find_divisions(directory, vocabulary) or vocabulary["section_ranks"].match_exact(directory))


def _is_secondary(directory: str, vocabulary: Vocabulary) -> bool:
    """True for the name of a directory of translations or of generated output."""
    language = re.search(r"(?:^|[-_.])([a-zA-Z]{2})(?:[-_][A-Z]{2})?$", directory)
    is_output = categorize_name(directory, vocabulary) == ("project", True) and not _is_division(directory, vocabulary)
    return is_output or bool(vocabulary["languages"].match_exact(language[1] if language else directory))


def _filter_group(root: Root, group: list[FileProfile], is_session: bool) -> list[FileProfile]:
    """Return the files of `group` that may be story text, by their directory, their numbering or their dialogue."""
    meaning, is_exact = categorize_name(root[-1] if root else "", group[0].vocabulary)
    prose = [profile for profile in group if profile.is_prose]
    is_mdbook = root and any(profile.name == "SUMMARY" and "](" in profile.body for profile in group)
    if is_mdbook or (meaning == "story" and (is_exact or prose)):
        return group
    if is_session or meaning not in (None, "project"):
        series = find_narrative_series(group)
        return [p for p in prose if _is_chapter(p) and (p.is_narrative or p in series or not meaning)]
    numbered = {profile for profile in group if _is_numbered(profile)} | find_narrative_series(group)
    numbered_prose = numbered.intersection(prose)
    if any(map(_is_chapter, prose)) or not all(map(_has_notes_name, numbered_prose)):
        numbered = numbered if len(numbered_prose) * 2 > len(numbered) else numbered_prose
        return [profile for profile in group if profile in numbered or profile.is_narrative or _is_chapter(profile)]
    # Unnumbered prose is a story if it has dialogue, and so is the prose beside it, except at the top level.
    prose = [profile for profile in prose if profile.category.meaning in (None, "story")]
    # Among documents, one of a series such as `milestone-3.md` may have enough quotations to resemble dialogue.
    series = find_narrative_series(group) if meaning == "project" else set(prose)
    prose = [profile for profile in prose if profile in series or not profile.numbers]
    stories = [
        p
        for p in prose
        if p.is_narrative or (p.path.endswith(".md") and (p.category == ("story", True) or p.chapter_count > 1))
    ]
    return prose if root and any(profile.is_narrative for profile in prose) else stories


def find_narrative_series(group: list[FileProfile]) -> set[FileProfile]:
    """Return the files whose names are the same up to their first number, if most of them are narrative."""
    by_pattern = defaultdict[tuple[str, str], list[FileProfile]](list)
    for profile in group:
        pattern = re.sub(r"\d+", "0", profile.name)
        by_pattern[profile.directory, re.sub(r"(?<=\D0).*", "", pattern)].append(profile)
    return {
        p for series in by_pattern.values() if 1 < len(series) < sum(p.is_narrative for p in series) * 2 for p in series
    }


def _is_numbered(profile: FileProfile) -> bool:
    """True for a file below a directory such as `part-1`, or whose name starts with a number that is not a date."""
    is_dated = profile.numbers > (1900,) and not profile.is_narrative
    is_in_part = any(find_divisions(name, profile.vocabulary) for name, _ in profile.directories[-1:])
    return (is_in_part or profile.name[0].isdecimal()) and not is_dated


def _score_group(root: Root, group: list[FileProfile]) -> float:
    """Weigh the length of the prose by the evidence that `root` holds the current manuscript."""
    vocabulary, lengths = group[0].vocabulary, {}
    for profile in (profile for profile in group if profile.is_prose):
        weight = (4 if profile.numbers else 1) * (3 if profile.is_narrative else 1)
        # Several attempts at one chapter count once.
        lengths[profile.directory, profile.numbers or profile.name] = weight * len(profile.body)
    meanings = [categorize_name(name, vocabulary).meaning for name in root]
    score = (1.0 + sum(lengths.values())) * (4 if "story" in meanings else 1)
    for name, meaning in zip(root, meanings, strict=True):
        score *= _SECONDARY_WEIGHT if _is_secondary(name, vocabulary) or meaning not in (None, "story") else 0.9
        if meaning == "story" or _VERSION_DIRECTORY.fullmatch(name):
            revision = re.search(r"\d+$", name)
            score *= _VERSION_WEIGHTS.get(vocabulary["versions"].find_first(name) or "", 1)
            score *= 2 ** min(int(revision[0]) - 1, 9) if revision else 1
    return score


def find_non_chapters(profiles: list[FileProfile], is_session: bool) -> Iterator[tuple[FileProfile, str]]:
    """Yield each file among the chapters that is not one, and the rule."""
    is_numbered = sum(bool(profile.numbers) for profile in profiles) * 2 >= len(profiles)
    median_length = sorted(len(profile.body) for profile in profiles)[len(profiles) // 2] if profiles else 0
    chapter_keys = {
        (p.directory, key) for p in profiles for key in (p.name, p.numbers) if key and not _has_notes_name(p)
    }
    for profile in profiles:
        is_titled = (
            not profile.numbers
            and profile.units
            and ((profile.is_prose and profile.chapter_count < 2) or "chapter" not in profile.units)
        )
        has_position = profile.numbers or profile.name.startswith("episode") or is_titled
        is_outlier = is_numbered and (not has_position or (profile.numbers in ((0,), (99,)) and not profile.units))
        # "chapter-1-summary" beside "01-arrival", or "arrival-notes" beside "arrival".
        base_name = re.sub(r"[-_. ]+[^\W_]+$", "", profile.name)
        is_companion = not chapter_keys.isdisjoint(
            [(profile.directory, profile.numbers), (profile.directory, base_name)]
        )
        is_named, (meaning, is_exact) = _has_notes_name(profile), profile.category
        # "03-report" may be a chapter's title, but "handoffs-ch10" is about a chapter.
        is_prefixed = (
            not profile.numbers
            or categorize_name(re.split(r"[-_ .]", profile.name)[0], profile.vocabulary).meaning == meaning
        )
        is_suspect = is_outlier or is_companion or (is_exact and is_prefixed)
        is_summary = is_outlier and not profile.is_narrative and profile.chapter_count > 1
        is_unstructured = has_position or (is_session and not is_outlier) or profile.is_prose
        # A plan may be headed "Book One", but story text does not cite the project's files.
        is_plan = is_numbered and not (profile.numbers or profile.is_narrative) and _FILE_CITATION.search(profile.body)
        if is_named and (
            profile.vocabulary["file_names"].match_exact(profile.name) or (is_companion and meaning == "synopsis")
        ):
            yield profile, "notes-name"
        elif is_named and is_suspect and not profile.is_narrative:
            yield profile, "resembles-notes" if profile.is_prose else "notes-name"
        elif (not profile.numbers or len(profile.body) > 2 * median_length) and _is_assembled(profile, profiles):
            yield profile, "contains-chapters"
        elif (
            is_summary
            or (is_plan and profile.units <= {"part"})
            or not is_unstructured
            or (not is_session and profile.is_card)
        ):
            yield profile, "resembles-notes"


def _has_notes_name(profile: FileProfile) -> bool:
    return profile.category.meaning not in (None, "story", "archive")


def _is_assembled(profile: FileProfile, others: list[FileProfile]) -> bool:
    siblings = islice((other for other in others if other.directory == profile.directory), 20)
    parts = (other for other in {*siblings, *others[:20]} if len(other.body) * 1.8 < len(profile.body))
    return sum(other.is_contained_in(profile.sentences) for other in parts) > 1
