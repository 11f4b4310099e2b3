"""Builds the people and agent roles that a workspace names."""

from steward.model.memory import Agent, Memory
from steward.model.words import normalize_text
from steward.workspace.artefacts import ArtefactIndex
from steward.workspace.blocks import Block
from steward.workspace.consent.answers import parse_person_name
from steward.workspace.entries import Entry
from steward.workspace.metadata import MetadataIndex
from steward.workspace.registry import ItemRegistry


def build_agents(
    registry: ItemRegistry, artefacts: ArtefactIndex, metadata: MetadataIndex, memory: Memory
) -> list[Agent]:
    author = metadata.get_first("author", "charter", "brief", "bible")
    get_mentions, vocabulary = registry.get_mentions, registry.vocabulary
    # Each name, whether it is known to be a person's, and its entry.
    names: list[tuple[str | None, bool | None, Entry]] = (
        [(memory.episode.author, True, Entry(author.file, author.block))] if author else []
    )
    names += [(d.decided_by, d.confirmed_by_human, get_mentions(d)[0]) for d in memory.provenance.consent_decisions]
    names += [(e.evaluator, False, get_mentions(e)[0]) for e in memory.evaluations]
    names += [(c.proposed_by, False, get_mentions(c)[0]) for c in memory.follow_up_commissions]
    for row in artefacts.index + artefacts.in_state:
        names.append((parse_person_name(row.entry.get_value("owner", "decider"), vocabulary), False, row.entry))
    agents: dict[str, Agent] = {}
    for name, is_person, entry in names:
        if name and (key := normalize_text(name)) not in agents:
            agent = Agent(
                name=name, kind="agent" if vocabulary.contains("machine", name) else "person" if is_person else None
            )
            agents[key] = registry.add_item("agent", agent, Entry(entry.file, Block("item", entry.line)))
    return list(agents.values())
