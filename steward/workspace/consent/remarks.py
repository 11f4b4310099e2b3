"""Finds the remarks in a source ledger that limit disclosure without stating an authority.

A remark also judges a source's reliability and summarizes it. So, unlike in a constraint, a negation or a condition
counts only in a clause about permission, a person's wish, or disclosure.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator

from steward.model.memory import Source
from steward.workspace.blocks import Block
from steward.workspace.consent.answers import classify_answer
from steward.workspace.consent.authority import (
    PATH_OR_URL,
    get_source_field_role,
    is_protected,
    parse_prose,
    strip_denials,
)
from steward.workspace.consent.details import QUOTATION
from steward.workspace.consent.labels import strip_label_names
from steward.workspace.consent.restrictions import find_prohibition, has_restriction, is_permissive
from steward.workspace.entries import Entry, Field
from steward.workspace.text import split_sentences
from steward.workspace.vocabulary import Vocabulary, get_clause_after, get_clause_before, get_stems

_CLAUSE_END = re.compile(r"[;:—–()]| - |, (?:but|now) ")
# The writer's own wish, as in "I wanted it for the ferry scene".
_FIRST_PERSON = re.compile(r"(?i)\b(?:i|we)(?: \w+)?$")
_COMMENT = re.compile(r"(?:<!--|%%)(.{1,400}?)(?:-->|%%)")
_PRECONDITION = re.compile(
    r"(?i)\b(?:before|prior to) (?:any )?(?:use|using|quoting|publi)"
    r"|\b(?:may|must|can|has to|have to|needs? to)\b.{0,200}\b(?:only|first|beforehand)\b"
)
_HABIT = re.compile(r"(?i)\b(?:does not|doesn't|never \w+s)\b")
_PAST_YEAR = re.compile(r"\b1\d{3}\b")
_ORDER_PREFIX = re.compile(r"(?i)^(?:(?:please|it|this|must|should|to) )+")
_DEFERRED_USE = re.compile(r"(?i)(?:only )?(?:use|quote)\b.*\b(?:after|once|only if|only when)\b")
# "Never published" describes the source, and "must never be published" restricts it.
_DESCRIPTION = re.compile(
    r"(?i)\b(?:never|not|no longer) (?:\w+ly )?(?:\w+ed|in print)\b"
    r"|(?<!stay )(?<!remain )(?<!be )\b(?:un\w+ed|withheld|redacted)\b"
)
# The roles of the fields that may hold a remark.
_REMARK_ROLES = (None, "note", "status", "handling", "change", "decision", "answer", "target")


def find_restricting_entries(
    ledger: list[tuple[Entry, Source]], vocabulary: Vocabulary
) -> Iterator[tuple[Source, Entry]]:
    """Yield each source of `ledger` that an entry restricts: its own, or a later one that repeats only its id."""
    sources_by_id: dict[str, Source] = {}
    for entry, source in ledger:
        stated_id = entry.id or entry.text.partition(" ")[0]
        original = sources_by_id.setdefault(entry.id, source) if entry.id else sources_by_id.get(stated_id, source)
        is_update = original is not source and not (source.files or entry.get_fields("path"))
        fields = (field for field in entry.fields if _is_remark(field, vocabulary))
        remarks = [f"{field.label}: {field.value}" if field.role is None else field.value for field in fields]
        remarks.append(entry.text if is_update else entry.text.replace(source.title, "it"))
        text = "\n".join(remarks)
        # A source that is open by a person's word can be limited by one. A published work has no such holder.
        is_published = vocabulary.get_phrases("legal_status", "published").find_all(entry.all_text)
        is_strict = source.authority == "open" and not (is_published or entry.get_fields("claim"))
        is_restricted = is_restrictive_remark(text, vocabulary, is_strict)
        is_restricted |= is_strict and any(_is_usage_limit(field, vocabulary) for field in entry.fields)
        if is_restricted:
            yield source, entry
        if is_update and (is_restricted or source.is_restricted):
            yield original, entry


def _is_remark(field: Field, vocabulary: Vocabulary) -> bool:
    return field.role in _REMARK_ROLES and get_source_field_role(field.label, vocabulary) in (None, "usage", "notice")


def _is_usage_limit(field: Field, vocabulary: Vocabulary) -> bool:
    """Match "Use: reference only", but not "Use: chapter 3 only", which states where the story uses the source."""
    if get_source_field_role(field.label, vocabulary) != "usage" or vocabulary["divisions"].find_all(field.value):
        return False
    return vocabulary.contains("only", field.value) or bool(vocabulary.get_phrases("limit").match_exact(field.value))


def is_restrictive_remark(text: str, vocabulary: Vocabulary, is_strict: bool = False) -> bool:
    """Return True if `text` limits disclosure. With `is_strict`, so does any negation that is not understood."""
    text = strip_denials(strip_label_names(QUOTATION.sub("it", PATH_OR_URL.sub("it", text))), vocabulary)
    sentences = (sentence for sentence in split_sentences(text) if not sentence.endswith("?"))
    clauses = (clause.strip() for sentence in sentences for clause in _CLAUSE_END.split(sentence))
    return any(
        _is_restrictive_clause(clause, vocabulary) or (is_strict and _has_unexplained_limit(clause, vocabulary))
        for clause in clauses
    )


def _has_unexplained_limit(clause: str, vocabulary: Vocabulary) -> bool:
    """Match a doubt. Match a negation, exclusion or precondition too, unless it appraises the source or is past."""
    if _has_doubt(clause, vocabulary):
        return True
    is_explained = vocabulary.get_phrases("appraisal", "past").find_all(clause) or _PAST_YEAR.search(clause)
    if is_explained or _DESCRIPTION.search(clause) or vocabulary.get_phrases("none").match_exact(clause):
        return False
    if _HABIT.search(clause) or (vocabulary.contains("negation", clause) and vocabulary.contains("concern", clause)):
        return classify_answer(clause, vocabulary) == "denied"  # "It does not name her" and "nothing sensitive"
    has_marker = vocabulary.get_phrases("negation", "exclusion", "unsettled").find_all(
        re.sub(r"\bwithout [a-z]+s\b", "", clause)
    )
    return bool(_PRECONDITION.search(clause) or (has_marker and has_restriction(clause, vocabulary)))


def _has_doubt(clause: str, vocabulary: Vocabulary) -> bool:
    """Match a sentence about permission that does not say that it holds, and unease about disclosure."""
    if vocabulary.contains("permission", clause) and len(clause.split()) > 2:
        is_affirmed = vocabulary.get_phrases("on_record", "confirmed", "requirement").find_all(clause)
        return not (is_affirmed or is_permissive(clause, vocabulary) or re.search(r"(?i)\b(?:with|by|has) ", clause))
    subjects = vocabulary.get_phrases("publication", "outlet", "custodian", "review_body")
    return vocabulary.is_affirmed("unease", clause) and bool(subjects.find_all(clause))


def _is_restrictive_clause(clause: str, vocabulary: Vocabulary) -> bool:
    if vocabulary.is_affirmed("revocation", clause) or _has_closure(clause, vocabulary):
        return True
    if vocabulary.get_phrases("permission", "permission_record", "approval").find_all(clause):
        is_required = re.search(r"(?i)\b(?:must|has to|have to) ", clause)
        return bool(is_required) or vocabulary.is_affirmed("refusal", clause) or has_restriction(clause, vocabulary)
    is_limited_performance = vocabulary.contains("performance", clause) and vocabulary.contains("only", clause)
    return is_limited_performance or _has_wish(clause, vocabulary) or _has_order(clause, vocabulary)


def _has_wish(clause: str, vocabulary: Vocabulary) -> bool:
    """Match a person's wish about the source, as in "Ona wants it taken out", unless it is plainly harmless."""
    objects = vocabulary.get_phrases("anaphor", "wording", "publication", "concealment", "obeyed")
    for wish in vocabulary.get_phrases("wish").find_all(clause):
        predicate = clause[wish.end :]
        is_harmless = _FIRST_PERSON.search(clause[: wish.start].strip()) or vocabulary.contains("appraisal", predicate)
        is_unrecognized = not (is_harmless or is_permissive(predicate.replace(" to ", " "), vocabulary))
        is_reason = not predicate.strip(" .") and vocabulary.contains("exclusion", clause)  # "pulled at her request"
        is_about_source = is_reason or objects.find_all(predicate)
        if is_about_source and (is_unrecognized or has_restriction(predicate, vocabulary)):
            return True
    return False


