"""What the outline and the deliverables require of the manuscript, what is excluded from it, and its order."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from steward.model.words import normalize_text
from steward.workspace.artefacts import ACCEPTED, ArtefactIndex
from steward.workspace.blocks import Block
from steward.workspace.divisions import Division, find_divisions, get_file_division, parse_leading_number
from steward.workspace.entries import create_entry
from steward.workspace.metadata import MetadataIndex
from steward.workspace.ordering import MANIFEST_NAME, has_position, reorder_paths
from steward.workspace.project import expand_patterns
from steward.workspace.routes import LocatedValue
from steward.workspace.story import Story
from steward.workspace.text import split_sentences

# A Markdown link, a wikilink, a file name, or a YAML list item.
_LISTED_FILE = re.compile(
    r"""(?m)\]\(<?([^)>\n]{1,300})|\[\[([^\]|#\n]{1,300})|([\w./-]{1,200}\.(?:md|txt)\b)|^ *- (\w[\w ,'’-]{0,200})$"""
)


class StoryReference(NamedTuple):
    """The story files, or else the divisions, that one line names."""

    file: str
    line: int
    paths: list[str]
    divisions: list[Division]


class StoryPlan:
    def __init__(self, metadata: MetadataIndex, artefacts: ArtefactIndex) -> None:
        self._workspace, self._vocabulary = metadata.workspace, metadata.workspace.vocabulary
        self._artefacts, self._deliverables = artefacts, metadata.get_all("deliverables", "charter")
        self._outlines = self._workspace.list_files("outline") or self._workspace.list_files("beats")
        # The files whose own header states "Export: no".
        self.self_excluded = {
            path
            for path in self._workspace.list_files("story")
            if (stated := self._workspace.profiles[path].find_header_value("export"))
            and self._vocabulary.get_phrases("no").match_exact(re.split(r"[,.;(—]", stated[0])[0])
        }

    def sort_stories(self, stories: Mapping[str, Story]) -> list[Story]:
        """Return `stories` in the stated order, and report a file whose position nothing states."""
        sequence = self._find_stated_order(stories)
        unordered = [p for p in stories if p not in sequence and not has_position(self._workspace.profiles[p])]
        if unordered and len(stories) > 1:
            message = "Nothing states where this file is read. Number it, or list it under `order` in steward.toml."
            self._workspace.report_finding("warning", "unstated-order", unordered[0], None, message)
        return [stories[path] for path in reorder_paths(list(stories), sequence)]

    def _find_stated_order(self, stories: Mapping[str, Story]) -> list[str]:
        """Return the paths as `steward.toml` orders them, else a list of the files, else an outline."""
        workspace, paths = self._workspace, list(stories)
        if stated := expand_patterns(workspace.settings.order, paths):
            return [path for matches in stated.values() for path in matches]
        is_numbered = all(workspace.profiles[path].numbers for path in paths)
        readmes = workspace.list_files("readme") * (not is_numbered)
        for file in [*filter(MANIFEST_NAME.fullmatch, workspace.submission.files), *readmes]:
            references = _LISTED_FILE.findall(workspace.read_lenient_text(file))
            resolved = (workspace.paths.resolve("".join(groups), file) for groups in references)
            sequence = list(dict.fromkeys(path for path in resolved if path and path in stories))
            # A generated directory listing, or a list with the newest chapter first, states no reading order.
            is_listing = is_numbered and (sequence == sorted(sequence) or (len(paths) > 2 and sequence == paths[::-1]))
            if _is_complete(sequence, paths) and not is_listing:
                return sequence
        # Chapters are renumbered more often than their outline is updated, so it only positions the other files.
        chapters = [p.path for p in map(workspace.profiles.__getitem__, paths) if "chapter" in p.units and p.numbers]
        if len(chapters) == len(paths) and not workspace.is_session:
            return []
        sequences = (list(self._find_outlined_paths(file, stories)) for file in self._outlines if len(paths) > 1)
        sequence = max(sequences, key=lambda sequence: len(set(sequence)), default=[])
        outlined, remaining = set(sequence), iter(sequence)
        if all(path in remaining for path in paths if path in outlined):
            return [path for path in paths if path in outlined]
        if workspace.is_session:
            return sequence
        # Where the files are numbered, a partial list in an outline is more likely to be cross-references.
        if is_numbered and not _is_complete(sequence, paths):
            return []
        return reorder_paths(list(dict.fromkeys(sequence)), chapters)

    def _find_outlined_paths(self, file: str, stories: Mapping[str, Story]) -> Iterator[str]:
        names = {path: story.title or self._workspace.profiles[path].name for path, story in stories.items()}
        titles = {
            normalize_text(re.split(r"[:—–.·-] ", name)[-1].replace("_", " ")): path for path, name in names.items()
        }
        titles = {title: path for title, path in titles.items() if not title.isdecimal()}
        is_number_unique = len(self._artefacts.by_division) * 2 > len(stories) or file in self._workspace.kit_paths
        for block in _get_lines(self._workspace.get_document(file)):
            subject = self._get_subject(file, block)
            cells = [cell.text for cell in block.children if block.shape == "row"]
            parts = cells or [block.bold_prefix, *re.split(r"[:—–(,.·]", block.text)[:2]]
            by_title = [
                titles[key] for part in parts if len(part) < 80 and (key := normalize_text(part)) and key in titles
            ]
            by_number = [p for division in subject.divisions for p in self._artefacts.by_division.get(division, [])]
            by_number = [path for path in by_number if path in stories and is_number_unique]
            # Two chapters may share a title, and two parts may each have a chapter 1.
            by_number *= len(by_number) == 1
            is_title_shared = by_number and by_title and stories[by_number[0]].title == stories[by_title[0]].title
            yield from (
                p for p in subject.paths or (by_number if is_title_shared else by_title) or by_number if p in stories
            )

    def find_unaccepted(self, accepted: set[str]) -> Iterator[LocatedValue]:
        """Yield each file or chapter that the deliverables or an accepted outline require and `accepted` lacks."""
        artefacts, workspace = self._artefacts, self._workspace
        accepted_divisions = {get_file_division(path, self._vocabulary) for path in accepted}
        units, seen = {unit for unit, _ in artefacts.by_division}, set(accepted)
        requested = [
            r
            for file, root, _ in self._deliverables
            for b in _get_lines(root)
            for r in self._parse_deliverable(file, b)
        ]
        outlines = [file for file in self._outlines if artefacts.get_status(file) in ACCEPTED]
        outlined = [
            self._get_subject(file, block) for file in outlines for block in _get_lines(workspace.get_document(file))
        ]
        # An outline may plan a whole book of which the deliverables request a part.
        is_scoped = any(reference.divisions for reference in requested)
        for index, reference in enumerate(requested + outlined):
            required = [(path, get_file_division(path, self._vocabulary)) for path in reference.paths]
            for unit, number in reference.divisions:
                files = artefacts.by_division.get((unit, number))
                if files or (unit in units and number and (index < len(requested) or not is_scoped)):
                    required.append((files[0] if files else f"{unit} {number}", (unit, number)))
            for name, division in required:
                is_replaced = division in accepted_divisions if division else artefacts.get_status(name) == "superseded"
                if name not in seen and not is_replaced and not self.is_excluded(name):
                    seen.add(name)
                    yield LocatedValue(name, reference.file, reference.line)

    def _parse_deliverable(self, file: str, block: Block) -> Iterator[StoryReference]:
        """Yield what `block` names, and the chapters that a count such as "Four accepted chapters" stands for."""
        text = _get_text(block)
        yield self._parse_reference(file, block, text)
        for match in self._vocabulary["divisions"].find_all(text):
            counts = (parse_leading_number(word, self._vocabulary)[0] for word in text[: match.start].split()[:-4:-1])
            count = next(filter(None, counts), 0)
            numbers = sorted(number for unit, number in self._artefacts.by_division if unit == match.meaning)
            if 1 < count < 1000 and text[match.end - 1] == "s" and numbers:
                numbers = numbers[:count] if len(numbers) >= count else [*range(numbers[0], numbers[0] + count)]
                yield StoryReference(file, block.line, [], [(match.meaning, number) for number in numbers])

    def is_excluded(self, name: str) -> bool:
        """True if the workspace states that the file or chapter `name` is left out of the export."""
        keys = {name, get_file_division(name, self._vocabulary)}
        return name in self.self_excluded or not keys.isdisjoint(self._exclusions)

    @cached_property
    def _exclusions(self) -> set[str | Division]:
        workspace = self._workspace
        files = workspace.list_files("state", "index", "outline", "charter", "closure", "revisions")
        # Outside a session, "omitted" in an outline is about the plot.
        files *= workspace.is_session
        references = (r for file in files for r in self._find_exclusions(file, workspace.get_document(file), False))
        return set[str | Division]().union(*(keys for r in references for keys in (r.paths, r.divisions)))

    def _find_exclusions(self, file: str, parent: Block, is_parent_excluded: bool) -> Iterator[StoryReference]:
        vocabulary = self._vocabulary
        for block in parent.children:
            text = block.text if block.shape == "heading" else block.all_text
            sentences = [sentence for sentence in split_sentences(text) if vocabulary.is_affirmed("left_out", sentence)]
            references = [self._parse_reference(file, Block("item", block.line), sentence) for sentence in sentences]
            if self._workspace.roles[file] == "revisions":
                references = [reference for reference in references if reference.divisions]
            if is_parent_excluded or (references and not any(r.paths or r.divisions for r in references)):
                reference = self._parse_reference(file, block, _get_text(block))
                references = [
                    self._get_subject(file, block) if not reference.paths and block.shape == "row" else reference
                ]
            yield from references
            if block.shape != "row" and block.children:
                is_caption = block.shape != "item" or not create_entry(block, file, vocabulary).get_fields("path")
                is_excluded = is_parent_excluded or (is_caption and vocabulary.is_affirmed("left_out", block.text))
                yield from self._find_exclusions(file, block, is_excluded)

    def _parse_reference(self, file: str, block: Block, text: str) -> StoryReference:
        resolver, links = self._workspace.paths, block.all_links if block.shape == "row" else block.links
        paths = [
            path for path in resolver.find_mentioned(text, links, file) if self._workspace.roles.get(path) == "story"
        ]
        is_directory = len(paths) > max(1, len(links) + len(re.findall(r"\.\w", text)))
        missing = [path for path in resolver.find_missing(text, (), file) if path.startswith(("chapters/", "scenes/"))]
        paths = [] if is_directory else paths + missing
        return StoryReference(file, block.line, paths, [] if paths else find_divisions(text, self._vocabulary))

    def _get_subject(self, file: str, block: Block) -> StoryReference:
        """Return the part of the story that an outline's line is about, without those that it merely refers to."""
        if block.shape == "paragraph" and not block.bold_prefix and not block.label:
            return StoryReference(file, block.line, [], [])
        reference = self._parse_reference(file, block, _get_text(block))
        cells = [f"{cell.label} {cell.text} ; {cell.text}" for cell in block.children[:2] if block.shape == "row"]
        lead = " ; ".join(cells) or " ".join(block.text.split()[:3])
        return (
            reference if reference.paths else reference._replace(divisions=find_divisions(lead, self._vocabulary)[:1])
        )


def _is_complete(sequence: list[str], paths: list[str]) -> bool:
    """True if `sequence` lists at least nine tenths of `paths`."""
    return len(set(sequence).intersection(paths)) * 10 >= len(paths) * 9


def _get_lines(parent: Block) -> list[Block]:
    return [block for block in parent.walk() if block.shape not in ("document", "cell") and block.level != 1]


def _get_text(block: Block) -> str:
    return " ; ".join(cell.text for cell in block.children) if block.shape == "row" else block.text
