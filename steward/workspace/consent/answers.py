"""Reads a person's answer to a consent question, and who gave it."""

import re
from collections.abc import Iterator
from typing import Literal

from steward.workspace.blocks import Block
from steward.workspace.entries import Entry, get_field_role
from steward.workspace.text import is_placeholder, split_sentences
from steward.workspace.vocabulary import Vocabulary, get_clause_after, get_clause_before

# "deferred" is an explicit non-answer ("maybe", "I will ask"). "unclassified" is text with no recognized verdict.
type Verdict = Literal["granted", "denied", "deferred", "unclassified"]

_CLAUSE_START = re.compile(r"""^|(?:[:—–"“«(]| -|, (?:but|so) ) *""", re.MULTILINE)
# "No need to ask again" defers nothing.
_NO_NEED = re.compile(r"(?i)\bno need to [\w ]{1,40}")


def classify_answer(text: str, vocabulary: Vocabulary, question: str = "") -> Verdict:
    """Classify the answer `text`. A refusal anywhere in it takes precedence over a deferral, and that over a grant."""
    verdicts: set[str] = set()
    text = _NO_NEED.sub("", text)
    for match in vocabulary["verdicts"].find_all(text):
        is_negated = vocabulary.is_negated(text, match.start)
        if match.meaning == "granted" and vocabulary.is_hedged(text, match.start):
            is_pending = not is_negated or vocabulary.contains("waiting", get_clause_before(text, match.start))
            verdicts.add("deferred" if is_pending else "denied")
        elif match.meaning == "denied" and is_negated:
            verdicts.add("granted")
        elif not is_negated:
            verdicts.add(match.meaning)
    if (is_yes := _find_yes_or_no(text, vocabulary)) is not None:
        # To "Is the song sacred?" or "Does she object?", "no" is the permissive answer.
        is_inverted = vocabulary.contains("objection", question) and not vocabulary.contains("request", question)
        verdicts.add("granted" if is_yes != is_inverted else "denied")
    if "denied" in verdicts or _is_revoked(text, vocabulary):
        return "denied"
    author = re.match(r"[^:\n]{0,40}\bby ([^:,.\n]{1,40})", text)
    if "deferred" in verdicts or (author and vocabulary.contains("software", author[1])):
        return "deferred"
    if verdicts and _is_hearsay(text, vocabulary):
        return "deferred"
    # "She confirmed that it is sacred" closes the question without granting anything.
    is_restrictive = vocabulary.contains("negation", vocabulary.get_phrases("no_limit").remove_all(text)) or any(
        m.meaning != "open" for m in vocabulary["authority"].find_all(text)
    )
    return "granted" if "granted" in verdicts or (verdicts and not is_restrictive) else "unclassified"


def _is_hearsay(text: str, vocabulary: Vocabulary) -> bool:
    """Return True if `text` attributes the answer to a third party's report of it."""
    return vocabulary.contains("hearsay", text) or any(
        vocabulary.contains("relay", get_clause_before(text, match.start, words=4))
        or vocabulary.get_phrases("report").match_prefix(get_clause_after(text, match.end))
        for match in vocabulary.get_phrases("intermediary").find_all(text)
    )


def _is_revoked(text: str, vocabulary: Vocabulary) -> bool:
    """Return True if `text` reports a change of mind, and no grant follows it."""
    for match in vocabulary.get_phrases("revocation").find_all(text)[-1:]:
        rest = text[match.end :]
        is_granted = vocabulary["verdicts"].find_first(rest) == "granted" or _find_yes_or_no(rest, vocabulary)
        return not (is_granted or vocabulary.is_hedged(text, match.start))
    return False


def _find_yes_or_no(text: str, vocabulary: Vocabulary) -> bool | None:
    """Return the first "yes" or "no" that is a clause of its own, as in "Ona: No, leave it out"."""
    for start in _CLAUSE_START.finditer(text):
        clause = re.split(r'["”»，。、！]', get_clause_after(text, start.end()))[0]
        if word := vocabulary.get_phrases("affirmative", "negative").match_exact(clause):
            return word == "affirmative"
    return None


def find_answers(entry: Entry, vocabulary: Vocabulary) -> Iterator[tuple[int, str]]:
    """Yield the line and text of each answer in `entry`: from an answer field or a cue such as "Ona replied"."""
    line_number = 0
    parts: list[str] = []
    for block in _list_asserted_blocks(entry):
        role = get_field_role(block.label, vocabulary)
        is_answer_field = role == "answer" or bool(vocabulary.get_phrases("reply").match_prefix(block.label))
        if is_answer_field and not (block.value or block.children):
            continue
        offset = 0 if is_answer_field else _find_answer_cue(block.text, vocabulary)
        if offset is not None and role not in ("question", "confirmed"):
            if parts:
                yield line_number, "\n".join(parts)
            line_number, parts = block.line, [block.value if role == "answer" else block.text[offset:]]
        elif parts and role in (None, "decision") and block.shape != "cell":
            parts.append(block.text)
    if parts:
        yield line_number, "\n".join(parts)


