"""Reads the comment or banner that marks a chapter as protected, and ignores a stamp that is part of the story."""

import re

from steward.workspace.consent import authority
from steward.workspace.consent.authority import Level
from steward.workspace.consent.restrictions import find_prohibition, has_other_object, has_restriction
from steward.workspace.parser import normalize_typography
from steward.workspace.vocabulary import Vocabulary, get_stems

# The number of paragraphs, apart from headings and comments, that may be a banner.
_PARAGRAPH_COUNT = 2
_MAX_NOTICE_WORDS = 60
_COMMENT = re.compile(r"(?ms)<!--(.*?)(?:-->|\Z)|%%(.*?)%%|^\[[^\]\n]*\]: *(?:#|<>) *([^\n]*)")
_HEADING = re.compile(r"(?m)^#{1,6} +(.*)$")
_TITLE_SUFFIX = re.compile(r"[\[(]([^\[\]()]+)[\])]\s*$")
_SET_OFF = re.compile(r"[>*_\[(<`=!|:]|[^\w\s\"'«]|[A-Z][A-Z -]{4,}\b|(?:\w+ ){0,2}\w+:")
_MARKUP = re.compile(r"</?\w[^<>]*>|\[!\w+\]|^[ \t>]+|[*_`=#]", re.MULTILINE)
_CLAUSE_END = re.compile(r"[.,;:!()\[\]—–|/·\n]| -+ | (?:and|et|y|und) ")
_STATEMENT_END = re.compile(r"[.;:!—–\n]| -+ ")
_PREPOSITION = re.compile(r"(?i)\b(?:with|without|before|after|from|of|on|in|per|see|contains?|includes?|has)\b")
# "Hold this chapter back" is read as "hold back this chapter".
_SPLIT_VERB = re.compile(r"(?i)\b(hold) ((?:it|this)(?: \w+)?) (back)\b")
_PAST_TENSE = re.compile(r"\b(?:was|were|had|could|said|called)\b")
_DOCUMENT_FIELD = re.compile(r"(?im)^\W*(?:to|from|subject|re|date|ref|cc)\W*:")
# The words that a notice may have besides its authority, in the order in which they are removed.
_NOTICE_PHRASES = (
    ("this_chapter", "this_file", "notice", "publication", "perception", "audience", "only", "limit", "exclusion"),
    ("neutral", "document", "copula", "modal", "negation", "pronoun", "permission", "revocation", "refusal"),
)


def read_banner(text: str, vocabulary: Vocabulary, is_in_use: bool) -> Level | None:
    """Return the authority that `text`, the first lines of a chapter after its front matter, states of the chapter.

    Unless `is_in_use`, "do not publish" protects nothing, because a draft shares its wording with the story.
    """
    if not is_in_use and all(m.meaning in ("open", "prohibited") for m in vocabulary["authority"].find_all(text)):
        return None
    text = normalize_typography(text)
    notices = [match[match.lastindex or 0] for match in _COMMENT.finditer(text)]
    paragraphs = re.split(r"\n\s*\n", _HEADING.sub(r"\n\g<0>\n", _COMMENT.sub("", text)))
    paragraphs = [paragraph.strip() for paragraph in paragraphs if re.search(r"\w", paragraph)]
    title_index = next((index for index, paragraph in enumerate(paragraphs[:3]) if _HEADING.match(paragraph)), -1)
    if title_index >= 0 and (suffix := _TITLE_SUFFIX.search(paragraphs.pop(title_index))):
        notices.append(suffix[1])
    for index, paragraph in enumerate(paragraphs[:_PARAGRAPH_COUNT]):
        if index < title_index or _is_banner(paragraph, "\n".join(paragraphs[: index + 3]), vocabulary):
            notices.append(paragraph)
    return authority.get_strictest(_parse_notice(_MARKUP.sub("", notice), vocabulary) for notice in notices)


