"""Characters, settings and objects over time, and branches."""

import pytest

from steward import BadInput
from tests.serials import BIBLE, CHAPTER, LEDGER, create_episode, list_ids
from tests.support import get_finding_codes, run_json

HEADER = "## Character States\n\n| Character | Location | Condition | Knows | Holds |\n|-|-|-|-|-|\n"


@pytest.fixture
def export(tmp_path, archive):
    """Export the next episode of a chain `e1`, `e2` and so on. Each of `rows` is a row of the state table."""

    def export_next(*rows, cast=(), story=None, parent=None, **sections):
        number = archive.status().episode_count + 1
        files = {
            BIBLE: "## Characters\n\n" + "".join(f"### {name}\n\nRole: part {n}\n\n" for n, name in enumerate(cast))
        }
        files = (files if cast else {}) | ({CHAPTER: f"# Chapter {number}\n\n{story}\n"} if story else {})
        files |= {LEDGER: HEADER + "".join(f"| {row} |\n" for row in rows)} if rows else {}
        parent = parent or (f"e{number - 1}" if number > 1 else None)
        return archive.export(create_episode(tmp_path / f"e{number}", parent, files, **sections))

    return export_next


def read_values(archive, name, **options):
    return {key: [each.value for each in values] for key, values in archive.entity(name, **options).attributes.items()}


def list_people(archive):
    return sorted(each.name for each in archive.inherit("e1").characters)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (["Nessa Vane"], "Nessa", ["Nessa Vane"]),
        (["Nessa"], "Nessa Vane", ["Nessa Vane"]),
        (["Aldous Crake"], "Crake", ["Aldous Crake"]),
        (["Mother Ilse"], "Ilse", ["Mother Ilse"]),
        (["Edmund Vane"], "Captain Edmund Vane", ["Captain Edmund Vane"]),
        (["Edmund Vane (Mr Grey)"], "Mr Grey", ["Edmund Vane"]),
        (["Nessa Vane"], "Tobin Vane", ["Nessa Vane", "Tobin Vane"]),
        (["Lord Sayle"], "Lady Sayle", ["Lady Sayle", "Lord Sayle"]),
        (["Aldous Crake"], "Mrs Crake", ["Aldous Crake", "Mrs Crake"]),
        (["Tom Marr"], "Tom Marr Jr", ["Tom Marr", "Tom Marr Jr"]),
    ],
)
def test_names_resolve_to_people(first, second, expected, export, archive):
    export(cast=first)
    export(f"{second} | Varn | | |")
    assert list_people(archive) == expected


def test_ambiguous_name_is_a_proposal_until_a_person_decides(export, archive):
    export(cast=["Nessa Vane", "Tobin Vane"])
    export("Vane | Varn | | |")
    proposals = sorted((each.text, each.relation, each.other_text) for each in archive.proposals())
    assert proposals == [("Vane", "same-as", "Nessa Vane"), ("Vane", "same-as", "Tobin Vane")]
    archive.link("Vane", "same-as", "Tobin Vane", by="Ada")
    assert (list_people(archive), archive.proposals()) == (["Nessa Vane", "Tobin Vane"], [])
    assert read_values(archive, "Tobin")["location"] == ["Varn"]


def test_same_as_joins_two_established_people_under_the_second_name(export, archive):
    export("Mr Grey | Varn | | the tides |")
    export("Edmund Vane | Keld | | the log |")
    export("Mr Grey | Ellery | | |")
    archive.link("Mr Grey", "same-as", "Edmund Vane", by="Ada")
    assert (list_people(archive), archive.entity("Mr Grey").aliases) == (["Edmund Vane"], ["Mr Grey"])
    assert read_values(archive, "Edmund") == {"location": ["Ellery"], "knows": ["the tides", "the log"]}


def test_distinct_separates_a_short_name(export, archive):
    export(cast=["Aldous Crake"])
    export("Crake | Varn | | |")
    (entry,) = archive.inherit("e1").characters
    archive.link(entry.id, "distinct", "Aldous Crake", by="Ada")
    assert list_people(archive) == ["Aldous Crake", "Crake"]


def test_state_is_replaced_and_knowledge_accumulates(export, archive):
    export("Ona | Varn | Ill | the tides; not the road |", cast=["Ona"])
    export("Ona | Keld | Dead | the road |")
    assert read_values(archive, "Ona") == {
        "description": ["Role: part 0"],
        "life": ["dead"],
        "location": ["Keld"],
        "condition": ["Dead"],
        "knows": ["the tides", "the road"],
    }


def test_state_without_labels_is_read_clause_by_clause(export, archive):
    export(cast=["Ona"], character_states=["Ona: at the mill; in pain; has the compass; knows that Ivo lied."])
    export(character_states=["Ona: Condition: well. Location: the abbey. Inventory: the seal"])
    values = read_values(archive, "Ona")
    assert [values[name] for name in ("location", "condition", "holds", "knows")] == [
        ["the abbey"],
        ["well"],
        ["the compass", "the seal"],
        ["that Ivo lied"],
    ]


