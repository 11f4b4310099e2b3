"""Transcribes a recording with Whisper."""

import io
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import av
import numpy
lazy import torch

_SAMPLE_RATE = 16_000
# Whisper reads 30 s at a time. Consecutive windows overlap, so that each short run of words is whole in one of them.
_WINDOW, _STRIDE = 30 * _SAMPLE_RATE, 25 * _SAMPLE_RATE
_SILENCE_AMPLITUDE = 0.003
# Whisper invents text for music, noise and languages that it does not know. Such text is improbable or repetitive.
_MIN_LOG_PROBABILITY, _MAX_COMPRESSION_RATIO = -0.5, 2.4
_MIN_WORDS = 4


def transcribe_recording(data: bytes, load_model: Callable[[], Any]) -> str:
    """Return the transcript, or "" if `data` has no decodable audio or any audible window is unreliable."""
    texts = []
    try:
        for samples in _decode_windows(data):
            if numpy.abs(samples).max() > _SILENCE_AMPLITUDE:
                if (text := _transcribe_window(samples, *load_model())) is None:
                    return ""
                texts.append(text)
    except av.FFmpegError:
        return ""
    transcript = "\n\n".join(texts)
    return transcript if max(len(transcript.split()), len(transcript.encode()) // 8) >= _MIN_WORDS else ""


def _decode_windows(data: bytes) -> Iterator[Any]:
    # A playlist must not make the decoder open another file or a URL.
    with av.open(io.BytesIO(data), "r", options={"protocol_whitelist": "none"}) as container:
        for stream in container.streams.audio[:1]:
            resampler, samples, seen_count = (
                av.AudioResampler("flt", "mono", _SAMPLE_RATE),
                numpy.zeros(0, "float32"),
                0,
            )
            for frame in container.decode(stream):
                samples = numpy.concatenate([samples, *(part.to_ndarray()[0] for part in resampler.resample(frame))])
                while len(samples) >= _WINDOW:
                    yield samples[:_WINDOW]
                    samples, seen_count = samples[_STRIDE:], _WINDOW - _STRIDE
            if len(samples) > seen_count:
                yield samples


def _transcribe_window(samples: Any, processor: Any, model: Any) -> str | None:
    features = processor(samples, sampling_rate=_SAMPLE_RATE, return_tensors="pt").input_features
    with torch.inference_mode():
        output = model.generate(features, task="transcribe", return_dict_in_generate=True, output_scores=True)
        log_probability = float(torch.stack(output.scores).log_softmax(-1).max(-1).values.mean())
    text = str(processor.decode(output.sequences[0], skip_special_tokens=True)).strip()
    is_repetitive = len(text.encode()) > _MAX_COMPRESSION_RATIO * len(zlib.compress(text.encode()))
    return None if is_repetitive or log_probability < _MIN_LOG_PROBABILITY else text
