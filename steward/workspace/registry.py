"""Holds the classified entries of a workspace, and the items that the builders make from them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from steward.model.base import Item
from steward.model.findings import compute_short_hash
from steward.model.words import normalize_text
from steward.workspace.classifier import classify_file
from steward.workspace.classifier.context import Notice
from steward.workspace.classifier.profiles import PROFILES, RecordFile
from steward.workspace.entries import Entry, EntryContent, extract_content
from steward.workspace.story_names import StoryNames
from steward.workspace.workspace import Workspace

_SECTION_HINT = (
    "under a heading such as Facts or Promises, or add the heading to [vocabulary.sections] in steward.toml."
)


class ItemExplanation(NamedTuple):
    kind: str
    id: str
    file: str
    line: int
    rule: str


def compute_item_id(kind: str, item: Item, occurrence: int) -> str:
    """Return the id of an item that states none. Sequels cite these ids, so the hash must not change."""
    return f"{kind[0]}-{compute_short_hash(kind, normalize_text(item.headline), occurrence, length=8)}"


class ItemRegistry:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.vocabulary = workspace, workspace.vocabulary
        self.explanations: list[ItemExplanation] = []
        self._mentions: dict[int, tuple[Item, list[Entry]]] = {}
        self._used_ids: set[tuple[str, str]] = set()
        self._text_counts: Counter[tuple[str, str]] = Counter()
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        story_paths = workspace.list_files("story") or workspace.list_files("assembled")
        story, notes = (
            [workspace.profiles[p] for p in ps] for ps in (story_paths, workspace.list_files("notes", "bible"))
        )
        self.story_names = StoryNames(story, notes, self.vocabulary)
        episodes = [path for path in workspace.list_files("story") if path.lower().startswith("episodes/")]
        for role in PROFILES:
            paths = episodes if role == "episode" else workspace.list_files(role)
            files = [
                RecordFile(path, role, workspace.get_document(path), self.vocabulary, self.story_names)
                for path in paths
            ]
            # The first entry defines an item, so a ledger precedes the notes that repeat it.
            for file in sorted(files, key=lambda file: not file.is_ledger):
                self._classify_file(file)

    def _classify_file(self, file: RecordFile) -> None:
        report, reports_sections = self.workspace.report_finding, PROFILES[file.role].reports_sections
        reported_sections, entry_count = set(), 0
        for result in classify_file(file):
            if not isinstance(result, Notice):
                self._entries[result.kind].append(result.entry)
                entry_count += 1
            elif result.code == "remark" and file.role != "notes":
                message = "Read as a remark, not as an entry. Make it a list item if it should be remembered."
                report("note", "remark", file.path, result.block.line, message, result.block.text)
            elif reports_sections and result.headings not in reported_sections:
                reported_sections.add(result.headings)
                message = f"The entries in this section were not recognised or remembered. Put them {_SECTION_HINT}"
                report("warning", "unrecognised", file.path, result.block.line, message, result.headings)
        is_index = self.vocabulary.get_phrases("index").match_exact(file.path_parts[0])
        if file.role == "notes" and not entry_count and not is_index:
            message = f"This file looks like notes, but no item was read from it. Put its entries {_SECTION_HINT}"
            report("warning", "unrecognised", file.path, 1, message)
        if reports_sections or file.role == "notes":
            self.workspace.item_counts.setdefault(file.path, Counter())

    def get_entries(self, kind: str) -> list[Entry]:
        return self._entries[kind]

    def get_content(self, entry: Entry, *kinds: str) -> EntryContent | None:
        return extract_content(entry, self.vocabulary, *kinds)

    def add_item[T: Item](self, kind: str, item: T, entry: Entry) -> T:
        """Set the origin of `item` and its id: the id of `entry` if it is unused, else a hash of the headline."""
        item.origin, item.id = entry.origin, entry.id
        while not item.id or (kind, item.id) in self._used_ids:
            key = kind, normalize_text(item.headline)
            item.id = compute_item_id(kind, item, self._text_counts[key])
            self._text_counts[key] += 1
        self._used_ids.add((kind, item.id))
        self._mentions[id(item)] = (item, [entry])
        self.explanations.append(ItemExplanation(kind, item.id, entry.file, entry.line, entry.rule or kind))
        self.workspace.item_counts[entry.file][kind] += 1
        return item

    def add_mention(self, item: Item, entry: Entry) -> None:
        """Record that `entry` repeats or updates `item`, which then shares its citations and its protection."""
        self.get_mentions(item).append(entry)

    def get_mentions(self, item: Item) -> list[Entry]:
        return self._mentions[id(item)][1]

    def iterate_items(self) -> Iterator[tuple[Item, list[Entry]]]:
        """Yield each item with all of its entries, the defining one first."""
        return iter(self._mentions.values())

    def report_warning(self, code: str, entry: Entry, message: str) -> None:
        self.workspace.report_finding("warning", code, entry.file, entry.line, message, entry.all_text)
