"""Rules for characters, settings and objects, whose entries are identified by a name."""

import re
from dataclasses import replace

from steward.workspace.blocks import Block, create_block
from steward.workspace.classifier.context import Context, Item, Results, Scope, Section
from steward.workspace.classifier.profiles import RecordFile
from steward.workspace.classifier.sections import is_thread_section
from steward.workspace.classifier.statements import replace_text
from steward.workspace.entries import Entry, extract_content, is_caption, normalize_pair_row, split_prefixes
from steward.workspace.names import NameRating, split_name, split_roster
from steward.workspace.normalizer import has_entry_marker, has_fields, is_attribute
from steward.workspace.story_names import Evidence
from steward.workspace.text import (
    CJK,
    count_words,
    get_leading_id,
    is_placeholder,
    split_sentences,
    strip_parentheticals,
)
from steward.workspace.topics import ENTITY_KINDS, NUMBERING, is_plural
from steward.workspace.vocabulary import Vocabulary, tokenize

_SUBTITLE = re.compile(r" [—–·|-] .*")
_INSTITUTION = re.compile(r"(?:House|Clan|Team|Maison|Haus) [A-Z]")


def match_entity_file(context: Context) -> Results:
    """In a directory such as `characters/`, a file whose title is a name describes one entity."""
    document, _, _, file = context
    if document.shape != "document" or not (kind := file.entity_kind):
        return None
    is_role_name = context.vocabulary.get_phrases("story_role").match_exact(file.path_parts[0])  # `protagonist.md`
    if file.get_exact_kind(file.path_parts[0]) and not (
        is_role_name and file.title and not is_plural(file.path_parts[0])
    ):
        return None
    front_matter = [block for block in document.children if block.in_front_matter]
    body = [block for block in document.children if not block.in_front_matter]
    names = [block.value for block in front_matter if context.get_role(block.label) == "name"]
    heading = file.title or (body[0] if len(body) == 1 and body[0].shape == "heading" else None)
    stem = file.path_parts[0].title() if file.path_parts[0].islower() else file.path_parts[0]
    titles = (create_block("heading", 1, text) for text in [*names, heading.text if heading else stem])
    if kind == "promise":
        return _match_thread_file(context, front_matter, heading)
    if heading and heading.label and is_placeholder(heading.value, file.vocabulary):
        return []  # "Character profile: [Name]" is an unfilled template.
    title = next((title for title in titles if file.names.rate_block(title)), None)
    if not title or context.get_topic(_SUBTITLE.sub("", strip_parentheticals(title.value))).kind == kind:
        return None
    fields = [block for block in front_matter if context.get_role(block.label) != "name"]
    block = replace(
        title, line=heading.line if heading else 1, children=fields + (heading.children if heading else body)
    )
    if members := _split_members(block, Scope(kind, is_stated=True), context):
        return members
    if _is_collective(title, kind, context):
        return [Section(block, Scope(kind, (title.text,), group_depth=1))]
    if not names and not fields and _is_entity_group(block, kind, context):
        return None
    return _create_entity(block, Scope(kind, is_stated=True), file.vocabulary)


def _match_thread_file(context: Context, front_matter: list[Block], heading: Block | None) -> Results:
    """In a directory such as `threads/`, a file with a title and a status is one promise."""
    if not heading or context.get_topic(heading.text).exact:
        return None
    title = heading.value if context.get_topic(heading.label).exact else heading.text
    block = replace(
        replace_text(heading, title),
        children=[b for b in front_matter if context.get_role(b.label) != "name"] + heading.children,
    )
    has_status = any(context.get_role(child.label) == "status" for child in block.children)
    return [Item(block, Scope("promise", is_stated=True))] if has_status else None


