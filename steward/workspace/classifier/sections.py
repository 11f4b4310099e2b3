"""Rules that open a section or ignore a block."""

import re
from dataclasses import replace

from steward.workspace.blocks import Block
from steward.workspace.classifier.context import SKIPPED, Context, Item, Notice, Results, Scope, Section
from steward.workspace.classifier.statements import is_single_entry, replace_text, split_inline_list
from steward.workspace.entries import is_caption
from steward.workspace.normalizer import has_entry_marker, has_fields
from steward.workspace.text import ANY_ID, CJK, TITLE_SEPARATOR, count_words, get_leading_id, strip_parentheticals
from steward.workspace.topics import ENTITY_KINDS, NAMED, NUMBERING, is_log_heading, is_plural

# The kinds that an outline gives from a section of their own. Under a chapter, they describe that chapter.
_OUTLINE_KINDS = ("character", "setting", "promise", "theme")
_ADDRESSED_QUESTIONS = re.compile(r"Questions for [A-Z]")
_FIELD_KINDS = ("rule", "fact", "setting", "character")


def match_document(context: Context) -> Results:
    return [Section(context.block, context.scope)] if context.block.shape == "document" else None


def match_title(context: Context) -> Results:
    """A title sets the kind of a file whose name does not. A file can have several titles."""
    block, scope, _, file = context
    if block.level != 1:
        return None
    parts = [part for part in TITLE_SEPARATOR.split(block.text) if part.strip().lower() != "story setting"]
    subjects = (re.split(r" (?:for|of|pour|para) (?=[A-Z])", part)[0] for part in parts)
    kind = next(filter(None, map(file.get_exact_kind, subjects)), None)
    if not file.title:
        is_title = (
            kind == scope.kind and (len(parts) > 1 or block.line == 1) and any(child.level for child in block.children)
        )
        return [Section(block, scope)] if is_title else None
    is_override = file.role == "notes" and scope.kind in ("fact", SKIPPED)
    return [Section(block, Scope(kind) if kind and (is_override or not scope.kind) else scope)]


def match_dramatica_label(context: Context) -> Results:
    """A label such as "Story outcome" or "Signpost 1" states a Dramatica choice in any section."""
    block, scope, _, file = context
    is_choice = "dramatica" in file.kinds and block.value and file.vocabulary.contains("dramatica_label", block.label)
    return [Item(block, replace(scope, kind="dramatica", is_stated=True))] if is_choice and not block.level else None


def match_skipped_block(context: Context) -> Results:
    """In a skipped section, only a subheading can open a section again."""
    return [] if context.scope.kind == SKIPPED and context.block.shape != "heading" else None


def match_code_block(context: Context) -> Results:
    block = context.block
    return [Notice("unrecognised", block, context.scope.headings)] if block.shape == "code" else None


def match_preamble(context: Context) -> Results:
    """An italic or quoted line beside entries is a preamble or a footer."""
    block = context.block
    is_remark = block.is_aside and block.shape == "paragraph" and not get_leading_id(block.text)
    is_outer = not context.scope.headings or not block.label or context.file.role == "notes"
    return [] if is_remark and is_outer and context.siblings.has_entries else None


def match_front_matter(context: Context) -> Results:
    """Metadata: front matter, and the text between the title and the first section."""
    block, scope, siblings, file = context
    if block.in_front_matter:
        return []
    if scope.headings or not siblings.has_subheadings or get_leading_id(block.text) or block.text.startswith("["):
        return None
    is_label = block.shape == "item" and block.label and file.role == "notes" and not block.children
    return [] if is_label or (block.shape == "paragraph" and (not block.children or file.role == "notes")) else None


