"""Features of a text file's name and content, from which the layout pass infers its role."""

import posixpath
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from steward.workspace.divisions import find_divisions, parse_name_numbers
from steward.workspace.parser import FRONT_MATTER
from steward.workspace.paths import get_stem
from steward.workspace.vocabulary import Vocabulary, get_stems

_UNNUMBERED_UNITS = {"prologue", "epilogue", "interlude"}
_SAMPLE_LENGTH = 12_000
_MIN_PROSE_RATIO = 0.5
_LONG_PROSE_LENGTH = 1500
_SCALAR = re.compile(r"""(\w[\w -]*?) *[:=] *(["']?)(.*?)\2(?: # .*)?""")
_HEADING = re.compile(r"(?m)(?:^#{1,3} +|\A#(?=[A-Z]\w* ))(.+)|<h1\b[^<>]*>(.+?)</h1>|^(\w.*)\n===+ *$")
_INLINE_MARKUP = re.compile(r"<rt>.*?</rt>|<[^<>]*>|\[?!\[.*|\]\(.*?\)|[*`\[\]]")
_TOML_FRONT_MATTER = re.compile(r"\+\+\+\r?\n(.*?\n)\+\+\+\r?\n", re.DOTALL)
# A heading, a table row, a bold label, a checkbox, or a list item that is labelled or is no sentence.
_STRUCTURED_LINE = re.compile(
    r"""[#|]|(?:[-*+] +)?\*\*[^*]{1,60}(?:[:：]\*\*|\*\* ?[:：—–(])"""
    r"""|(?:[-*+]|\d+[.)]) +(?:\*\*|\[|[^.!?:：]{1,40}(?:\S: |：)|.*[^.!?…"”»。！？」]$)"""
)
_UNFILLED_LINE = re.compile(r"(?m)^[*_]*\[[^\[\]\n]+\][*_]* *$")
_DIALOGUE_LINE = re.compile(r"""["“«„»「『‘—―]|.*[,.?!，。？！][”"»“]""")


class NameCategory(NamedTuple):
    """A meaning from the `file_names` table. `is_exact` is True if the name has no other words."""

    meaning: str | None
    is_exact: bool


@lru_cache(maxsize=1 << 12)
def categorize_name(name: str, vocabulary: Vocabulary) -> NameCategory:
    """Return the category of a file or directory name. Of several, the first in the table takes precedence."""
    terms, text = vocabulary["file_names"], re.sub(r"(?<=[a-z])(?=[A-Z])|[vV]?\d+", " ", name)
    meaning = min((match.meaning for match in terms.find_all(text)), key=terms.meanings.index, default=None)
    other_words = vocabulary.get_phrases("filler").remove_all(
        vocabulary["divisions"].remove_all(terms.remove_all(text))
    )
    return NameCategory(meaning, not get_stems(other_words))


def parse_scalars(text: str) -> dict[str, str]:
    """Return the top-level `key: value` and `key = value` lines of YAML or TOML, which need not be valid."""
    text = re.sub(r"\r?\n *- (?![\w-]+:)", " ", text)  # A block list joins its key's line.
    lines = (" ".join(line[:500].split()) for line in reversed(text.splitlines()) if line[:1].strip())
    return {match[1].lower(): match[3] for match in map(_SCALAR.fullmatch, lines) if match}


def split_front_matter(text: str) -> tuple[dict[str, str], int]:
    """Return the scalars of the YAML or TOML front matter of `text`, and the offset of the body."""
    start = int(text.startswith("\ufeff"))
    match = FRONT_MATTER.match(text[start:]) or _TOML_FRONT_MATTER.match(text[start:])
    if match and re.search(r"(?m)^[\w -]+[:=]", match[1]):
        return parse_scalars(match[1]), start + match.end()
    return {}, start


