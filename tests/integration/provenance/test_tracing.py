"""`prov why` and `prov impact`."""

import re
import shutil

import pytest

from steward import BadInput
from steward.model.events import DeliveredEvent, SentEvent, create_header
from steward.model.values import to_json
from steward.storage import journal
from tests.integration.provenance.conftest import UNUSUAL_PATH, create_ledger, export_workspace
from tests.support import ROOT, SECRET, create_protected_source, create_sequel_charter, run_json, run_steward


def get_names(affected_nodes):
    return {node.thing.name for node in affected_nodes}


def list_steps(chain):
    return [(step.how, step.thing.name) for step in chain.steps]


def create_open_source(title, text):
    entry = f"- S1: {title}\n  - Path: research/tides.md\n  - Authority: open\n"
    return {"research/source-ledger.md": entry, "research/tides.md": text}


def test_why_lists_files_sources_reviews_and_decisions(populated):
    chain = run_json(populated.home.root, "prov", "why", "inwe-village:F3")
    assert (chain["item"]["file"], chain["item"]["line"]) == ("continuity-ledger.md", 9)
    assert [(s["depth"], s["how"], s["thing"]["file"] or s["thing"]["text"]) for s in chain["steps"]] == [
        (1, "draws on", "research/source-ledger.md"),
        (1, "established in", "chapters/chapter-01.md"),
        (2, "reviewed in", "reviews/chapter-01-developmental.md"),
        (3, "by", "reviews/chapter-01-developmental.md"),
        (1, "part of", "The Doors of Inwe"),
        (2, "ruled on in", "protocol-notes.md"),
        (3, "by", "protocol-notes.md"),
    ]


def test_why_prints_the_documented_output(populated):
    output = run_steward(populated.home.root, "prov", "why", "inwe-village:F3").stdout
    assert output and output in (ROOT / "docs/provenance.md").read_text("utf-8")


def test_why_escapes_control_characters(populated):
    output = run_steward(populated.home.root, "prov", "why", "imported:fact/S1").stdout
    assert "<script>alert(1)</script>" in output and "\\u001b[31m \\u202e" in output


@pytest.mark.parametrize(
    ("item", "cause"), [("inwe-flood:F5", "inwe-village:F5"), ("inwe-flood:P1", "inwe-village:P2")]
)
def test_why_follows_a_replacement_across_episodes(populated, item, cause):
    assert ("replaces", cause) in list_steps(populated.why(item))


def test_why_needs_only_the_bags_on_its_chain(archive, tmp_path):
    source = create_open_source("Tide tables", "High at six.")
    export_workspace(archive, tmp_path / "one", source)
    export_workspace(archive, tmp_path / "two", create_sequel_charter("one") | source)
    export_workspace(
        archive, tmp_path / "three", create_sequel_charter("two") | source | create_ledger("F1: Boats wait (S1)")
    )
    archive.status()
    shutil.rmtree(archive.home.get_bag_path("two", 1))
    assert ("same source as", "one:S1") in list_steps(archive.why("three:F1"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("how timber moves", "inwe-flood:S1"),
        ("act one #2.md", f"unusual:{UNUSUAL_PATH}"),
        ("imported:source/S1", "imported:S1"),
    ],
)
def test_a_node_is_found_by_title_path_or_kind(populated, name, expected):
    assert populated.why(name).item.name == expected


@pytest.mark.parametrize(
    ("name", "message"), [("F1", "inwe-flood:F1"), ("imported:S1", "imported:fact/S1"), ("rite:F9", "Nothing in rite")]
)
def test_an_ambiguous_or_unknown_name_is_bad_input(populated, name, message):
    with pytest.raises(BadInput, match=message):
        populated.why(name)


def test_a_protected_source_is_traced_by_id_without_its_text(populated):
    chain, impact = populated.why("inwe-village:F8"), populated.impact("inwe-village:S3")
    assert {"continuity-ledger.md", "Linnet Varrowby"} <= {step.thing.text for step in chain.steps}
    assert get_names(impact.items) == {"inwe-village:F8", "inwe-village:D1"}
    assert not re.search("goose|boatyard|tarrow-letter", to_json([chain, impact]))


@pytest.mark.parametrize("name", ["Letter from the Tarrow boatyard", "research/tarrow-letter.md"])
def test_a_protected_title_or_path_is_found_only_with_protected(populated, name):
    with pytest.raises(BadInput, match="Nothing"):
        populated.impact(name)
    assert "goose" in to_json(populated.impact(name, protected=True))


def test_impact_follows_a_source_across_episodes(archive, tmp_path):
    """It finds copies by title and by digest, items that cite or repeat, chapters and deliveries, and nothing else."""
    first = create_ledger("F1: The ford floods at spring tide (S1) (chapter 1)", "F2: The baker is tall (chapter 1)")
    second = create_ledger(
        "F1: The ford floods at spring tide", "F2: Nobody crosses in March, see one:F1", "F3: Owls hunt"
    )
    for name, files in (
        ("one", create_open_source("Tide tables", "High at six.") | first),
        ("two", create_sequel_charter("one") | second),
        ("titled", create_open_source("The tide tables", "Other.") | create_ledger("F1: Boats wait (S1)")),
        ("copied", create_open_source("Harbour almanac", "High at six.")),
        ("dropped", create_open_source("Tide tables", "Old.")),
        ("dropped", create_open_source("Star charts", "New.")),
    ):
        export_workspace(archive, tmp_path / name, files)
    header, chart = create_header(), {"world": "one", "digest": "", "project": "fords", "host": "charts.example"}
    events = [
        DeliveredEvent(event="delivered", **header, episode="dropped", version=n, audience="reader") for n in (1, 2)
    ]
    with archive.home.acquire_commit_lock():
        journal.append_events(
            archive.home, [*events, SentEvent(event="sent", **header, episodes=["two", "dropped"], **chart)]
        )

    impact = archive.impact("one:S1")
    assert {copy.name for copy in impact.copies} == {"titled:S1", "copied:S1"}
    assert get_names(n for n in impact.items if n.thing.kind == "fact") == {"one:F1", "two:F1", "two:F2", "titled:F1"}
    assert get_names(impact.chapters) == {"one:chapters/chapter-01.md"}
    assert set(impact.episodes) == {"one", "two", "titled", "copied"}
    assert {(d.kind, d.episode, d.version) for d in impact.deliveries} == {
        *(("standing", episode, 1) for episode in impact.episodes),
        ("delivered", "dropped", 1),
        ("sent", "two", None),
    }
    assert "sent to fords at charts.example" in run_steward(archive.home.root, "prov", "impact", "tide tables").stdout


def test_no_link_joins_a_withheld_node_to_a_visible_one(archive, tmp_path):
    export_workspace(archive, tmp_path / "one", create_protected_source())
    export_workspace(
        archive, tmp_path / "two", create_sequel_charter("one") | create_protected_source(f"{SECRET} again")
    )
    export_workspace(
        archive,
        tmp_path / "far",
        {
            "research/source-ledger.md": "- S1: The ladle rite, `research/a.md`\n  - Authority: open\n",
            "research/a.md": "Soup is served from the left.",
        },
    )
    impact = archive.impact("one:S1")
    assert (impact.episodes, impact.withheld_links) == (["one", "two"], 1)
    assert archive.impact("far:S1").episodes == ["far"]
    assert set(archive.impact("one:S1", protected=True).episodes) == {"one", "two", "far"}
