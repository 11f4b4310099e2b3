"""Extracts a few sentences that summarize an episode, and its closing passage. Nothing is reworded."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from steward.index.items import Chapter, Excerpt, IndexedItem
from steward.model.sentences import SENTENCE_BOUNDARY
from steward.model.similarity import extract_content_words

SUMMARY_SENTENCES = 3
MAX_SENTENCE_LENGTH = 260
MAX_CLOSING_LENGTH = 450
# Only the two ends of a longer chapter are scored, which keeps the cost of a novel low.
_SAMPLE_LINES = 6
# Neither an initial nor a question that goes on, as in `"Why?" she asked`, ends a sentence here.
_SENTENCE_END = re.compile(rf"{SENTENCE_BOUNDARY}(?<!\b[A-HJ-Z]\.)\s*+(?![a-z])")
_MARKUP = re.compile(r"!\[[^\[\]]*\]\([^()]*\)|\]\([^()]*\)|<[^<>]*>|[\[*_]")


def iter_paragraphs(text: str) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the plain text of each paragraph that is not a heading."""
    line, offset = 1, 0
    for match in re.finditer(r"^[ \t]*+[^\s#][^\n]*+(?:\n[ \t]*+[^\s#][^\n]*+)*+", text, re.MULTILINE):
        line, offset = line + text.count("\n", offset, match.start()), match.start()
        yield line, match[0]


def split_sentences(paragraph: str) -> list[str]:
    plain = " ".join(_MARKUP.sub("", re.sub(r"^[ \t]*>", "", paragraph, flags=re.MULTILINE)).split())
    ends = [0, *(match.end() for match in _SENTENCE_END.finditer(plain)), len(plain)]
    sentences = (plain[start:end].strip() for start, end in pairwise(ends))
    return [sentence for sentence in sentences if any(map(str.isalpha, sentence))]


def extract_recap(items: list[IndexedItem], chapters: list[Chapter]) -> dict[str, list[Excerpt]]:
    """Return the `summary`, whose sentences share most words with `items`, and the `closing` sentences."""
    sentences: list[Excerpt] = []
    for file, text in chapters:
        paragraphs = list(iter_paragraphs(text))
        del paragraphs[_SAMPLE_LINES:-_SAMPLE_LINES]
        sentences += [
            (sentence, file, line) for line, paragraph in paragraphs for sentence in split_sentences(paragraph)
        ]
    closing: list[Excerpt] = []
    remaining_length = MAX_CLOSING_LENGTH
    while sentences and (
        not closing or (len(sentences[-1][0]) <= remaining_length and sentences[-1][1] == closing[0][1])
    ):
        sentence, source, number = sentences.pop()
        closing.insert(0, ("…" * (len(sentence) > remaining_length) + sentence[-remaining_length:], source, number))
        remaining_length -= len(sentence) + 1
    return {"summary": _select_summary(items, sentences + closing), "closing": closing}


def _select_summary(items: list[IndexedItem], sentences: list[Excerpt]) -> list[Excerpt]:
    texts = (item.text for item in items if item.kind in ("fact", "event", "character", "promise"))
    counts = Counter(word for text in texts for word in extract_content_words(text))
    weights = defaultdict(int, {word: min(count, 2) for word, count in counts.items()})
    step = 1 + len(sentences) // 200
    candidates = {
        index: extract_content_words(text)
        for index, (text, _, _) in enumerate(sentences)
        if index % step == 0 and 20 <= len(text) <= MAX_SENTENCE_LENGTH
    }
    selected = []
    for _ in range(min(SUMMARY_SENTENCES, len(candidates))):
        best = max(candidates, key=lambda index: sum(map(weights.__getitem__, candidates[index])))
        selected.append(best)
        for word in candidates.pop(best):  # The next sentence should add something.
            weights[word] = 0
    return [sentences[index] for index in sorted(selected)]
