"""Reads a bag's tag files, BagIt 0.93 to 1.0. Each fault is a finding, and reading goes on past it."""

import codecs
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from steward.bags.containers import MAX_ENTRIES, MAX_TAG_BYTES, BagContents, normalize_bag_path
from steward.bags.hashing import HASHES
from steward.model.errors import BadInput
from steward.model.values import to_printable

VERSIONS = ("0.93", "0.94", "0.95", "0.96", "0.97", "1.0")
_MAX_DECLARATION_BYTES = 1024
_MAX_INFO_BYTES = 16 << 20
_MAX_BAD_LINES = 20

_DECLARATION = re.compile(rb"BagIt-Version: (\d+\.\d+)(?:\r\n?|\n)Tag-File-Character-Encoding: ([\w.:-]+)[\r\n]*")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_MANIFEST = re.compile(r"(tag)?manifest-([^/]+)\.txt")
_ENTRY = re.compile(r"[ \t]*([0-9a-fA-F]+)[ \t]+(\*?)([^ \t].*)")
_FETCH = re.compile(r"[a-zA-Z][\w+.-]*:\S+[ \t]+(?:\d+|-)[ \t]+([^ \t].*)")
# These can make text that no file name or message can hold, or take quadratic time.
_PYTHON_CODECS = ("idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7")
_ALGORITHM_NAMES = {name.replace("_", mark): name for name in HASHES for mark in ("_", "-", "")}


class ManifestEntry(NamedTuple):
    path: str
    digest: str
    line: int


class Manifest(NamedTuple):
    name: str
    algorithm: str
    is_payload: bool
    entries: list[ManifestEntry]


@dataclass
class BagTags:
    """Without a valid `bagit.txt`, a bag is read as version 1.0 in UTF-8."""

    version: str = "1.0"
    encoding: str = "utf-8"
    info_name: str = "bag-info.txt"
    # Labels are in lower case.
    info: dict[str, list[str]] = field(default_factory=dict)
    manifests: list[Manifest] = field(default_factory=list)
    fetched: list[ManifestEntry] = field(default_factory=list)

    def find_profile[P](self, profiles: Mapping[str, P]) -> P | None:
        """Return the profile, among `profiles` by identifier, that the bag declares."""
        return next(filter(None, map(profiles.get, self.info.get("bagit-profile-identifier", ()))), None)


def read_tags(contents: BagContents) -> BagTags:
    tags = BagTags()
    _read_declaration(contents, tags)
    if tags.version < "0.96":
        tags.info_name = "package-info.txt"
    _read_info(_TagFile(contents, tags.info_name, tags.encoding, _MAX_INFO_BYTES), tags)
    for name in sorted(name for name in contents.sizes if "/" not in name):
        if not (match := _MANIFEST.fullmatch(name)):
            continue
        if algorithm := _ALGORITHM_NAMES.get(match[2]):
            is_payload = not match[1]
            entries = list(_read_manifest_entries(_TagFile(contents, name, tags.encoding), is_payload))
            tags.manifests.append(Manifest(name, algorithm, is_payload, entries))
        else:
            contents.report_finding(
                "algorithm", name, f"Cannot be checked. The known algorithms are {', '.join(HASHES)}."
            )
    tags.fetched = list(_read_fetch_entries(_TagFile(contents, "fetch.txt", tags.encoding)))
    return tags


def _read_declaration(contents: BagContents, tags: BagTags) -> None:
    name = "bagit.txt"
    if name not in contents.sizes or (data := contents.read_file(name, _MAX_DECLARATION_BYTES)) is None:
        return
    if not (match := _DECLARATION.fullmatch(data)):
        message = (
            "Expected just the lines `BagIt-Version: M.N` and `Tag-File-Character-Encoding: ENCODING`, "
            "with no byte-order mark or further spaces."
        )
        contents.report_finding("declaration", name, message)
        return
    version, encoding = match[1].decode(), match[2].decode()
    if version in VERSIONS:
        tags.version = version
    else:
        contents.report_finding("declaration", name, f"BagIt {version} is unknown. Expected 0.93 to 1.0.", 1)
    if _is_character_set(encoding):
        tags.encoding = encoding
    else:
        contents.report_finding("declaration", name, f"The encoding {encoding} is unknown. Expected one like UTF-8.", 2)


