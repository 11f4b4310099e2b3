"""Protects the wording and names that a boundary forbids, and the wording that a protected entry sets off."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from steward.model.memory import Source
from steward.model.words import split_words
from steward.workspace.blocks import Block
from steward.workspace.consent import authority
from steward.workspace.consent.authority import PATH_OR_URL
from steward.workspace.consent.details import MIN_QUOTATION_WORDS, QUOTATION
from steward.workspace.consent.files import merge_unique
from steward.workspace.consent.restrictions import find_prohibition, is_ban_label
from steward.workspace.consent.sources import SourceRegistry
from steward.workspace.entries import Entry, get_field_role
from steward.workspace.parser import normalize_typography
from steward.workspace.paths import is_text_file
from steward.workspace.text import ANY_ID, is_placeholder, split_sentences, strip_parentheticals
from steward.workspace.vocabulary import Vocabulary, get_clause_before

_EMPHASIS = re.compile(
    r"(?<![\w*])(\*{1,3}|_{1,3}|`)(?=[^\s*_])((?:(?!\1|\n\s*\n).){1,2000}+)\1(?!\w)"
    r"|<(i|em|q|blockquote)>([^<]{1,2000})</\3>",
    re.DOTALL,
)
_NAME = r"[^\W\da-zà-ÿぁ-ん_][\w'-]*+(?: [^\W\da-zà-ÿ_][\w'-]*+){0,3}"
_NAME_LIST = re.compile(rf"{_NAME}(?:(?:,? (?:and|or|et|y|und)|,) {_NAME}){{0,20}}")
_NAME_BEFORE_PARTICIPLE = re.compile(
    rf"\b(?:want|allow|wish|let|that)s? ({_NAME_LIST.pattern}) (?:not |never |to |be )*(?:named|print|publish|written)"
)
# What may stand between "name" and the name: "the name of the lake, X", "her name is X", "the name (X)".
_APPOSITION = re.compile(
    r"(?: (?:of|for|du|de|del) [\w' ]{1,40}?(?=[,:(—–]| is | \())?(?:[ ,:(—–-]|\b(?:is|are|est|es|ist)\b)+"
)
_CLAUSE_BREAK = re.compile(r"""("[^"]*")|; |,? but |, (?=(?:use|say|write|call) )""")
# These describe the fiction, so a boundary in them must give a reason of the real world.
_FICTION_ROLES = ("bible", "ledger", "outline", "research", "review", "notes")
# In them, a longer clause is a summary of the plot.
_MAX_BOUNDARY_WORDS = 30
_IDENTIFIER = re.compile(r"\b\w+_\w+")
# "Nothing is published" and "the notes are never published" describe a project.
_STATUS_REPORT = re.compile(r"(?i)\b(?:is|are)(?: not| never)?(?: yet)? (?:un)?\w+ed\b")
# In the protocol notes, a rule against any of these is a boundary. A rule against one "word" may be style.
_WITHHELD_NOUN = re.compile(r"(?i)\b(?:name[sd]?|words|wording|lines?|verses?|passages?|lyrics|prayer|refrain)\b")
# Style guides list forbidden "words", "phrases" and "names". They do not use these nouns.
_CONTENT_NOUN = re.compile(r"(?i)\b(?:name|wording|text|(?:line|verse|passage|sentence|quotation|lyric|prayer)s?)\b")
_ABSENT_WORDING = re.compile(r"(?is)(?=.*\b(?:wording|passage)\b).*\b(?:appear|include|left out|leave out|omit)")
_CONSENT_ROLES = ("protocol", "sources")


