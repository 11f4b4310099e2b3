"""Rules that tell an entry from a group of entries, and that find the kind of a row or a tagged line."""

import re
from dataclasses import replace

from steward.workspace.blocks import Block, create_block
from steward.workspace.classifier.context import SKIPPED, Context, Item, Notice, Results, Scope, Section
from steward.workspace.classifier.profiles import PROFILES, RecordFile
from steward.workspace.entries import create_entry, is_caption, normalize_pair_row
from steward.workspace.normalizer import OPENING_ROLES, has_entry_marker, has_fields, is_attribute
from steward.workspace.text import count_words, get_leading_id, is_editorial_note, is_placeholder, strip_parentheticals
from steward.workspace.topics import ENTITY_KINDS, NAMED, get_topic, is_log_heading, is_plural

_KIND_BY_ID_PREFIX = {"F": "fact", "P": "promise", "Q": "promise", "T": "promise", "X": "contradiction", "R": "rule"}
_INLINE_LIST_KINDS = {"theme", *ENTITY_KINDS}
_PROSE_KINDS = {"style", "premise"}


def match_log_row(context: Context) -> Results:
    """A log table has one row for each chapter and one column for each kind."""
    block, scope = context.block, context.scope
    if block.shape != "row" or _has_fixed_kind(context):
        return None
    cells = [(cell, kind) for cell, kind in _get_kind_columns(context) if kind not in NAMED]
    position = f"{block.children[0].label} {block.children[0].value}"
    if len({kind for _, kind in cells}) < 2 or (scope.kind and not all(is_plural(cell.label) for cell, _ in cells)):
        return None
    scope = scope.enter_group(position)
    return [
        Item(part, scope.enter_section(kind, cell.label))
        for cell, kind in cells
        for part in split_inline_list(replace_text(cell, cell.value), kind, is_plural(cell.label))
    ]


def match_row(context: Context) -> Results:
    """A row is one entry. Its kind comes from its section, a type column, the file, or a column's name."""
    block, scope, _, file = context
    if block.shape != "row":
        return None
    if _has_fixed_kind(context):
        return [Item(block, scope)]
    types = [cell.value for cell in block.children if context.get_role(cell.label) in ("type", "category")]
    subjects = [cell for cell in block.children if context.get_role(cell.label) != "id"][:1]
    columns = sorted(_get_kind_columns(context), key=lambda column: column[1] in NAMED)
    kinds: list[str | None]
    if file.role == "notes":  # Notes hold many other tables, so only the first column names a kind.
        kinds = [*(kind for cell, kind in columns if cell in subjects)]
        has_subject = any(context.get_role(cell.label) in ("name", "text", "id") for cell in block.children)
        is_other_table = scope.kind in ("fact", "rule") and not has_subject
        kinds.append(None if is_other_table else scope.kind)
    else:
        kinds = [scope.kind, *(k for cell, k in columns if k not in ENTITY_KINDS or cell in block.children[:2])]
    kind = next(filter(None, [*map(file.get_exact_kind, types), *kinds]), None)
    return _create_item(block, replace(scope, kind=kind, headings=(*scope.headings, *types)), context)


def _has_fixed_kind(context: Context) -> bool:
    scope = context.scope
    return scope.is_stated or scope.kind in ("event", "style", PROFILES[context.file.role].default_kind or SKIPPED)


def _get_kind_columns(context: Context) -> list[tuple[Block, str]]:
    cells = [
        (cell, context.file.get_exact_kind(cell.label), context.get_role(cell.label)) for cell in context.block.children
    ]
    return [(cell, kind) for cell, kind, role in cells if kind and (kind in NAMED or role in (None, "question"))]


def match_opposition(context: Context) -> Results:
    """In a bible, a title such as "Duty vs. love" is a theme. Two names are a conflict of characters."""
    block, scope, _, file = context
    is_candidate = (
        scope.kind in (None, "premise") and file.role != "ledger" and "theme" in file.kinds and block.shape == "item"
    )
    sides = re.split(r"(?i) (?:vs\.?|versus) ", block.bold_prefix.rstrip(":")) if is_candidate else []
    is_theme = len(sides) == 2 and not any(map(file.names.is_used_as_name, sides))
    return [Item(block, replace(scope, kind="theme"))] if is_theme else None


