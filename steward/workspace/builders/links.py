"""Links each item to the sources, and to the items of other episodes, that its entries cite."""

import re
from collections import defaultdict

from steward.model.memory import Fact, Session, Source
from steward.workspace.artefacts import ArtefactIndex
from steward.workspace.consent.sources import SourceRegistry
from steward.workspace.divisions import find_divisions
from steward.workspace.entries import Entry
from steward.workspace.registry import ItemRegistry
from steward.workspace.text import ANY_ID, CITATION, ID_PATTERN, is_placeholder
lazy from steward.model.citations import find_stated_relations

_CITATION_IN_WORDS = re.compile(rf"\b({ID_PATTERN}) (?:in|of|from|de|dans|en) (\w+(?:[-.]\w+)*)")


def link_items(registry: ItemRegistry, sources: SourceRegistry, artefacts: ArtefactIndex, session: Session) -> None:
    """Set `used_in` of each source, and `source_ids` and `cites` of every other item."""
    source_ids_by_fact: dict[str | None, list[str]] = defaultdict(list)
    for source in sources.members:
        fields = (f for entry in registry.get_mentions(source) for f in entry.fields)
        usage = " ; ".join(
            f"{f.label} {f.value}" if f.role else f.value for f in fields if f.role in ("used", "since", "note", None)
        )
        for match in ANY_ID.finditer(usage):
            if not registry.vocabulary.is_negated(usage, match.start()):
                source_ids_by_fact[match[0]].append(str(source.id))
        chapters = registry.workspace.paths.find_mentioned(usage) + artefacts.find_named_stories(usage)
        source.used_in = [path for path in session.manuscript if path in chapters] or None
    fact_entries = {
        id(entry) for item, entries in registry.iterate_items() if isinstance(item, Fact) for entry in entries
    }
    for item, entries in registry.iterate_items():
        if isinstance(item, Source):
            continue
        source_ids = [str(source.id) for entry in entries for source in sources.find_cited(entry)]
        source_ids += [name for entry in entries if id(entry) in fact_entries for name in source_ids_by_fact[entry.id]]
        item.source_ids = list(dict.fromkeys(source_ids)) or None
        text = "\n".join(entry.all_text for entry in entries)
        citations = [match[0] for match in CITATION.finditer(text)]
        if parent := session.parent_episode_id:
            citations += [f"{parent}:{match[1]}" for match in _CITATION_IN_WORDS.finditer(text) if match[2] == parent]
        item.cites = list(dict.fromkeys(citations)) or None
        if item.cites:  # In a table, the verb is the label of the column.
            labelled = (f"{field.label}: {field.value}" for entry in entries for field in entry.fields)
            texts = [*labelled, *(entry.all_text for entry in entries if entry.block.shape != "row")]
            item.relations = find_stated_relations(".\n".join(texts), item.cites) or None


def find_unlisted_citation(registry: ItemRegistry, sources: SourceRegistry) -> Entry | None:
    """Return the first entry that cites a source, if the workspace has no source ledger."""
    workspace, vocabulary = registry.workspace, registry.vocabulary

    def cites_source(entry: Entry) -> bool:
        if workspace.roles.get(entry.file) not in ("ledger", "bible", "storybeats"):
            return False
        name = entry.get_value("source")
        is_internal = find_divisions(name, vocabulary) or any(
            p in workspace.kit_paths for p in workspace.paths.find_mentioned(name)
        )
        is_citation = not (is_placeholder(name, vocabulary) or sources.is_invention(name) or is_internal)
        return is_citation or bool(re.search(r"[(\[]S\d+[)\]]", entry.all_text))

    if sources.has_ledger:
        return None
    entries = (entry for _, entries in registry.iterate_items() for entry in entries)
    return next(iter(registry.get_entries("claim")), None) or next(filter(cites_source, entries), None)
