"""RO-Crate metadata in a bag, and PREMIS events in `prov`."""

import hashlib
import json
from urllib.parse import unquote

import pyshacl
import rdflib

from tests.support import ROOT, create_workspace, write_files

EVENTS = (
    "SELECT ?type WHERE { ?event a premis:Event, ?type ; premis:outcome [] FILTER CONTAINS(STR(?type), 'eventType') }"
)


def test_the_crate_describes_every_payload_file(archive, home, tmp_path):
    archive.export(create_workspace(tmp_path / "tale", {"notes/a b#1%.txt": "x"}))
    payload = home / "bags/tale/v1/data"
    descriptor, root, *entities = json.loads((payload / "ro-crate-metadata.json").read_bytes())["@graph"]
    parts = {payload / unquote(part["@id"]) for part in (descriptor, *root["hasPart"])}
    assert parts == {path for path in payload.rglob("*") if path.is_file()}
    digests = {unquote(entity["@id"]): entity["sha256"] for entity in entities if "sha256" in entity}
    assert len(digests) == 5
    assert all(hashlib.sha256((payload / name).read_bytes()).hexdigest() == digest for name, digest in digests.items())


def test_each_kind_of_preservation_event_is_in_the_graph(populated_archive, home, tmp_path):
    populated_archive.replicate(tmp_path / "replica")
    write_files(home, {"bags/tale/v2/data/README.txt": "corrupt"})
    populated_archive.audit(repair=True)
    populated_archive.revoke("tale:S1", by="Ada", reason="Asked.", yes=True)
    populated_archive.withdraw("other", by="Ada", reason="Asked.", yes=True)
    rows = populated_archive.query(EVENTS)["results"]["bindings"]
    assert sorted(row["type"]["value"][-3:] for row in rows) == ["del", "del", "fix", "fix", "ing", "rec", "rep"]
    graph = rdflib.Graph().parse(data=populated_archive.graph("tale").text)
    assert pyshacl.validate(graph, shacl_graph=str(ROOT / "schemas/shapes.ttl"))[0]
    assert "eventOutcome/fai" in populated_archive.graph("tale", "prov-n").text
