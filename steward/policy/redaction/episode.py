"""Redaction of an episode's memory and export record."""

import re
from collections.abc import Mapping
from typing import Any

from steward.model.base import WITHHELD, Item
from steward.model.findings import compute_short_hash
from steward.model.memory import Memory, Source
from steward.model.narrative import NarrativePart
from steward.model.record import Episode, ExportRecord, StoredFile
from steward.model.values import iter_strings
from steward.policy.marking import map_items, mark_memory
from steward.policy.matcher import MatchMode, ProtectedTextMatcher
from steward.policy.redaction.findings import redact_findings
from steward.policy.redaction.types import REDACTION_TOKEN, RedactedEpisode

# The next writer must know these, so they leave with protected wording cut out.
BOUNDARY_KINDS = ("boundary", "decision")
# NCP requires these fields of a withheld part too.
_NCP_DEFAULTS = frozendict(label="Logline", author_structural_pov="they", scope="event", sequence=1)
# An id such as F9 or player_CH-2 is a label. Any other may be a hash of the item's wording, or the wording itself.
_LABEL_ID = re.compile(r"(?:[a-z]+_)?[A-Za-z]{0,8}[-_.]?\d{1,4}(?:[-_.]\d{1,3})?[a-z]?")
_HASHED_ID = re.compile(r"(.*?)([0-9a-f]{8,})(-\d+)?")
# Values that the schema constrains, such as a status or a time, and field names.
_KEYWORD = re.compile(r"[a-zA-Z][a-zA-Z_.\d-]{0,24}|[\d:.TZ+-]+")
_KEYWORD_FIELD = re.compile(r"status|kind|lock|authority|category|attribute|answer|reason|scope|label|.*(Kind|Version)")


def redact_episode(episode: Episode, matcher: ProtectedTextMatcher) -> RedactedEpisode:
    """Return the episode as anyone may see it under the protections of `matcher`."""
    record, paths = episode.record, find_protected_paths(episode, matcher)
    memory = _drop_unknown_excerpts(mark_memory(episode.memory, matcher, paths))
    sources = [source for source in memory.provenance.sources if source.protected]
    paths |= {path for source in sources for path in source.files or []}
    unavailable = (file.path for source in sources for file in source.unavailable_files or [])
    matcher = matcher.with_paths({*paths, *unavailable}, (file.path for file in record.files))
    protected_items = [item for _, item in memory.items() if item.protected]
    ids = [*(item.id for item in protected_items), *(file.id for file in record.files if file.path in paths)]
    ids += [release.finding for release in record.releases if not release.finding.startswith("quotation")]
    aliases = {item_id: create_opaque_id(item_id, record.get_salt()) for item_id in ids if item_id}
    # The digest of a record file would confirm a guess of a protected entry in it.
    quoting_paths = {item.origin.file for item in protected_items if item.origin}
    quoting_paths |= {release.file for release in record.releases}
    private = {
        "workspace",
        "protected_sources",
        "expiring_sources",
        "open_sources",
        "opened",
        "inherited",
        "salt",
        "empty_directories",
    }
    files = [_redact_file(file, file.path in paths, file.path in quoting_paths) for file in record.files]
    update: dict[str, Any] = {"files": files, "findings": redact_findings(record.findings, matcher, memory)}
    fields = {name: value for name, value in record if name in record.model_fields_set - private}
    record = ExportRecord.model_construct(**fields | update)
    if protected_items or matcher.stores or paths:
        # An imported memory has no source files to cut by, so its protected boundaries are withheld whole.
        data = _withhold_items(memory, BOUNDARY_KINDS if episode.record.workspace else ()).as_json()
        sources_data = data["provenance"].pop("sources", [])
        labels = [data.pop("episode"), sources_data, record.as_json()]
        session, sources_data, record_data = _redact_json(labels, matcher, "label", aliases)
        data = _redact_json(data, matcher, "notes", aliases) | {"episode": session}
        data["provenance"] |= {"sources": sources_data} if sources_data else {}
        memory, record = Memory.model_validate(data), ExportRecord.model_validate(record_data | {"episode": episode.id})
    return RedactedEpisode(REDACTION_TOKEN, record, memory)


def find_protected_paths(episode: Episode, matcher: ProtectedTextMatcher) -> set[str]:
    """Return the paths of the files that are protected, or that have protected wording in their names."""
    files = episode.record.files
    digests = matcher.find_protected_digests(file.sha256 for file in files if file.size)
    paths = {
        file.path for file in files if file.protected or file.sha256 in digests or matcher.is_protected_name(file.path)
    }
    return paths | matcher.redact_texts((file.path for file in files), "story").keys()


