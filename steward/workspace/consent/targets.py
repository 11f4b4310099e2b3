"""Resolves the sources and files that a statement is about, and applies an authority to them."""

import posixpath
import re

from steward.model.memory import Source
from steward.workspace.artefacts import ArtefactIndex
from steward.workspace.consent import details
from steward.workspace.consent.authority import Level, is_protected
from steward.workspace.consent.files import find_unavailable_files
from steward.workspace.consent.labels import find_label_names
from steward.workspace.consent.mentions import Target
from steward.workspace.consent.sources import SourceRegistry
from steward.workspace.entries import Entry
from steward.workspace.vocabulary import get_stems

# "The grove in chapters/two.md" names a part of the fiction, not the file.
_PREPOSITIONAL_PHRASE = re.compile(r"\b(?:in|of|from|before|after|until|by|see|per|with|dans|de|en) \S+")
CHAPTER_SUBJECT = re.compile(r"(?i)^chapter \w+(?= (?:is|must|may) )")
_SELECTOR = re.compile(r"(?i) (?:the |\w+ (?:marked|tagged|labell?ed|that (?:is|are)) (?:as )?)?")
_INFERRED_MESSAGE = (
    "This statement may restrict a source, so the source is protected. If it restricts nothing, reword it without the "
    'limit. In a constraint or a protocol note, start it with "Use", "Follow" or "Credit".'
)


