"""Resolves the paths that a text mentions to the files of a workspace."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

_TEXT_SUFFIX = re.compile(
    r"(?i)|\.(?:md|markdown|te?xt|[ct]sv|jsonl?|ya?ml|html?|xml|srt|vtt|rst|org|tex|log|fountain)"
)
_PATH = re.compile(r"(?<![\w./\\%#-])[\w./\\%#-]*[\w/\\]")
_FILE_NAME = re.compile(r"\w\.[A-Za-z][A-Za-z0-9]{1,7}$")


def normalize_path(path: str) -> str:
    """Return a key that is equal for all spellings of `path`."""
    folded = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").replace("artifact", "artefact")
    return posixpath.normpath(folded.replace("’", "'"))


def is_text_file(path: str) -> bool:
    return bool(_TEXT_SUFFIX.fullmatch(posixpath.splitext(path)[1]))


def get_stem(path: str) -> str:
    """Return the file name without its suffix. Notepad appends `.txt` to a name that ends in `.md`."""
    return posixpath.splitext(posixpath.basename(path))[0].removesuffix(".md")


class PathResolver:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = dict.fromkeys(paths)
        self._by_key = {normalize_path(path): path for path in self._paths}
        self._by_name = defaultdict[str, list[str]](list)
        self._by_directory = defaultdict[str, list[str]](list)
        # Keys with spaces or punctuation, by their last segment, which is all that `_PATH` matches of them.
        self._by_last_segment = defaultdict[str, list[str]](list)
        for key, path in self._by_key.items():
            for name in {posixpath.basename(key), posixpath.basename(key).removesuffix(".md")}:
                self._by_name[name].append(path)
            if not _PATH.fullmatch(key) and (segments := _PATH.findall(key)):
                self._by_last_segment[segments[-1]].append(key)
            while key := key.rpartition("/")[0]:
                self._by_directory[key].append(path)

    def resolve(self, reference: str, base_file: str = "") -> str | None:
        """Return the file at `reference`: a path relative to `base_file` or to the root, or a unique name."""
        if reference in self._paths and "/" in reference:
            return reference
        for key in map(normalize_path, (reference, unquote(reference.partition("#")[0]))):
            relative_key = normalize_path(posixpath.join(posixpath.dirname(base_file), key))
            for candidate in (relative_key, key, re.sub(r"^.*\.storyweaver/[^/]+/", "", key)):
                if path := self._by_key.get(candidate) or self._by_key.get(candidate + ".md"):
                    return path
            if len(paths := self._by_name.get(key, [])) == 1:
                return paths[0]
        return None

    def find_mentioned(self, text: str, links: Iterable[str] = (), base_file: str = "") -> list[str]:
        """Return the files that `text` or `links` name. A directory expands to its files."""
        return list(dict.fromkeys(path for _, paths in self._find_references(text, links, base_file) for path in paths))

    def find_missing(self, text: str, links: Iterable[str] = (), base_file: str = "") -> list[str]:
        """Return the file names in `text` or `links` that resolve to no file."""
        return [
            posixpath.normpath(reference.replace("\\", "/"))
            for reference, paths in self._find_references(text, links, base_file)
            if not paths and _FILE_NAME.search(reference) and "//" not in reference
        ]

    def _find_references(self, text: str, links: Iterable[str], base_file: str) -> Iterator[tuple[str, list[str]]]:
        for link in links:
            yield link, [path] if (path := self.resolve(link, base_file)) else []
        for match in _PATH.finditer(text):
            if re.search(r"[./\\_-]", reference := match[0]):
                path = self._match_spaced_name(text, match) or self.resolve(reference, base_file)
                directory = normalize_path(reference) if re.search(r"[/\\]", reference) else ""
                yield reference, [path] if path else self._by_directory.get(directory, [])

    def _match_spaced_name(self, text: str, match: re.Match[str]) -> str | None:
        keys = self._by_last_segment.get(normalize_path(match[0]), [])
        prefix = normalize_path(text[max(0, match.end() - 400) : match.end()]) if keys else ""
        keys = [k for k in keys if prefix.endswith(k)] or [k for k in keys if prefix.endswith(posixpath.basename(k))]
        return self._by_key[keys[0]] if keys else None
