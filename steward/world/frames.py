"""Recognizes two statements that share a sentence frame and still say different things, which NLI models confuse."""

import re
from difflib import SequenceMatcher

from steward.model.words import split_words
from steward.world.conflicts import have_different_names
from steward.world.statements import parse_statement, stem_word

# A subject can have several objects of these verbs at once.
_MULTIVALUED_VERBS = frozenset(
    map(
        stem_word,
        "own keep speak play like love hate fear know learn teach owe visit carry give sell buy export import collect "  # noqa: SIM905
        "grow eat drink wear use work trust break meet read write paint sing study trade afraid fond".split(),
    )
)
_MIN_FRAME_RATIO = 0.5
_POSSESSION = re.compile(r"\b(?:has|have|had)\b(?! (?:been|never|not|just|\w+ed)\b)")
# What a character believes or says need not be true.
_ATTITUDE = re.compile(
    r"\b(?:believe[sd]?|thinks?|thought|suspect(?:s|ed)?|claim(?:s|ed)?|pretend(?:s|ed)?|dream(?:s|ed|t)?|imagine[sd]?"
    r"|wish(?:es|ed)?|hope[sd]?|rumou?r\w*|(?:tells|told) \w+ that|if|perhaps|maybe|might|would)\b|\?",
    re.IGNORECASE,
)


def is_assertion(text: str) -> bool:
    return not _ATTITUDE.search(text)


def can_both_hold(first_text: str, second_text: str) -> bool:
    """Return True if the statements differ in their subject, in two parts of one frame, or in a repeatable object."""
    first, second = parse_statement(first_text), parse_statement(second_text)
    if have_different_names(first, second):
        return True
    differences = [[t for t in a.tokens if t.term not in b.terms] for a, b in ((first, second), (second, first))]
    first_stems, second_stems = (list(map(stem_word, split_words(text))) for text in (first_text, second_text))
    matcher = SequenceMatcher(None, first_stems, second_stems, autojunk=False)
    shares_frame = matcher.ratio() >= _MIN_FRAME_RATIO
    # "Odile" and "Odile's mother" are different subjects.
    if shares_frame and any(tokens[0].is_possessed and not tokens[0].is_predicate for tokens in differences if tokens):
        return True
    if not all(differences) or bool(first.negated_terms) != bool(second.negated_terms):
        return False
    # "The hull is built of oak" and "the mast is built of pine" differ in two parts.
    if shares_frame and sum(operation[0] == "replace" for operation in matcher.get_opcodes()) > 1:
        return True
    has_other_object = all(any(not token.dimension for token in tokens) for tokens in differences)
    both_possess = all(map(_POSSESSION.search, (first_text, second_text)))
    is_repeatable = both_possess or not _MULTIVALUED_VERBS.isdisjoint(first.terms & second.terms)
    return shares_frame and has_other_object and is_repeatable and "only" not in split_words(first_text)
