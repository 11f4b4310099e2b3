import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.workspace.story import extract_story_text, read_story
from steward.workspace.vocabulary import load_vocabulary

PROSE = "“Nobody’s  home,” she said — *twice*…\n\n* * *\n\nNote: the milk is off. [sic]"


def split_story(text):
    story = read_story("chapters/01.md", text, load_vocabulary())
    return story, extract_story_text(text.encode(), story.keep)


@pytest.mark.parametrize(
    "chapter",
    [
        f"---\nstatus: accepted\npov: HIDDEN\n---\n# One\n\n{PROSE}\n\nEnd.\n",
        f"\ufeff---\r\ntitle: HIDDEN\r\n---\r\n# One\r\n\r\n{PROSE}\r\n\r\nEnd.\r\n",
        f"# One\n\n- **Status**: accepted\n- **Mood**: HIDDEN\n\n---\n\n{PROSE}\n\nEnd.\n",
        f"# One\n\n<!-- HIDDEN\n\nHIDDEN -->\n\n{PROSE}\n\nEnd.<!-- HIDDEN --> %% HIDDEN %% [TODO: HIDDEN]\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\n---\n\n## Revision notes\n\nHIDDEN\n\n### More\n\nHIDDEN\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\n## 📝 Line editor notes\n\n- HIDDEN\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\n## Notes for the next session\n\n- HIDDEN\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\n---\n\n*Word count: 12. HIDDEN.*\n\nHIDDEN too.\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\n**Continuity notes**\n\n- HIDDEN\n",
        f"# One\n\n{PROSE}\n\n> Draft note: HIDDEN\n\nEnd.\n",
        f"# One\n\n## Contract\n\nHIDDEN\n\n## Prose\n\n{PROSE}\n\nEnd.\n\n## Afterthoughts\n\nHIDDEN\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\n---\nEdits since the last draft: HIDDEN.\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\n**What changed in this revision**\n\n- HIDDEN\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\n[Note for Ona: is the pacing HIDDEN?]\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\nChapter 1 is done. Shall I go on to HIDDEN?\n",
        f"# One\n\n{PROSE}\n\n---\n\nEnd.\n\n---\n\nI’ve tightened the dialogue:\n\n- HIDDEN\n\nShall I edit more?\n",
        f"# One\n\nGoal: HIDDEN\nConflict: HIDDEN\nWeather: HIDDEN\n\n{PROSE}\n\nEnd.\nNotes: HIDDEN\n",
        f"# One\n\n**Goal:** HIDDEN\n\n**Outcome:** HIDDEN\n\n---\n\n{PROSE}\n\nEnd.\n",
        f"# One\nPOV: HIDDEN\nEnd.\n\n{PROSE}\n",
        f"# One\n\n| Field | Value |\n|-|-|\n| POV | HIDDEN |\n\n{PROSE}\n\nEnd.\n",
        f"# One\n\n## Synopsis\n\nHIDDEN\n\n---\n\n{PROSE}\n\nEnd.\n",
        f"#\u00a0One\n\n{PROSE}\n\nEnd.\n\n##\u00a0Draft notes\n\nHIDDEN\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\n[HIDDEN](00.md) | [Next](02.md)\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\n*End of Chapter 1*\n\nThe pacing is HIDDEN.\n\n---\n\nHIDDEN\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\n---\n\nStocktake\n\n- Key events: HIDDEN\n- Hook: HIDDEN\n- Theme: loss\n",
        f"# One\n\n## Outline\n\n1. HIDDEN\n\n## Scene 1\n\n{PROSE}\n\nEnd.\n\n## Plot threads advanced\n\n- HIDDEN\n",
        f"# One\n\n{PROSE}\n\nEnd.\n\nThis chapter introduces HIDDEN.\n\nWould you like me to continue?\n",
        f"# One\n\n## Summary\n\nHIDDEN.\n\n## 1\n\n{PROSE}\n\nEnd.\n",
        f"# One\n\n## Draft notes\n\n- HIDDEN\n\nEnd.\n\n{PROSE}\n",
        f"# One\n\n<!-- open\n\n{PROSE}\n\nEnd.\n\n<!-- HIDDEN -->\n",
    ],
)
def test_notes_are_cut_and_typography_is_kept(chapter):
    story, text = split_story(chapter)
    assert PROSE in text and "End." in text and "HIDDEN" not in text and story.cuts


@pytest.mark.parametrize(
    "remark",
    [
        "Would you like me to continue?",
        "*Want me to keep going?*",
        "Let me know if you'd like any changes, or if I should move on to Chapter 4!",
        "That's the end of the chapter. Do you want me to write the next one?",
        "Shall I continue with Chapter 2?",
        "I hope this captures the tone you wanted. Let me know if you want any adjustments.",
        "Ready for chapter 2 whenever you are.",
        "Hope this helps! Let me know if you need any changes.",
        "That concludes Chapter 1. Let me know if you want me to continue.",
        "Would you like me to write what happens when she reaches the lighthouse?",
        "Would you like me to:\n1. Continue with chapter 2\n2. Revise this one",
        "Voulez-vous que je continue ?",
        "¿Quieres que continúe con el capítulo 2?",
        "Soll ich mit Kapitel 2 weitermachen?",
        "需要我继续写下一章吗？",
        "続きを書きましょうか？",
    ],
)
def test_closing_remark_is_cut(remark):
    story, text = split_story(f"# One\n\nShe left.\n\n{remark}\n")
    assert (text.strip(), [line for line, _ in story.cuts]) == ("# One\n\nShe left.", [5])


