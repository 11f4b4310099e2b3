"""Classifies a statement about a source as restrictive, harmless or unrecognized, whatever its exact wording."""

import re
from typing import Literal

from steward.workspace.text import split_sentences
from steward.workspace.vocabulary import Match, Vocabulary, get_clause_after, get_clause_before, get_stems

# "publication" forbids an act of the real world (print, export). "use" may also be a rule of style or of the fiction.
type Prohibition = Literal["publication", "use"]

_CONDITION_START = re.compile(r"(?i)[,;:—–] | - | (?=(?:and|but|if|provided|as long as|so long as|on condition)\b)")
# "Mara never shares it" and "she did not print it" report a habit or an event, and forbid nothing.
_INDICATIVE = re.compile(r"(?i)\b(?:does|did|was|were|had)(?: not|n't| never)(?: \w+ly)?$")


def has_restriction(text: str, vocabulary: Vocabulary) -> bool:
    """Return True if a clause of `text` has a negation, condition or limit that is not plainly harmless."""
    clauses = (clause for sentence in split_sentences(text) for clause in _CONDITION_START.split(sentence))
    return any(_is_restrictive_clause(clause, vocabulary) for clause in clauses)


def _is_restrictive_clause(clause: str, vocabulary: Vocabulary) -> bool:
    if vocabulary.contains("revocation", clause):
        return True
    clause = vocabulary.get_phrases("reassurance", "no_limit").remove_all(clause)
    terms = vocabulary["authority"].find_all(clause)
    if any(m.meaning == "prohibited" for m in terms):
        return True
    for match in reversed([m for m in terms if m.meaning == "open" and " " in clause[m.start : m.end]]):
        clause = f"{clause[: match.start]} {clause[match.end :]}"
    if vocabulary.contains("courtesy", clause) and not vocabulary.get_phrases("publication", "wording").find_all(
        clause
    ):
        return vocabulary.contains("exclusion", clause)
    for match in vocabulary.get_phrases("negation").find_all(clause)[:1]:
        # "Do not contradict S1" and "S1 is not private" restrict nothing.
        suffix = " ".join(get_clause_after(clause, match.end).split()[:4])
        is_denial = any(m.meaning != "open" for m in vocabulary["authority"].find_all(suffix))
        is_denial &= not vocabulary.get_phrases("modal", "publication").find_all(clause)
        return not (is_denial or vocabulary.contains("deviation", suffix)) or vocabulary.contains("exclusion", clause)
    return bool(
        vocabulary.get_phrases("only", "limit", "exclusion", "waiting").find_all(clause)
        or any(m.meaning != "open" for m in terms if _is_unattributive(clause, m.end, vocabulary))
        or vocabulary["verdicts"].find_first(clause) == "denied"
    )


def _is_unattributive(clause: str, offset: int, vocabulary: Vocabulary) -> bool:
    """Return False if the term that ends at `offset` describes a thing of the fiction, as in "the sacred grove"."""
    suffix = get_clause_after(clause, offset)
    return not suffix or bool(vocabulary.get_phrases("connective", "document").match_prefix(suffix))


def is_permissive(text: str, vocabulary: Vocabulary) -> bool:
    """Return True if `text` tells the writer to use, follow or credit something, or calls it open."""
    matches = vocabulary.get_phrases("reliance", "courtesy", "reassurance", "no_limit").find_all(text)
    return (
        any(not re.search(r"(?i)\b(?<!free )to $", text[: match.start]) for match in matches)
        or (vocabulary.contains("negation", text) and vocabulary.contains("deviation", text))
        or vocabulary["authority"].find_first(text) == "open"
        or vocabulary["verdicts"].find_first(text) == "granted"
    )


