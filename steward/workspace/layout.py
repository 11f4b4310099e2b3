"""The layout pass: the role of each file, from what the workspace states, the kit's names, and then inference."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from steward.model.settings import FILE_NAME, WorkspaceSettings
from steward.workspace.paths import get_stem, normalize_path
from steward.workspace.profiles import FileProfile, categorize_name
from steward.workspace.project import expand_patterns, get_role_patterns, is_literal_pattern
from steward.workspace.story_files import (
    STORY_RULES,
    find_narrative_series,
    find_non_chapters,
    is_in_story_root,
    select_story_files,
)
from steward.workspace.topics import get_topic
from steward.workspace.versions import find_old_versions, find_working_files

_KIT_FILES = {
    "session-charter": "charter",
    "state": "state",
    "artefact-index": "index",
    "creative-brief": "brief",
    "constraints": "constraints",
    "protocol-notes": "protocol",
    "continuity-ledger": "ledger",
    "outline": "outline",
    "beat-map": "beats",
    "timeline": "timeline",
    "source-ledger": "sources",
    "research-pack": "research",
    "revision-log": "revisions",
    "closure-note": "closure",
    "storyforms": "storyforms",
    **dict.fromkeys(("story-bible", "story-setting"), "bible"),
    **dict.fromkeys(("character-arcs", "relationship-map"), "arcs"),
    **dict.fromkeys(("followup-commissions", "follow-up-commissions"), "commissions"),
    **dict.fromkeys(("related-work", "story-packet", "revision-dossier"), "other-record"),
}
_KIT_DIRECTORIES = {
    "chapters": "story",
    "scenes": "story",
    "reviews": "review",
    "handoffs": "handoff",
    "chapter-contracts": "other-record",
}
_SOURCE_LEDGER = re.compile(
    r"(?:(?:research|notes|bible|docs)/)?(?:sources?-(?:ledger|list|log)|sources|references|bibliogra\w+|fuentes|quellen)"
)
_MATERIAL_DIRECTORY = re.compile(r"(?i)[\d\W_]*(?:research|sources|source[-_ ]materials?|transcripts|interviews)")
# The gates read these files, so no statement may give them another role.
_GATE_ROLES = ("charter", "state", "index", "constraints", "protocol", "sources", "review")
_NOTES_TOPICS = ("promise", "fact", "character", "setting", "rule", "theme", "event", "state", "contradiction")
_NOTES_CATEGORIES = ("outline", "timeline", "notes", "synopsis")
_ROLE_BY_CATEGORY = {
    **{category: category for category in _NOTES_CATEGORIES},
    **dict.fromkeys(("template", "review", "project"), "other-record"),
    "archive": "draft",
}
_MAX_STUB_LENGTH = 1000
MARKDOWN_SUFFIXES = (".md", ".markdown", ".md.txt")


class FileRole(NamedTuple):
    role: str
    # The name of the rule that assigned `role`.
    rule: str


type Layout = dict[str, FileRole]


def get_kit_role(path: str) -> str | None:
    """Return the role that Storyweaver's file names give `path`."""
    *directories, name = normalize_path(path).replace("_", "-").split("/")
    stem, top = get_stem(name), directories[0] if directories else ""
    if name == "storybeats.jsonl" and top != "inputs":
        return "storybeats"
    if not name.endswith(MARKDOWN_SUFFIXES + (".txt",) * (_KIT_DIRECTORIES.get(top) == "story")):
        return None
    if top in _KIT_DIRECTORIES:
        return "other-record" if stem == "readme" and len(directories) == 1 else _KIT_DIRECTORIES[top]
    if top == "episodes":
        is_story = stem.startswith("episode") or len(directories) == 1
        return _KIT_FILES.get(stem) or ("story" if is_story else "other-record")
    if _SOURCE_LEDGER.fullmatch("/".join([*directories, stem])):
        return "sources"
    if directories == ["exports"] and stem == "story":
        return "assembled"
    return _KIT_FILES.get(stem) if directories in ([], ["research"], ["exports"]) else None


