"""Renders an episode's graph in each format of `prov show`."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from pyoxigraph import RdfFormat
lazy from prov.model import ProvDocument

from steward.model.errors import BadInput
from steward.model.values import to_json
from steward.provenance.diagrams import render_dot, render_mermaid, render_svg
from steward.provenance.document import PROV, Document, Iri
from steward.provenance.graph import KeeperEpisode, build_document
from steward.provenance.premis import PreservationHistory
from steward.provenance.rdf import serialize_rdf


def _to_prov_document(document: Document) -> ProvDocument:
    result = ProvDocument(namespaces=document.namespaces)
    namespaces = {"prov": PROV, **document.namespaces}

    def qualify_iri(iri: str) -> Any:
        prefix = next(prefix for prefix, start in namespaces.items() if iri.startswith(start))
        return result.valid_qualified_name(f"{prefix}:{iri.removeprefix(namespaces[prefix])}")

    names = {iri: qualify_iri(iri) for iri in document.elements}
    extras: dict[str, list[tuple[Any, Any]]] = defaultdict(list)
    for iri, class_iri, properties in document.resources:
        extras[iri] += [("prov:type", qualify_iri(class_iri))] if class_iri else []
        extras[iri] += [(qualify_iri(key), qualify_iri(v) if isinstance(v, Iri) else v) for key, v in properties]
    for iri, element in document.elements.items():
        attributes: list[tuple[Any, Any]] = [("prov:type", qualify_iri(name)) for name in element.class_iris]
        attributes += [("prov:label", element.label)] * (element.label is not None)
        attributes += [(f"steward:{key}", value) for key, value in element.properties.items()]
        times = (element.start, element.end) if element.type == "Activity" else ()
        getattr(result, element.type.lower())(names[iri], *times, attributes + extras.pop(iri, []))
    for iri, attributes in extras.items():
        result.entity(qualify_iri(iri), attributes)
    for subject, name, target in document.relations:
        getattr(result, name)(names[subject], names[target])
    return result


def _render_prov_n(document: Document) -> str:
    # `prov` does not escape control characters in strings, and PROV-N requires upper-case escapes.
    def escape_character(match: re.Match[str]) -> str:
        return match[0] if match[0].isprintable() else f"\\u{ord(match[0]):04X}"

    return re.sub("[^\n -~\U00010000-\U0010ffff]", escape_character, _to_prov_document(document).get_provn())


_DIAGRAMS = ("mermaid", "dot", "svg")
_RENDERERS: dict[str, Callable[[Document], str]] = {
    "turtle": lambda document: serialize_rdf(document).decode(),
    "json-ld": lambda document: to_json(json.loads(serialize_rdf(document, RdfFormat.JSON_LD)), indent=2),
    "prov-n": _render_prov_n,
    "prov-json": lambda document: str(_to_prov_document(document).serialize(format="json", indent=2)),
    "mermaid": render_mermaid,
    "dot": render_dot,
    "svg": render_svg,
}


def render_episode(episode: KeeperEpisode, parent: str | None, format: str, history: PreservationHistory) -> str:
    if format not in _RENDERERS:
        raise BadInput(f"Unknown graph format {format!r}; expected one of: {', '.join(_RENDERERS)}.")
    document = build_document(episode, parent)
    if format not in _DIAGRAMS:
        history.add_events(document, episode.id, episode.record.version)
    return _RENDERERS[format](document).rstrip("\n") + "\n"