def match_labelled_entry(context: Context) -> Results:
    """A line such as "Promise paid: the key" holds its own entry, or a list of entries."""
    block = context.block
    name = block.label or block.bold_prefix
    value = block.value if block.label else block.text[len(name) :].lstrip(" .—–-")
    if not name or not value or not context.get_topic(name).exact:
        return None
    if not (scope := _find_section(context)) or scope.kind == SKIPPED:
        return None
    text = f"{stated_id[0]}: {value}" if (stated_id := ANY_ID.search(name)) else value
    unstruck_text = block.unstruck_text.removeprefix(block.text[: -len(value)]) if block.struck_text else text
    text_block = replace(replace_text(block, text), unstruck_text=unstruck_text)
    is_numbered = re.search(r"\d|\b[A-Z]$", name)
    if block.children and (is_plural(name) or not (is_numbered or is_single_entry(text_block, scope.kind, context))):
        return None
    if context.is_in_log and scope.kind in ENTITY_KINDS and not context.vocabulary["promise_status"].find_all(name):
        return []  # "Setting: the pier" describes that chapter, and "New setting: the pier" introduces one.
    scope = replace(scope, headings=(*scope.headings[:-1], name))
    return [Item(part, scope) for part in split_inline_list(text_block, scope.kind, is_plural(name))]


def match_section(context: Context) -> Results:
    """A heading, a caption or a label that names a kind opens a section of that kind."""
    if not (scope := _find_section(context)):
        return None
    name = scope.headings[-1]
    kind, exact = context.get_topic(name)
    if (
        kind == "promise"
        and not exact
        and not CJK.search(name)
        and context.block.shape == "heading"
        and not context.file.has_status_table
    ):
        term = context.vocabulary["sections"].find_all(name)[-1]
        if name[term.start : term.end].lower() in ("thread", "subplot", "mystery", "secret", "question"):
            return [Item(context.block, scope)]  # "The West Kingdom thread" is one promise.
    is_legend = kind in ("legend", "procedure")
    return [] if is_legend and scope.kind == SKIPPED else [Section(context.block, scope)]


def match_off_pattern_block(context: Context) -> Results:
    """Outside a stated section, plain bullets are not entries if the file's entries have ids, labels or a table."""
    block, scope, siblings, file = context
    if scope.is_stated or not scope.kind:
        return None
    if scope.kind == "promise" and file.has_status_table:
        has_status = block.checked is not None or file.vocabulary["promise_status"].find_all(" ".join(scope.headings))
        return (
            None
            if has_status or has_fields(block, file.vocabulary)
            else [Section(block, scope.enter_group(block.text))]
        )
    if scope.kind == "promise" and siblings.has_open_section and not scope.headings:
        bullets = block.children if block.level else [block]
        if all(b.text.endswith(".") and b.checked is None and not has_entry_marker(b) for b in bullets):
            is_status_heading = bool(block.level and file.vocabulary["promise_status"].find_all(block.text))
            return None if is_status_heading else [Notice("unrecognised", block, scope.headings)]
    if block.shape != "heading" or scope.kind not in NAMED or scope.headings or get_leading_id(block.text):
        return None
    is_plain = all(
        c.shape == "item" and c.checked is None and not (c.children or has_entry_marker(c)) for c in block.children
    )
    return (
        [Section(block, Scope(None, (block.text,)))]
        if is_plain and siblings.has_pattern and not file.get_exact_kind(block.label)
        else None
    )