def _is_character_set(encoding: str) -> bool:
    try:
        "a".encode(encoding)
    except LookupError, ValueError:
        return False
    return codecs.lookup(encoding).name not in _PYTHON_CODECS


class _TagFile:
    def __init__(self, contents: BagContents, name: str, encoding: str, limit: int = MAX_TAG_BYTES) -> None:
        self.contents, self.name, self._fault_count, self._text = contents, name, 0, ""
        if name in contents.sizes and (data := contents.read_file(name, limit)):
            try:
                self._text = data.decode(encoding)
            except UnicodeError:
                self.report_fault(
                    None, f"This is not {encoding} text, as bagit.txt declares. Restore it from a good copy."
                )
                self._text = data.decode(encoding, "replace")
            if self._text.count("\n") + self._text.count("\r") - self._text.count("\r\n") > MAX_ENTRIES:
                raise BadInput(f"{to_printable(name)} has more than {MAX_ENTRIES:,} lines. Split the bag.")

    def iter_lines(self) -> Iterator[tuple[int, str]]:
        for number, match in enumerate(_LINE.finditer(self._text.removeprefix("\ufeff")), 1):
            if match[1].strip():
                yield number, match[1]

    def report_fault(self, line: int | None, message: str, code: str = "malformed") -> None:
        self._fault_count += 1
        if self._fault_count <= _MAX_BAD_LINES:
            self.contents.report_finding(code, self.name, message, line)
        elif self._fault_count == _MAX_BAD_LINES + 1:
            self.contents.report_finding(
                "malformed", self.name, "Further bad lines, from here on, are not listed.", line
            )

    def parse_path(self, line: int, stated: str, in_payload: bool) -> str | None:
        path = normalize_bag_path(stated)
        if path is None or (in_payload and not path.startswith("data/")):
            scope = "data/" if in_payload else "the bag"
            self.report_fault(line, f"The path {stated[:200]} is outside {scope}, and was not read.", "unsafe-path")
            return None
        return path


def _read_info(file: _TagFile, tags: BagTags) -> None:
    fields: list[tuple[str, list[str]]] = []
    for number, line in file.iter_lines():
        label, colon, value = line.partition(":")
        if line[0] in " \t" and fields:
            fields[-1][1].append(line.strip())
        elif colon and label.strip():
            fields.append((label.strip().lower(), [value.strip()]))
        else:
            file.report_fault(number, "Expected `Label: value`, or an indented line that continues one.")
    for label, parts in fields:
        tags.info.setdefault(label, []).append(" ".join(parts).strip())


def _read_manifest_entries(file: _TagFile, is_payload: bool) -> Iterator[ManifestEntry]:
    first_loose_line = None
    for number, line in file.iter_lines():
        if match := _ENTRY.fullmatch(line):
            digest, star, stated = match.groups()
            if path := file.parse_path(number, stated, is_payload):
                if star or path != stated:
                    first_loose_line = first_loose_line or number
                yield ManifestEntry(path, digest.lower(), number)
        elif not line.startswith("#"):
            file.report_fault(number, "Expected a checksum and a path. Restore this manifest from a good copy.")
    if first_loose_line:
        message = "Paths are written with `*`, `./` or `//`, which strict tools refuse."
        file.contents.report_finding("loose-path", file.name, message, first_loose_line, "warning")


def _read_fetch_entries(file: _TagFile) -> Iterator[ManifestEntry]:
    for number, line in file.iter_lines():
        if not (match := _FETCH.fullmatch(line)):
            file.report_fault(number, "Expected a URL, a length or `-`, and a path.")
        elif path := file.parse_path(number, match[1], in_payload=True):
            yield ManifestEntry(path, "", number)
