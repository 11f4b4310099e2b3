"""Protected material as fingerprints: keyed hashes of word n-grams, which hold no wording.

Short phrases, titles and file digests are n-grams too, with a tag as their first element. A tag alone says that
there is any such n-gram.
"""

import base64
import hashlib
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from typing import Any, Protocol

from steward.policy.terms import TermPosition, list_source_terms
from steward.policy.wording import (
    NGRAM_LENGTH,
    QUOTED_NGRAM_LENGTH,
    Ngram,
    get_common_words,
    iter_ngrams,
    list_short_phrases,
    list_source_variants,
    tokenize_text,
)

PHRASE, TITLE, SOURCE, FILE = "#phrase", "#title", "#source", "#file"
ARTICLES = frozenset(("the", "a", "an", "le", "la", "el"))
_GENERIC_WORD = re.compile(
    r"(chapter|scene|part|note|source|ledger|research|pack|interview|file|draft)s?|md|txt|withheld|\d+"
)
_ELISIONS = ("", "d", "l", "qu")


def get_title_words(title: str) -> Ngram:
    return tuple(word for word in tokenize_text(title) if word not in ARTICLES)


def create_start_ngram(tag: str, words: Ngram) -> Ngram:
    """Return the n-gram that says a phrase may start with `words`. It holds only 12 bits of them."""
    return (tag, "#start", str(zlib.crc32(" ".join(words).encode()) & 0xFFF))


@dataclass(frozen=True)
class Protection:
    """What one file, or one source's ledger entry, protects."""

    # The file's SHA-256, or the source's key.
    key: str
    # How a finding refers to it. It names no protected path or title.
    label: str
    texts: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    title: str | None = None
    images: tuple[bytes, ...] = ()
    # The result of `hash_protection`, by the hasher's key.
    hashes: dict[bytes, set[int]] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def variants(self) -> list[Ngram]:
        return [variant for text in (*self.texts, *self.names) for variant in list_source_variants(text)]

    @cached_property
    def phrases(self) -> set[Ngram]:
        """Each short text and name, also with a possessive ending or an elided article, which join the word."""
        phrases = [phrase for text in (*self.texts, *self.names) for phrase in list_short_phrases(text)]
        names = [phrase for phrase in phrases if phrase[0] not in get_common_words()]
        elided = [(prefix + first, *rest) for first, *rest in names if first[0] in "aeiouyh" for prefix in _ELISIONS]
        return {*phrases, *elided, *((*rest, last + "s") for *rest, last in phrases if last not in get_common_words())}

    @cached_property
    def title_words(self) -> Ngram:
        """The words by which a text names this source. One common word, or "Chapter 2 notes", names nothing."""
        words = get_title_words(self.title or "")[: NGRAM_LENGTH - 1]
        is_common = len(words) == 1 and (len(words[0]) < 4 or words[0] in get_common_words())
        return () if is_common or all(map(_GENERIC_WORD.fullmatch, words)) else words

    @cached_property
    def terms(self) -> list[tuple[str, int, int]]:
        return list_source_terms("\n\n".join(self.texts))

    def iter_tagged_ngrams(self) -> Iterator[Ngram]:
        yield (FILE, self.key) if self.title is None else (SOURCE, *get_title_words(self.title))
        for tag, phrases in ((PHRASE, self.phrases), (TITLE, {self.title_words} - {()})):
            for phrase in phrases:
                yield from ((tag, *phrase), (tag,))
                yield from (create_start_ngram(tag, phrase[:1]), create_start_ngram(tag, phrase[:2]))


class PortableHasher:
    """Keyed BLAKE2b of each n-gram. This is the hash of the archive format."""

    def __init__(self, key: bytes) -> None:
        self.key = key

    def hash_ngrams(self, ngrams: Iterable[Ngram]) -> Iterable[int]:
        return (self._hash_text(" ".join(ngram)) for ngram in ngrams)

    def hash_words(self, words: Sequence[str], length: int, stride: int = 1) -> Iterable[int]:
        """Hash the n-gram of `length` consecutive `words` at each multiple of `stride`."""
        return self.hash_ngrams(iter_ngrams(words, length, stride))

    def hash_protection(self, protection: Protection) -> set[int]:
        if self.key not in protection.hashes:
            hashes = protection.hashes[self.key] = set(self.hash_ngrams(protection.iter_tagged_ngrams()))
            for words in protection.variants:
                hashes.update(self.hash_words(words, NGRAM_LENGTH), self.hash_words(words, QUOTED_NGRAM_LENGTH))
        return protection.hashes[self.key]

    def _hash_text(self, text: str) -> int:
        return int.from_bytes(hashlib.blake2b(text.encode(), key=self.key, digest_size=8).digest(), signed=True)


