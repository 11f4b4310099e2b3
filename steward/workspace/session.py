"""Builds the memory's `episode` layer: the session's id, title, author, dates and lineage."""

import re
from collections import Counter
from datetime import UTC, datetime

from steward.model.values import to_safe_id
from steward.workspace.dates import find_ambiguous_date, find_dates, find_first_date
from steward.workspace.divisions import find_divisions
from steward.workspace.metadata import MetadataIndex
from steward.workspace.profiles import categorize_name
from steward.workspace.text import CITATION, ID_PATTERN, is_placeholder, strip_parentheticals
from steward.workspace.vocabulary import Vocabulary
from steward.workspace.workspace import Workspace
lazy from steward.model.memory import Charter, Session

_CREDIT_ROLES = ("charter", "brief", "bible", "metadata", "readme")
_CLOSED = re.compile(r"(?i)(?<![-/])\b(?:closed|clôturée?|cerrad[oa]|abgeschlossen)\b(?![-.]\w)")
# The title in "Style guide (The Long Tide)".
_TITLE_SUFFIX = re.compile(r"\(([A-Z][a-z']+(?: (?:of|the|and|[A-Z][a-z']+)){1,6})\)$")
_TITLE_SEPARATOR = re.compile(r"( ?: |：| [—–─|·-]+ |——|｜)")


def read_session(metadata: MetadataIndex) -> Session:
    workspace, get_value = metadata.workspace, metadata.get_value
    world, parent, commission = read_lineage(metadata)
    language = get_value("language", *_CREDIT_ROLES)
    is_language_tag = re.fullmatch(r"[a-z]{2,3}(-[A-Za-z\d]{2,8})*", language)
    protocols: list[str] = []
    if statement := metadata.get_first("protocols", "charter"):
        protocols = [block.text for block in statement.block.children] or re.split(r"[,;] *", statement.value)
    return Session(
        session_id=get_stated_session_id(metadata) or to_safe_id(workspace.submission.root.name),
        opened_at=_read_opening_time(metadata),
        closed_at=_read_closing_time(metadata),
        charter=Charter(purpose=get_value("purpose", "charter", "state") or None, protocols=protocols),
        parent_episode_id=parent,
        commission_id=commission,
        title=get_value("title") or _infer_title(metadata),
        author=get_value("author", *_CREDIT_ROLES).rstrip("。") or None,
        language=language if is_language_tag else workspace.vocabulary["languages"].find_first(language),
        world_id=world,
        private=workspace.vocabulary["authority"].find_first(get_value("visibility", "charter")) not in (None, "open")
        or None,
        current_reality=get_value("reality", "state", "charter") or None,
    )


def read_lineage(metadata: MetadataIndex) -> tuple[str | None, str | None, str | None]:
    """Return the stated world, parent episode and commission."""
    get_value = metadata.get_value
    world = get_value("world") or re.split(r" \(| [—–] |[,;] ", get_value("world", "charter", "state"))[0].rstrip(".")
    parent = _parse_episode_id(get_value("parent", "charter", "state"))
    commission = _parse_commission_id(get_value("commission", "charter"), parent)
    return world or None, parent or (commission or "").rpartition(":")[0] or None, commission


def get_stated_session_id(metadata: MetadataIndex) -> str | None:
    return _parse_episode_id(metadata.get_value("session", "charter", "state"))


def _parse_episode_id(value: str) -> str | None:
    """Return the id in a value such as "`../book-one/` (the first book)"."""
    name = re.split(r" \(| [—–-] |[,;] ", value)[0].replace("\\", "/").rstrip("/.").rpartition("/")[2]
    return to_safe_id(name) if name else None


def _parse_commission_id(value: str, parent: str | None) -> str | None:
    if citation := CITATION.search(value) or re.fullmatch(r"([\w.-]+):([\w.-]+)", value):
        return citation[0]
    if not (match := re.match(rf"({ID_PATTERN})\b(?: (?:of|from|in|de|du) ([\w.]+(?:-[\w.]+)+))?", value)):
        return None
    episode = (match[2] or "").rstrip(".") or parent
    return f"{episode}:{match[1]}" if episode else match[1]


