"""Parses statements of authority in field values and in prose. Only a plainly and wholly open statement is open."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, cast

from steward.model.memory import Authority
from steward.model.values import get_current_time
from steward.model.words import split_words
from steward.workspace.consent.answers import classify_answer
from steward.workspace.consent.labels import strip_label_names
from steward.workspace.consent.restrictions import has_restriction, is_qualified_grant
from steward.workspace.entries import Entry, Field, get_field_role
from steward.workspace.text import is_placeholder, split_sentences, strip_parentheticals
from steward.workspace.topics import get_topic
from steward.workspace.vocabulary import Match, Vocabulary, get_clause_after, get_clause_before, get_stems

# "unknown" is stated explicitly, and overrides "open". None is the absence of a statement.
type Level = Authority | Literal["unknown"]
# Where prose stands: in the source's own entry, in a note that names it, or in a note that names a story file.
type Context = Literal["entry", "note", "story"]

_STRICTNESS: tuple[Level, ...] = ("open", "unknown", "restricted", "community-controlled", "sacred")
# These fields hold a source's content or its uses, so "private" in them does not describe the source.
_CONTENT_ROLES = frozenset({"source", "claim", "category", "used", "since", "id", "confidence", "date", "excerpt"})
# A negation extends over "or", as in "not private or sacred", but not over these.
_CONJUNCTION = re.compile(r"\b(?:and|but|because|as|so|et|mais|y|pero|und|aber)\b")
# A name after a preposition, a name of several words, or the initials of a country.
_PROPER_NAME = re.compile(
    r"\b(?:(?:by|in|from|via|per)(?: the)?(?: [A-Z][\w'-]*)+|[A-Z][\w'-]*(?: (?:of )?[A-Z][\w'-]*)+|U\.?[SK]\.?A?\b)"
)
_START_DATE = re.compile(r"(?i)[ (]*(?:from|on|as from) (?:\w+,? ){0,2}20\d\d")
_YEAR = re.compile(r"(?<![#\w.])20\d\d\b")
INLINE_LABEL = re.compile(r"(?:^|(?<=[.;,|·—–] )|(?<=\())([^\W\d][\w' /()-]{0,34}?) ?:(?: |$)")
PATH_OR_URL = re.compile(
    r"(?<![^\s(])(?:\w+://\S+|[\w./-]{1,300}/(?![^\s.,;)])|[^\s(/\\]{0,300}+[/\\]\S{1,300}\.\w{1,8}|[^\s(]{1,300}\.(?i:md|txt|pdf|docx)\b)"
)


def get_strictest(levels: Iterable[Level | None]) -> Level | None:
    return max(filter(None, levels), key=_STRICTNESS.index, default=None)


def is_protected(level: Level | None) -> bool:
    return level not in (None, "open", "unknown")


@lru_cache(maxsize=1 << 12)
def get_source_field_role(label: str, vocabulary: Vocabulary) -> str | None:
    """Return the role of a listed label, or of one composed like "OK to quote?" or "Conditions governing use"."""
    label = strip_parentheticals(label)
    if (role := vocabulary["source_fields"].match_exact(label)) or not label:
        return role
    heads = vocabulary.get_phrases("permission", "permission_record", "permission_label", "conditions_label")
    other_words = vocabulary.get_phrases("label_filler", "requirement", "publication", "perception", "document")
    meanings = {match.meaning for match in heads.find_all(label)}
    # "Donor restrictions" and "Narrator consent" have their head at the end, unlike "Consent date".
    if last := vocabulary.get_phrases("permission", "conditions_noun").match_exact(label.rpartition(" ")[2]):
        meanings.add("conditions_label" if last == "conditions_noun" else last)
    elif not meanings or get_stems(other_words.remove_all(heads.remove_all(label))):
        return None
    # "Permission needed: no" is the opposite of "Permission: no".
    is_inverted = "conditions_label" in meanings or vocabulary.contains("requirement", label)
    return "conditions" if is_inverted else "permission"


def is_content_field(label: str, vocabulary: Vocabulary) -> bool:
    return bool({get_source_field_role(label, vocabulary), get_field_role(label, vocabulary)} & _CONTENT_ROLES)


def has_keyword(text: str, vocabulary: Vocabulary) -> bool:
    """Return False if `text` cannot state an authority, which is quicker than parsing it."""
    verbs = vocabulary.get_phrases("disclosure", "perception", "audience")
    return bool(vocabulary["authority"].find_all(text) or verbs.find_all(text))


def get_level(match: Match) -> Level:
    return cast(Level, "restricted" if match.meaning == "prohibited" else match.meaning)


def parse_value(value: str, vocabulary: Vocabulary) -> Level | None:
    """Parse a value that exists to state the authority. Words that are not understood make it restricted."""
    labels = (m for m in INLINE_LABEL.finditer(value) if m.start() and get_source_field_role(m[1], vocabulary))
    value = value[: next((label.start() for label in labels), None)]
    value, terms = strip_denials(strip_label_names(PATH_OR_URL.sub("", value)), vocabulary), vocabulary["authority"]
    level = get_strictest(map(get_level, terms.find_all(value)))
    if is_protected(level) or _has_prohibition(value, set(), vocabulary):
        return get_strictest([level, "restricted"])
    if not level and vocabulary.get_phrases("undetermined").match_prefix(value):
        return "unknown"
    if not level and is_placeholder(value, vocabulary, "boundary"):
        return None
    first, *rest = split_sentences(value)
    if vocabulary.contains("authorship", first):
        level, first = "open", vocabulary.get_phrases("authorship", "own_material").remove_all(first)
    is_qualified = bool(re.search(r"[?†]|\w\*$", value)) or _is_qualified(" ".join(rest), vocabulary)
    # "Open from 1 June 2026" and "public domain in 2040" do not say that the source is open now.
    is_qualified |= any(_START_DATE.match(value, match.end) for match in terms.find_all(value))
    is_qualified |= bool(level) and any(int(year) > get_current_time().year for year in _YEAR.findall(value))
    has_names = vocabulary.contains("legal_status", first) and not _is_qualified(first, vocabulary)
    first = terms.remove_all(first)
    if has_names and not (has_restriction(first, vocabulary) or vocabulary.contains("audience", first)):
        first = _PROPER_NAME.sub("", first)
    if level:
        first = vocabulary.get_phrases("bibliographic", "no_limit").remove_all(first)
    unparsed = get_stems(vocabulary.get_phrases("neutral").remove_all(vocabulary["months"].remove_all(first)))
    return "restricted" if is_qualified or not all(stem[-1].isdecimal() for stem in unparsed) else level


def strip_denials(text: str, vocabulary: Vocabulary) -> str:
    """Remove clauses such as "not sacred". After "no longer restricted", remove "was restricted" as well."""

    def is_modified(clause: str, modifier: str) -> bool:
        matches = vocabulary["authority"].find_all(clause)
        prefixes = (_CONJUNCTION.split(clause[: match.start])[-1] for match in matches)
        is_protection = matches and all(match.meaning not in ("open", "prohibited") for match in matches)
        return bool(is_protection) and all(vocabulary.contains(modifier, prefix) for prefix in prefixes)

    clauses = re.split(r"(?<=[,;.()—–])", text)
    affirmative = [clause for clause in clauses if not is_modified(clause, "negation")]
    return "".join(clause for clause in affirmative if affirmative == clauses or not is_modified(clause, "past"))


def _is_qualified(text: str, vocabulary: Vocabulary) -> bool:
    text = vocabulary["authority"].remove_all(strip_denials(text, vocabulary))
    return vocabulary.contains("qualifier", vocabulary.get_phrases("no_limit").remove_all(text))


def parse_field(field: Field, vocabulary: Vocabulary) -> Level | None:
    """Return the authority that `field` states by its label and value, without reading it as prose."""
    role, value = get_source_field_role(field.label, vocabulary), field.value
    flag = vocabulary["authority"].match_exact(field.label)
    answer = word.meaning if (word := vocabulary.get_phrases("yes", "no").match_prefix(value)) else None
    if flag and answer and (flag == "open") == (answer == "no"):  # "Private: yes" or "Public: no"
        return "restricted" if flag in ("open", "prohibited") else cast(Level, flag)
    if role == "permission":
        is_lacking = answer == "no" or vocabulary.get_phrases("negative", "nobody", "waiting").match_prefix(value)
        is_waived = vocabulary.get_phrases("requirement", "no_limit").find_all(value) or value.lower().startswith("n/a")
        if is_lacking and not (is_waived or vocabulary["authority"].find_all(value)):
            return "restricted"
        is_granted = answer == "yes" or vocabulary["verdicts"].find_first(value) == "granted"
        if is_granted and not (vocabulary.contains("qualifier", value) or is_qualified_grant(value, vocabulary)):
            return None
        if vocabulary.is_affirmed("on_record", value) and not has_restriction(value, vocabulary):
            records = vocabulary.get_phrases("on_record", "permission", "permission_record")
            value = records.remove_all(re.sub(r"\bby(?: [A-Z][\w'-]*)+", "", value))
            return "restricted" if is_qualified_grant(f"yes {value}", vocabulary) else parse_value(value, vocabulary)
    if role == "conditions" and vocabulary.get_phrases("physical_state").match_prefix(value):
        return parse_prose(value, vocabulary)
    if role == "audience":
        return "restricted" if vocabulary.get_phrases("audience", "only").find_all(value) else None
    if role == "embargo":
        return None if vocabulary.get_phrases("lapsed").match_exact(value or "none") else "restricted"
    if role == "usage" and vocabulary.get_phrases("negative").match_exact(value):
        return "restricted"
    if role in ("licence", "rights") and vocabulary["authority"].find_first(value) == "open":
        return get_strictest(
            [parse_prose(value, vocabulary), "restricted" if _is_qualified(value, vocabulary) else "open"]
        )
    if role == "licence":  # An unfamiliar licence is not a restriction on disclosure, and opens nothing.
        return "restricted" if vocabulary.contains("proprietary", value) else parse_prose(value, vocabulary)
    if field.role == "authority" or role in ("authority", "permission", "conditions", "rights"):
        return parse_value(value, vocabulary)
    if field.role in ("handling", "status", "type") and (match := vocabulary["authority"].match_prefix(value)):
        return parse_value(value, vocabulary) if field.role == "handling" or match.meaning != "open" else None
    return None


def is_unrecognized(field: Field, vocabulary: Vocabulary) -> bool:
    """Return True if `field` protects its source only because its value is not understood."""
    text = f"{field.label}: {field.value}" if vocabulary["authority"].match_exact(field.label) else field.value
    return (
        parse_field(field, vocabulary) == "restricted"
        and all(match.meaning == "open" for match in vocabulary["authority"].find_all(text))
        and not _has_prohibition(text, set(), vocabulary)
        and not vocabulary.get_phrases("negative", "nobody", "proprietary").find_all(text)
    )


def parse_prose(
    text: str, vocabulary: Vocabulary, names: Iterable[str] = (), context: Context = "entry"
) -> Level | None:
    """Return the strictest authority that `text` gives to a source. `names` are its title and id."""
    name_words = {word for name in names for word in split_words(name) if len(word) > 3 or not word.isalpha()}
    sentences = split_sentences(strip_label_names(PATH_OR_URL.sub("file", text)))
    return get_strictest(level for s in sentences for level in _parse_sentence(s, name_words, context, vocabulary))


def _parse_sentence(text: str, name_words: set[str], context: Context, vocabulary: Vocabulary) -> Iterator[Level]:
    text = strip_denials(text, vocabulary)
    if context != "story" and _has_prohibition(text, name_words, vocabulary):
        yield "restricted"
    if context == "entry" and vocabulary.contains("permission", text) and classify_answer(text, vocabulary) == "denied":
        yield "restricted"
    for match in vocabulary["authority"].find_all(text):
        prefix, suffix = get_clause_before(text, match.start), get_clause_after(text, match.end)
        phrase = text[match.start : match.end]
        is_unasserted = (
            vocabulary.contains("negation", _CONJUNCTION.split(prefix)[-1])
            or vocabulary.contains("hypothesis", prefix)
            or vocabulary.contains("topic", " ".join(prefix.split()[-3:]))
            or text.endswith("?")
        )
        if match.meaning == "prohibited":
            if context != "story" or not suffix or suffix.startswith("file"):
                yield "restricted"
        elif is_unasserted:
            continue
        elif match.meaning == "open":
            is_unambiguous = " " in phrase or phrase[:2].lower() == "cc"
            if (is_unambiguous or not suffix) and _is_about_source(prefix, name_words, "note", vocabulary):
                is_qualified = _is_qualified(text, vocabulary)
                yield "restricted" if is_qualified and context == "entry" else "unknown" if is_qualified else "open"
        elif _is_predicate(prefix, phrase, suffix, context, vocabulary) and _is_about_source(
            prefix, name_words, context, vocabulary
        ):
            yield get_level(match)


def _has_prohibition(text: str, name_words: set[str], vocabulary: Vocabulary) -> bool:
    """Match a limit on disclosure: "only initiates may hear it", "it must never be repeated", "for elders only"."""
    for match in vocabulary.get_phrases("disclosure", "perception", "audience").find_all(text):
        prefix, suffix = get_clause_before(text, match.start), get_clause_after(text, match.end)
        if match.meaning == "audience":
            is_limited = vocabulary.get_phrases("only").match_prefix(suffix)
            if is_limited or vocabulary.contains("reserved", " ".join(prefix.split()[-4:])):
                return True
        elif vocabulary.contains("modal", prefix):
            modifiers = vocabulary.get_phrases("negation", "only").find_all(prefix)
            has_limit = bool(modifiers) or vocabulary.contains("only", suffix)
            # "The date cannot be read" states an inability.
            has_limit &= match.meaning == "disclosure" or not re.search(r"(?i)\bcan(?:'t| not)", prefix)
            if has_limit and _is_about_source(prefix, name_words, "entry", vocabulary):
                return True
        is_order = match.meaning == "disclosure" and vocabulary.get_phrases("negative_imperative").match_exact(prefix)
        if is_order and _is_about_source(suffix, name_words, "note", vocabulary):
            return True
    return False


def _is_predicate(prefix: str, phrase: str, suffix: str, context: Context, vocabulary: Vocabulary) -> bool:
    """Match "private", "private to the family" and "a private letter", but not "a private test" or "the sacred"."""
    if not suffix or not suffix[0].isalpha():
        return not vocabulary.get_phrases("article").match_exact(prefix.rpartition(" ")[2])
    if context == "story":
        return bool(_CONJUNCTION.match(suffix) or vocabulary.get_phrases("material").match_prefix(suffix))
    if vocabulary.get_phrases("connective").match_prefix(suffix) or phrase.isupper() or not phrase.isalpha():
        return True
    is_name = (
        phrase[0].isupper() and suffix[0].isupper() and not vocabulary.get_phrases("document").match_prefix(suffix)
    )
    return not is_name and vocabulary.contains("document", " ".join(suffix.split()[:2]))


def _is_about_source(prefix: str, name_words: set[str], context: Context, vocabulary: Vocabulary) -> bool:
    """Return True if the clause that starts with `prefix` has the source, or nothing, as its subject."""
    verbs = vocabulary.get_phrases("copula").find_all(prefix)
    if not verbs and context == "entry":
        return True
    subject = prefix[: verbs[-1].start] if verbs else prefix
    references = vocabulary.get_phrases("pronoun", "material" if context == "story" else "document")
    words = set(split_words(vocabulary.get_phrases("neutral", "modal", "negation").remove_all(subject)))
    return not words or bool(words & name_words or references.find_all(subject))


def parse_heading(heading: str, vocabulary: Vocabulary) -> Level | None:
    """Return the authority that a heading such as "Sacred material" gives to the sources under it."""
    rest = vocabulary.get_phrases("document", "neutral").remove_all(vocabulary["authority"].remove_all(heading))
    if get_stems(rest) or get_topic(heading, vocabulary).kind not in (None, "source"):
        return None
    return get_strictest(map(get_level, vocabulary["authority"].find_all(heading)))


def parse_entry(entry: Entry, vocabulary: Vocabulary, names: Iterable[str] = ()) -> Level | None:
    """Return the strictest authority in the fields, tags, headings and prose of an entry about one source."""
    levels = [parse_heading(heading, vocabulary) for heading in entry.headings]
    prose = [entry.text, *entry.tags, *entry.headings]
    for field in entry.fields:
        levels.append(parse_field(field, vocabulary))
        # For a claim, "open" is a category that means uncertain. For a task, it is a status.
        is_category = field.role in (None, "status", "type") and vocabulary["claim_categories"].match_exact(field.value)
        is_content = is_content_field(field.label, vocabulary) or field.role in _CONTENT_ROLES
        if not (levels[-1] or is_content or (is_category and entry.get_fields("claim"))):
            is_flag = vocabulary.get_phrases("yes", "no").match_prefix(field.value)
            has_term = vocabulary["authority"].match_exact(field.label) and not is_flag
            prose.append(f"{field.label}: {field.value}" if has_term else field.value)
    return get_strictest([*levels, parse_prose("\n".join(prose), vocabulary, names)])
