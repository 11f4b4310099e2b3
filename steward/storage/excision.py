"""Removes revoked sources from one version of an episode. A revocation and every later export both use it."""

import hashlib
import mimetypes
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from steward.extraction.text import MAX_DOCUMENT_BYTES, extract_text, is_media_file
from steward.model.base import WITHHELD, Item
from steward.model.errors import BadInput
from steward.model.findings import Finding, create_finding
from steward.model.memory import Memory, Source, UnavailableFile
from steward.model.record import Episode, ExportRecord, ProtectedSource, StoredFile, StoryPart
from steward.model.values import format_count
from steward.policy.fingerprints import parse_fingerprints
from steward.policy.fragments import FragmentMatcher, FragmentRule
from steward.policy.marking import is_inherited_source, map_items
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.redaction import cut_json, withhold_item
from steward.storage.tombstones import Tombstone
lazy from steward.extraction.images import DATA_URI, strip_metadata

MARK = "[revoked]"
_TEXT_RUN = re.compile(rb"(?:[ -~\r\n\t]|[\xc2-\xf4][\x80-\xbf]{1,3}){24,}")
# Indexed by the number of reasons for caution: the episode never had the source, and the file is a story or is binary.
_FRAGMENT_RULES: tuple[FragmentRule, ...] = ("loose", "strict", "none")

# The byte range that was cut from a file, and the bytes that replace it.
type Cut = tuple[int, int, bytes]


class Excision(NamedTuple):
    """`episode.record.files` lists the files that remain, and `contents` has those of them that were rewritten."""

    episode: Episode
    contents: dict[str, bytes]
    removed_paths: list[str]
    findings: list[Finding]


