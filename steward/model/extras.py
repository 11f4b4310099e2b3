"""Libraries that only some users install."""

from importlib import import_module
from typing import Any

from steward.model.errors import BadInput


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise BadInput(f"This needs {module}, which is not installed. Install export-steward[{extra}].") from None
