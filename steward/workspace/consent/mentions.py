"""Protects each source that a constraint or a protocol note names, unless what it says is plainly harmless."""

import re
from collections.abc import Callable, Iterator

from steward.model.memory import Source
from steward.workspace.blocks import Block
from steward.workspace.consent import authority
from steward.workspace.consent.answers import classify_answer
from steward.workspace.consent.authority import PATH_OR_URL
from steward.workspace.consent.details import QUOTATION
from steward.workspace.consent.restrictions import find_prohibition, has_other_object, has_restriction, is_permissive
from steward.workspace.entries import Entry, get_field_role
from steward.workspace.text import ANY_ID, split_sentences
from steward.workspace.vocabulary import Vocabulary, get_stems

# A source, or the path of a file that may not have a source yet.
type Target = Source | str

CLAUSE_BREAK = re.compile(r"; |,? (?:but|while|whereas|unlike|mais|pero|aber) ")
# In "The ferry never runs at night (S1)", the source is the evidence for the rule and not its subject.
_CITATION = re.compile(r"[(\[][^()\[\]]{1,120}[)\]]|(?i:\b(?:see|per|according to|cf\.?) )\S+")
_METADATA_ROLES = ("route", "date", "decider", "proposer", "confirmed", "id")
# With one of these, a source in parentheses is the subject after all, as in "The lullaby (S1) stays at home".
_SOURCE_NOUNS = ("document", "wording", "permission", "custodian")


def find_restricted_targets(
    entry: Entry, find_targets: Callable[[str], list[Target]], vocabulary: Vocabulary, is_cleared: bool
) -> Iterator[Target]:
    """Yield the targets that `entry` restricts. With `is_cleared`, an unrecognized description restricts nothing."""
    caption = entry.headings[-1] if entry.headings else ""
    subjects = find_targets(caption)
    is_granted = classify_answer(entry.all_text, vocabulary) == "granted" or bool(entry.block.checked)
    sentences = list(_iter_sentences(entry.block, vocabulary))
    yield from _find_ungranted_requests(
        entry, [] if is_granted else [s for s, _ in sentences], find_targets, vocabulary
    )
    for sentence, is_statement in sentences:
        for index, clause in enumerate(CLAUSE_BREAK.split(sentence)):
            named, uncited = find_targets(clause), _CITATION.sub("", clause)
            subjects = named or subjects
            if sentence.endswith("?") or not subjects:
                continue
            text = strip_references(clause, named)
            if not named:
                is_elliptical = index and vocabulary.get_phrases("negation", "only", "limit").match_prefix(text)
                is_restricted = has_restriction(text, vocabulary) and (is_elliptical or _has_anaphor(text, vocabulary))
            elif not get_stems(vocabulary.get_phrases("neutral", "document").remove_all(text)):
                is_restricted = has_restriction(caption, vocabulary) and not caption.endswith("?")
            elif not (find_targets(uncited) or vocabulary.get_phrases(*_SOURCE_NOUNS).find_all(uncited)):
                is_restricted = find_prohibition(text, vocabulary) == "publication"
            else:
                is_about_consent = vocabulary.get_phrases("permission", "asking").find_all(text)
                needs_permissive = is_statement and not is_granted and (is_about_consent or not is_cleared)
                is_restricted = _is_restricted(text, bool(needs_permissive), vocabulary)
            yield from subjects if is_restricted else ()


def _find_ungranted_requests(
    entry: Entry, sentences: list[str], find_targets: Callable[[str], list[Target]], vocabulary: Vocabulary
) -> Iterator[Target]:
    """Yield the targets of an unticked "Get permission for S1", and of a "May we ...?" whose reply is not harmless."""
    for block in entry.block.walk():
        if block.checked is False and vocabulary.get_phrases("permission", "permission_record").find_all(block.text):
            yield from find_targets(block.text)
    for index, sentence in enumerate(sentences):
        if sentence.endswith("?") and vocabulary.get_phrases("request").match_prefix(sentence.rpartition(": ")[2]):
            reply = " ".join(text for text in sentences[index + 1 : index + 6] if not text.endswith("?"))
            if get_stems(reply) and not is_permissive(reply, vocabulary):
                yield from find_targets(sentence)


def _iter_sentences(root: Block, vocabulary: Vocabulary) -> Iterator[tuple[str, bool]]:
    """Yield each sentence, and False if it is only a title or a field that identifies the subject."""
    for block in [root] if root.shape == "row" else root.walk():
        parts = block.children if block.shape == "row" else [block]
        parts = [part for part in parts if get_field_role(part.label, vocabulary) not in _METADATA_ROLES]
        is_title = block.level or get_field_role(block.label, vocabulary) in ("material", "source", "subject", "path")
        if block.shape != "code" and block.checked is not False:
            text = ": ".join(" ".join([*part.links, part.text]) for part in parts)
            for sentence in split_sentences(text.replace("?: ", "?\n")):
                yield sentence, not is_title


def strip_references(text: str, targets: list[Target], replacement: str = " ") -> str:
    """Remove titles, paths, ids and quotations, whose words state nothing."""
    for title in (target.title for target in targets if isinstance(target, Source)):
        text = re.sub(re.escape(title), replacement, text, flags=re.IGNORECASE)
    return ANY_ID.sub(replacement, PATH_OR_URL.sub(replacement, QUOTATION.sub(replacement, text)))


def _has_anaphor(text: str, vocabulary: Vocabulary) -> bool:
    """Return True if `text`, which names no source, continues a statement about the last one named."""
    return bool(
        vocabulary.get_phrases(
            "anaphor", "wording", "revocation", "refusal", "permission", "audience", "waiting"
        ).find_all(text)
        or (find_prohibition(text, vocabulary) == "publication" and not has_other_object(text, vocabulary))
        or classify_answer(text, vocabulary) == "denied"
        or re.search(r"(?i)(?:\bnot|n't)\W*$", text)  # "Her brother is not."
        or vocabulary.get_phrases("negative").match_exact(text.rpartition(":")[2])
    )


def _is_restricted(text: str, needs_permissive: bool, vocabulary: Vocabulary) -> bool:
    """Return True if `text` has a restriction, or with `needs_permissive`, if it is not plainly harmless."""
    lead, _, rest = text.partition(": ")
    if is_permissive(rest, vocabulary) and not (_has_anaphor(lead, vocabulary) or find_prohibition(lead, vocabulary)):
        text = rest if vocabulary.contains("writing_craft", lead) else text  # "No anachronisms: follow S1"
    if has_restriction(text, vocabulary):
        return True
    if not needs_permissive or authority.strip_denials(text, vocabulary) != text:
        return False
    parts = [text, *(part for part in text.split(", ") if vocabulary.contains("wording", part))]
    return vocabulary.contains("audience", text) or not all(is_permissive(part, vocabulary) for part in parts)
