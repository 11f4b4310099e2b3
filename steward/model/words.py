"""What counts as a word, for the quotation scan, for search and for comparing wording."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

# Scripts written without spaces, where each character counts as a word:
# Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9d\U00020000-\U0003ffff"
)
VOICING_MARKS = "\u3099\u309a\uff9e\uff9f"
# Accents and vowel signs, which `\w` leaves out.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u1dc0-\u1dff"
# Apostrophes, invisible characters and emphasis marks do not end a word.
_JOINERS = "'’ʼ\u00ad\u200b-\u200d\u2060\ufeff*~`"
_LETTERS = f"(?:[^\\W_{UNSPACED}]++|[{_MARKS}]++)++"
WORD = re.compile(f"{_LETTERS}(?:[{_JOINERS}]++{_LETTERS})*+|(?=\\w)[{UNSPACED}][{VOICING_MARKS}]?")
_IGNORED = re.compile(f"[{_JOINERS}\u0300-\u036f]")
PUNCTUATION = ".,;:!?\"'“”‘’()*_—…"
_MAX_CACHED_CHUNKS, _MAX_CACHED_LENGTH = 1 << 17, 64


@lru_cache(maxsize=1 << 16)
def normalize_word(word: str) -> str:
    """A word without case, accents or apostrophes."""
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", word).casefold())
    return unicodedata.normalize("NFC", bare.replace("œ", "oe").replace("æ", "ae"))


class _ChunkWords(dict[str, tuple[str, ...]]):
    """The words of each whitespace-delimited chunk. No word spans white space, and most chunks of a text repeat."""

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        word = chunk.strip(PUNCTUATION)
        is_plain = word.isascii() and word.isalnum()
        words = (word.lower(),) if is_plain else tuple(map(normalize_word, WORD.findall(chunk)))
        if len(self) >= _MAX_CACHED_CHUNKS:
            self.clear()
        if len(chunk) <= _MAX_CACHED_LENGTH:
            self[chunk] = words
        return words


_split_chunk = _ChunkWords().__getitem__


def split_words(text: str) -> list[str]:
    return list(chain.from_iterable(map(_split_chunk, text.split())))


def normalize_text(text: str) -> str:
    """Equal for two texts that differ only in case, accents, punctuation and layout."""
    return " ".join(split_words(text))


def parse_language(tag: str | None) -> str:
    """Return the primary subtag of a language tag. A workspace that states none is analyzed as English."""
    match = re.match(r"(?!und)[a-z]{2,3}\b", (tag or "").lower().replace("_", "-"))
    return {"nb": "no", "nn": "no"}.get(match[0], match[0]) if match else "en"