def test_history_has_the_validity_and_origin_of_each_value(export, archive):
    export("Ona | Varn | | |")
    export("Ona | Keld | | |")
    history = [(each.value, each.episode, each.until, each.file, each.line) for each in archive.entity("Ona").history]
    assert history == [("Varn", "e1", "e2", LEDGER, 5), ("Keld", "e2", None, LEDGER, 5)]
    assert read_values(archive, "Ona", as_of="e1") == {"location": ["Varn"]}


def test_object_passes_to_its_new_holder_and_an_indefinite_one_does_not(export, archive):
    export("Ona | | | | The brass key, a knife", "Ivo | Varn | | |")
    export("Ivo | | | | the key, a knife")
    assert [read_values(archive, name)["holds"] for name in ("Ona", "Ivo")] == [["a knife"], ["the key", "a knife"]]
    assert read_values(archive, "brass key") == {"holder": ["Ivo"]}


def test_holding_nothing_ends_every_possession(export, archive):
    export("Ona | Varn | | | ten pounds")
    export("Ona | Varn | | | Nothing")
    assert "holds" not in read_values(archive, "Ona")


def test_death_stated_as_a_fact_lasts_as_long_as_the_fact(export, archive):
    export("Ona | | Ill | |")
    export(facts=["F1: Ona died in the fire."])
    assert read_values(archive, "Ona") == {"life": ["dead"]}
    export(facts=["F1: Ona escaped. Replaces e2:F1."])
    assert "life" not in read_values(archive, "Ona")


def test_mentions_cover_short_names_but_not_a_shared_surname(export, archive):
    export(cast=["Nessa Vane", "Tobin Vane"], story="Nessa Vane ran.\n\nVane, they called.\n\nThey saw Nessa's boat.")
    assert [(each.episode, each.file, each.line) for each in archive.entity("Nessa").mentions] == [
        ("e1", CHAPTER, 3),
        ("e1", CHAPTER, 7),
    ]


@pytest.mark.parametrize(
    ("story", "is_reported"),
    [
        ("Ilse came into the court.", True),
        ("Then Mother Ilse slowly opened the door.", True),
        ("'Sit down,' said Ilse.", True),
        ("Ona laid flowers for Ilse and left.", False),
        ("Ilse had always hated the court.", False),
        ("Ilse's shawl hung by the door.", False),
        ("Ona remembered how, that winter, Ilse sang.", False),
        ("'Ilse rang it twice,' said Ona.", False),
    ],
)
def test_dead_character_who_acts_later_is_a_conflict(story, is_reported, export):
    export("Mother Ilse | | Dead | |", story="Ilse rang the bell.")
    assert ("possible-conflict" in get_finding_codes(export(story=story).findings, "warning")) == is_reported


def test_appearance_is_cleared_by_an_edit_or_a_decision(tmp_path, export, archive):
    export("Ilse | | Dead | |", story="Ilse rang the bell.")
    export(story="Ilse came in.")
    export(story="Ilse sat down.")
    archive.export(create_episode(tmp_path / "e2", "e1"))
    (conflict,) = archive.proposals()
    archive.link(conflict.item, "distinct", conflict.other, by="Ada")
    assert (conflict.text, archive.proposals()) == ("Ilse sat down.", [])


def test_sibling_sequels_do_not_see_each_other(export, archive):
    export(facts=["F1: The bridge has five arches.", "F2: It is May."])
    export(facts=["F1: It is June. Replaces e1:F2.", "F2: The mill has two wheels."])
    receipt = export(parent="e1", facts=["F1: The mill has three wheels."])
    assert "possible-conflict" not in get_finding_codes(receipt.findings, "warning")
    assert list_ids(archive.inherit("e1", as_of="e2").facts) == ["e1:F1", "e2:F1", "e2:F2"]
    assert list_ids(archive.inherit("e1", as_of="e3").facts) == ["e1:F1", "e1:F2", "e3:F1"]
    assert "--as-of" in archive.inherit("e1").notes[0].text


def test_entity_command_prints_the_contract_keys(export, home):
    export("Ona Vale | Varn | | |")
    assert run_json(home, "entity", "Ona").keys() >= {"name", "aliases", "attributes", "history", "mentions"}


@pytest.mark.parametrize(("name", "message"), [("Vane", "ambiguous"), ("Zed", "no character"), (" ", "Give a name")])
def test_unknown_or_ambiguous_name_is_refused(name, message, export, archive):
    export(cast=["Nessa Vane", "Tobin Vane"])
    with pytest.raises(BadInput, match=message):
        archive.entity(name)
