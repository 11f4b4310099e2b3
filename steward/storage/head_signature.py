"""The signature of the journal's head, and the anchor that records outside the home that a home is signed.

A head is passed as its bytes. Without the anchor, a rewritten home with no signatures would look like an old one.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from steward.filesystem import atomic
from steward.filesystem.errors import translate_os_errors
from steward.model.findings import compute_short_hash
from steward.storage.home import Home
from steward.storage.signatures import find_signer, get_config_directory, get_public_key, sign_message


class HeadStatus(NamedTuple):
    """`unvouched` is a journal that predates signatures, or that another key has signed or extended."""

    state: Literal["authentic", "unvouched", "invalid"]
    signer: str | None = None


AUTHENTIC = HeadStatus("authentic")


def check_head_signature(home: Home, end: bytes, head: bytes, contains_head: Callable[[bytes], bool]) -> HeadStatus:
    """Check the signature of the journal whose last line is at `end`, and whose head file says `head`."""
    anchor, signature = read_anchor(home), _read_optional(home.head_signature)
    pending = _read_optional(home.pending_signature)
    signer = find_signer(signature, end) or find_signer(pending, end)
    if signer == get_public_key():
        return HeadStatus("authentic", signer)
    if signer:
        return HeadStatus("unvouched" if anchor is None or contains_head(anchor) else "invalid", signer)
    is_torn_append = pending is not None and find_signer(signature, head) and contains_head(head)
    return HeadStatus("unvouched" if is_torn_append or (anchor is None and signature is None) else "invalid")


def check_copied_signature(signature: bytes | None, end: bytes) -> HeadStatus:
    """Check the signature of a journal from a replica, for which there is no anchor."""
    signer = find_signer(signature, end)
    return HeadStatus("authentic" if signer == get_public_key() else "unvouched", signer)


def read_head_signature(home: Home, end: bytes) -> bytes | None:
    """Return the signature of `end`. After a crash it may still be the pending one."""
    signatures = map(_read_optional, (home.head_signature, home.pending_signature))
    return next((signature for signature in signatures if find_signer(signature, end)), None)


@contextmanager
def sign_head(home: Home, end: bytes, new_end: bytes) -> Iterator[None]:
    """Sign `new_end` around the block that moves the journal from `end` to it. A crash leaves either one signed."""
    if find_signer(_read_optional(home.pending_signature), end):
        _promote_pending(home)
    atomic.replace_file(home.pending_signature, sign_message(new_end))
    yield
    _promote_pending(home)
    with suppress(OSError):  # The configuration directory may be read-only.
        _get_anchor_path(home).parent.mkdir(exist_ok=True)
        _get_anchor_path(home).write_bytes(new_end)


def read_anchor(home: Home) -> bytes | None:
    """Return the last head that this user signed at the path of `home`."""
    return _read_optional(_get_anchor_path(home))


def _promote_pending(home: Home) -> None:
    with translate_os_errors("write", home.head_signature):
        os.rename(home.pending_signature, home.head_signature)  # If a crash undoes this, the pending one still counts.


def _get_anchor_path(home: Home) -> Path:
    return get_config_directory() / "heads" / compute_short_hash(home.root, length=32)


def _read_optional(path: Path) -> bytes | None:
    with translate_os_errors("read", path):
        return path.read_bytes() if os.path.isfile(path) else None
