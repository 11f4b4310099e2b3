"""Loads each model once for the life of the process, as float32 on the CPU."""

import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from steward.inference import ModelError
from steward.model.extras import import_extra

# Tokenizers and generation are not thread-safe.
MODEL_LOCK = threading.RLock()


def load_encoder(name: str) -> Any:
    return _load_model(name, _create_encoder)


def load_cross_encoder(name: str) -> Any:
    return _load_model(name, _create_cross_encoder)


def load_whisper(name: str) -> Any:
    """Return the processor and the model."""
    return _load_model(name, _create_whisper)


@cache
def _load_model(name: str, create: Callable[[str, bool], Any]) -> Any:
    """`name` is a directory or a name on the hub. The hub is contacted only if the model was never downloaded."""
    path = os.path.expanduser(name)
    try:
        logging = import_extra("transformers.utils.logging", "models")
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        if name.startswith(("/", "~")) and not os.path.isdir(path):
            raise NotADirectoryError("there is no such directory")
        try:
            return create(path, True)
        except OSError, ValueError:
            return create(path, False)
    except Exception as error:  # Each of the libraries below has its own error types.
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise ModelError(name, reason) from None


def _create_encoder(name: str, is_local: bool) -> Any:
    create = import_extra("sentence_transformers", "models").SentenceTransformer
    return create(name, device="cpu", local_files_only=is_local, model_kwargs={"dtype": "float32"})


def _create_cross_encoder(name: str, is_local: bool) -> Any:
    create = import_extra("sentence_transformers", "models").CrossEncoder
    return create(name, device="cpu", local_files_only=is_local, model_kwargs={"dtype": "float32"})


def _create_whisper(name: str, is_local: bool) -> Any:
    library = import_extra("transformers", "models")
    model = library.WhisperForConditionalGeneration.from_pretrained(name, local_files_only=is_local, dtype="float32")
    return library.WhisperProcessor.from_pretrained(name, local_files_only=is_local), model
