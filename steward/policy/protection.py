"""Builds the protections of sources and files, and names them in the journal."""

import mimetypes
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from steward.model.errors import BadInput
from steward.model.findings import compute_short_hash
from steward.model.memory import Source
from steward.model.record import ExpiringSource, ExportRecord, ProtectedSource, StoredFile
from steward.model.words import normalize_text, split_words
from steward.policy.fingerprints import Protection
from steward.policy.wording import QUOTATION, QUOTED_NGRAM_LENGTH
lazy from steward.extraction.embedded import iter_embedded_images
lazy from steward.extraction.fingerprints import compute_fingerprints
lazy from steward.extraction.text import MAX_DOCUMENT_BYTES, is_media_file, read_document

type FileReader = Callable[[str], bytes]


class ProtectionRecord(NamedTuple):
    """A protection that an earlier export of the same episode stated."""

    name: str
    key: str
    # Distinguishes this statement from a later one of the same protection.
    origin: str
    # False until the source's consent expires.
    is_active: bool = True


def hash_name(name: str) -> str:
    """Return what stands for a source's title or path in the journal."""
    return compute_short_hash(normalize_text(name), length=16)


def compute_source_key(source: ProtectedSource) -> str:
    return compute_short_hash(normalize_text(source.title), *source.quotations, *source.names, length=32)


def describe_source(source: Source) -> ProtectedSource:
    """Collect the wording in the source's entry. A quoted fragment of a few words identifies no passage."""
    quoted = [claim.text for claim in source.claims if claim.category == "quoted" and not QUOTATION.search(claim.text)]
    quoted += [match[0][1:-1] for claim in source.claims for match in QUOTATION.finditer(claim.text)]
    fragments = {text for text in quoted if len(split_words(text)) < QUOTED_NGRAM_LENGTH}
    quotations = [text for text in dict.fromkeys([*quoted, *(source.excerpts or [])]) if text not in fragments]
    return ProtectedSource(title=source.title, quotations=quotations, names=source.protected_names or [])


def describe_expiring_sources(sources: Iterable[Source]) -> list[ExpiringSource]:
    return [
        ExpiringSource(**dict(describe_source(source)), expires=source.consent_expires, files=source.files or [])
        for source in sources
        if source.consent_expires and not source.protected
    ]


def create_source_protection(source: ProtectedSource, label: str) -> Protection:
    return Protection(compute_source_key(source), label, tuple(source.quotations), tuple(source.names), source.title)


def create_file_protection(file: StoredFile, label: str, read_file: FileReader) -> tuple[Protection, str | None]:
    """Return the protection of `file`, and the reason if only its digest can be matched."""
    key, is_image = str(file.sha256), (mimetypes.guess_file_type(file.path)[0] or "").startswith("image/")
    if (file.size or 0) > MAX_DOCUMENT_BYTES or (is_media_file(file.path) and not is_image):
        return Protection(key, label), f"is audio, video or larger than {MAX_DOCUMENT_BYTES >> 20} MB"
    data = read_file(file.path)
    pictures = [data] if is_image or b"data:image/" in data else iter_embedded_images(file.path, data)
    images = tuple(fingerprint for picture in pictures for fingerprint in compute_fingerprints(picture))
    try:
        return Protection(key, label, (read_document(file.path, data),), images=images), None
    except BadInput as error:
        return Protection(key, label, images=images), None if images and is_image else str(error)


def iter_recorded_protections(
    record: ExportRecord, keys: Collection[str], read_file: FileReader
) -> Iterator[Protection]:
    """Yield the protections of an archived version that have one of `keys`."""
    label = f"a source of {record.episode}"
    for file in {file.sha256: file for file in record.files if file.size and file.sha256 in keys}.values():
        yield create_file_protection(file, label, read_file)[0]
    for key, source in {
        compute_source_key(s): s for s in (*record.protected_sources, *record.expiring_sources)
    }.items():
        if key in keys:
            yield create_source_protection(source, label)


def list_protected_keys(record: ExportRecord) -> list[list[str]]:
    """Return the name hash and the key of each protection that `record` states, for the journal."""
    files = [[hash_name(file.path), str(file.sha256)] for file in record.files if file.protected]
    sources = [[hash_name(source.title), compute_source_key(source)] for source in record.protected_sources]
    return [[name, key] for name, key in (*files, *sources) if key not in record.inherited]


def list_expiring_keys(record: ExportRecord) -> list[list[str]]:
    """Return the name hash, the key and the start date of each future protection, for the journal."""
    digests = {file.path: str(file.sha256) for file in record.files if file.size}
    return [
        [hash_name(name), key, source.expires.isoformat()]
        for source in record.expiring_sources
        for name, key in [(source.title, compute_source_key(source)), *((p, digests.get(p)) for p in source.files)]
        if key
    ]
