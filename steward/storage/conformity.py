"""Checks an episode's bag against the profile, the stored types and its graph.

A finding locates the fault and never quotes the bag, which may hold protected material.
"""

import unicodedata
from functools import partial

import pyoxigraph
from pydantic import ValidationError

from steward.bags.containers import BagContents
from steward.bags.profiles import BagProfile, check_profile_tags
from steward.bags.tagfiles import BagTags
from steward.model.base import StoredModel
from steward.model.findings import filter_blockers
from steward.model.memory import Memory
from steward.model.record import ExportRecord
from steward.storage.profile import GRAPH, MEMORY, RECORD, WORKSPACE

_XSD_STRING = pyoxigraph.NamedNode("http://www.w3.org/2001/XMLSchema#string")
_MAX_SCHEMA_FINDINGS = 50
_to_nfc = partial(unicodedata.normalize, "NFC")


def check_episode_bag(contents: BagContents, tags: BagTags, profile: BagProfile) -> None:
    """Files that already have a blocker are not parsed."""
    damaged = {finding.file for finding in filter_blockers(contents.findings)}

    def read_intact(name: str) -> bytes | None:
        return None if f"data/{name}" in damaged else contents.read_file(f"data/{name}")

    check_profile_tags(contents, tags, profile)
    _parse_model(contents, MEMORY, read_intact(MEMORY), Memory)
    literals = _parse_graph_literals(contents, read_intact(GRAPH))
    if record := _parse_model(contents, RECORD, read_intact(RECORD), ExportRecord):
        _check_record(contents, tags, record, literals)


def _parse_model[M: StoredModel](contents: BagContents, name: str, data: bytes | None, model: type[M]) -> M | None:
    try:
        return None if data is None else model.model_validate_json(data)
    except ValidationError as error:
        faults = error.errors(include_input=False)
    schema = model.model_json_schema()
    fields = {key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())}
    for fault in faults[:_MAX_SCHEMA_FINDINGS]:
        # A key that is not a field name is the writer's text.
        steps = (f"[{s}]" if isinstance(s, int) else f".{s if s in fields else '*'}" for s in fault["loc"])
        contents.report_finding(
            "schema", f"data/{name}", f"${''.join(steps)} does not match the schema ({fault['type']})."
        )
    if len(faults) > _MAX_SCHEMA_FINDINGS:
        contents.report_finding("schema", f"data/{name}", f"In total, {len(faults):,} values do not match the schema.")
    return None


def _parse_graph_literals(contents: BagContents, data: bytes | None) -> set[str] | None:
    if data is None:
        return None
    try:
        terms = (quad.object for quad in pyoxigraph.parse(data, pyoxigraph.RdfFormat.TURTLE))
        return {term.value for term in terms if isinstance(term, pyoxigraph.Literal) and term.datatype == _XSD_STRING}
    except SyntaxError as error:
        contents.report_finding("graph", f"data/{GRAPH}", "This does not parse as Turtle.", error.lineno)
        return None


def _check_record(contents: BagContents, tags: BagTags, record: ExportRecord, literals: set[str] | None) -> None:
    report_mismatch = partial(contents.report_finding, "record", f"data/{RECORD}")
    for key, value in (("episode", record.episode), ("version", record.version)):
        if any(stated != str(value) for stated in tags.info.get(f"steward-{key}", ())):
            report_mismatch(f"$.{key} differs from Steward-{key.title()} in {tags.info_name}.")
    entries = (entry for manifest in tags.manifests if manifest.algorithm == "sha256" for entry in manifest.entries)
    digests = {_to_nfc(entry.path): entry.digest for entry in entries if entry.path.startswith(f"data/{WORKSPACE}")}
    for index, file in enumerate(record.files):
        digest = digests.pop(_to_nfc(f"data/{WORKSPACE}{file.stored_path}"), None)
        if digest is None:
            report_mismatch(f"$.files[{index}] is not in the manifest.")
        elif digest != file.sha256:
            report_mismatch(f"$.files[{index}].sha256 differs from the manifest.")
        if literals is not None and file.sha256 not in literals:
            contents.report_finding("graph", f"data/{GRAPH}", f"It lacks the digest of $.files[{index}] in {RECORD}.")
    for name in digests:
        contents.report_finding("record", name, f"The manifest lists this file, but {RECORD} does not.")
