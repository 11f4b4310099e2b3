"""The syntax tree of story text, from which every format is rendered.

A container (`root`, `blockquote`, `li`, `note`) has only block children: `p`, `h`, `hr`, `pre`, `blockquote`, `ul`,
`ol` and `table`. Other tags are named as in HTML, except `noteref`. In a string, a line feed is a soft line break.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

CONTAINER_TAGS = frozenset({"root", "blockquote", "li", "note"})

type Content = Node | str


@dataclass(slots=True, eq=False)
class Node:
    tag: str
    children: list[Content] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def plain_text(self) -> str | None:
        """The text of a paragraph that has no markup and no attributes. Most have none, so callers check this first."""
        is_plain = self.tag == "p" and len(self.children) == 1 and not self.attributes
        return text if is_plain and isinstance(text := self.children[0], str) else None

    @property
    def elements(self) -> list[Node]:
        return [child for child in self.children if isinstance(child, Node)]


def iter_nodes(contents: Iterable[Content]) -> Iterator[Node]:
    """Yield each node in `contents` and its descendants, in document order."""
    for content in contents:
        if isinstance(content, Node):
            yield content
            if len(content.children) != 1 or not isinstance(content.children[0], str):
                yield from iter_nodes(content.children)


def get_text(content: Content) -> str:
    """Return the text of an inline node or a leaf block, without ruby annotations and notes."""
    if isinstance(content, str):
        return content
    if content.tag in ("rt", "note"):
        return ""
    return "\n" if content.tag == "br" else "".join(map(get_text, content.children))


def get_single_line_text(node: Node) -> str:
    return " ".join(get_text(node).split())
