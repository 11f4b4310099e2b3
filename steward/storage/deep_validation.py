"""Validates a bag with libraries that share no code with its writer: bagit, jsonschema, rdflib and pySHACL.

Their messages quote the bag, which may hold protected material, so a finding names only the violated rule.
"""

import json
import tempfile
from functools import cache
from importlib.resources import files
from pathlib import Path

lazy import bagit
lazy import jsonschema
lazy import pyshacl
lazy import rdflib

from steward.bags.containers import BagContents
from steward.filesystem.errors import translate_os_errors
from steward.storage import profile


def check_with_reference_libraries(path: Path, contents: BagContents, is_episode: bool) -> None:
    """The bag at `path` has passed every other check, so its paths are safe to open and its payload parses."""
    if path.is_dir():
        _check_with_bagit(path, contents)
    else:
        with translate_os_errors("unpack", path), tempfile.TemporaryDirectory() as directory:
            contents.copy_to(Path(directory))
            _check_with_bagit(Path(directory), contents)
    if is_episode:
        _check_memory(contents, f"data/{profile.MEMORY}")
        _check_graph(contents, f"data/{profile.GRAPH}")


def _check_with_bagit(directory: Path, contents: BagContents) -> None:
    try:
        bagit.Bag(str(directory)).validate()
    except (bagit.BagError, OSError, ValueError) as error:
        contents.report_finding("bagit", None, f"The bagit library rejects this bag ({type(error).__name__}).")


def _check_memory(contents: BagContents, name: str) -> None:
    validator = jsonschema.Draft7Validator(json.loads(files("steward.storage").joinpath(profile.SCHEMA).read_bytes()))
    for error in validator.iter_errors(json.loads(contents.read_file(name) or b"")):
        rule = "/".join(map(str, error.absolute_schema_path))
        contents.report_finding("schema", name, f"A value violates the JSON Schema rule {rule}.")


@cache
def _load_shapes() -> rdflib.Graph:
    return rdflib.Graph().parse(data=files("steward.storage").joinpath("shapes.ttl").read_bytes(), format="turtle")


def _check_graph(contents: BagContents, name: str) -> None:
    try:
        graph = rdflib.Graph().parse(data=contents.read_file(name), format="turtle")
    except SyntaxError, ValueError:
        contents.report_finding("graph", name, "The rdflib library cannot parse this as Turtle.")
        return
    _, report, _ = pyshacl.validate(graph, shacl_graph=_load_shapes())
    for result, constraint in report.subject_objects(rdflib.SH.sourceConstraintComponent):
        path = report.value(result, rdflib.SH.resultPath)
        suffix = f" on <{path}>" if isinstance(path, rdflib.URIRef) and "Closed" not in constraint else ""
        contents.report_finding("shacl", name, f"A node violates the SHACL constraint {constraint.fragment}{suffix}.")