def match_entity(context: Context) -> Results:
    """A block with children is one entity with its details, or a group of entities."""
    block, scope, siblings, file = context
    if scope.kind not in ENTITY_KINDS:
        return None
    if block.shape == "paragraph" and siblings.has_subheadings and not (block.children or block.bold_prefix):
        return []
    block = _put_name_first(block, file) if scope.kind == "character" else block
    is_leaf = all(child.shape not in ("heading", "row") for child in block.children)
    if is_leaf and (members := _split_members(block, scope, context)):
        return members
    name = file.get_name(block)
    if not block.children:
        return None
    # Beside a cast section, or in the file of a group, a heading needs fields or a proper noun to be a character.
    has_other_subject = siblings.has_cast_section or scope.rule == "entity-file"
    is_aside = block.level and not scope.is_stated and has_other_subject and not has_fields(block, file.vocabulary)
    is_aside = is_aside and not file.names.is_used_as_name(name)
    if (is_aside and file.story_names.rate_name(name) < Evidence.ATTESTED) or _is_entity_group(
        block, scope.kind, context
    ):
        return [Section(block, scope.enter_group(block.text))]
    return _create_entity(block, scope, file.vocabulary)


def _split_members(block: Block, scope: Scope, context: Context) -> list[Item]:
    """Return an item for each character that `block` names, as "Ada & Bo" does, or [] if it names only one."""
    file = context.file
    name, rest = split_name(block.text, block, file.vocabulary)
    parts = re.split(" & | and ", name)
    if scope.kind != "character" or not (parts[1:] or "/" in name):
        return []
    if not parts[1:]:
        parts = re.split(" ?/ ?", name)
        names = parts * file.story_names.are_coordinated(*parts[:2])  # Otherwise they are aliases.
    else:
        names = [
            part
            for part in parts
            if file.names.rate_name(part) == NameRating.PROPER or file.story_names.rate_name(part) == Evidence.ATTESTED
        ]
    members = names if names[:1] == parts[:1] else []
    block = replace(block, children=[child for child in block.children if context.get_role(child.label) != "name"])
    return [Item(replace_text(block, f"{part}: {rest}" if rest else part), scope) for part in members]


def _put_name_first(block: Block, file: RecordFile) -> Block:
    """Rewrite a heading such as "Engineer 2: Ada Vey" or "The narrator: Ada", whose label is only a role."""
    if not (block.level and block.label and block.value):
        return block
    label, named = split_prefixes(block.label, "")[2], replace_text(block, f"{block.value} — {block.label}")
    is_role = re.search(r"(?i)^the |\d$", label) or file.story_names.rate_name(label) == Evidence.COMMON
    return named if is_role and file.story_names.is_speaker(file.get_name(named)) else block


def _create_entity(block: Block, scope: Scope, vocabulary: Vocabulary) -> Results:
    return [
        Item(block, scope),
        Section(block, Scope(None, (split_name(block.text, block, vocabulary)[0],), in_entity=True)),
    ]


def match_entity_detail(context: Context) -> Results:
    """Inside an entity, only a section of unresolved threads holds items. "Secrets" and "Hooks" are attributes."""
    block, scope = context.block, context.scope
    if not scope.in_entity:
        return None
    name = block.text if is_caption(block) else block.label
    is_subject = context.vocabulary.get_phrases("article").match_prefix(name) and not is_plural(name)
    if (
        block.shape != "row" and not is_subject and context.get_topic(name).kind == "promise"
    ):  # Not "The personal thread"
        if not is_caption(block) and context.vocabulary["promise_status"].find_first(name) == "open":
            return [Item(replace_text(block, block.value), scope.enter_section("promise", name))]
        if is_caption(block) and is_thread_section(context, name):
            return [Section(block, scope.enter_section("promise", name))]
    return [Section(block, scope)] if block.shape == "heading" else []


def find_speaker(context: Context) -> Item | None:
    """In free notes, a heading or a label that names a speaker of the story is also a character."""
    block, scope, siblings, file = context
    if file.role != "notes" or scope.kind not in (None, "fact", "style", "state") or scope.in_entity:
        return None
    if not (
        block.level
        or (block.bold_prefix and block.value != block.bold_prefix)
        or (block.shape == "item" and block.label)
    ):
        return None
    block = _put_name_first(block, file)
    name = file.get_name(block)
    if (
        NUMBERING.match(name)
        or file.story_names.rate_name(name) < Evidence.ATTESTED
        or _is_collective(block, "character", context)
    ):
        return None
    # A heading such as "Ada lights the lamp" starts with a speaker, but is not in the story.
    is_speaker = (file.story_names.is_speaker(name) or siblings.are_speakers) and file.story_names.count_phrase(name)
    # Nothing says what the rest of the block is, and it may be private, so only the name is remembered.
    named = replace(create_block("item", block.line, name), bold_prefix=name)
    return Item(named, Scope("character", scope.headings)) if is_speaker else None


