"""Samples of an episode's text, and the probes by which a new protection finds every episode that it affects."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from steward.policy.fingerprints import FILE, SOURCE, FastHasher, Protection, get_title_words
from steward.policy.marking import iter_content
from steward.policy.redaction import RedactedEpisode
from steward.policy.terms import MIN_TERM_COUNT, SOURCE_SPAN, get_term
from steward.policy.wording import NGRAM_LENGTH, QUOTATION, QUOTED_NGRAM_LENGTH, Ngram, list_variants, tokenize_text

# Every shared n-gram contains a sample of this length at a multiple of the stride. Unrelated texts share few.
_SAMPLE_LENGTH = 6
_STRIDE = NGRAM_LENGTH - _SAMPLE_LENGTH + 1
# Marks an episode whose story has pictures. A protected picture needs a direct comparison with each.
_HAS_IMAGES = "#images"


@dataclass
class Probes:
    """An episode may be affected if it has one of `any_of` or a whole group of `all_of`, or if it `may_retell`."""

    any_of: set[int] = field(default_factory=set)
    all_of: set[frozenset[int]] = field(default_factory=set)
    # The terms of all the sources, numbered in order, with a gap between sources.
    terms_by_position: dict[int, int] = field(default_factory=dict)
    positions_by_term: dict[int, list[int]] = field(default_factory=dict)

    def may_retell(self, rare_terms: Collection[int], common_terms: Collection[int]) -> bool:
        """Return whether enough of an episode's terms lie in one passage of a source, two of them rare.

        The episode has `rare_terms`. It is assumed to have `common_terms`, which too many episodes have to look up.
        """
        positions = sorted(position for term in rare_terms for position in self.positions_by_term[term])
        for first, second in pairwise(positions):
            nearby = {self.terms_by_position.get(p) for p in range(second - SOURCE_SPAN + 1, first + SOURCE_SPAN)}
            shared_count = sum(term in rare_terms or term in common_terms for term in nearby)
            if second - first < SOURCE_SPAN and shared_count >= MIN_TERM_COUNT:
                return True
        return False


def sample_episode(hasher: FastHasher, episode: RedactedEpisode, texts: Sequence[str]) -> set[int]:
    """Sample the memory of `episode`, and the redacted `texts` of its story and drawings."""
    files, memory = episode.record.files, episode.memory
    notes = " \n".join([*iter_content(memory.as_json()), *(file.path for file in files)])
    tagged: list[Ngram] = [(FILE, str(file.sha256)) for file in files if file.sha256]
    tagged += [(SOURCE, *get_title_words(source.title)) for source in memory.provenance.sources if not source.protected]
    hashes, vocabulary = set(hasher.hash_ngrams(tagged)), set[str]()
    for variant in (variant for text in (notes, *texts) for variant in list_variants(text)):
        hashes.update(hasher.hash_words(words := tokenize_text(variant), _SAMPLE_LENGTH, _STRIDE))
        vocabulary.update(words)
    for quotation in {match[0] for line in notes.splitlines() for match in QUOTATION.finditer(line)}:
        hashes.update(hasher.hash_words(tokenize_text(quotation), QUOTED_NGRAM_LENGTH))
    if any(part.embeds for part in episode.record.story) or any("data:image/" in text for text in texts):
        hashes.add(hasher[_HAS_IMAGES])
    return hashes | _hash_stems(hasher, vocabulary)


def create_probes(hasher: FastHasher, protections: Iterable[Protection]) -> Probes:
    probes = Probes()
    for protection in protections:
        probes.any_of.update(hasher.hash_ngrams([next(protection.iter_tagged_ngrams())]))
        probes.any_of.update([hasher[_HAS_IMAGES]] * bool(protection.images))
        for words in protection.variants:
            probes.any_of.update(
                hasher.hash_words(words, _SAMPLE_LENGTH), hasher.hash_words(words, QUOTED_NGRAM_LENGTH)
            )
        phrases = {*protection.phrases, protection.title_words} - {()}
        probes.all_of.update(frozenset(_hash_stems(hasher, phrase)) for phrase in phrases)
        offset = next(reversed(probes.terms_by_position), 0) + SOURCE_SPAN
        for term, index, _ in protection.terms:
            probes.terms_by_position[offset + index] = hasher[term]
            probes.positions_by_term.setdefault(hasher[term], []).append(offset + index)
    return probes


def _hash_stems(hasher: FastHasher, words: Iterable[str]) -> set[int]:
    return {hasher[get_term(word) or word] for word in words}
