"""The views agree with the commands, and page their lists."""

import json
import re

import pytest

from steward import Archive
from steward.index.repository import EpisodeRepository
from steward.model.errors import BadInput
from steward.operations.views.impact import NEARBY_EPISODE_COUNT
from steward.operations.views.story import split_blocks
from steward.policy.matcher import ProtectedTextMatcher
from tests.support import (
    EXAMPLES,
    SECRET,
    WORKSPACES,
    create_protected_source,
    create_sequel_charter,
    create_workspace,
    run_json,
    snapshot_directory,
    write_files,
)


@pytest.fixture(scope="module")
def inwe(tmp_path_factory):
    archive = Archive(tmp_path_factory.mktemp("inwe"))
    for name in ("inwe-village", "inwe-flood"):
        archive.export(EXAMPLES / name)
    return archive


def get_nodes(archive, episode, **options):
    return archive.view("episode", {"episode": episode}, **options)["nodes"]


def list_world_rows(archive, world, kind, scope="current"):
    rows, view = [], {"more": True, "page": 0}
    while view["more"]:
        view = archive.view("world", {"world": world, "kind": kind, "scope": scope, "page": str(view["page"] + 1)})
        rows += view["rows"]
    return rows


def read_embedded_views(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text("utf-8"))[1])["views"]


def export_edited_flood(archive, sample, old, new):
    archive.export(EXAMPLES / "inwe-village")
    ledger = sample("inwe-flood") / "continuity-ledger.md"
    assert old in ledger.read_text()
    ledger.write_text(ledger.read_text().replace(old, new))
    archive.export(ledger.parent)


def test_one_entry_fulfils_two_promises(archive, sample):
    export_edited_flood(archive, sample, "inwe-village:P2", "inwe-village:P2, inwe-village:P4")
    nodes = get_nodes(archive, "inwe-village")
    states = [nodes[f"inwe-village:promise/P{number}"]["state"] for number in range(1, 6)]
    assert states == ["fulfilled", "fulfilled", "open", "fulfilled", "broken"]
    assert nodes["inwe-village:promise/P4"]["ended_by"]["key"] == "inwe-flood:promise/P1"


def test_a_promise_that_mentions_a_settled_one_is_new_and_open(archive, sample):
    export_edited_flood(
        archive, sample, "- **P3**:", "- **P9**: Pim will learn the knots (see inwe-village:P1)\n- **P3**:"
    )
    assert "inwe-flood:promise/P9" in [row["key"] for row in list_world_rows(archive, "inwe", "promise")]
    assert get_nodes(archive, "inwe-flood")["inwe-flood:promise/P9"]["state"] == "open"
    assert get_nodes(archive, "inwe-village")["inwe-village:promise/P1"]["state"] == "fulfilled"


def test_states_agree_with_inherit(archive):
    """On the examples and the fixture workspaces, after a decision and a retraction."""
    workspaces = [EXAMPLES / "inwe-village", EXAMPLES / "inwe-flood", *sorted(WORKSPACES.glob("salt-ledger-?"))]
    receipts = [archive.export(workspace) for workspace in workspaces]
    archive.link("inwe-flood:P2", "settles", "inwe-village:P3", by="Ona")
    archive.correct("inwe-village:F1", retract=True, by="Ona")
    assert get_nodes(archive, "inwe-village")["inwe-village:fact/F1"]["state"] == "retracted"
    for world in {receipt.world for receipt in receipts}:
        briefing = archive.inherit(world)
        nodes = [node for episode in briefing.episodes for node in get_nodes(archive, episode).values()]
        for kind, entries in {"fact": briefing.facts, "promise": briefing.promises, "rule": briefing.rules}.items():
            expected = {entry.id for entry in entries}
            assert {f"{row['episode']}:{row['id']}" for row in list_world_rows(archive, world, kind)} == expected
            holding = [node for node in nodes if node["kind"] == kind and node.get("state") in ("current", "open")]
            assert {f"{node['episode']}:{node['id']}" for node in holding} >= expected
            # A repeat has the state of its original.
            assert len({node["text"].lower().rstrip(".") for node in holding if not node.get("withheld")}) <= len(
                expected
            )