def match_implicit_fact(context: Context) -> Results:
    """In a continuity file, a statement is a fact if it is under a chapter, or if no section lists facts."""
    block, scope, _, file = context
    if (
        scope.kind
        or block.shape != "item"
        or not scope.headings
        or not file.vocabulary.contains("continuity", file.path_parts[0])
    ):
        return None
    is_statement = count_words(block.text) >= (3 if block.label or block.text.endswith((".", "。")) else 6)
    if "fact" not in file.kinds or block.checked is not None or "?" in block.text or not is_statement:
        return None
    is_logged = is_log_heading(scope.headings[-1], file.vocabulary)
    is_fact = (is_logged or not file.has_fact_section) and not _infer_kind(block, file)
    return [Item(block, replace(scope, kind="fact"))] if is_fact else None


def match_group(context: Context) -> Results:
    """A block whose children are the entries passes its scope on to them."""
    block, scope = context.block, context.scope
    if scope.kind and scope.kind != SKIPPED:
        is_group = block.children and not is_single_entry(block, scope.kind, context)
    else:
        is_tagged = not scope.kind and is_single_entry(block, None, context) and _infer_kind(block, context.file)
        is_group = block.children and not is_tagged
    return [Section(block, scope.enter_group(block.text))] if is_group else None


def match_commentary(context: Context) -> Results:
    """A plain paragraph beside marked entries is a remark about them."""
    block, scope, siblings, file = context
    if block.shape != "paragraph" or not siblings.has_entries or has_entry_marker(block):
        return None
    if scope.is_stated and scope.kind in _PROSE_KINDS:
        return None
    return (
        [Notice("remark", block, scope.headings)] if scope.is_stated and not is_noise(Item(block, scope), file) else []
    )


def match_entry(context: Context) -> Results:
    """Any other block is an entry of the current kind, or of the kind that its tag, id or status implies."""
    return [
        result
        for part in split_inline_list(context.block, context.scope.kind, has_plural_label=False)
        for result in _create_item(part, context.scope, context) or ()
    ]


def _create_item(block: Block, scope: Scope, context: Context) -> Results:
    item = Item(block, replace(scope, kind=scope.kind or _infer_kind(block, context.file)))
    if item.scope.kind:
        return [item]
    is_metadata = not scope.headings and block.shape != "row" and (block.label or block.shape == "paragraph")
    return [] if is_metadata or is_noise(item, context.file) else [Notice("unrecognised", block, scope.headings)]


def _infer_kind(block: Block, file: RecordFile) -> str | None:
    """Return the kind of an entry outside any known section, from its tag, id or status."""
    if file.role != "ledger" and not re.search(r"(?i)[\[(#【]|type|kind|categor", block.all_text[:300]):
        return None
    entry, vocabulary = create_entry(block, file.path, file.vocabulary), file.vocabulary
    if kind := next(filter(None, map(file.get_exact_kind, [*entry.tags, entry.get_value("type", "category")])), None):
        return kind
    if any(vocabulary["sections"].match_exact(tag) in (SKIPPED, "remark") for tag in entry.tags):
        return SKIPPED
    if file.role != "ledger":
        return None
    prefix = re.sub(r"[-_.]?\d.*", "", entry.id or "")
    if kind := _KIND_BY_ID_PREFIX.get(prefix) or file.get_exact_kind(prefix):
        return kind
    if entry.get_fields("old") and entry.get_fields("new"):
        return "change"
    has_status = vocabulary["promise_status"].find_first(" ".join([entry.get_value("status"), *entry.tags]))
    return "promise" if (has_status and (entry.text or block.shape == "row")) or entry.get_fields("payoff") else None


def is_noise(item: Item, file: RecordFile) -> bool:
    """Return whether an entry is a placeholder, a cross-reference, an empty heading or file metadata."""
    (block, scope), vocabulary = item, file.vocabulary
    if (
        scope.kind == SKIPPED
        or is_editorial_note(block.text, vocabulary)
        or (scope.kind == "promise" and block.text.startswith("e.g. "))
    ):
        return True
    if not scope.is_stated and not scope.headings and vocabulary["about"].match_exact(block.label):
        return True
    if block.children:
        # A heading whose only text is "No family trees defined yet" is part of a template.
        texts = [child.all_text for child in block.children[:2]]
        return bool(block.level) and len(texts) == 1 and " yet" in texts[0] and is_placeholder(texts[0], vocabulary)
    if block.shape == "heading":
        is_title = not is_log_heading(block.text, vocabulary) and not get_topic(block.text, vocabulary).exact
        return not (is_title and scope.is_stated) or is_placeholder(block.text, vocabulary)
    is_metadata = vocabulary.get_phrases("upkeep").match_exact(block.label) or re.fullmatch(
        r"\[[^\[\]]{9,}\]", block.value
    )
    return bool(is_metadata) or block.text.endswith(":") or is_placeholder(block.text, vocabulary, scope.kind)


