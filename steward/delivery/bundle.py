"""Assembles the files of the reader bundle and the collaborator bundle."""

import copy
from base64 import b64encode
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from steward.delivery.book import build_book
from steward.delivery.epub import render_epub
from steward.delivery.html import render_html, render_section
from steward.delivery.markdown import render_markdown
from steward.delivery.model import DEFAULT_TRIM, Book
from steward.delivery.rendering import render_template
from steward.model.findings import Finding
from steward.model.memory import Memory
from steward.model.record import Episode, ExportRecord
from steward.model.values import format_timestamp, map_strings, to_json
from steward.policy.gates import LIFTED
from steward.policy.redaction import RedactedEpisode, RedactedStory, is_withheld, list_withheld_ids
from steward.prose.document import iter_nodes
from steward.prose.text import remove_absolute_paths
from steward.storage import profile
lazy from steward.delivery.docx import render_docx
lazy from steward.delivery.pdf import render_pdf
lazy from steward.provenance.graph import build_document
lazy from steward.provenance.rdf import serialize_rdf
lazy from steward.world.briefing import Briefing, BriefingEntry

type Bundle = dict[str, bytes]

DEFAULT_FORMATS = ("md", "html", "epub")
FORMATS = (*DEFAULT_FORMATS, "pdf", "docx")
_BIBLE_SECTIONS = {
    "Characters": ("characters",),
    "Settings": ("settings",),
    "Objects": ("objects",),
    "Timeline": ("timeline",),
    "Open threads": ("promises", "contradictions", "commissions"),
    "Rules": ("rules",),
    "Facts": ("facts",),
}


def build_reader_bundle(story: RedactedStory) -> tuple[Bundle, list[Finding]]:
    """Return the files of the default bundle by name, and a finding for each omission."""
    book = build_book([story])
    return render_bundle(book, DEFAULT_FORMATS, story.episode, {}), book.findings


def render_bundle(
    book: Book, formats: Collection[str], episode: RedactedEpisode, metadata: Mapping[str, object]
) -> Bundle:
    """`episode` is the book's last, and `metadata` is added to `story-metadata.json`."""
    files = {f"story.{name}": content for name, content in render_formats(book, formats, DEFAULT_TRIM).items()}
    files["story-metadata.json"] = _render_metadata(book, episode, metadata)
    return files | {image.name: image.data for image in book.images}


def render_formats(book: Book, formats: Collection[str], trim: str) -> dict[str, bytes]:
    get_bodies = cache(lambda: list(map(render_section, book.sections)))
    renderers: dict[str, Callable[[], bytes]] = {
        "md": lambda: render_markdown(book),
        "html": lambda: render_html(book, get_bodies()),
        "epub": lambda: render_epub(book, get_bodies()),
        "pdf": lambda: render_pdf(book, trim),
        "docx": lambda: render_docx(book),
    }
    return {name: render() for name, render in renderers.items() if name in formats}


def render_single_file(book: Book, format_name: str, trim: str) -> bytes:
    """Render one format with no other file. In HTML and Markdown, the images become data URIs."""
    if format_name in ("html", "md") and book.images:
        book = copy.deepcopy(book)
        uris = {image.name: f"data:{image.media_type};base64,{b64encode(image.data).decode()}" for image in book.images}
        for node in iter_nodes(block for section in book.sections for block in (*section.blocks, *section.notes)):
            if node.tag == "img":
                node.attributes["src"] = uris.get(node.attributes["src"], node.attributes["src"])
        book = replace(book, cover=book.cover and replace(book.cover, name=uris[book.cover.name]))
    return render_formats(book, [format_name], trim)[format_name]


def build_collaborator_files(story: RedactedStory, findings: list[Finding]) -> Bundle:
    """Return the files that a collaborator gets in addition to a reader's. `findings` are the reader bundle's."""
    clean = partial(remove_absolute_paths, workspace=story.workspace)
    record = ExportRecord.model_validate(map_strings(story.episode.record.as_json(), clean))
    memory = Memory.model_validate(map_strings(story.episode.memory.as_json(), clean))
    record.findings = [*record.findings, *findings]
    render = partial(
        render_template,
        record=record,
        memory=memory,
        items=list(memory.items()),
        withheld_ids=list_withheld_ids(memory),
        is_withheld=is_withheld,
        lifted_prefix=LIFTED,
    )
    documents = ("story-packet.md", "revision-dossier.md", "closure-note.md")
    return {name: render(f"collaborator/{name}") for name in documents} | {
        profile.MEMORY: memory.as_bytes(),
        profile.GRAPH: serialize_rdf(build_document(Episode(record, memory))),
    }


def render_series_bible(briefing: Briefing, stories: Sequence[RedactedStory]) -> bytes:
    """`briefing` comes from the index, which has only redacted text. `stories` give the workspace paths to remove."""

    def get_position(entry: BriefingEntry) -> tuple[int, str, int]:
        """The briefing ranks entries by relevance, and a bible has them in the order of writing."""
        return episode_indices.get(entry.episode, 0), entry.file or "", entry.line or 0

    def list_entries(*names: str) -> list[tuple[list[str], str]]:
        entries = [entry for name in names for entry in sorted(getattr(briefing, name), key=get_position)]
        return [(remove_absolute_paths(e.text, workspaces.get(e.episode)).split("\n"), e.id) for e in entries]

    episode_indices = {episode: index for index, episode in enumerate(briefing.episodes)}
    workspaces = {story.episode.id: story.workspace for story in stories}
    sections = [(heading, list_entries(*names)) for heading, names in _BIBLE_SECTIONS.items()]
    return render_template(
        "collaborator/series-bible.md", world=briefing.world, episodes=briefing.episodes, sections=sections
    )


def _render_metadata(book: Book, episode: RedactedEpisode, additions: Mapping[str, object]) -> bytes:
    metadata = {
        "episode": episode.id,
        "version": episode.record.version,
        "exportedAt": format_timestamp(book.exported_at),
        **{name: getattr(book, name) for name in ("title", "author", "language", "provisional")},
        "chapters": book.file_titles,
        "images": [image.name for image in book.images],
        "cover": book.cover and book.cover.name,
        "credits": [credit.title for credit in book.credits],
        "omissions": [finding.message for finding in book.findings],
    }
    return f"{to_json({**metadata, **additions}, indent=2)}\n".encode()
