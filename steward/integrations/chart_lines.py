"""The lines of a coaia-narrative chart memory, as values. Nothing here touches disk or network."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

Record = dict[str, Any]

# The fields that identify a record of each type. The last type is the legacy form of a beat.
_KEY_FIELDS = {"entity": ("name",), "relation": ("from", "relationType", "to"), "narrative_beat": ("name",)}


@dataclass(frozen=True, slots=True)
class Line:
    """A record, or an error, or neither if the line is blank. `raw` has no line feed."""

    number: int
    raw: bytes
    record: Record | None = None
    error: str | None = None


def parse_lines(data: bytes) -> list[Line]:
    raw_lines = data.removesuffix(b"\n").split(b"\n") if data else []
    return [_parse_line(number, raw) for number, raw in enumerate(raw_lines, 1)]


def _parse_line(number: int, raw: bytes) -> Line:
    if not raw.strip():
        return Line(number, raw)
    try:
        record = _DECODER.decode(raw.decode())
    except UnicodeDecodeError:
        error: str | None = "is not UTF-8"
    except RecursionError:
        error = "is nested too deeply"
    except ValueError:
        error = "starts with a byte order mark" if raw.startswith(b"\xef\xbb\xbf") else "is not valid JSON"
    else:
        if not (error := _find_shape_error(record)):
            return Line(number, raw, record)
    return Line(number, raw, error=error)


def _reject_constant(constant: str) -> NoReturn:
    """Python reads NaN and Infinity, but JavaScript does not."""
    raise ValueError(constant)


_DECODER = json.JSONDecoder(parse_constant=_reject_constant)


def _find_shape_error(record: Any) -> str | None:
    if not isinstance(record, dict):
        return "is not a JSON object"
    if not isinstance(record.get("type"), str) or record["type"] not in _KEY_FIELDS:
        return 'has a "type" other than "entity" or "relation"'
    missing = [field for field in _KEY_FIELDS[record["type"]] if not isinstance(record.get(field), str)]
    return f'has no text under "{missing[0]}"' if missing else None


def get_record_key(record: Record) -> tuple[str, ...]:
    """Return an entity's name, or a relation's ends and type."""
    return tuple(record[field] for field in _KEY_FIELDS[record["type"]])


def get_metadata(record: Record) -> Record:
    metadata = record.get("metadata")
    return metadata if isinstance(metadata, dict) else {}


def serialize_record(record: Record) -> bytes:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode()


def join_lines(lines: Iterable[bytes]) -> bytes:
    return b"".join(line + b"\n" for line in lines)


def compute_levels(parents: Mapping[str, str | None]) -> dict[str, int]:
    """Return each chart's depth. A chart whose parent is absent is a root, and so is one chart of each cycle."""
    levels: dict[str, int] = {}
    for start in parents:
        path: dict[str, None] = {}
        chart: str | None = start
        while chart is not None and chart in parents and chart not in levels and chart not in path:
            path[chart] = None
            chart = parents[chart]
        first_level = levels[chart] + 1 if chart in levels else 0
        levels |= {member: level for level, member in enumerate(reversed(path), first_level)}
    return levels
