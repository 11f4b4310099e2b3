"""Builds the records of a chart memory."""

import json


def create_entity(name, kind, **metadata):
    return {"type": "entity", "name": name, "entityType": kind, "observations": [name], "metadata": metadata}


def create_relation(source, kind, target):
    return {"type": "relation", "from": source, "to": target, "relationType": kind}


def create_chart(name, **metadata):
    root, outcome, reality = (f"{name}_{part}" for part in ("chart", "desired_outcome", "current_reality"))
    return [
        create_entity(root, "structural_tension_chart", chartId=name, **metadata),
        create_entity(outcome, "desired_outcome", chartId=name),
        create_entity(reality, "current_reality", chartId=name),
        create_relation(root, "contains", outcome),
        create_relation(root, "contains", reality),
        create_relation(reality, "creates_tension_with", outcome),
    ]


def to_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()
