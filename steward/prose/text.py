"""Removes machine paths and control characters from delivered text, and validates link targets."""

import re
from urllib.parse import quote

PATH_PLACEHOLDER = "‹path›"

_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff]")
_EXTERNAL_URL = re.compile(r"(?i)https?://(?:[^\s/@]+@)?\w[\w.-]*(?::\d+)?(?:[/?#].*)?|mailto:\S+")
_DELIMITERS = r"""\s<>"'`|*()\[\]“”’»。，、」』）"""
_PATH_TAIL = rf"(?:[^{_DELIMITERS}]*[^{_DELIMITERS}.,;:!?])?"
_PATH_BOUNDARY = r"(?<![A-Za-z\d/.~-])"
# A story may mention "/etc/passwd", so only user directories and mounted volumes are removed from it.
_PERSONAL_PATH = r"file:[/\\]|/(?:home|Users|root|mnt|media|Volumes)/|[A-Za-z]:[/\\]+Users[/\\]"
_ABSOLUTE_PATH = rf"{_PERSONAL_PATH}|(?<![^\W_])(?:~/|/[\w.-]+/(?=[\w.])|[A-Za-z]:[/\\]|\\\\[\w.-]+\\)"


def replace_control_characters(text: str) -> str:
    """Replace each character that XML forbids or a terminal interprets with a space."""
    return _CONTROL_CHARACTER.sub(" ", text)


def is_external_url(target: str) -> bool:
    return bool(_EXTERNAL_URL.fullmatch(target))


def encode_url(target: str) -> str:
    """Percent-encode each character of `target` that HTML, Markdown or an EPUB reader would misparse."""
    parts = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", target).split("#", 1)
    return "#".join(quote(part, safe="%/:?@!$&+,;=") for part in parts)


def remove_personal_paths(text: str, workspace: str | None, pattern: str = _PERSONAL_PATH) -> str:
    """Replace each path that starts with `workspace` or `pattern`, unless it is part of a web URL."""
    if "/" not in text and "\\" not in text:
        return text
    if workspace and workspace in text:
        prefix = rf"(?:file://|{_PATH_BOUNDARY}){re.escape(workspace)}(?![^\W_])"
        text = re.sub(prefix + _PATH_TAIL, PATH_PLACEHOLDER, text)
    url_or_path = rf"(https?://[^\s<>)]*)|{_PATH_BOUNDARY}(?:{pattern}){_PATH_TAIL}"
    return re.sub(url_or_path, lambda match: match[1] or PATH_PLACEHOLDER, text)


def remove_absolute_paths(text: str, workspace: str | None) -> str:
    """Make each path under `workspace` relative to it, and replace every other absolute path."""
    if workspace and workspace in text:
        text = re.sub(rf"(?:file://|{_PATH_BOUNDARY}){re.escape(workspace)}/(?=[\w.])", "", text)
    return remove_personal_paths(text, workspace, _ABSOLUTE_PATH)
