"""Resolves the files that a source names, and reads CSV ledgers."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile

from steward.extraction.errors import ExtractionError
from steward.extraction.text import decode_text, is_media_file, parse_csv
from steward.filesystem.snapshot import MAX_TEXT_BYTES
from steward.model.errors import BadInput
from steward.model.memory import Source, UnavailableFile
from steward.workspace.blocks import Block, create_labelled_block
from steward.workspace.entries import Entry, create_entry, get_field_role
from steward.workspace.parser import normalize_typography
from steward.workspace.workspace import Workspace

TEXT_SUFFIXES = (".md", ".markdown", ".txt", ".text", ".rst", ".org", ".srt", ".vtt", ".yaml", ".yml", ".log", "")
DOCUMENT_SUFFIXES = (".pdf", ".docx", ".odt", ".rtf", ".eml", ".html", ".htm")
_OUTSIDE_PATH = re.compile(
    r"(?<![^\s(\"'])(?:~[/\\]|/(?=\w+[\w .-]*/)|[A-Za-z]:[/\\]|\\\\|\.\./|file://|s3://|smb://)\S+"
)
# The start of an entry, or a field that identifies it or may state its terms. An abstract describes the content.
_BIBTEX_LINE = re.compile(r"(?im)^@|^[ \t]*(title|file|note|annote|annotation|rights|copyright|licen[cs]e) *=(.*)")
_TRANSCRIPT_SUFFIX = re.compile(r"(?i)(?:[-_. ](?:transcript(?:ion)?|ocr|text|[a-z]{2}))?\.(?:md|txt|srt|vtt)$")


def is_material(workspace: Workspace, path: str) -> bool:
    """Return True if `path` is neither story text nor one of the workspace's own records."""
    return path not in workspace.kit_paths and workspace.roles.get(path) not in ("story", "assembled", "sources")


def is_source_path(text: str) -> bool:
    """Return True if `text` has a directory or a document or media suffix, unlike the title "Node.js"."""
    return (
        "/" in text or posixpath.splitext(text)[1].lower() in TEXT_SUFFIXES + DOCUMENT_SUFFIXES or is_media_file(text)
    )


def find_unavailable_files(workspace: Workspace, text: str, links: Iterable[str], file: str) -> list[UnavailableFile]:
    """Return the paths in `text` and `links`, which stand in `file`, that are not files of the workspace."""
    text = re.sub(r"https?://\S+", "", "\n".join([text, *links]))
    external_paths = [
        path for path in _OUTSIDE_PATH.findall(text) if not workspace.paths.find_mentioned(path, (), file)
    ]
    unavailable = [UnavailableFile(path=path.rstrip(".,;)\"'"), reason="outside") for path in external_paths]
    link_paths = [f"{f.file}/" for f in workspace.findings if f.code.startswith("link-")] if "." in text else []
    for path in workspace.paths.find_missing(_OUTSIDE_PATH.sub("", text), (), file):
        is_link = any(f"{path}/".startswith(link) or link.endswith(f"/{path}/") for link in link_paths)
        unavailable.append(UnavailableFile(path=path, reason="link" if is_link else "missing"))
    return unavailable


def add_implicit_files(workspace: Workspace, sources: list[Source]) -> None:
    """Add the transcripts that stand beside a source's files, and the proxy files of protected sources with none."""
    listed = {path for source in sources for path in source.files or []}
    unlisted = [path for path in workspace.submission.files if path not in listed and is_material(workspace, path)]
    transcripts_by_stem: dict[str, list[str]] = {}
    for path in filter(_TRANSCRIPT_SUFFIX.search, unlisted):
        transcripts_by_stem.setdefault(_TRANSCRIPT_SUFFIX.sub("", path), []).append(path)
    for source in sources:
        for path in [*(source.files or [])]:
            stem, suffix = posixpath.splitext(path)
            if suffix.lower() not in TEXT_SUFFIXES:
                transcripts = [*transcripts_by_stem.get(stem, []), *transcripts_by_stem.get(path, [])]
                transcripts += [p for p in source.files or [] if _TRANSCRIPT_SUFFIX.sub("", p) == stem and p != path]
                source.files, source.transcripts = (
                    merge_unique(source.files, transcripts),
                    merge_unique(source.transcripts, transcripts),
                )
                listed.update(transcripts)
    proxies = [path for path in unlisted if path not in listed and path.lower().startswith("research/")]
    for source in sources:
        if not (source.is_restricted or source.consent_expires):
            source.unavailable_files = None
        elif not source.files or source.unavailable_files:
            source.proxy_files = proxies or None


