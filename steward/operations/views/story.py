"""An episode's story as blocks with line numbers, and the search for the block that an item is about."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import log
from typing import Any, NamedTuple

from steward.index.protections import load_stores
from steward.index.repository import EpisodeRepository
from steward.index.search.passages import get_language
from steward.index.search.terms import SENTENCE_END, get_analyzer
from steward.model.words import WORD
from steward.policy.matcher import ProtectedTextMatcher, cut_passages
from steward.policy.wording import get_common_words
from steward.prose.document import Content, Node, get_text, iter_nodes
from steward.prose.parser import parse_markdown
from steward.prose.text import remove_personal_paths

# Where no chapter is recorded for an item, a block must have this share of the weight of the item's terms.
MIN_COVERAGE = 0.5
_COMMON_WORD_WEIGHT = 0.4
# A term in more blocks than this only adds to the scores of those that a rarer term has found.
_MAX_RARE_COUNT = 50
# How far from the previous word of a block its next word is looked for in the source.
_LOOKAHEAD = 300
_ARTICLE = re.compile("(?i)^(?:the|an?) ")
_LEAF_TAGS = ("p", "h", "pre", "th", "td")


class Block(NamedTuple):
    file: str
    line: int
    text: str
    # A string, or a list of a tag and its children.
    tree: Any


class Chapter(NamedTuple):
    file: str
    title: str
    blocks: list[Block]


@dataclass
class Story:
    chapters: list[Chapter]
    language: str

    @cached_property
    def _blocks(self) -> list[Block]:
        return [block for chapter in self.chapters for block in chapter.blocks if block.tree[0] != "h"]

    @cached_property
    def _postings(self) -> dict[str, set[int]]:
        postings = defaultdict(set)
        for index, block in enumerate(self._blocks):
            for term in self._list_terms(block.text):
                postings[term].add(index)
        return postings

    def _list_terms(self, text: str) -> set[str]:
        """Return the stems of `text`, and each pair of adjacent ones."""
        stems = get_analyzer(self.language).analyze_text(text).replace("/", " ").split()
        pairs = [f"{first} {second}" for first, second in pairwise(stems) if first != SENTENCE_END != second]
        return {*stems, *pairs} - {SENTENCE_END}

    def find_block(self, file: str | None, line: int | None) -> Block | None:
        """Return the block that contains `line` of the story file `file`."""
        blocks = (block for chapter in self.chapters if chapter.file == file for block in reversed(chapter.blocks))
        return next((block for block in blocks if block.line <= (line or 0)), None)

    def find_name(self, name: str) -> Block | None:
        """Return the first block that has the words of `name`, without its article."""
        pattern = re.compile(rf"(?i)(?<![a-z]){re.escape(_ARTICLE.sub('', name))}(?![a-z])")
        return next((block for block in self._blocks if pattern.search(block.text)), None)

    def match_block(self, text: str, files: Sequence[str] = ()) -> Block | None:
        """Return the first of the blocks, in `files` if any are given, that share the most rare terms with `text`."""
        scores, total = defaultdict[int, float](float), 0.0
        postings_by_term = {term: self._postings.get(term, set()) for term in sorted(self._list_terms(text))}
        for term, postings in sorted(postings_by_term.items(), key=lambda entry: len(entry[1])):
            weight = log(1 + len(self._blocks) / (len(postings) or 1))
            weight *= _COMMON_WORD_WEIGHT if get_common_words().issuperset(term.split()) else 1
            total += weight * (" " not in term)
            for index in postings.intersection(scores) if scores and len(postings) > _MAX_RARE_COUNT else postings:
                if not files or self._blocks[index].file in files:
                    scores[index] += weight
        best = max(sorted(scores), key=scores.__getitem__, default=None)
        return self._blocks[best] if best is not None and (files or scores[best] >= MIN_COVERAGE * total) else None


def load_story(repository: EpisodeRepository, episode: str, protected: bool) -> Story:
    bag, catalog = repository.open_bag(episode), repository.catalog
    if protected:
        parts = zip(bag.record.story, bag.read_story(keep_line_numbers=True), strict=True)
        texts = [(part.file, part.title, text) for part, text in parts]
    else:
        texts = [(chapter.file, chapter.title, chapter.text) for chapter in repository.load_story_text(episode)]
    matcher = ProtectedTextMatcher(() if protected else load_stores(catalog))
    chapters = [
        Chapter(file, title or file, split_blocks(file, remove_personal_paths(text, bag.record.workspace), matcher))
        for file, title, text in texts
    ]
    return Story(chapters, get_language(catalog, episode))


def split_blocks(file: str, text: str, matcher: ProtectedTextMatcher) -> list[Block]:
    """Parse Markdown `text`. Rendering can join words that markup kept apart, so `matcher` scans each block again."""
    nodes = parse_markdown(text).elements
    texts = list(map(_get_block_text, nodes))
    blocks = []
    for node, line, plain, passages in zip(
        nodes, _locate_blocks(text, texts), texts, matcher.find_passages(texts), strict=True
    ):
        plain = cut_passages(plain, passages)
        blocks.append(Block(file, line, plain, ["p", plain] if passages else _convert_node(node)))
    return blocks


def _get_block_text(block: Node) -> str:
    leaves = (get_text(node) for node in iter_nodes([block]) if node.tag in _LEAF_TAGS)
    return " ".join(" ".join(leaves).split())


def _locate_blocks(source: str, texts: list[str]) -> Iterator[int]:
    """Yield the first line of each block. The parser keeps no positions, so its words are followed through `source`."""
    offset, counted, line = 0, 0, 1
    for text in texts:
        words = WORD.findall(text)
        if words and (start := source.find(words[0], offset)) >= 0:
            line, counted, offset = line + source.count("\n", counted, start), start, start
        yield line
        for word in words:
            if (start := source.find(word, offset, offset + len(word) + _LOOKAHEAD)) >= 0:
                offset = start + len(word)


def _convert_node(content: Content) -> Any:
    """Drop every attribute, so that story text can set no address and no style in the page."""
    if isinstance(content, str):
        return content
    if content.tag == "img":
        return ["img", content.attributes.get("alt", "")]
    return [content.tag, *map(_convert_node, content.children)]


def describe_block(block: Block | None) -> dict[str, Any] | None:
    return block and {"file": block.file, "line": block.line, "text": block.text}
