"""The input and the results of a classification rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from steward.workspace.blocks import Block
from steward.workspace.classifier.profiles import RecordFile
from steward.workspace.entries import get_field_role
from steward.workspace.normalizer import has_entry_marker
from steward.workspace.text import get_leading_id
from steward.workspace.topics import Topic, get_topic, is_log_heading
from steward.workspace.vocabulary import Vocabulary

# The kind of a section that holds no items, such as a legend or a to-do list.
SKIPPED = "other"


@dataclass(frozen=True)
class Scope:
    """What the enclosing headings say about a block."""

    kind: str | None
    headings: tuple[str, ...] = ()
    # True if a heading or a label states `kind`, and False if the file's name or title implies it.
    is_stated: bool = False
    # The number of groups between the block and the heading that states `kind`.
    group_depth: int = 0
    # True inside the description of one character, setting or object.
    in_entity: bool = False
    # The rule that set `kind`.
    rule: str = ""

    def enter_group(self, heading: str) -> Scope:
        return replace(self, headings=(*self.headings, heading), group_depth=self.group_depth + 1)

    def enter_section(self, kind: str, heading: str) -> Scope:
        return Scope(kind, (*self.headings, heading), is_stated=True)

    def with_rule(self, rule: str, parent: Scope) -> Scope:
        return self if self.rule and self.kind == parent.kind else replace(self, rule=rule)


class Section(NamedTuple):
    """Classify the children of `block` in `scope`."""

    block: Block
    scope: Scope


class Item(NamedTuple):
    """`block` is one entry of `scope.kind`."""

    block: Block
    scope: Scope


class Notice(NamedTuple):
    """`block` is not remembered. `code` is the code of the finding."""

    code: Literal["unrecognised", "remark"]
    block: Block
    headings: tuple[str, ...]


@dataclass
class Siblings:
    """The blocks of one parent, with properties that are computed once for all of them."""

    blocks: list[Block]
    file: RecordFile

    @cached_property
    def has_subheadings(self) -> bool:
        return any(block.level > 1 for block in self.blocks)

    @cached_property
    def has_entries(self) -> bool:
        """Whether there is a list, a table, a subheading or a paragraph that is marked as an entry."""
        return any(
            block.shape not in ("paragraph", "code")
            or (has_entry_marker(block) and (block.bold_prefix or block.children or get_leading_id(block.text)))
            for block in self.blocks
        )

    @cached_property
    def has_labels(self) -> bool:
        return len({block.label for block in self.blocks if block.label and not block.level}) > 1

    @cached_property
    def has_cast_section(self) -> bool:
        sections = (
            block for block in self.blocks if block.level and self.file.get_exact_kind(block.text) == "character"
        )
        return any(sum(child.level > 0 for child in section.children) > 1 for section in sections)

    @cached_property
    def are_speakers(self) -> bool:
        """Whether the story attributes speech to the names that start at least a fifth of the blocks."""
        count = sum(self.file.story_names.is_speaker(self.file.get_name(block)) for block in self.blocks)
        return count > 1 and count * 5 >= len(self.blocks)

    @cached_property
    def has_open_section(self) -> bool:
        """Whether a heading such as "Live threads" holds the open promises."""
        headings = (
            block.text for block in self.blocks if block.level and self.file.get_exact_kind(block.text) == "promise"
        )
        return any(self.file.vocabulary["promise_status"].find_first(heading) == "open" for heading in headings)

    @cached_property
    def has_pattern(self) -> bool:
        """Whether some blocks are marked as entries by an id, or by a heading such as "Source: the pan book"."""
        return any(
            get_leading_id(block.text)
            or block.text.startswith("[1] ")
            or (block.level and self.file.get_exact_kind(block.label))
            for block in self.blocks
        )


class Context(NamedTuple):
    block: Block
    scope: Scope
    siblings: Siblings
    file: RecordFile

    @property
    def vocabulary(self) -> Vocabulary:
        return self.file.vocabulary

    @property
    def is_in_log(self) -> bool:
        """Whether the block is under the heading of a chapter or a date."""
        return any(is_log_heading(heading, self.vocabulary) for heading in self.scope.headings)

    def get_topic(self, text: str) -> Topic:
        return get_topic(text, self.file.vocabulary)

    def get_role(self, label: str) -> str | None:
        return get_field_role(label, self.file.vocabulary)


type Results = Sequence[Section | Item | Notice] | None
type Rule = Callable[[Context], Results]
