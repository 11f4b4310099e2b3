"""The classify pass: applies an ordered table of named rules to each block of a record file.

The first rule that returns a list decides a block. The list holds sections to descend into, items and notices, and is
empty if the block is ignored.
"""

from collections.abc import Iterator
from typing import NamedTuple

from steward.workspace.blocks import Block
from steward.workspace.classifier import entities, sections, statements
from steward.workspace.classifier.context import Context, Item, Notice, Rule, Scope, Section, Siblings
from steward.workspace.classifier.profiles import RecordFile
from steward.workspace.entries import Entry, create_entry
from steward.workspace.normalizer import group_blocks

RULES: dict[str, Rule] = {
    "entity-file": entities.match_entity_file,
    "file-name": sections.match_document,
    "file-title": sections.match_title,
    "dramatica-label": sections.match_dramatica_label,
    "skipped-section": sections.match_skipped_block,
    "code-block": sections.match_code_block,
    "entity-detail": entities.match_entity_detail,
    "log-row": statements.match_log_row,
    "table-row": statements.match_row,
    "preamble": sections.match_preamble,
    "kind-label": sections.match_labelled_entry,
    "section-heading": sections.match_section,
    "front-matter": sections.match_front_matter,
    "off-pattern": sections.match_off_pattern_block,
    "roster": entities.match_roster,
    "entity": entities.match_entity,
    "place-heading": entities.match_place_heading,
    "opposition": statements.match_opposition,
    "implicit-fact": statements.match_implicit_fact,
    "group": statements.match_group,
    "commentary": statements.match_commentary,
    "entry": statements.match_entry,
}
# It adds a character to whatever else a block gives, so it is not in the table.
SPEAKER_RULE = "speaker"


class ClassifiedEntry(NamedTuple):
    kind: str
    entry: Entry


def classify_file(file: RecordFile) -> Iterator[ClassifiedEntry | Notice]:
    """Yield the entries of `file` in document order, and a notice for each block that was not understood."""
    return _classify_blocks([file.document], Scope(file.default_kind), file)


def _classify_blocks(blocks: list[Block], scope: Scope, file: RecordFile) -> Iterator[ClassifiedEntry | Notice]:
    siblings = Siblings(blocks, file)
    for block in blocks:
        context = Context(block, scope, siblings, file)
        name, results = next(
            (name, rule_results) for name, rule in RULES.items() if (rule_results := rule(context)) is not None
        )
        if results and (speaker := entities.find_speaker(context)):
            yield from _create_entries(speaker, SPEAKER_RULE, file)
        for result in results:
            if isinstance(result, Section):
                children = group_blocks(result.block.children, file.vocabulary, file.kinds, bool(result.scope.kind))
                yield from _classify_blocks(children, result.scope.with_rule(name, scope), file)
            elif isinstance(result, Item):
                rule = " > ".join(filter(None, (scope.rule if result.scope.kind == scope.kind else "", name)))
                yield from _create_entries(result, rule, file)
            else:
                yield result


def _create_entries(item: Item, rule: str, file: RecordFile) -> Iterator[ClassifiedEntry]:
    """Yield the entry for `item`, unless it is a placeholder or an entity without a name."""
    if item.scope.kind and not statements.is_noise(item, file):
        entry = create_entry(item.block, file.path, file.vocabulary, item.scope.headings, rule)
        if entities.has_valid_name(entry, item.scope, file):
            yield ClassifiedEntry(item.scope.kind, entry)
