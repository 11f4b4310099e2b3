"""What all five formats have in common: the manuscript's words, and no others."""

import re

import pypdfium2
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from steward import Archive
from steward.model.errors import Blocked
from tests.bundles import FORMATS, create_story, read_story_text
from tests.support import SECRET, create_protected_source, create_workspace

# Each case has the text as typed, and the text that a reader sees.
TYPED_PROSE = {
    "change marks": (
        "A {~~grey~>brown~~} and {++very ++}old{-- sad--} mule.{>>Slow?<<}",
        "A brown and very old mule.\n",
    ),
    "alias": ("She told [[Oda Venn|her aunt]] all.", "She told her aunt all.\n"),
    "block id": ("Oda took the road. ^a1b2c3", "Oda took the road.\n"),
    "speech": ("- Tu viens ? dit Oda.\n- Pas ce soir.", "- Tu viens ? dit Oda.\n- Pas ce soir.\n"),
    "stanza": ("> Salt on the road,\n> Salt on the sea.", "Salt on the road,\nSalt on the sea.\n"),
    "tags": ("<i>Up</i> we<br><em>go</em> now", "Up we\ngo now\n"),
    "CJK emphasis": ("彼女は**「塩の道」**を歩いた。", "彼女は「塩の道」を歩いた。\n"),
    "indent": ("\tShe *ran* home.\n\tHe stayed.", "She ran home.\nHe stayed.\n"),
    "year": ("1987. That was the year.", "1987. That was the year.\n"),
    "highlight": ("It was ==bright== then.", "It was bright then.\n"),
    "inline note": ("Brine.^[Sea water.]", "Sea water."),
    "Typst source": (
        "#panic() $x$ @ref <label> #include /* a */ // b",
        "#panic() $x$ @ref <label> #include /* a */ // b\n",
    ),
    "script": ("<script>alert(1)</script>", "<script>alert(1)</script>\n"),
}


def deliver_formats(directory, chapters, files=None):
    archive = Archive(directory / "home")
    archive.export(create_story(directory / "tale", chapters, files=files))
    archive.deliver("tale", directory / "book", formats=FORMATS)
    return {name: read_story_text(directory / f"book/story.{name}") for name in FORMATS}


@pytest.fixture(scope="module")
def typed_prose_texts(tmp_path_factory):
    chapter = "\n\nNext.\n\n".join(typed for typed, _ in TYPED_PROSE.values())
    return deliver_formats(tmp_path_factory.mktemp("typed"), [f"# One\n\n{chapter}\n\n#\n\nShe left.\n---\nThe end."])


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("case", TYPED_PROSE)
def test_prose_is_rendered_as_its_writer_meant_it(case, format_name, typed_prose_texts):
    assert TYPED_PROSE[case][1] in typed_prose_texts[format_name]


@pytest.mark.parametrize("format_name", FORMATS)
def test_no_markup_reaches_the_reader(format_name, typed_prose_texts):
    assert not re.search(r"[{}^•=]|\*\*|\[\[|---|Slow|Venn", typed_prose_texts[format_name])


WORDS = st.lists(st.text("abdeknorsuéñж", min_size=1, max_size=7), min_size=1, max_size=6).map(" ".join)
INLINE_FORMS = [
    *("{}", "{},", "{}.", '"{}!"', "*{}*", "**{}**", "_{}_", "~~{}~~", "`{}`", "=={}==", "<i>{}</i>", "{}<br>"),
    *("[{}](https://example.org)", "[{}](notes/zzz.md)", "[[zzz|{}]]", "[{}]", "({}) & * _ \\ < #", "{}^[qq]"),
    *("{{++{}++}}", "{}{{--zzz--}}", "{{~~zzz~>{}~~}}", "{}{{>>zzz<<}}", "{} <!-- zzz -->"),
]
BLOCK_FORMS = [
    *("{0} {1}", "{0}\n{1}", "> {0}\n> {1}", "- {0}.\n- {1}?", "* {0}\n* {1}", "\t{0}\n\t{1}", "## {0}\n\n{1}"),
    *("{0}.\n---\n{1}", "{0}\n\n#\n\n{1}", "{0} {1} ^zzz9", "<center>{0}</center>\n\n{1}", "1987. {0} {1}"),
]
PHRASES = st.tuples(st.sampled_from(INLINE_FORMS), WORDS)
BLOCKS = st.lists(st.tuples(st.sampled_from(BLOCK_FORMS), PHRASES, PHRASES), min_size=4, max_size=14)


@settings(max_examples=20, phases=[Phase.generate])
@given(BLOCKS)
def test_each_format_has_exactly_the_words_of_the_manuscript(tmp_path_factory, blocks):
    """The story begins at the last "Start". Every note is "qq", and all hidden markup has "zzz"."""
    typed = [form.format(*(inline.format(words) for inline, words in phrases)) for form, *phrases in blocks]
    expected = ["Start", *(word for _, *phrases in blocks for _, words in phrases for word in words.split()), "End"]
    chapter = "\n\nThen.\n\n".join(typed)
    for name, text in deliver_formats(tmp_path_factory.mktemp("words"), [f"# Start\n\n{chapter}\n\nEnd.\n"]).items():
        words = re.findall(r"[^\W\d_]+", re.sub(r"qq|Then", " ", text))
        assert words[len(words) - 1 - words[::-1].index("Start") :] == expected, name


