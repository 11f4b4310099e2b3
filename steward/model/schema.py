"""The memory's JSON Schema, in draft-07."""

from functools import cache
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from steward.model.memory import Memory


class _Draft7(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        # Draft-07 ignores what stands beside a `$ref`, and absent is not the same as a default here.
        return self.generate_inner(schema["schema"])


@cache
def build_memory_schema() -> dict[str, Any]:
    schema = Memory.model_json_schema(ref_template="#/definitions/{model}", schema_generator=_Draft7)
    definitions = schema.pop("$defs")
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **schema,
        "title": "episodic-memory.v1.0",
        "definitions": definitions,
    }
