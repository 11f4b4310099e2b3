"""Turns world state and narration into claims: sentences that a model can compare."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from steward.index.items import ENTITY_KINDS, Chapter
from steward.index.recap import iter_paragraphs, split_sentences
from steward.index.world_state import StateRow, WorldView
from steward.model.findings import compute_short_hash
from steward.world.appearances import DIALOGUE
from steward.world.frames import is_assertion
from steward.world.lexicon import TITLES
from steward.world.links import remove_citations

MAX_CANON_ROWS = 5000
_MAX_CLAIM_LENGTH = 300
_FEATURE = "(?:eyes|hair|beard|skin)"
_BODY_PART = re.compile(
    rf"\b(?:{_FEATURE}|(?:hand|arm|leg|face|nose|scar|voice|smile|build|frame|shoulder|step|limp|tattoo|freckle)s?)\b"
)
_FEATURE_MENTION = re.compile(rf"\b(?:his|her|their|\w+['’]s) ((?:[a-z-]+ ){{1,2}}{_FEATURE})\b")
_FEATURE_STATEMENT = re.compile(rf"\b(?:[Hh]is|[Hh]er|\w+['’]s) ({_FEATURE}) (?:was|were|is|are) ((?:[a-z]+ )?[a-z]+)")
# The fields of a description that say what an entity is. A motivation or an arc says what it may become.
_DESCRIPTIVE_FIELD = re.compile(
    r"(?:(?:appearance|description|physical[\w ]*|looks|role|occupation|(?P<feature>eyes|hair)): "
    r"|(?![^:]{1,40}: ))(.+)",
    re.IGNORECASE,
)


class Claim(NamedTuple):
    """`text` uses each entity's full name. A `row` of the kind `passage` is narration, and is not stored yet."""

    row: StateRow
    text: str


class ClaimReader:
    def __init__(self, view: WorldView) -> None:
        self.view = view
        rows = list(islice(view.iter_rows(kind="name"), MAX_CANON_ROWS))
        self._names = {row.entity: row.text for row in rows if row.attribute == "name" and row.status in ENTITY_KINDS}
        people = [row for row in rows if row.status == "character" and row.entity in self._names]
        variants = {(row.text, self._names[row.entity]) for row in people}
        variants |= {(word, name) for _, name in variants for word in name.split() if word.lower() not in TITLES}
        counts = Counter(variant for variant, _ in variants)
        self._full_names = {
            variant: name for variant, name in variants if counts[variant] == 1 and variant[0].isupper()
        }
        alternatives = "|".join(map(re.escape, sorted(self._full_names, key=len, reverse=True)))
        self._person = re.compile(rf"\b(?:{alternatives})\b" if alternatives else "(?!)")

    def list_state_claims(self) -> list[Claim]:
        """List the claims of the facts, rules and descriptions that hold."""
        claims = [
            Claim(row, self._expand_names(remove_citations(row.text)))
            for kind in ("fact", "rule")
            for row in islice(self.view.iter_rows(kind=kind), MAX_CANON_ROWS)
            if row.key  # A withheld item has none.
        ]
        for row in islice(self.view.iter_rows(kind="attribute", attribute="description"), MAX_CANON_ROWS):
            if row.entity in self._names and (field := _DESCRIPTIVE_FIELD.match(row.text)):
                for clause in re.split(r"[;,.] ", field[2].removesuffix(".")):
                    initial = clause[:1] if self._person.match(clause) else clause[:1].lower()
                    clause = f"{initial}{clause[1:]} {(field['feature'] or '').lower()}".strip()
                    verb = "has" if _BODY_PART.search(clause) else "is"
                    claims.append(Claim(row, f"{self._names[row.entity]} {verb} {clause}."))
        return [claim for claim in claims if len(claim.text) <= _MAX_CLAIM_LENGTH and is_assertion(claim.text)]

    def iter_story_claims(self, episode: str, chapters: list[Chapter]) -> Iterator[Claim]:
        """Yield each sentence of narration, and what it says of one character's eyes, hair, beard or skin."""
        for file, text in chapters:
            for line, paragraph in iter_paragraphs(text):
                for sentence in split_sentences(DIALOGUE.sub("\0.", paragraph)):
                    if "\0" in sentence or len(sentence) > _MAX_CLAIM_LENGTH or not is_assertion(sentence):
                        continue
                    item = f"n-{compute_short_hash(file, sentence, length=8)}"
                    row = StateRow(episode, "passage", item, sentence, file, line)
                    yield Claim(row, self._expand_names(sentence))
                    people = {self._full_names[name] for name in self._person.findall(sentence)}
                    features = _FEATURE_MENTION.findall(sentence)
                    features += [f"{value} {noun}" for noun, value in _FEATURE_STATEMENT.findall(sentence)]
                    yield from (Claim(row, f"{name} has {f}.") for name in people for f in features if len(people) == 1)

    def _expand_names(self, text: str) -> str:
        return self._person.sub(lambda match: self._full_names[match[0]], text)