def is_storyweaver_session(profiles: Mapping[str, FileProfile]) -> bool:
    """True if there is a charter, an index, or a `state.md` with several of the kit's fields."""
    by_role = {get_kit_role(path): profile for path, profile in profiles.items() if "/" not in path}
    return (
        "charter" in by_role or "index" in by_role or ("state" in by_role and _count_state_fields(by_role["state"]) > 1)
    )


def _count_state_fields(profile: FileProfile) -> int:
    # Without its NUL bytes, a state in UTF-16 is recognized, and is then refused rather than skipped with its gates.
    labels = re.findall(r"(?m)(?:^|\|)[^\w\n|]*+([\w -]{2,40})", profile.read_text(profile.path).replace("\0", ""))
    keys = {profile.vocabulary["about"].match_exact(label) for label in labels}
    return len(keys & {"stage", "route", "blockers", "accepted", "pending"})


def infer_layout(
    paths: Iterable[str], profiles: Mapping[str, FileProfile], settings: WorkspaceSettings, is_session: bool
) -> Layout:
    """Return the role of each of `paths` that has one. `profiles` has the Markdown and plain text files."""
    kit_roles = {path: role for path in paths if (role := get_kit_role(path))}
    # Other tools keep the story's own state, which is notes, in a file of the same name.
    kit_roles = {
        p: role for p, role in kit_roles.items() if role != "state" or is_session or _count_state_fields(profiles[p])
    }
    session_text = "\n".join(profiles[path].body for path, role in kit_roles.items() if role in ("state", "index"))
    patterns = get_role_patterns(settings)
    matches = expand_patterns(patterns, profiles)
    # Some writers keep their chapters beside the plans for them, as in `plot/`.
    in_notes = [p for p in profiles.values() if not is_session and p.find_directory_category("notes")]
    misfiled = find_narrative_series([profile for profile in in_notes if "chapter" in profile.units])
    # Each assignment takes precedence over those before it.
    layout = {
        path: file_role for path, profile in profiles.items() if (file_role := _apply_file_rules(profile, misfiled))
    }
    layout |= {path: FileRole(role, "kit-name") for path, role in kit_roles.items() if role != "story"}
    for pattern in sorted(patterns, key=lambda pattern: (is_literal_pattern(pattern), len(pattern))):
        layout |= dict.fromkeys(matches[pattern], FileRole(patterns[pattern], FILE_NAME))
    layout |= {path: FileRole(role, "kit-name") for path, role in kit_roles.items() if role in _GATE_ROLES}

    candidates = [profile for path, profile in profiles.items() if path not in layout]
    kit_story = [p for p in candidates if p.path in kit_roles and is_session]
    kit_story = [p for p in kit_story if is_in_story_root(p) or p.path in session_text or p.name == "episode"]
    prose_rules = select_story_files(candidates, kit_story, is_session)
    non_chapters = dict(find_non_chapters(list(prose_rules), is_session))
    for profile in candidates:
        rule = prose_rules.get(profile)
        if non_chapters.get(profile) == "contains-chapters":
            layout[profile.path] = FileRole("assembled", "contains-chapters")
        elif profile in non_chapters or not rule:
            layout[profile.path] = _classify_notes(profile, non_chapters[profile] if rule in STORY_RULES else None)
        elif rule not in STORY_RULES:
            layout[profile.path] = FileRole("draft", rule)
        else:
            layout[profile.path] = (
                FileRole("draft", "unlisted") if "story" in settings.roles else FileRole("story", rule)
            )

    inferred = [p for p in candidates if layout[p.path].role == "story" and p.path not in session_text]
    layout |= {profile.path: FileRole("draft", "working-file") for profile in find_working_files(inferred)}
    versioned = [p for path, p in profiles.items() if layout[path].role not in ("draft", "material", "other-record")]
    for path, rule in find_old_versions(versioned, {path for path in layout if layout[path].role == "story"}):
        role, assigned_by = layout[path]
        # The state and the index decide between the versions that they name.
        is_listed = posixpath.basename(path) in session_text
        is_stated = is_listed or assigned_by in (FILE_NAME, "front-matter") or (path in kit_roles and role != "story")
        if path not in patterns and (rule == "conflict-copy" or not is_stated):
            layout[path] = FileRole("draft", rule if rule == "conflict-copy" or role == "story" else "old-notes")
    return layout


