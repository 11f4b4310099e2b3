"""Tells notes and an agent's remarks from story text that resembles them.

A character may also write "let me know" or "Status: red", so one signal is never enough to cut a passage.
"""

import re
from typing import Literal

from steward.workspace.blocks import LABEL
from steward.workspace.divisions import find_divisions
from steward.workspace.text import split_sentences, strip_parentheticals
from steward.workspace.vocabulary import Vocabulary, get_stems

# "certain" is cut. "likely" is cut if a rule or heading sets it apart. "possible" gets a warning.
type Likelihood = Literal["certain", "likely", "possible"] | None

_MAX_REMARK_LENGTH = 600
_ADDRESSEE = re.compile(r" (?:to|for|from|pour|à|para|de|an|für) [^:]{1,30}: ")
_WORD_COUNT = re.compile(r"(?i)(?:approx\w*\.? |about |约|約)?~?[\d ,.]+ ?(?:words|mots|palabras|wörter|文?字)\W*")
_FILE_REFERENCE = re.compile(r"\w\.md\b")


def classify_caption(text: str, vocabulary: Vocabulary, is_plan: bool = False) -> str | None:
    """Return the meaning in the `story_parts` table of a heading or label. `is_plan` is True if no prose follows."""
    terms = vocabulary["story_parts"]
    name = re.sub(r"^\W+|\W+$", "", strip_parentheticals(re.split(r": | [—–] ", text)[0]))
    change_terms = vocabulary.get_phrases("edits", "drafts")  # "Changes since the last draft"
    names_changes = len({match.meaning for match in change_terms.find_all(name)}) == 2
    if vocabulary.contains("not_story", text) or (
        names_changes and _is_filler(change_terms.remove_all(name), vocabulary)
    ):
        return "notes"
    planning_terms = vocabulary.get_phrases("planning", "workshop")  # "Plot threads advanced"
    if is_plan and vocabulary.contains("planning", name) and _is_filler(planning_terms.remove_all(name), vocabulary):
        return terms.match_exact(name) or "notes"
    if match := terms.match_prefix(name):
        rest = name[match.end :]
        if (
            not rest
            or vocabulary.get_phrases("workshop", "machine").find_all(rest)
            or terms.match_exact(rest) == "notes"
        ):
            return match.meaning
    ends_in_notes = any(match.meaning == "notes" and match.end == len(name) for match in terms.find_all(name))
    is_workshop = vocabulary.get_phrases("workshop").match_prefix(name) or vocabulary.contains("machine", name)
    return "notes" if ends_in_notes and is_workshop and not match else None  # "Line editor notes"


def is_notes_caption(line: str, vocabulary: Vocabulary) -> bool:
    """True for a paragraph such as "**Continuity notes**" that acts as a heading."""
    is_caption = len(line) < 40 and not re.search(r"[.。!?\"]$|: \S|,", line)
    return is_caption and classify_caption(line, vocabulary) == "notes"


def is_end_marker(line: str, vocabulary: Vocabulary) -> bool:
    """True for "End of Chapter 3"."""
    terms = vocabulary.get_phrases("end_marker")
    return bool(terms.find_all(line)) and _is_filler(terms.remove_all(line), vocabulary)


def is_labelled(lines: list[str], vocabulary: Vocabulary) -> bool:
    """True if `lines` start with a label that a scene card or a file header uses."""
    label = LABEL.match(lines[0].strip(" [("))
    return bool(label and (vocabulary["header_labels"].match_exact(label[1]) or classify_caption(label[1], vocabulary)))


def is_metadata(lines: list[str], vocabulary: Vocabulary, is_set_apart: bool) -> bool:
    """True if `lines` are a scene card or labelled notes about the text, rather than a letter's or a screen's."""
    pairs = [re.split(r" ?(?::+|\|) *", line.strip(" [(【"), maxsplit=1) for line in lines]
    if len(pairs[0]) < 2 or len(pairs[0][0].split()) > 6:
        return bool(_WORD_COUNT.fullmatch(lines[0].strip(" [(（")))
    card_labels = set()
    for label, value in (pair for pair in pairs if len(pair) == 2):
        kind, part = vocabulary["header_labels"].match_exact(label), classify_caption(label, vocabulary)
        card_labels |= {label.lower()} if kind == "card" else set()
        if kind == "status":
            status = vocabulary["artefact_status"].match_prefix(value)
            is_note = bool(
                status
                and status.meaning not in ("pending", "" if is_set_apart else "accepted")
                and not (label + value).isupper()
            )
        elif kind == "export":
            is_note = bool(vocabulary.get_phrases("yes", "no").match_exact(value))
        elif kind == "count":
            is_note = bool(re.match(r"[~≈v约約 ]*\d", value)) and not label.isupper()
        elif kind == "note":  # A character writes "Note: ..." too.
            is_note = label.lower().endswith(("s", "en")) or vocabulary.contains("craft", value)
        else:
            is_note = part in ("notes", "bookkeeping") or bool(kind and _FILE_REFERENCE.search(value))
        if is_note:
            return True
    return len(card_labels) > 1 and not "".join(lines).isupper()