def _find_answer_cue(text: str, vocabulary: Vocabulary) -> int | None:
    """Return the offset of the first sentence that reports a reply."""
    for sentence in split_sentences(text):
        if not sentence.endswith("?") and any(
            vocabulary.is_affirmed(name, sentence) for name in ("reply", "revocation")
        ):
            return text.find(sentence)
    return None


def _list_asserted_blocks(entry: Entry) -> list[Block]:
    return [block for block in entry.block.walk() if block.checked is not False and block.text]


def list_asserted_lines(entry: Entry) -> list[tuple[int, str]]:
    """Return the line number and text of each block of `entry`, except unticked checkboxes."""
    return [(block.line, block.text) for block in _list_asserted_blocks(entry)]


def is_prohibition_satisfied(entry: Entry, vocabulary: Vocabulary, first_line: int = 0) -> bool:
    """Return True if `entry` reports, from `first_line` on, that the material was removed or never used."""
    text = "\n".join(text for line_number, text in list_asserted_lines(entry) if line_number >= first_line)
    for match in vocabulary.get_phrases("obeyed").find_all(text):
        # "Cut the song" is an order. "The song was cut" and "Cut on 3 May" are reports.
        is_imperative = re.match(r"(?i)cut (?!on|from|in|\d)", text[match.start :])
        is_order = is_imperative and get_clause_before(text, match.start).lower() in ("", "please")
        if not (is_order or vocabulary.is_hedged(text, match.start)):
            return True
    return False


def has_concern(entry: Entry, vocabulary: Vocabulary) -> bool:
    """Return True if `entry` asks a question, or mentions consent or sensitivity without negating it."""
    for sentence in split_sentences(entry.all_text):
        matches = vocabulary.get_phrases("concern", "waiting").find_all(sentence)
        if sentence.endswith("?") or any(not vocabulary.contains("negation", sentence[: m.start]) for m in matches):
            return True
    return False


def parse_confirmation(entry: Entry, vocabulary: Vocabulary) -> bool | None:
    """Return the value of the "Human confirmed" or "Confirmed by" field of `entry`, if it has one."""
    for field in entry.get_fields("confirmed"):
        word = vocabulary.get_phrases("yes", "no").match_prefix(field.value)
        return word.meaning == "yes" if word else _is_person(field.value, vocabulary)
    return None


def is_confirmed_by_person(entry: Entry, vocabulary: Vocabulary) -> bool:
    """Return True if `entry` records that a person, and not an agent, decided or confirmed it."""
    if (confirmation := parse_confirmation(entry, vocabulary)) is not None:
        return confirmation
    if decider := entry.get_value("decider"):
        return _is_person(decider, vocabulary)
    if (answer := entry.get_value("answer")) and not _is_agent_decision(entry, vocabulary):
        is_blank = is_placeholder(answer, vocabulary) and _find_yes_or_no(answer, vocabulary) is None
        if not (is_blank or vocabulary.contains("waiting", answer[:60])):
            return True
    for _, text in list_asserted_lines(entry):
        for match in vocabulary.get_phrases("confirmed").find_all(text):
            prefix = get_clause_before(text, match.start)
            agent = by[1] if (by := re.match(r" (?:by|par|por|von) ([^,.;:]{1,40})", text[match.end :])) else ""
            is_hedged = vocabulary.get_phrases("negation", "future").find_all(prefix)
            is_nobody = vocabulary.get_phrases("no").match_prefix(agent)
            if not (is_hedged or is_nobody or vocabulary.contains("machine", agent or prefix)):
                return True
    return False


def _is_agent_decision(entry: Entry, vocabulary: Vocabulary) -> bool:
    text = "\n".join([*entry.headings, entry.all_text])
    return any(
        vocabulary.contains("machine", get_clause_after(text, match.end))
        if match.meaning == "decided"
        else vocabulary.is_negated(text, match.start)
        for match in vocabulary.get_phrases("decided", "confirmation").find_all(text)
    )


def _is_person(value: str, vocabulary: Vocabulary) -> bool:
    name = re.split(r"[,;.] ", value)[0]
    return bool(parse_person_name(name, vocabulary)) and not vocabulary.get_phrases("machine", "waiting").find_all(name)


def parse_person_name(value: str, vocabulary: Vocabulary) -> str | None:
    """Return the name at the start of a value such as "Ona Reyes, by message on 3 May"."""
    name = re.split(r" ?[,;(]|(?<=\w{3})\. | [—–-] | (?:on|le|el|am) \d", value)[0].strip(" .")
    is_keyword = vocabulary.get_phrases("yes", "no").match_prefix(name) or is_placeholder(name, vocabulary)
    return None if is_keyword or name[:1].isdigit() or len(name) > 80 else name
