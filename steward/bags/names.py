"""File names that every platform and BagIt tool preserves."""

import os
import re
import unicodedata
from collections.abc import Iterable

from steward.model.findings import compute_short_hash

# Control characters, bytes that are not UTF-8, `%`, characters that Windows forbids, and ends that it trims.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\u2028\u2029\udc80-\udcff%<>:"\\|?*]|[\s.]\Z|\A\s')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE | re.DOTALL)
_MAX_SEGMENT_BYTES = 255


def assign_stored_names(names: Iterable[str]) -> dict[str, str]:
    """Map each relative path to the path that stores it. Most map to themselves."""
    directories, used_keys = {"": ""}, set[str]()

    def assign_name(name: str) -> str:
        parent, _, segment = name.rpartition("/")
        if parent not in directories:
            directories[parent] = assign_name(parent) + "/"
        stored = _escape_segment(segment, 0) if _UNSAFE.search(segment) or _DEVICE.fullmatch(segment) else segment
        attempt = 0
        while (key := _get_collision_key(directories[parent] + stored)) in used_keys:
            stored = _escape_segment(segment, attempt := attempt + 1)
        used_keys.add(key)
        return directories[parent] + stored

    return {name: assign_name(name) for name in names}


def _get_collision_key(path: str) -> str:
    """Equal for paths that differ only by case or Unicode form. Case folding can undo a normal form."""
    if path.isascii():
        return path.lower()
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", path).casefold())


def _escape_segment(segment: str, attempt: int) -> str:
    stem, suffix = os.path.splitext(_UNSAFE.sub("_", segment))
    ending = f"~{compute_short_hash(segment, attempt, length=6)}{suffix[:16].rstrip()}"
    return stem.replace(".", "_").encode()[: _MAX_SEGMENT_BYTES - len(ending.encode())].decode(errors="ignore") + ending