def _find_section(context: Context) -> Scope | None:
    """Return the scope that the block's own words open, if they name a kind."""
    block, scope, _, file = context
    is_heading = block.shape == "heading" or bool(block.children and not (block.label and block.value))
    name = block.text if is_heading else block.label or ("" if scope.kind else block.bold_prefix)
    if not name or (scope.kind and get_leading_id(name)):
        return None
    if scope.kind == "source" and block.shape == "heading" and _is_research_note(block, context):
        return scope.enter_section(SKIPPED, name)
    if re.search(r"(?i)\d\W+the ", name[:40]) and is_log_heading(name, file.vocabulary):
        return None  # "Chapter 3: The Secret"
    kind, exact = context.get_topic(name)
    if kind == "promise" and _ADDRESSED_QUESTIONS.match(name):
        exact = True
    if not exact and (by_label := context.get_topic(block.label)).exact and by_label.kind:
        kind, exact = by_label
    if is_heading and not scope.kind and _is_status_heading(context, name):
        kind, exact = "promise", True
    if not kind or not (exact or (is_heading and _accepts_inexact(context, name, kind))):
        return None
    if _is_subgroup(context, name, kind) or (kind == "promise" and not is_thread_section(context, name)):
        return None
    is_field = kind not in file.kinds or context.get_role(name) not in (None, "question")
    if not is_heading and kind != "legend":
        if ".md" in name or (scope.kind and (is_field or scope.kind in ("style", "dramatica"))):
            return None
        if (
            file.role == "notes"
            and not file.is_ledger
            and kind in _FIELD_KINDS
            and not is_plural(name)
            and context.siblings.has_labels
        ):
            return None  # In free notes, "Rule:" among other labels is a field of what they describe.
    if (
        file.role == "outline"
        and kind in _OUTLINE_KINDS
        and exact
        and block.level
        and not (context.is_in_log or file.is_chapter_plan)
    ):
        return scope.enter_section(kind, name)
    if kind in ("premise", "style") and context.is_in_log:
        kind = SKIPPED  # It describes one chapter, and not the story.
    elif kind == "rule" and file.default_kind == "promise":
        kind = SKIPPED  # These are the rules for keeping the file.
    return replace(scope.enter_section(file.kinds.get(kind, SKIPPED), name), group_depth=int(not exact))


def _accepts_inexact(context: Context, name: str, kind: str) -> bool:
    """Return whether a heading that has other words beside a kind opens a section, and is not an entry's title."""
    block, scope, _, file = context
    is_definite = file.vocabulary.get_phrases("article").match_prefix(name)
    if kind == "dramatica":
        return bool(re.search("(?i)dramatica|storyform|throughline", name))
    if kind == "procedure" or name.lower().endswith(("legend", "template")):  # "Thread etiquette", not "The Policy"
        return is_caption(block) and not (block.label or is_definite)
    if is_log_heading(name, file.vocabulary) or get_leading_id(name) or has_fields(block, file.vocabulary):
        return False
    prefix = file.vocabulary["sections"].match_prefix(name)
    if prefix and prefix.meaning == kind == "remark":  # "Notes on pacing"
        return True
    if scope.kind in (None, SKIPPED):
        return is_caption(block) or count_words(name) <= 4
    if block.shape != "heading" or (scope.is_stated and kind != scope.kind and is_definite):
        return False
    if kind == "legend":  # "Type key", but not "The belfry key".
        return not (scope.is_stated or is_definite) and count_words(name) <= 3
    if not scope.is_stated and not is_single_entry(block, scope.kind, context):
        return True
    return any(child.shape != "paragraph" for child in block.children) and bool(prefix or scope.kind not in NAMED)


