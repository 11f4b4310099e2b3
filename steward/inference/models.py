"""The operations of the models. Every result but a reranking is cached by content."""

import hashlib
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

lazy import numpy

from steward.inference import ModelError
from steward.inference.cache import ResultCache
from steward.inference.loading import MODEL_LOCK, load_cross_encoder, load_encoder, load_whisper
from steward.model.settings import ModelSettings
lazy from steward.inference.speech import transcribe_recording

# A float32 array with one unit vector in each row.
type Vectors = Any

# Texts are cached in runs of about this many. The text itself decides where a run ends, so an edit changes one run.
_RUN_LENGTH = 16


class Entailment(NamedTuple):
    """The probabilities that a premise entails, and that it contradicts, a hypothesis."""

    entailment: float
    contradiction: float


class Models:
    """`language` is an ISO 639 code. Each method raises `ModelError` if it needs a model that cannot be loaded."""

    def __init__(self, settings: ModelSettings, cache_directory: Path) -> None:
        self.settings, self.cache = settings, ResultCache(cache_directory)

    def embed_texts(self, texts: Sequence[str], language: str) -> Vectors:
        """Return a vector for each of `texts`, of which there must be at least one."""

        def embed_runs(runs: list[list[str]]) -> Iterator[bytes]:
            vectors = self.embed_uncached([text for run in runs for text in run], language).astype("float16")
            return (part.tobytes() for part in numpy.split(vectors, numpy.cumsum(list(map(len, runs)))[:-1]))

        parts = self.cache.compute_all(
            self._select_encoder(language), list(_split_runs(texts)), embed_runs, "Embedding"
        )
        return numpy.frombuffer(b"".join(parts), "float16").reshape(len(texts), -1).astype("float32")

    def embed_uncached(self, texts: list[str], language: str) -> Vectors:
        with MODEL_LOCK:
            return load_encoder(self._select_encoder(language)).encode(texts, normalize_embeddings=True)

    def _select_encoder(self, language: str) -> str:
        return self.settings.embedding if language == "en" else self.settings.multilingual_embedding

    def rerank_texts(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return the logit that each of `texts` answers the English `query`."""
        with MODEL_LOCK:
            pairs = [(query, text) for text in texts]
            logits = load_cross_encoder(self.settings.reranker).predict(pairs, batch_size=4, activation_fn=_keep_logits)
        return list(map(float, logits))

    def classify_pairs(self, pairs: Sequence[tuple[str, str]], language: str) -> list[Entailment]:
        """Classify each (premise, hypothesis) pair."""
        name = self.settings.entailment if language == "en" else self.settings.multilingual_entailment

        def classify_batch(batch: list[tuple[str, str]]) -> list[bytes]:
            with MODEL_LOCK:
                model = load_cross_encoder(name)
                columns = {label.lower(): index for index, label in model.config.id2label.items()}
                if not columns.keys() >= set(Entailment._fields):
                    raise ModelError(name, "it lacks the labels entailment and contradiction")
                rows = model.predict(batch, batch_size=8, apply_softmax=True)
            return [struct.pack("<2f", *(row[columns[label]] for label in Entailment._fields)) for row in rows]

        # Pairs of similar length need less padding.
        ordered = sorted(set(pairs), key=lambda pair: (len(pair[0]) + len(pair[1]), pair))
        results = dict(zip(ordered, self.cache.compute_all(name, ordered, classify_batch, "Comparing"), strict=True))
        return [Entailment(*struct.unpack("<2f", results[pair])) for pair in pairs]

    def transcribe_audio(self, data: bytes) -> str | None:
        """Return the speech in an audio or video file, or None if it cannot be decoded or transcribed reliably."""

        def transcribe_data(_: list[str]) -> list[bytes]:
            with MODEL_LOCK:
                return [transcribe_recording(data, lambda: load_whisper(self.settings.transcription)).encode()]

        digests = [hashlib.sha256(b"audio" + data).hexdigest()]
        return self.cache.compute_all(self.settings.transcription, digests, transcribe_data, "")[0].decode() or None


def _split_runs(texts: Sequence[str]) -> Iterator[list[str]]:
    run: list[str] = []
    for text in texts:
        run.append(text)
        if zlib.crc32(text.encode(errors="replace")) % _RUN_LENGTH == 0 or len(run) == 4 * _RUN_LENGTH:
            yield run
            run = []
    if run:
        yield run


def _keep_logits(logits: Any) -> Any:
    return logits
