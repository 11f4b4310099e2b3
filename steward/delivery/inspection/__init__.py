"""The front end of `inspect` and `ui`: one HTML page that holds its own style and script."""

import base64
import hashlib
import json
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

_GENERATOR_TAG = b'<meta name="generator" content="export-steward inspect">'
_SCRIPTS = ("dom", "data", "components", "archive", "world", "episode", "story", "item", "decisions", "router")


class Page(NamedTuple):
    html: bytes
    # The Content-Security-Policy, which the page also states itself.
    policy: str


def render_page(protected: bool, views: dict[str, Any] | None = None, only: str | None = None) -> Page:
    """Embed `views`, which are those of the episode `only` if it is given. Without them, the page asks its server.

    Users' text enters the page only as JSON, and the script inserts it only as text nodes.
    """
    style = _read_asset("page.css")
    script = '"use strict";\n' + "".join(_read_asset(f"{name}.js") for name in _SCRIPTS)
    policy = (
        f"default-src 'none'; style-src '{_compute_csp_hash(style)}'; script-src '{_compute_csp_hash(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'" + "; connect-src 'self'" * (views is None)
    )
    data = json.dumps({"protected": protected, "only": only, "views": views}, ensure_ascii=False, separators=(",", ":"))
    page = Template(_read_asset("page.html")).substitute(
        generator=_GENERATOR_TAG.decode(),
        policy=policy,
        style=style,
        script=script,
        # Without "<", nothing in the data can end its element.
        data=data.replace("<", "\\u003c"),
    )
    return Page(page.encode(errors="replace"), policy)


def is_inspection_page(path: Path) -> bool:
    with path.open("rb") as file:
        return _GENERATOR_TAG in file.read(256)


def _read_asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _compute_csp_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
