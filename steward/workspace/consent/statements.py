"""Applies the statements outside a source's own entry: in file headers, and in notes that name the source."""

import posixpath
import re
from collections.abc import Container, Iterator
from functools import partial

from steward.model.memory import Session, Source
from steward.workspace.artefacts import ArtefactIndex
from steward.workspace.blocks import Block
from steward.workspace.consent import authority
from steward.workspace.consent.authority import PATH_OR_URL, Context, is_protected
from steward.workspace.consent.files import add_implicit_files, is_material, read_as_markdown
from steward.workspace.consent.headers import read_header
from steward.workspace.consent.mentions import CLAUSE_BREAK, Target, find_restricted_targets, strip_references
from steward.workspace.consent.remarks import (
    find_restricting_comments,
    find_restricting_entries,
    is_restrictive_form,
    is_restrictive_remark,
)
from steward.workspace.consent.sources import SourceRegistry
from steward.workspace.consent.targets import CHAPTER_SUBJECT, TargetResolver
from steward.workspace.consent.wording import BoundaryWordingReader, read_entry_wording
from steward.workspace.entries import Entry, create_entry, get_field_role
from steward.workspace.normalizer import group_blocks
from steward.workspace.parser import parse_markdown
from steward.workspace.text import ID_PATTERN, split_sentences
from steward.workspace.vocabulary import get_clause_after

# In these files, a statement with no subject of its own applies to whatever its entry names.
_CONSENT_ROLES = ("constraints", "charter", "index", "sources")
_CONSENT_FILE = re.compile(
    r"(?i)(?:^|/)(?:(?:consents?|permissions?|rights)\.(?:md|txt|[ct]sv)|source(?:s|[-_]ledger)\.(?:txt|json|ya?ml))$"
    r"|^(?:research|inputs)/.*readme\.|\.bib$"
    r"|(?:^|/)(?:consents?|permissions|(?:consent|release)[-_ ]?forms?)/.*\.(?:md|txt)$"
)
# These also describe the fiction, so a statement counts only if its subject is a path or a source id.
_OTHER_ROLES = ("brief", "state", "handoff", "closure", "research", "ledger", "bible", "review", "readme")
_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_REFERENCE = re.compile(rf"{PATH_OR_URL.pattern}|\b{ID_PATTERN}\b")
_REFERENCE_HINT = re.compile(r"\w[./]\w|[A-Z]-?\d")
# The source, replaced by "file", is the subject of the clause, or the object of a permission or of a negative order.
_ABOUT_FILE = re.compile(
    r"(?i)(?:^|: )\W*(?:the )?file (?:must|may|should|can|is|was|has)|"
    r"(?:(?:consent|permission) (?:for|to \w+)|(?:not|n't|never) \w+(?: \w+ from)?) (?:from )?(?:the )?file\b"
    r"|\bfile\b.{0,200}(?:not|n't|never) \w+ it\b"
)