def match_roster(context: Context) -> Results:
    """A sentence that enumerates names introduces each of them."""
    block, scope, siblings, file = context
    if scope.kind != "character" or block.shape != "paragraph" or block.children or siblings.has_entries:
        return None
    first_word = block.text.partition(" ")[0]
    is_determiner = file.vocabulary.get_phrases("article", "non_name", "filler", "adverb").match_exact(first_word)
    names = split_roster(block.text, starts_with_name=not is_determiner)
    return [Item(create_block("item", block.line, name), replace(scope, group_depth=0)) for name in names] or None


def match_place_heading(context: Context) -> Results:
    """Outside any known section, a name whose heading or first sentence has a place noun is a setting."""
    block, scope, _, file = context
    if scope.kind or block.shape != "heading" or "setting" not in file.kinds or file.role == "ledger":
        return None
    if not block.children or any(child.shape == "heading" for child in block.children):
        return None
    name, first = split_name(block.text, block, file.vocabulary)[0], block.children[0]
    sentence = split_sentences(first.text)[0] if first.shape == "paragraph" and not first.label else ""
    is_world_file = file.vocabulary.contains("world", f"{file.path} {file.document.children[-1].text}")
    nouns = [
        m for m in file.vocabulary.get_phrases("place").find_all(sentence[:80]) if "'" not in sentence[m.start : m.end]
    ]
    is_place = _ends_with(name, "place", context) or (nouns and count_words(name) <= 3)
    return [Item(block, replace(scope, kind="setting"))] if is_world_file and is_place else None


def _is_entity_group(block: Block, kind: str | None, context: Context) -> bool:
    names, vocabulary = context.file.names, context.vocabulary
    children = [normalize_pair_row(child, vocabulary) for child in block.children]
    if get_leading_id(block.text) or any(context.get_role(child.label) == "name" for child in (block, *children)):
        labels = [child.label for child in children if context.get_role(child.label) == "name"]
        return len(labels) > len(set(labels))
    has_pair_table = any(child is not original for child, original in zip(children, block.children, strict=True))
    if has_pair_table or not (is_caption(block) or count_words(block.text) <= 3):
        return False
    subheadings = [child for child in children if child.shape == "heading"]
    if kind == "character" and (is_group := _compare_story_names(block, subheadings or children, context)) is not None:
        return is_group
    if not (rating := names.rate_block(block)):
        return True
    if subheadings and sum(is_attribute(child.text, vocabulary) for child in subheadings) * 5 >= len(subheadings):
        return False
    nested = [heading for child in subheadings for heading in child.children if heading.level]
    if sum(
        names.is_used_as_name(split_name(h.text, h, vocabulary)[0]) and not names.is_field(h) for h in nested
    ) * 2 > max(len(nested), 4):
        return True
    if sum(
        names.rate_block(h) >= NameRating.COMMON and any(map(names.is_field, h.children)) for h in subheadings
    ) * 2 > max(len(subheadings), 2):
        return True
    if has_fields(block, vocabulary):
        return False
    if _is_collective(block, kind, context) or any(
        child.shape == "row" and _has_name_column(child, context) for child in children
    ):
        return True
    members = [child for child in subheadings or children if not names.is_field(child)]
    ratings = [names.rate_block(member) for member in members if subheadings or has_entry_marker(member)]
    threshold = min(rating, NameRating.COMMON) if subheadings else min(rating + 1, NameRating.PROPER)
    entry_count = len(subheadings) or sum(c.shape != "paragraph" or has_entry_marker(c) for c in children)
    if (count := sum(member >= threshold for member in ratings)) * 2 > (
        entry_count if count > 1 else len(subheadings or children)
    ):
        return True
    # "Relationship policy" has no fields, no article and no proper noun.
    name = split_name(block.text, block, vocabulary)[0]
    is_phrase = rating == NameRating.PHRASE and " " in name and not name.istitle() and not name.isupper()
    return kind == "character" and is_phrase and len(members) == len(children)


