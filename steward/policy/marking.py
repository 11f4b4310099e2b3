"""Decides which items of a memory are protected."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from steward.model.base import Item, StoredModel
from steward.model.memory import Memory, Source
from steward.model.values import iter_strings
from steward.policy.matcher import ProtectedTextMatcher

_REFERENCE_KEYS = ("id", "origin", "sourceIds")


def map_items(memory: Memory, transform: Callable[[str, Any], Any]) -> Memory:
    """Return a copy of `memory` with `transform(kind, item)` for each item and narrative part."""
    lists = memory.group_by_kind() | (memory.narrative.group_by_kind() if memory.narrative else {})
    kinds = {id(items): kind for kind, items in lists.items() if items}

    def copy_model[Model: StoredModel](model: Model) -> Model:
        update: dict[str, Any] = {}
        for name, value in model:
            if id(value) in kinds:
                update[name] = [transform(kinds[id(value)], item) for item in value]
            elif isinstance(value, StoredModel) and name in model.model_fields_set:
                update[name] = copy_model(value)
        return model.model_copy(update=update)

    return copy_model(memory)


def is_inherited_source(source: Source, matcher: ProtectedTextMatcher, protected_paths: Collection[str]) -> bool:
    """Return True if a file or the title of `source` is protected.

    An open source with files of its own is another source, even if another episode protects the same title.
    """
    if any(path in protected_paths for path in source.files or []) or matcher.is_protected_name(source.title):
        return True
    return not (source.authority == "open" and source.files) and matcher.is_protected_title(source.title)


def mark_memory(
    memory: Memory, matcher: ProtectedTextMatcher, protected_paths: Collection[str], marked: Collection[int] = ()
) -> Memory:
    """Set `protected` on each protected source, and on each item that cites, names, quotes or retells one.

    `marked` has the `id()` of each item or narrative annotation that is already known to be protected.
    """
    cited_ids = {
        source.id
        for source in memory.provenance.sources
        if source.protected
        or source.is_restricted
        or id(source) in marked
        or is_inherited_source(source, matcher, protected_paths)
    }
    if not (cited_ids or marked or protected_paths or matcher.stores):
        return memory
    annotations = memory.provenance.narrative_items
    parts = [part for parts in memory.narrative.group_by_kind().values() for part in parts] if memory.narrative else []
    items = [item for items in memory.group_by_kind().values() for item in items]
    protected: set[int] = set()
    for sources_only in (True, False):
        # An open source may have the title of a protected one, so a source is matched only by its wording.
        group = [item for item in (*items, *parts) if isinstance(item, Source) == sources_only]
        texts = [" \n".join(iter_content(item.as_json())) for item in group]
        quoted = matcher.find_passages(texts, "label" if sources_only else "notes")
        retold = quoted if sources_only else matcher.find_retellings(texts)
        for item, *passages in zip(group, quoted, retold, strict=True):
            annotation = item if isinstance(item, Item) else annotations.get(item.id) or Item()
            cites = [item.id] * sources_only + (annotation.source_ids or [])
            in_protected_file = annotation.origin and annotation.origin.file in protected_paths
            if (
                any(passages)
                or annotation.protected
                or id(annotation) in marked
                or in_protected_file
                or cited_ids.intersection(cites)
            ):
                protected.add(id(item))
    players = {f"player_{item.id}" for item in memory.world.characters_advanced if id(item) in protected}
    result = map_items(memory, lambda _, item: _mark_item(item) if id(item) in protected else item)
    if part_ids := [part.id for part in parts if id(part) in protected or part.id in players]:
        result.provenance.narrative_items = annotations | {
            key: _mark_item(annotations.get(key) or Item()) for key in part_ids
        }
    return result


def _mark_item[Model: StoredModel](item: Model) -> Model:
    return item.model_copy(update={"protected": True}) if isinstance(item, Item) else item


def iter_content(value: Any) -> Iterator[str]:
    """Yield the text of an item's JSON, without its ids and its location."""
    return iter_strings(value, _REFERENCE_KEYS)
