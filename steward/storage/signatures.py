"""Ed25519 signatures in OpenSSH's SSHSIG format, which `ssh-keygen -Y verify` checks without this program."""

import base64
import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

lazy from cryptography.exceptions import InvalidSignature
lazy from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
lazy from platformdirs import user_config_path

from steward.filesystem import atomic
from steward.filesystem.locks import acquire_lock
from steward.model.errors import Damage, StorageFault
from steward.model.software import NAME

KEY_FILE = "signing-key.pem"
_ALGORITHM, _NAMESPACE = b"ssh-ed25519", NAME.encode()
# PKCS #8 encodes an Ed25519 key as this prefix and the 32-byte seed. The library's parser takes longer to import.
_PKCS8_PREFIX = bytes.fromhex("302e020100300506032b657004220420")
_PUBLIC_KEY_SPAN, _SIGNATURE_BYTES = slice(33, 65), 64


def get_config_directory() -> Path:
    return Path(os.environ.get("STEWARD_CONFIG") or user_config_path(NAME))


def get_public_key() -> str:
    """Return this user's public key as `ssh-ed25519 BASE64`."""
    return _format_public_key(_load_private_key(get_config_directory()).public_key().public_bytes_raw())


def sign_message(message: bytes) -> bytes:
    key = _load_private_key(get_config_directory())
    signature = key.sign(_encode_signed_data(message))
    return _encode_armor("SSH SIGNATURE", _encode_envelope(key.public_key().public_bytes_raw(), signature))


def find_signer(armored: bytes | None, message: bytes) -> str | None:
    """Return the public key that made the signature `armored` of `message`, or None if it is missing or invalid."""
    with suppress(ValueError, InvalidSignature):
        envelope = _decode_armor(armored or b"")
        public_key, signature = envelope[_PUBLIC_KEY_SPAN], envelope[-_SIGNATURE_BYTES:]
        if envelope == _encode_envelope(public_key, signature):
            Ed25519PublicKey.from_public_bytes(public_key).verify(signature, _encode_signed_data(message))
            return _format_public_key(public_key)
    return None


@cache
def _load_private_key(directory: Path) -> Ed25519PrivateKey:
    """Create the key on first use. If `directory` is not writable, use one that lasts for this process."""
    path = directory / KEY_FILE
    if not os.path.exists(path):
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with acquire_lock(directory):
                if not path.exists():
                    _write_new_key(path)
        except OSError, StorageFault:
            return Ed25519PrivateKey.generate()
    try:
        return Ed25519PrivateKey.from_private_bytes(_decode_armor(path.read_bytes()).removeprefix(_PKCS8_PREFIX))
    except OSError, ValueError:
        raise Damage(f"{path} is not a readable Ed25519 key. Restore it, or delete it to make a new one.") from None


def _write_new_key(path: Path) -> None:
    key = Ed25519PrivateKey.generate()
    public_key = _format_public_key(key.public_key().public_bytes_raw())
    atomic.replace_file(path.with_name("allowed_signers"), f"{NAME} {public_key}\n".encode())
    atomic.replace_file(path, _encode_armor("PRIVATE KEY", _PKCS8_PREFIX + key.private_bytes_raw()), mode=0o600)


def _encode_strings(*values: bytes) -> bytes:
    return b"".join(len(value).to_bytes(4) + value for value in values)


def _encode_signed_data(message: bytes) -> bytes:
    return b"SSHSIG" + _encode_strings(_NAMESPACE, b"", b"sha512", hashlib.sha512(message).digest())


def _encode_envelope(public_key: bytes, signature: bytes) -> bytes:
    key_blob, signature_blob = _encode_strings(_ALGORITHM, public_key), _encode_strings(_ALGORITHM, signature)
    return b"SSHSIG" + (1).to_bytes(4) + _encode_strings(key_blob, _NAMESPACE, b"", b"sha512", signature_blob)


def _format_public_key(public_key: bytes) -> str:
    return f"{_ALGORITHM.decode()} {base64.b64encode(_encode_strings(_ALGORITHM, public_key)).decode()}"


def _encode_armor(label: str, data: bytes) -> bytes:
    return f"-----BEGIN {label}-----\n{base64.b64encode(data, wrapcol=64).decode()}\n-----END {label}-----\n".encode()


def _decode_armor(armored: bytes) -> bytes:
    return base64.b64decode(b"".join(line for line in armored.splitlines() if b"-----" not in line))
