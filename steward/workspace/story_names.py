"""How the story text uses a name, which is evidence that an entry in the notes is a character."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from functools import cache, cached_property

from steward.workspace.profiles import FileProfile
from steward.workspace.text import CJK, is_caseless
from steward.workspace.vocabulary import Vocabulary

# A phrase lookup scans the sample, so its length is bounded. Every file contributes an equal share.
_MAX_SAMPLE_LENGTH = 1_000_000
_MIN_SAMPLE_LENGTH = 10_000
_PUNCTUATION = "\"'“”‘’«»„.,;:!?()[]*_…—–-"
_PARTICLES = {"of", "the", "de", "del", "des", "du", "da", "di", "la", "le", "van", "von", "der", "al", "el", "bin"}
_WORD = re.compile(r"[^\W\d_][\w'-]*")


class Evidence(IntEnum):
    # The name consists of ordinary words, as "Key Principle" and "The nurse" do.
    COMMON = 0
    # The story is too short to tell, or neither it nor the notes use these words.
    UNKNOWN = 1
    # The story uses it as a proper name.
    ATTESTED = 2


class StoryNames:
    def __init__(self, story: Sequence[FileProfile], notes: Sequence[FileProfile], vocabulary: Vocabulary) -> None:
        self._story, self._notes, self._vocabulary = story, notes, vocabulary
        self.rate_name = cache(self._rate_name)

    @cached_property
    def _text(self) -> str:
        return _sample_text(self._story)

    @cached_property
    def _lowercase_text(self) -> str:
        return self._text.lower()

    @cached_property
    def _word_counts(self) -> Counter[str]:
        counts = Counter[str]()
        for token, count in Counter(self._text.split()).items():
            counts[token.strip(_PUNCTUATION).removesuffix("'s")] += count
        return counts

    @cached_property
    def _notes_counts(self) -> Counter[str]:
        return Counter(_sample_text(self._notes).split())

    @property
    def is_sufficient(self) -> bool:
        """Whether there is enough story text for the absence of a name to be evidence."""
        return len(self._text) >= _MIN_SAMPLE_LENGTH

    def count_phrase(self, phrase: str) -> int:
        return self._lowercase_text.count(phrase.lower())

    def _rate_name(self, name: str) -> Evidence:
        if not self.is_sufficient:
            return Evidence.UNKNOWN
        if is_caseless(name):
            return Evidence.ATTESTED if self._text.count(name) > 4 else Evidence.UNKNOWN
        article = self._vocabulary.get_phrases("article").match_prefix(name) if " " in name else None
        name = name[article.end if article else 0 :].strip()
        name = name.title() if name.isupper() and not self._word_counts[name] else name
        words = _WORD.findall(self._vocabulary.get_phrases("honorific").remove_all(name)) or _WORD.findall(name)
        words = [word for word in words[:-1] if word not in _PARTICLES] + words[-1:]
        if not words or "'s " in name or any(word.islower() for word in words):
            return Evidence.COMMON
        ratings = list(map(self._rate_word, words))
        has_given_name = ratings[0] == Evidence.ATTESTED and len(words) <= 3
        if has_given_name or min(ratings) == Evidence.ATTESTED or (words[1:] and self._text.count(name) > 1):
            return Evidence.ATTESTED
        # A surname may be an ordinary word, but then the given name is not, and there are only two words.
        is_common = ratings[0] == ratings[-1] == Evidence.COMMON or (len(words) > 2 and Evidence.COMMON in ratings)
        return Evidence.COMMON if article or is_common else Evidence.UNKNOWN

    def _rate_word(self, word: str) -> Evidence:
        lowercase_forms = {word.lower(), word.lower().removesuffix("s"), word.lower() + "s"}
        lowercase_count = sum(self._word_counts[form] + self._notes_counts[form] for form in lowercase_forms)
        if self._word_counts[word] > 2 * self._word_counts[word.lower()] + (1 if lowercase_count else 0):
            return Evidence.ATTESTED
        return Evidence.COMMON if lowercase_count else Evidence.UNKNOWN

    def is_mentioned_in(self, text: str) -> bool:
        """Return False if `text` has none of the story's proper names, as general advice on writing has none."""
        if not self.is_sufficient or is_caseless(text[:200]):
            return True
        words = {word.removesuffix("'s") for word in _WORD.findall(text) if len(word) > 2 and word[0].isupper()}
        return any(self._rate_word(word) == Evidence.ATTESTED for word in words)

    def is_speaker(self, name: str) -> bool:
        """Return whether `name` is a proper name to which the story attributes speech."""
        words = self._vocabulary.get_phrases("honorific", "article").remove_all(name).title().split()
        return not self._speakers.isdisjoint(words[:1] + words[-1:]) and self.rate_name(name) == Evidence.ATTESTED

    @cached_property
    def _speakers(self) -> set[str]:
        """The words beside a verb of speech, as in "Ada said" and "said Ada"."""
        speakers = set()
        for match in re.finditer(" (?:said|asked|dit|dijo|sagte|fragte)\\b", self._text):
            before = _WORD.findall(self._text[max(0, match.start() - 30) : match.start()].rpartition(" ")[2])
            is_inverted = not self._text[match.start() - 1].isalpha()
            speakers.update(
                _WORD.findall(self._text[match.end() : match.end() + 40])[:2] if is_inverted else before[-1:]
            )
        return speakers

    def are_coordinated(self, first: str, second: str) -> bool:
        """Return whether the story has "`first` and `second`", so that they are two people and not two names of one."""
        joiners = ("和", "与", "、", "と") if CJK.search(first) else (" and ", " et ", " y ", " und ")
        return any(f"{a}{joiner}{b}" in self._text for a, b in ((first, second), (second, first)) for joiner in joiners)


def _sample_text(profiles: Sequence[FileProfile]) -> str:
    return " ".join(profile.body[: _MAX_SAMPLE_LENGTH // len(profiles)] for profile in profiles).replace("’", "'")
