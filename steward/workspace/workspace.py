"""A directory snapshot as a story project: its files by role, parsed on demand."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from steward.filesystem.snapshot import MAX_TEXT_BYTES, DirectorySnapshot
from steward.model.errors import BadInput
from steward.model.findings import Finding, Severity, create_finding
from steward.model.settings import FILE_NAME, HomeSettings, WorkspaceSettings, parse_settings
from steward.model.values import format_count, to_printable
from steward.workspace.blocks import Block
from steward.workspace.layout import MARKDOWN_SUFFIXES, FileRole, get_kit_role, infer_layout, is_storyweaver_session
from steward.workspace.ordering import sort_by_number, split_digits
from steward.workspace.parser import parse_markdown
from steward.workspace.paths import PathResolver, get_stem
from steward.workspace.profiles import FileProfile
from steward.workspace.project import expand_patterns, get_role_patterns
from steward.workspace.vocabulary import load_vocabulary

_PLACEHOLDER = re.compile(r"(?s)(.*/|)\.([^/]+)\.icloud")
_UNREAD_SUFFIXES = (".docx", ".doc", ".odt", ".rtf", ".pages", ".gdoc", ".rst", ".org", ".adoc", ".tex", ".mdx", ".qmd")
_HOW_TO_DELIVER = f"To deliver a file, list it under `story` in {FILE_NAME}; `steward init` prints one."
_POSITIONAL_RULES = ("directory-name", "not-story", "template-directory", "review-directory")
# The severity, code and message of the finding for each layout rule that keeps possible story text out of the book.
_RULE_FINDINGS: dict[str, tuple[Severity, str, str]] = {
    "conflict-copy": ("warning", "conflict-copy", "it is a sync-conflict copy. Merge its changes into the original."),
    "old-version": ("warning", "old-version", f"another version of it is more recent. {_HOW_TO_DELIVER}"),
    "resembles-notes": ("warning", "possible-story", f"it reads as a plan or notes. {_HOW_TO_DELIVER}"),
    "other-prose": ("warning", "possible-story", f"it is outside the story directory. {_HOW_TO_DELIVER}"),
    "working-file": ("warning", "possible-story", f"its chapter has a final version. {_HOW_TO_DELIVER}"),
    "unlisted": ("warning", "possible-story", f"{FILE_NAME} does not list it under `story`."),
    "notes-name": ("note", "not-delivered", "its name says that it is not a chapter."),
    "secondary-copy": ("note", "not-delivered", "it is a translation or generated output."),
    "archive-directory": ("note", "not-delivered", "it is in a directory of old drafts."),
    "contains-chapters": ("note", "not-delivered", "it repeats the text of the chapters."),
}


class Workspace:
    def __init__(self, submission: DirectorySnapshot, home_settings: HomeSettings) -> None:
        self.submission, files = submission, submission.files
        for path in files if FILE_NAME not in files else ():
            if path.lower() in (FILE_NAME, f"{FILE_NAME}.txt"):
                raise BadInput(f"{path} is not read under that name. Rename it to {FILE_NAME}.")
        data = submission.read_bytes(FILE_NAME) if FILE_NAME in files else None
        self.settings = parse_settings(data, FILE_NAME, WorkspaceSettings) if data else WorkspaceSettings()
        vocabulary = load_vocabulary().extend(home_settings.vocabulary, f"The home's {FILE_NAME}")
        self.vocabulary = vocabulary.extend(self.settings.vocabulary, FILE_NAME)
        self.paths = PathResolver(files)
        self.findings: list[Finding] = list(submission.findings)
        # For each record file, the number of items of each kind that it yielded.
        self.item_counts: dict[str, Counter[str]] = defaultdict(Counter)
        # The files that have a role by Storyweaver's names. Any other file may be source material.
        self.kit_paths = {path for path in files if get_kit_role(path)}
        self.profiles = {
            path: FileProfile(path, self.vocabulary, self.read_lenient_text)
            for path in files
            if path.lower().endswith((*MARKDOWN_SUFFIXES, ".txt"))
        }
        self.is_session = is_storyweaver_session(self.profiles)
        self.layout = infer_layout(files, self.profiles, self.settings, self.is_session)
        self._exclude_unreadable_notes()
        self.roles = {path: role for path, (role, _) in self.layout.items() if role != "material"}
        self._documents: dict[str, Block] = {}
        self._by_role = defaultdict[str, list[str]](list)
        for path in sorted(self.roles, key=lambda path: split_digits(posixpath.splitext(path)[0])):
            self._by_role[self.roles[path]].append(path)
        self._by_role["story"] = sort_by_number([self.profiles[path] for path in self._by_role["story"]])
        self._report_absent_files()
        self._report_undelivered_files()
        self._require_project()

    def list_files(self, *roles: str) -> list[str]:
        return [path for role in roles for path in self._by_role[role]]

    def get_document(self, path: str) -> Block:
        if path not in self._documents:
            self._documents[path] = parse_markdown(self.submission.read_text(path), path)
        return self._documents[path]

    def iter_documents(self, *roles: str) -> Iterator[tuple[str, Block]]:
        return ((path, self.get_document(path)) for path in self.list_files(*roles))

    def read_lenient_text(self, path: str) -> str:
        """Return the text of `path` for inference, which must not fail on a file that turns out not to be read."""
        is_oversized = self.submission.files[path].size > MAX_TEXT_BYTES
        return (
            ""
            if is_oversized
            else self.submission.read_bytes(path).decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
        )

    def report_finding(
        self, severity: Severity, code: str, file: str | None, line: int | None, message: str, cause: object = ""
    ) -> None:
        self.findings.append(create_finding(severity, code, file, line, message, cause))

    def _exclude_unreadable_notes(self) -> None:
        for path, (role, rule) in self.layout.items():
            if role in ("notes", "outline", "timeline", "readme") and rule not in ("kit-name", "steward.toml"):
                try:
                    self.submission.read_text(path)
                except BadInput as error:
                    self.layout[path] = FileRole("other-record", "unreadable")
                    self.report_finding("warning", "unreadable-notes", path, None, f"Archived but not read: {error}")

    def _report_absent_files(self) -> None:
        for path in self.submission.files:
            if (match := _PLACEHOLDER.fullmatch(path)) and match[1] + match[2] not in self.submission.files:
                message = f"{match[2]} is only an iCloud placeholder. Download the file and run again."
                self.report_finding("blocker", "cloud-placeholder", path, None, message)
        patterns = [pattern for pattern, role in get_role_patterns(self.settings).items() if role == "story"]
        for pattern, paths in expand_patterns(patterns, self.profiles).items():
            if not paths:
                message = (
                    f"{pattern} is listed as story text but matches no Markdown or text file. Correct or remove it."
                )
                self.report_finding("warning", "unmatched-pattern", FILE_NAME, None, message, pattern)

    def _report_undelivered_files(self) -> None:
        """Report each file that may be story text and is not delivered, once for each directory and rule."""
        stems = set(map(get_stem, self.list_files("story")))
        groups = defaultdict[tuple[str, str], list[str]](list)
        for path, (role, rule) in self.layout.items():
            is_inferred = rule in _POSITIONAL_RULES or (rule == "file-name" and self.profiles[path].units)
            if is_inferred and role != "readme" and get_stem(path) not in stems and self.profiles[path].is_narrative:
                rule = "other-prose"
            if rule in _RULE_FINDINGS:
                groups[path if rule in ("conflict-copy", "old-version") else posixpath.dirname(path), rule].append(path)
        for (_, rule), paths in groups.items():
            severity, code, reason = _RULE_FINDINGS[rule]
            others = f", with {format_count(len(paths) - 1, 'other file')} in its directory" * (len(paths) > 1)
            self.report_finding(severity, code, paths[0], None, f"Archived but not delivered{others}: {reason}")
        if not (self.is_session or self.list_files("story", "assembled")):
            self.report_finding("warning", "possible-story", None, None, f"No story text was found. {_HOW_TO_DELIVER}")
        directories = {"chapters", "manuscript", *map(posixpath.dirname, self.list_files("story"))} - {""}
        for path in self.submission.files:
            if (
                path.lower().endswith(_UNREAD_SUFFIXES)
                and posixpath.dirname(path) in directories
                and get_stem(path) not in stems
            ):
                message = "Archived but not delivered: story text is read from Markdown and plain text. Save it as .md."
                self.report_finding("warning", "possible-story", path, None, message)

    def _require_project(self) -> None:
        """Raise BadInput if the directory holds no story project, or is the parent of Storyweaver workspaces."""
        files, root = self.submission.files, to_printable(str(self.submission.root))
        if self.kit_paths or FILE_NAME in files:
            return
        for directory in (posixpath.dirname(path) for path in files if path.lower().endswith("/state.md")):
            siblings = (path.removeprefix(directory + "/") for path in files if path.startswith(directory + "/"))
            if not self.list_files("story") or {"story", "charter"} & set(map(get_kit_role, siblings)):
                raise BadInput(
                    f"{root} is not a workspace but contains one. Try {root}/{directory}, or `steward batch`."
                )
        has_notes = any(role in ("notes", "outline") and rule != "not-story" for role, rule in self.layout.values())
        if not (has_notes or self.list_files("story") or any(map(_PLACEHOLDER.fullmatch, files))):
            problem = "has no story text or story notes in Markdown" if files else "is empty"
            raise BadInput(
                f"{root} {problem}. Give the directory of a story project, or state its roles in {FILE_NAME}."
            )
