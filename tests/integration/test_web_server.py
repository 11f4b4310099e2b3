"""The server of `steward ui`: its guards, its actions, and what its routes disclose."""

import io
import json
import zipfile

import pytest

from steward.model.errors import BadInput
from steward.operations.views import VIEWS
from steward.web.actions import ACTIONS
from steward.web.application import MAX_BODY_BYTES
from steward.web.server import WebServer
from tests.support import (
    SECRET,
    create_protected_source,
    create_sequel_charter,
    create_workspace,
    snapshot_directory,
    write_files,
)
from tests.web import request_inbox, request_views, serve_archive

PROTECTED_WORDS = ("heron", "ladle", "rite.md")
QUOTING_CHAPTER = {"chapters/chapter-01.md": f"# One\n\nShe whispered that {SECRET}, and left.\n"}


@pytest.fixture
def client(archive, tmp_path):
    """The archive has `tale` in two versions with a sacred source, a conflicting sequel, and a blocked workspace."""
    ledger = f"## Facts\n\n- F1: The tower has nine bells\n- F2: Remember that {SECRET}\n"
    files = {"continuity-ledger.md": ledger, "story-bible.md": "## Characters\n\n- **Ona Vale**: a ringer\n"}
    archive.export(tale := create_workspace(tmp_path / "tale", create_protected_source() | files))
    archive.export(write_files(tale, {"continuity-ledger.md": f"{ledger}- F3: They say {SECRET} at dawn\n"}))
    sequel = create_sequel_charter("tale") | {"continuity-ledger.md": "## Facts\n\n- F1: The tower has ten bells\n"}
    archive.export(create_workspace(tmp_path / "sequel", sequel))
    archive.batch(create_workspace(tmp_path / "quoting", create_protected_source() | QUOTING_CHAPTER))
    with serve_archive(archive) as client:
        yield client


def read_journal(archive):
    return [json.loads(line) for line in archive.home.journal.read_text().splitlines()]


def test_a_request_needs_the_token_the_host_and_the_origin(client, archive):
    origin, before = client.headers["Origin"], snapshot_directory(archive.home.root)
    refused = [
        client.get(f"{origin}/"),
        client.get(f"{origin}/views/health"),
        client.get(f"{origin}/{'é' * 32}/views/health"),
        client.get("views/health", headers={"Host": "archive.invalid"}),
        client.get("views/health", headers={"Origin": "http://archive.invalid"}),
        *(client.post("actions/audit", json={}, headers={"Origin": other}) for other in ("null", "http://127.0.0.1")),
    ]
    del client.headers["Origin"]
    refused.append(client.post("actions/audit", json={}))
    assert {response.status_code for response in refused} == {403}
    assert client.get("views/health").status_code == 200
    assert snapshot_directory(archive.home.root) == before


def test_each_launch_has_its_own_token_and_a_code_that_works_once(archive):
    with serve_archive(archive) as first, serve_archive(archive) as second:
        assert first.base_url.path != second.base_url.path and first.base_url.host == "127.0.0.1"
        assert first.get(first.application.launch_url).headers["Location"] == first.base_url.path
        assert first.get(first.application.launch_url).status_code == 403
        with pytest.raises(BadInput, match="Cannot listen on port"):
            WebServer(archive, first.base_url.port)
    assert not archive.home.root.exists()


def test_a_get_changes_nothing_and_has_a_strict_policy(client, archive):
    archive.status()
    before = snapshot_directory(archive.home.root)
    responses = request_views(client, archive, ["bells"])
    assert {response.status_code for response in responses} == {200}
    assert {client.get(f"actions/{name}").status_code for name in ACTIONS} == {405}
    assert snapshot_directory(archive.home.root) == before
    for policy in {response.headers["Content-Security-Policy"] for response in responses}:
        assert policy.startswith("default-src 'none'") and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_bad_input_gets_a_message(client, tmp_path):
    for response, expected_status, expected_message in (
        (client.get("views/nothing"), 400, "Unknown view"),
        (client.get("views/episode"), 400, "not valid"),
        (client.get("views/episode?episode=tale&protected=1"), 400, "not valid"),
        (client.get("views/episode?episode=gone"), 400, "no episode 'gone'"),
        (client.get("views/archive?page=0"), 400, "expected a number"),
        (client.get(f"views/archive?page={'9' * 30}"), 400, "expected a number"),
        (client.get("views/world?world=tale&kind=name"), 400, "no 'current' list"),
        (client.get("views/entity?world=tale&entity=nobody"), 400, "no such character"),
        (client.get("views/impact?source=tale:fact/F1"), 400, "no source"),
        (client.get("views/blocked?workspace=."), 400, "full path"),
        (client.post("actions/export", json={"workspace": str(tmp_path / "gone")}), 400, "gone"),
        (client.post("actions/link", content=b"{"), 400, "not valid"),
        (client.post("actions/correct", json={"item": "tale:F1", "by": " ", "retract": True}), 400, "name of the"),
        (client.post("actions/link", content=b" " * (MAX_BODY_BYTES + 1)), 413, "exceeds"),
    ):
        assert response.status_code == expected_status and expected_message in response.json()["error"], response.url


