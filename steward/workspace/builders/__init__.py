"""The build pass: one module for each item kind, from classified entries to memory items."""
