"""Builds facts, each with its latest value."""

import re

from steward.model.memory import Fact
from steward.model.words import normalize_text
from steward.workspace.entries import Entry
from steward.workspace.registry import ItemRegistry
from steward.workspace.text import (
    PARENTHETICAL,
    SEPARATORS,
    is_editorial_note,
    is_placeholder,
    split_sentences,
    strip_parentheticals,
    strip_references,
)
from steward.workspace.vocabulary import Vocabulary, get_stems

_ARROW = re.compile(r" ?(?:→|⇒|⟶|-+>|=>) ?")


def build_facts(registry: ItemRegistry) -> list[Fact]:
    facts: list[Fact] = []
    by_id: dict[str | None, Fact] = {}
    by_text: dict[str, Fact] = {}
    for kind in ("fact", "change"):
        for entry in registry.get_entries(kind):
            text, previous = _parse_values(entry, registry, kind)
            if not text or (kind == "fact" and _is_retired(entry, registry)):
                continue
            is_change = kind == "change" or bool(previous)
            key = normalize_text(text)
            fact = by_text.get(key) or (by_text.get(normalize_text(previous)) if previous else None)
            if fact := fact or (by_id.get(entry.id) if is_change and entry.id else None):
                registry.add_mention(fact, entry)
                if is_change and key not in normalize_text(fact.text):
                    fact.text, fact.previous = text, fact.text
            else:
                facts.append(fact := registry.add_item("fact", Fact(text=text), entry))
            if is_change:
                fact.changed, fact.previous = True, previous or fact.previous
            by_text[key] = by_id[entry.id] = fact
    return facts


def _parse_values(entry: Entry, registry: ItemRegistry, kind: str) -> tuple[str, str | None]:
    """Return the current value of a fact, and its previous value."""
    vocabulary, content = registry.vocabulary, registry.get_content(entry, "fact", "change")
    text, old, new = str(content or ""), entry.get_value("old") or None, entry.get_value("new")
    subject = " ".join(
        f.value
        for f in entry.fields
        if f.role == "subject" or vocabulary["sections"].match_exact(f.label) in ("character", "setting")
    )
    if new and not is_placeholder(new, vocabulary):
        if content and not old and len(text.split()) > 3:
            return new, text
        is_sentence = len(new.split()) > 3 and new[0].isupper() and (text[:1].islower() or not entry.text)
        subject = "" if is_sentence else content.head if content else subject
        return _prefix_subject(subject, new), old and _prefix_subject(subject, old)
    # In free notes an arrow is usually a sequence or a consequence.
    is_free_note = registry.workspace.roles[entry.file] == "notes" or entry.rule == "implicit-fact"
    sides = _ARROW.split(text) if kind == "change" or not is_free_note else []
    if struck := next(
        (b for b in (entry.block, *entry.block.children) if b.struck_text and b.struck_text in text), None
    ):
        old, text = _parse_struck_change(text, struck.struck_text, vocabulary)
    elif len(sides) > 1 and get_stems(sides[0]) and get_stems(sides[-1]):
        old, text = sides[-2], _complete_value(sides[0], sides[-1])
    for aside in PARENTHETICAL.finditer(text):
        if past := vocabulary.get_phrases("past").match_prefix(aside[1]):
            old, text = aside[1][past.end :].strip(SEPARATORS), text.replace(aside[0], "")
    text = strip_references(text, vocabulary)
    has_subject = not (subject and text) or normalize_text(subject) in normalize_text(text)
    return text if has_subject else _prefix_subject(subject, text), old


def _prefix_subject(subject: str, value: str) -> str:
    return f"{subject.rstrip(SEPARATORS)}: {value}" if subject else value


def _parse_struck_change(text: str, struck_text: str, vocabulary: Vocabulary) -> tuple[str, str]:
    """Return the old and new values of `text`. The new value is empty if the whole fact is struck out."""
    before, _, after = text.partition(struck_text)
    after = after.lstrip(SEPARATORS + ">")
    is_reference = is_editorial_note(after, vocabulary) or vocabulary.get_phrases("superseded").match_prefix(after)
    if not get_stems(before) and (is_reference or not get_stems(strip_parentheticals(after))):
        return struck_text, ""
    return before + struck_text, before + after


def _complete_value(old: str, new: str) -> str:
    """Return `new` with the leading words of `old`: "She is 19" and "21" give "She is 21"."""
    subject, colon, _ = old.partition(": ")
    if colon:
        return f"{subject}: {new}"
    word_count = len(split_sentences(strip_parentheticals(new))[0].split())
    return new if new[0].isupper() and word_count > 2 else " ".join([*old.split()[:-word_count], new])


def _is_retired(entry: Entry, registry: ItemRegistry) -> bool:
    marks = " ".join([strip_parentheticals(entry.get_value("status")), *entry.tags, *entry.headings[-1:]])
    if is_retired := registry.vocabulary.is_affirmed("superseded", marks) and not entry.get_value("new", "old"):
        message = "This fact is marked as superseded, so it is not remembered."
        registry.workspace.report_finding("note", "retired-fact", entry.file, entry.line, message, entry.all_text)
    return is_retired
