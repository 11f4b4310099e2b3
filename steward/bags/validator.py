"""Validates any bag, and reports all its faults in one pass."""

import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from steward.bags.containers import BagContents, CorruptContainer, list_directory_bag
from steward.bags.hashing import Advance, Progress, compute_digests, get_pipeline_threshold, map_files
from steward.bags.profiles import BagProfile, list_required_files
from steward.bags.tagfiles import BagTags, Manifest, ManifestEntry, read_tags
from steward.model.errors import BadInput
from steward.model.findings import Finding, create_finding, filter_blockers, sort_findings
from steward.model.values import to_printable
lazy from steward.bags.packed import open_packed_bag

_ESCAPE = re.compile("%(0A|0D|25)", re.IGNORECASE)
_LINE_BREAK_ESCAPE = re.compile("%(0A|0D)", re.IGNORECASE)
_OXUM = re.compile(r"([0-9]{1,30})\.([0-9]{1,30})")

# For each path in the bag, the manifests that list it and the digest that each states.
type ExpectedDigests = dict[str, list[tuple[Manifest, str]]]


@dataclass(frozen=True)
class ValidationResult:
    """A bag is valid when no finding is a blocker."""

    valid: bool
    findings: list[Finding]


def validate_bag(
    path: str | os.PathLike[str],
    progress: Progress | None = None,
    profiles: Mapping[str, BagProfile] = frozendict(),
    check_contents: Callable[[BagContents, BagTags], None] | None = None,
) -> ValidationResult:
    """Validate a directory, zip or tar.

    A bag that declares one of `profiles` must have its required files, and no unlisted tag file. `check_contents` runs
    last, and may report further findings.
    """
    if not os.path.isdir(path) and not os.path.isfile(path):
        problem = "is not a directory or a regular file" if os.path.exists(path) else "does not exist"
        raise BadInput(f"{to_printable(os.fspath(path))} {problem}. Give a bag's directory, or a zip or tar of it.")
    bag = Path(path)
    try:
        with nullcontext(list_directory_bag(bag)) if bag.is_dir() else open_packed_bag(bag) as contents:
            tags, findings = read_tags(contents), contents.findings
            if "bagit.txt" in contents.sizes or tags.manifests:
                _check_bag(contents, tags, tags.find_profile(profiles), progress)
                if check_contents:
                    check_contents(contents, tags)
            else:
                _report_missing(contents, "bagit.txt")
                contents.report_finding(
                    "not-a-bag", None, "This is not a bag. Give the directory that contains bagit.txt."
                )
    except CorruptContainer:
        message = "This zip or tar is truncated or damaged, and cannot be listed. Get another copy."
        findings = [create_finding("blocker", "unreadable", None, None, message)]
    return ValidationResult(not filter_blockers(findings), sort_findings(findings))


def _check_bag(contents: BagContents, tags: BagTags, profile: BagProfile | None, progress: Progress | None) -> None:
    names = _NameResolver(contents, tags.version)
    expected_digests = _collect_expected_digests(contents, tags, names)
    _check_structure(contents, tags, profile)
    _check_fetch_list(contents, tags, names)
    _check_unlisted(contents, tags, expected_digests, profile)
    _check_oxum(contents, tags, _check_digests(contents, expected_digests, progress))


class _NameResolver:
    """Finds the file that a tag file's path means."""

    def __init__(self, contents: BagContents, version: str) -> None:
        self._present = contents.sizes.keys() | contents.special_files.keys()
        self._escapes = version == "1.0"

    @cached_property
    def _by_composed_form(self) -> dict[str, str]:
        return {unicodedata.normalize("NFC", name): name for name in sorted(self._present)}

    def list_spellings(self, path: str) -> tuple[str, ...]:
        """Return the most likely first. Version 1.0 escapes `%`, but many tools escape only line breaks."""
        if "%" not in path:
            return (path,)
        full, breaks = (e.sub(lambda m: chr(int(m[1], 16)), path) for e in (_ESCAPE, _LINE_BREAK_ESCAPE))
        return (full, breaks, path) if self._escapes else (path, breaks)

    def find_exact(self, path: str) -> str | None:
        return next(filter(self._present.__contains__, self.list_spellings(path)), None)

    def find_normalized(self, path: str) -> str | None:
        """Also ignore the spaces that an editor may have left at the end of the line."""
        spellings = (*self.list_spellings(path), *self.list_spellings(path.rstrip(" \t")))
        forms = (unicodedata.normalize("NFC", spelling) for spelling in spellings)
        return next(filter(None, map(self._by_composed_form.get, forms)), None)


def _collect_expected_digests(contents: BagContents, tags: BagTags, names: _NameResolver) -> ExpectedDigests:
    expected_digests: ExpectedDigests = {}
    for manifest in tags.manifests:
        for name, entry in _resolve_entries(contents, tags, names, manifest).items():
            expected_digests.setdefault(name, []).append((manifest, entry.digest))
    for name in expected_digests.keys() - contents.sizes.keys() - contents.special_files.keys():
        _report_missing(contents, name)
    return expected_digests


