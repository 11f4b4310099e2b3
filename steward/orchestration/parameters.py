"""Paths as flow parameters. JSON cannot hold a path that is not UTF-8, so such a path is passed as a file URI."""

from pathlib import Path

from steward.model.values import to_printable


def encode_path(path: Path) -> str:
    return str(path) if to_printable(str(path)) == str(path) else path.as_uri()


def decode_path(parameter: str) -> Path:
    return (Path.from_uri(parameter) if parameter.startswith("file:///") else Path(parameter)).expanduser().resolve()
