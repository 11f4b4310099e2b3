"""Reads what a file states of its own authority, in its front matter and first lines."""

import posixpath
import re
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from steward.extraction.text import decode_text, extract_text
from steward.filesystem.snapshot import MAX_TEXT_BYTES
from steward.workspace.blocks import Block, get_title_block
from steward.workspace.consent import authority
from steward.workspace.consent.authority import Level
from steward.workspace.consent.banners import read_banner
from steward.workspace.consent.files import DOCUMENT_SUFFIXES, TEXT_SUFFIXES
from steward.workspace.entries import Entry, Field, create_entry
from steward.workspace.parser import parse_markdown
from steward.workspace.text import split_sentences
from steward.workspace.vocabulary import Vocabulary
from steward.workspace.workspace import Workspace

_MAX_BYTES, _LINE_COUNT, _BLOCK_COUNT = 32_000, 24, 12
_FRONT_MATTER = re.compile(r"(?s)\A\s*(---|\+\+\+).*?\n(?:\1|\.\.\.)")


class Header(NamedTuple):
    title: str
    entry: Entry
    level: Level | None


def read_header(workspace: Workspace, path: str, is_source: bool, is_in_use: bool) -> Header | None:
    """Parse the header of `path`. Unless `is_source`, the file may be fiction, and only explicit fields count.

    `is_in_use` is True for a delivered chapter and for the file of a listed source.
    """
    vocabulary, role = workspace.vocabulary, workspace.roles.get(path)
    text = _read_first_lines(workspace, path, is_source)
    has_banner = is_in_use or role in ("story", "assembled")
    banner_level = read_banner(_FRONT_MATTER.sub("", text), vocabulary, is_in_use) if has_banner else None
    if not text or not (is_source or banner_level or ":" in text or role == "research"):
        return None
    text = re.sub("<!--|-->|%%", "", text)  # A field in a comment counts.
    document = parse_markdown(text, path)
    front_matter = [block for block in document.children if block.in_front_matter]
    body = document.children[len(front_matter) :]
    blocks = (b for top in body for b in (top.walk() if is_source else [top, *top.children * (top.level == 1)]))
    lines = list(islice(takewhile(lambda block: not 1 < block.level < 7, blocks), _BLOCK_COUNT))
    # The fields of a ledger or an index describe its entries.
    fields = [] if role in ("sources", "protocol", "index") else [b for b in lines if b.label or b.shape == "row"]
    fields = [replace(block, children=block.children * (block.shape == "row")) for block in fields]
    nested = (block for top in (document.children if is_source else front_matter) for block in top.walk())
    fields += [block for block in nested if authority.get_source_field_role(block.label, vocabulary) == "authority"]
    entry = create_entry(Block("item", 1, children=front_matter + fields), path, vocabulary)
    body_start = body[0].line if body else text.count("\n") + 2
    levels = [
        _parse_source_field(field, field.line < body_start, vocabulary)
        if is_source
        else authority.parse_field(field, vocabulary)
        for field in entry.fields
        if is_source or _describes_file(field, role, field.line < body_start, vocabulary)
    ]
    # A prompt describes other material, not itself.
    if (is_source and "prompt" not in path) or role == "research":
        for block in [block for block in lines if block.shape in ("heading", "paragraph")][:2]:
            level = authority.parse_prose(" ".join(split_sentences(block.text)[:3])[:400], vocabulary, context="note")
            levels.append(level if authority.is_protected(level) else None)
    if is_source and is_in_use:
        levels.append(_read_footer(workspace, path))
    title = get_title_block(document)
    return Header(title.text if title and is_source else "", entry, authority.get_strictest([*levels, banner_level]))


def _read_footer(workspace: Workspace, path: str) -> Level | None:
    """Return the protection in a closing notice that names the text, such as "This transcript may not be copied"."""
    vocabulary, levels = workspace.vocabulary, []
    text = workspace.read_lenient_text(path)[-1000:] if path.lower().endswith((".md", ".txt")) else ""
    for sentence in split_sentences(" ".join(re.sub(r"[*_>#]|-{3,}", " ", text).split()))[-3:]:
        reference = re.match(r"(?i)\W*(?:no part of )?(?:this|these) ", sentence)
        if reference and vocabulary.get_phrases("document").match_prefix(sentence[reference.end() :]):
            levels.append(authority.parse_prose(sentence, vocabulary, context="note"))
    return authority.get_strictest(filter(authority.is_protected, levels))


def _parse_source_field(field: Field, in_front_matter: bool, vocabulary: Vocabulary) -> Level | None:
    if field.role == "type":  # Only a whole tag counts: "sacred", but not "sacred-spring".
        level = authority.get_strictest(
            authority.parse_heading(tag, vocabulary) for tag in re.split("[;,]", field.value)
        )
        return level if authority.is_protected(level) else None
    # In the body, "Access: by boat" is content.
    is_explicit = authority.get_source_field_role(field.label, vocabulary) == "authority"
    is_statement = in_front_matter or is_explicit or authority.has_keyword(f"{field.label} {field.value}", vocabulary)
    return authority.parse_field(field, vocabulary) if is_statement else None


def _describes_file(field: Field, role: str | None, in_front_matter: bool, vocabulary: Vocabulary) -> bool:
    """Exclude fields of the fiction, such as a place's "access: restricted" or a town's "Authority: the Council"."""
    is_explicit = (field_role := authority.get_source_field_role(field.label, vocabulary)) == "authority"
    is_recognized = bool(vocabulary["authority"].match_prefix(field.value))
    if role == "research" or (role == "story" and in_front_matter):
        is_flag = vocabulary["authority"].match_exact(field.label) not in (None, "open")
        return (
            is_explicit
            or is_flag
            or field_role in ("permission", "embargo")
            or (is_recognized and field.role != "type")
        )
    if role == "sources" and in_front_matter and field_role in ("permission", "conditions", "embargo"):
        return authority.is_protected(authority.parse_field(field, vocabulary))
    if role == "charter":  # There, "private" describes the world.
        return False
    return (is_explicit and is_recognized) or (in_front_matter and vocabulary.contains("file_flag", field.label))


def _read_first_lines(workspace: Workspace, path: str, include_documents: bool) -> str:
    """Return the front matter and first lines of a text file in any Unicode encoding, or of a document."""
    suffix = posixpath.splitext(path)[1].lower()
    is_document = include_documents and suffix in DOCUMENT_SUFFIXES
    if workspace.submission.files[path].size > MAX_TEXT_BYTES or not (is_document or suffix in TEXT_SUFFIXES):
        return ""
    data = workspace.submission.read_bytes(path)
    if is_document:
        text = (extract_text(path, data, first_page_only=True) or "")[:_MAX_BYTES].replace("\n", "\n\n")
    else:
        text = decode_text(data[:_MAX_BYTES], errors="replace")
    front_matter = match[0] if (match := _FRONT_MATTER.match(text)) else ""
    lines = [line[:1000] for line in text[len(front_matter) :].splitlines()[:_LINE_COUNT]]
    if front_matter.lstrip().startswith("+++"):
        front_matter = re.sub(r"(?m)^(\w+) *= *", r"\1: ", front_matter.replace("+++", "---"))
    # Deep nesting is removed, so that it cannot fail the parse.
    return front_matter + re.sub(r"(?m)^[ \t>*+-]{40,}", "", "\n".join(lines))
