"""The build pass."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.model.settings import HomeSettings
from steward.workspace.reader import read_workspace
from tests.support import create_workspace, get_finding_codes

BIBLE, LEDGER = "story-bible.md", "continuity-ledger.md"
CAST = "## Characters\n\n- **Ona Vey**: a pilot\n- **Bo**: her brother\n"


@pytest.fixture
def parse_files(tmp_path):
    return lambda files: read_workspace(create_workspace(tmp_path / "tale", files), HomeSettings())


@pytest.fixture
def read_memory(parse_files):
    return lambda files: parse_files(files).memory


def list_promises(memory):
    return [(promise.text, promise.status) for promise in memory.continuity.promises]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "notizen/fäden.md",
            "| Faden | Status |\n|-|-|\n| A b | offen |\n| C d | eingelöst |\n| E f | verworfen |",
        ),
        ("设定/伏笔.md", "# 伏笔\n\n- A b（未回收）\n- C d（已回收）\n- E f（已废弃）"),
        ("notes/伏線.md", "# 伏線一覧\n\n## 未回収\n\n- A b\n\n## 回収済み\n\n- C d\n\n## 破棄\n\n- E f"),
    ],
    ids=["de", "zh", "ja"],
)
def test_statuses_are_read_in_each_language(path, text, read_memory):
    assert list_promises(read_memory({path: text})) == [("A b", "open"), ("C d", "fulfilled"), ("E f", "broken")]


@pytest.mark.parametrize(
    "repetition",
    ["- **The belfry key**: found in the well", "- T1: the belfry key, in the well"],
)
def test_thread_that_another_section_repeats_is_one_promise(repetition, read_memory):
    memory = read_memory({LEDGER: f"## Threads\n\n- T1: Who took the belfry key?\n\n## Resolved\n\n{repetition}\n"})
    assert list_promises(memory) == [("Who took the belfry key?", "fulfilled")]


def test_summary_does_not_add_or_reopen_a_promise(read_memory):
    text = "## Threads\n\n- Who took the key? (resolved)\n\n## Top threads\n\n- Who took the key?\n- The theft\n"
    assert list_promises(read_memory({LEDGER: text})) == [("Who took the key?", "fulfilled")]


def test_similar_threads_with_different_ids_stay_separate(read_memory):
    text = "## Threads\n\n- T1: Who took the belfry key?\n\n## Resolved\n\n- T2: Who took the belfry key first?\n"
    assert [status for _, status in list_promises(read_memory({LEDGER: text}))] == ["open", "fulfilled"]


def test_changed_fact_is_marked(read_memory):
    memory = read_memory(
        {LEDGER: "## Facts\n\n- It rains.\n\n## Changed facts\n\n- Ona is 19 → 21\n- The mill is gone.\n"}
    )
    assert [(fact.text, fact.previous, fact.changed) for fact in memory.continuity.facts] == [
        ("It rains.", None, None),
        ("Ona is 21", "Ona is 19", True),
        ("The mill is gone.", None, True),
    ]


@pytest.mark.parametrize(
    "files",
    [
        {LEDGER: "## Timeline Events\n\n- Day 1: The ferry sinks.\n"},
        {"timeline.md": "# Timeline\n\n| When | Event |\n|-|-|\n| Day 1 | The ferry sinks. |\n"},
        {"timeline.md": "# Timeline\n\n## Day 1\n\n- The ferry sinks.\n"},
        {"notes/chronology.md": "**Day 1** — The ferry sinks.\n"},
    ],
)
def test_timeline_event_has_its_time(files, read_memory):
    assert [(event.when, event.text) for event in read_memory(files).continuity.timeline] == [
        ("Day 1", "The ferry sinks.")
    ]


@pytest.mark.parametrize("template", ["## {}\n\n{}\n\n", "- **{}:** {}\n", "**{}**: {}\n\n"])
def test_premise_and_style_keep_their_aspects(template, read_memory):
    labels = ["Story Promise", "Premise", "Stakes", "Style", "Voice", "Tone"]
    world = read_memory({BIBLE: "".join(template.format(label, f"Text {n}.") for n, label in enumerate(labels))}).world
    aspects = ["promise", "premise", "stakes", "style", "voice", "tone"]
    assert [(note.aspect, note.text) for note in world.premise + world.style] == [
        (a, f"Text {n}.") for n, a in enumerate(aspects)
    ]


def test_short_constraints_are_boundaries(read_memory):
    memory = read_memory({"constraints.md": "# Constraints\n\n- No magic.\n- No new characters.\n- None other.\n"})
    assert [boundary.text for boundary in memory.world.boundaries] == ["No magic.", "No new characters."]


@pytest.mark.parametrize("header", ["# | Chapter | Turn", "Beat | Chapter | Turn", "Scene | POV | Turn"])
def test_beat_map_with_a_turn_column_gives_moments(header, read_memory):
    memory = read_memory(
        {"beat-map.md": f"| {header} |\n|-|-|-|\n| 1 | {'Ona' if 'POV' in header else 1} | Sees the key |\n"}
    )
    assert [moment.summary for moment in memory.narrative.storytelling.moments] == ["Sees the key"]


def test_state_row_gives_one_state_for_each_cell(read_memory):
    ledger = "## Character state\n\n| Character | Location | Holds | Knows |\n|-|-|-|-|\n"
    ledger += "| Ona | the pier | Nothing | Sees the key |\n"
    ona = read_memory({BIBLE: CAST, LEDGER: ledger}).world.characters_advanced[0]
    assert (ona.description, ona.changes) == ("a pilot", ["Location: the pier. Knows: Sees the key."])
    assert [(s.attribute, s.value, s.origin.file, s.origin.line) for s in ona.states] == [
        ("location", "the pier", LEDGER, 5),
        ("holds", "Nothing", LEDGER, 5),
        ("knows", "Sees the key", LEDGER, 5),
    ]


@pytest.mark.parametrize(
    "header", ["From | To | Relationship", "Character A | Character B | Dynamic", "Character | With | State"]
)
def test_relationship_row_changes_both_characters_and_adds_none(header, read_memory):
    memory = read_memory({BIBLE: CAST, "relationship-map.md": f"| {header} |\n|-|-|-|\n| Ona | Bo | Wary allies |\n"})
    assert [
        (c.name, [(s.attribute, s.other, s.value) for s in c.states]) for c in memory.world.characters_advanced
    ] == [
        ("Ona Vey", [("relationship", "Bo", "Wary allies")]),
        ("Bo", [("relationship", "Ona Vey", "Wary allies")]),
    ]


@pytest.mark.parametrize(
    "line", ['**Onatah "Ona" Vey**: a pilot', "**Onatah Vey** (aka Ona): a pilot", "**Onatah Vey**\n  - Nickname: Ona"]
)
def test_alias_identifies_a_character(line, read_memory):
    memory = read_memory({BIBLE: f"## Characters\n\n- {line}\n", LEDGER: "## Character state\n\n- Ona: limps\n"})
    assert [(c.aliases, c.changes) for c in memory.world.characters_advanced] == [(["Ona"], ["limps"])]


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("A tidal pier. Invented.", ("invented", None)),
        ("A real place; locked.", ("real", "locked")),
        ("A pier (hybrid, may change)", ("hybrid", "malleable")),
        ("The real trouble starts at a locked gate.", (None, None)),
    ],
)
def test_setting_flags_are_read_from_plain_words(text, flags, read_memory):
    (setting,) = read_memory({BIBLE: f"## Settings\n\n- **Long Quay**: {text}\n"}).world.settings
    assert (setting.kind, setting.lock) == flags


@pytest.mark.parametrize(
    ("aside", "aliases"), [("Mr Grey", ["Mr Grey"]), ('"Ned"', ["Ned"]), ("called Ned", ["Ned"]), ("POV", [])]
)
def test_parenthesis_after_a_name_can_be_an_alias(aside, aliases, read_memory):
    (character,) = read_memory(
        {LEDGER: f"## Character state\n\n- **Edmund Vane** ({aside}): limps\n"}
    ).world.characters_advanced
    assert (character.aliases, character.changes) == (aliases, ["limps" if aliases else "(POV): limps"])


def test_premise_is_preferred_as_the_logline(read_memory):
    memory = read_memory({BIBLE: "## Stakes\n\nThe mill.\n\n## Premise\n\nA flood.\n"})
    assert [overview.summary for overview in memory.narrative.storytelling.overviews] == ["A flood."]


def test_objects_are_entities(read_memory):
    objects = read_memory({BIBLE: "## Key objects\n\n- **The brass key**: opens the belfry\n"}).world.objects
    assert [(item.name, item.description) for item in objects] == [("The brass key", "opens the belfry")]


@pytest.mark.parametrize("path", ["storyforms.md", BIBLE])
def test_dramatica_sections_fill_the_subtext(path, read_memory):
    text = (
        "## Perspectives\n\n- Main Character: Ona\n- Bo (second person): doubts her\n\n"
        "## Storypoints\n\n- Goal: reach port\n\n"
        "## Storybeats\n\n- Signpost 1: the fog\n\n## Dynamics\n\n- Outcome: success\n- MC Resolve: steadfast\n"
    )
    subtext = read_memory({path: text}).narrative.subtext
    assert [part.author_structural_pov for part in subtext.perspectives] == ["i", "you"]
    assert [(part.appreciation, part.summary) for part in subtext.storypoints] == [("Story Goal", "reach port")]
    assert [(part.scope, part.sequence) for part in subtext.storybeats] == [("signpost", 1)]
    assert [(part.dynamic, part.vector) for part in subtext.dynamics] == [
        ("story_outcome", "success"),
        ("main_character_resolve", "steadfast"),
    ]


def test_motivation_needs_a_dramatica_element_and_is_otherwise_biography(read_memory):
    text = (
        "## Characters\n\n### Ona\n\n- Motivation: Pursuit (chases the ferry)\n\n### Bo\n\n- Motivation: to get home\n"
    )
    ona, bo = read_memory({BIBLE: text}).narrative.subtext.players
    assert ona.motivations == [
        {"narrative_function": "Pursuit", "illustration": "chases the ferry", "storytelling": ""}
    ]
    assert (bo.motivations, bo.bio) == ([], "Motivation: to get home")


@pytest.mark.parametrize(
    "body",
    [
        "## Observations\n\n- The fog is vague.\n\n## Advancing Moves\n\n- Name the pier.\n\n## Route\n\naccept",
        "Finding: The fog is vague.\nRequired change: Name the pier.\nRoute: accept",
        "| # | Finding | Required change |\n|-|-|-|\n| 1 | The fog is vague. | Name the pier. |\n\nRoute: accept",
    ],
)
def test_review_keeps_its_findings_and_required_changes(body, read_memory):
    (evaluation,) = read_memory({"reviews/chapter-01-review.md": f"# Review: Chapter 1\n\n{body}\n"}).evaluations
    assert (evaluation.findings, evaluation.required_changes) == (["The fog is vague."], ["Name the pier."])


def test_notes_that_yield_nothing_get_a_warning(parse_files):
    findings = parse_files(
        {"bible/lore.md": "# Lore\n\n## Tides\n\n- High at noon\n- Low at dusk\n"}
    ).workspace.findings
    assert get_finding_codes(findings, "warning") == ["unrecognised"]


def test_unstated_id_is_the_one_of_format_1(read_memory):
    """Sequels cite these ids, so the hash must not change."""
    assert read_memory({LEDGER: "## Facts\n\n- It rains.\n"}).continuity.facts[0].id == "f-6dfa47a9"


@given(
    st.lists(st.sampled_from(["F1: It rains.", "F1: It snows.", "It rains.", "It hails.", "F2: It snows."]), max_size=6)
)
def test_fact_ids_are_unique_and_texts_are_not_repeated(tmp_path_factory, lines):
    workspace = create_workspace(
        tmp_path_factory.mktemp("facts"), {LEDGER: "## Facts\n\n" + "".join(f"- {line}\n" for line in lines)}
    )
    facts = read_workspace(workspace, HomeSettings()).memory.continuity.facts
    assert len({fact.id for fact in facts}) == len(facts)
    assert sorted(fact.text for fact in facts) == sorted({line.rpartition(": ")[2] for line in lines})


def test_state_file_belongs_to_the_character_that_it_is_named_after(read_memory):
    memory = read_memory({BIBLE: CAST, "bible/character-state/ona-vey.md": "# Ona\n\n- **Knows:** Bo lied\n"})
    assert [character.changes for character in memory.world.characters_advanced] == [["Knows: Bo lied"], []]


@pytest.mark.parametrize("heading", ["Content policy", "Tone", "Characters"])
def test_constraint_under_any_topic_is_a_boundary(heading, read_memory):
    memory = read_memory({"constraints.md": f"# Constraints\n\n## {heading}\n\n- No child is harmed.\n"})
    assert [boundary.text for boundary in memory.world.boundaries] == ["No child is harmed."]


@pytest.mark.parametrize(("payoff", "status"), [("chapter 3", "fulfilled"), ("Bo owns up on the roof", "open")])
def test_payoff_label_settles_a_promise_only_with_a_chapter(payoff, status, read_memory):
    assert list_promises(read_memory({LEDGER: f"## Threads\n\n- Who rang?\n  - Payoff: {payoff}\n"})) == [
        ("Who rang?", status)
    ]


def test_similar_entries_of_one_chapter_are_different_promises(read_memory):
    text = "## Chapter 1\n\n### Threads\n\n- What do they want?\n- Why do they hide? (answered)\n"
    assert list_promises(read_memory({LEDGER: text})) == [
        ("What do they want?", "open"),
        ("Why do they hide?", "fulfilled"),
    ]


def test_question_in_a_character_file_names_the_character(read_memory):
    memory = read_memory({"characters/ona.md": "# Ona Vey (pilot)\n\n## Open questions\n\n- Her real age\n"})
    assert list_promises(memory) == [("Ona Vey: Her real age", "open")]


@pytest.mark.parametrize(
    "heading", ["Protagonist: Old Finn", "Antagonist — Old Finn", "Mentor (Old Finn)", "Old Finn (mentor)"]
)
def test_role_in_a_heading_is_not_the_name(heading, read_memory):
    memory = read_memory({BIBLE: f"## Characters\n\n### {heading}\n\nDrinks at noon.\n"})
    assert [character.name for character in memory.world.characters_advanced] == ["Old Finn"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("### Edmund (Ned) Vane\n\nHer uncle.", "Edmund (Ned) Vane"),
        ("### Prof. Vane\n\nHer uncle. Aliases: Ned", "Prof. Vane"),
    ],
)
def test_alias_inside_a_name_or_a_paragraph(text, name, read_memory):
    (character,) = read_memory({BIBLE: f"## Characters\n\n{text}\n"}).world.characters_advanced
    assert (character.name, character.aliases) == (name, ["Ned"])


def test_where_column_of_a_state_table_is_a_location(read_memory):
    ledger = "## Character updates\n\n| Name | Where |\n|-|-|\n| Ona | the pier |\n"
    (state,) = read_memory({BIBLE: CAST, LEDGER: ledger}).world.characters_advanced[0].states
    assert (state.attribute, state.value) == ("location", "the pier")
