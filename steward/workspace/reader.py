"""Runs the five passes on a workspace, and returns its memory with the inputs of the gates."""

from dataclasses import dataclass
from pathlib import Path

from steward.filesystem.snapshot import DirectorySnapshot
from steward.model.base import Item
from steward.model.memory import Continuity, Entity, Memory, Provenance, Setting, World
from steward.model.settings import HomeSettings
from steward.workspace.artefacts import ArtefactIndex
from steward.workspace.builders.agents import build_agents
from steward.workspace.builders.characters import CharacterRegistry
from steward.workspace.builders.commissions import build_commissions
from steward.workspace.builders.contradictions import Conflict, build_conflicts, find_active_blockers
from steward.workspace.builders.entities import build_entities
from steward.workspace.builders.evaluations import Review, build_reviews
from steward.workspace.builders.facts import build_facts
from steward.workspace.builders.links import find_unlisted_citation, link_items
from steward.workspace.builders.narrative import NarrativeBuilder
from steward.workspace.builders.promises import build_promises
from steward.workspace.builders.revisions import build_chapter_versions, build_revisions
from steward.workspace.builders.statements import build_statements, build_story_notes, build_timeline
from steward.workspace.consent.decisions import Consent, read_consent
from steward.workspace.consent.sources import SourceRegistry
from steward.workspace.entries import Entry
from steward.workspace.manuscript import Manuscript, read_manuscript
from steward.workspace.metadata import MetadataIndex
from steward.workspace.registry import ItemExplanation, ItemRegistry
from steward.workspace.routes import LocatedValue
from steward.workspace.session import get_stated_session_id, read_session
from steward.workspace.state import State, read_state
from steward.workspace.workspace import Workspace


@dataclass
class ParsedWorkspace:
    workspace: Workspace
    memory: Memory
    session_id_stated: bool
    state: State
    artefacts: ArtefactIndex
    manuscript: Manuscript
    reviews: list[Review]
    consent: Consent
    conflicts: list[Conflict]
    ledger_blockers: list[LocatedValue]
    # The first citation of a source, if there is no source ledger.
    unledgered: list[LocatedValue]
    # Each item with its entries, which hold more text than the item keeps.
    mentions: list[tuple[Item, list[Entry]]]
    # For each narrative part, the item that holds its origin.
    narrative_items: dict[str, Item]
    explanations: list[ItemExplanation]


def read_workspace(directory: Path, home_settings: HomeSettings, provisional: bool = False) -> ParsedWorkspace:
    workspace = Workspace(DirectorySnapshot(directory), home_settings)
    registry, metadata, artefacts = ItemRegistry(workspace), MetadataIndex(workspace), ArtefactIndex(workspace)
    session, manuscript = read_session(metadata), read_manuscript(metadata, artefacts, provisional)
    session.manuscript = [story.file for story in manuscript.stories]
    sources = SourceRegistry(registry)
    consent = read_consent(sources, artefacts, session)
    reviews, evaluations = build_reviews(registry, artefacts, session.opened_at.year)
    facts, conflicts, cast = build_facts(registry), build_conflicts(registry), CharacterRegistry(registry)
    revisions, commissions = build_revisions(registry, artefacts), build_commissions(registry)
    session.child_commission_ids = [str(commission.id) for commission in commissions]
    narrative_builder = NarrativeBuilder(registry)
    has_story = workspace.list_files("story", "assembled", "storybeats") or registry.get_entries("beat")
    memory = Memory(
        schema_version="episodic-memory.v1.0",
        episode=session,
        narrative=narrative_builder.build_narrative(cast.characters, metadata) if has_story else None,
        world=World(
            settings=build_entities(registry, "setting", Setting),
            rules_introduced=build_statements(registry, "rule"),
            characters_advanced=cast.characters,
            objects=build_entities(registry, "object", Entity),
            premise=build_story_notes(registry, "premise"),
            style=build_story_notes(registry, "style"),
            themes=build_statements(registry, "theme"),
            boundaries=build_statements(registry, "boundary") + consent.boundaries,
        ),
        provenance=Provenance(
            sources=sources.members,
            consent_decisions=consent.decisions,
            authority_flags=consent.flags,
            revisions=revisions,
        ),
        continuity=Continuity(
            promises=build_promises(registry),
            facts=facts,
            timeline=build_timeline(registry),
            contradictions=[conflict.contradiction for conflict in conflicts],
            chapter_versions=build_chapter_versions(registry, artefacts, revisions, facts, cast.changes),
        ),
        evaluations=evaluations,
        follow_up_commissions=commissions,
    )
    memory.provenance.agents = build_agents(registry, artefacts, metadata, memory)
    link_items(registry, sources, artefacts, session)
    memory.provenance.narrative_items = {
        key: Item(origin=item.origin, source_ids=item.source_ids) for key, item in narrative_builder.items.items()
    }
    citation = find_unlisted_citation(registry, sources)
    return ParsedWorkspace(
        workspace,
        memory,
        bool(get_stated_session_id(metadata)),
        read_state(metadata),
        artefacts,
        manuscript,
        reviews,
        consent,
        conflicts,
        ledger_blockers=[LocatedValue("", entry.file, entry.line) for entry in find_active_blockers(registry)],
        unledgered=[LocatedValue("", citation.file, citation.line)] if citation else [],
        mentions=list(registry.iterate_items()),
        narrative_items=narrative_builder.items,
        explanations=registry.explanations,
    )