def is_single_entry(block: Block, kind: str | None, context: Context) -> bool:
    """Return whether `block` with its children is one entry of `kind`, and not a group of entries."""
    vocabulary, word_count = context.vocabulary, count_words(block.text)
    children = [normalize_pair_row(child, vocabulary) for child in block.children]
    if get_leading_id(block.text) or not block.text or block.checked is not None:
        return kind not in ("rule", "style") or all(child.shape != "heading" for child in children)
    if any(get_leading_id(child.text) for child in children[:3]):
        return False
    if is_log_heading(block.text, vocabulary) and is_caption(block):
        # "Issue 2: The dates" over exactly one set of fields is the title of a contradiction.
        roles = [context.get_role(child.label) for child in children]
        return kind == "contradiction" and block.value != block.text and all(roles) and len(set(roles)) == len(roles)
    if kind in _PROSE_KINDS and is_caption(block):
        return False
    if has_fields(block, vocabulary) or context.get_role(block.label) in OPENING_ROLES:
        return True
    if not kind or context.get_topic(block.text).exact:
        return False
    if not is_caption(block) and (block.label or word_count > 3 or kind not in NAMED):
        return kind in NAMED or word_count > 3 or not children
    if (block.text.endswith(":") and not block.bold_prefix) or any(child.shape == "row" for child in children):
        return False
    if subheadings := [child for child in children if child.shape == "heading"]:
        return kind in NAMED and any(is_attribute(child.text, vocabulary) for child in subheadings)
    if kind in NAMED:
        labels = filter(None, (child.label or child.bold_prefix for child in children))
        return kind == "state" or sum(not is_attribute(label, vocabulary) for label in labels) * 2 <= len(children)
    if block.text.endswith((".", "?", "？")) or (kind == "promise" and _has_thread_details(block, context)):
        return True
    if kind in ("theme", "contradiction") and not any(child.bold_prefix for child in children):
        return True
    is_prose = all(child.shape == "paragraph" and not has_entry_marker(child) for child in children)
    return is_prose and (len(children) <= 1 or kind not in ("fact", "rule", "event"))


def _has_thread_details(block: Block, context: Context) -> bool:
    """Return whether the bullets under a heading describe one thread, and are not threads themselves."""
    children = block.children
    if all(is_log_heading(child.text, context.vocabulary) for child in children):
        return True
    if sum(map(context.file.names.is_field, children)) * 2 > len(children):
        return True
    is_plain = not any(c.checked is not None or c.text.endswith(("?", "？")) or has_entry_marker(c) for c in children)
    return is_plain and count_words(strip_parentheticals(block.text)) > 2


def replace_text(block: Block, text: str) -> Block:
    split = create_block(block.shape, block.line, text)
    return replace(block, text=text, label=split.label, value=split.value, bold_prefix="", unstruck_text=text)


def split_inline_list(block: Block, kind: str | None, has_plural_label: bool) -> list[Block]:
    """Split a line that lists several entries. `has_plural_label` is True after a label such as "Themes:"."""
    is_listable = kind in _INLINE_LIST_KINDS
    if block.children or kind in _PROSE_KINDS:
        return [block]
    if not has_plural_label and not (is_listable and block.shape == "paragraph" and not block.label):
        return [block]
    parts = re.split(r"; +(?![^()]*\))| [·•|] |；", block.text)
    if len(parts) == 1 and is_listable:
        parts = re.split(r", +(?![^()]*\))|、", block.text)
        parts = parts if has_plural_label or len(parts) > 2 else []
    is_prose = (not has_plural_label or "," in block.text) and any(
        count_words(strip_parentheticals(p)) > 6 for p in parts
    )
    return [block] if len(parts) < 2 or (is_listable and is_prose) else [replace_text(block, part) for part in parts]