@dataclass(eq=False)
class FileProfile:
    path: str
    vocabulary: Vocabulary
    read_text: Callable[[str], str]

    @cached_property
    def name(self) -> str:
        """The file's stem, or its directory's name for `chapter-1/index.md`."""
        stem, directory = get_stem(self.path), posixpath.basename(posixpath.dirname(self.path))
        is_chapter = any(unit == "chapter" for unit, _ in find_divisions(directory, self.vocabulary))
        return directory if is_chapter and stem.lower() in ("index", "_index", "readme") and self.is_prose else stem

    @cached_property
    def category(self) -> NameCategory:
        """The category of the name, else that of a heading such as "Synopsis"."""
        category = categorize_name(self.name, self.vocabulary)
        if category.meaning is None and categorize_name(self.heading, self.vocabulary) == ("synopsis", True):
            is_title = self.vocabulary.contains("article", self.heading) or re.search(r"\d", self.heading)
            return category if is_title else NameCategory("synopsis", True)
        return category

    @cached_property
    def directory(self) -> str:
        return posixpath.dirname(self.path)

    @cached_property
    def directories(self) -> list[tuple[str, NameCategory]]:
        """Each directory of the path with its category. "Part 2 - The Archive" is a part's title, and has none."""
        directories = []
        for name in self.path.split("/")[:-1]:
            category = categorize_name(name, self.vocabulary)
            if category.meaning not in (None, "story") and parse_name_numbers(name, self.vocabulary):
                is_part = find_divisions(name, self.vocabulary) and category.meaning != "archive" and self.is_narrative
                category = (
                    NameCategory(None, False) if is_part or self.vocabulary.contains("article", name) else category
                )
            directories.append((name, category))
        return directories

    def find_directory_category(self, *meanings: str) -> str | None:
        """Return the first of `meanings` that is the whole name of one of the file's directories."""
        return next((meaning for _, (meaning, is_exact) in self.directories if is_exact and meaning in meanings), None)

    @cached_property
    def numbers(self) -> tuple[int, ...]:
        return parse_name_numbers(self.name, self.vocabulary)

    @cached_property
    def units(self) -> set[str]:
        """The division units, such as "chapter" or "prologue", in the name, the first heading or the stated type."""
        terms, texts = self.vocabulary["divisions"], (self.name, self.heading[:30])
        units = {unit for text in texts for unit, _ in find_divisions(text, self.vocabulary)} - _UNNUMBERED_UNITS
        # "prologue" counts at either end of a name, but not in "notes-on-the-prologue-idea".
        edges = [text.lstrip("0123456789-_. ") for text in texts] + [re.split(r"[-_ ]", self.name)[-1]]
        units |= {match.meaning for match in map(terms.match_prefix, edges) if match} & _UNNUMBERED_UNITS
        stated = [self.front_matter.get("type", ""), *re.split(r"[\W_]+", self.front_matter.get("tags", ""))[:9]]
        stated += [key for key in ("chapter", "scene", "episode") if self.front_matter.get(key, "").isdecimal()]
        return units | {unit for unit in map(terms.match_exact, stated) if unit and unit != "part"}

    @cached_property
    def _split_text(self) -> tuple[dict[str, str], str]:
        text = self.read_text(self.path)
        front_matter, offset = split_front_matter(text)
        return front_matter, text[offset:]

    @property
    def front_matter(self) -> dict[str, str]:
        return self._split_text[0]

    @property
    def body(self) -> str:
        return self._split_text[1]

    @cached_property
    def heading(self) -> str:
        """The text of the first Markdown or HTML heading, without markup."""
        match = _HEADING.search(unicodedata.normalize("NFC", self.body[:2000]).replace("\xa0", " "))
        return _INLINE_MARKUP.sub("", match[match.lastindex or 0]).strip(" #_") if match else ""

    @cached_property
    def header_lines(self) -> list[tuple[int, str]]:
        """The numbered lines of the front matter and the first lines of the body, without inline markup."""
        text = self.read_text(self.path)
        header = text[: len(text) - len(self.body) + 2000].split("\n")
        lines = [(number, re.sub(r"[*`]|^[-+>|\s]+", "", line).strip()) for number, line in enumerate(header, 1)]
        return [line for line in lines if line[1]][: text.count("\n", 0, len(text) - len(self.body)) + 8]

    def find_header_value(self, key: str) -> tuple[str, int] | None:
        """Return the value and line of a header line whose label has the meaning `key` in the `header_labels` table.

        Outside front matter a status counts only if it is an artefact status, because a story may show "Status: red".
        """
        for number, line in self.header_lines:
            match = re.match(r"([\w -]{2,20}?) *(?:[:：]+|[=|]) *(.+)", line)
            if match and self.vocabulary["header_labels"].match_exact(match[1]) == key:
                is_status = self.vocabulary["artefact_status"].match_prefix(match[2]) and not line.isupper()
                if key != "status" or is_status or match[1].lower() in self.front_matter:
                    return match[2].strip("\"' |"), number
        return None

    @property
    def title(self) -> str:
        return self.front_matter.get("title") or self.heading

    @cached_property
    def _lines(self) -> list[str]:
        return [line for line in (line.strip("> \t\u3000") for line in self.body[:_SAMPLE_LENGTH].splitlines()) if line]

    @cached_property
    def _prose_ratio(self) -> float:
        lines = self._lines[1:] if self.heading else self._lines
        structured_length = sum(len(line) for line in lines if _STRUCTURED_LINE.match(line))
        return 1 - structured_length / (sum(map(len, lines)) or 1)

    @property
    def is_prose(self) -> bool:
        """True if most of the sampled text is paragraphs, rather than headings, tables, lists and labels."""
        return self._prose_ratio >= _MIN_PROSE_RATIO

    @cached_property
    def is_card(self) -> bool:
        """True for the plan of a chapter. A chapter made of letters, logs or verse is not prose, but is not a card."""
        if self.is_narrative:
            return False
        if (
            len(self.body) < 500
            and _UNFILLED_LINE.search(self.body)
            and all(line[0] in "#[-*_" for line in self._lines)
        ):
            return True
        captions = (re.split("[:：]", line.strip("#*-+ "))[0] for line in self._lines if _STRUCTURED_LINE.match(line))
        planning_count = len(
            {text for text in captions if len(text) < 40 and self.vocabulary.contains("planning", text)}
        )
        status = self.front_matter.get("status") or "".join(re.findall(r"(?im)^\W*status\W+(.*)", self.body[:500])[:1])
        is_planned = self.vocabulary.get_phrases("unwritten").match_prefix(status) and self._prose_ratio < 0.9
        return bool(is_planned) or (not self.is_prose and planning_count > 1 + (self._prose_ratio > 0.2))

    @cached_property
    def is_narrative(self) -> bool:
        """True for long prose in which at least a tenth of the lines have dialogue and few have structure."""
        if len(self.body) < _LONG_PROSE_LENGTH or not self.is_prose:
            return False
        structured_count = sum(bool(_STRUCTURED_LINE.match(line)) for line in self._lines)
        dialogue_count = sum(bool(_DIALOGUE_LINE.match(line)) for line in self._lines)
        return dialogue_count * 10 >= len(self._lines) > structured_count * 8

    @cached_property
    def chapter_count(self) -> int:
        """The number of chapters that the sampled lines and sentences start with."""
        starts = [text.strip("#*- ")[:16] for line in self._lines for text in line.split(". ")[:40]]
        return len(
            {
                d
                for text in starts
                if re.search(r"\d|^第", text) or text.istitle()
                for d in find_divisions(text, self.vocabulary)
            }
        )

    @cached_property
    def sentences(self) -> set[str]:
        """The longer sentences, for comparing the content of two files regardless of line wrapping."""
        sentences = re.split(r"[.!?。！？]|\n\s*\n", re.sub(r"(?m)^#.*", "", self.body))
        return {" ".join(sentence.split()) for sentence in sentences if len(sentence.encode()) > 20}

    def is_contained_in(self, sentences: set[str]) -> bool:
        return len(self.sentences & sentences) * 2 > len(self.sentences)