def find_emphasized_spans(markdown: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each italic, bold or code span. Spans on consecutive lines are joined."""
    start, end, parts = 0, 0, list[str]()
    for match in _EMPHASIS.finditer(markdown):
        if parts and not re.fullmatch(r"[ \\]*(?:<br ?/?>)?\r?\n[ >]*", markdown[end : match.start()]):
            yield start, " ".join(parts)
            parts = []
        start, end = start if parts else match.start(), match.end()
        parts += normalize_typography(match[2] or match[4]).split()
    if parts:
        yield start, " ".join(parts)


def read_entry_wording(sources: SourceRegistry) -> None:
    """Add to each protected source the emphasized or captioned passages of its ledger entries."""
    vocabulary = sources.vocabulary
    for file, pairs in sources.ledger_entries.items():
        if not any(source.is_restricted or source.consent_expires for _, source in pairs):
            continue
        pairs = sorted(pairs, key=lambda pair: pair[0].line)
        passages = [(source, text) for entry, source in pairs for text in _find_captioned_passages(entry, vocabulary)]
        markdown, line, offset = sources.workspace.read_lenient_text(file), 1, 0
        for start, text in find_emphasized_spans(markdown):
            line, offset = line + markdown.count("\n", offset, start), start
            if index := bisect_right(pairs, line, key=lambda pair: pair[0].line):
                passages.append((pairs[index - 1][1], text))
        for source, text in passages:
            is_title = text in source.title or source.title in text or text.istitle()
            is_notice = len(text.split()) < 12 and vocabulary["authority"].find_all(text)
            is_wording = len(split_words(PATH_OR_URL.sub("", text))) >= MIN_QUOTATION_WORDS and text[-1] != ":"
            if (source.is_restricted or source.consent_expires) and is_wording and not (is_title or is_notice):
                source.excerpts = merge_unique(source.excerpts, [text.strip('"')])


def _find_captioned_passages(entry: Entry, vocabulary: Vocabulary) -> Iterator[str]:
    """Yield what follows each caption that is not a known field, such as "As Ona gave it to me:"."""
    for siblings in (block.children for block in entry.block.walk()):
        for index, block in enumerate(siblings):
            if (block.label or block.text.endswith(":")) and not _is_field(block, vocabulary):
                if block.text.endswith(":") or not block.value:
                    yield "\n".join(b.all_text for b in _list_introduced(siblings, index, vocabulary))
                elif vocabulary.get_phrases("wording", "recital").find_all(block.label):
                    yield block.value


def _is_field(block: Block, vocabulary: Vocabulary) -> bool:
    return bool(get_field_role(block.label, vocabulary) or authority.get_source_field_role(block.label, vocabulary))


def _list_introduced(siblings: list[Block], index: int, vocabulary: Vocabulary) -> list[Block]:
    """Return the blocks that the caption `siblings[index]` introduces: its children, or the next blocks of one kind."""
    caption, following = siblings[index], siblings[index + 1 : index + 200]
    if caption.children or not following:
        return [child for child in caption.children if child.shape == "row" or not _is_field(child, vocabulary)]
    first = following[0]
    is_set_off = first.is_aside or first.shape == "code" or first.text.startswith('"')
    if first.shape == "heading" or not (is_set_off or (caption.text.endswith(":") and caption.shape != "item")):
        return []
    blocks = takewhile(
        lambda b: (b.shape, b.is_aside) == (first.shape, first.is_aside) and not _is_field(b, vocabulary), following
    )
    return list(blocks)[: None if is_set_off or first.shape != "paragraph" else 1]


class BoundaryWordingReader:
    """Reads one record. A rule of style, or a secret inside the fiction, protects nothing."""

    def __init__(self, sources: SourceRegistry, file: str) -> None:
        self.sources, self.vocabulary, self.file = sources, sources.vocabulary, file
        self.role = sources.workspace.roles.get(file)

    @cached_property
    def _emphasized(self) -> list[str]:
        return [text for _, text in find_emphasized_spans(self.sources.workspace.read_lenient_text(self.file))]

    def read_blocks(self, parent: Block, heading: str = "") -> None:
        for index, block in enumerate(parent.children):
            text = " | ".join(cell.text for cell in block.children) if block.shape == "row" else block.text
            is_name_field = (
                self.role == "sources"
                and authority.get_source_field_role(block.label, self.vocabulary) == "protected_name"
            )
            if block.shape != "code" and not is_name_field and self._has_keyword(text):
                self._read_block(text, parent.children, index, heading)
            if block.shape != "row":
                self.read_blocks(block, block.text if block.level else heading)

    def _has_keyword(self, text: str) -> bool:
        if self.role in _FICTION_ROLES:
            return self.vocabulary.contains("real_world", text)
        return self._has_statement(text) or self.vocabulary.contains("audience", text)

    def _read_block(self, text: str, siblings: list[Block], index: int, heading: str) -> None:
        vocabulary, block = self.vocabulary, siblings[index]
        # The quoted wording may itself contain "never", "secret" or a full stop.
        spans = [match[match.lastindex or 0] for match in QUOTATION.finditer(text)]
        counter = iter(range(len(spans)))
        masked = QUOTATION.sub(lambda _: f'"{next(counter)}"', text)
        sentences = [s for s in split_sentences(masked) if not s.endswith("?")]
        clauses = [c for s in sentences for c in _CLAUSE_BREAK.sub(lambda m: m[1] or "\n", s).split("\n")]
        for position, clause in enumerate(clauses):
            lead = clause.partition(": ")[0]
            statement = lead if find_prohibition(lead, vocabulary) else clause
            context = " ".join(
                [*clauses[max(0, position - 2) : position], statement, *clauses[position + 1 : position + 2]]
            )
            if not self._is_boundary(statement, context, heading, spans):
                continue
            values = self._find_values(clause, spans)
            if not values and vocabulary.get_phrases("pronoun", "wording", "name").find_all(clause):
                neighbours = clauses[max(0, position - 1) : position] or clauses[position + 1 : position + 2]
                values = [v for other in neighbours for v in self._find_values(other, spans, is_prohibition=False)]
            values = values or self._find_adjacent_values(statement, siblings, index)
            if values := [v for value in values if self._is_wording(v := value.strip(" \"'.,"))]:
                level = authority.parse_prose(statement, vocabulary)
                owners = [s for entry, s in self.sources.ledger_entries.get(self.file, []) if entry.line <= block.line]
                named = (s for s in [*self.sources.find_mentioned(statement), *owners[-1:]] if s.is_restricted)
                self._protect_values(values, level, Entry(self.file, block), next(named, None))

    def _is_boundary(self, clause: str, context: str, heading: str, spans: list[str]) -> bool:
        """Return True if `clause` withholds something for a reason of the real world.

        `context` is the text around it, and `spans` are the quotations of its block.
        """
        vocabulary, clause = self.vocabulary, _IDENTIFIER.sub("", clause)
        prohibition = find_prohibition(clause, vocabulary)
        is_single_passage = len(spans) == 1 and len(split_words(spans[0])) >= MIN_QUOTATION_WORDS
        is_banned = is_ban_label(clause, vocabulary) and (is_single_passage or _CONTENT_NOUN.search(clause))
        if is_banned or (prohibition and is_single_passage and _ABSENT_WORDING.match(clause)):
            prohibition = "publication"
        terms = [m for m in vocabulary["authority"].find_all(clause) if not vocabulary.is_negated(clause, m.start)]
        is_classified = any(m.meaning != "open" for m in terms) or (
            vocabulary.contains("audience", clause)
            and authority.is_protected(authority.parse_prose(clause, vocabulary))
        )
        if not (prohibition or is_classified):
            return False
        context = f"{heading}\n{context}"
        is_real = vocabulary.contains("real_world", context) or any(
            source.is_restricted for source in self.sources.find_mentioned(context)
        )
        if vocabulary.contains("in_world", context) or (vocabulary.contains("writing_craft", context) and not is_real):
            return is_real and prohibition == "publication" and self.role not in _FICTION_ROLES
        if self.role in _FICTION_ROLES:
            is_order = vocabulary.get_phrases("modal", "asking").find_all(clause)
            is_order = is_order or vocabulary.get_phrases("negative_imperative").find_all(clause[:12])
            is_brief = len(clause.split()) <= _MAX_BOUNDARY_WORDS
            return is_real and prohibition == "publication" and bool(is_order) and is_brief
        if self.role == "readme" and not is_real and _STATUS_REPORT.search(clause):
            return False
        if prohibition == "publication" or is_real:
            return True
        has_term = any(m.meaning != "open" for m in vocabulary["authority"].find_all(context))
        if self.role in _CONSENT_ROLES:
            return has_term or is_classified or bool(_WITHHELD_NOUN.search(clause))
        has_term |= bool(prohibition) and vocabulary.contains("custodian", clause)
        # "Sacred to the villagers" and "never spoken" describe the fiction, unlike "sacred, so never use it".
        has_holder = not prohibition and re.search(
            r"(?i)\b(?:to|among|by|in) the \w|(?:'s|\bthe) (?:secret|sacred|private)", clause
        )
        return self.role == "constraints" and has_term and not has_holder and not vocabulary.contains("speech", context)

    def _find_values(self, clause: str, spans: list[str], is_prohibition: bool = True) -> list[str]:
        """Return the quotations, emphasized spans and names that `clause` is about. `spans` are its quotations."""
        vocabulary = self.vocabulary
        nouns = vocabulary.get_phrases("name", "wording").find_all(clause)
        located = [(m.start(), spans[int(m[1])]) for m in re.finditer(r'"(\d+)"', clause) if int(m[1]) < len(spans)]
        for text in (text for text in self._emphasized if text in clause and not clause.startswith(f"{text}:")):
            offset = clause.find(text)
            is_term = any(noun.end + 1 == offset for noun in nouns)
            is_stress = text.islower() and len(text.split()) < MIN_QUOTATION_WORDS and not is_term
            if not (is_stress or text[-1] == ":" or self._has_statement(text)):
                located.append((offset, text))
        values = []
        for offset, text in located:
            prefix = " ".join(get_clause_before(clause, offset).split()[-2:])
            is_indirect = any(m.end == len(prefix) for m in vocabulary.get_phrases("indirection").find_all(prefix))
            is_title = " " in text and text.istitle() and not vocabulary.contains("name", clause)
            if not (is_indirect or is_title) and (is_prohibition or nouns or " " in text or text.istitle()):
                values.append(text)
        for noun in (noun for noun in nouns if noun.meaning == "name"):
            gap = _APPOSITION.match(clause, noun.end)
            if gap and (names := _NAME_LIST.match(clause, gap.end())) and not self._has_statement(names[0]):
                values += re.findall(_NAME, names[0])
        lead, _, value = clause.partition(": " if ": " in clause else " | ")
        if not values and value and is_prohibition:
            cell = value.partition(" | ")[0]
            if ": " in clause and self._has_statement(lead) and self._introduces_wording(lead, cell):
                return self._split_value(cell, lead)
            if _NAME_LIST.fullmatch(lead) and vocabulary.contains("name", value) and not self._has_statement(lead):
                return re.findall(_NAME, lead)
        return values or (self._find_bare_names(clause) if is_prohibition else [])

    def _find_bare_names(self, clause: str) -> list[str]:
        """Match "Never print Ishkalu", "Ishkalu must not be published" and "Ishkalu is a sacred name"."""
        verbs = self.vocabulary.get_phrases("publication", "concealment", "mention").find_all(clause)
        for verb in (verb for verb in verbs if not clause[verb.start :].lower().startswith("quot")):
            names = _NAME_LIST.match(clause, verb.end + 1)
            if names and not names[0].endswith("'s") and re.match(r"$|[.,:]| (?:in|any|from)", clause[names.end() :]):
                return re.findall(_NAME, names[0])
        if names := _NAME_BEFORE_PARTICIPLE.search(clause):
            return re.findall(_NAME, names[1])
        subject = _NAME_LIST.match(clause)
        if not subject or self.vocabulary.get_phrases(
            "name", "wording", "document", "pronoun", "neutral", "negation"
        ).find_all(subject[0]):
            return []
        predicate = clause[subject.end() :]
        is_name = re.match(r"(?: is| are|,| \() ?(?:a |an |the )?(?:[\w'-]+ ){0,3}names?\b", predicate)
        is_passive = re.match(r" (?:must|may|should|is) (?:not|never) (?:to )?be (?:print|publish)", predicate)
        is_plural = subject[0].endswith("s") and " " not in subject[0]
        return re.findall(_NAME, subject[0]) if is_name or (is_passive and not is_plural) else []

    def _find_adjacent_values(self, clause: str, siblings: list[Block], index: int) -> list[str]:
        """Return the wording in the blocks that `clause` introduces, or else in the quotation just above it."""
        blocks, caption = _list_introduced(siblings, index, self.vocabulary), siblings[index]
        if caption.shape == "row":
            return []
        if not blocks and self.vocabulary.get_phrases("wording", "pronoun").find_all(clause):
            blocks = [
                *takewhile(lambda b: b.is_aside or b.shape == "code", reversed(siblings[max(0, index - 50) : index]))
            ][::-1]
        set_off = [b for b in blocks if b.is_aside or b.shape == "code"]
        # In a decision, the wording may be in a sibling field.
        fields = (b for b in siblings[max(0, index - 6) : index + 6] if caption.label and not blocks)
        values = [b.value for b in fields if authority.get_source_field_role(b.label, self.vocabulary) == "excerpt"]
        for block in (block for block in blocks if not (block.is_aside or block.shape == "code")):
            text = block.children[0].text if block.shape == "row" and block.children else block.text
            if quotation := QUOTATION.match(text):
                values.append(quotation[quotation.lastindex or 0])
            elif self._introduces_wording(clause, text) and not (caption.level and self._has_statement(text)):
                values += self._split_value(text, clause)
        if set_off:
            values += self._split_value("\n".join(block.all_text for block in set_off), clause)
        return values

    def _introduces_wording(self, caption: str, value: str) -> bool:
        """Return True if `value` is literal wording, and not a description such as "any real address"."""
        is_literal = self.vocabulary.contains("wording", caption) or caption.lower().rstrip(":").endswith(" text")
        is_literal &= len(value.split()) >= MIN_QUOTATION_WORDS
        is_literal &= not value[:1].islower() or not re.search(r"(?i)following\W*$", caption)
        is_name = _NAME_LIST.fullmatch(re.split(r" [—–-] |: ", strip_parentheticals(value))[0].rstrip("."))
        return bool(is_literal or is_name or (self.vocabulary.contains("name", caption) and " " not in value))

    def _split_value(self, value: str, caption: str) -> list[str]:
        head = re.split(r" [—–-] |: ", strip_parentheticals(value))[0].rstrip(".")
        is_name_list = _NAME_LIST.fullmatch(head) and (
            head == value.rstrip(".") or self.vocabulary.contains("name", caption)
        )
        return re.findall(_NAME, head) if is_name_list else [value]

    def _has_statement(self, text: str) -> bool:
        return bool(self.vocabulary["authority"].find_all(text) or find_prohibition(text, self.vocabulary))

    def _is_wording(self, text: str) -> bool:
        """Exclude references to sources and files, and the keywords of the records."""
        vocabulary = self.vocabulary
        is_keyword = any(vocabulary[table].match_exact(text) for table in ("authority", "routes", "verdicts", "fields"))
        is_keyword |= bool(vocabulary.get_phrases("negation", "neutral", "pronoun", "concealment").match_exact(text))
        is_reference = len(text.split()) < 8 and (
            ANY_ID.search(text) or PATH_OR_URL.search(text) or self.sources.find_mentioned(text)
        )
        return len(text) > 1 and not (is_keyword or is_reference or is_placeholder(text, vocabulary))

    @cached_property
    def _protected_texts(self) -> list[tuple[Source, str]]:
        read_text = self.sources.workspace.read_lenient_text
        files = ((s, path) for s in self.sources.members if s.is_restricted for path in s.files or [])
        return [(s, f" {' '.join(split_words(read_text(path)))} ") for s, path in files if is_text_file(path)]

    def _find_containing_source(self, wording: str) -> Source | None:
        words = f" {' '.join(split_words(wording))} "
        return next((source for source, text in self._protected_texts if words in text), None)

    def _protect_values(
        self, values: list[str], level: authority.Level | None, entry: Entry, source: Source | None
    ) -> None:
        excerpts = [value for value in values if len(split_words(value)) >= MIN_QUOTATION_WORDS]
        names = [value for value in values if value not in excerpts]
        source = source or self._find_containing_source(values[0])
        self.sources.protect_wording(names, excerpts, authority.get_strictest([level, "restricted"]), entry, source)