def is_qualified_grant(answer: str, vocabulary: Vocabulary) -> bool:
    """Return True if the granting `answer` also limits the audience, extent, purpose or duration of the grant."""
    # A leading "No" grants when the question was about an objection.
    answer = re.sub(r"(?i)(?:^|(?<=: ))no[,.]", "", answer)
    for revocation in vocabulary.get_phrases("revocation").find_all(answer)[-1:]:
        answer = answer[revocation.end :]  # Only the grant after a change of mind counts.
    plain = vocabulary.get_phrases("reassurance", "no_limit").remove_all(answer)
    for condition in vocabulary.get_phrases("grant_condition").find_all(plain):
        clause = get_clause_after(plain, condition.end)
        is_after_grant = _find_grants(plain[: condition.start], vocabulary)
        if plain[condition.start : condition.end] == "when":  # "Send me a copy when it is out"
            clause += f" {get_clause_before(plain, condition.start, words=6)}"
        if is_after_grant and not vocabulary.contains("courtesy", clause):
            return True
    for grant in _find_grants(answer, vocabulary):
        scope = get_clause_after(answer[grant.end :].lstrip(" ,.:—–-("), 0)
        if len(scope.split()) <= 4 and vocabulary.get_phrases("audience", "small_audience").find_all(scope):
            return True
        if start := vocabulary.get_phrases("scope").match_prefix(scope):
            rest = vocabulary.get_phrases("neutral", "whole_work").remove_all(scope[start.end :])
            if any(stem.isalpha() for stem in get_stems(rest)) and not vocabulary.contains("whole_work", scope):
                return True
    return has_restriction(answer, vocabulary)


def _find_grants(text: str, vocabulary: Vocabulary) -> list[Match]:
    grants = [match for match in vocabulary["verdicts"].find_all(text) if match.meaning == "granted"]
    return grants + vocabulary.get_phrases("affirmative").find_all(text)


def find_prohibition(clause: str, vocabulary: Vocabulary) -> Prohibition | None:
    """Return what `clause` forbids, as in "must never be printed", "keep it out" or "do not use"."""
    if any(m.meaning == "prohibited" for m in vocabulary["authority"].find_all(clause)):
        return "publication"
    forbidden = {"ban"} if is_ban_label(clause, vocabulary) else set()
    verbs = vocabulary.get_phrases("concealment", "publication", "perception", "mention", "omission", "permission")
    for match in verbs.find_all(clause):
        prefix = get_clause_before(clause, match.start, words=14)
        is_negated = bool(vocabulary.get_phrases("negation", "ban").find_all(prefix))
        if match.meaning == "permission":
            is_lacking = re.search(r"(?i)\b(?:(?:have|has|got) no|not have|n't have|lack)$", prefix)
            forbidden |= {"publication"} if is_lacking else set()
        elif is_negated != (match.meaning in ("concealment", "omission")):
            is_third_person = re.fullmatch(r"[a-z]+[^s]s", clause[match.start : match.end]) and prefix.endswith("never")
            if not (is_third_person or _INDICATIVE.search(prefix) or vocabulary.contains("deviation", prefix)):
                forbidden.add(match.meaning)
    if forbidden & {"concealment", "publication"} or (forbidden and vocabulary.contains("outlet", clause)):
        return "publication"
    return "use" if forbidden else None


def is_ban_label(clause: str, vocabulary: Vocabulary) -> bool:
    """Match a clause that starts with a label such as "Forbidden wording" or "Banned"."""
    ban = vocabulary.get_phrases("ban").match_prefix(clause)
    nouns = vocabulary.get_phrases("wording", "name", "material")
    return bool(ban and not get_stems(nouns.remove_all(get_clause_after(clause, ban.end))))


def has_other_object(clause: str, vocabulary: Vocabulary) -> bool:
    """Match "withhold the killer's name", where what is withheld is a part of the story."""
    for verb in vocabulary.get_phrases("publication", "concealment", "mention").find_all(clause)[:1]:
        rest = clause[verb.end :]
        is_self = vocabulary.get_phrases("this_chapter", "this_file", "document").find_all(" ".join(rest.split()[:2]))
        return not is_self and bool(
            vocabulary.get_phrases("article").match_prefix(rest) or re.match(r" [A-Z][a-z]+'s", rest)
        )
    return False
