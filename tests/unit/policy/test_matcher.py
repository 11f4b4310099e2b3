import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.model.words import split_words
from steward.policy.fingerprints import MemoryStore, Protection, parse_fingerprints, serialize_fingerprints
from steward.policy.matcher import ProtectedTextMatcher
from steward.policy.wording import NGRAM_LENGTH, iter_ngrams, tokenize_text

LINES = ["Cold star, lean down", "over the nets we mended", "and count the oars home", "before the salt wakes"]
SONG = " ".join(LINES)
GLOSSES = ["Étoile froide, penche-toi", "sur nos filets", "et compte les rames", "avant le sel"]


def create_matcher(*texts, **fields):
    return ProtectedTextMatcher([MemoryStore([Protection("key", "S1", texts, **fields)])])


def find_matches(matcher, text, mode="story"):
    return [text[start:end] for start, end, _ in matcher.find_passages([text], mode)[0]]


@given(st.text(st.sampled_from("ab é'*-\n\u00ad\u200b月\u3000.")))
def test_tokenization_equals_split_words(text):
    assert list(tokenize_text(text)) == split_words(text)


@given(*[st.lists(st.sampled_from(["ash", "oak"]), min_size=NGRAM_LENGTH, max_size=24)] * 2)
def test_a_text_matches_if_and_only_if_it_shares_an_ngram(source, story):
    expected = not set(iter_ngrams(source, NGRAM_LENGTH)).isdisjoint(iter_ngrams(story, NGRAM_LENGTH))
    assert bool(find_matches(create_matcher(" ".join(source)), " ".join(story))) == expected


@pytest.mark.parametrize(
    "template",
    [
        "[00:0{number}] Oda: {line}",
        "**ODA** (0:0{number}): {line}",
        "{number}. {line}",
        "3:{number} {line}",
        "{line} ({number})",
        "| {line} | {gloss} |",
        "{gloss}\t{line}",
        "{line}      {gloss}",
        "{line}\n{gloss}",
        "{line}\n*{gloss}*\n",
        "EN: {line}\nFR: {gloss}",
        "A: {line} [laughs]\nQ: Mm.",
    ],
)
def test_annotations_in_the_source_do_not_hide_a_quotation(template):
    rows = (template.format(number=n, line=line, gloss=GLOSSES[n]) for n, line in enumerate(LINES))
    assert find_matches(create_matcher("\n".join(rows)), f"She sang. {SONG}.") == [SONG]


def test_hyphenation_in_the_source_does_not_hide_a_quotation():
    source = SONG.replace("over", "ov-\ner").replace("mended", "men-\nded").replace("before", "be-\nfore")
    assert find_matches(create_matcher(source), SONG) == [SONG]


@pytest.mark.parametrize(
    "source", ["Ossu vael tir anu.", "# Prayer\n\nOssu vael tir anu.", f"{SONG}\n\nOssu vael tir anu\n"]
)
def test_a_short_source_matches_whole(source):
    matcher = create_matcher(source)
    assert find_matches(matcher, "He said *ossu vael, tir anu* twice.") == ["ossu vael, tir anu"]
    assert not find_matches(matcher, "He said ossu vael twice.")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Ombrevane", "Ombrevane's well, and the Ombrevanean hills", ["Ombrevane's"]),
        ("Ombrevane", "le puits d'Ombrevane", ["d'Ombrevane"]),
        ("Hope", "They hope that Hope comes", ["Hope"]),
    ],
)
def test_a_protected_name_matches_as_a_word(name, text, expected):
    assert find_matches(create_matcher(names=(name,)), text) == expected


@pytest.mark.parametrize(
    "source",
    [
        "Keep our small boats whole.\nSaid at the launch each spring.",
        "# Prayer\n\nRecorded in May.\n\nKeep our small boats whole.",
        f"{SONG} " * 20 + "\n\n> Keep our small boats whole.",
    ],
)
def test_a_short_prayer_of_common_words_matches_beside_its_context(source):
    assert find_matches(create_matcher(source), "“Keep our small boats whole,” she said.")


def test_a_short_turn_of_an_interview_is_not_a_phrase():
    assert not find_matches(
        create_matcher("Q: What did you do then?\n\nOna: I went back to bed."), "I went back to bed."
    )


def test_a_short_quotation_matches_only_in_notes():
    matcher, text = create_matcher(SONG), 'She hums "count the oars home".'
    assert (find_matches(matcher, text), find_matches(matcher, text, "notes")) == ([], ["count the oars home"])


@pytest.mark.parametrize(("title", "expected"), [("The oar song", ["oar song"]), ("Chapter 2 notes", []), ("Song", [])])
def test_a_distinctive_title_matches_in_notes(title, expected):
    assert find_matches(create_matcher(title=title), "See an oar song in chapter 2 notes.", "notes") == expected


def test_a_protected_path_matches_by_its_base_name_unless_an_open_file_has_it():
    paths = ["research/oars.md", "research/notes.md"]
    matcher = ProtectedTextMatcher().with_paths(paths, [*paths, "notes.md"])
    assert matcher.redact_text("oars.md, notes.md, research/notes.md") == "[withheld], notes.md, [withheld]"


def test_redaction_keeps_line_numbers():
    assert create_matcher(SONG).redact_text("A.\n" + "\n".join(LINES) + "\nB.").splitlines()[-2:] == ["", "B."]


def test_serialized_fingerprints_match_without_the_wording():
    data = serialize_fingerprints([Protection("digest", "S1", (SONG,), ("Ombrevane",))])
    matcher = ProtectedTextMatcher([parse_fingerprints(data, "S1")])
    assert find_matches(matcher, f"Ombrevane sang this: {SONG}") == ["Ombrevane", SONG]
    assert matcher.find_protected_digests(["digest", "other"]) == {"digest"}
    assert "oars" not in str(data)


@pytest.mark.parametrize(
    ("source", "story", "is_retelling"),
    [
        (
            "Grandfather Ilyas buried the ledger under the walnut at Karsova the night the militia came.",
            "On the night of the militia, the ledger went beneath the Karsova walnut, put there by Ilyas.",
            True,
        ),
        (
            "The initiate is painted with ochre and goose fat, and lies under the cedar canoe until the drummer calls.",
            "They daubed the initiate in goose fat and ochre. Beneath a canoe of cedar he waited for the drummer.",
            True,
        ),
        (
            "Grandfather Ilyas buried the ledger under the walnut at Karsova the night the militia came.",
            "Ilyas sold pears at Karsova every autumn, and grumbled about the militia.",
            False,
        ),
        (
            "Ona: My brother Tomas and my aunt Sefa lived with us at Dulmere, near Port Alick.",
            "Tomas drove Sefa from Dulmere to Port Alick. Ona did the crossword.",
            False,
        ),
    ],
)
def test_a_retelling_shares_several_rare_terms(source, story, is_retelling):
    assert any(create_matcher(source).find_retellings([story])) == is_retelling