class TargetResolver:
    def __init__(self, sources: SourceRegistry, artefacts: ArtefactIndex, story_title: str | None) -> None:
        self.sources, self.workspace, self.vocabulary = sources, sources.workspace, sources.vocabulary
        self._artefacts, self._story_title = artefacts, story_title
        # Applied after every explicit statement, so that only a source that has none gets a warning.
        self.inferred: list[tuple[Target, Entry]] = []

    def find_targets(self, text: str, file: str) -> list[Target]:
        """Return the sources and files that `text` names, including research files that are absent."""
        paths = self.workspace.paths.find_mentioned(text, (), file)
        if any(map(self.is_record, paths)):
            direct = set(self.workspace.paths.find_mentioned(_PREPOSITIONAL_PHRASE.sub("", text), (), file))
            paths = [path for path in paths if path != file and (path in direct or not self.is_record(path))]
        if chapter := CHAPTER_SUBJECT.match(text):
            paths += self._artefacts.find_named_stories(chapter[0])
        for absent in find_unavailable_files(self.workspace, text, (), file) if "/" in text else ():
            if self.vocabulary.contains("source_directory", posixpath.dirname(absent.path)):
                paths.append(absent.path)
        return [*self.sources.find_mentioned(text), *paths]

    def find_source_targets(self, text: str, file: str) -> list[Target]:
        """Return the sources that `text` names, and the files in source directories that no ledger lists."""
        return [
            target
            for target in self.find_targets(text, file)
            if isinstance(target, Source)
            or (
                target in self.workspace.submission.files
                and not self.is_record(target)
                and self.vocabulary.contains("source_directory", posixpath.dirname(target))
            )
        ]

    def infer_targets(self, text: str, file: str) -> list[Target]:
        """Resolve a noun such as "the diary" to the only source that has it in its title."""
        if self.workspace.roles.get(file) not in ("protocol", "constraints", "charter"):
            return []
        nouns = (get_stems(text[m.start : m.end])[0] for m in self.vocabulary.get_phrases("document").find_all(text))
        matches: list[Target] = [
            sources[0] for noun in nouns if len(sources := self.sources.by_stem.get(noun, [])) == 1
        ]
        return matches[:1]

    def find_subjects(self, entry: Entry) -> list[Target]:
        lead = f"{entry.get_value('material', 'source', 'subject', 'path')}\n{entry.text[:200]}"
        links = filter(None, (self.workspace.paths.resolve(link, entry.file) for link in entry.block.all_links))
        full_text = "\n".join([entry.all_text, *links])
        subjects = self.find_targets(lead, entry.file) or self.infer_targets(lead, entry.file)
        return subjects or self.find_targets(full_text, entry.file) or self.infer_targets(full_text, entry.file)

    def find_group(self, clause: str, entry: Entry) -> list[Target]:
        """Return the sources that a `clause` in a ledger means by "all sources", "the rest" or "these"."""
        vocabulary = self.vocabulary
        start = vocabulary.get_phrases("universal", "group").match_prefix(clause)
        if not start or entry.block.shape == "row":
            return []
        # "All restricted sources" and "every source marked sacred" select by authority, and give none.
        terms = (m for m in vocabulary["authority"].find_all(clause) if m.meaning not in ("open", "prohibited"))
        if any(_SELECTOR.fullmatch(clause, start.end, term.start) and clause[term.end :].strip(" .") for term in terms):
            return []
        sources = self.list_ledger_sources(entry.file)
        if start.meaning == "group" and "above" not in clause:
            ledger = self.sources.ledger_entries.get(entry.file, [])
            sources = [source for other, source in ledger if other.headings[-1:] == entry.headings[-1:]] or sources
        is_remainder = vocabulary.contains("remainder", clause)
        return [source for source in sources if not (is_remainder and source.authority_stated)]

    def list_ledger_sources(self, file: str) -> list[Source]:
        return list({id(source): source for _, source in self.sources.ledger_entries.get(file, [])}.values())

    def is_record(self, target: Target) -> bool:
        """Return True for the path of story text or of notes about the fiction, as opposed to source material."""
        return isinstance(target, str) and self.workspace.roles.get(target) not in (None, "material")

    def apply_level(self, level: Level | None, targets: list[Target], entry: Entry, title: str = "") -> None:
        for target in targets if level else ():
            needs_source = is_protected(level) or (level == "unknown" and not self.is_record(target))
            for source in self._get_sources(target, entry, title, needs_source):
                self.sources.state_authority(source, level)

    def apply_details(self, targets: list[Target], entry: Entry, title: str = "") -> None:
        roles = {detail.role for detail in details.list_details(entry, self.vocabulary)} if targets else set()
        if roles & {"expires", "protected_name", "label"} or (targets and any(find_label_names(entry.all_text))):
            for target in targets:
                is_fiction = self.is_record(target) and self.workspace.roles[str(target)] not in ("story", "research")
                for source in self._get_sources(target, entry, title, may_create=not is_fiction):
                    self.sources.apply_details(source, entry, is_own_entry=False)

    def apply_inferred(self) -> None:
        reported_lines = set()
        for target, entry in self.inferred:
            for source in self._get_sources(target, entry, "", may_create=True):
                if not source.is_restricted and (entry.file, entry.line) not in reported_lines:
                    reported_lines.add((entry.file, entry.line))
                    self.sources.registry.report_warning("restriction-inferred", entry, _INFERRED_MESSAGE)
                self.sources.state_authority(source, "restricted")

    def _get_sources(self, target: Target, entry: Entry, title: str, may_create: bool) -> list[Source]:
        """Return the sources of `target`. With `may_create`, a file that has none gets one, with its own `title`."""
        if isinstance(target, Source):
            return [target]
        if may_create and target not in self.sources.by_file:
            # A title is protected across the home, so a chapter's name alone would match those of other stories.
            name = posixpath.basename(target) + f" ({self._story_title})" * self.is_record(target)
            origin = Entry(entry.file, entry.block, rule="file-statement")
            source = self.sources.create_source(title if title and target == entry.file else name, origin)
            self.sources.by_file[target].append(source)
            if target in self.workspace.submission.files:
                source.files, source.location = [target], target
            else:
                source.unavailable_files = find_unavailable_files(self.workspace, target, (), entry.file) or None
        return self.sources.by_file.get(target, [])
