"""Builds the NCP layer: characters as players, beats as moments, and the stated Dramatica choices."""

import re
from dataclasses import replace
from typing import Any

from steward.model import narrative as ncp
from steward.model.base import Item
from steward.model.memory import Character, Statement
from steward.model.words import normalize_text
from steward.workspace.builders.beats import find_beat_entries
from steward.workspace.divisions import find_divisions
from steward.workspace.entries import Entry
from steward.workspace.metadata import MetadataIndex
from steward.workspace.registry import ItemRegistry
from steward.workspace.text import strip_parentheticals

_VECTORS = {
    "main_character_resolve": ("change", "steadfast"),
    "influence_character_resolve": ("change", "steadfast"),
    "main_character_growth": ("stop", "start"),
    "main_character_approach": ("do_er", "be_er"),
    "problem_solving_style": ("linear", "holistic"),
    "story_limit": ("optionlock", "timelock"),
    "story_driver": ("action", "decision"),
    "story_outcome": ("success", "failure"),
    "story_judgment": ("good", "bad"),
}
_THROUGHLINES = {
    "Main Character": "i",
    "Influence Character": "you",
    "Relationship Story": "we",
    "Objective Story": "they",
}
_SYNONYMS = {
    "mc": "main character",
    "ic": "influence character",
    "impact character": "influence character",
    "rs": "relationship story",
    "os": "objective story",
    "overall story": "objective story",
    "judgement": "judgment",
}
_APPRECIATION = re.compile(
    rf"Story (Goal|Consequence|Costs|Dividends|Requirements|Prerequisites|Preconditions|Forewarnings)"
    rf"|({'|'.join(_THROUGHLINES)}) (Domain|Concern|Issue|Problem|Solution|Symptom|Response|Benchmark)"
    r"|(Main|Influence) Character (Unique Ability|Critical Flaw)|(Objective|Relationship) Story (Catalyst|Inhibitor)"
)
_ELEMENTS = frozenset(
    """Ability Acceptance Accurate Actuality Avoid Aware Cause Certainty Change Chaos Conscience Consider Control
    Deduction Desire Determination Disbelief Effect Ending Equity Evaluation Expectation Faith Feeling Help
    Hinder Hunch Inaction Induction Inequity Inertia Knowledge Logic Oppose Order Perception Possibility
    Potentiality Proaction Probability Process Production Projection Protection Proven Pursuit Reaction
    Reconsider Reduction Result Speculation Support Temptation Test Theory Thought Trust Uncontrolled Unending
    Unproven Non-acceptance Non-accurate Re-evaluation Self-aware""".split()  # noqa: SIM905
)
_OVERVIEWS: dict[Any, str] = {"Logline": "premise", "Genre": "genre"}
_MAX_SEQUENCE = {"signpost": 4, "progression": 16, "event": 64}
_UNKNOWN_CHOICE = 'This is not a known Dramatica choice; expected a line such as "Story outcome: success".'