def test_the_offline_page_embeds_what_the_server_returns(inwe, tmp_path):
    views = read_embedded_views(inwe.inspect(tmp_path / "page.html").page)
    served = json.loads(json.dumps(inwe.view("episode", {"episode": "inwe-flood"}), default=str))
    assert views["episode\ninwe-flood"]["nodes"] == served["nodes"]
    assert not any("error" in view for view in views.values())


@pytest.mark.parametrize(
    ("key", "expected_words"),
    [
        ("fact/F1", "thirty-three"),
        ("fact/F2", "two hundred and twelve"),
        ("fact/F5", "Ninetieth"),
        ("character/C1", "Sefa Orrun"),
    ],
)
def test_an_item_has_its_passage(inwe, key, expected_words):
    passage = get_nodes(inwe, "inwe-village")[f"inwe-village:{key}"]["passage"]
    lines = (EXAMPLES / "inwe-village" / passage["file"]).read_text().splitlines()
    assert expected_words in lines[passage["line"] - 1]


def test_blocks_have_the_lines_of_their_source():
    source = "# The\n\n\nThe *old*\nroad.\n\n> The [end](the.md)\n\n***\n\n- The first\n- The last\n\nThe\n"
    blocks = split_blocks("one.md", source, ProtectedTextMatcher())
    assert [block.line for block in blocks if block.text] == [1, 4, 7, 11, 14]


def test_rendering_does_not_reassemble_protected_wording(archive, tmp_path):
    """The source is protected after the story was archived, and markup splits the story's words."""
    disguised = " ".join(f"{word[:2]}<b></b>{word[2:]}" for word in SECRET.split())
    archive.export(create_workspace(tmp_path / "early", {"chapters/chapter-01.md": f"# One\n\nSo {disguised}.\n"}))
    archive.export(create_workspace(tmp_path / "late", create_protected_source()))
    (chapter,) = archive.view("episode", {"episode": "early"})["chapters"]
    assert chapter["blocks"][-1] == (3, ["p", "So [withheld]."])


def test_a_restricted_source_has_its_authority_and_its_impact(inwe):
    assert get_nodes(inwe, "inwe-village")["inwe-village:source/S3"]["fields"] == [("Authority", ["restricted"])]
    reached = inwe.view("impact", {"source": "inwe-village:source/S3"})["reached"]
    assert [node["id"] for node in reached] == [n.thing.local_id for n in inwe.impact("inwe-village:S3").items] != []


def test_a_chapter_has_its_newest_version_and_a_dynamic_its_label(inwe):
    view = inwe.view("episode", {"episode": "inwe-village"})
    assert view["chapters"][0]["version"] == view["nodes"][view["chapters"][0]["key"]]["version"] == 2
    assert ("Story outcome", "success") in [(node.get("label"), node["text"]) for node in view["nodes"].values()]


def test_a_review_has_what_it_asked_for(archive, tmp_path):
    review = "# Review: chapters/chapter-01.md\n\nRoute: revise\n\n## Required Changes\n\n- Warm the kettle\n"
    archive.export(create_workspace(tmp_path / "tale", {"reviews/one.md": review}), provisional=True)
    (fields,) = [dict(node["fields"]) for node in get_nodes(archive, "tale").values() if node["kind"] == "evaluation"]
    assert (fields["Route"], fields["Asked for"]) == (["revise"], ["Warm the kettle"])


def test_a_damaged_bag_gives_a_page_with_the_audit_and_no_machine_path(archive, tmp_path):
    """The sequel's page does not depend on its parent's bag."""
    archive.export(create_workspace(tmp_path / "tale"))
    archive.export(create_workspace(tmp_path / "other", create_sequel_charter("tale")))
    archive.replicate(tmp_path / "replica")
    memory = archive.home.get_bag_path("tale", 1) / "data/episodic-memory.json"
    memory.chmod(0o600)
    memory.write_text("{}")
    archive.audit()
    page = archive.inspect(tmp_path / "page.html").page
    views = read_embedded_views(page)
    assert views["health"]["last_audit"]["ok"] is False and len(views["health"]["replicas"]) == 1
    assert "audit --repair" in views["episode\ntale"]["error"] and "error" not in views["episode\nother"]
    assert str(tmp_path) not in page.read_text("utf-8")