def create_opaque_id(item_id: str, salt: str) -> str:
    """Return an id that is stable for one `salt`, and confirms no guess of what `item_id` was derived from."""
    if _LABEL_ID.fullmatch(item_id) and not _HASHED_ID.fullmatch(item_id):
        return item_id
    prefix, digest, suffix = match.groups("") if (match := _HASHED_ID.fullmatch(item_id)) else ("x-", item_id, "")
    return prefix + compute_short_hash(salt, digest, length=len(digest) if match else 8) + suffix


def is_withheld(item: Item) -> bool:
    return bool(item.protected) and item.headline == WITHHELD


def list_withheld_ids(memory: Memory, salt: str | None = None) -> list[str]:
    """List the protected items as "fact F9". An unredacted `memory` needs its episode's `salt`."""
    return [
        f"{kind} {create_opaque_id(str(item.id), salt) if salt else item.id}"
        for kind, item in memory.items()
        if item.protected and kind not in (*BOUNDARY_KINDS, "player")
    ]


def _drop_unknown_excerpts(memory: Memory) -> Memory:
    """A source of unknown authority is listed, but its wording is not passed on."""

    def drop_excerpts(kind: str, item: Item | NarrativePart) -> Item | NarrativePart:
        is_unknown = isinstance(item, Source) and item.excerpts and item.authority != "open"
        return item.model_copy(update={"excerpts": None}) if is_unknown else item

    return map_items(memory, drop_excerpts) if any(source.excerpts for source in memory.provenance.sources) else memory


def _withhold_items(memory: Memory, kept_kinds: tuple[str, ...]) -> Memory:
    annotations = memory.provenance.narrative_items
    part_ids = [key for key, annotation in annotations.items() if annotation.protected]

    def withhold_if_marked(kind: str, item: Item | NarrativePart) -> Item | NarrativePart:
        is_protected = item.protected and kind not in kept_kinds if isinstance(item, Item) else item.id in part_ids
        return withhold_item(item) if is_protected else item

    result = map_items(memory, withhold_if_marked)
    if part_ids:
        result.provenance.narrative_items = annotations | dict.fromkeys(part_ids, Item(protected=True))
    return result


def withhold_item(item: Item | NarrativePart) -> Item | NarrativePart:
    if isinstance(item, Item):
        return type(item).model_validate({"id": item.id, "protected": True, item.headline_field: WITHHELD})
    return _withhold_part(item)


def cut_json(data: dict[str, Any], matcher: ProtectedTextMatcher) -> dict[str, Any]:
    """Cut protected wording, but not titles or paths, from every string of `data`."""
    result: dict[str, Any] = _redact_json(data, matcher, "story", {})
    return result


def _withhold_part(part: NarrativePart) -> NarrativePart:
    required = [name for name, field in type(part).model_fields.items() if field.is_required()]
    fields = {name: [] if isinstance(getattr(part, name), list) else _NCP_DEFAULTS.get(name, "") for name in required}
    fields |= {name: WITHHELD for name in ("name", "summary") if name in required}
    return type(part).model_validate({**fields, "id": part.id})


def _redact_file(file: StoredFile, is_protected: bool, has_protected_entry: bool) -> StoredFile:
    if is_protected:
        return StoredFile(id=file.id, path=WITHHELD, protected=True)
    return file.model_copy(update={"modified": None} | ({"sha256": None} if has_protected_entry else {}))


def _redact_json(data: Any, matcher: ProtectedTextMatcher, mode: MatchMode, aliases: Mapping[str, str]) -> Any:
    """Cut the protected passages from every string of `data`, and replace each id in `aliases`."""
    texts = iter_strings(data, ("sha256",), is_text_key=lambda key: not _KEYWORD.fullmatch(key))
    return _replace_strings(data, matcher.redact_texts(texts, mode) | dict(aliases), aliases)


def _is_keyword(key: str, value: Any) -> bool:
    return isinstance(value, str) and bool(_KEYWORD_FIELD.fullmatch(key) and _KEYWORD.fullmatch(value))


def _replace_strings(value: Any, replacements: Mapping[str, str], aliases: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return replacements.get(value, value)
    if isinstance(value, list):
        return [_replace_strings(member, replacements, aliases) for member in value]
    if not isinstance(value, dict):
        return value
    return {
        (aliases if _KEYWORD.fullmatch(key) else replacements).get(key, key): (
            member
            if member.__class__ is str and member in replacements and _is_keyword(key, member)
            else _replace_strings(member, replacements, aliases)
        )
        for key, member in value.items()
    }
