"""`steward.toml`, in the home or in a workspace, as typed values.

To add a key, add a field with a default. The parser refuses every other key, because an ignored one can be a
misspelt protection.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints
lazy import difflib
lazy import tomllib

from steward.model.errors import BadInput
from steward.model.values import normalize_name

FILE_NAME = "steward.toml"

# Table -> meaning -> phrases. `Vocabulary.extend` checks the names.
VocabularyTables = Mapping[str, Mapping[str, tuple[str, ...]]]

_TYPE_DESCRIPTIONS: dict[Any, str] = {
    bool: "true or false, without quotes",
    int: "a whole number",
    str: "non-empty text in quotes",
}


@dataclass(frozen=True)
class WorldSettings:
    """`[worlds.NAME]`: what the home's owner allows to be posted. A workspace, which an agent writes, cannot set it."""

    send: bool = False
    private: bool = False
    project: str | None = None
    project_is_private: bool = False


@dataclass(frozen=True)
class ModelSettings:
    """`[models]`: each model is a name on the Hugging Face hub, or the absolute path of a directory."""

    enabled: bool = True
    embedding: str = "sentence-transformers/all-MiniLM-L6-v2"
    multilingual_embedding: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    entailment: str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    multilingual_entailment: str = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
    transcription: str = "openai/whisper-small"


@dataclass(frozen=True)
class HomeSettings:
    models: ModelSettings = ModelSettings()
    vocabulary: VocabularyTables = frozendict()
    recipient: str | None = None
    worlds: Mapping[str, WorldSettings] = frozendict()

    def __post_init__(self) -> None:
        for name, world in self.worlds.items():
            if self.get_world(name) is not world:
                raise ValueError(f"[worlds.{name}] and a second table name one world")
            # Otherwise a change of COAIA_ASTERION_PROJECT would apply the assurance to a public project.
            if world.project_is_private and not world.project:
                raise ValueError(f'[worlds.{name}] sets project_is_private without project = "KEY"')

    @cached_property
    def _worlds_by_key(self) -> dict[str, WorldSettings]:
        return {normalize_name(name): world for name, world in self.worlds.items()}

    def get_world(self, name: str) -> WorldSettings:
        return self._worlds_by_key.get(normalize_name(name), WorldSettings())


@dataclass(frozen=True)
class WorkspaceSettings:
    vocabulary: VocabularyTables = frozendict()
    title: str | None = None
    author: str | None = None
    language: str | None = None
    world: str | None = None
    cover: str | None = None
    # Paths or globs of story files, in reading order.
    order: tuple[str, ...] = ()
    # Role -> paths or globs.
    roles: Mapping[str, tuple[str, ...]] = frozendict()


def load_settings(path: Path) -> HomeSettings:
    return parse_settings(path.read_bytes(), path, HomeSettings) if path.is_file() else HomeSettings()


def parse_settings[T](data: bytes, location: object, settings_type: type[T]) -> T:
    """Raise `BadInput`, naming `location`, unless `data` is TOML that has only the keys of `settings_type`."""
    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{location} is not valid TOML in UTF-8: {error}.") from None
    try:
        settings: T = _convert_value(table, settings_type, ())
    except ValueError as error:
        raise BadInput(f"{location}: {error}.") from None
    return settings


def suggest_name(name: str, known_names: Collection[str]) -> str:
    """Return a clause that offers the nearest of `known_names`, or lists them if none is near."""
    if nearest := difflib.get_close_matches(name.casefold(), known_names, n=1):
        return f"the nearest is `{nearest[0]}`"
    return f"expected one of: {', '.join(known_names)}"


def _convert_value(value: Any, annotation: Any, keys: tuple[str, ...]) -> Any:
    """Return the TOML `value` at `keys` as an immutable instance of `annotation`, or raise `ValueError`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        *others, last = (member for member in arguments if member is not NoneType)
        for member in others:
            with suppress(ValueError):
                return _convert_value(value, member, keys)
        return _convert_value(value, last, keys)
    if origin is Literal and value in arguments:
        return value
    if origin is tuple and isinstance(value, list):
        return tuple(_convert_value(member, arguments[0], keys) for member in value)
    if origin is Mapping and isinstance(value, dict):
        return frozendict({key: _convert_value(member, arguments[1], (*keys, key)) for key, member in value.items()})
    if type(value) is annotation and value != "":
        return value
    if isinstance(annotation, type) and is_dataclass(annotation) and isinstance(value, dict):
        fields = get_type_hints(annotation)
        for key in (key for key in value if key not in fields):
            if annotation is WorkspaceSettings and key in get_type_hints(HomeSettings):
                raise ValueError(f"`{key}` is read only from the home's {FILE_NAME}; move it there")
            raise ValueError(f"unknown table or key `{'.'.join((*keys, key))}`; {suggest_name(key, fields)}")
        return annotation(**{key: _convert_value(member, fields[key], (*keys, key)) for key, member in value.items()})
    descriptions: dict[Any, str] = {
        **_TYPE_DESCRIPTIONS,
        tuple: 'a list, like ["a", "b"]',
        Literal: f"one of {list(arguments)}",
    }
    raise ValueError(f"`{'.'.join(keys)}` must be {descriptions.get(origin or annotation, 'a table')}")
