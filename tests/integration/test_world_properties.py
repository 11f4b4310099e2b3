"""Properties of the world state under any sequence of exports."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from steward import Archive
from steward.model.values import to_json
from tests.serials import CHAPTER, CHARTER, create_episode

EPISODE_COUNT = 4
TEXTS = [
    "The bridge has five arches.",
    "The bridge has three arches.",
    "Oda's elder brother lives in Varn.",
    "Oda's younger brother lives in Varn.",
    "Oda died in the fire.",
    "Oda is alive.",
]
numbers = st.integers(0, EPISODE_COUNT - 1)
citations = st.none() | st.tuples(
    st.sampled_from(["Replaces", "Confirms", "See", "Not replacing"]), numbers, st.integers(1, 2)
)
exports = st.fixed_dictionaries(
    {
        "number": numbers,
        "parent": numbers,
        "day": st.integers(1, 3),
        "facts": st.lists(st.tuples(st.sampled_from(TEXTS), citations), max_size=2, unique_by=lambda fact: fact[0]),
        "state": st.sampled_from(
            ["Oda: Location: Varn", "Oda Marr: Condition: Dead", "Ivo Marr: Holds: the key", "Marr: Holds: the key"]
        ),
    }
)


def format_fact(text, citation):
    return text + (" {} e{}:F{}.".format(*citation) if citation else "")


def write_export(directory, export):
    """A parent has a lower number, so there is no cycle. It may be exported later, or never."""
    parent = f"- Parent episode: e{export['parent']}\n" * (export["parent"] < export["number"])
    files = {
        CHARTER: f"- World: w\n- Opened: 2026-03-0{export['day']}\n{parent}",
        CHAPTER: f"# One\n\nOda walked {export['number']} miles.\n",
    }
    facts = [f"F{number}: {format_fact(*fact)}" for number, fact in enumerate(export["facts"], 1)]
    return create_episode(
        directory / f"e{export['number']}", None, files, facts=facts, character_states=[export["state"]]
    )


def read_state(archive, episodes):
    briefings = [archive.inherit("w", as_of=as_of) for as_of in (None, *episodes)]
    return to_json([briefings, archive.proposals()])


@settings(max_examples=25)
@given(st.lists(exports, min_size=2, max_size=6))
def test_only_an_explicit_link_removes_a_fact_and_the_stored_state_equals_a_rebuilt_one(sequence):
    with tempfile.TemporaryDirectory() as directory:
        archive = Archive(Path(directory, "home"))
        for export in sequence:
            assert archive.export(write_export(Path(directory), export)).status != "blocked"
        newest = {f"e{export['number']}": export["facts"] for export in sequence}
        facts = {f"{episode}:F{n}": fact for episode, entries in newest.items() for n, fact in enumerate(entries, 1)}
        targets = {f"e{c[1]}:F{c[2]}" for _, c in facts.values() if c and c[0] == "Replaces"}
        # A link to one of several identical repeats is a link to all of them.
        replaced = {format_fact(*facts[target]) for target in targets & facts.keys()}
        expected = {format_fact(*fact) for fact in facts.values()} - replaced
        assert expected <= {fact.text for fact in archive.inherit("w").facts}
        stored = read_state(archive, newest)
        archive.rebuild()
        assert read_state(archive, newest) == stored
