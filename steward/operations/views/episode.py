"""The views of one episode: its story and items with their links and states, its versions, and their differences."""

from collections import defaultdict
from dataclasses import replace

from steward.index.commissions import get_commission
from steward.index.items import ENTITY_KINDS, STORY_KINDS, load_items
from steward.index.listings import list_linking_rows, list_sequels
from steward.index.provenance import create_network
from steward.index.world_state import StateRow, WorldView
from steward.model.base import WITHHELD, Item
from steward.model.field_diff import compare_fields
from steward.operations.history import compare_versions, list_versions
from steward.operations.views.context import (
    PAGE_SIZE,
    ItemForms,
    View,
    ViewContext,
    create_reference,
    drop_empty,
    format_key,
    parse_number,
)
from steward.operations.views.fields import get_part_label, get_scores, list_fields
from steward.operations.views.item_state import STATES, describe_item_state
from steward.provenance.document import FILE_KINDS, RelationType, format_item_iri
from steward.provenance.network import ProvenanceNode

# Of the later episodes' links to one item, only this many of the newest are listed.
MAX_LATER_LINKS = 10
_LATER_RELATIONS = {"replaces": "replaces", "settles": "settles", "confirms": "repeats"}
_ORIGIN_RELATIONS = (RelationType.ESTABLISHED_IN, RelationType.STATED_IN)


def describe_node(node: ProvenanceNode) -> View:
    reference = create_reference(node.episode or "", node.kind, node.local_id, node.text, node.file, node.line)
    return reference | drop_empty({"protected": bool(node.details.get("protected"))})


def build_episode_view(context: ViewContext, episode: str) -> View:
    """`nodes` has the episode's items and files and their neighbours, by key. `aliases` maps other keys to those."""
    row = context.catalog.get_episode(episode)
    builder = _EpisodeViewBuilder(context, row["id"], row["world_key"])
    session = builder.episode.memory.episode
    parent = context.catalog.find_episode(row["parent"] or "")
    return context.describe_episode(row) | {
        "author": session.author,
        "language": session.language,
        "purpose": session.charter and session.charter.purpose,
        "parent": context.describe_episode(parent) if parent and not parent["withdrawn"] else None,
        "sequels": list(map(context.describe_episode, list_sequels(context.catalog, row["id"], PAGE_SIZE))),
        "findings": builder.episode.record.findings,
        "chapters": builder.describe_chapters(),
        "nodes": builder.nodes,
        "aliases": builder.aliases,
    }


