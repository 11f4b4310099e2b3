"""The kinds of item that each file role can hold, and the kind that a file's path implies."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from steward.workspace.blocks import Block, get_title_block
from steward.workspace.divisions import find_divisions
from steward.workspace.entries import get_field_role, is_caption, split_prefixes
from steward.workspace.names import NameRater, split_name
from steward.workspace.story_names import StoryNames
from steward.workspace.text import CJK, TITLE_SEPARATOR
from steward.workspace.topics import ENTITY_KINDS, get_topic, is_plural
from steward.workspace.vocabulary import Vocabulary


class Profile(NamedTuple):
    # The topics that are read, each mapped to the kind of its items.
    kinds: Mapping[str, str]
    default_kind: str | None = None
    # Whether a section that is not understood is reported.
    reports_sections: bool = False


def _map_kinds(names: str, **aliases: str) -> frozendict[str, str]:
    return frozendict({name: name for name in names.split()} | aliases)


_STORY = "fact change promise contradiction character state setting object rule theme boundary event style premise"
_LEDGER = _map_kinds(f"{_STORY} claim blocker commission", conflict="contradiction")
PROFILES = frozendict(
    ledger=Profile(_LEDGER, None, True),
    bible=Profile(_map_kinds(f"{_STORY} dramatica", conflict="premise"), None, True),
    notes=Profile(_map_kinds(f"{_STORY} dramatica beat")),
    arcs=Profile(_map_kinds("state", character="state"), "state", True),
    timeline=Profile(_map_kinds("event contradiction"), "event", True),
    beats=Profile(_map_kinds("beat dramatica"), "beat", True),
    outline=Profile(_map_kinds("beat dramatica")),
    storyforms=Profile(_map_kinds("dramatica")),
    sources=Profile(_map_kinds("source claim contradiction"), "source", True),
    research=Profile(_map_kinds("source claim")),
    constraints=Profile(_map_kinds("boundary"), "boundary", True),
    charter=Profile(_map_kinds("boundary")),
    brief=Profile(_map_kinds("boundary style premise")),
    commissions=Profile(_map_kinds("commission"), "commission", True),
    closure=Profile(_map_kinds("commission")),
    episode=Profile(_map_kinds("commission beat")),
)


@dataclass
class RecordFile:
    """The input of the classifier. `role` is a key of PROFILES."""

    path: str
    role: str
    document: Block
    vocabulary: Vocabulary
    story_names: StoryNames

    @cached_property
    def kinds(self) -> Mapping[str, str]:
        return PROFILES[self.role].kinds

    @cached_property
    def title(self) -> Block | None:
        return get_title_block(self.document)

    @cached_property
    def names(self) -> NameRater:
        return NameRater(self.document, self.vocabulary)

    @cached_property
    def path_parts(self) -> list[str]:
        """The file stem and then each directory, innermost first, with spaces for separators."""
        parts = reversed(PurePosixPath(self.path).with_suffix("").parts)
        return [re.sub(r"[-_]+", " ", part).strip() for part in parts]

    @cached_property
    def default_kind(self) -> str | None:
        """The kind of the entries outside any section that names one."""
        if self.role != "notes":
            return PROFILES[self.role].default_kind
        stem, *directories = self.path_parts
        if (kind := get_topic(stem, self.vocabulary).kind) in ("legend", "procedure", "other"):
            return "other"
        if kind == "promise" and not self.is_ledger and not self._has_exact_title():
            kind = None  # `questions.md` may be a questionnaire, and `the-debt.md` a part of the plot.
        if kind and kind in self.kinds and not (kind == "setting" and self.vocabulary.contains("world", stem)):
            return self.kinds[kind]
        # In `subplots/`, a file with a name of its own describes one thread, and its bullets are not threads.
        is_thread_list = get_topic(stem, self.vocabulary).exact or self.has_status_table
        excluded = (None, "rule", "fact", None if is_thread_list else "promise")
        return next((kind for kind in map(self.get_exact_kind, directories) if kind not in excluded), None)

    def _has_exact_title(self) -> bool:
        """Return whether the file's name names a kind with no other word, and its title does too if it names one."""
        parts = TITLE_SEPARATOR.split(self.title.text if self.title else "")
        titles = [part for part in parts if self.vocabulary["sections"].find_first(part)][:1]
        return all(map(self.get_exact_kind, [self.path_parts[0], *titles]))

    @cached_property
    def is_chapter_plan(self) -> bool:
        """Whether the file is about one chapter or scene."""
        return [unit for unit, _ in find_divisions(self.path_parts[0], self.vocabulary)][-1:] in (
            ["chapter"],
            ["scene"],
        )

    @cached_property
    def is_ledger(self) -> bool:
        """Whether the file tracks continuity, so that "Hooks", "Plants" or "Secrets" in it are promises."""
        stem, vocabulary = self.path_parts[0], self.vocabulary
        if self.role == "ledger" or vocabulary.contains("continuity", stem):
            return True
        # `romance-subplot-development.md` is an essay, but `harbour-threads.md` is a list.
        is_list = get_topic(stem, vocabulary).exact or CJK.search(stem) or is_plural(stem.rpartition(" ")[2])
        is_list = is_list or vocabulary["promise_status"].find_first(stem) == "open" or self.has_status_table
        return vocabulary.contains("unresolved", stem) and bool(is_list)

    @cached_property
    def entity_kind(self) -> str | None:
        """The kind of a file about one subject, which the front matter's type or a directory names."""
        fields = (block for block in self.document.children if block.label.lower() != "genre")  # `genre: mystery`
        types = [block.value for block in fields if get_field_role(block.label, self.vocabulary) == "type"]
        kinds = map(self.get_exact_kind, [*types, *self.path_parts[1:]])
        return (
            next((kind for kind in kinds if kind in (*ENTITY_KINDS, "promise")), None) if self.role == "notes" else None
        )

    @cached_property
    def has_fact_section(self) -> bool:
        names = (block.label or block.text for block in self.document.walk() if block.label or is_caption(block))
        return any(get_topic(name, self.vocabulary).kind == "fact" for name in names)

    @cached_property
    def has_status_table(self) -> bool:
        cells = (block for block in self.document.walk() if block.shape == "cell")
        return sum(get_field_role(cell.label, self.vocabulary) == "status" for cell in cells) > 1

    def get_name(self, block: Block) -> str:
        """Return the name that starts `block`, after any id, tag or numbering."""
        return split_name(split_prefixes(block.text, block.bold_prefix)[2], block, self.vocabulary)[0]

    def get_exact_kind(self, text: str) -> str | None:
        """Return the kind of item that `text` names with no other content word, if this file can hold it."""
        kind, exact = get_topic(text, self.vocabulary)
        return self.kinds.get(kind) if kind and exact else None
