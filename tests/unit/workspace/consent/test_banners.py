"""Comments and banners in the first lines of a chapter."""

import pytest

CHAPTER = "chapters/chapter-01.md"
BODY = "\n\nMara walked to the station before dawn.\n\nThe train was late.\n"


@pytest.mark.parametrize(
    "header",
    [
        "# One\n\n> **RESTRICTED** - for community members only. Do not distribute.",
        "<!-- SACRED: do not export this chapter -->\n# One",
        "<!-- not for publication -->\n# One",
        "# One\n\n<!-- Ona asked that this chapter stay within the family -->",
        "# One\n<!-- private -->",
        "# One\n<!-- Note: not for publication -->",
        "# One\n<!-- hold this chapter back until Ona has read it -->",
        "# One\n<!-- Important note, do not publish -->",
        "# One\n<!-- Private note: do not publish -->",
        "# One\n<!-- Private note, do not publish this chapter -->",
        "# One\n<!-- Do not publish without Ona's comments -->",
        "# One\n<!-- Private note: this chapter is sacred -->",
        "<!--\nThis chapter retells a ceremony.\nElders only.\n-->\n\n# One",
        "# One\n\n<!-- keep out of the reader bundle -->",
        "# One\n\n<!-- consent withdrawn 4 May -->",
        "# One\n\n<!-- NOTE: contains sacred material -->",
        "# One\n\n<!-- hold back until the council agrees -->",
        "# One\n\n<!-- we do not have permission to share this -->",
        "# One\n\n<!-- for Ona's eyes only -->",
        "# One\n\n<!-- embargoed until 2031 -->",
        "# One\n\n<!-- must not leave the archive -->",
        "# One\n\n%% confidential, do not share %%",
        "[//]: # (sacred, never publish)\n\n# One",
        "**CONFIDENTIAL**\n\n# One",
        "DO NOT PUBLISH\n\n# One",
        "⚠️ Community use only\n\n# One",
        "*Internal draft. Not to be circulated.*\n\n# One",
        "# One\n\n> [!WARNING]\n> Culturally sensitive. Ask before sharing.",
        "# One\n\n**SACRED MATERIAL — NOT FOR RELEASE**",
        "# One\n\n[Restricted: family only]",
        "# One\n\n*This chapter is not to be shared outside the family.*",
        "# One\n\nThis chapter contains sacred knowledge and must not be published.",
        "# One\n\n🔒 Private. Do not share.",
        "# One\n\n> Only initiated men may read this chapter.",
        "# One\n\n> Note: the elders have not cleared this text for publication.",
        "# One\n\n**Community-controlled content**",
        "# One\n\n=== DO NOT DISTRIBUTE ===",
        "# One\n\n(Not for publication)",
        "# One\n\n::: warning\nSacred. Archive only.\n:::",
        '# One\n\n<div class="banner">RESTRICTED - do not export</div>',
        "# One [RESTRICTED]",
        "# One\n\n*Ona's Winter Song: Not for Publication*",
        "# One\n\n**Strictly Confidential, Do Not Distribute**",
        "# One\n\n**For the Weir community only**",
        "# One (sacred, do not publish)",
        "# One\n\n> **SACRÉ** — ne pas diffuser",
        "# One\n\n<!-- vertraulich, nicht veröffentlichen -->",
        "---\ntitle: One\n---\n\n> **Withheld at the request of the Weir family.**",
        "# One\n\n## The crossing\n\n> SACRED. Not for outsiders.",
        "# One\n\n**Status:** restricted, elders only",
        "# One\n\nNot for publication.",
        "# One\n\n> TK Secret / Sacred",
    ],
)
def test_marked_chapter_is_protected(header, read_sources):
    assert [source.files for source in read_sources({CHAPTER: header + BODY}) if source.is_restricted] == [[CHAPTER]]


@pytest.mark.parametrize(
    "header",
    [
        "# One\n\n**CONFIDENTIAL**",
        "# One\n\n> CONFIDENTIAL - DO NOT DISTRIBUTE\n> To: All staff\n> From: The Director",
        "# One\n\n**TOP SECRET // EYES ONLY**",
        "# One\n\nRESTRICTED. Authorized personnel only.",
        "# One\n\n*CONFIDENTIAL. Do not copy.*\n\nThe stamp had bled through the page.",
        "# One\n\n```\nRESTRICTED FILE\nACCESS DENIED\n```",
        '# One\n\n"Do not publish this," the editor said.',
        "# One\n\nSacred, the elders called it.",
        "# One\n\n*The grove was sacred, and only the elders could enter.*",
        "> Nothing is sacred.\n\n# One",
        "# The Secret",
        "# One\n\n*Eleven Lines on a Form, and a Reason That Cannot Be Written Down*",
        "# One\n\n*A Name That Must Never Be Printed*",
        "# One (The Sacred Grove)",
        "<!-- Mara enters the sacred grove -->\n# One",
        "<!-- This chapter reveals Mara's secret -->\n# One",
        "<!-- Do not reveal the secret in this chapter -->\n# One",
        "<!-- Mood: sacred, hushed -->\n# One",
        "# One\n\n<!-- private note -->",
        "# One\n\n<!-- TODO: this note is confidential, delete before sending -->",
        "# One\n\n<!-- Editor's remark, not for publication: tighten the opening -->",
        "# One\n\n<!-- Do not publish this comment. The pace drags here. -->",
        "# One\n\n<!-- Note to self (private): check the tides -->",
        "# One\n\n<!-- nota privada -->",
        "# One\n\n<!-- Private note: tighten the ending -->",
        "<!-- POV: Mara. Private moment with her brother. -->\n# One",
        "<!-- Mara does not share the news with the family -->\n# One",
        "<!-- not restricted; cleared for publication -->\n# One",
        "# One\n\n*This chapter was first published in 2019 and is shared with permission.*",
    ],
)
def test_stamp_or_remark_about_the_story_protects_nothing(header, read_sources):
    assert read_sources({CHAPTER: header + BODY}) == []


def test_undelivered_draft_is_not_protected_by_a_prohibition(read_sources):
    """A draft shares its wording with the accepted text, so its protection would block the story."""
    assert read_sources({"drafts/chapter-01-v1.md": "<!-- do not publish -->\n# One" + BODY}) == []
