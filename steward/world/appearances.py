"""Finds the sentences of a story in which a dead character acts."""

import re
from functools import cache

from steward.index.items import Chapter
from steward.index.recap import iter_paragraphs, split_sentences
from steward.index.world_state import Decision, StateLink, StateRow, StateWriter
from steward.model.findings import compute_short_hash
from steward.world import lexicon
from steward.world.names import find_entity

_NAME = r"[A-ZÀ-Þ][\w-]*+\.?(?: [A-ZÀ-Þ][\w-]*+){0,3}+"
_ACTION = re.compile(
    rf"(?:^|[,;:—] ?|\b(?:and|but|then|when|as|while|until|before|now) )(?P<subject>{_NAME})(?:, [^,]{{1,60}},)? "
    r"(?:\w+ly |(?:was|is) (?=\w+ing\b))?(?P<verb>[a-zà-þ]\w+)"
    rf"|\b(?:said|says|asked|replied|answered|whispered|shouted|called|cried) (?P<speaker>{_NAME})(?!['’])"
)
DIALOGUE = re.compile(r"\"[^\"]*\"|“[^“”]*”|«[^«»]*»|(?<!\w)['‘](?:[^'‘’]|(?<=\w)['’](?=\w))*+['’]")
# A sentence with one of these words is about the past, the body or a vision.
_RECOLLECTION = re.compile(
    r"\b(?:remember|recall|memor|dream|imagin|ghost|grave|buri|coffin|corpse|funeral|mourn|haunt|portrait|photograph)"
    r"|\b(?:once|ago|dead|death|died|late|used to|had been)\b",
    re.IGNORECASE,
)
_NOT_ACTIONS = lexicon.STOP_WORDS | {"always", "never", "lay", "lies", "herself", "himself", "gone", "avait", "había"}


def add_appearances(episode: str, chapters: list[Chapter], writer: StateWriter, decisions: list[Decision]) -> None:
    """Propose a conflict for the first sentence of each chapter in which a character who died earlier acts."""

    @cache
    def find_death(name: str) -> StateRow | None:
        entity = find_entity(writer, "character", name)
        if not entity:  # The first word may only begin the sentence, as in "Then Ilse".
            first, _, rest = name.partition(" ")
            return find_death(rest) if rest and first.lower() in _SENTENCE_OPENERS else None
        life = writer.find_row(entity=entity, attribute="life")
        if not life or life.status != "dead":
            return None
        deaths = [row for row in writer.iter_rows(entity=entity, attribute="life") if row.status == "dead"]
        return None if deaths[-1].episode == episode else life

    links: dict[str, StateLink] = {}
    for file, text in chapters:
        for line, paragraph in iter_paragraphs(text):
            for sentence in split_sentences(DIALOGUE.sub(",", paragraph)):
                for match in _ACTION.finditer(sentence):
                    death = match["verb"] not in _NOT_ACTIONS and find_death(match["subject"] or match["speaker"])
                    if death and not _RECOLLECTION.search(sentence):
                        item = f"a-{compute_short_hash(death.reference, file, length=8)}"
                        if item not in links:
                            offset = paragraph.find(match["subject"] or match["speaker"])
                            values = sentence.lstrip(", ")[:300], file, line + paragraph.count("\n", 0, max(offset, 0))
                            row = writer.add_row(StateRow(episode, "appearance", item, *values))
                            links[item] = StateLink(row, "conflicts", death, "proposal")
    dismissed = {item for decision in decisions for item in (decision.item, decision.other_item)}
    for item, link in links.items():
        if item not in dismissed:
            writer.add_link(*link)


_SENTENCE_OPENERS = lexicon.STOP_WORDS | {
    "suddenly",
    "later",
    "outside",
    "inside",
    "finally",
    "slowly",
    "soon",
    "today",
}
