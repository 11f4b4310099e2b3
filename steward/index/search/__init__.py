"""Lexical search over redacted passages: analysis, indexing, retrieval and ranking."""
