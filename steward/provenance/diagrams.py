"""Draws a PROV document in PROV's usual shapes and colours, without session and package membership."""

import re
import textwrap
import unicodedata

from steward.model.errors import BadInput, StewardError
from steward.model.extras import import_extra
from steward.provenance.document import FILE_KINDS, Document, Element

# Graphviz's layout time is superlinear.
MAX_SVG_NODES = 1500

_FILLS = {"Entity": "#fffc87", "Activity": "#9fb1fc", "Agent": "#fed37f"}
_DOT_SHAPES = {"Entity": 'shape=box, style="filled,rounded"', "Activity": "shape=box", "Agent": "shape=house"}
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "<": "&lt;", ">": "&gt;"})
_MERMAID_SHAPES = {"Entity": '("{}")', "Activity": '["{}"]', "Agent": '{{{{"{}"}}}}'}


def render_mermaid(document: Document) -> str:
    lines = ["flowchart RL"]
    for index, element in enumerate(document.elements.values()):
        # Mermaid interprets HTML, Markdown and icons in a label, so punctuation is written as character references.
        label = "<br>".join(re.sub(r"[^\w ,./-]|_", lambda m: f"#{ord(m[0])};", line) for line in _wrap_label(element))
        lines.append(f"  n{index}{_MERMAID_SHAPES[element.type].format(label)}:::{element.type}")
    lines += [f"  n{subject} -->|{name}| n{target}" for subject, name, target in _list_edges(document)]
    lines += [f"  classDef {name} fill:{fill},stroke:#666,color:#000" for name, fill in _FILLS.items()]
    return "\n".join(lines)


def render_dot(document: Document) -> str:
    lines = [
        "digraph provenance {",
        "  rankdir=RL; ranksep=1;",
        '  node [style=filled, color="#666666", fontname=Helvetica, fontsize=10];',
        '  edge [color="#888888", fontcolor="#555555", fontname=Helvetica, fontsize=8];',
    ]
    for index, element in enumerate(document.elements.values()):
        label = "\\n".join(line.translate(_DOT_ESCAPES) for line in _wrap_label(element))
        lines.append(f'  n{index} [label="{label}", {_DOT_SHAPES[element.type]}, fillcolor="{_FILLS[element.type]}"];')
    lines += [f'  n{subject} -> n{target} [label="{name}"];' for subject, name, target in _list_edges(document)]
    return "\n".join([*lines, "}"])


def render_svg(document: Document) -> str:
    if (count := len(document.elements)) > MAX_SVG_NODES:
        raise BadInput(f"The graph has {count:,} nodes; SVG allows {MAX_SVG_NODES:,}. Use `inspect` or --format dot.")
    graphviz = import_extra("graphviz", "svg")
    try:
        return str(graphviz.pipe_string("dot", "svg", render_dot(document), encoding="utf-8", quiet=True))
    except graphviz.ExecutableNotFound, graphviz.CalledProcessError:
        raise StewardError("Graphviz's `dot` failed or is not on the PATH. Install it, or use --format dot.") from None


def _wrap_label(element: Element) -> list[str]:
    local_id = None if element.kind in FILE_KINDS else element.properties.get("id")
    texts = [f"{element.kind or ''} {local_id or ''}".strip(), element.iri if element.label is None else element.label]
    # XML forbids control characters and noncharacters.
    texts = ["".join(" " if unicodedata.category(c) in ("Cc", "Cn") else c for c in text[:200]) for text in texts]
    return [line for text in texts for line in textwrap.wrap(text, 36, max_lines=4, placeholder=" …")]


def _list_edges(document: Document) -> list[tuple[int, str, int]]:
    indexes = {iri: index for index, iri in enumerate(document.elements)}
    return [(indexes[start], name, indexes[end]) for (start, name, end), link in document.relations.items() if link]