def _compare_story_names(block: Block, children: list[Block], context: Context) -> bool | None:
    """Return True if the story has the names of `children` and not that of `block`, False for the reverse, or None."""
    story, vocabulary = context.file.story_names, context.vocabulary
    members = [c for c in children if c.level or has_entry_marker(c) or (c.shape == "item" and count_words(c.text) < 3)]
    members = [member for member in members if not context.file.names.is_field(member)][:20]
    if block.shape != "heading" or not story.is_sufficient or (not members and has_fields(block, vocabulary)):
        return None
    name, *names = (context.file.get_name(member) for member in (block, *members))
    # A narrator's name may be absent from the story, so a file's own title needs only the file's use of it.
    is_title = context.block.shape == "document" and " " not in name and context.file.names.is_used_as_name(name)
    is_person = (is_title or story.rate_name(name) == Evidence.ATTESTED) and not _is_collective(
        block, "character", context
    )
    if CJK.search(name):
        # Without letter case, a label resembles a name. Most Chinese names have three characters.
        count = sum(len(member) == 3 or story.rate_name(member) == Evidence.ATTESTED for member in names)
        return False if is_person and len(names) > 1 and count * 3 <= len(names) else None
    count = sum(story.rate_name(member) == Evidence.ATTESTED for member in names)
    has_members = count > 1 and count * 2 >= len(names)
    if is_person:
        has_entries = any(
            c.shape == "row" or (c.level and has_fields(c, vocabulary)) for c in [*members, *children[:1]]
        )
        return None if has_members or has_entries else False
    has_cast_section = any(
        c.level and is_plural(c.text) and context.file.get_exact_kind(c.text) == "character" for c in children
    )
    return True if (has_members and not has_fields(block, vocabulary)) or has_cast_section else None


def _has_name_column(row: Block, context: Context) -> bool:
    return bool(context.file.get_exact_kind(row.children[0].label)) or any(
        context.get_role(c.label) == "name" for c in row.children[:2]
    )


def _is_collective(block: Block, kind: str | None, context: Context) -> bool:
    """Return whether a heading among characters names several people, an institution or a place."""
    name = split_name(block.text, block, context.vocabulary)[0]
    is_place_or_plural = _ends_with(name, "place", context) or re.search(r"(?i)[^sui']s$", name)
    return kind == "character" and bool(
        _INSTITUTION.match(name)
        or _ends_with(name, "collective", context)
        or (is_place_or_plural and re.match(r"(?i)the |\w+'s ", name))
    )


def _ends_with(text: str, phrase_list: str, context: Context) -> bool:
    matches = context.vocabulary.get_phrases(phrase_list).find_all(text)
    return bool(matches) and matches[-1].end == tokenize(text)[-1].end()


def has_valid_name(entry: Entry, scope: Scope, file: RecordFile) -> bool:
    """Return False for an entity entry that starts with no name. The less marked it is, the more the name must show."""
    if scope.kind not in ENTITY_KINDS:
        return True
    if not (content := extract_content(entry, file.vocabulary, scope.kind)):
        return False
    block = entry.block
    name = split_name(content.head, block, file.vocabulary)[0]
    if scope.kind == "character" and _INSTITUTION.match(name):
        return False
    rating = file.names.rate_name(name)
    if block.shape in ("heading", "row") or (
        has_entry_marker(block) and (scope.kind != "character" or not scope.group_depth)
    ):
        return rating >= NameRating.PHRASE
    # "People" in the notes on a place is more often a description than a list of names.
    is_incidental = file.role == "notes" and scope.kind == "character" != file.default_kind
    if scope.is_stated and not scope.group_depth and block.shape != "paragraph" and not is_incidental:
        return rating >= NameRating.PHRASE
    return rating >= (NameRating.COMMON if has_entry_marker(block) or block.shape == "item" else NameRating.PROPER)