def _has_order(clause: str, vocabulary: Vocabulary) -> bool:
    """Match an order that limits the source as a whole: "keep it out", "do not use", "use once Ona has read it"."""
    imperative = _ORDER_PREFIX.sub("", clause)
    if vocabulary.get_phrases("retention").match_prefix(imperative):
        return bool(vocabulary.get_phrases("exclusion", "concealment", "audience", "outlet").find_all(clause))
    if _DEFERRED_USE.match(imperative):
        return True
    clause = _DESCRIPTION.sub("", vocabulary.get_phrases("reassurance", "no_limit").remove_all(clause))
    if reserved := vocabulary.get_phrases("reserved").match_prefix(re.sub(r"^\W+", "", imperative)):
        return vocabulary.contains("whole_work", clause[reserved.end :])
    verbs = vocabulary.get_phrases("publication", "perception", "mention").find_all(clause)
    if verbs and re.search(r"(?i)\bwhether (?:it|this|we) (?:can|may|could|should)\b", clause):
        return True
    prohibition = find_prohibition(clause, vocabulary)
    if prohibition != "use" or not (verbs and vocabulary.get_phrases("modal", "negative_imperative").find_all(clause)):
        return prohibition == "publication"
    # "Do not use it for dates" is about reliability, and "the date cannot be read" about legibility.
    complement = get_clause_after(clause, verbs[-1].end)
    complement = vocabulary.get_phrases("whole_work", "anaphor", "neutral").remove_all(complement)
    is_conditional = vocabulary.get_phrases("limit", "negation").match_prefix(complement)
    return bool(is_conditional or not get_stems(complement)) and not re.search(r"(?i)\bcan(?:'t| not)", clause)