class NarrativeBuilder:
    def __init__(self, registry: ItemRegistry) -> None:
        self._registry, self._vocabulary = registry, registry.vocabulary
        # For the id of each part, the item that holds its origin and protection. NCP allows no extra keys.
        self.items: dict[str, Item] = {}

    def build_narrative(self, characters: list[Character], metadata: MetadataIndex) -> ncp.Narrative:
        players = list(map(self._build_player, characters))
        subtext = ncp.Subtext(perspectives=[], players=players, storypoints=[], storybeats=[], dynamics=[])
        for entry in self._registry.get_entries("dramatica"):
            self._add_choice(entry, subtext)
        summaries = []
        for label, name in _OVERVIEWS.items():
            stated = metadata.get_first(name, "brief", "bible")
            if stated and self._vocabulary["premise_aspects"].find_first(
                stated.block.label or stated.block.text
            ) not in (None, "premise"):
                # A story promise or the stakes are the logline only if no premise is stated.
                others = metadata.get_all(name, "brief", "bible")
                stated = next(
                    (
                        o
                        for o in others
                        if o.value and self._vocabulary["about"].match_exact(o.block.label or o.block.text)
                    ),
                    stated,
                )
            if stated:
                key = self._register_item("overview", stated.value, Entry(stated.file, stated.block))
                summaries.append(ncp.Overview(id=key, label=label, summary=stated.value, storytelling=""))
        moments = self._build_moments()
        return ncp.Narrative(subtext=subtext, storytelling=ncp.Storytelling(overviews=summaries, moments=moments))

    def _register_item(self, kind: str, text: str, entry: Entry, prefix: str = "") -> str:
        item = self._registry.add_item(kind, Statement(text=text), entry)
        self.items[key := f"{prefix}{item.id}"] = item
        return key

    def _build_player(self, character: Character) -> ncp.Player:
        """NCP requires a Dramatica element of each motivation, so one that names no element goes to `bio`."""
        self.items[key := f"player_{character.id}"] = character
        entries = self._registry.get_mentions(character)
        fields = [f for entry in entries for f in entry.fields]
        inline = re.findall(r"(?:^|[.;] )([\w ]{1,20}): ([^.;]+)", character.description or "")
        pairs = {label: value for label, value in [*inline, *((f.label, f.value) for f in fields)] if value}
        motivations, biography = [], []
        for label, value in pairs.items():
            if self._vocabulary.contains("motivation", label):
                names, *rest = re.split(r" ?[:(—–] ?| - ", value, maxsplit=1)
                elements = [name.strip(" .").capitalize() for name in re.split(r"[,;/&]| and ", names)]
                if all(element in _ELEMENTS for element in elements):
                    common = {"illustration": "".join(rest).rstrip(")"), "storytelling": ""}
                    motivations += [{"narrative_function": element, **common} for element in elements]
                else:
                    biography.append(f"{label}: {value}")
        role, visual, audio = (
            next((f.value for f in fields if f.role == r), "") for r in ("role", "appearance", "voice")
        )
        texts: dict[str, Any] = {"summary": character.description or "", "bio": " ".join(biography), "storytelling": ""}
        return ncp.Player(
            id=key,
            name=character.name,
            role=role,
            visual=visual,
            audio=audio,
            motivations=motivations,
            perspectives=[],
            **texts,
        )

    def _build_moments(self) -> list[ncp.Moment]:
        moments: list[ncp.Moment] = []
        for entry in find_beat_entries(self._registry):
            if not (content := self._registry.get_content(entry, "beat")):
                continue
            position = " ; ".join([*entry.headings, *(f"{f.label} {f.value}" for f in entry.get_fields("act"))])
            acts = [number for unit, number in find_divisions(position, self._vocabulary) if unit == "act" and number]
            settings = (f.value for f in entry.fields if self._vocabulary["sections"].match_exact(f.label) == "setting")
            turn = entry.get_value("turn")
            moment = ncp.Moment(
                id=self._register_item("beat", content.head, entry),
                act=acts[-1] if acts else None,
                order=len(moments),
                summary=content.head,
                synopsis=content.detail or (turn if turn != content.head else ""),
                setting=next(settings, ""),
                timing=entry.get_value("timing"),
                imperatives="",
                storybeats=[],
            )
            moments.append(moment)
        return moments

    def _add_choice(self, entry: Entry, subtext: ncp.Subtext) -> None:
        block, cells = entry.block, [cell.text for cell in entry.block.children]
        label, value = (block.label, block.value) if block.label else re.split(r" [—–-] |$", block.text, maxsplit=1)
        label, value = (cells[0], " ".join(cells[1:])) if block.shape == "row" else (label, value or " ".join(cells))
        name = re.sub(
            rf"\b({'|'.join(_SYNONYMS)})\b", lambda m: _SYNONYMS[m[0]], normalize_text(strip_parentheticals(label))
        )
        throughlines = [t for t in _THROUGHLINES if entry.headings and t.lower() in entry.headings[-1].lower()]
        # A short label, such as "Outcome" or "Domain", takes its prefix from the heading or from the story.
        titles = [f"{prefix} {name}".strip().title() for prefix in ("", *throughlines, "Story", "Main Character")]
        dynamic = next((key for title in titles if (key := title.lower().replace(" ", "_")) in _VECTORS), "")
        compact_value = normalize_text(value).replace(" ", "")
        vector = next((v for v in _VECTORS.get(dynamic, ()) if compact_value.startswith(v.replace("_", ""))), None)
        beat = re.search(rf"({'|'.join(_MAX_SEQUENCE)}) (\d\d?)$", name)
        point_of_view = _THROUGHLINES.get(re.sub(" (Throughline|Perspective)$", "", titles[0])) or (
            self._vocabulary["points_of_view"].find_first(
                f"{label} ; {re.findall(r'[(][^()]*[)]', value)} ; {value[:20]}"
            )
        )
        common: dict[str, Any] = {"summary": value, "storytelling": ""}
        if vector:
            key = self._register_item("dynamic", label, entry)
            subtext.dynamics.append(ncp.Dynamic(id=key, dynamic=dynamic, vector=vector, **common))
        elif title := next(filter(_APPRECIATION.fullmatch, titles), None):
            key = self._register_item("storypoint", label, entry)
            subtext.storypoints.append(
                ncp.Storypoint(id=key, appreciation=title, illustration="", perspectives=[], **common)
            )
        elif beat and 0 < int(beat[2]) <= _MAX_SEQUENCE[beat[1]]:
            key = self._register_item(
                "storybeat", label, replace(entry, id=None), "beat_"
            )  # NCP has a pattern for this id.
            common |= {"scope": beat[1], "sequence": int(beat[2])}
            subtext.storybeats.append(ncp.Storybeat(id=key, perspectives=[], **common))
        elif point_of_view:
            common |= {
                "author_structural_pov": point_of_view,
                "summary": value if titles[0] in _THROUGHLINES else entry.all_text,
            }
            subtext.perspectives.append(ncp.Perspective(id=self._register_item("perspective", label, entry), **common))
        elif self._registry.workspace.roles[entry.file] != "notes":
            self._registry.report_warning("unknown-choice", entry, _UNKNOWN_CHOICE)
