"""Parses YAML into the blocks that the same nested lists give in Markdown."""

lazy import yaml

from steward.workspace.blocks import MAX_NESTING, Block, create_block, create_labelled_block


def parse_yaml(text: str, first_line: int) -> list[Block]:
    """Parse `text` as an event stream, so that no object is constructed and no alias is expanded."""
    root = Block("document", 1)
    # Each open collection: its block, whether it is a mapping, and the key that has no value yet.
    stack: list[tuple[Block, bool, list[tuple[int, str]]]] = []
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                stack.pop()
            if not isinstance(event, yaml.NodeEvent):
                continue
            line = first_line + (event.start_mark.line if event.start_mark else 0)
            block, value = root, getattr(event, "value", "")
            if stack:
                parent, is_mapping, key = stack[-1]
                if is_mapping and not key and isinstance(event, yaml.ScalarEvent):
                    key.append((line, value.replace("_", " ")))
                    continue
                block = create_labelled_block("item", *key.pop(), value) if key else create_block("item", line, value)
                parent.children.append(block)
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append((block, isinstance(event, yaml.MappingStartEvent), []))
                if len(stack) > MAX_NESTING:
                    raise yaml.YAMLError
    except yaml.YAMLError:  # `title: A: B` is common, and another line may still state a protection.
        lines = enumerate(text.splitlines(), first_line)
        return [create_block("item", number, line.lstrip(" -")) for number, line in lines if line.strip()]
    return root.children
