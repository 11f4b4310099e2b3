"""The template environment and the ZIP writer that the formats share."""

import io
import zipfile
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import minijinja

from steward.model.values import escape_markdown, format_count, format_timestamp, to_safe_id
from steward.prose.text import encode_url, is_external_url, replace_control_characters

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


def escape_xml(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")


@minijinja.pass_state
def _escape_value(state: Any, value: Any) -> Any:
    """Escape each printed value for the template's format, unless it is marked safe."""
    if isinstance(value, minijinja.Markup):
        return value
    escape = escape_markdown if state.name.endswith(".md") else escape_xml
    return minijinja.safe(escape(replace_control_characters(str(value))))


@cache
def _get_environment() -> minijinja.Environment:
    filters: dict[str, Callable[..., Any]] = {
        "count": format_count,
        "timestamp": format_timestamp,
        "safe_id": to_safe_id,
        "encode_url": encode_url,
    }
    return minijinja.Environment(
        loader=lambda name: (TEMPLATE_DIRECTORY / name).read_text(encoding="utf-8"),
        filters=filters,
        tests={"url": is_external_url},
        finalizer=_escape_value,
        auto_escape_callback=lambda _: "html",
        undefined_behavior="strict",
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
        debug=False,  # In debug mode an error message includes the values of variables.
    )


def render_template(name: str, /, **context: Any) -> bytes:
    return _get_environment().render_template(name, **context).encode()


def write_zip(members: Mapping[str, bytes]) -> bytes:
    """Return a reproducible ZIP file. Raster images and EPUB's `mimetype` are stored uncompressed."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            is_stored = name.endswith(("mimetype", ".png", ".jpg", ".gif", ".webp"))
            archive.writestr(entry, content, zipfile.ZIP_STORED if is_stored else zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()
