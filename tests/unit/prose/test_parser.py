"""Manuscript conventions, and the syntax tree that each one gives."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.prose.document import get_text, iter_nodes
from steward.prose.parser import MAX_NESTING_DEPTH, parse_markdown

PROSE = (
    "The village had thirty-three doors, every one of them hung on rope, and when the wind came down the valley "
    "they all knocked. Sefa Orrun had forgotten that. Seven years on the coast had accustomed her to doors that "
    "stayed where they were put. She stood at the foot of the Stair with a sack of iron hinges on her shoulder."
)
LONG_SENTENCE = "She stood at the foot of the Stair with a sack of iron hinges on her shoulder."


def describe_node(node):
    if isinstance(node, str):
        return node
    name = node.attributes.get("align") or node.tag
    return f"{name}({''.join(map(describe_node, node.children))})" if node.children else f"<{name}>"


def describe_markdown(text):
    return " ".join(map(describe_node, parse_markdown(text).children))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A {~~grey~>brown~~} and {++very ++}old{-- and tired--} mule.{>>Slow?<<}", "p(A brown and very old mule.)"),
        ("{==Kept==}{>>a *note*\n\nof two paragraphs<<} here.", "p(Kept here.)"),
        ("One.{--\n\n--} Two.{++\n\n++}Three.", "p(One. Two.) p(Three.)"),
        ("Type `{--a--} ==b== ^[c]` é {--x--}here.", "p(Type code({--a--} ==b== ^[c]) é here.)"),
        ("```\n{++a++} ^b1\n```", "pre({++a++} ^b1\n)"),
        ("She told [[Oda Venn|her aunt]] of [[places/Salt Road#North]].", "p(She told her aunt of Salt Road.)"),
        (
            "The road. ^a1b2c3\n\n> Quoted.\n\n^quote-1\n\nIt is x ^2",
            "p(The road.) blockquote(p(Quoted.)) p(It is x ^2)",
        ),
        ("It was ==very *bright*== and a == b == c.", "p(It was mark(very em(bright)) and a == b == c.)"),
        ("Salt.^[From *the* [sea].] More.", "p(Salt.<noteref>note(p(From em(the) [sea].)) More.)"),
        ("彼女は**「塩の道」**を、*『海』*と**塩**。", "p(彼女はstrong(「塩の道」)を、em(『海』)とstrong(塩)。)"),
        ('그는 **"안녕"**이라고 했다.', 'p(그는 strong("안녕")이라고 했다.)'),
        ("# One {#a .unnumbered}\n\n::: {.letter}\n[Dear]{.sc} Oda\n:::\n\n\\newpage", "h(One) p(Dear Oda)"),
        (
            "**Note:**the **Sunday **train, **a**, and **b**",
            "p(strong(Note:)the strong(Sunday) train, strong(a), and strong(b))",
        ),
        ("**注意：**这是盐。", "p(strong(注意：)这是盐。)"),
    ],
)
def test_editing_marks_and_inline_conventions(text, expected):
    assert describe_markdown(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<i>Go</i>, <EM>now</EM>, <b onclick='x()'>run</b>.", "p(em(Go), em(now), strong(run).)"),
        ("One<br>\ntwo<BR/>three", "verse(One<br>two<br>three)"),
        ("<ruby>漢<rp>(</rp><rt>かん</rt><rp>)</rp></ruby>字", "p(ruby(漢rt(かん))字)"),
        ("<i>\nAlone on *its* line.\n</i>", "p(em(Alone on em(its) line.))"),
        ('<div align="center">\n\nThe end\n\n</div>\n\nAfter.', "center(The end) p(After.)"),
        ("<h2>Title</h2><p>One.</p><hr><p>Two.</p>", "h(Title) p(One.) <hr> p(Two.)"),
        ("<script>alert(1)</script>", "p(<script>alert(1)</script>)"),
        ("<I am here>, said the <map> in her head.", "p(<I am here>, said the <map> in her head.)"),
        ('<iframe src="/srv/a.html"></iframe>', "p(<iframe></iframe>)"),
        ('<a href="javascript:x()">Press</a>', "p(Press)"),
    ],
)
def test_formatting_tags_become_nodes_and_other_tags_stay_text(text, expected):
    assert describe_markdown(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- Tu viens ? demanda Oda.\n- Pas ce soir.", "p(- Tu viens ? demanda Oda.) p(- Pas ce soir.)"),
        ("Elle dit :\n- Viens.\nElle partit.", "p(Elle dit :) p(- Viens.) p(Elle partit.)"),
        ("- Vienes\n- ¿Por qué?", "p(- Vienes) p(- ¿Por qué?)"),
        ("- Viens.\n\n\tElle partit.", "p(- Viens.) p(Elle partit.)"),
        ("-\u00a0Oui.\n-\u00a0Non.", "p(-\u00a0Oui.) p(-\u00a0Non.)"),
        ("— Sim.\n— Não.", "p(— Sim.) p(— Não.)"),
        ('"Yes."\n"No."', 'p("Yes.") p("No.")'),
        ("Read the law:\n\n- Row.\n- Bail.\n- Sing.", "p(Read the law:) ul(li(p(Row.))li(p(Bail.))li(p(Sing.)))"),
        ("- rope\n- salt", "ul(li(p(rope))li(p(salt)))"),
        ("1987. That was the year.", "p(1987. That was the year.)"),
        ("3. That was all she had.", "p(3. That was all she had.)"),
        ("1987. Flood.\n\n1988. Drought.", "p(1987. Flood.) p(1988. Drought.)"),
        ("1. Rope.\n2. Salt.", "ol(li(p(Rope.))li(p(Salt.)))"),
        ("\tShe *ran*.\n\tHe stayed.\n\n    Then rain.", "p(She em(ran).) p(He stayed.) p(Then rain.)"),
        ("\u3000彼女は走った。\n\u3000彼は残った。", "p(彼女は走った。) p(彼は残った。)"),
        ("    x = open(door);", "pre(x = open(door);)"),
        ("She left.\n---\nMorning came.", "p(She left.) <hr> p(Morning came.)"),
        ("Text.\n\nand then nothing\n---", "p(Text.) p(and then nothing) <hr>"),
        ("The Second Day\n---\nMorning.\n\nWhy?\n----", "h(The Second Day) p(Morning.) h(Why?)"),
    ],
)
def test_prose_is_not_mistaken_for_a_list_code_or_a_heading(text, expected):
    assert describe_markdown(text) == expected


@pytest.mark.parametrize("ornament", ["#", "###", "# # #", "*", "***", "~~~", "⁂", "\t* * *", "<center>◆</center>"])
def test_ornament_is_a_scene_break(ornament):
    assert describe_markdown(f"One.\n\n{ornament}\n\nTwo.") == "p(One.) <hr> p(Two.)"


@pytest.mark.parametrize(
    "lines",
    [
        ["Salt on the road,", "Salt on the sea,", "None for the miller,", "And none for me."],
        ["an old door", "knocks in the wind", "nobody home"],
        ["The tide comes in to count the doors we hung,", "and leaves before the tally can be sung."],
        ["Down from the loft came the doorwright, bearing his planks and his cordage,"] * 3,
        ["雨の戸を", "たたく風あり", "塩の道"],
    ],
)
@pytest.mark.parametrize("prefix", ["", "> ", "    "])
def test_stanza_keeps_its_lines(lines, prefix):
    wrapped_prose = textwrap.fill(PROSE, 100)
    stanza = "\n".join(prefix + line for line in lines)
    assert f"verse({'<br>'.join(lines)})" in describe_markdown(f"{wrapped_prose}\n\n{stanza}")


def test_emphasis_around_a_stanza_is_closed_on_each_line():
    assert (
        describe_markdown("*Salt on the road,\nSalt on the sea*")
        == "verse(em(Salt on the road,)<br>em(Salt on the sea))"
    )


@given(st.integers(36, 120), st.integers(0, 30), st.sampled_from(["", "> ", "    "]))
def test_hard_wrapped_paragraph_is_not_verse(width, skipped_word_count, prefix):
    words = PROSE.split()[skipped_word_count:]
    text = textwrap.indent(textwrap.fill(" ".join(words), width, break_on_hyphens=False), prefix)
    (paragraph,) = (node for node in iter_nodes([parse_markdown(text)]) if node.tag in ("p", "br"))
    assert not paragraph.attributes and get_text(paragraph).split() == words


def test_first_line_indents_separate_hard_wrapped_paragraphs():
    paragraph = textwrap.fill(PROSE, 72, initial_indent="    ", break_on_hyphens=False)
    blocks = parse_markdown(f"{paragraph}\n{paragraph}").children
    assert [get_text(block).split() for block in blocks] == [PROSE.split()] * 2


def test_one_sentence_on_each_line_is_one_paragraph():
    text = f"{LONG_SENTENCE}\nIt was heavy.\n\nShe ran.\nHe stayed."
    assert describe_markdown(text) == f"p({LONG_SENTENCE}\nIt was heavy.) p(She ran.\nHe stayed.)"


def test_several_sentences_on_a_line_are_a_paragraph():
    assert describe_markdown(f"{PROSE}\nShe ran.\n{PROSE}") == f"p({PROSE}) p(She ran.) p({PROSE})"


def test_nesting_past_the_limit_keeps_its_text():
    nodes = list(iter_nodes([parse_markdown("> " * 500 + "<i>" * 500 + "Deep.")]))
    assert get_text(nodes[0]) == "Deep." and len(nodes) <= MAX_NESTING_DEPTH + 3
