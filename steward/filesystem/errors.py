"""Converts operating system errors to `StorageFault`."""

from collections.abc import Iterator
from contextlib import contextmanager

from steward.model.errors import StorageFault
from steward.model.values import to_printable


@contextmanager
def translate_os_errors(action: str, path: object) -> Iterator[None]:
    """Raise an `OSError` from the block as a `StorageFault` that names `action` and `path`."""
    try:
        yield
    except OSError as error:
        raise create_storage_error(action, path, error) from None


def create_storage_error(action: str, path: object, error: OSError) -> StorageFault:
    cause = error.strerror or type(error).__name__
    return StorageFault(f"Cannot {action} {to_printable(str(path))}: {cause}. Fix the cause and run again.")