def _has_closure(clause: str, vocabulary: Vocabulary) -> bool:
    """Match "sealed until 2040" and "it was withdrawn", but not "a sealed letter" or "the mill was closed for good"."""
    for match in vocabulary.get_phrases("closure").find_all(clause):
        suffix = get_clause_after(clause, match.end)
        subject = get_clause_before(clause, match.start)
        subject = vocabulary.get_phrases("copula", "neutral", "pronoun", "document", "auxiliary").remove_all(subject)
        if not re.search(r"[^\W\d]{2}", subject) and (
            not suffix[:1].isalpha()
            or " " in clause[match.start : match.end]
            or vocabulary.get_phrases("connective").match_prefix(suffix)
        ):
            return True
    return False


def find_restricting_comments(
    markdown: str, ledger: list[tuple[Entry, Source]], vocabulary: Vocabulary
) -> Iterator[tuple[Source, Entry]]:
    """Yield the source of each entry that a one-line comment restricts. After a blank line, that is the next entry."""
    ledger, lines = sorted(ledger, key=lambda pair: pair[0].line), markdown.split("\n")
    for line_number, line in enumerate(lines, 1):
        # A comment that also says "open" lists the values of a template.
        if (comment := _COMMENT.search(line)) and vocabulary["authority"].find_first(comment[1]) != "open":
            is_detached = not (line[: comment.start()] + lines[line_number - 2]).strip()
            index = bisect_right(ledger, line_number, key=lambda pair: pair[0].line) - 1 + is_detached
            is_adjacent = 0 <= index < len(ledger) and ledger[index][0].line <= line_number + 1
            if is_adjacent and (
                is_protected(parse_prose(comment[1], vocabulary)) or is_restrictive_remark(comment[1], vocabulary)
            ):
                yield ledger[index][1], ledger[index][0]


def is_restrictive_form(document: Block, vocabulary: Vocabulary) -> bool:
    """Return True if the consent form `document` has a ticked limit, or has checkboxes and none is ticked."""
    checkboxes = [block for block in document.walk() if block.checked is not None]
    is_form = any(vocabulary.get_phrases("permission", "publication").find_all(block.text) for block in checkboxes)
    ticked = [block.text for block in checkboxes if block.checked]
    return is_form and (not ticked or any(has_restriction(text, vocabulary) for text in ticked))
