"""`prov query`."""

import re
import socket

import pytest

from steward import BadInput
from tests.integration.provenance.conftest import export_workspace
from tests.support import ROOT, create_sequel_charter, run_json, run_steward

FACT_QUERY = "SELECT ?text ?line { episode:fact.F1 rdfs:label ?text OPTIONAL { episode:fact.F1 steward:line ?line } }"


def query_values(archive, sparql, **options):
    results = archive.query(sparql, **options)
    return sorted(
        tuple(row[name]["value"] for name in results["head"]["vars"]) for row in results["results"]["bindings"]
    )


def test_documented_queries_return_the_expected_rows(populated):
    queries = re.findall(r"```sparql\n(.*?)```", (ROOT / "docs/provenance.md").read_text("utf-8"), re.DOTALL)
    expected_rows = [
        ("inwe-flood", "A wet door can swell until it jams in its frame.", "How Timber Moves"),
        ("inwe-village", "S3", "continue-with-boundaries", "Linnet Varrowby"),
        ("inwe-flood", "chapters/chapter-01.md"),
        ("inwe-village", "protocol-notes.md", "8"),
        ("Rain Somewhere Else", "The Doors of Inwe"),
    ]
    for sparql, expected_row in zip(queries, expected_rows, strict=True):
        assert expected_row in query_values(populated, sparql, world="inwe")


@pytest.mark.parametrize(("scope", "row_count"), [({}, 7), ({"world": "inwe"}, 2), ({"episode": "rite"}, 1)])
def test_scope_selects_the_episodes(populated, scope, row_count):
    assert len(query_values(populated, "SELECT ?id { [] a steward:Episode ; steward:id ?id }", **scope)) == row_count


def test_results_are_redacted_unless_protected(populated):
    assert run_json(populated.home.root, "prov", "query", "-", "--episode", "rite", input=FACT_QUERY) == {
        "head": {"vars": ["text", "line"]},
        "results": {"bindings": [{"text": {"type": "literal", "value": "withheld"}}]},
    }
    assert query_values(populated, FACT_QUERY, episode="rite", protected=True) == [("Ash is stirred in at dusk", "3")]


def test_ask_returns_a_boolean_and_describe_returns_triples(populated):
    assert populated.query("ASK { ?s ?p ?o }", episode="rite") == {"head": {}, "boolean": True}
    triples = populated.query("DESCRIBE episode:fact.F1", episode="rite")["results"]["bindings"]
    assert triples[0].keys() == {"subject", "predicate", "object"}


def test_a_sequel_that_was_archived_first_links_to_its_renamed_parent(archive, tmp_path):
    export_workspace(archive, tmp_path / "b2", create_sequel_charter("b"))
    export_workspace(archive, tmp_path / "b", id="renamed")
    export_workspace(archive, tmp_path / "a")
    export_workspace(archive, tmp_path / "a2", create_sequel_charter("a"))
    sparql = "SELECT ?x ?y { [] a steward:Episode ; steward:id ?x ; prov:wasDerivedFrom/steward:id ?y }"
    assert query_values(archive, sparql) == [("a2", "a"), ("b2", "renamed")]


@pytest.mark.parametrize(
    "pattern",
    [
        " ".join(f"?s{n} ?p{n} ?o{n} ." for n in range(6)),
        " ".join(f"VALUES ?v{n} {{ 0 1 2 3 4 5 6 7 8 9 }}" for n in range(14)),
    ],
    ids=["triples", "inline values"],
)
def test_a_query_stops_at_its_timeout(populated, pattern):
    sparql = f"SELECT (COUNT(*) AS ?count) {{ {pattern} }}"
    result = run_steward(populated.home.root, "prov", "query", sparql, "--episode", "rite", "--timeout", "0.2")
    assert result.returncode == 2 and "time limit of 0.2 s" in result.stderr


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), float("inf")])
def test_an_invalid_timeout_is_bad_input(populated, timeout):
    with pytest.raises(BadInput, match="--timeout"):
        populated.query("ASK {}", timeout=timeout)


@pytest.mark.parametrize(
    "clause",
    [
        "SERVICE <URL> {}",
        "sErViCe silent <URL> { ?s ?p ?o }",
        r"\u0053ER\U00000056ICE <URL> {}",
        "?s ?p 1.SERVICE<URL>{}",
        "FILTER(1<2)SERVICE:#>\n{}",
        "FILTER EXISTS { { SELECT * { service: {} } } }",
    ],
)
def test_service_is_refused_without_a_connection(populated, clause):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        with pytest.raises(BadInput, match="SERVICE is refused"):
            populated.query(f"PREFIX : <URL> PREFIX service: <URL> ASK {{ {clause} }}".replace("URL", url))
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("word", ["service", "SERVICE", "SerVice"])
def test_service_is_allowed_in_strings_iris_variables_and_comments(populated, word):
    sparql = "PREFIX @: <urn:@:> SELECT * { VALUES ?@ { '@ {' @:@ } } # @ <x> {}".replace("@", word)
    assert query_values(populated, sparql, episode="early") == [(f"{word} {{",), (f"urn:{word}:{word}",)]


@pytest.mark.parametrize(
    "sparql", ["DELETE WHERE { ?s ?p ?o }", "INSERT DATA { <a:a> <a:b> 1 }", "SELECT", "ASK" + "{" * 3000 + "}" * 3000]
)
def test_updates_and_malformed_queries_get_a_one_line_error(populated, sparql):
    with pytest.raises(BadInput, match=r"\A.*(updates are refused|opening brackets).*\Z"):
        populated.query(sparql)
