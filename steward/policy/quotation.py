"""The scan of a story for protected material. An export and a delivery both run it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from steward.model.findings import Finding
from steward.model.record import COVER_TARGET, StoryPart
from steward.model.values import format_count
from steward.model.words import normalize_text, split_words
from steward.policy.matcher import Passage, ProtectedTextMatcher
from steward.policy.protection import FileReader
from steward.policy.releases import create_consent_blocker
from steward.prose.parser import has_inline_markup, render_plain_text
from steward.workspace.story import extract_story_text
lazy from steward.extraction.text import extract_text
lazy from steward.policy.wording import list_variants, tokenize_text


class StoryFiles(NamedTuple):
    """A story and access to its files, in a workspace or in a bag."""

    parts: Sequence[StoryPart]
    read_file: FileReader
    get_digest: Callable[[str], str | None]
    # The line of each embed, by story file and embedded path, where it is known.
    embed_lines: frozendict[tuple[str, str], int] = frozendict()
    # The file and line that name the cover, where they are known.
    cover_position: tuple[str | None, int | None] = (None, None)

    def read_texts(self) -> list[str]:
        """Return the text of each part, with the line numbers of its file."""
        return [extract_story_text(self.read_file(part.file), part.keep, keep_lines=True) for part in self.parts]


def scan_story(
    story: StoryFiles,
    matcher: ProtectedTextMatcher,
    protected_paths: Collection[str] = (),
    model_retellings: Mapping[str, list[Passage]] = frozendict(),
) -> list[Finding]:
    """Return a blocker for each passage or embedded file that `matcher` matches, and for each protected story file.

    `model_retellings` has the passages of each story file that a model found to retell a source.
    """
    if not (matcher.stores or protected_paths):
        return []
    findings, texts = [], {}
    for part, text in zip(story.parts, story.read_texts(), strict=True):
        if part.file in protected_paths:
            number = story.parts.index(part) + 1
            problem = f"Story file {number} in reading order is itself protected. Remove it from the manuscript"
            findings.append(create_consent_blocker("quotation", part.file, None, problem, story.get_digest(part.file)))
            continue
        texts[part.file] = text
        findings += _scan_embeds(story, part, text, matcher)
        for path in (path for path in part.embeds.values() if path.lower().endswith(".svg")):
            markup = story.read_file(path)
            texts[path] = markup.decode(errors="replace")
            if not any(matcher.find_passages([texts[path]])):
                texts[path] = extract_text(path, markup) or ""
    quotations = matcher.find_passages(list(texts.values()))
    passages_by_file = dict(zip(texts, quotations, strict=True))
    retellings = matcher.find_retellings(list(texts.values()))
    for (file, text), quoted, retold in zip(texts.items(), quotations, retellings, strict=True):
        findings += _report_passages("quotation", file, text, quoted)
        paragraphs = _list_retold_paragraphs(text, sorted([*retold, *model_retellings.get(file, [])]), quoted)
        findings += _report_passages("possible-paraphrase", file, text, paragraphs)
    for part in story.parts if matcher.stores else ():
        if part.file in texts:
            text, delivered_text = texts[part.file], extract_story_text(story.read_file(part.file), part.keep)
            findings += _scan_rendered_text(part.file, text, delivered_text, passages_by_file[part.file], matcher)
    return findings


def _scan_rendered_text(
    file: str, text: str, delivered_text: str, reported: list[Passage], matcher: ProtectedTextMatcher
) -> Iterator[Finding]:
    """Yield a blocker for each passage that forms only when markup and cuts are removed, as a reader gets the text.

    `text` has the file's line numbers. Each word of the `reported` passages accounts for one rendered word.
    """
    if delivered_text.split() == text.split() and not has_inline_markup(text):
        return
    rendered = render_plain_text(delivered_text)
    if set(map(tokenize_text, list_variants(rendered))) <= set(map(tokenize_text, list_variants(text))):
        return
    unmatched_words = Counter(word for start, end, _ in reported for word in split_words(text[start:end]))
    reassembled = []
    for passage in matcher.find_passages([rendered])[0]:
        if (words := Counter(split_words(rendered[passage.start : passage.end]))) <= unmatched_words:
            unmatched_words -= words
        else:
            reassembled.append(passage)
    # Rendered text has no line numbers, so the finding points at the line that has most of the passage's words.
    lines = _list_unreported_words(text, reported) if reassembled else []
    for finding, (start, end, _) in zip(
        _report_passages("quotation", file, rendered, reassembled, "rendered"), reassembled, strict=True
    ):
        passage_words = set(split_words(rendered[start:end]))
        yield replace(finding, line=1 + max(range(len(lines)), key=lambda index: len(lines[index] & passage_words)))


def _list_unreported_words(text: str, reported: list[Passage]) -> list[set[str]]:
    """Return the words of each line that are outside the `reported` passages."""
    parts, offset = [], 0
    for start, end, _ in reported:
        parts += [text[offset:start], "\n" * text.count("\n", start, end)]
        offset = end
    return [set(split_words(line)) for line in "".join([*parts, text[offset:]]).split("\n")]


def _scan_embeds(story: StoryFiles, part: StoryPart, text: str, matcher: ProtectedTextMatcher) -> Iterator[Finding]:
    problem = "a file of a source that is protected or has no stated authority. Remove it"
    for target, path in part.embeds.items():
        digest = story.get_digest(path)
        if matcher.find_protected_digests([digest]) or matcher.contains_protected_image(partial(story.read_file, path)):
            subject = "The cover is" if target == COVER_TARGET else "This embeds"
            line = story.embed_lines.get((part.file, path))
            finding = create_consent_blocker("quotation", part.file, line, f"{subject} {problem}", digest)
            # The id does not depend on the cover's position, which a scan of the bag does not know.
            file, line = story.cover_position if target == COVER_TARGET else (part.file, line)
            yield replace(finding, file=file, line=line)
    if (offset := text.find("data:image/")) >= 0 and matcher.contains_protected_image(text.encode):
        line = text.count("\n", 0, offset) + 1
        yield create_consent_blocker(
            "quotation", part.file, line, f"This embeds {problem}", story.get_digest(part.file)
        )


def _list_retold_paragraphs(text: str, retellings: list[Passage], quotations: list[Passage]) -> list[Passage]:
    """Widen each retelling to whole lines, except one that overlaps a quotation, which is already reported."""
    lines: dict[int, Passage] = {}
    for start, end, label in retellings:
        if not any(start < quotation.end and quotation.start < end for quotation in quotations):
            first, last = text.rfind("\n", 0, start) + 1, text.find("\n", end)
            lines[first] = Passage(first, last if last >= 0 else len(text), label)
    return list(lines.values())


def _report_passages(code: str, file: str, text: str, passages: list[Passage], *id_parts: str) -> Iterator[Finding]:
    """Yield a blocker for each passage. Its id depends on the passage's words, so a release lapses if they change."""
    counts: Counter[str] = Counter()
    line, offset = 1, 0
    for start, end, label in passages:
        line, offset = line + text.count("\n", offset, start), start
        counts[wording := normalize_text(text[start:end])] += 1
        problem = (
            f"This quotes {format_count(len(split_words(wording)), 'word')} of {label}. Reword the passage"
            if code == "quotation"
            else f"This shares its meaning or several rare terms with a passage of {label}. Remove the retelling"
        )
        yield create_consent_blocker(code, file, line, problem, (wording, counts[wording], *id_parts))