def _infer_title(metadata: MetadataIndex) -> str | None:
    """Return the first candidate that is not a directory or repository name, else the first."""
    workspace, vocabulary = metadata.workspace, metadata.workspace.vocabulary
    profiles, is_session = workspace.profiles, workspace.is_session
    candidates = []
    for role in ("charter", "brief", "bible", "state", "metadata"):
        value = metadata.get_value("title", role)
        candidates.append(strip_parentheticals(value) if value.endswith((")", ").")) else value)
        for path in workspace.list_files(role) if role != "state" else ():
            heading = profiles[path].heading if not path.startswith("episodes/") else ""
            parts = re.split(r" ?: | [—–-] ", heading)
            title_parts = [part for part in parts if not vocabulary.contains("file_title", part)]
            if re.search(r"(?m)^# |^===", profiles[path].body[:2000]) and (is_session or title_parts != parts):
                candidates.append(": ".join(title_parts))
    chapters = [profiles[path] for path in workspace.list_files("story")]
    candidates += [profile.front_matter.get(key, "") for profile in chapters[:1] for key in ("book_title", "novel")]
    candidates += [
        p.front_matter.get("title", "") for path, p in profiles.items() if path in ("story.md", "book.md", "novel.md")
    ]
    readmes = [profiles[path] for path in sorted(workspace.list_files("readme"), key=len) if "/" not in path]
    candidates += [metadata.get_value("title", "readme"), *(_extract_title(p.title, vocabulary) for p in readmes[:1])]
    home_pages = [profiles[path] for path in ("index.md", "_index.md") if path in profiles]
    candidates += [_extract_title(profile.front_matter.get("title", ""), vocabulary) for profile in home_pages]
    whole_books = [profiles[path] for path in workspace.list_files("assembled")] + chapters * (
        len(chapters) == 1 and not is_session and not chapters[0].units
    )
    title_pages = [p for p in chapters[:1] if vocabulary["section_ranks"].find_first(p.name) == "-3"]
    candidates += [
        _extract_title(profile.title, vocabulary)
        for profile in whole_books + title_pages
        if not find_divisions(profile.title[:14], vocabulary)
    ]
    candidates += [] if is_session else [_find_recurring_title(workspace)]
    candidates += [p.title for p in readmes[:1] if not _is_document_type(p.title, vocabulary)]
    titles = [t.strip(' "«»').removesuffix(" .") for t in candidates if not is_placeholder(t, vocabulary)]
    slug = re.escape(workspace.submission.root.name) if is_session else r"[a-z\d_.-]+"
    return min(titles, key=lambda title: bool(re.fullmatch(slug, title)), default=None)


def _is_document_type(heading: str, vocabulary: Vocabulary) -> bool:
    """Return whether `heading` only names a type of document, as "Story outline (revised)" does."""
    return categorize_name(strip_parentheticals(heading), vocabulary) in (("outline", True), ("synopsis", True))


def _extract_title(heading: str, vocabulary: Vocabulary) -> str:
    """Return `heading` without the parts that describe the file: "Dune" for "Dune — Story Bible (v2)"."""
    if quoted := re.search(r"[《『](.+?)[》』]", heading):
        return quoted[1]
    heading = re.sub(r"[(（][^()（）]*[)）]|^[^\w\"'“«¿¡]+|[^\w.!?！？〜～\"'”»)）]+$", "", heading).strip()
    parts, title = _TITLE_SEPARATOR.split(heading), ""
    for separator, part in zip(["", *parts[1::2]], parts[::2], strict=True):
        category, is_exact = categorize_name(part, vocabulary)
        is_subtitle = len(parts) > 1 and (
            find_divisions(part, vocabulary) or (title and category not in (None, "story"))
        )
        if (
            is_subtitle
            or is_exact
            or vocabulary.contains("file_title", part)
            or vocabulary.contains("project_title", part)
        ):
            if title:
                break
        else:
            title += (separator if title else "") + part
    return title.strip()


