"""Plain text from the XML of DOCX and ODT packages, and from HTML.

Each paragraph becomes one line. Each table row becomes one line of tab-separated cells.
"""

from collections.abc import Mapping
from html.parser import HTMLParser
from xml.parsers import expat

from steward.extraction.errors import ExtractionError

# Each level of tables takes two: a row and a cell.
MAX_CONTAINER_DEPTH = 128

# Element name -> the separator that joins its content. Word and OpenDocument names, without prefix.
_OFFICE_CONTAINERS = frozendict({"p": "", "h": "", "tc": " ", "table-cell": " ", "tr": "\t", "table-row": "\t"})
_OFFICE_CHARACTERS = frozendict(
    {"s": " ", "tab": "\t", "br": "\n", "cr": "\n", "line-break": "\n", "noBreakHyphen": "-"}
)
# Field codes, tracked deletions, footnote marks and metadata, which would interrupt the visible text.
_OFFICE_IGNORED = frozenset({"instrText", "delText", "note-citation", "creator", "date", "posOffset", "Fallback"})

_HTML_INLINE = frozenset(
    {"a", "abbr", "b", "cite", "code", "em", "font", "i", "ins", "mark", "q", "s", "small", "span", "strong", "sub"}
    | {"sup", "u", "wbr"}
)


class _OfficeTextCollector:
    """Expat handlers. A paragraph nested in another (a footnote or text box) is emitted on its own line."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._stack: list[tuple[str, list[str]]] = []
        self._ignored_depth = 0

    def start_element(self, qualified_name: str, _attributes: Mapping[str, str]) -> None:
        name = qualified_name.rpartition(":")[2]
        if self._ignored_depth or name in _OFFICE_IGNORED:
            self._ignored_depth += 1
        elif name in _OFFICE_CONTAINERS:
            if len(self._stack) > MAX_CONTAINER_DEPTH:
                raise ExtractionError(f"nests tables or text boxes more than {MAX_CONTAINER_DEPTH // 2} levels deep")
            self._stack.append((_OFFICE_CONTAINERS[name], []))
        elif name in _OFFICE_CHARACTERS:
            self.add_text(_OFFICE_CHARACTERS[name])

    def end_element(self, qualified_name: str) -> None:
        if self._ignored_depth:
            self._ignored_depth -= 1
        elif qualified_name.rpartition(":")[2] in _OFFICE_CONTAINERS:
            separator, parts = self._stack.pop()
            is_in_table = self._stack and self._stack[-1][0]
            if is_in_table:
                self._stack[-1][1].append(" ".join(separator.join(parts).split()))
            else:
                self.lines.append(separator.join(parts).strip(" "))

    def add_text(self, text: str) -> None:
        if self._stack and not self._stack[-1][0] and not self._ignored_depth:
            self._stack[-1][1].append(text)


def extract_office_text(xml: bytes) -> str:
    """Return the text of one XML part. Raise `ValueError` if `xml` is malformed or declares entities."""

    def reject_entity(name: str, *_: object) -> None:
        raise ValueError(f"unexpected entity declaration {name!r}")

    collector, parser = _OfficeTextCollector(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = collector.start_element, collector.end_element
    parser.CharacterDataHandler, parser.EntityDeclHandler = collector.add_text, reject_entity
    try:
        parser.Parse(xml, True)
    except expat.ExpatError as error:
        raise ValueError(str(error)) from None
    return "\n".join(collector.lines)


class _HtmlTextCollector(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_in_row = self._is_in_script = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._is_in_script = tag in ("script", "style")
        self._add_separator(tag)
        self._is_in_row |= tag == "tr"

    def handle_endtag(self, tag: str) -> None:
        self._is_in_script = False
        self._is_in_row &= tag not in ("tr", "table")
        if tag not in ("td", "th"):
            self._add_separator(tag)

    def handle_data(self, data: str) -> None:
        if not self._is_in_script:
            self.parts.append(data.replace("\t", " ").replace("\n", " ") if self._is_in_row else data)

    def _add_separator(self, tag: str) -> None:
        if tag in ("td", "th"):
            self.parts.append("\t")
        elif tag not in _HTML_INLINE:
            self.parts.append(" " if self._is_in_row and tag != "tr" else "\n")


def extract_html_text(html: str) -> str:
    """Return the visible text of `html`, without scripts and styles."""
    collector = _HtmlTextCollector()
    collector.feed(html)
    collector.close()
    return "\n".join(filter(None, map(str.strip, "".join(collector.parts).splitlines())))
