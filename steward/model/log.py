"""The log that `--verbose` shows. It holds ids, counts and durations, never workspace text or paths."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
lazy import logging


@contextmanager
def log_duration(action: str, **fields: object) -> Iterator[None]:
    """Log `action` with `fields` and the block's duration. Of an exception, log only the type."""
    start_time = time.perf_counter()
    try:
        yield
    except Exception as error:
        fields["error"] = type(error).__name__
        raise
    finally:
        if "logging" in sys.modules:  # Otherwise no handler exists, and the import would be wasted.
            details = "".join(f" {name}={value}" for name, value in fields.items())
            logging.getLogger("steward").info("%s%s seconds=%.3f", action, details, time.perf_counter() - start_time)