class FastHasher(PortableHasher, dict[str, int]):
    """Keyed BLAKE2b of each distinct word, combined by Python's tuple hash. It is only for derived data."""

    def __missing__(self, word: str) -> int:
        self[word] = self._hash_text(word)
        return self[word]

    def hash_ngrams(self, ngrams: Iterable[Ngram]) -> Iterable[int]:
        return map(hash, map(tuple, map(map, repeat(self.__getitem__), ngrams)))

    def hash_words(self, words: Sequence[str], length: int, stride: int = 1) -> Iterable[int]:
        return map(hash, iter_ngrams(list(map(self.__getitem__, words)), length, stride))


class FingerprintStore(Protocol):
    def find_ngrams(self, ngrams: Collection[Ngram]) -> Mapping[Ngram, str]:
        """Return the label of a protection for each of `ngrams` that is protected."""

    def find_terms(self, terms: Collection[str]) -> Mapping[str, Sequence[TermPosition]]:
        """Return the positions in protected texts of each of `terms` that is rare in them."""

    def list_images(self) -> Iterable[bytes]: ...


class MemoryStore:
    def __init__(self, protections: Iterable[Protection] = (), hasher: PortableHasher | None = None) -> None:
        self.hasher = FastHasher(b"") if hasher is None else hasher
        # The label and the hashes of each protection.
        self.entries: list[tuple[str, set[int]]] = []
        self.images: list[bytes] = []
        self._positions: dict[str, list[TermPosition]] = defaultdict(list)
        for protection in protections:
            self.add_protection(protection)

    def add_protection(self, protection: Protection) -> None:
        self.entries.append((protection.label, self.hasher.hash_protection(protection)))
        self.images += protection.images
        for term, position, kind in protection.terms:
            self._positions[term].append((protection.key, protection.label, position, kind))

    def find_ngrams(self, ngrams: Collection[Ngram]) -> dict[Ngram, str]:
        by_hash = dict(zip(self.hasher.hash_ngrams(ngrams), ngrams, strict=True)) if self.entries else {}
        # An intersection iterates over its smaller operand, so the cost is at most the size of the store.
        queried = set(by_hash)
        return {by_hash[value]: label for label, hashes in self.entries for value in hashes & queried}

    def find_terms(self, terms: Collection[str]) -> dict[str, list[TermPosition]]:
        return {term: self._positions[term] for term in terms if term in self._positions}

    def list_images(self) -> list[bytes]:
        return self.images


def serialize_fingerprints(protections: Collection[Protection]) -> dict[str, Any]:
    """Return the JSON keys that keep `protections` in force without their wording, as a tombstone stores them."""
    hasher = PortableHasher(os.urandom(32))
    hashes = {value.to_bytes(8, signed=True) for item in protections for value in hasher.hash_protection(item)}
    return {
        "key": hasher.key.hex(),
        "runs": base64.b64encode(b"".join(sorted(hashes))).decode(),
        "fileDigests": sorted({item.key for item in protections if item.title is None}),
        "images": sorted({image.hex() for item in protections for image in item.images}),
    }


def parse_fingerprints(data: Mapping[str, Any], label: str) -> MemoryStore:
    """Invert `serialize_fingerprints`. Malformed `data` raises KeyError, TypeError or ValueError."""
    # A replica that anyone may read has only the file digests.
    store = MemoryStore(hasher=PortableHasher(bytes.fromhex(data.get("key", ""))))
    hashes = base64.b64decode(data.get("runs", ""))
    values = {int.from_bytes(hashes[start : start + 8], signed=True) for start in range(0, len(hashes), 8)}
    values.update(store.hasher.hash_ngrams((FILE, digest) for digest in data["fileDigests"]))
    store.entries += [(label, values)] if values else []
    store.images = list(map(bytes.fromhex, data.get("images", [])))
    return store