class RevokedSources:
    def __init__(self, tombstones: Iterable[Tombstone]) -> None:
        stores = [(t["episode"], parse_fingerprints(t, "a revoked source")) for t in tombstones if "runs" in t]
        self._stores, self.matcher = stores, ProtectedTextMatcher(store for _, store in stores)
        # Most files are the same in many versions.
        self._cuts: dict[tuple[object, ...], list[Cut] | None] = {}

    def find_sources(self, episode: str, memory: Memory, removed_paths: Collection[str] = ()) -> list[Source]:
        """Return the entries of revoked sources: by title in the episode that was named, and by file anywhere."""
        episode_matcher = ProtectedTextMatcher(store for name, store in self._stores if name == episode)
        sources = memory.provenance.sources
        return [
            s
            for s in sources
            if episode_matcher.is_protected_title(s.title) or set(removed_paths) >= set(s.files or [""])
        ]

    def excise_episode(self, episode: Episode, read_file: Callable[[str], bytes]) -> Excision | None:
        """Return `episode` without revoked files and wording, or None if it has none."""
        record, sources = episode.record, episode.memory.provenance.sources
        removed = {path for source in self.find_sources(episode.id, episode.memory) for path in source.files or []}
        namesakes = (source for source in sources if self.matcher.is_protected_title(source.title))
        source_paths, cuts = {path for source in namesakes for path in source.files or []}, {}
        digests, story_paths = [file.sha256 for file in record.files], {part.file for part in record.story}
        owned = frozenset(
            index
            for index, (name, store) in enumerate(self._stores)
            if name == episode.id or ProtectedTextMatcher([store]).find_protected_digests(digests)
        )
        for file in record.files:
            is_story = file.path in story_paths
            file_cuts = None if file.path in removed else self.find_cuts(file, read_file, owned, is_story)
            # Under the revoked source's title, a file that is mostly its wording is an edited copy.
            if file_cuts is None or (file.path in source_paths and 2 * _count_cut_bytes(file_cuts) > (file.size or 0)):
                removed.add(file.path)
            elif file_cuts:
                cuts[file.path] = file_cuts
        revoked = self.find_sources(episode.id, episode.memory, removed)
        marked = [source for source in sources if is_inherited_source(source, self.matcher, ())]
        memory = _remove_entries(episode.memory, removed, {id(source) for source in revoked})
        notes_matcher = self._create_matcher(owned, is_cautious=False)
        memory = Memory.model_validate(cut_json(memory.as_json(), notes_matcher))
        if not (removed or cuts) and memory.as_json() == episode.memory.as_json():
            return None
        contents = {path: apply_cuts(read_file(path), file_cuts) for path, file_cuts in cuts.items()}
        message = (
            f"A source was revoked. Left out: {format_count(len(removed), 'file')}, and its wording in "
            f"{format_count(len(cuts), 'other file')}. The workspace itself is not changed."
        )
        position = next((s.position for s in (*revoked, *marked) if s.position[0] not in removed), (None, None))
        finding = create_finding("warning", "revoked", *position, message)
        data = record.model_copy(
            update={
                "files": [_update_file(file, contents) for file in record.files if file.path not in removed],
                "story": [_update_part(part, cuts, removed) for part in record.story if part.file not in removed],
                "protected_sources": list(map(self._remove_wording, record.protected_sources)),
                "expiring_sources": list(map(self._remove_wording, record.expiring_sources)),
                "findings": [*(other for other in record.findings if other.code != "revoked"), finding],
                "salt": record.get_salt(),
            }
        ).as_json()
        # Paths and ids locate the bag's files, and so are kept.
        data |= cut_json({key: data[key] for key in ("findings", "openSources") if key in data}, notes_matcher)
        for part in data["story"]:
            part |= cut_json({"title": part.get("title")}, self._create_matcher(owned, is_cautious=True))
        return Excision(Episode(ExportRecord.model_validate(data), memory), contents, sorted(removed), [finding])

    def _create_matcher(self, owned: Collection[int], is_cautious: bool) -> FragmentMatcher:
        stores = enumerate(store for _, store in self._stores)
        return FragmentMatcher(
            [(store, _FRAGMENT_RULES[(index not in owned) + is_cautious]) for index, store in stores]
        )

    def find_cuts(
        self,
        file: StoredFile,
        read_file: Callable[[str], bytes],
        owned: frozenset[int] = frozenset(),
        is_story: bool = False,
    ) -> list[Cut] | None:
        """Return the cuts that remove revoked wording from `file`, or None if the whole file must be removed.

        `owned` has the indexes of the revoked sources that the file's episode had.
        """
        if (key := (file.path, file.sha256, owned, is_story)) not in self._cuts:
            is_image = (mimetypes.guess_file_type(file.path)[0] or "").startswith("image/")
            is_readable = (file.size or 0) <= MAX_DOCUMENT_BYTES
            if (file.size and self.matcher.find_protected_digests([file.sha256])) or (
                is_image and is_readable and self.matcher.contains_protected_image(lambda: read_file(file.path))
            ):
                self._cuts[key] = None
            elif is_readable and not is_media_file(file.path):
                self._cuts[key] = self._scan_content(file.path, read_file(file.path), owned, is_story)
            else:
                self._cuts[key] = self._scan_image(read_file(file.path)) if is_image and is_readable else []
        return self._cuts[key]

    def _scan_content(self, path: str, data: bytes, owned: Collection[int], is_story: bool) -> list[Cut] | None:
        is_binary = b"\0" in data or data.startswith(b"%PDF")
        matcher = self._create_matcher(owned, is_cautious=is_story or is_binary)
        cuts = [] if is_binary else _cut_text(data.decode(errors="surrogateescape"), matcher)
        # Wording that only a document's own reader finds, as in a PDF or a DOCX, cannot be cut out of it.
        if (remaining := extract_text(path, apply_cuts(data, cuts))) is None:
            return None if self._has_embedded_wording(apply_cuts(data, cuts)) else cuts
        is_emptied = cuts and not any(map(str.isalnum, remaining.replace(MARK, "")))
        has_wording = any(self._create_matcher(owned, is_cautious=True).find_passages([remaining]))
        return None if is_emptied or has_wording else cuts

    def _scan_image(self, data: bytes) -> list[Cut] | None:
        """A caption with revoked wording costs the image its metadata, and not its pixels."""
        try:
            return [(0, len(data), strip_metadata(data))] if self._has_embedded_wording(data) else []
        except BadInput:
            return None

    def _has_embedded_wording(self, data: bytes) -> bool:
        """Scan the runs of text in a binary file. Without its NUL bytes, Latin text in UTF-16 is such a run."""
        runs = _TEXT_RUN.findall(data.replace(b"\0", b""))
        return any(self.matcher.find_passages([b"\n".join(runs).decode(errors="ignore")]))

    def _remove_wording[S: ProtectedSource](self, source: S) -> S:
        texts = [*source.quotations, *source.names, source.title]
        cut = self.matcher.redact_texts(texts, "story")
        update = {
            "title": cut.get(source.title, source.title),
            "quotations": [cut.get(text, text) for text in source.quotations if cut.get(text) != f"[{WITHHELD}]"],
            "names": [name for name in source.names if name not in cut],
        }
        return source.model_copy(update=update) if cut else source


