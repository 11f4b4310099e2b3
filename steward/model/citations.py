"""Reads the relation that an entry states to each item that it cites, as in "Replaces ep1:F1 and ep2:F4"."""

import re
from typing import Literal

type Relation = Literal["replaces", "settles", "confirms", "mentions"]

# Only active forms count before a citation: "the lamp is replaced (ep1:F1)" describes the story, not the ledger.
_VERBS: dict[Relation, str] = {
    "replaces": "(?:replac|supersed|overrid|overrul|revis|updat|chang|overwrit)(?:es?|ing)"
    "|(?:correct|amend|retract|overturn)(?:s|ing)|retcon(?:s|ning)?|(?:retcon|correction|revision) (?:of|to)"
    "|replacement (?:of|for)|in place of|instead of|remplace|corrige|reemplaza|sustituye|ersetzt|korrigiert"
    "|取代|替换|替代",
    "settles": "(?:settl|resolv|clos)(?:es?|ing)|fulfill?s?|fulfilling|answer(?:s|ing)|(?:pays|paying) off|breaks|keeps"
    "|pay-?off (?:of|for)|résout|tient|règle|cumple|resuelve|erfüllt|löst|兑现|解决",
    "confirms": "confirm(?:s|ing)?|(?:restat|corroborat)(?:es|ing)|(?:repeat|reaffirm)(?:s|ing)"
    "|(?:consistent|agrees) with|confirme|confirma|bestätigt|确认|证实",
    "mentions": r"as in|see(?: also)?|cf\.?|compare|(?:un)?like|mentions|echoes|related(?: to)?"
    "|(?:replaced|superseded) by|voir|véase|siehe|参见",
}
_PARTICIPLES: dict[Relation, str] = {
    "replaces": "replaced|superseded|retconned|corrected|overridden|retracted|no longer (?:holds|true|canon)",
    "settles": "settled|resolved|fulfilled|answered|paid off",
    "confirms": "confirmed|still (?:holds|stands|true)",
}
# Each citation is masked with this character, so that the patterns need not know its forms.
_MASK = "\ufffc"
_FILLER = (
    rf"(?:[\s:：,&*_`\[\]+-]|{_MASK}|[\"“][^\"“”]{{1,200}}[\"”] ?\(?|(?<={_MASK})\)"
    r"|\b(?:and|both|the|old|earlier|previous|inherited|facts?|promises?|questions?|rules?|items?|et|y|und|le|la|el|a)\b)*"
)
_BEFORE = re.compile(
    r"(?P<hedge>(?:\b(?:not|never|nor|neither|without|may|might|could|would|will|should|to|if|partly|partially|possibly"
    r"|perhaps|maybe|ne|no|nicht)|n['’]t|不)\W*(?:yet |fully |quite |really )?)?(?<![a-z])"
    f"(?:{'|'.join(f'(?P<{name}>{verbs})' for name, verbs in _VERBS.items())}){_FILLER}$",
    re.IGNORECASE,
)
_AFTER = re.compile(
    rf"(?:[`\s,]|and|{_MASK})*(?:(?:is|are|now|hereby) )*"
    f"(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _PARTICIPLES.items())})(?! by {_MASK})\\b",
    re.IGNORECASE,
)
_CONTEXT_LENGTH = 300


def _compile_citations(citations: list[str]) -> re.Pattern[str]:
    """Match each citation as `<episode>:<id>` or as `<id> in <episode>`. Group `n + 1` is citation `n`."""
    parts = [[re.escape(part) for part in citation.rpartition(":")] for citation in citations]
    return re.compile(
        "|".join(rf"(?<![A-Za-z0-9-])({name}:{id_}|{id_} \w+ {name})(?![A-Za-z0-9])" for name, _, id_ in parts)
    )


def find_stated_relations(text: str, citations: list[str]) -> dict[str, Relation]:
    """Map each of `citations` that has a verb beside it in `text` to its relation. A hedged verb only mentions."""
    if not citations:
        return {}
    pattern = _compile_citations(citations)
    cited = [citations[(match.lastindex or 1) - 1] for match in pattern.finditer(text.replace(_MASK, " "))]
    masked = pattern.sub(_MASK, text.replace(_MASK, " "))
    relations: dict[str, Relation] = {}
    for citation, mask in zip(cited, re.finditer(_MASK, masked), strict=True):
        before = masked[max(0, mask.start() - _CONTEXT_LENGTH) : mask.start()]
        if match := _BEFORE.search(before) or _AFTER.match(masked[mask.end() : mask.end() + _CONTEXT_LENGTH]):
            groups = match.groupdict()
            relation = "mentions" if groups.get("hedge") else next(name for name in _VERBS if groups.get(name))
            if relations.get(citation, "mentions") == "mentions":
                relations[citation] = relation
    return relations


def strip_citations(text: str, citations: list[str]) -> str:
    """Return `text` without `citations` and their verbs, which say nothing about the story."""
    *parts, last = _compile_citations(citations).sub(_MASK, text).split(_MASK) if citations else [text]
    trimmed = (part[:-_CONTEXT_LENGTH] + _BEFORE.sub("", part[-_CONTEXT_LENGTH:]) for part in parts)
    return " ".join([*trimmed, last])
