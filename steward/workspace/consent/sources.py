"""The registry of a workspace's sources: one for each title, with all that the ledgers state of it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any, cast

from steward.model.memory import Claim, Source, UnavailableFile
from steward.model.words import normalize_text, split_words
from steward.workspace.blocks import Block
from steward.workspace.consent import authority, details
from steward.workspace.consent.authority import PATH_OR_URL, Level
from steward.workspace.consent.files import (
    find_unavailable_files,
    is_material,
    is_source_path,
    merge_unique,
    read_csv_ledgers,
)
from steward.workspace.consent.labels import find_label_names, get_label_authority
from steward.workspace.dates import find_first_date
from steward.workspace.entries import Entry, Field, create_entry
from steward.workspace.registry import ItemRegistry
from steward.workspace.text import ID_PATTERN, SEPARATORS, is_editorial_note, is_placeholder, split_sentences
from steward.workspace.vocabulary import get_stems

_ANY_ID = re.compile(rf"\b{ID_PATTERN}\b")
_NUMBERED_PREFIX = re.compile(r"(\w+) (?:#|n[°º] ?)?\d{1,3} ?[—–:.-] +(?=\S)")
_MAX_TITLE_CANDIDATES = 20


class SourceRegistry:
    def __init__(self, registry: ItemRegistry) -> None:
        self.registry, self.workspace, self.vocabulary = registry, registry.workspace, registry.vocabulary
        self.members: list[Source] = []
        self.by_file: dict[str, list[Source]] = defaultdict(list)
        self.by_stem: dict[str, list[Source]] = defaultdict(list)
        # For each ledger file, its entries and their sources.
        self.ledger_entries: dict[str, list[tuple[Entry, Source]]] = defaultdict(list)
        # The sources that consist only of names or wording from a boundary, and so stand for no file.
        self.wording_source_ids: set[str | None] = set()
        self._by_name: dict[str, Source] = {}
        self._by_id: dict[str, Source] = {}
        # Titles by their first two words, so that one pass over a text finds them all.
        self._by_bigram: dict[tuple[str, ...], list[tuple[list[str], Source]]] = defaultdict(list)
        self._levels: dict[int, Level | None] = {}
        entries = [*registry.get_entries("source"), *read_csv_ledgers(self.workspace)]
        # A file in some entry's path field does not join another source that only mentions it.
        self._located_paths = {
            path for e in entries for path in self.workspace.paths.find_mentioned(e.get_value("path"), (), e.file)
        }
        for entry in entries:
            self._read_source_entry(entry)
        self.has_ledger = bool(self.members or self.workspace.list_files("sources"))
        for entry in registry.get_entries("claim"):
            self._read_claim_entry(entry)
        for file in [file for file in self.ledger_entries if file in self.workspace.roles]:
            self._read_block_quotations(file)

    def _read_source_entry(self, entry: Entry) -> None:
        reference, claims = entry.get_value("source"), entry.get_fields("claim")
        if entry.get_fields("source") and not entry.id and (claims or entry.text):
            self._read_claim_entry(entry)
            return
        fields = [field for field in entry.fields if field.role != "name" or not any(find_label_names(field.value))]
        content = self.registry.get_content(replace(entry, fields=fields), "source")
        name = reference if claims and reference else content.head if content else entry.get_value("path") or entry.id
        if not name or is_placeholder(name, self.vocabulary) or (name == entry.id and not entry.get_value("authority")):
            return
        if name.startswith('"') and entry.block.shape == "paragraph" and self.ledger_entries.get(entry.file):
            return  # A block quotation, which belongs to the entry before it.
        # In "Source 2 — The pan book", the prefix is an alias and not part of the title.
        prefix = _NUMBERED_PREFIX.match(name)
        alias = prefix[0] if prefix and self.vocabulary["sections"].match_exact(prefix[1]) == "source" else ""
        name = name.removeprefix(alias)
        source = self._update_source(self._by_name.get(normalize_text(_extract_title(name))), name, entry)
        if alias:
            self._by_name.setdefault(normalize_text(alias), source)
        for claim in claims:
            self._add_claim(source, claim.value, entry)

    def _read_claim_entry(self, entry: Entry) -> None:
        if not (content := self.registry.get_content(entry, "claim")):
            return
        references = re.split(r"; +(?![^()]*\))", entry.get_value("source", "path"))
        references = [r for r in references if not is_placeholder(r, self.vocabulary) and not self.is_invention(r)]
        may_define_sources = self.workspace.roles.get(entry.file) != "ledger"
        sources: list[Source] = []
        for reference in references:
            known = self.resolve_reference(reference, entry.file)
            is_new = not known and not self.vocabulary["authority"].match_exact(reference)
            if may_define_sources and (is_new or len(known) == 1):
                known = [self._update_source(next(iter(known), None), reference, entry, len(references) == 1)]
            sources += known
        for source in (sources := sources or self.find_cited(entry)):
            self._add_claim(source, content.head, entry)
        if not sources:
            message = "This claim names no source, so it is kept only in the archived file."
            self.workspace.report_finding("note", "unsourced-claim", entry.file, entry.line, message, entry.all_text)

    def is_invention(self, reference: str) -> bool:
        """Return True if `reference` says that a detail is invented, or only points elsewhere."""
        is_invented = self.vocabulary.get_phrases("invention").match_prefix(reference)
        return bool(is_invented) or is_editorial_note(reference, self.vocabulary)

    def _update_source(self, source: Source | None, name: str, entry: Entry, owns_entry: bool = True) -> Source:
        """Apply `entry` to `source`, or to a new source called `name`. `owns_entry` is False if it lists several."""
        if source:
            self.registry.add_mention(source, entry)
        else:
            leading_id = re.match(rf"({ID_PATTERN})\W+(?=\w)", name)
            origin = replace(entry, id=leading_id[1]) if leading_id and not entry.id else entry
            title = _extract_title(
                name.removeprefix(origin.id or "").lstrip(SEPARATORS) or name, entry.block.bold_prefix
            )
            source = self.create_source(title, origin)
        if entry.id:
            self._by_id.setdefault(entry.id, source)
        self.ledger_entries[entry.file].append((entry, source))
        names, name_entry = [source.title, str(source.id)], create_entry(Block("item", 0, name), "", self.vocabulary)
        for statement in (entry, name_entry):
            self.state_authority(source, authority.parse_entry(statement, self.vocabulary, names))
        if source.is_restricted:
            self._report_unrecognized_values(entry)
        self.apply_details(source, entry)
        self._read_files(source, name, entry if owns_entry else replace(name_entry, file=entry.file))
        return source

    def _read_files(self, source: Source, name: str, entry: Entry) -> None:
        """Add the files that `entry` names in its title, path fields and links, and in its prose."""
        workspace, file, links = self.workspace, entry.file, entry.block.all_links
        locations = details.get_locations(entry, self.vocabulary)
        prose = "\n".join([entry.text, *(f.value for f in entry.fields if f.role not in ("used", "claim", "since"))])
        stated = workspace.paths.find_mentioned(f"{name}\n{locations}", links, file)
        paths = [path for path in stated if is_material(workspace, path)]
        if source.is_restricted and not paths:
            # A chapter or a record belongs to a source only if the source is protected and names exactly that file.
            references = (value.strip(" .") for value in re.split(r"[\n,;] *", locations))
            paths += filter(None, (workspace.paths.resolve(reference, file) for reference in references))
            paths += [path for path in stated if path in name]
        if source.is_restricted or not paths:
            mentioned = workspace.paths.find_mentioned(prose, (), file)
            paths += [p for p in mentioned if is_material(workspace, p) and not (paths and p in self._located_paths)]
        self.add_files(source, paths)
        unavailable = find_unavailable_files(workspace, locations, links, file)
        in_prose = find_unavailable_files(workspace, f"{name}\n{prose}", (), file)
        in_prose = [absent for absent in in_prose if is_source_path(absent.path)]
        unavailable += [absent for absent in in_prose if "/" in absent.path or absent.path in name]
        url = re.search(r"https?://\S+", " ".join([name, locations, *links]))
        if url and url[0] in locations and not (source.files or source.excerpts):
            unavailable.append(UnavailableFile(path=url[0], reason="outside"))
        elif not source.files and not unavailable and re.fullmatch(r"[\w.-]+/[\w./-]*", locations):
            unavailable.append(UnavailableFile(path=locations, reason="missing"))
        source.unavailable_files = merge_unique(source.unavailable_files, unavailable)
        source.location = source.location or entry.get_value("path") or (url[0] if url else None)

    def apply_details(self, source: Source, entry: Entry, is_own_entry: bool = True) -> None:
        """Add the names, Labels, transcripts and expiry in `entry` to `source`, and with `is_own_entry` the rest."""
        fields = details.list_details(entry, self.vocabulary)
        if is_own_entry:
            source.excerpts = merge_unique(
                source.excerpts, details.find_excerpts(entry, fields, source.title, self.vocabulary)
            )
        names = details.find_protected_names(entry, fields, source.title, self.vocabulary)
        if source.is_restricted:
            source.protected_names = merge_unique(source.protected_names, names)
        elif names and any(field.role == "protected_name" for field in fields):
            self.protect_wording(names, [], "restricted", entry)
        source.labels = merge_unique(source.labels, labels := details.find_labels(entry, fields, self.vocabulary))
        for label in labels:
            self.state_authority(source, get_label_authority(label.name))
        for role, value, block in fields:
            if role == "transcript":
                transcripts = self.workspace.paths.find_mentioned(value, block.links, entry.file)
                source.transcripts = merge_unique(source.transcripts, transcripts)
                if not transcripts and len(value.split()) > 3 and not is_placeholder(value, self.vocabulary):
                    source.excerpts = merge_unique(source.excerpts, [value])
            elif role in ("permission", "conditions") and is_own_entry:
                self.state_authority(
                    source, authority.parse_field(Field(None, role, value, block.line), self.vocabulary)
                )
            elif role == "expires" and not self.vocabulary.get_phrases("indefinite").match_exact(value or "never"):
                self._set_expiry(source, value, entry)

    def protect_wording(
        self, names: list[str], excerpts: list[str], level: Level | None, entry: Entry, source: Source | None = None
    ) -> None:
        """Add `names` and `excerpts` to the protected `source`, or to a source of their own."""
        title = f"The name {names[0]}" if names else f"The words {' '.join(excerpts[0].split()[:12])}"
        if not (source := source or self._by_name.get(normalize_text(title))):
            source = self.create_source(title, Entry(entry.file, entry.block, rule="protected-wording"))
            self.wording_source_ids.add(source.id)
        source.protected_names = merge_unique(source.protected_names, names)
        source.excerpts = merge_unique(source.excerpts, excerpts)
        self.state_authority(source, level)

    def _report_unrecognized_values(self, entry: Entry) -> None:
        fields = [f for f in entry.fields if authority.is_protected(authority.parse_field(f, self.vocabulary))]
        if fields and all(authority.is_unrecognized(field, self.vocabulary) for field in fields):
            message = (
                "This value is not understood as wholly open, so the source is protected. If anyone may read and quote "
                'the source, write "Authority: open" in its place, and put the explanation in a "Note:" field.'
            )
            code, field = "authority-unrecognized", fields[0]
            self.workspace.report_finding("warning", code, entry.file, field.line, message, entry.all_text)

    def _set_expiry(self, source: Source, value: str, entry: Entry) -> None:
        if expiry := find_first_date(value, self.vocabulary):
            source.consent_expires = min(filter(None, [source.consent_expires, expiry.date()]))
        else:
            self.state_authority(source, "restricted")
            message = "The consent expiry is not an unambiguous date, so the source is protected. Write YYYY-MM-DD."
            self.registry.report_warning("consent-expiry-unreadable", entry, message)

    def _read_block_quotations(self, file: str) -> None:
        """Give each block quotation in `file` to the sources that the line above it cites, else to the last entry."""
        entries = sorted(self.ledger_entries[file], key=lambda pair: pair[0].line)
        markdown = self.workspace.submission.read_text(file)
        lines = markdown.split("\n")
        for line, text in details.find_block_quotations(markdown):
            index = bisect_right(entries, line, key=lambda pair: pair[0].line)
            caption = next(filter(str.strip, reversed(lines[max(0, line - 3) : line - 1])), "")
            is_notice = len(text.split()) < 8 and self.vocabulary["authority"].find_all(text)
            for source in self.find_mentioned(caption) or [source for _, source in entries[max(0, index - 1) : index]]:
                if is_notice:
                    self.state_authority(source, authority.parse_prose(text, self.vocabulary))
                elif text:
                    source.excerpts = merge_unique(source.excerpts, [text.strip('"')])

    def create_source(self, title: str, entry: Entry) -> Source:
        """Register a source of unknown authority, with the origin and id of `entry`."""
        source = Source(title=title, authority="restricted", authority_stated=False, claims=[])
        self.members.append(self.registry.add_item("source", source, entry))
        self._by_name[normalize_text(title)] = self._by_id[str(source.id)] = source
        words = _split_title_words(title)
        self._by_bigram[tuple(words[:2])].append((words, source))
        for stem in set(get_stems(title)):
            self.by_stem[stem].append(source)
        return source

    def add_files(self, source: Source, paths: list[str]) -> None:
        for path in set(paths).difference(source.files or []):
            self.by_file[path].append(source)
        source.files = merge_unique(source.files, paths)
        source.location = source.location or next(iter(paths), None)

    def _add_claim(self, source: Source, text: str, entry: Entry) -> None:
        if not is_placeholder(text, self.vocabulary):
            tags = " ".join([entry.get_value("category", "type"), *entry.tags])
            category = self.vocabulary["claim_categories"].find_first(tags)
            source.claims.append(Claim(text=text, category=cast(Any, category)))
            if category == "quoted" and '"' not in text.strip('"'):
                source.excerpts = merge_unique(source.excerpts, [text.strip('"')])

    def state_authority(self, source: Source, level: Level | None) -> None:
        """Record a statement of `level`. The strictest statement about `source` holds."""
        level = self._levels[id(source)] = authority.get_strictest([level, self._levels.get(id(source))])
        source.authority = "restricted" if level is None or level == "unknown" else level
        source.authority_stated = level not in (None, "unknown")

    def find_cited(self, entry: Entry) -> list[Source]:
        """Return the sources that `entry` names in its source field, or anywhere by id, path or full title."""
        if not self.members:
            return []
        positions = {field.value for field in entry.get_fields("since", "payoff", "plan")}  # There, S3 is a scene.
        text = "\n".join(block.text for block in entry.block.walk() if block.value not in positions)
        references = (part for field in entry.get_fields("source") for part in field.value.split(";"))
        sources = [source for reference in references for source in self.resolve_reference(reference, entry.file)]
        sources += self.find_mentioned(text.removeprefix(entry.id or ""), entry.block.all_links, entry.file)
        return list({id(source): source for source in sources}.values())

    def find_mentioned(self, text: str, links: Iterable[str] = (), file: str = "") -> list[Source]:
        """Return the sources that `text` or `links`, which stand in `file`, name by id, path or full title."""
        if not self.members:
            return []
        sources = [self._by_id[name] for name in _ANY_ID.findall(text) if name in self._by_id]
        for path in self.workspace.paths.find_mentioned(text, links, file):
            sources += self.by_file.get(path, []) if is_material(self.workspace, path) else []
        words = _split_title_words(text)
        for index, bigram in enumerate(pairwise(words)):
            sources += [s for title, s in self._by_bigram.get(bigram, []) if words[index : index + len(title)] == title]
        return list({id(source): source for source in sources}.values())

    def resolve_reference(self, reference: str, file: str) -> list[Source]:
        """Return the sources that a short `reference` in `file` means, such as "S2" or "the pan book, p. 4"."""
        if source := self._by_name.get(normalize_text(_extract_title(reference))) or self._by_id.get(reference.strip()):
            return [source]
        if sources := self.find_mentioned(reference, (), file):
            return sources
        stems = {stem for stem in get_stems(re.split(r"[,(]", reference)[0]) if len(stem) > 3 and stem.isalpha()}
        candidates = min((self.by_stem.get(stem, []) for stem in sorted(stems)), key=len, default=[])
        return [source for source in candidates[:_MAX_TITLE_CANDIDATES] if stems <= set(get_stems(source.title))]


def _extract_title(name: str, bold_prefix: str = "") -> str:
    """Return `name` without its paths and trailing description."""
    text = re.sub(r" \([^()]*(?:[/\\]|: )[^()]*\)", "", name)
    text = re.sub(rf"[ ,(]{{0,3}}(?:{PATH_OR_URL.pattern})\)?", "", text).strip(SEPARATORS) or name
    bold_prefix = re.sub(rf"^{ID_PATTERN}\b", "", bold_prefix).strip(SEPARATORS)
    if bold_prefix and text.startswith(bold_prefix):
        return bold_prefix
    return re.split(r" [—–] | \((?=[a-z])", split_sentences(text)[0])[0].rstrip(SEPARATORS)


def _split_title_words(text: str) -> list[str]:
    return [word for word in split_words(text) if word not in ("the", "a", "an", "le", "la", "el")]