def _is_subgroup(context: Context, name: str, kind: str) -> bool:
    """Return whether a heading that names `kind` only groups the entries of the current section."""
    block, scope, _, file = context
    if scope.kind in ("source", "boundary") and file.default_kind == scope.kind and kind not in file.kinds:
        # A restriction must not be skipped because its heading is "Handling policy", "People" or "Tone".
        return kind in ("procedure", "rule", "style", "theme", "event", *ENTITY_KINDS)
    if {scope.kind, kind} in ({"dramatica", "character"}, {"dramatica", "state"}) and scope.is_stated:
        return block.level != 2
    if scope.kind == "style" and kind in ("rule", "character", "theme", "setting", "fact", "premise"):
        return True  # "Rules" in a style guide are rules of style.
    if scope.kind == "promise" and kind in (*ENTITY_KINDS, "rule", "theme", "state", "premise", "event"):
        # In `open-threads.md`, "Characters" is a category of threads, but "Rules" is about keeping the file.
        is_thread_file = len(file.vocabulary["sections"].find_all(file.path_parts[0])) == 1 and file.is_ledger
        return scope.is_stated or (is_thread_file and (kind != "rule" or file.vocabulary.contains("world", name)))
    if not scope.is_stated or scope.kind == SKIPPED:
        return False
    if scope.kind == "fact" and kind in ENTITY_KINDS:  # Unless its bullets introduce entities by name.
        return all(
            not (c.children or c.bold_prefix or re.search(r"\w{2}(?<!\d)(?::| [—–]) ", c.text)) for c in block.children
        )
    is_auxiliary = kind in (SKIPPED, "event", "style", "premise", "object") and kind != scope.kind
    return is_auxiliary and (scope.kind not in NAMED or bool(file.vocabulary["setting_kinds"].match_exact(name)))


def _is_status_heading(context: Context, name: str) -> bool:
    """Return whether `name` is only a status of promises, with any addressee: "Paid off", "Open items for Ada"."""
    subject = re.split(r",? (?:for|in|and|pour|para|für) ", NUMBERING.sub("", name))[0]
    status = context.vocabulary["promise_status"].match_prefix(subject)
    is_candidate = (
        status
        and count_words(subject) <= 3
        and (subject == NUMBERING.sub("", name) or subject.lower().startswith("open"))
    )
    return bool(is_candidate) and context.get_topic(subject) == (None, True)


def is_thread_section(context: Context, name: str) -> bool:
    """Return whether a word such as "Seeds", "Hooks" or "Payoffs" means promises, and has not its ordinary meaning."""
    block, scope, _, file = context
    statuses = {match.meaning for match in file.vocabulary["promise_status"].find_all(name)}
    is_prose = all(child.shape == "paragraph" and not has_entry_marker(child) for child in block.children)
    is_exact = context.get_topic(name).exact
    if file.is_ledger or scope.kind == "promise":
        # Beside the table of threads, such a section is a remark on keeping the table.
        return bool(statuses) or not (file.role == "notes" and file.has_status_table) or (is_exact and not is_prose)
    if _ADDRESSED_QUESTIONS.match(name):
        return True
    if not file.vocabulary.contains("unresolved", name):
        return file.role == "bible" and is_exact and not is_prose and not scope.in_entity
    if "open" in statuses:
        return True
    if re.search(r"(?i)\bmystery\b", name):
        return False  # In the singular it is as often the genre, as in "Mystery elements".
    if not block.level:
        return True
    words = NUMBERING.sub("", strip_parentheticals(name)).lower().split() or [name]
    if words[1:] and words[-1] == "promise":
        return False  # "The promise" or "The series promise" is a premise.
    is_one_thread = words[-1] in ("thread", "subplot") and words[:-1] not in ([], ["the"])
    is_headword = any(is_plural(word) and context.get_topic(word).kind == "promise" for word in (words[0], words[-1]))
    is_headword = is_headword and not file.vocabulary.get_phrases("non_name").match_prefix(words[0])
    is_list = not is_prose and (is_exact or is_headword or bool(CJK.search(name)))
    return (is_list or is_one_thread) and file.story_names.is_mentioned_in(block.all_text[:4000])


def _is_research_note(heading: Block, context: Context) -> bool:
    """Return whether `heading` lists gaps, or is prose on method that names no file and no authority."""
    vocabulary = context.vocabulary
    return bool(vocabulary.get_phrases("lacking").match_exact(heading.text)) or (
        bool(vocabulary.get_phrases("research").match_exact(heading.text))
        and all(child.shape == "paragraph" and not has_entry_marker(child) for child in heading.children)
        and not (vocabulary["authority"].find_all(heading.all_text) or heading.all_links)
        and not re.search(r"\w[/\\.]\w", heading.all_text)
    )