def test_a_view_opens_a_bounded_number_of_episodes(archive, tmp_path, monkeypatch):
    """Each episode of a chain shares a source and a character, and replaces its parent's fact."""
    for number in range(25):
        files = create_sequel_charter(f"e{number - 1}") if number else {}
        files["continuity-ledger.md"] = "## Facts\n\n" + "".join(
            f"- F{n}: Bell {number}x{n} rang\n" for n in (1, 2, 3, 4)
        )
        files["continuity-ledger.md"] += f"- F5: All is new. Replaces e{number - 1}:F1\n" * bool(number)
        files["story-bible.md"] = f"## Characters\n\n- **Ona Vale**: ringer number {number}\n"
        files["research/source-ledger.md"] = "- S1: The almanac\n  - Authority: open\n"
        create_workspace(tmp_path / f"work/e{number}", files)
    archive.batch(tmp_path / "work")
    assert len(list_world_rows(archive, "e0", "fact")) == len(archive.inherit("e0").facts) > 50
    opened, open_bag = set(), EpisodeRepository.open_bag
    monkeypatch.setattr(EpisodeRepository, "open_bag", lambda self, *key: opened.add(key[0]) or open_bag(self, *key))
    for name, parameters in (
        ("episode", {"episode": "e12"}),
        ("entity", {"world": "e0", "entity": "character:ona vale"}),
        ("world", {"world": "e0", "kind": "fact", "scope": "past"}),
        ("impact", {"source": "e12:source/S1"}),
    ):
        opened.clear()
        view = archive.view(name, parameters)
        assert len(opened) <= 12, name
    assert (view["searched_episodes"], view["episode_count"]) == (NEARBY_EPISODE_COUNT, 25)
    assert archive.view("impact", parameters | {"scope": "archive"})["reached_count"] == 24


def test_the_file_holds_protected_material_only_on_request(inwe, tmp_path):
    """By default no protected wording, title or path is in the page's bytes, and never a machine path."""
    to = tmp_path / "new/page.html"
    assert run_json(inwe.home.root, "inspect", "--to", to) == {"page": str(to), "episodes": 2}
    redacted, unredacted = to.read_text("utf-8"), inwe.inspect(to, protected=True).page.read_text("utf-8")
    for secret in ("goose fat", "Tarrow boatyard", "tarrow-letter", "preparing pitch"):
        assert secret in unredacted and secret not in redacted
    assert str(EXAMPLES) not in unredacted and str(inwe.home.root) not in unredacted
    assert to.stat().st_mode & 0o077 == 0


def test_findings_and_reviews_do_not_name_a_protected_file(archive, tmp_path):
    """The name of a protected file is withheld wherever the workspace repeats it."""
    files = create_protected_source() | {
        "research/source-ledger.md": "- S1: The ladle rite\n  - Path: research/rite.md, research/heron.wav\n"
        "  - Authority: sacred\n",
        "research/heron.wav": b"RIFF\0\xff",
        "reviews/notes.md": "# Review: research/rite.md\n\nRoute: accept\n",
    }
    workspace = create_workspace(tmp_path / "tale", files)
    release = [finding.id for finding in archive.check(workspace).findings if finding.code == "unscannable-source"]
    assert archive.export(workspace, release=release, by="Ona").status == "archived"
    redacted, unredacted = (
        archive.inspect(tmp_path / "p.html", protected=p).page.read_text("utf-8") for p in (False, True)
    )
    for secret in ("heron.wav", "rite.md"):
        assert secret in unredacted and secret not in redacted


def test_an_unsafe_destination_is_refused(archive, tmp_path):
    """A directory, a workspace, a bag, a delivery and another's file stay as they are, also behind a link."""
    workspace = create_workspace(tmp_path / "tale")
    archive.export(workspace)
    write_files(tmp_path, {"notes.html": "<p>Mine</p>"})
    (tmp_path / "link").symlink_to(workspace)
    before = snapshot_directory(tmp_path)
    for destination, expected_message in {
        tmp_path: "is a directory",
        tmp_path / "link/exports/page.html": "inside a workspace",
        archive.home.get_bag_path("tale", 1) / "page.html": "inside a bag",
        archive.home.get_delivery_path("tale") / "page.html": "archive's home",
        tmp_path / "notes.html": "not an inspection page",
    }.items():
        with pytest.raises(BadInput, match=expected_message):
            archive.inspect(destination)
    assert snapshot_directory(tmp_path) == before