def _apply_file_rules(profile: FileProfile, misfiled_chapters: set[FileProfile]) -> FileRole | None:
    """Return the role that a file's directory, front matter or name settles, whatever the other files are."""
    parts = profile.path.split("/")
    if parts[0].lower() == "inputs" or any(map(_MATERIAL_DIRECTORY.fullmatch, parts[:-1])):
        return FileRole("material", "material-directory")
    if any(part.startswith(".") or part == "node_modules" for part in parts):
        return FileRole("other-record", "hidden-path")
    if (role := profile.front_matter.get("role")) in ("story", "notes", "outline", "synopsis", "draft"):
        return FileRole(str(role), "front-matter")
    if category := profile.find_directory_category("archive", "template", "review"):
        return FileRole(_ROLE_BY_CATEGORY[category], f"{category}-directory")
    category, is_exact = categorize_name(profile.front_matter.get("type", ""), profile.vocabulary)
    if is_exact and category in (*_NOTES_CATEGORIES, "template"):
        return FileRole(_ROLE_BY_CATEGORY[category], "front-matter")
    if profile.path.endswith(".txt") and re.search(r"(?m)^\S+\.(?:md|txt) *$", profile.body[:200]):
        return FileRole("other-record", "file-list")
    if re.fullmatch(r"(?i)readme(?:[._-]\w{2,5})?", profile.name):
        is_notes = profile.find_directory_category("notes") and len(profile.body) > _MAX_STUB_LENGTH
        return FileRole("notes" if is_notes else "readme", "file-name")
    # In the kit, `episodes/<id>/` may have any name.
    is_in_notes = profile.find_directory_category(*_NOTES_CATEGORIES) and parts[0] != "episodes"
    return _classify_notes(profile) if is_in_notes and profile not in misfiled_chapters else None


def _classify_notes(profile: FileProfile, rule: str | None = None) -> FileRole:
    """Return the role of a file that is not story text, by its name, else by its nearest directory with a category."""
    by_directory = next((meaning for _, (meaning, _) in reversed(profile.directories) if meaning), None)
    by_name = profile.category.meaning
    # Among notes, `characters/claude.md` and `world/the-archive.md` are named after their subjects.
    if by_name == "story" or (by_directory == "notes" and by_name in ("archive", "synopsis", "project")):
        by_name = None
    topic = get_topic(re.sub(r"[-_]", " ", profile.name), profile.vocabulary)
    if not by_name and by_directory in (None, "project", "story") and topic.exact and topic.kind in _NOTES_TOPICS:
        by_name = "notes"
    role = _ROLE_BY_CATEGORY.get(by_name or by_directory or "", "notes")
    if profile.vocabulary.contains("translation", profile.directory):
        return FileRole("draft", "secondary-copy")
    if role == "notes" and not (by_name or profile.find_directory_category("notes")) and profile.is_narrative:
        return FileRole("draft", "other-prose")
    if not profile.path.lower().endswith(MARKDOWN_SUFFIXES) and not (by_name or by_directory == "notes"):
        role = "other-record"
    elif role == "outline" and not (by_name or profile.numbers):
        role = "notes"
    elif role == "notes" and profile.units & {"chapter", "scene"} and profile.numbers and by_directory != "notes":
        role = "notes" if profile.vocabulary.contains("continuity", profile.name) else "synopsis"
    return FileRole(role, rule or ("file-name" if by_name else "directory-name" if by_directory else "not-story"))
