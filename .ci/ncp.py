"""Checks each workspace's NCP document, complete and redacted, against a schema of the Narrative Context Protocol.

Usage: ncp.py SCHEMA WORKSPACE...

A schema from 2.0.0 on checks the document as it is printed. An earlier one has the moments inside each narrative, so
it checks the document with its moments moved there, which is the shape of the stored layer.
"""

import json
import sys
import tempfile
from pathlib import Path

from jsonschema import Draft7Validator

from steward import Archive
from steward.operations.memory import convert_to_ncp


def move_moments_to_narrative(story: dict) -> None:
    moments = story.pop("moments")
    for moment in moments:
        del moment["storypoints"]
        for link in moment["storybeats"]:
            del link["narrative_id"]
    for narrative in story["narratives"]:
        narrative["storytelling"]["moments"] = moments


def main(schema_path: str, *workspaces: str) -> int:
    schema, documents = json.loads(Path(schema_path).read_bytes()), []
    with tempfile.TemporaryDirectory() as home:
        archive = Archive(home)
        for workspace in workspaces:
            documents.append((workspace, convert_to_ncp(archive.extract(workspace))))
            receipt = archive.export(workspace)
            if receipt.aip and receipt.episode:
                documents.append((workspace, archive.ncp(receipt.episode)))
    if "moments" not in schema["properties"]["story"]["required"]:
        for _, document in documents:
            move_moments_to_narrative(document["story"])
    validator = Draft7Validator(schema)
    problems = [f"{name}: {e.json_path}: {e.message}" for name, doc in documents for e in validator.iter_errors(doc)]
    problems += [f"{name}: no narrative" for name, doc in documents if not doc["story"]["narratives"]]
    print(*problems, f"NCP: {len(documents)} documents, {len(problems)} problems", sep="\n")
    return bool(problems or not documents)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
