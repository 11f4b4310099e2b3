"""Parsing a chart memory that any program wrote."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steward.integrations.chart_reader import parse_chart_memory
from tests.chart_fixtures import create_chart, create_entity, create_relation, to_jsonl
from tests.support import get_finding_codes


@pytest.mark.parametrize(
    ("records", "blockers", "warnings"),
    [
        ([], ["no-chart"], []),
        (create_chart("chart_1")[:2] + create_chart("chart_1")[3:4], ["half-a-chart"], []),
        (create_chart("chart_1")[:5], [], ["missing-relation"]),
        ([*create_chart("chart_1"), create_chart("chart_1")[1]], [], ["repeated-name"]),
        (
            [*create_chart("chart_1"), create_entity("a", "person"), create_entity("b", "wampum_belt")],
            [],
            ["unknown-entity"],
        ),
        ([*create_chart("chart_1"), create_relation("chart_1_chart", "contains", "gone")], [], ["dangling-relation"]),
        ([*create_chart("chart_1"), create_entity("a", "narrative_beat", chartId="chart_2")], [], ["no-such-chart"]),
        (create_chart("plan"), [], ["odd-id"]),
        (create_chart("chart_1", parentChart="chart_2"), [], ["lost-parent"]),
        (
            create_chart("chart_1", parentChart="chart_2") + create_chart("chart_2", parentChart="chart_1"),
            [],
            ["lost-parent"],
        ),
    ],
)
def test_reading_fails_what_upstream_fails_and_warns_of_what_it_misses(records, blockers, warnings):
    """Only a blocker makes a file not conform."""
    memory = parse_chart_memory(to_jsonl(records), "memory.jsonl")
    assert (get_finding_codes(memory.findings, "blocker"), get_finding_codes(memory.findings, "warning")) == (
        blockers,
        warnings,
    )
    assert memory.conforms == (not blockers)


def test_a_beat_of_the_old_form_deep_in_a_family_makes_a_thread():
    """Generations are not limited by Python's stack."""
    line = [
        record
        for n in range(1500)
        for record in create_chart(f"chart_{n + 1}", parentChart=f"chart_{n}" if n else None)
    ]
    beat = {"type": "narrative_beat", "name": "b", "observations": ["Fog"], "metadata": {"chartId": "chart_1500"}}
    (thread,) = parse_chart_memory(to_jsonl([*reversed(line), beat]), "memory.jsonl").threads
    assert (thread.root, [beat.title for beat in thread.beats]) == ("chart_1", ["Fog"])


IDS = st.sampled_from([f"chart_{n}" for n in range(5)])
JSON_VALUES = st.recursive(st.none() | st.integers() | st.text(max_size=3), st.lists, max_leaves=3)


@given(st.dictionaries(IDS, IDS | JSON_VALUES), JSON_VALUES, st.binary(max_size=20))
def test_each_chart_is_in_exactly_one_family(parents, odd, tail):
    """Whatever its parent is, and whatever else the file holds."""
    records = [record for name, parent in parents.items() for record in create_chart(name, parentChart=parent)]
    records.append({"type": "entity", "name": "odd", "entityType": odd, "observations": odd, "metadata": odd})
    families = parse_chart_memory(to_jsonl(records) + tail, "memory.jsonl").families
    assert sorted(member.id for family in families for member in family.charts) == sorted(parents)