def is_draft_note(line: str, vocabulary: Vocabulary) -> bool:
    """True for a paragraph such as "TODO: ..." or "Draft note: ...". A bare "Note:" may be a character's."""
    if line.startswith("[!") or not (label := LABEL.match(line)):
        return bool(re.match(r"(?i)\[!(?:note|todo)\]", line))
    is_specific = (" " in label[1] and line[label.end() :]) or label[1] in ("TODO", "FIXME", "TK")
    is_addressed = label[1].lower().startswith("note") and classify_caption(label[1], vocabulary)
    return bool(
        is_specific and (is_addressed or vocabulary["story_parts"].match_exact(label[1]) in ("notes", "marker"))
    )


def classify_bracketed(text: str, vocabulary: Vocabulary) -> Likelihood:
    """Return how likely it is that `[text]` is a note, such as "[TODO: fix]" or "[Note to Ona: ...]"."""
    match = vocabulary["story_parts"].match_prefix(text)
    if not match or match.meaning not in ("marker", "notes"):
        return None
    if text[match.start : match.end].isupper() or text[match.end :][:2].strip() in ("", ":"):
        return "certain"
    if match.meaning == "notes" and _ADDRESSEE.match(text[match.end :]):
        return "certain" if vocabulary.contains("craft", text) else "possible"
    return None


def classify_remark(lines: list[str], vocabulary: Vocabulary) -> Likelihood:
    """Return how likely it is that a paragraph is an agent's words to its author.

    It must both address someone ("Shall I", "Here is") and refer to the work ("chapter 3", "continue").
    """
    text = " ".join(lines).strip(" [()]（）")
    if (
        not text
        or len(text) > _MAX_REMARK_LENGTH
        or text[0] in "\"„«»'—–「『"
        or vocabulary.contains("narration", text)
    ):
        return None
    text = re.sub(r'"[^"]{12,}"', " ", text)
    sentences = [
        sentence for part in re.split(r"(?<=[。！？])", text) for sentence in split_sentences(part) if sentence
    ]
    scores = [(_score_address(sentence, vocabulary), _score_work(sentence, vocabulary)) for sentence in sentences]
    address, work = sum(score for score, _ in scores), min(2, sum(score for _, score in scores))
    # "Sure!" and a closing colon only reinforce another signal.
    has_assent = bool(vocabulary.get_phrases("assent").match_prefix(text))
    address += has_assent * bool(address or work > 1) + bool(
        address and address + work > 1 and text.endswith((":", "："))
    )
    signalled_count = sum(map(any, scores)) + has_assent
    if signalled_count * 2 < len(scores):
        return "possible" if address > 1 and work else None
    if address + work > 2:
        return "certain"
    if address and work:
        return "likely" if all(map(any, scores)) else "possible"
    # "Chapter 3 is complete", or "This chapter introduces Ona".
    report = vocabulary.get_phrases("finished", "summarizing").find_all(text[:40])
    if report and (work > 1 or (report[0].meaning == "summarizing" and vocabulary.contains("pieces", text[:40]))):
        return "likely"
    return "possible" if address > 1 else None


def _score_address(sentence: str, vocabulary: Vocabulary) -> int:
    """Score 2 for each phrase that only an assistant uses, and 1 for one that a character may start a clause with."""
    score = 0
    for match in vocabulary.get_phrases("service", "offer").find_all(sentence):
        before = sentence[: match.start].rstrip()
        # Chinese and Japanese may have the phrase anywhere in the sentence.
        is_initial = not before or before[-1] in ",—–" or sentence[match.start] > "\u3000"
        score += 2 * (":" not in before) if match.meaning == "service" else is_initial
    return score


def _score_work(sentence: str, vocabulary: Vocabulary) -> int:
    if any(number for _, number in find_divisions(sentence, vocabulary)):
        return 2
    rest = vocabulary.get_phrases("service", "offer").remove_all(sentence)
    terms = vocabulary.get_phrases("continuing")
    # "Shall I go on?" refers to the work, and "Should I write to her?" does not.
    is_bare = _is_filler(terms.remove_all(rest), vocabulary) or vocabulary.contains("service", sentence)
    craft_count = len(vocabulary.get_phrases("craft").find_all(rest))
    return craft_count + bool(terms.find_all(rest) and (is_bare or craft_count))


def _is_filler(text: str, vocabulary: Vocabulary) -> bool:
    rest = vocabulary["numbers"].remove_all(vocabulary.get_phrases("filler", "recent").remove_all(text))
    return not any(stem.isalpha() and len(stem) > 1 for stem in get_stems(rest))
