"""Streaming encryption to an age recipient."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO
lazy from concurrent.futures import ThreadPoolExecutor

from steward.filesystem.atomic import replace_file
from steward.model.errors import BadInput, Damage
from steward.model.extras import import_extra

KEYGEN_HINT = "Make a key with `steward keygen FILE`, and give the age1... line that it prints with --recipient."

type StreamHandler = Callable[[BinaryIO], object]


def create_identity_file(path: Path) -> str:
    """Write a new identity in the format of `age-keygen`, and return its recipient."""
    identity = import_extra("pyrage", "remote").x25519.Identity.generate()
    if os.path.lexists(path):
        raise BadInput(f"{path} exists, and may be the only key to a replica. Give a new file name.")
    replace_file(path, f"# public key: {identity.to_public()}\n{identity}\n".encode(), mode=0o600)
    return str(identity.to_public())


def parse_recipient(recipient: str) -> Any:
    pyrage = import_extra("pyrage", "remote")
    try:
        return pyrage.x25519.Recipient.from_str(recipient)
    except pyrage.RecipientError:  # The value may be the secret key, given by mistake, so it is not repeated.
        raise BadInput(f"The recipient is not an age public key. {KEYGEN_HINT}") from None


def load_identities(path: Path | None) -> list[Any]:
    pyrage, key_file = import_extra("pyrage", "remote"), path or os.environ.get("STEWARD_AGE_IDENTITY")
    if not key_file:
        raise BadInput("This replica is encrypted. Give its key file with --identity.")
    try:
        keys = [word for word in Path(key_file).read_text("utf-8-sig").split() if word.startswith("AGE-SECRET-KEY-")]
        if keys:
            return list(map(pyrage.x25519.Identity.from_str, keys))
    except OSError, ValueError, pyrage.IdentityError:
        pass
    raise BadInput(f"{key_file} has no readable age key. Give the file that `steward keygen` wrote.")


def encrypt_stream(write: StreamHandler, output: BinaryIO, recipient: str | None) -> None:
    """Write what `write` produces to `output`, encrypted if there is a `recipient`."""
    if not recipient:
        write(output)
        return
    pyrage, key = import_extra("pyrage", "remote"), parse_recipient(recipient)
    try:
        _connect_streams(write, lambda plaintext: pyrage.encrypt_io(plaintext, output, [key]))
    except pyrage.EncryptError as error:
        raise OSError(str(error)) from None


def decrypt_stream(source: BinaryIO, read: StreamHandler, identities: list[Any]) -> None:
    pyrage = import_extra("pyrage", "remote")
    try:
        _connect_streams(lambda plaintext: pyrage.decrypt_io(source, plaintext, identities), read)
    except pyrage.DecryptError:
        raise Damage("The replica cannot be decrypted: this is not its key, or its file is damaged.") from None


def _connect_streams(write: StreamHandler, read: StreamHandler) -> None:
    read_end, write_end = os.pipe()

    def run_writer() -> None:
        with open(write_end, "wb") as pipe:
            write(pipe)

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(run_writer)
        with open(read_end, "rb") as pipe:
            try:
                read(pipe)
                pipe.read()
            except Exception:
                if not pipe.read(1):  # If the reader failed at the end of its input, the writer's error is the cause.
                    writer.result()
                raise
        writer.result()
