"""Recognizes an item that a later version of its episode rewords."""

import re

lazy from rapidfuzz import fuzz, process, utils

from steward.model.base import Item
from steward.model.memory import Memory

# The least similarity of two wordings, from 0 to 100: anywhere, and on the same line of the same file.
MIN_SIMILARITY, MIN_SIMILARITY_IN_PLACE = 75, 55
_KINDS = ("fact", "promise", "contradiction", "rule", "theme", "boundary", "event", "setting", "object", "commission")
_GENERATED_ID = re.compile(r"[a-z]{1,2}-[0-9a-f]{8}")
_NAME = re.compile(r"\b[A-ZÀ-Þ]\w+")


def match_reworded_items(previous: Memory, current: Memory) -> list[tuple[Item, Item]]:
    """Pair each item whose generated id is gone with the most similar one whose generated id is new."""
    pairs = []
    for kind in _KINDS:
        old_items, new_items = previous.group_by_kind()[kind], current.group_by_kind()[kind]
        common_ids = {item.id for item in old_items} & {item.id for item in new_items}
        removed, added = (
            {
                index: item
                for index, item in enumerate(items)
                if item.id not in common_ids and _GENERATED_ID.fullmatch(item.id or "")
            }
            for items in (old_items, new_items)
        )
        for _, old_index, new_index in sorted(_score_pairs(removed, added)):
            if old_index in removed and new_index in added:
                pairs.append((removed.pop(old_index), added.pop(new_index)))
    return pairs


def keep_item_ids(memory: Memory, previous: Memory) -> Memory:
    """Return `memory` with the `previous` id on each reworded item, so that citations and claims of it stay valid."""
    if not match_reworded_items(previous, memory):
        return memory
    memory = memory.model_copy(deep=True)
    for old, new in match_reworded_items(previous, memory):
        new.id = old.id
    memory.episode.child_commission_ids = [str(commission.id) for commission in memory.follow_up_commissions]
    return memory


def _score_pairs(removed: dict[int, Item], added: dict[int, Item]) -> list[tuple[float, int, int]]:
    """List (negated similarity, old index, new index) for the plausible pairs."""
    if not removed or not added:
        return []
    texts, scored = {index: _sort_words(item.headline) for index, item in removed.items()}, []
    for new_index, new in added.items():
        query = _sort_words(new.headline)
        for _, score, old_index in process.extract(
            query, texts, scorer=fuzz.ratio, score_cutoff=MIN_SIMILARITY_IN_PLACE
        ):
            old = removed[old_index]
            is_similar = score >= MIN_SIMILARITY or (old.origin and old.position == new.position)
            if is_similar and not (_has_other_name(old, new) and _has_other_name(new, old)):
                scored.append((-score, old_index, new_index))
    return scored


def _sort_words(text: str) -> str:
    return " ".join(sorted(utils.default_process(text[:1000]).split()))


def _has_other_name(item: Item, other: Item) -> bool:
    """Return whether `item` has a name that `other` lacks, even in another spelling."""
    words = utils.default_process(other.headline).split()
    names = (name.lower() for name in _NAME.findall(item.headline) if name not in ("The", "An"))
    return any(not process.extractOne(name, words, scorer=fuzz.ratio, score_cutoff=70) for name in names)
