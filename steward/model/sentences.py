"""Sentence boundaries in prose, with offsets."""

import re

# Sentence-final punctuation with its closing quotes, except after an abbreviated title.
TERMINATOR = r"[.!?…؟।。！？](?<!\bMr\.)(?<!\bMrs\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bSt\.)[\"'”’»)\]」』*_]*+"
# A terminator ends a sentence before whitespace, or anywhere in a script without spaces.
SENTENCE_BOUNDARY = rf"{TERMINATOR}(?:(?=\s)|(?<=[。！？」』]))"
# Text without punctuation, such as a transcript, is cut at the first whitespace after 400 characters.
SENTENCE = re.compile(rf"\S(?:.{{0,400}}?(?:{SENTENCE_BOUNDARY}|(?=\n[ \t]*+\n)|\Z)|.{{400}}\S{{0,40}})", re.DOTALL)


def list_sentences(text: str) -> list[str]:
    """Return the sentences of `text`, each on one line."""
    return [" ".join(sentence.split()) for sentence in SENTENCE.findall(text)]
