"""Reads the wording, protected names, Labels and consent expiry that an entry gives for a source."""

import re
from collections.abc import Iterator
from itertools import takewhile, zip_longest
from typing import NamedTuple

from steward.model.memory import Label
from steward.model.words import split_words
from steward.workspace.blocks import Block
from steward.workspace.consent.authority import INLINE_LABEL, get_source_field_role
from steward.workspace.consent.labels import find_label_names
from steward.workspace.entries import Entry, get_field_role, normalize_pair_row
from steward.workspace.text import is_placeholder
from steward.workspace.vocabulary import Vocabulary

# A shorter quotation outside an excerpt field is usually a term or a title.
MIN_QUOTATION_WORDS = 4
QUOTATION = re.compile(
    r""""([^"]{1,4000})"|«([^«»]{1,4000})»|「([^「」]{1,4000})」|(?<!\w)'((?:[^']|\b'\b){1,1000}+)'(?!\w)"""
)
_URL = re.compile(r"https?://[^\s<>()]*[^\s<>().,;]")


class Detail(NamedTuple):
    """A field whose `role` is a key of the `source_fields` vocabulary."""

    role: str
    value: str
    block: Block


def list_details(entry: Entry, vocabulary: Vocabulary) -> list[Detail]:
    """Return the source fields of `entry`, whether they are cells, lines, parts of a line or subheadings."""
    return list(_walk_details([entry.block], vocabulary))


def _get_role(label: str, vocabulary: Vocabulary) -> str | None:
    return get_source_field_role(label, vocabulary) or get_field_role(label, vocabulary)


def _walk_details(siblings: list[Block], vocabulary: Vocabulary) -> Iterator[Detail]:
    for index, block in enumerate(normalize_pair_row(sibling, vocabulary) for sibling in siblings):
        text = f"{block.label}: {block.value}" if block.shape == "cell" else block.text
        text += ":" * (block.shape == "heading" and not block.label)
        labels = [(match, role) for match in INLINE_LABEL.finditer(text) if (role := _get_role(match[1], vocabulary))]
        ends = [match.start() for match, _ in labels[1:]]
        for (label, role), end in zip_longest(labels, ends):
            lines = [text[label.end() : end].strip(" ;,|·—–(")]
            if end is None and (role == "excerpt" or not lines[0]):
                # The value continues in nested blocks, and in the paragraphs up to the next field.
                following = takewhile(
                    lambda b: b.shape in ("paragraph", "code") and not _get_role(b.label, vocabulary),
                    (siblings[position] for position in range(index + 1, len(siblings))),
                )
                lines += [continuation.all_text for continuation in (*block.children, *following)]
            yield Detail(role, "\n".join(filter(None, lines)), block)
        yield from _walk_details(block.children, vocabulary)


def get_locations(entry: Entry, vocabulary: Vocabulary) -> str:
    """Return the values of the path and transcript fields of `entry`, one on each line."""
    values = [detail.value for detail in list_details(entry, vocabulary) if detail.role in ("path", "transcript")]
    return "\n".join(values or [field.value for field in entry.get_fields("path")])


def find_excerpts(entry: Entry, details: list[Detail], title: str, vocabulary: Vocabulary) -> list[str]:
    """Return the values of excerpt fields and code blocks, and the quotations in `entry` other than its `title`."""
    label_blocks = (block for top in entry.block.children for block in top.walk() if any(find_label_names(block.text)))
    label_children = {id(child) for block in label_blocks for child in block.children}
    label_texts = [d.value for d in details if d.role == "label_text" or id(d.block) in label_children]
    excerpts = [detail.value for detail in details if detail.role == "excerpt" and detail.value not in label_texts]
    excerpts += [block.text for block in entry.block.walk() if block.shape == "code"]
    excerpts = [text.strip('"') for text in excerpts if not is_placeholder(text, vocabulary)]
    for match in QUOTATION.finditer(entry.all_text):
        text = match[match.lastindex or 0]
        is_new = text not in title and not any(text in excerpt for excerpt in (*excerpts[-8:], *label_texts))
        if is_new and len(split_words(text)) >= MIN_QUOTATION_WORDS:
            excerpts.append(text)
    return excerpts


def find_block_quotations(markdown: str) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the text of each block quotation in `markdown`."""
    line_number, offset = 1, 0
    for match in re.finditer(r"(?m)(?:^[ \t]*(?:[-*+] +)?>.*\n?)+", markdown):
        line_number, offset = line_number + markdown.count("\n", offset, match.start()), match.start()
        yield line_number, re.sub(r"(?m)^[ \t>*+-]+|\[![\w-]+\].*|\r", "", match[0]).strip()


def find_protected_names(entry: Entry, details: list[Detail], title: str, vocabulary: Vocabulary) -> list[str]:
    """Return the listed names. A plain "Name" field counts only if the source is itself described as a name."""
    description = " ".join([entry.text, *(detail.value for detail in details if detail.role == "type")])
    is_name = vocabulary.contains("name", description)
    values = [d.value for d in details if d.role == "protected_name" or (d.role == "name" and is_name)]
    if is_name and len(title.split()) == 1:
        values.append(title)
    names = (
        name.strip(" \"'.")
        for value in values
        for name in re.split(r"[,;/\n(]| and ", re.sub(r"\([^()]*\)", "", value))
    )
    return [name for name in names if not is_placeholder(name, vocabulary)]


def find_labels(entry: Entry, details: list[Detail], vocabulary: Vocabulary) -> list[Label]:
    """Return the Labels of `entry`. A community, text or URL nested under one applies to it, else to all of them."""
    blocks_by_name: dict[str, Block] = {}
    for block in entry.block.walk():
        blocks_by_name |= {name: block for name in find_label_names(block.text) if name not in blocks_by_name}
    for role, value, block in (detail for detail in details if detail.role in ("label", "notice")):
        for part in map(str.strip, re.split(r"[;\n]", value)[: 1 if block.children else None]):
            if not (is_placeholder(part, vocabulary) or _URL.match(part) or any(find_label_names(part))):
                # "Notice: Attribution Incomplete" and "TK Label: Seasonal" omit a part of the name.
                name = next(find_label_names(f"{part} Notice; {block.label[:2].upper()} {part}"), None)
                if name or role == "label":
                    blocks_by_name.setdefault(name or part.rstrip("."), block)
    owners = {
        id(child): block for block in blocks_by_name.values() if block is not entry.block for child in block.walk()
    }
    labels = []
    for name, block in blocks_by_name.items():
        values: dict[str, str] = {}
        nested = [detail for detail in details if owners.get(id(detail.block)) is block]
        shared = [detail for detail in details if id(detail.block) not in owners]
        # Among sibling fields, those after a Label describe it.
        for role, value, detail_block in nested + sorted(shared, key=lambda detail: detail.block.line < block.line):
            is_label_text = (
                role == "excerpt" and detail_block.line >= block.line and detail_block.label.lower() == "text"
            )
            values.setdefault("label_text" if is_label_text else role, " ".join([value, *detail_block.links]).strip())
        hub_urls = (
            url for url in _URL.findall(" ".join([entry.all_text, *entry.block.all_links])) if "localcontexts" in url
        )
        url = next(iter(_URL.findall(values.get("project", ""))), None) or next(hub_urls, None)
        community, text = (values.get(role, "").strip('"') or None for role in ("community", "label_text"))
        labels.append(Label(name=name, community=community and community.rstrip("."), text=text, project_url=url))
    return labels
