"""The PROV graph and its formats, read by independent libraries."""

import re
import shutil
from xml.etree import ElementTree

import pyshacl
import pytest
from prov.model import ProvDocument
from rdflib import OWL, PROV, RDF, RDFS, Graph, Namespace

from steward import BadInput
from steward.cli.provenance import FORMATS
from tests.integration.provenance.conftest import MARKUP_TEXT, UNUSUAL_PATH, export_workspace
from tests.support import EXAMPLES, ROOT, run_json

# rdflib warns about its own internals when pySHACL, `prov` or its JSON-LD parser uses them.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")

STEWARD = Namespace("urn:export-steward:vocabulary#")
requires_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed.")


def load_graph(archive, episode, format="turtle", **options):
    return Graph().parse(data=archive.graph(episode, format, **options).text, format=format)


def report_violations(graph):
    conforms, _, report = pyshacl.validate(graph, shacl_graph=str(ROOT / "schemas/shapes.ttl"))
    return "" if conforms else report


def list_element_iris(document):
    return {record.identifier.uri for record in document.get_records() if record.is_element()}


def test_every_graph_conforms_to_the_shapes_and_the_vocabulary(populated):
    term_types = [OWL.Class, OWL.DatatypeProperty, OWL.ObjectProperty]
    defined = set(Graph().parse(ROOT / "schemas/vocabulary.ttl").subjects(RDF.type, term_types))
    graphs = [Graph().parse(path) for path in populated.home.bags.glob("*/*/data/provenance.ttl")]
    assert len(graphs) == 8
    for graph in (*graphs, load_graph(populated, "rite")):
        assert report_violations(graph) == ""
        assert {term for triple in graph for term in triple if term.startswith(STEWARD)} <= defined


def test_a_time_before_the_session_is_kept_as_stated_time(populated):
    assert (None, STEWARD.statedTime, None) in load_graph(populated, "early")


@pytest.mark.parametrize(
    ("triple", "expected_message"),
    [
        ("e:v1.sip prov:wasDerivedFrom e:v1.dip", "derived from itself"),
        ("e:session prov:used e:v1.aip", "used before it was generated"),
        ("e:v1.sip prov:used e:v1.aip", "prov:Activity"),
    ],
)
def test_shapes_reject_an_invalid_triple(populated, triple, expected_message):
    turtle = f"@prefix prov: <{PROV}> . @prefix e: <urn:export-steward:episode:early/> . {triple} ."
    assert expected_message in report_violations(load_graph(populated, "early").parse(data=turtle, format="turtle"))


def test_a_chapter_that_is_its_own_source_creates_no_cycle(archive, tmp_path):
    source = "- S1: Own draft\n  - Path: chapters/chapter-01.md\n  - Authority: open\n  - Used in: chapter 1\n"
    export_workspace(archive, tmp_path / "loop", {"research/source-ledger.md": source})
    graph = load_graph(archive, "loop")
    assert (graph.value(None, RDF.type, STEWARD.Chapter), PROV.wasDerivedFrom, None) in graph
    assert report_violations(graph) == ""


def test_prov_library_reads_the_graph_of_each_bag(populated):
    for path in populated.home.bags.glob("*/*/data/provenance.ttl"):
        document, graph = ProvDocument.deserialize(str(path), format="rdf", rdf_format="turtle"), Graph().parse(path)
        assert list_element_iris(document) == set(map(str, graph.subjects()))
        assert {PROV.used, PROV.wasGeneratedBy, PROV.wasDerivedFrom, PROV.wasAssociatedWith} <= set(graph.predicates())


def test_graph_bytes_do_not_depend_on_the_hash_seed(tmp_path):
    for seed in "12":
        environment = {"SOURCE_DATE_EPOCH": "1800000000", "PYTHONHASHSEED": seed}
        run_json(tmp_path / seed, "export", EXAMPLES / "inwe-village", env=environment)
    first, second = (path.read_bytes() for path in tmp_path.glob("*/bags/inwe-village/v1/data/provenance.ttl"))
    assert first == second


@pytest.mark.parametrize(("episode", "label"), [("unusual", UNUSUAL_PATH), ("imported", MARKUP_TEXT)])
def test_data_formats_are_equivalent(populated, episode, label):
    """Turtle and JSON-LD have the same triples, and PROV-N and PROV-JSON the same records."""
    graph = load_graph(populated, episode)
    assert set(graph) == set(load_graph(populated, episode, "json-ld"))
    assert label in map(str, graph.objects(None, RDFS.label))
    document = ProvDocument.deserialize(content=populated.graph(episode, "prov-n").text, format="provn")
    assert document == ProvDocument.deserialize(content=populated.graph(episode, "prov-json").text, format="json")
    assert list_element_iris(document) == set(map(str, graph.subjects()))


def test_version_selects_the_bag(populated):
    graphs = [load_graph(populated, "unusual", version=version) for version in (1, 2)]
    assert [(None, RDF.type, STEWARD.Fact) in graph for graph in graphs] == [False, True]


def test_unknown_format_error_lists_the_formats(populated):
    with pytest.raises(BadInput, match="turtle, json-ld"):
        populated.graph("unusual", "png")


def test_mermaid_labels_are_escaped(populated):
    [line] = [line for line in populated.graph("imported", "mermaid").text.splitlines() if "He wrote" in line]
    label = re.fullmatch(r'  n\d+\("((?:[\w ,./-]|#\d+;|<br>)+)"\):::Entity', line)[1]
    assert "<script>alert(1)</script>" in re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label)


@requires_dot
def test_svg_labels_are_escaped(populated):
    svg = ElementTree.fromstring(populated.graph("imported", "svg").text)
    text = " ".join(element.text for element in svg.findall(".//{*}text"))
    assert MARKUP_TEXT.partition(" \x1b")[0] in text.replace("\xa0", " ")
    assert svg.find(".//{*}script") is None and svg.find(".//{*}a") is None


@pytest.mark.parametrize("format", [pytest.param(name, marks=[requires_dot] * (name == "svg")) for name in FORMATS])
def test_every_format_is_redacted_by_default(populated, format):
    """A protected source's title and path, and a fact that cites it, appear only with `protected`."""
    redacted, unredacted = (populated.graph("rite", format, protected=flag).text for flag in (False, True))
    for secret in ("ladle", "rite.md", "stirred"):
        assert secret in unredacted and secret not in redacted
    assert "withheld" in redacted