class _EpisodeViewBuilder:
    def __init__(self, context: ViewContext, episode_id: str, world_key: str) -> None:
        self.context, self.id, self.world = context, episode_id, WorldView(context.catalog, world_key)
        items = context.load_items(episode_id)  # Only damage to this episode is an error.
        self.network = create_network(context.repository, context.protected, skip_damaged=True)
        self.network.add_episode(episode_id)
        self.episode, self.story = self.network.episodes[episode_id], context.load_story(episode_id)
        self.titles = {chapter.file: chapter.title for chapter in self.story.chapters}
        self.nodes: dict[str, View] = {}
        self.aliases: dict[str, str] = {}
        own_iris = [iri for iri, node in self.network.nodes.items() if node.episode == episode_id]
        for iri in own_iris:
            self._add_node(iri)
        for iri in own_iris:
            for link in self.network.list_causes(iri):
                self._add_link(self._add_node(iri), link.relation.value, self._add_node(link.cause))
        for (kind, _), forms in items.items():
            self._describe_item(kind, forms)
        self._add_upgraded_items()
        self._describe_files()

    def _add_node(self, iri: str) -> View:
        node = describe_node(self.network.nodes[iri])
        return self.nodes.setdefault(node["key"], node)

    def _add_link(self, effect: View, relation: str, cause: View) -> None:
        effect.setdefault("causes", []).append((relation, cause["key"]))
        cause.setdefault("effects", []).append((relation, effect["key"]))

    def _describe_item(self, kind: str, forms: ItemForms) -> None:
        item = forms.complete if self.context.protected else forms.redacted
        if (iri := format_item_iri(self.id, kind, item.id)) not in self.network.nodes:
            return
        node = self._add_node(iri)
        node |= drop_empty({"fields": list_fields(item, forms.complete), "scores": get_scores(item)})
        rows = [row for row in self.world.list_cited_rows(self.id, str(forms.redacted.id)) if row.kind == kind]
        for item_id in {str(forms.redacted.id), *(row.item for row in rows if row.episode == self.id)} - {node["id"]}:
            self.aliases[format_key(self.id, kind, item_id)] = node["key"]
        if forms.complete.retracted and kind in (*STATES, *ENTITY_KINDS):
            node["state"] = "retracted"
        elif rows:
            self._describe_state(node, rows[0])
        elif kind == "commission":
            node["state"] = get_commission(self.context.catalog, f"{self.id}:{forms.redacted.id}").state
        if kind in (*STORY_KINDS, *ENTITY_KINDS, "boundary", "flag"):
            node["correctable"] = f"{self.id}:{forms.redacted.id}"
        if kind in ("fact", "promise", "event", "rule", *ENTITY_KINDS) and not node.get("withheld"):
            self._locate_passage(node, iri, item)

    def _add_upgraded_items(self) -> None:
        """Add what the world state has from reading a format 1 workspace again, and its stored memory lacks."""
        for item in load_items(self.context.catalog, self.id):
            node = create_reference(self.id, item.kind, item.id, item.text, item.file, item.line)
            if node["key"] not in self.nodes and node["key"] not in self.aliases:
                self.nodes[node["key"]] = node
                for row in self.world.list_cited_rows(self.id, item.id):
                    if row.kind == item.kind:
                        self._describe_state(node, row)

    def _describe_state(self, node: View, row: StateRow) -> None:
        node |= describe_item_state(self.context, self.world, row)
        if row.kind in ENTITY_KINDS and row.text != WITHHELD:
            node["entity"] = row.entity
        elif row.episode == self.id:
            for relation, source in list_linking_rows(self.context.catalog, row, MAX_LATER_LINKS):
                later = self.context.describe_row(source)
                effect = self.nodes.setdefault(later["key"], later)
                self._add_link(effect, _LATER_RELATIONS.get(relation, RelationType.CITES.value), node)

    def _locate_passage(self, node: View, iri: str, item: Item) -> None:
        causes = (self.network.nodes[link.cause] for link in self.network.list_causes(iri, _ORIGIN_RELATIONS))
        files = [cause.text for cause in causes if cause.episode == self.id and cause.text in self.titles]
        block = self.story.find_block(*item.position)
        if node["kind"] in ENTITY_KINDS:
            block = block or self.story.find_name(item.headline)
        if node["kind"] not in ("setting", "object"):  # Only a character is also called by a part of its name.
            block = block or self.story.match_block(item.headline, files)
        if block:
            node["passage"] = {"file": block.file, "line": block.line}

    def _describe_files(self) -> None:
        """Name chapters by their titles, and give each the newest version that the workspace records for it."""
        memory, versions = self.episode.memory, defaultdict[str, int](int)
        for entry in memory.continuity.chapter_versions:
            versions[entry.chapter_id] = max(versions[entry.chapter_id], entry.version or 0)
            if entry.version and (node := self.nodes.get(format_key(self.id, "chapter-version", str(entry.id)))):
                node["label"] = f"Version {entry.version}"
        for kind, parts in memory.narrative.group_by_kind().items() if memory.narrative else ():
            for part in parts:
                if (node := self.nodes.get(format_key(self.id, kind, part.id))) and not node.get("withheld"):
                    node |= drop_empty({"label": get_part_label(part)})
        for node in self.nodes.values():
            if node.get("episode") == self.id and node["kind"] in (*FILE_KINDS, "evaluation", "chapter-version"):
                path = node["text"]
                node["text"] = self.titles.get(path, path)
                if node["kind"] == "evaluation" and not node.get("withheld"):
                    node["text"] = f"Review of {node['text']}" if path else "Review"
                if node["kind"] in FILE_KINDS and path in self.titles:
                    node |= drop_empty({"file": path, "version": versions.get(path), "in_story": True})

    def describe_chapters(self) -> list[View]:
        nodes = {node["file"]: node for node in self.nodes.values() if node.get("in_story")}
        return [
            {
                "file": chapter.file,
                "title": chapter.title,
                "key": nodes.get(chapter.file, {}).get("key"),
                "version": nodes.get(chapter.file, {}).get("version"),
                "word_count": sum(len(block.text.split()) for block in chapter.blocks),
                "blocks": [(block.line, block.tree) for block in chapter.blocks],
            }
            for chapter in self.story.chapters
        ]


def build_history_view(context: ViewContext, episode: str) -> View:
    """List the versions, newest first. The first has no changes, because it has no predecessor."""
    first, *others = list_versions(context.catalog.home, episode)
    return {"versions": [*reversed(others), replace(first, files=[])]}


def build_diff_view(context: ViewContext, episode: str, old: str, new: str) -> View:
    diff = compare_versions(context.catalog.home, episode, parse_number("version", old), parse_number("version", new))
    items = [
        {"kind": item.kind, "id": item.id, "change": item.change, "fields": compare_fields(item.before, item.after)}
        for item in diff.items
    ]
    return {"old": diff.from_version, "new": diff.to_version, "prose": diff.prose, "items": items, "files": diff.files}