def _resolve_entries(
    contents: BagContents, tags: BagTags, names: _NameResolver, manifest: Manifest
) -> dict[str, ManifestEntry]:
    listed: dict[str, ManifestEntry] = {}
    is_lenient = tags.version != "1.0"

    def add_entry(name: str, entry: ManifestEntry) -> None:
        first = listed.setdefault(name, entry)
        if first is not entry:
            is_harmless = is_lenient and first.digest == entry.digest
            message = f"{name} is listed twice. Keep one line for it."
            contents.report_finding(
                "duplicate", manifest.name, message, first.line, "warning" if is_harmless else "blocker"
            )

    inexact = []
    for entry in manifest.entries:
        if name := names.find_exact(entry.path):
            add_entry(name, entry)
        else:
            inexact.append(entry)
    for entry in inexact:
        name = names.find_normalized(entry.path)
        # A file that matches one entry exactly cannot also match an entry in another Unicode form.
        if name in listed and not (is_lenient and listed[name].digest == entry.digest):
            name = None
        add_entry(name or names.list_spellings(entry.path)[0], entry)
    return listed


def _report_missing(contents: BagContents, name: str) -> None:
    contents.report_finding("missing", name, "Missing. Restore it from a good copy.")


def _check_structure(contents: BagContents, tags: BagTags, profile: BagProfile | None) -> None:
    for name in "bagit.txt", *(list_required_files(profile) if profile else ()):
        if name not in contents.sizes:
            _report_missing(contents, name)
    if "data" not in contents.directories and not any(name.startswith("data/") for name in contents.sizes):
        contents.report_finding("no-payload", "data", "A bag needs this directory, even if it is empty.")
    if not any(manifest.is_payload for manifest in tags.manifests):
        contents.report_finding("no-manifest", None, "No payload manifest can be checked. Restore it from a good copy.")


def _check_fetch_list(contents: BagContents, tags: BagTags, names: _NameResolver) -> None:
    for path, _, line in tags.fetched:
        if not (names.find_exact(path) or names.find_normalized(path)):
            message = f"{path} has yet to be fetched. Nothing is fetched here: complete the bag first."
            contents.report_finding("unfetched", "fetch.txt", message, line)


def _check_unlisted(
    contents: BagContents, tags: BagTags, expected_digests: ExpectedDigests, profile: BagProfile | None
) -> None:
    payload = [manifest for manifest in tags.manifests if manifest.is_payload]
    tag_manifests = {manifest.name for manifest in tags.manifests if not manifest.is_payload}
    message = "Unexpected: no manifest lists it. Move it out of the bag."
    for name in (*contents.sizes, *contents.special_files):
        if name.startswith("data/"):
            listing = [manifest.name for manifest, _ in expected_digests.get(name, ()) if manifest.is_payload]
            # Without a manifest, no file can be called unexpected.
            if payload and not listing:
                contents.report_finding("unexpected", name, message)
            elif len(listing) < len(payload) and tags.version == "1.0":
                for manifest in payload:
                    if manifest.name not in listing:
                        contents.report_finding("incomplete", manifest.name, f"It must list {name}, as the others do.")
        elif name in expected_digests or name in tag_manifests or (profile and name in profile["Tag-Files-Required"]):
            continue
        elif name in contents.special_files and not contents.resolve_link(name):
            contents.report_finding("unexpected", name, message)
        elif tag_manifests:
            # BagIt allows tag files that no manifest lists.
            contents.report_finding("unexpected", name, message, severity="blocker" if profile else "warning")


def _check_digests(
    contents: BagContents, expected_digests: ExpectedDigests, progress: Progress | None
) -> dict[str, int]:
    """Hash each listed file once, whatever the number of manifests. Returns sizes, links included."""
    sizes, sources = dict(contents.sizes), {}
    for name in contents.special_files.keys() & expected_digests.keys():
        if target := contents.resolve_link(name):
            sizes[name], sources[name] = sizes[target], target
            message = f"This is a link to {target}, which a copy of the bag may not keep."
            contents.report_finding("link", name, message, severity="warning")
        else:
            message = "Changed: a link, pipe or device has replaced the file, and was not read. Restore the file."
            contents.report_finding("changed", name, message)
    names = [name for name in sizes if name in expected_digests]
    threshold = get_pipeline_threshold(sizes[name] for name in names)

    def check_file(index: int, advance: Advance) -> None:
        name = names[index]
        stated = expected_digests[name]
        try:
            chunks = contents.read_chunks(sources.get(name, name))
            actual_digests = compute_digests(
                chunks, [manifest.algorithm for manifest, _ in stated], advance, sizes[name] >= threshold
            )
        except (OSError, CorruptContainer) as error:
            contents.report_read_error(name, error)
            return
        if mismatched := [
            m.name for (m, digest), actual in zip(stated, actual_digests, strict=True) if digest != actual
        ]:
            message = f"Changed: it does not match {' or '.join(mismatched)}. Restore it from a good copy."
            contents.report_finding("changed", name, message)

    map_files(check_file, [sizes[name] for name in names], progress, contents.threaded)
    return sizes


def _check_oxum(contents: BagContents, tags: BagTags, sizes: dict[str, int]) -> None:
    payload = [size for name, size in sizes.items() if name.startswith("data/")]
    # A wrong total is redundant when a payload file already has a blocker.
    explained = any((blocker.file or "").startswith("data/") for blocker in filter_blockers(contents.findings))
    for value in tags.info.get("payload-oxum", ()):
        if not (match := _OXUM.fullmatch(value)):
            contents.report_finding("oxum", tags.info_name, "Expected a Payload-Oxum of the form BYTES.FILES.")
        elif (int(match[1]), int(match[2])) != (sum(payload), len(payload)) and not explained:
            message = f"Payload-Oxum is {value}, but data/ holds {sum(payload)}.{len(payload)} (bytes.files)."
            contents.report_finding("oxum", tags.info_name, message)