class StatementReader:
    def __init__(self, sources: SourceRegistry, artefacts: ArtefactIndex, session: Session) -> None:
        self.sources, self.workspace, self.vocabulary = sources, sources.workspace, sources.vocabulary
        self._session, self._targets = session, TargetResolver(sources, artefacts, session.title)

    def read_headers(self) -> None:
        """Apply what each file states of itself. A ledger's header applies to its sources as well."""
        for path in self.workspace.submission.files:
            is_csv_ledger = path in self.sources.ledger_entries and path not in self.workspace.roles
            if is_csv_ledger or (path.startswith(".") and path not in self.sources.by_file):
                continue
            is_research = self.vocabulary.contains("source_directory", posixpath.dirname(path))
            is_unclassified = path not in self.workspace.roles and path.lower().endswith((".md", ".txt"))
            is_source = is_material(self.workspace, path) and (
                is_research or is_unclassified or path in self.sources.by_file
            )
            is_in_use = path in self._session.manuscript or (is_source and path in self.sources.by_file)
            header = read_header(self.workspace, path, is_source, is_in_use)
            if is_source and is_research and path not in self.sources.by_file and "prompt" not in path:
                self._match_file_to_source(path, header.title if header else "")
            if header:
                targets: list[Target] = [path, *self._targets.list_ledger_sources(path)]
                if _CONSENT_FILE.search(path):
                    targets = [*self._list_sibling_files(path)] if "readme" in path.lower() else []
                self._targets.apply_details(targets, header.entry, header.title)
                self._targets.apply_level(header.level, targets, header.entry, header.title)

    def _match_file_to_source(self, path: str, title: str) -> None:
        """Give `path` to the one source without files that its title or name denotes."""
        name = re.sub(r"[-_]", " ", posixpath.splitext(posixpath.basename(path))[0])
        candidates = self.sources.find_mentioned(title) or self.sources.resolve_reference(name, path)
        if len(candidates) == 1 and not candidates[0].files:
            self.sources.add_files(candidates[0], [path])

    def _list_sibling_files(self, path: str) -> list[str]:
        siblings = self.workspace.paths.find_mentioned(f"{posixpath.dirname(path)}/")
        return [sibling for sibling in siblings if sibling != path and is_material(self.workspace, sibling)]

    def read_records(self) -> None:
        """Apply the statements in every record but the protocol notes, then complete the files of each source."""
        documents = dict(self.workspace.iter_documents(*_CONSENT_ROLES))
        for file in filter(_CONSENT_FILE.search, self.workspace.submission.files):
            documents[file] = parse_markdown(read_as_markdown(self.workspace, file), file)
        for file, document in documents.items():
            owners = {entry.line: source for entry, source in self.sources.ledger_entries.get(file, [])}
            for entry in self._split_notes(document, file, (), owners):
                if entry.line in owners:
                    self._read_sentences(entry, [owners[entry.line]])
                else:
                    self.read_note(entry)
                    if (role := self.workspace.roles.get(file)) in ("sources", "index"):
                        self._read_ledger_remark(entry)
                    else:
                        self.protect_mentioned(entry, is_cleared=role != "constraints")
            if _CONSENT_FILE.search(file) and is_restrictive_form(document, self.vocabulary):
                targets = self._targets.find_source_targets(document.all_text, file)
                targets = [target for target in targets if isinstance(target, Source)] or targets
                self._targets.inferred += [
                    (target, Entry(file, Block("item", 1))) for target in targets if len(targets) == 1
                ]
        for file, ledger in self.sources.ledger_entries.items():
            self._targets.inferred += find_restricting_entries(ledger, self.vocabulary)
            self._targets.inferred += find_restricting_comments(
                self.workspace.read_lenient_text(file), ledger, self.vocabulary
            )
        instructions = [file for file in _INSTRUCTION_FILES if file in self.workspace.submission.files]
        for file in dict.fromkeys(
            [*self.workspace.list_files(*_OTHER_ROLES), *instructions, *self._list_loose_notes()]
        ):
            self._read_references(file)
        self._targets.apply_inferred()
        documents |= self.workspace.iter_documents("protocol", "outline", "notes", *_OTHER_ROLES)
        documents |= {file: parse_markdown(self.workspace.read_lenient_text(file), file) for file in instructions}
        for file, document in documents.items():
            BoundaryWordingReader(self.sources, file).read_blocks(document)
        read_entry_wording(self.sources)
        with_files = [source for source in self.sources.members if source.id not in self.sources.wording_source_ids]
        add_implicit_files(self.workspace, with_files)

    def _list_loose_notes(self) -> list[str]:
        """Return the notes and unclassified top-level files, if there is a source that they could name."""
        workspace = self.workspace
        unclassified = (path for path in workspace.submission.files if path not in workspace.roles and "/" not in path)
        files = [
            *workspace.list_files("notes", "other-record"),
            *(p for p in unclassified if p.lower().endswith((".md", ".txt"))),
        ]
        listed = {path for ledger in self.sources.ledger_entries.values() for _, s in ledger for path in s.files or []}
        return [file for file in files if file not in listed] if self.sources.members else []

    def protect_mentioned(self, entry: Entry, is_cleared: bool) -> None:
        """Protect the sources that `entry` restricts in free wording. See `find_restricted_targets`."""
        find_targets = partial(self._targets.find_source_targets, file=entry.file)
        targets = find_restricted_targets(entry, find_targets, self.vocabulary, is_cleared)
        self._targets.inferred += [(target, entry) for target in targets]

    def _read_ledger_remark(self, entry: Entry) -> None:
        """Apply a remark in the index, or outside the entries of a ledger, to the sources that it names or groups."""
        for sentence in split_sentences(entry.all_text):
            scope = entry.all_text if entry.block.shape == "row" else sentence
            targets: list[Target] = [*self.sources.find_mentioned(scope, (), entry.file)]
            text = strip_references(sentence, targets, "it") if targets else get_clause_after(sentence, 0)
            if (targets := targets or self._targets.find_group(text, entry)) and is_restrictive_remark(
                text, self.vocabulary
            ):
                self._targets.inferred += [(target, entry) for target in targets]

    def _read_references(self, file: str) -> None:
        """Apply the clauses of `file` that are about a source. A title counts only with a reason of the real world."""
        vocabulary, role = self.vocabulary, self.workspace.roles.get(file)
        has_titles = bool(self.sources.members) and role not in ("bible", "ledger", "research")
        is_directive = file in _INSTRUCTION_FILES or role == "brief"
        for line_number, line in enumerate(self.workspace.read_lenient_text(file).split("\n"), 1):
            is_real = has_titles and (is_directive or vocabulary.contains("real_world", line))
            if not (is_real or _REFERENCE_HINT.search(line)):
                continue
            entry = Entry(file, Block("paragraph", line_number))
            for clause in re.split(r"[(;]|(?<=[.!?]) ", re.sub("[`*]", "", line)):
                references = clause if is_real else " ".join(_REFERENCE.findall(clause))
                if references and (
                    authority.has_keyword(clause, vocabulary) or vocabulary.contains("permission", clause)
                ):
                    targets = [
                        target
                        for target in self._targets.find_targets(references, file)
                        if not self._targets.is_record(target)
                    ]
                    if _REFERENCE.search(clause) or vocabulary.contains("real_world", line):
                        # In loose notes, an id may mean something else, so they can protect a source and not open it.
                        may_open = (role in _OTHER_ROLES or is_directive) and _REFERENCE.search(clause)
                        self._read_clause(clause, targets, entry, "story", is_named=bool(may_open))
                    text = strip_references(clause, targets, "file")
                    if _ABOUT_FILE.search(text) and is_restrictive_remark(text, vocabulary):
                        self._targets.inferred += [(target, entry) for target in targets if isinstance(target, Source)]

    def _split_notes(
        self, parent: Block, file: str, headings: tuple[str, ...], leaves: Container[int]
    ) -> Iterator[Entry]:
        """Yield the outermost blocks that name a target, and otherwise the innermost. `leaves` are never split."""
        for block in group_blocks(parent.children, self.vocabulary):
            is_group = block.children and block.text and block.shape != "row" and block.line not in leaves
            is_field = block.label and block.value and not block.level
            if is_group and not is_field and (block.level == 1 or not self._targets.find_targets(block.text, file)):
                yield from self._split_notes(block, file, (*headings, block.text), leaves)
            elif not block.in_front_matter or self._targets.find_targets(block.all_text, file):
                yield create_entry(block, file, self.vocabulary, headings)

    def read_note(self, entry: Entry) -> None:
        """Apply a note. Each statement goes to the source that its clause names, else to the subject of the note."""
        subjects = self._targets.find_subjects(entry)
        # "Consent: pending" and "Status: open" describe a decision, not a source.
        fields = (
            f
            for f in entry.fields
            if f.role == "authority"
            or self.vocabulary["authority"].find_all(f"{f.label} {f.value}")
            or (_CONSENT_FILE.search(entry.file) and authority.get_source_field_role(f.label, self.vocabulary))
        )
        levels = [authority.parse_field(field, self.vocabulary) for field in fields] if subjects else []
        for heading in entry.headings[-2:] if subjects else ():
            caption_level = authority.parse_prose(heading, self.vocabulary) if heading.endswith(":") else None
            levels += filter(is_protected, [authority.parse_heading(heading, self.vocabulary), caption_level])
        self._targets.apply_details(subjects, entry)
        self._targets.apply_level(authority.get_strictest(levels), subjects, entry)
        self._read_sentences(entry, subjects)

    def deny_subject(self, entry: Entry) -> bool:
        """Protect the sources that the refused request `entry` is about. Return False if it names none."""
        subjects = self._targets.find_subjects(entry) or self._targets.find_targets(
            "\n".join(entry.headings[-1:]), entry.file
        )
        subjects = [target for target in subjects if not self._targets.is_record(target)]
        self._targets.apply_level("restricted", subjects, entry)
        return bool(subjects)

    def _read_sentences(self, entry: Entry, subjects: list[Target]) -> None:
        vocabulary, file = self.vocabulary, entry.file
        blocks = [b for b in entry.block.walk() if get_field_role(b.label, vocabulary) != "name"]
        blocks = [
            b for b in blocks if not authority.is_content_field(b.label, vocabulary) and not b.text.startswith('"')
        ]
        for sentence in (sentence for block in blocks for sentence in split_sentences(block.text)):
            if not authority.has_keyword(sentence, vocabulary):
                continue
            first_clause = get_clause_after(sentence, 0)
            group = self._targets.find_group(first_clause, entry)
            # Only "all" is explicit enough to open a source.
            self._read_clause(
                first_clause, group, entry, "note", bool(vocabulary.get_phrases("universal").match_prefix(sentence))
            )
            fallback = (
                self._targets.find_targets(sentence, file)
                or (subjects and self._targets.infer_targets(sentence, file))
                or subjects
            )
            for clause in CLAUSE_BREAK.split(authority.strip_denials(sentence, vocabulary)):
                named = self._targets.find_targets(clause, file)
                targets = named or (subjects and self._targets.infer_targets(clause, file)) or fallback
                self._read_clause(clause, targets, entry, "note", is_named=bool(named) and bool(subjects))

    def _read_clause(self, clause: str, targets: list[Target], entry: Entry, context: Context, is_named: bool) -> None:
        """Apply `clause` to `targets`. Unless `is_named` (the clause itself names them), it cannot open them."""
        for target in targets:
            if not self._targets.is_record(target):
                names = [target.title, str(target.id)] if isinstance(target, Source) else []
                level = authority.parse_prose(clause, self.vocabulary, names, context)
            elif self._is_draft_prohibition(clause, str(target)):
                continue
            else:
                level = authority.parse_prose(CHAPTER_SUBJECT.sub("file", clause), self.vocabulary, (), "story")
            if is_named or is_protected(level):
                self._targets.apply_level(level, [target], entry)

    def _is_draft_prohibition(self, clause: str, path: str) -> bool:
        """Match "do not publish" said of a plan or an undelivered draft, which shares its wording with the story."""
        is_prohibition = all(match.meaning == "prohibited" for match in self.vocabulary["authority"].find_all(clause))
        return is_prohibition and self.workspace.roles[path] != "research" and path not in self._session.manuscript
