"""Builds the book model from redacted stories, resolving their notes, images and links."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from steward.delivery.images import ImageCollector
from steward.delivery.model import Book, Credit, Section
from steward.delivery.structure import Division, divide_blocks, is_unmarked_title
from steward.model.findings import Finding, create_finding
from steward.model.words import normalize_text
from steward.policy.redaction import RedactedChapter, RedactedStory
from steward.prose.document import Content, Node, get_single_line_text, get_text, iter_nodes
from steward.prose.parser import parse_markdown
from steward.prose.text import (
    PATH_PLACEHOLDER,
    encode_url,
    is_external_url,
    remove_absolute_paths,
    remove_personal_paths,
    replace_control_characters,
)

_RIGHT_TO_LEFT_LANGUAGES = ("ar", "arc", "ckb", "dv", "fa", "he", "nqo", "ps", "sd", "syr", "ug", "ur", "yi")
_MAX_EXCERPT_LENGTH = 48
_LABEL_KEYS = ("contents", "sources", "cover", "previous", "next", "word_count", "provisional")
_LABELS = {
    "en": (
        "Contents",
        "Sources",
        "Cover",
        "Previous",
        "Next",
        "about {} words",
        "Provisional: this story is not final.",
    ),
    "es": (
        "Índice",
        "Fuentes",
        "Cubierta",
        "Anterior",
        "Siguiente",
        "unas {} palabras",
        "Provisional: esta historia no es definitiva.",
    ),
    "fr": (
        "Table des matières",
        "Sources",
        "Couverture",
        "Précédent",
        "Suivant",
        "environ {} mots",
        "Provisoire : ce récit n’est pas définitif.",
    ),
}


def build_book(stories: Sequence[RedactedStory], world: str | None = None) -> Book:
    """Build the book of one story or, with `world`, an omnibus in which each story is a part."""
    builder = _BookBuilder()
    for story in stories:
        builder.add_story(story, is_part=world is not None)
    builder.resolve_links()
    first, sessions = stories[0], [story.episode.memory.episode for story in stories]
    authors = dict.fromkeys(_clean_metadata(story, story.episode.memory.episode.author) for story in stories)
    language = next((session.language for session in sessions if session.language), None)
    label_language = next((code for code in _LABELS if code == (language or "").partition("-")[0]), "en")
    credits = {(credit.title, credit.url): credit for story in stories for credit in _list_credits(story)}
    cover_name = builder.collector.add_cover(first)
    return Book(
        name=world or first.episode.id,
        exported_at=max(story.episode.record.exported_at for story in stories),
        title=_clean_metadata(first, world or sessions[0].title),
        author=", ".join(filter(None, authors)) or None,
        language=language,
        direction=_detect_direction(language, first.chapters[0].text),
        provisional=any(session.provisional for session in sessions),
        labels=dict(zip(_LABEL_KEYS, _LABELS[label_language], strict=True), language=label_language),
        sections=builder.sections or [Section("chapter.1", False, 0, [], label="1")],
        file_titles=builder.file_titles,
        credits=list(credits.values()),
        images=list(builder.collector.images.values()),
        cover=builder.collector.images.get(cover_name or ""),
        findings=list(dict.fromkeys(builder.findings + builder.collector.findings)),
    )


def _clean_metadata(story: RedactedStory, text: str | None) -> str | None:
    return replace_control_characters(remove_absolute_paths(text or "", story.workspace)).strip() or None


def _list_credits(story: RedactedStory) -> Iterator[Credit]:
    for source in story.episode.memory.provenance.sources:
        title = _clean_metadata(story, source.title)
        if source.authority == "open" and not source.protected and title and title != PATH_PLACEHOLDER:
            # A location can be "https://example.org/a (read in May)".
            url = (source.location or "").partition(" ")[0].rstrip(",;")
            fields = [(label.name, label.community, label.text, label.project_url) for label in source.labels or []]
            labels = [[text for value in values if (text := _clean_metadata(story, value))] for values in fields]
            yield Credit(title, encode_url(url) if is_external_url(url) else None, labels)


class _BookBuilder:
    story: RedactedStory

    def __init__(self) -> None:
        self.collector = ImageCollector()
        self.sections: list[Section] = []
        self.file_titles: list[str | None] = []
        self.findings: list[Finding] = []
        self.slug_counts: Counter[str] = Counter()
        # The heading id for each fragment, by section id. The key None has the first match in the book.
        self.fragments: dict[tuple[str | None, str], str] = {}
        self.fragment_links: list[tuple[str, Node]] = []

    def add_story(self, story: RedactedStory, is_part: bool) -> None:
        self.story, title, part_title = story, _clean_metadata(story, story.episode.memory.episode.title), None
        if is_part:
            self._add_section(Division(True, [Node("h", [title or story.episode.id], {"level": 1})]), 0, {})
        for chapter in story.chapters:
            notes: dict[str, Node] = {}
            blocks, first_index = self._parse_chapter(chapter, title, notes), len(self.sections)
            for division in divide_blocks(blocks, len(story.chapters) == 1):
                # A writer may repeat the part's heading in each of its files.
                if division.is_part and [part_title] == list(map(get_text, division.blocks)):
                    continue
                part_title = get_text(division.blocks[0]) if division.is_part else part_title
                self._add_section(division, is_part + bool(part_title and not division.is_part), notes)
            sections = self.sections[first_index:]
            self.file_titles.append(sections[0].title if sections else None)
            self._add_unreferenced_notes(notes, sections)

    def resolve_links(self) -> None:
        """Point each fragment link at a heading, in its own section if possible. With none it is plain text."""
        for section_id, link in self.fragment_links:
            fragment = unquote(link.attributes.get("href", "")[1:]).lower()
            target = self.fragments.get((section_id, fragment)) or self.fragments.get((None, fragment))
            link.tag, link.attributes = ("a", link.attributes | {"href": f"#{target}"}) if target else ("span", {})

    def _parse_chapter(self, chapter: RedactedChapter, book_title: str | None, notes: dict[str, Node]) -> list[Node]:
        root = parse_markdown(chapter.text)
        self._resolve_children(root, chapter, notes)
        blocks = root.elements
        if blocks and is_unmarked_title(blocks[0]):
            blocks[0] = Node("h", blocks[0].children, {"level": 1})
        if chapter.title and "h" not in [block.tag for block in blocks[:2]]:
            blocks.insert(
                0, Node("h", [self._clean_text(replace_control_characters(chapter.title), chapter)], {"level": 1})
            )
        if blocks and blocks[0].tag == "h" and book_title:
            text = get_single_line_text(blocks[0])
            repeats_title = (normalize_text(text) or text) == (normalize_text(book_title) or book_title)
            # The only heading of one chapter among several stays, even if it repeats the book's title.
            if repeats_title and (len(self.story.chapters) == 1 or (blocks[1:] and blocks[1].tag == "h")):
                del blocks[0]
        return blocks

    def _resolve_children(self, parent: Node, chapter: RedactedChapter, notes: dict[str, Node]) -> None:
        """Clean the text under `parent`, name its images, move its notes to `notes` and drop empty blocks."""
        children: list[Content] = []
        for child in parent.children:
            if isinstance(child, str):
                children.append(self._clean_text(child, chapter))
                continue
            if (text := child.plain_text) and not text.isspace():
                child.children[0] = self._clean_text(text, chapter)
                children.append(child)
                continue
            self._resolve_children(child, chapter, notes)
            for name in child.attributes.keys() & {"alt", "title"} if child.attributes else ():
                child.attributes[name] = self._clean_text(replace_control_characters(child.attributes[name]), chapter)
            if child.tag == "note":
                notes.setdefault(child.attributes["label"], Node("note")).children += child.children
            elif child.tag == "img":
                child.attributes["src"] = self.collector.add_image(self.story, chapter, child.attributes.get("src", ""))
                children += [child] if child.attributes["src"] else []
            elif child.tag == "p" and not get_text(child).strip():
                if tags := {node.tag for node in iter_nodes(child.children)} & {"img", "noteref"}:
                    children.append(Node("p", child.children, {"align": "figure"} if "img" in tags else {}))
            elif child.children or child.tag != "blockquote":
                children.append(child)
        parent.children = children

    def _clean_text(self, text: str, chapter: RedactedChapter) -> str:
        if (cleaned := remove_personal_paths(text, self.story.workspace)) != text:
            message = f"A machine path in this file is delivered as {PATH_PLACEHOLDER}. Reword it if it is story text."
            self.findings.append(create_finding("warning", "path-left-out", chapter.file, None, message))
        return cleaned

    def _add_section(self, division: Division, depth: int, notes: dict[str, Node]) -> None:
        section = Section(f"chapter.{len(self.sections) + 1}", division.is_part, depth, division.blocks)
        self.sections.append(section)
        headings, numbers = [], dict[str, int]()
        for node in iter_nodes(section.blocks):
            if node.tag == "h":
                headings.append(node)
            elif node.tag == "a" and node.attributes["href"].startswith("#"):
                self.fragment_links.append((section.id, node))
            elif node.tag == "noteref":
                if is_first := (label := node.attributes["label"]) not in numbers:
                    numbers[label] = len(numbers) + 1
                    self._add_note(section, notes.get(label, Node("note")), numbers[label])
                key = section.notes[numbers[label] - 1].attributes["key"]
                node.attributes = {"key": key, "number": numbers[label], "is_first": is_first}
        self._index_headings(section, headings)
        opening = next((block for block in section.blocks if get_text(block).strip()), Node("p"))
        text = self.story.redact_text(get_single_line_text(opening))
        section.title = text if opening.tag == "h" else None
        section.label = section.title or _truncate_text(text) or str(len(self.sections))

    def _add_note(self, section: Section, definition: Node, number: int | None) -> None:
        definition.attributes["is_referenced"] = True
        key = f"{len(self.sections)}.{len(section.notes) + 1}"
        section.notes.append(Node("note", definition.children, {"key": key, "number": number}))
        section.anchors += [f"note.{key}", f"mark.{key}"]
        # In print a footnote can have neither a footnote nor a heading.
        for node in iter_nodes(definition.children):
            if node.tag == "noteref":
                node.tag, node.children, node.attributes = "sup", ["*"], {}
            elif node.tag == "h":
                node.tag, node.attributes = "p", {}
            elif node.tag == "a" and node.attributes["href"].startswith("#"):
                self.fragment_links.append((section.id, node))

    def _add_unreferenced_notes(self, notes: dict[str, Node], file_sections: list[Section]) -> None:
        if unreferenced := [note for note in notes.values() if not note.attributes]:
            if not file_sections:
                self._add_section(Division(False, []), 0, {})
            for note in unreferenced:
                self._add_note(self.sections[-1], note, None)

    def _index_headings(self, section: Section, headings: list[Node]) -> None:
        """Give each heading GitHub's id, which never has a dot, and a rank from 2, since the book's title is 1."""
        levels = sorted({heading.attributes["level"] for heading in headings})
        for index, heading in enumerate(headings):
            text = self.story.redact_text(get_single_line_text(heading))
            anchor = slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") or "heading"
            while self.slug_counts[anchor]:
                self.slug_counts[slug] += 1
                anchor = f"{slug}-{self.slug_counts[slug] - 1}"
            self.slug_counts[anchor] += 1
            for key in ((section.id, slug), (section.id, anchor), (None, anchor)):
                self.fragments.setdefault(key, anchor)
            level = heading.attributes["level"]
            rank = min(6, max(levels.index(level), bool(index)) + 2)
            heading.attributes |= {"id": anchor, "rank": rank, "level": min(6, max(level, section.depth + 1))}
            section.anchors.append(anchor)


def _truncate_text(text: str) -> str:
    if len(text) <= _MAX_EXCERPT_LENGTH:
        return text
    return (text[:_MAX_EXCERPT_LENGTH].rpartition(" ")[0] or text[: _MAX_EXCERPT_LENGTH // 3]).rstrip(",;:.") + "…"


def _detect_direction(language: str | None, text: str) -> str:
    """Return the direction of `language` or, with none, of most letters at the start of `text`."""
    if language:
        primary, *subtags = language.lower().split("-")
        return "rtl" if (primary in _RIGHT_TO_LEFT_LANGUAGES and "latn" not in subtags) or "arab" in subtags else "ltr"
    counts = Counter(map(unicodedata.bidirectional, text[:1000]))
    return "rtl" if counts["R"] + counts["AL"] > counts["L"] else "ltr"
