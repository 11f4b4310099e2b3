"""The status of each artefact, from the artefact index, the file's own header and the state."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from steward.workspace.blocks import Block
from steward.workspace.dates import find_first_date
from steward.workspace.divisions import Division, find_divisions, get_file_division
from steward.workspace.entries import Entry, create_entry
from steward.workspace.normalizer import group_blocks
from steward.workspace.routes import LocatedValue
from steward.workspace.statuses import StatusParser
from steward.workspace.text import strip_parentheticals
from steward.workspace.workspace import Workspace

ACCEPTED = ("accepted", "accepted-with-known-risk")
_IN_PROGRESS = ("draft", "in-review", "pending")
_FILE_NAME = re.compile(r"(?<!\S)(?:[^\s/\\]*+[/\\]\S*|\S+\.(?i:md|txt|jsonl?)\b)")
# `register-artefact` appends this row, whatever the table's columns are and whatever ends the file.
_KIT_ROW = re.compile(r"\| *`?([^`|]+?)`? *\| *(?:active|bootstrap) *\|.*\| *([a-z-]+) *\|\s*")


class ArtefactRow(NamedTuple):
    """An entry of the index or the state, with the files that it is about."""

    entry: Entry
    paths: list[str]
    missing: list[str]
    status: str | None
    # True for a directory or "chapters 1 to 3", which applies to a file only if no row names the file itself.
    is_collective: bool


class ArtefactIndex:
    """A path's status is its last row in the index, else its own header, else the state, unless the state is later."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._vocabulary = workspace, workspace.vocabulary
        self._parser = StatusParser(workspace.vocabulary, "artefact_status", "draft", {})
        self.by_division = defaultdict[Division, list[str]](list)
        for path in sorted(workspace.list_files("story"), key=len):
            if division := get_file_division(path, workspace.vocabulary):
                self.by_division[division].append(path)
        self.index = [row for file in workspace.list_files("index") for row in self._read_index(file)]
        self.in_state = [
            row for file, root in workspace.iter_documents("state") for row in self._find_rows(file, root, ())
        ]
        self.statuses: dict[str, LocatedValue] = {}
        # The state never drops an entry, so "accepted" outranks a stale pending one.
        state_rows = sorted(
            self.in_state, key=lambda r: (not r.is_collective, r.status == "superseded", r.status in ACCEPTED)
        )
        # Outside a session, "chapter 4: replaced" is a log entry rather than a status.
        state_rows = [row for row in state_rows if workspace.is_session or row.status in ACCEPTED]
        self._apply_rows([*state_rows, *(row for row in self.index if row.is_collective)])
        for path in workspace.list_files("story", "outline", "beats"):
            if stated := workspace.profiles[path].find_header_value("status"):
                self.statuses[path] = LocatedValue(self._parser.parse_value(stated[0]) or "unknown", path, stated[1])
            elif line := self._find_supersession_notice(path):
                self.statuses[path] = LocatedValue("superseded", path, line)
        self._apply_rows([row for row in self.index if not row.is_collective])
        self._apply_rows(list(self._find_later_state_rows(state_rows)))

    def get_status(self, path: str) -> str | None:
        return self.statuses[path].word if path in self.statuses else None

    def find_named_stories(self, text: str) -> list[str]:
        """Return the files that "chapters 1 to 3" means. Of `chapter-2.md` and `chapter-2-v1.md`, that is the first."""
        divisions = find_divisions(_FILE_NAME.sub(" ", text), self._vocabulary)
        return [self.by_division[division][0] for division in divisions if division in self.by_division]

    def _apply_rows(self, rows: list[ArtefactRow]) -> None:
        for row in rows:
            for path in row.paths + row.missing if row.status else ():
                self.statuses[path] = LocatedValue(str(row.status), row.entry.file, row.entry.line)

    def _find_later_state_rows(self, state_rows: list[ArtefactRow]) -> Iterator[ArtefactRow]:
        """Yield each acceptance or supersession in the state that is later than the index's or the header's status.

        `register-artefact` always writes the state, but writes the index only when it is given a description. So
        without two dates to compare, a statement is later if the index lacks it and has a status that it follows.
        """
        indexed, stated = (
            Counter((p, row.status) for row in rows for p in row.paths) for rows in (self.index, state_rows)
        )
        last_rows = {path: row for row in self.index for path in row.paths if row.status}
        for row in (row for row in state_rows if row.status in (*ACCEPTED, "superseded") and not row.is_collective):
            date = find_first_date(row.entry.all_text, self._vocabulary)
            for path in row.paths:
                current, last_row = self.get_status(path), last_rows.get(path)
                index_date = last_row and find_first_date(_FILE_NAME.sub("", last_row.entry.all_text), self._vocabulary)
                is_unindexed = stated[path, row.status] > indexed[path, row.status] and bool(last_row or date)
                follows = current in _IN_PROGRESS or (current != "superseded" and (path, current) in stated)
                if (date > index_date) if date and index_date and date != index_date else (is_unindexed and follows):
                    yield row._replace(paths=[path])

    def _read_index(self, file: str) -> list[ArtefactRow]:
        rows = {row.entry.line: row for row in self._find_rows(file, self.workspace.get_document(file), ())}
        for number, line in enumerate(self.workspace.read_lenient_text(file).split("\n"), 1):
            if (match := _KIT_ROW.fullmatch(line)) and (
                status := self._vocabulary["artefact_status"].match_exact(match[2])
            ):
                entry = rows[number].entry if number in rows else Entry(file, Block("item", number, line))
                if row := self._parse_paths(entry, Block("cell", number), match[1]):
                    rows[number] = row._replace(status=status)
        return [rows[number] for number in sorted(rows)]

    def _find_rows(self, file: str, parent: Block, headings: tuple[str, ...]) -> Iterator[ArtefactRow]:
        for block in group_blocks(parent.children, self._vocabulary):
            label = block.label or block.text
            key = self._vocabulary["about"].match_exact(strip_parentheticals(label))
            if key in ("history", "blockers", "purpose", "reality") or "handoff" in label[:30].lower():
                continue
            is_row = block.shape != "heading" or _FILE_NAME.search(block.text)
            if is_row and (row := self._parse_row(create_entry(block, file, self._vocabulary, headings))):
                yield row
            elif block.shape != "row":
                yield from self._find_rows(file, block, (*headings, block.text))

    def _parse_row(self, entry: Entry) -> ArtefactRow | None:
        block, stated_path = entry.block, entry.get_value("path")
        cells = sorted(block.children, key=lambda cell: cell.text != stated_path) if block.shape == "row" else []
        for part in cells or [block]:
            if row := self._parse_paths(
                entry, part, stated_path if not cells and entry.get_fields("path") else part.text
            ):
                return row._replace(status=self._parse_status(entry))
        paths = self.find_named_stories(f"{cells[0].label} {cells[0].text} ; {cells[0].text}" if cells else block.text)
        is_group = block.children and not cells and not entry.get_fields("status")
        return ArtefactRow(entry, paths, [], self._parse_status(entry), True) if paths and not is_group else None

    def _parse_paths(self, entry: Entry, part: Block, text: str) -> ArtefactRow | None:
        """Return a row for the subject of `text`. In "a.md: accepted, replaces b.md", that is only `a.md`."""
        resolver, first_name = self.workspace.paths, _FILE_NAME.search(text)
        if first_name and (path := resolver.resolve(text, entry.file)):
            return ArtefactRow(entry, [path], [], None, False)
        statuses = self._vocabulary["artefact_status"].find_all(_FILE_NAME.sub(lambda m: " " * len(m[0]), text))
        ends = [match.start for match in statuses] + [match.start() for match in re.finditer(r" \(| [—–] |; ", text)]
        subject = text[: min((end for end in ends if first_name and end >= first_name.end()), default=len(text))]
        paths = resolver.find_mentioned(subject, part.links[:1] if subject != text else part.links, entry.file)
        missing = [path for path in resolver.find_missing(subject, part.links, entry.file) if _FILE_NAME.search(path)]
        is_collective = len(paths) > 1 and not re.search(r"\.\w", subject)
        return ArtefactRow(entry, paths, missing, None, is_collective) if paths or missing else None

    def _parse_status(self, entry: Entry) -> str | None:
        block, vocabulary = entry.block, self._vocabulary
        stated = entry.get_value("status")
        if stated and (status := self._parser.parse_value(stated)):
            return status
        # A row whose columns differ from the header's has its status in another cell.
        cells = [cell.text for cell in block.children if block.shape == "row"]
        if status := next(filter(None, map(vocabulary["artefact_status"].match_exact, reversed(cells))), None):
            return status
        if stated:
            return None if vocabulary["authority"].find_first(stated) else "unknown"
        status, _ = self._parser.parse_text(_FILE_NAME.sub("x. ", block.text))
        if block.checked is False or block.struck_text:
            return status if status not in (None, *ACCEPTED) else "draft"
        by_heading = next(filter(None, map(self._parser.parse_value, reversed(entry.headings))), None)
        return (
            status
            or by_heading
            or ("accepted" if block.checked and self.workspace.roles[entry.file] == "index" else None)
        )

    def _find_supersession_notice(self, path: str) -> int | None:
        """Return the line of a header such as "Superseded by chapter-2.md"."""
        for number, line in self.workspace.profiles[path].header_lines:
            match, paths = self._vocabulary["artefact_status"].match_prefix(line), self.workspace.paths
            # "Abandoned mill | 22:00" is a dateline, and names no file.
            if match and match.meaning == "superseded" and (paths.find_mentioned(line) or paths.find_missing(line)):
                return number
        return None