def _is_banner(paragraph: str, context: str, vocabulary: Vocabulary) -> bool:
    """Return True if `paragraph` addresses those who handle the file. `context` is the text around it."""
    text = _MARKUP.sub("", paragraph).strip()
    if text.startswith(('"', "'", "«")):
        return False
    if vocabulary.contains("this_chapter", text) or re.search(r"\[!\w+\]", paragraph):
        return True
    has_custodian, is_narration = vocabulary.contains("custodian", text), _PAST_TENSE.search(text)
    is_document = vocabulary.contains("story_document", context) or _DOCUMENT_FIELD.search(context)
    starts_with_notice = _parse_clause(_CLAUSE_END.split(text)[0], vocabulary)
    is_explicit = starts_with_notice and not vocabulary.get_phrases("article").match_prefix(text)
    if _is_subtitle(text) and not (is_explicit or (has_custodian and len(text.split()) <= _MAX_NOTICE_WORDS)):
        return False
    if not _SET_OFF.match(paragraph):
        return bool(starts_with_notice and has_custodian and not (is_document or is_narration))
    if is_narration and not starts_with_notice:
        return False
    is_stamp = not get_stems(vocabulary.get_phrases("stamp", "neutral").remove_all(text))
    return has_custodian or not (is_document or is_stamp or paragraph.startswith("```"))


def _is_subtitle(text: str) -> bool:
    """Return True if `text` is in title case, or is too long for a notice."""
    words = [word for word in text.split() if len(word) > 4 and word[0].isalpha()]
    is_title_case = len(words) > 1 and not text.isupper() and all(word[0].isupper() for word in words)
    return is_title_case or len(text.split()) > _MAX_NOTICE_WORDS


def _parse_notice(text: str, vocabulary: Vocabulary) -> Level | None:
    # In "Mood: sacred, hushed", the terms are values of an unrelated field.
    label = re.match(r"\s*([\w ]{1,20}):", text)
    if label and vocabulary.get_phrases("writing_craft").match_exact(label[1]):
        return None
    levels = []
    for statement in _STATEMENT_END.split(authority.strip_denials(text, vocabulary)):
        clauses = _CLAUSE_END.split(statement.strip())
        is_reflexive = _is_about_comment(clauses[0], vocabulary)
        for clause in clauses:
            level = _parse_clause(clause, vocabulary)
            is_named = vocabulary.get_phrases("this_chapter", "this_file").find_all(clause)
            levels.append(None if is_reflexive and level == "restricted" and not is_named else level)
    return authority.get_strictest(levels)


def _is_about_comment(clause: str, vocabulary: Vocabulary) -> bool:
    """Match "private note" and "do not publish this comment", but not the label "Note" or "wait for her comments"."""
    for noun in vocabulary.get_phrases("comment").find_all(clause)[-1:]:
        prefix = clause[: noun.start]
        is_modified = get_stems(vocabulary.get_phrases("notice").remove_all(prefix))
        is_addressed = re.match(r"(?i) (?:to|for) ", clause[noun.end :])
        is_object = _PREPOSITION.search(prefix) or vocabulary.contains("limit", prefix)
        return bool(is_modified or is_addressed) and not is_object
    return False


def _parse_clause(clause: str, vocabulary: Vocabulary) -> Level | None:
    """Return the level of `clause` if it restricts the chapter, which it either names or leaves implicit."""
    clause = _SPLIT_VERB.sub(r"\1 \3 \2", clause)
    terms = [m for m in vocabulary["authority"].find_all(clause) if m.meaning != "open"]
    level = authority.get_strictest(map(authority.get_level, terms))
    if find_prohibition(clause, vocabulary) == "publication" and not has_other_object(clause, vocabulary):
        return level or "restricted"
    is_limited = vocabulary.get_phrases("audience", "permission").find_all(clause) and has_restriction(
        clause, vocabulary
    )
    references = vocabulary.get_phrases("this_chapter", "this_file").find_all(clause)
    is_named = any(not re.search(r"(?i)\b(?:in|until|by) $", clause[: m.start]) for m in references)
    if not (level or is_limited) or (not is_named and vocabulary.get_phrases("article").match_prefix(clause)):
        return None
    if is_limited and re.fullmatch(r"(?i)\W*for .* only\W*", clause):
        return level or "restricted"
    rest = vocabulary["authority"].remove_all(clause)
    for phrases in _NOTICE_PHRASES:
        rest = vocabulary.get_phrases(*phrases).remove_all(rest)
    # Any other word gives the clause another subject, as in "Mara enters the sacred grove".
    has_subject = any(stem.isalpha() for stem in get_stems(rest))
    has_holder = (
        terms
        and re.match(r" (?:to|until|by|under) ", clause[terms[0].end :])
        and (is_named or not clause[: terms[0].start].strip())
    )
    return (level or "restricted") if not has_subject or has_holder or (is_named and is_limited) else None
