"""Small conversions that every part needs: results as JSON, times, and names."""

import dataclasses
import json
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from typing import Any

from steward.model.findings import compute_short_hash

MAX_ID_BYTES = 120


def to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, default=_serialize_object, ensure_ascii=False, indent=indent)


def _serialize_object(value: Any) -> Any:
    if hasattr(value, "as_json"):
        return value.as_json()
    if isinstance(value, datetime):
        return format_timestamp(value)
    if isinstance(value, os.PathLike):
        return to_printable(os.fspath(value))
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def iter_strings(
    value: Any, skipped_keys: Collection[str], is_text_key: Callable[[str], bool] | None = None
) -> Iterator[str]:
    """Yield the strings of a JSON `value` outside `skipped_keys`, and each key that satisfies `is_text_key`."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for member in value:
            yield from iter_strings(member, skipped_keys, is_text_key)
    elif isinstance(value, dict):
        yield from filter(is_text_key, value) if is_text_key else ()
        for key, member in value.items():
            yield from () if key in skipped_keys else iter_strings(member, skipped_keys, is_text_key)


def map_strings(value: Any, transform: Callable[[str], str]) -> Any:
    """Apply `transform` to every string and key of the JSON `value`."""
    if isinstance(value, str):
        return transform(value)
    if isinstance(value, list):
        return [map_strings(member, transform) for member in value]
    if isinstance(value, dict):
        return {transform(key): map_strings(member, transform) for key, member in value.items()}
    return value


def get_current_time() -> datetime:
    """Return the time to record. SOURCE_DATE_EPOCH fixes it, for reproducible archives."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    return datetime.fromtimestamp(int(fixed), UTC) if fixed else datetime.now(UTC).replace(microsecond=0)


def format_timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def to_printable(name: str) -> str:
    """Return `name` as valid Unicode, with each byte that is not UTF-8 escaped."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def to_safe_id(name: str) -> str:
    """Convert `name` to an id that is one plain path segment on any platform."""
    safe = re.sub(r"[^\w.-]+", "-", unicodedata.normalize("NFC", to_printable(name))).strip(".-")
    if len(safe.encode()) > MAX_ID_BYTES:
        return f"{safe[:24]}-{compute_short_hash(name)}"
    return safe or f"episode-{compute_short_hash(name)}"


def normalize_name(name: str) -> str:
    """Return a key that is equal for all spellings of an episode's or world's name."""
    return to_safe_id(name).casefold()


def format_count(count: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith(("ry", "py")) else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def escape_markdown(text: str) -> str:
    """Return `text` on one line, with its Markdown syntax escaped. "A & B" and "~300" have none."""
    return re.sub(r"[\\`*_\[\]<>|]|&(?! )|(?<=\S)~|~(?!\d)|^[#+=-]", r"\\\g<0>", " ".join(text.split()))