def _find_recurring_title(workspace: Workspace) -> str:
    """Return the text that most headings or chapter names share, as in "Dune — Timeline" and "Dune_Chapter_1"."""
    votes, vocabulary = Counter[str](), workspace.vocabulary
    for path, profile in workspace.profiles.items():
        role, rule = workspace.layout[path]
        if role in ("draft", "material") or rule == "hidden-path":
            continue
        first_part = _TITLE_SEPARATOR.split(profile.heading)[0]
        title = "" if find_divisions(first_part, vocabulary) else _extract_title(first_part, vocabulary)
        category = categorize_name(profile.heading.removeprefix(first_part), vocabulary).meaning
        if role == "story":
            divisions = vocabulary["divisions"].find_all(profile.name)
            votes[
                title or (re.sub(r"[-_ ]+", " ", profile.name[: divisions[0].start]).strip() if divisions else "")
            ] += 1
        elif suffix := _TITLE_SUFFIX.search(profile.heading):
            votes[suffix[1]] += bool(
                categorize_name(profile.name, vocabulary).meaning
                and not categorize_name(suffix[1], vocabulary).is_exact
            )
        if role != "story" and (category not in (None, "story") or "《" in first_part):
            is_top_level = ("/" not in path or role in ("readme", "outline")) and not categorize_name(
                title, vocabulary
            ).meaning
            votes[title] += 1 + is_top_level
    return next((title for title, count in votes.most_common(2) if count > 1 and re.search(r"[^\W\d]{2}", title)), "")


def _read_opening_time(metadata: MetadataIndex) -> datetime:
    workspace, vocabulary = metadata.workspace, metadata.workspace.vocabulary
    if statement := metadata.get_first("opened", "charter", "state"):
        if stated := find_first_date(statement.value, vocabulary):
            return stated
        if ambiguous := find_ambiguous_date(statement.value):
            message = f"{ambiguous} could be day or month first, so it was not read. Write it as year-month-day."
            workspace.report_finding("warning", "ambiguous-date", statement.file, statement.block.line, message)
    documents = workspace.iter_documents("charter", "state")
    if dates := [date for _, document in documents for date in find_dates(document.all_text, vocabulary)]:
        return min(dates)
    message = (
        'No date is stated, so the oldest file\'s time is the opening time. Add "Opened: 2026-01-31" to the charter.'
    )
    workspace.report_finding("note", "no-date", next(iter(workspace.list_files("charter")), None), None, message)
    return datetime.fromtimestamp(min(file.modified_ns for file in workspace.submission.files.values()) // 10**9, UTC)


def _read_closing_time(metadata: MetadataIndex) -> datetime | None:
    """Return the stated closing date, else that of the history row that closes the session, or of the closure note."""
    workspace, vocabulary = metadata.workspace, metadata.workspace.vocabulary
    texts = [metadata.get_value("closed", "charter", "state", "metadata")]
    stage = metadata.get_value("stage", "state", "charter")
    if vocabulary["stages"].find_first(stage) == "closed":
        blocks = (
            b
            for _, document in workspace.iter_documents("state")
            for b in document.walk()
            if b.shape in ("row", "item")
        )
        texts += [stage, *reversed([b.all_text for b in blocks if _CLOSED.search(b.all_text)])]
    for _, document in workspace.iter_documents("closure"):
        texts += [
            block.value
            for block in document.walk()
            if vocabulary["about"].match_exact(block.label) == "closed"
            or vocabulary["fields"].match_exact(block.label) == "date"
        ]
    return next(filter(None, (find_first_date(text, vocabulary) for text in texts)), None)
