"""The base of every stored type."""

from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

T = TypeVar("T")

# A value that nobody stated is left out of the JSON, not written as null.
Omittable = Annotated[T | None, Field(exclude_if=lambda value: value is None)]

WITHHELD = "withheld"


class StoredModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, extra="allow", defer_build=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def as_bytes(self) -> bytes:
        return self.model_dump_json(by_alias=True, exclude_unset=True, indent=2).encode() + b"\n"


class Origin(StoredModel):
    """An item's location: a path relative to the workspace, and a 1-based line number."""

    file: str
    line: Omittable[int] = None


class Item(StoredModel):
    """Something that a session established."""

    # The field that says what the item is.
    headline_field: ClassVar[str] = "text"

    id: Omittable[str] = None
    origin: Omittable[Origin] = None
    protected: Omittable[bool] = None
    source_ids: Omittable[list[str]] = None
    # Items of other episodes that this one cites, each as `<episode>:<id>`.
    cites: Omittable[list[str]] = None
    # The relation that the entry states to a cited item.
    relations: Omittable[dict[str, Literal["replaces", "settles", "confirms", "mentions"]]] = None
    # Set by `steward correct --retract`, and never stored in a bag.
    retracted: Omittable[bool] = None

    @property
    def position(self) -> tuple[str | None, int | None]:
        return (self.origin.file, self.origin.line) if self.origin else (None, None)

    @property
    def headline(self) -> str:
        return str(getattr(self, self.headline_field) or "")
