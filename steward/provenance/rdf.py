"""A PROV document as plain PROV-O triples.

The `prov` library's RDF has blank nodes that differ between runs, and takes twenty times as long to write.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cache

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, serialize

from steward.model.values import format_timestamp
from steward.provenance.document import ODRL, PREMIS, PROV, STEWARD, Document, Iri, Value

PREFIXES = {
    "odrl": ODRL,
    "premis": PREMIS,
    "prov": PROV,
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "steward": STEWARD,
}
_TYPE = NamedNode(f"{PREFIXES['rdf']}type")
_LABEL = NamedNode(f"{PREFIXES['rdfs']}label")
_DATE_TIME = NamedNode(f"{PREFIXES['xsd']}dateTime")
_get_term = cache(NamedNode)


def serialize_rdf(document: Document, rdf_format: RdfFormat = RdfFormat.TURTLE) -> bytes:
    prefixes = PREFIXES | document.namespaces if rdf_format == RdfFormat.TURTLE else None
    return serialize(_generate_quads(document), format=rdf_format, prefixes=prefixes) or b""


def _generate_quads(document: Document) -> Iterator[Quad]:
    """Yield the triples grouped by subject, in document order."""
    nodes = {iri: NamedNode(iri) for iri in document.elements}
    relations = defaultdict(list)
    for subject, name, target in document.relations:
        if name == "wasRevisionOf":  # A consumer without inference would not know that a revision is a derivation.
            relations[subject].append(("wasDerivedFrom", target))
        relations[subject].append((name, target))
    for iri, element in document.elements.items():
        node = nodes[iri]
        for class_iri in (PROV + element.type, *element.class_iris):
            yield Quad(node, _TYPE, _get_term(class_iri))
        if element.label is not None:
            yield Quad(node, _LABEL, Literal(element.label))
        for name, time in (("startedAtTime", element.start), ("endedAtTime", element.end)):
            if time:
                yield Quad(node, _get_term(PROV + name), _create_literal(time))
        for name, value in element.properties.items():
            yield Quad(node, _get_term(STEWARD + name), _create_literal(value))
        for name, target in relations[iri]:
            yield Quad(node, _get_term(PROV + name), nodes[target])
    for iri, resource_class, properties in document.resources:
        # Typed as entities too, so that the graph converts to PROV-N and PROV-JSON without loss.
        for name in (f"{PROV}Entity", resource_class) if resource_class else ():
            yield Quad(NamedNode(iri), _TYPE, _get_term(name))
        for name, value in properties:
            yield Quad(
                NamedNode(iri), _get_term(name), NamedNode(value) if isinstance(value, Iri) else _create_literal(value)
            )


def _create_literal(value: Value) -> Literal:
    return Literal(format_timestamp(value), datatype=_DATE_TIME) if isinstance(value, datetime) else Literal(value)
