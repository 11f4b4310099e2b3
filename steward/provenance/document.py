"""A PROV document as plain values. Each export builds one; the `prov` library's records take four times as long."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

BASE = "urn:export-steward:"
PROV = "http://www.w3.org/ns/prov#"
CREATIVE_COMMONS = "http://creativecommons.org/ns#"
PREMIS = "http://www.loc.gov/premis/rdf/v3/"
PRESERVATION = "http://id.loc.gov/vocabulary/preservation/"
ODRL = "http://www.w3.org/ns/odrl/2/"
STEWARD = f"{BASE}vocabulary#"
SOFTWARE = f"{BASE}software:"
FILE_KINDS = ("file", "chapter")

type ElementType = Literal["Entity", "Activity", "Agent"]
type Value = str | int | bool | datetime

_CLASS_NAMES = {"evaluation": "Review", "decision": "ConsentDecision", "agent": "Participant"}
_CLASS_NAMES |= {kind: kind.upper() for kind in ("sip", "aip", "dip")}


class RelationType(StrEnum):
    """A relation from an effect to its cause, as output prints it. Causes are listed in this order."""

    STATED_IN = "stated in"
    DRAWS_ON = "draws on"
    HELD_IN = "held in"
    ESTABLISHED_IN = "established in"
    REVIEWED_IN = "reviewed in"
    REVISED_IN = "revised in"
    RULED_ON_IN = "ruled on in"
    FLAGGED_IN = "flagged in"
    BY = "by"
    MADE_FROM = "made from"
    PART_OF = "part of"
    FOLLOWS = "follows"
    TAKES_UP = "takes up"
    CITES = "cites"
    REPLACES = "replaces"
    REPEATS = "repeats"
    SAME_AS = "same source as"


class Link(NamedTuple):
    effect: str
    relation: RelationType
    cause: str


class Element(NamedTuple):
    iri: str
    type: ElementType
    # An item kind, "file", "episode" and so on. None, like `label`, for an element that another document describes.
    kind: str | None
    label: str | None
    # Keyed by property name in the steward vocabulary.
    properties: dict[str, Value]
    # A PROV-O subclass of `type`, such as Person.
    subclass: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    # The IRIs of classes from other vocabularies.
    other_classes: tuple[str, ...] = ()

    @property
    def class_iris(self) -> list[str]:
        """The element's classes other than `type`."""
        name = self.kind and (_CLASS_NAMES.get(self.kind) or self.kind.title().replace("-", ""))
        terms = ((STEWARD, name), (PROV, self.subclass))
        return [*(namespace + term for namespace, term in terms if term), *self.other_classes]


class Iri(str):
    """A property value that is a reference, not a literal."""


class Resource(NamedTuple):
    """Statements outside PROV: a policy, a rule or a Label. With no `class_iri`, they add to an element."""

    iri: str
    class_iri: str | None
    # (property IRI, value) pairs.
    properties: list[tuple[str, Value]]


@dataclass
class Document:
    # Prefix -> IRI.
    namespaces: dict[str, str]
    elements: dict[str, Element] = field(default_factory=dict)
    # (subject, PROV-O property, object) -> its causal link, or None if it only states session or package membership.
    relations: dict[tuple[str, str, str], Link | None] = field(default_factory=dict)
    resources: list[Resource] = field(default_factory=list)


def format_namespace(episode_id: str) -> str:
    return f"{BASE}episode:{quote(episode_id, safe='')}/"


def format_episode_iri(episode_id: str) -> str:
    return f"{format_namespace(episode_id)}episode"


def format_item_iri(episode_id: str, kind: str, item_id: str | None) -> str:
    return f"{format_namespace(episode_id)}{kind}.{quote(str(item_id), safe='').replace('.', '%2E')}"


def format_file_iri(episode_id: str, version: int, file_id: str) -> str:
    return f"{format_namespace(episode_id)}v{version}.file.{file_id}"


def parse_episode_id(iri: str) -> str:
    return unquote(iri.removeprefix(f"{BASE}episode:").partition("/")[0])