def interleave_secret(form):
    """Return `SECRET` with markup at every third word, so that its source has no run of protected words."""
    return " ".join(form(word) if index % 3 == 2 else word for index, word in enumerate(SECRET.split()))


REASSEMBLED_SECRETS = {
    "deletion": interleave_secret(lambda word: f"{{--not--}}{word}"),
    "substitution": interleave_secret(lambda word: f"{{~~other~>{word}~~}}"),
    "insertion": interleave_secret(lambda word: f"{word[0]}{{++{word[1:]}++}}"),
    "editor's comment": interleave_secret(lambda word: f"{word}{{>>check this<<}}"),
    "comment": interleave_secret(lambda word: f"{word[0]}<!-- x -->{word[1:]}"),
    "alias": interleave_secret(lambda word: f"[[{'Some Note ' * 30}|{word}]]"),
    "tag": interleave_secret(lambda word: f"{word[0]}<mark>{word[1:]}</mark>"),
    "highlight": interleave_secret(lambda word: f"{word[0]}=={word[1:]}=="),
    "inline note": interleave_secret(lambda word: f"{word}^[a note]"),
    "block id": interleave_secret(lambda word: f"{word} ^abc123\n"),
    "image": interleave_secret(lambda word: f"{word} ![a picture](missing.png)"),
    "reference link": interleave_secret(lambda word: f"[{word}][notes]") + "\n\n[notes]: notes.md",
    "ruby": interleave_secret(lambda word: f"<ruby>{word}<rt>gloss</rt></ruby>"),
    "ruby text": "".join(f"<ruby>x<rt>{word}</rt></ruby>" for word in SECRET.split()),
    "character reference": interleave_secret(lambda word: f"&#{ord(word[0]):07};{word[1:]}"),
    "footnote": "See.[^a]\n\n[^a]: " + interleave_secret(lambda word: f"[{word}][n]") + "\n\n[n]: notes.md",
}


@pytest.mark.parametrize("case", REASSEMBLED_SECRETS)
def test_wording_that_rendering_reassembles_blocks_the_export(case, tmp_path, archive):
    workspace = create_story(
        tmp_path / "tale", [f"# One\n\n{REASSEMBLED_SECRETS[case]}\n"], files=create_protected_source()
    )
    blockers = [finding for finding in archive.check(workspace).findings if finding.severity == "blocker"]
    assert ("quotation", "chapters/chapter-1.md") in [(finding.code, finding.file) for finding in blockers]


@pytest.mark.parametrize("format_name", FORMATS)
def test_reassembled_wording_that_is_protected_later_blocks_each_format(format_name, tmp_path, archive):
    cases = ("deletion", "comment", "alias", "tag")
    for case in cases:
        workspace = create_story(tmp_path / case, [f"# One\n\n{REASSEMBLED_SECRETS[case]}\n"], "- World: weir\n")
        archive.export(workspace)
        archive.deliver(case, tmp_path / f"{case}.{format_name}")
        assert SECRET in " ".join(read_story_text(tmp_path / f"{case}.{format_name}").split())
    archive.export(create_workspace(tmp_path / "rite", create_protected_source()), world="weir")
    for case in cases:
        with pytest.raises(Blocked):
            archive.deliver(case, tmp_path / f"later.{format_name}")
    with pytest.raises(Blocked):
        archive.deliver(world="weir", to=tmp_path / f"later.{format_name}")
    assert not (tmp_path / f"later.{format_name}").exists()


def test_release_of_one_passage_does_not_cover_a_reassembled_copy(tmp_path, archive):
    workspace = create_story(tmp_path / "tale", [f"One. {SECRET}.\n"], files=create_protected_source())
    releases = [finding.id for finding in archive.check(workspace).findings if finding.severity == "blocker"]
    create_story(workspace, [f"One. {SECRET}.\n\nThe rain went on for days.\n\n{REASSEMBLED_SECRETS['tag']}\n"])
    blockers = [finding for finding in archive.check(workspace).findings if finding.severity == "blocker"]
    assert [finding.line for finding in blockers if finding.id not in releases and finding.code == "quotation"] == [8]


def test_released_heading_appears_once_in_each_format(tmp_path, archive):
    """The contents, the running heads and the bookmarks have "[withheld]"."""
    chapters = [f"# {SECRET}\n\n" + "It rained.\n\n" * 90, "# Two\n\nTwo.\n"]
    workspace = create_story(tmp_path / "tale", chapters, files=create_protected_source())
    releases = [finding.id for finding in archive.check(workspace).findings if finding.severity == "blocker"]
    archive.export(workspace, release=releases, by="Ann")
    archive.deliver("tale", tmp_path / "book", formats=FORMATS)
    for name in FORMATS:
        assert read_story_text(tmp_path / f"book/story.{name}").count("heron") == 1
    document = pypdfium2.PdfDocument(tmp_path / "book/story.pdf")
    assert sum(page.get_textpage().get_text_bounded().lower().count("heron") for page in document) == 1
    assert [bookmark.get_title() for bookmark in document.get_toc()] == ["[withheld]", "Two"]
