"""What a user would write instead: a Prefect flow that lists a directory's files in a PROV graph and bags them."""

import shutil
import sys
from pathlib import Path

import bagit
import rdflib
from prefect import flow, task
from prov.model import ProvDocument


@task
def write_provenance(directory: Path) -> None:
    document = ProvDocument()
    document.add_namespace("file", "urn:file:")
    export = document.activity("file:export")
    for path in sorted(directory.rglob("*.md")):
        document.used(export, document.entity(f"file:{path.relative_to(directory)}"))
    graph = rdflib.Graph().parse(data=document.serialize(format="rdf", rdf_format="turtle"), format="turtle")
    graph.serialize(directory / "provenance.ttl")


@task
def create_bag(directory: Path) -> None:
    bagit.make_bag(str(directory))


@flow
def export_workspace(workspace: Path, bag: Path) -> None:
    shutil.copytree(workspace, bag)
    write_provenance(bag)
    create_bag(bag)


if __name__ == "__main__":
    export_workspace(Path(sys.argv[1]), Path(sys.argv[2]))
