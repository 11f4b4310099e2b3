"""The differences between the fields of two versions of an item, as text."""

from typing import Any


def compare_fields(before: dict[str, Any] | None, after: dict[str, Any] | None) -> list[tuple[str, str, str]]:
    """List the name, the old text and the new text of each field that differs."""
    old, new = before or {}, after or {}
    names = (name for name in {**old, **new} if name != "id" and old.get(name) != new.get(name))
    return [(name, _format_field(old.get(name)), _format_field(new.get(name))) for name in names]


def _format_field(value: Any) -> str:
    match value:
        case dict():
            return ", ".join(f"{key}: {_format_field(member)}" for key, member in value.items())
        case list():
            return "; ".join(map(_format_field, value))
        case bool():
            return "yes" if value else "no"
    return "" if value is None else str(value)
