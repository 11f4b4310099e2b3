"""Labelled statements about the whole project, such as its author or stage, wherever the workspace makes them."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from steward.model.settings import FILE_NAME
from steward.workspace.blocks import Block
from steward.workspace.entries import normalize_pair_row
from steward.workspace.profiles import parse_scalars
from steward.workspace.project import METADATA_KEYS
from steward.workspace.text import is_editorial_note, is_placeholder, strip_parentheticals
from steward.workspace.topics import get_topic
from steward.workspace.workspace import Workspace

# The kit's export metadata, and the book metadata of Pandoc, mdBook, GitBook and Quarto.
_METADATA_FILE = re.compile(
    r"(?:[^/.][^/]*/)?(?:(?:(?:story|book)[-_])?metadata|meta|config|book|novel|story|_quarto)\.(?:json|ya?ml|toml)"
    r"|(?:[^/]+/)?title\.txt",
    re.IGNORECASE,
)


class MetadataStatement(NamedTuple):
    """A labelled line or a section, with its value: the rest of the line, or the first block under it."""

    file: str
    block: Block
    value: str


class MetadataIndex:
    """Statements by their key in the `about` table and by their file's role.

    `steward.toml` has the role "settings", and a JSON, YAML or TOML file of book metadata has the role "metadata".
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._statements = defaultdict[tuple[str, str], list[MetadataStatement]](list)
        for key in METADATA_KEYS:
            if value := unicodedata.normalize("NFC", getattr(workspace.settings, key) or ""):
                self._statements[key, "settings"].append(MetadataStatement(FILE_NAME, Block("item", 1, value), value))
        readmes = [path for path in workspace.list_files("readme") if "/" not in path]
        for file in workspace.list_files("charter", "state", "brief", "bible") + readmes:
            for key, statement in self._find_statements(file, workspace.get_document(file)):
                self._statements[key, workspace.roles[file]].append(statement)
        files = filter(_METADATA_FILE.fullmatch, workspace.submission.files)
        for file in sorted(files, key=lambda path: ("story-metadata" not in path, path.count("/"))):
            for label, value in self._read_scalars(file).items():
                key = workspace.vocabulary["about"].match_exact(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)) or ""
                if value:
                    self._statements[key, "metadata"].append(MetadataStatement(file, Block("item", 1, value), value))

    def get_all(self, key: str, *roles: str) -> list[MetadataStatement]:
        return [statement for role in roles for statement in self._statements[key, role]]

    def get_first(self, key: str, *roles: str) -> MetadataStatement | None:
        """Return the value of `key` in `steward.toml`, else its first filled-in statement in the files of `roles`."""
        vocabulary = self.workspace.vocabulary
        filled = (
            statement
            for statement in self.get_all(key, *roles)
            if not is_placeholder(statement.value, vocabulary) and not is_editorial_note(statement.value, vocabulary)
        )
        return next(iter(self.get_all(key, "settings")), None) or next(filled, None)

    def get_value(self, key: str, *roles: str) -> str:
        statement = self.get_first(key, *roles)
        return statement.value if statement else ""

    def _read_scalars(self, file: str) -> dict[str, str]:
        if file.lower().startswith(("inputs/", "research/")):
            return {}
        text = unicodedata.normalize("NFC", self.workspace.read_lenient_text(file)).lstrip("\ufeff")
        if not file.lower().endswith(".json"):
            scalars = parse_scalars(re.sub(r"(?m)^  (?=(?:title|author):)", "", text) if "_quarto" in file else text)
            return {label: value.strip("[]\"'>| ") for label, value in scalars.items()}
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            self.workspace.report_finding(
                "warning", "unreadable-metadata", file, None, f"Not read: invalid JSON ({error})."
            )
            return {}
        values = document.items() if isinstance(document, dict) else ()
        return {label: _format_value(value) for label, value in values}

    def _find_statements(self, file: str, parent: Block) -> Iterator[tuple[str, MetadataStatement]]:
        vocabulary, metadata_terms = self.workspace.vocabulary, self.workspace.vocabulary["about"]
        siblings = [normalize_pair_row(child, vocabulary) for child in parent.children]
        for index, block in enumerate(siblings):
            if block.shape == "row":
                continue
            is_caption = block.shape == "heading" or block.text == block.bold_prefix
            label = strip_parentheticals(block.label or block.text * is_caption)
            key, topic = metadata_terms.match_exact(label * ("/" not in label)), get_topic(label, vocabulary).kind
            if not key and block.shape == "heading" and topic == "premise":
                key = "premise"
            if key:
                if block.shape == "paragraph" and not (block.label and block.value):
                    block = Block("heading", block.line, block.text, children=_get_following_list(siblings, index))
                value = block.value if block.label else ""
                if block.children and not value:
                    child = normalize_pair_row(block.children[0], vocabulary)
                    value = child.value if metadata_terms.match_exact(child.label) == key else child.text
                yield key, MetadataStatement(file, block, value)
            # A character's title or a past stage is not the session's.
            if key not in ("history", "accepted", "pending") and (
                block.level == 1 or topic in (None, "premise", "other")
            ):
                yield from self._find_statements(file, block)


def _format_value(value: object) -> str:
    """Return a JSON string, the names of a list of people, or "" for any other value."""
    names = [
        item.get("name") if isinstance(item, dict) else item for item in (value if isinstance(value, list) else [value])
    ]
    return ", ".join(name.encode(errors="replace").decode() for name in names if isinstance(name, str))


def _get_following_list(siblings: list[Block], index: int) -> list[Block]:
    following = siblings[index + 1 : index + 500]
    end = next((n for n, block in enumerate(following) if block.shape not in ("item", "row")), len(following))
    return following[:end] or [block for block in following[:1] if block.shape == "paragraph" and not block.label]
