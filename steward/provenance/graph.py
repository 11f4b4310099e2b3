"""Builds the PROV document of an episode. The document of a redacted episode contains nothing protected."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import cache
from typing import Any
from urllib.parse import quote

from steward.model.base import WITHHELD, Item
from steward.model.findings import compute_short_hash
from steward.model.words import normalize_text
from steward.provenance.document import (
    CREATIVE_COMMONS,
    ODRL,
    SOFTWARE,
    STEWARD,
    Document,
    Element,
    ElementType,
    Link,
    RelationType,
    Value,
    format_episode_iri,
    format_file_iri,
    format_item_iri,
    format_namespace,
)
from steward.provenance.rights import describe_decision_rights, describe_source_rights
lazy from steward.model.memory import (
    Agent,
    AuthorityFlag,
    ChapterVersion,
    ConsentDecision,
    Evaluation,
    Revision,
    Source,
)
lazy from steward.model.record import Episode
lazy from steward.policy.redaction import RedactedEpisode

# Unredacted only inside a bag, or by the keeper's explicit --protected.
type KeeperEpisode = RedactedEpisode | Episode
type _Properties = Mapping[str, Value | None]

# Item fields that the graph copies, each to a property of the same name.
_COPIED_FIELDS = {"id", "status", "previous", "resolved", "decision", "route", "version", "protected"}
_COPIED_FIELDS |= {"authority", "authorityStated", "answer", "confirmedByHuman"}
# In PROV a review follows its chapter. For the question of who allowed the chapter, the review is a cause.
_OVERSIGHT_RELATIONS = {
    Evaluation: RelationType.REVIEWED_IN,
    Revision: RelationType.REVISED_IN,
    ConsentDecision: RelationType.RULED_ON_IN,
}
_AGENT_CLASSES = {"person": "Person", "agent": "SoftwareAgent"}


def build_document(episode: KeeperEpisode, parent: str | None = None) -> Document:
    """`parent` is the resolved id of the parent, which a sequel that was archived first has not recorded."""
    return _DocumentBuilder(episode).build_graph(parent)


class _DocumentBuilder:
    def __init__(self, episode: KeeperEpisode) -> None:
        self.id, self.record, self.memory = episode.id, episode.record, episode.memory
        self.namespace = format_namespace(self.id)
        self.document = Document({"steward": STEWARD, "software": SOFTWARE, "episode": self.namespace})
        self.document.namespaces |= {"odrl": ODRL, "cc": CREATIVE_COMMONS}
        self.version_prefix = f"{self.namespace}v{self.record.version}"
        self.session, self.episode = f"{self.namespace}session", format_episode_iri(self.id)
        agents, sources = self.memory.provenance.agents, self.memory.provenance.sources
        # All withheld files and agents share one name, so that name must resolve to none of them.
        files = (file for file in self.record.files if file.path != WITHHELD)
        self.files = {file.path: format_file_iri(self.id, self.record.version, file.id) for file in files}
        self.agents = {
            normalize_text(a.name): format_item_iri(self.id, "agent", a.id) for a in agents if a.name != WITHHELD
        }
        self.sources = {str(source.id): format_item_iri(self.id, "source", source.id) for source in sources}
        self.chapters = set(self._resolve_files(path for source in sources for path in source.used_in or []))
        self.chapters.update(self._resolve_files(v.chapter_id for v in self.memory.continuity.chapter_versions))
        self.latest_drafts: dict[str, str] = {}

    def build_graph(self, parent: str | None) -> Document:
        session = self.memory.episode
        title, opened, closed = session.title or self.id, session.opened_at, session.closed_at
        ended = closed if closed and opened <= closed <= self.record.exported_at else None
        self._add_activity(self.session, "session", title, {}, opened, end=ended)
        self._add_submission()
        for kind, item in self.memory.items():
            self._add_item(kind, item)
        for fact, path in self._find_establishing_chapters():
            self._add_relations(fact, "wasInfluencedBy", self._resolve_files([path]), RelationType.ESTABLISHED_IN)
        self._add_element(self.episode, "episode", title, {"id": self.id, "world": session.world_id})
        self._add_relations(self.episode, "wasGeneratedBy", [self.session], RelationType.MADE_FROM)
        parent = parent or self.record.parent or session.parent_episode_id
        if parent and parent != self.id:
            self.document.namespaces["parent"] = format_namespace(parent)
            self._add_predecessor(self.episode, "wasDerivedFrom", format_episode_iri(parent))
        self._add_export()
        return self.document

    def _resolve_files(self, paths: Iterable[str | None]) -> list[str]:
        return [self.files[path] for path in paths if path in self.files]

    def _add_element(
        self, iri: str, kind: str, label: str, properties: _Properties, type: ElementType = "Entity", **fields: Any
    ) -> None:
        stated = {name: value for name, value in properties.items() if value is not None}
        self.document.elements[iri] = Element(iri, type, kind, label, {"episode": self.id, **stated}, **fields)

    def _add_activity(
        self, iri: str, kind: str, label: str, properties: _Properties, start: datetime | None, **times: datetime | None
    ) -> None:
        """A `start` before `times["earliest"]` or after the export becomes `statedTime`: PROV times must be ordered."""
        if start and not (times.get("earliest") or start) <= start <= self.record.exported_at:
            properties, start = {**properties, "statedTime": start}, None
        self._add_element(iri, kind, label, properties, "Activity", start=start, end=times.get("end"))

    def _add_relations(
        self,
        subject: str,
        name: str,
        targets: Iterable[str],
        relation: RelationType | None = None,
        invert: bool = False,
    ) -> None:
        for target in targets:
            effect, cause = (target, subject) if invert else (subject, target)
            self.document.relations.setdefault(
                (subject, name, target), Link(effect, relation, cause) if relation else None
            )

    def _add_predecessor(self, subject: str, name: str, iri: str) -> None:
        """Relate `subject` to an entity that another bag describes."""
        self.document.elements.setdefault(iri, Element(iri, "Entity", None, None, {}))
        self._add_relations(subject, name, [iri], RelationType.FOLLOWS)

    def _add_submission(self) -> None:
        sip = f"{self.version_prefix}.sip"
        self._add_element(sip, "sip", "The submitted workspace", {}, subclass="Collection")
        self._add_relations(sip, "wasGeneratedBy", [self.session])
        story_paths = {part.file for part in self.record.story}
        for file in self.record.files:
            iri = format_file_iri(self.id, self.record.version, file.id)
            properties = {name: getattr(file, name) for name in ("id", "sha256", "size", "pronom", "protected")}
            self._add_element(iri, "chapter" if file.path in story_paths else "file", file.path, properties)
            self._add_relations(sip, "hadMember", [iri])
            if file.path in story_paths:
                self._add_relations(iri, "wasGeneratedBy", [self.session])

    def _add_item(self, kind: str, item: Item) -> None:
        iri, (path, line) = format_item_iri(self.id, kind, item.id), item.position
        origins = self._resolve_files([path])
        sources = [self.sources[source_id] for source_id in item.source_ids or [] if source_id in self.sources]
        properties = {alias: getattr(item, field) for alias, field in _list_copied_fields(type(item))}
        properties |= {"file": path if origins else None, "line": line, "cites": " ".join(item.cites or []) or None}
        if isinstance(item, Agent):
            self._add_agent(iri, item.name, properties, item.kind)
        elif isinstance(item, Evaluation | Revision | ConsentDecision):
            # Consent may predate the session, but work on the session's files cannot.
            earliest = None if isinstance(item, ConsentDecision) else self.memory.episode.opened_at
            self._add_activity(iri, kind, item.headline, properties, item.at, earliest=earliest)
            self._relate_oversight(iri, item, sources)
            for origin in origins:
                self._add_relations(origin, "wasInfluencedBy", [iri], RelationType.STATED_IN, invert=True)
        elif isinstance(item, Source):
            self._add_element(iri, kind, item.headline, properties)
            self._relate_source(iri, item)
        else:
            self._add_element(iri, kind, item.headline, properties)
            self._add_relations(iri, "wasGeneratedBy", [self.session])
            self._add_relations(iri, "wasDerivedFrom", origins, RelationType.STATED_IN)
            is_flag = isinstance(item, AuthorityFlag)
            relation = RelationType.FLAGGED_IN if is_flag else RelationType.DRAWS_ON
            self._add_relations(iri, "wasDerivedFrom", sources, relation, invert=is_flag)
            if isinstance(item, ChapterVersion) and item.chapter_id != WITHHELD:
                self._relate_draft(iri, item.chapter_id, sources)

    def _relate_source(self, iri: str, source: Source) -> None:
        self._add_relations(self.session, "used", [iri])
        self.document.resources += describe_source_rights(iri, source)
        for relation, paths in (
            (RelationType.HELD_IN, source.files or []),
            (RelationType.STATED_IN, source.position[:1]),
        ):
            for file in self._resolve_files(paths):
                # A chapter may both list a source and draw on it, and derivation must be acyclic.
                self._add_relations(
                    iri, "wasInfluencedBy" if file in self.chapters else "wasDerivedFrom", [file], relation
                )
        for chapter in self._resolve_files(source.used_in or []):
            self._add_relations(chapter, "wasDerivedFrom", [iri], RelationType.DRAWS_ON)

    def _relate_draft(self, iri: str, path: str, sources: list[str]) -> None:
        if previous := self.latest_drafts.get(path):
            self._add_relations(iri, "wasRevisionOf", [previous], RelationType.FOLLOWS)
        self.latest_drafts[path] = iri
        for chapter in self._resolve_files([path]):
            self._add_relations(chapter, "wasDerivedFrom", sources, RelationType.DRAWS_ON)

    def _add_agent(self, iri: str, name: str, properties: _Properties, kind: str | None = None) -> None:
        self._add_element(iri, "agent", name, properties, "Agent", subclass=_AGENT_CLASSES.get(kind or ""))
        self._add_relations(self.session, "wasAssociatedWith", [iri], RelationType.BY)

    def _relate_oversight(self, iri: str, item: Evaluation | Revision | ConsentDecision, sources: list[str]) -> None:
        """Relate a review, a revision or a consent decision to the session, its subjects and its actor."""
        if isinstance(item, ConsentDecision):
            subjects = self._resolve_files(item.position[:1]) if item.decision == "release" else sources
        else:
            subjects = self._resolve_files([item.target])
        if item_id := (item.model_extra or {}).get("itemId"):  # A correction or a link decision.
            subjects = [
                format_item_iri(self.id, kind, item_id) for kind, each in self.memory.items() if each.id == item_id
            ]
        if not subjects and isinstance(item, Evaluation) and item.target_kind == "draft":
            subjects = self._resolve_files(part.file for part in self.record.story)
        self._add_relations(self.session, "wasInformedBy", [iri])
        self._add_relations(iri, "used", subjects, _OVERSIGHT_RELATIONS[type(item)], invert=True)
        self._add_relations(iri, "used", sources, RelationType.DRAWS_ON)
        if not subjects and item.headline != WITHHELD:
            self._add_relations(self.episode, "wasInfluencedBy", [iri], _OVERSIGHT_RELATIONS[type(item)])
        if actor := next(
            filter(None, (getattr(item, name, None) for name in ("evaluator", "decided_by", "decidedBy"))), None
        ):
            if (key := normalize_text(actor)) not in self.agents:
                agent_id = f"named-{compute_short_hash(key, length=8)}"
                self.agents[key] = format_item_iri(self.id, "agent", agent_id)
                self._add_agent(self.agents[key], actor, {"id": agent_id})
            self._add_relations(iri, "wasAssociatedWith", [self.agents[key]], RelationType.BY)
        if isinstance(item, ConsentDecision):
            assigner = self.agents[key] if actor else None
            self.document.resources += describe_decision_rights(iri, item, subjects, assigner)

    def _add_export(self) -> None:
        record, version = self.record, self.record.version
        sip, export, aip, dip = (f"{self.version_prefix}.{part}" for part in ("sip", "export", "aip", "dip"))
        software = SOFTWARE + quote(record.software.replace(" ", "-"), safe="")
        self.document.elements[software] = Element(software, "Agent", None, record.software, {}, "SoftwareAgent")
        self._add_activity(
            export, "export", f"Export of version {version}", {}, record.exported_at, end=record.exported_at
        )
        self._add_relations(export, "wasAssociatedWith", [software], RelationType.BY)
        self._add_relations(export, "used", [sip], RelationType.MADE_FROM)
        properties = {"version": version, "provisional": self.memory.episode.provisional}
        self._add_element(aip, "aip", f"{self.id}, version {version}", properties)
        for name, target in (("wasGeneratedBy", export), ("wasDerivedFrom", sip), ("specializationOf", self.episode)):
            self._add_relations(aip, name, [target], RelationType.MADE_FROM)
        if version > 1:
            self._add_predecessor(aip, "wasRevisionOf", f"{self.namespace}v{version - 1}.aip")
        if record.story:
            self._add_element(dip, "dip", "The reader bundle", {})
            self._add_relations(dip, "wasGeneratedBy", [export])
            delivered = self._resolve_files(
                path for part in record.story for path in (part.file, *part.embeds.values())
            )
            self._add_relations(dip, "wasDerivedFrom", [aip, *delivered], RelationType.MADE_FROM)

    def _find_establishing_chapters(self) -> Iterator[tuple[str, str]]:
        """Yield (fact IRI, chapter path). A chapter's `environmentDelta` is its facts as sentences, in ledger order."""
        continuity = self.memory.continuity
        deltas = [(v.chapter_id, f"{v.environment_delta} ") for v in continuity.chapter_versions if v.environment_delta]
        offsets = [0] * len(deltas)
        for fact in continuity.facts:
            sentence = f"{fact.text} " if fact.text.endswith((".", "?", "!")) else f"{fact.text}. "
            for index, (path, delta) in enumerate(deltas):
                if delta.startswith(sentence, offsets[index]):
                    offsets[index] += len(sentence)
                    yield format_item_iri(self.id, "fact", fact.id), path
                    break


@cache
def _list_copied_fields(item_type: type[Item]) -> list[tuple[str, str]]:
    return [(field.alias, name) for name, field in item_type.model_fields.items() if field.alias in _COPIED_FIELDS]