def merge_unique[T](existing: list[T] | None, added: Iterable[T]) -> list[T] | None:
    """Return `existing` and `added` without duplicates, or None if both are empty."""
    return list({repr(value): value for value in [*(existing or []), *added]}.values()) or None


def read_as_markdown(workspace: Workspace, path: str) -> str:
    """Return a text file as it is, a CSV or TSV file as a table, BibTeX as a list, and JSON or YAML as a code block."""
    is_oversized, suffix = workspace.submission.files[path].size > MAX_TEXT_BYTES, posixpath.splitext(path)[1].lower()
    text = "" if is_oversized else decode_text(workspace.submission.read_bytes(path), errors="replace")
    if suffix == ".bib":
        fields = ((name, re.sub("[{}]", "", value).strip(' \r,"')) for name, value in _BIBTEX_LINE.findall(text))
        return "\n".join(f"  - {name}: {value}" if name else "- Reference" for name, value in fields)
    if suffix not in (".csv", ".tsv"):
        return text if suffix in (".md", ".txt") else f"```yaml\n{text}\n```"
    try:
        rows = [[" ".join(cell.replace("|", "/").split()) for cell in cells] for _, cells in parse_csv(text)]
    except ExtractionError as error:
        raise BadInput(f"{path} {error}. Save it again as CSV.") from None
    # A spreadsheet may have title rows above its header.
    header, *rows = list(dropwhile(lambda cells: sum(map(bool, cells)) < 2, rows)) or [[]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["-"] * len(header), *rows])


def read_csv_ledgers(workspace: Workspace) -> Iterator[Entry]:
    """Yield the rows of each CSV or TSV file that is named as a source ledger, or has path and authority columns."""
    vocabulary = workspace.vocabulary
    for path, file in workspace.submission.files.items():
        if not path.lower().endswith((".csv", ".tsv")) or file.size > MAX_TEXT_BYTES:
            continue
        name = re.sub(r"[-_]", " ", posixpath.basename(path)[:-4])
        is_named = vocabulary["sections"].match_exact(vocabulary.get_phrases("filler").remove_all(name)) == "source"
        text = normalize_typography(decode_text(workspace.submission.read_bytes(path), errors="replace"))
        if not (is_named or vocabulary["source_fields"].find_all(text[:500])):
            continue
        try:
            rows = parse_csv(text)
        except ExtractionError as error:
            if is_named:
                raise BadInput(f"{path} {error}. Save it again as CSV.") from None
            continue
        # A spreadsheet may have title rows above its header.
        for index, (_, columns) in enumerate(rows[:10]):
            roles = {get_field_role(column.replace("_", " "), vocabulary) for column in columns} - {None}
            if {"path", "authority"} <= roles or (is_named and len(roles) > 1):
                for line, cells in rows[index + 1 :]:
                    pairs = zip(columns + [""] * len(cells), cells, strict=False)
                    children = [create_labelled_block("cell", line, c.replace("_", " ").strip(), v) for c, v in pairs]
                    yield create_entry(Block("row", line, children=children), path, vocabulary)
                break
        else:
            if is_named and len(rows) > 1:
                raise BadInput(f"{path}:1 has no header row. Add one with columns such as Source, Path and Authority.")