def test_no_route_discloses_protected_wording(client, archive, tmp_path):
    """Every view and every action is requested. With `protected`, the same views do show the wording."""
    queries = ["heron", "tale:F2", "F2", "continuity-ledger.md:4", "chapters/chapter-01.md:3"]
    with serve_archive(archive, protected=True) as keeper:
        assert all(word in "".join(r.text for r in request_views(keeper, archive)) for word in PROTECTED_WORDS)
    responses = request_views(client, archive, queries)
    workspace, attribution = str(tmp_path / "quoting"), {"by": "Ona", "reason": "Asked"}
    release = [blocker["finding"]["id"] for blocker in request_inbox(client)[-1].json()["blockers"]]
    for name, values in (
        ("link", {"item": "sequel:F1", "relation": "replaces", "other": "tale:F2", "by": "Ona"}),
        ("correct", {"item": "tale:F3", "retract": True, "by": "Ona"}),
        ("export", {"workspace": workspace, "release": release, "by": "Ona"}),
        ("audit", {}),
        ("download", {"episode": "tale", "format": "html"}),
        ("plan-revoke", {"target": "tale:S1"}),
        ("plan-withdraw", {"target": "tale"}),
        ("revoke", {"target": "tale:S1", "confirmation": "tale:S1", **attribution}),
        ("withdraw", {"target": "tale", "confirmation": "tale", **attribution}),
    ):
        responses.append(client.post(f"actions/{name}", json=values))
        responses += request_views(client, archive, queries) if name in ("export", "withdraw") else []
    assert {response.url.path.split("/")[-1] for response in responses} == {"", *VIEWS, *ACTIONS}
    assert [(r.url.path, r.text) for r in responses if r.status_code != 200] == []
    assert [(r.url.path, word) for r in responses for word in PROTECTED_WORDS if word in r.text] == []


def test_a_blocked_passage_is_shown_beside_its_source_only_if_protected(client, archive):
    (blocker,) = request_inbox(client)[-1].json()["blockers"]
    assert (blocker["passage"], blocker["source_passage"]) == (None, None)
    with serve_archive(archive, protected=True) as keeper:
        (blocker,) = request_inbox(keeper)[-1].json()["blockers"]
    assert SECRET in blocker["passage"]["text"] and blocker["source_passage"]["text"] == SECRET


@pytest.mark.parametrize(("action", "target"), [("withdraw", "sequel"), ("revoke", "tale:S1")])
def test_a_removal_needs_its_target_typed(client, archive, action, target):
    before, values = snapshot_directory(archive.home.root), {"target": target, "by": "Ona", "reason": "Asked"}
    assert client.post(f"actions/plan-{action}", json={"target": target}).json()["done"] is False
    assert client.post(f"actions/{action}", json=values | {"confirmation": "yes"}).status_code == 400
    assert snapshot_directory(archive.home.root) == before
    assert client.post(f"actions/{action}", json=values | {"confirmation": target}).json()["done"] is True
    assert "Ona" in [event["actor"] for event in read_journal(archive)]


def test_each_format_is_downloaded_and_journalled(client, archive):
    for file_format, marker in {
        "md": b"kettle",
        "html": b"<html",
        "epub": b"epub+zip",
        "pdf": b"%PDF",
        "docx": b"word/",
    }.items():
        assert marker in client.post("actions/download", json={"episode": "tale", "format": file_format}).content
    values = {"world": "tale", "format": "zip"}
    with zipfile.ZipFile(io.BytesIO(client.post("actions/download", json=values).content)) as package:
        assert b"kettle of sequel" in package.read("story.md")
    assert [event["event"] for event in read_journal(archive)].count("delivered") == 7
