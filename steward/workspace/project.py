"""What a workspace's `steward.toml` states about its layout, which precedes every heuristic."""

import json
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from steward.model.errors import BadInput
from steward.model.settings import FILE_NAME, WorkspaceSettings, suggest_name
from steward.workspace.paths import normalize_path

ROLES = (
    *("story", "assembled", "draft", "synopsis", "notes", "outline", "beats", "timeline", "bible", "arcs", "ledger"),
    *("charter", "state", "index", "brief", "constraints", "protocol", "sources", "research", "review", "revisions"),
    *("commissions", "closure", "storyforms", "storybeats", "handoff", "readme", "material", "other-record"),
)
METADATA_KEYS = ("title", "author", "language", "world", "cover")


def get_role_patterns(settings: WorkspaceSettings) -> dict[str, str]:
    """Return the role of each pattern in `settings`. A file that `order` lists is story text."""
    for role in settings.roles.keys() - set(ROLES):
        raise BadInput(f"{FILE_NAME}: unknown role `roles.{role}`; {suggest_name(role, ROLES)}.")
    ordered = {pattern: "story" for pattern in settings.order if is_literal_pattern(pattern)}
    return ordered | {pattern: role for role, patterns in settings.roles.items() for pattern in patterns}


def is_literal_pattern(pattern: str) -> bool:
    return "*" not in pattern and pattern.lower().endswith((".md", ".markdown", ".txt"))


def expand_patterns(patterns: Iterable[str], paths: Iterable[str]) -> dict[str, list[str]]:
    """Return the `paths` that each pattern matches. A pattern is a file, a directory or a glob."""
    by_key = {normalize_path(path): path for path in paths}
    matches = {}
    for pattern in patterns:
        key = normalize_path(pattern)
        matches[pattern] = (
            [by_key[key]]
            if key in by_key
            else [
                path
                for other, path in by_key.items()
                if other.startswith(key + "/") or PurePosixPath(other).full_match(key)
            ]
        )
    return matches


def format_project_settings(metadata: Mapping[str, str], order: list[str], roles: Mapping[str, str]) -> str:
    """Return a `steward.toml` that states `roles` by path, with one glob for the usual role of each directory."""
    by_glob, by_role = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for path in roles:
        directory = re.sub(r"[*?\[]", r"[\g<0>]", posixpath.dirname(path))
        by_glob[posixpath.join(directory, "*" + posixpath.splitext(path)[1])].append(path)
    for glob, paths in by_glob.items():
        usual_role, file_count = Counter(roles[path] for path in paths).most_common(1)[0]
        has_glob = file_count > 1 and "/" in glob
        by_role[usual_role] += [glob] * has_glob
        for path in paths:
            by_role[roles[path]] += [path] * (not has_glob or roles[path] != usual_role)

    def format_entry(key: str, value: str | list[str]) -> str:
        indent = 2 if isinstance(value, list) and len(value) > 1 else None
        return f"{key} = {json.dumps(value, ensure_ascii=False, indent=indent)}\n".replace("\x7f", "\\u007f")

    return "".join(
        [
            "# What is stated here precedes what Export Steward infers. Correct or delete any line.\n",
            *(format_entry(key, value) for key, value in metadata.items()),
            "\n# Reading order.\n" + format_entry("order", order),
            "\n# Only `story` is delivered. A path precedes a glob, and a longer glob a shorter one.\n[roles]\n",
            *(format_entry(role, by_role[role]) for role in ROLES if by_role[role]),
        ]
    )
