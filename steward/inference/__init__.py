"""The local models of the `models` extra, behind one interface: embed, rerank, entail and transcribe."""

from importlib.util import find_spec
from pathlib import Path

from steward.model.errors import StewardError
lazy from steward.inference.models import Models
lazy from steward.model.settings import load_settings

MODEL_LIBRARY = "sentence_transformers"


class ModelError(StewardError):
    def __init__(self, model: str, reason: str = "") -> None:
        super().__init__(f"Cannot load the model {model}: {reason}. Download it, or set [models] in steward.toml")
        self.model = model


def open_models(settings_path: Path, cache_directory: Path) -> Models | None:
    """Return None unless the extra is installed and enabled. A model is loaded only when the cache lacks a result."""
    if not find_spec(MODEL_LIBRARY):
        return None
    settings = load_settings(settings_path).models
    return Models(settings, cache_directory) if settings.enabled else None