@pytest.mark.parametrize(
    "remark",
    [
        "Sure! Here is Chapter 1, with the darker ending you asked for.",
        "Here's the revised chapter:",
        "Certainly. I'll write the first chapter now.",
        "I've rewritten the opening to be faster, as requested.",
        "As requested, here is Chapter 4.",
        "Voici le chapitre 1 :",
        "好的，以下是第一章：",
    ],
)
@pytest.mark.parametrize("layout", ["{}\n\n# One\n\nShe left.\n", "# One\n\n{}\n\nShe left.\n"])
def test_opening_remark_is_cut(remark, layout):
    assert split_story(layout.format(remark))[1].split() == ["#", "One", "She", "left."]


@pytest.mark.parametrize(
    "chapter",
    [
        "# Notes from the Ice\n\nDate: the ninth day\n\nWe ate the dogs.\n\n## Field Notes\n\nIt is cold.\n",
        "---\n\nIt began: badly.\n\n---\n\nIt went on.\n",
        "# One\n\nShe read the card.\n\n---\n\nFrom: your mother\n\nCome home.\n",
        "# One\n\nThe cheque bounced.\n\nWords: that was all he had left.\n\nHe used them.\n",
        "# One\n\nShe read the card.\n\n---\n\nLet me know if you would like the piano.\n",
        "# One\n\nShe read the card.\n\n---\n\nLet me know if the chapter offends you.\n\nYour loving Ona\n",
        "# One\n\nHe shut the lid.\n\n---\n\nThe scene was complete. Nobody clapped.\n",
        "# One\n\nHe shut the lid.\n\n---\n\nThat chapter is finished.\n",
        "# One\n\nHe shut the lid.\n\n---\n\nI revised the ending that night, and slept.\n",
        "# One\n\nHe shut the lid.\n\n---\n\nWould you like another ending? So would I.\n",
        "# One\n\nHe shut the lid.\n\n## What Changed\n\nNothing did.\n",
        "# One\n\nstatus: hull breached\nsource: unknown\n\nShe ran.\n\n---\n\nSTATUS: ACCEPTED\nVERSION: 4\n",
        "# One\n\nThe screen lit.\n\nstatus: accepted\n",
        "# One\n\nShe typed.\n\n```\nstatus: draft\n```\n",
        "# One\n\nShe left.\n\nNext page, margin note:\n\nCome home.\n\nNote: the milk is off.\n",
        '# One\n\nShe stopped.\n\n"Would you like me to continue?"\n',
        "# One\n\nShe left.\n\n## Continuity\n\n" + '"Is it whole?" she asked.\n\n' * 5,
        "# One\n\nShe blinked.\n\n---\n\nQuest log\n\n- Goal: find the lamp\n- Reward: 5 gold\n",
        "# One\n\nShe typed.\n\n---\n\n`status: draft`\n",
        "# One\n\nShe blinked.\n\n### Goals\n\n- Find the lamp\n\nShe closed the menu.\n",
        "# One\n\nOf course, the chapter house was empty.\n\n---\n\nShould I write to her next week?\n",
        "# One\n\nShe stopped.\n\nWould you like me to continue, he asked.\n",
        '# One\n\nShe stopped.\n\nHe looked up. "Would you like me to continue the scene?"\n',
        "# One\n\nThe terminal printed:\n\nWould you like me to continue?\n",
        "# One\n\nHere is the chapter of my life that I never told.\n\nIt rained.\n",
    ],
)
def test_story_that_resembles_notes_is_kept(chapter):
    assert split_story(chapter)[1] == chapter


@pytest.mark.parametrize(
    "last", ["Tell me if the ending is too sad.", "[Note to Ona: feed the cat.]", "Shall I go on?"]
)
def test_possible_note_is_kept_and_reported(last):
    story, text = split_story(f"# One\n\nShe left.\n\n{last}\n")
    assert last in text and story.possible_notes == [5]


def test_unclosed_comment_is_escaped_text():
    assert split_story("She typed <!-- and stopped.\n\nEnd.\n")[1] == "She typed \\<!-- and stopped.\n\nEnd.\n"


def test_no_break_space_after_hash_is_a_heading():
    story, text = split_story("#\u00a0One\n\nEnd.\n")
    assert (story.title, text) == ("One", "# One\n\nEnd.\n")


def test_title_falls_back_to_front_matter():
    assert split_story('---\ntitle: "Leaven"\n---\n\nEnd.\n')[0].title == "Leaven"


@given(
    st.lists(
        st.sampled_from(
            ["\n", "\n\n", "---", "# ", "## Notes", "POV: é", "<!--", "-->", "%%", "語", "- ", "|", "[TODO]", "\ufeff"]
        )
    ).map("".join)
)
def test_kept_ranges_are_ordered_and_decodable(text):
    story, _ = split_story(text)
    offsets = [offset for span in story.keep for offset in span]
    assert offsets == sorted(offsets) and all(offset <= len(text.encode()) for offset in offsets)