def _cut_text(text: str, matcher: ProtectedTextMatcher) -> list[Cut]:
    images = (m.span() for m in DATA_URI.finditer(text) if matcher.contains_protected_image(m[0].encode))
    cuts, offset, byte_offset = [], 0, 0
    for start, end in sorted([*(passage[:2] for passage in matcher.find_passages([text])[0]), *images]):
        if end > offset:
            first = byte_offset + len(text[offset:start].encode(errors="surrogateescape"))
            start = max(start, offset)
            offset, byte_offset = end, first + len(text[start:end].encode(errors="surrogateescape"))
            # Line breaks stay, so that each item's line number does too.
            cuts.append((first, byte_offset, (MARK + "\n" * text.count("\n", start, end)).encode()))
    return cuts


def apply_cuts(data: bytes, cuts: Sequence[Cut]) -> bytes:
    parts, offset = [], 0
    for start, end, replacement in cuts:
        parts += [data[offset:start], replacement]
        offset = end
    return b"".join([*parts, data[offset:]])


def _count_cut_bytes(cuts: Sequence[Cut]) -> int:
    return sum(end - start for start, end, _ in cuts)


def _update_file(file: StoredFile, contents: Mapping[str, bytes]) -> StoredFile:
    data = contents.get(file.path)
    return file.model_copy(update={"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}) if data else file


def _update_part(part: StoryPart, cuts: Mapping[str, Sequence[Cut]], removed: Collection[str]) -> StoryPart:
    def move_offset(offset: int) -> int:
        """An offset inside a cut moves to the end of its replacement."""
        earlier = ((start, end, new) for start, end, new in cuts.get(part.file, ()) if start < offset)
        return offset + sum(len(new) - (min(end, offset) - start) for start, end, new in earlier)

    keep = [(move_offset(start), move_offset(end)) for start, end in part.keep]
    embeds = {target: path for target, path in part.embeds.items() if path not in removed}
    return part.model_copy(update={"keep": keep, "embeds": embeds})


def _remove_entries(memory: Memory, removed_paths: Collection[str], revoked_ids: Collection[int]) -> Memory:
    """Reduce each item that was read from a removed file to its id, and each revoked source to its description."""
    annotations = memory.provenance.narrative_items

    def reduce_item(_: str, item: Any) -> Any:
        if isinstance(item, Source) and (id(item) in revoked_ids or set(item.files or []) & set(removed_paths)):
            missing_files = [UnavailableFile(path=p, reason="missing") for p in item.files or [] if p in removed_paths]
            update: dict[str, Any] = {
                "files": [path for path in item.files or [] if path not in removed_paths] or None,
                "transcripts": [path for path in item.transcripts or [] if path not in removed_paths] or None,
                "unavailable_files": [*(item.unavailable_files or []), *missing_files] or None,
            }
            if id(item) in revoked_ids:
                claims = [claim for claim in item.claims if claim.category != "quoted"]
                update |= {"protected": True, "claims": claims, "excerpts": None, "protected_names": None}
            return item.model_copy(update=update)
        annotation = item if isinstance(item, Item) else annotations.get(item.id)
        return (
            withhold_item(item)
            if annotation and annotation.origin and annotation.origin.file in removed_paths
            else item
        )

    result = map_items(memory, reduce_item)
    manuscript = [path for path in memory.episode.manuscript if path not in removed_paths]
    if manuscript != memory.episode.manuscript:
        result.episode = result.episode.model_copy(update={"manuscript": manuscript})
    return result
