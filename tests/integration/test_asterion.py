"""Posting to Asterion, against a mock of its ingest endpoint on the loopback interface."""

import re
import socket

import pytest

from steward import BadInput, Blocked, StewardError
from steward.integrations import asterion
from steward.model.receipts import Receipt
from steward.operations.posting import post_enabled_worlds
from steward.storage import journal
from tests.mock_asterion import SUCCESS_REPORT, TOKEN, start_mock_server
from tests.support import (
    SECRET,
    create_protected_source,
    create_workspace,
    get_finding_codes,
    run_json,
    run_steward,
    write_files,
)

CHARTER, COMMISSIONS = "session-charter.md", "followup-commissions.md"


@pytest.fixture
def server():
    with start_mock_server() as server:
        yield server


@pytest.fixture
def export_workspace(tmp_path, archive):
    def export_files(name, files=None, **options):
        return archive.export(create_workspace(tmp_path / name, files), **options)

    return export_files


@pytest.fixture
def file(tmp_path):
    return tmp_path / "memory.jsonl"


@pytest.fixture
def send_charts(export_workspace, archive, file):
    export_workspace("tale", {COMMISSIONS: "- FC1: Draw the map.\n"})
    return lambda: archive.charts("tale", file, send=True)


def list_sent_events(archive):
    return [event for event, _ in journal.read_events(archive.home.journal) if event["event"] == "sent"]


def test_send_posts_only_our_records_and_journals_it_once(server, send_charts, home, archive, file, monkeypatch):
    """A resend has the same body and adds no line. Without --send nothing is posted."""
    monkeypatch.setenv("COAIA_ASTERION_ACTOR", "Ona")
    archive.charts("tale", file)
    our_records = file.read_text()
    file.write_text(our_records + '{"type":"entity","name":"theirs"}\n')
    assert not server.posts and run_json(home, "charts", "tale", "--to", file, "--send")["sent"] is True
    server.responses = [SUCCESS_REPORT | {"unchanged": True}]
    assert send_charts().sent
    expected = {"path": "/api/ingest/coaia-narrative", "authorization": f"Bearer {TOKEN}", "project": "tales"}
    assert server.posts == [{**expected, "jsonl": our_records, "actor": "Ona"}] * 2
    (event,) = list_sent_events(archive)
    assert [event[key] for key in ("world", "episodes", "project", "host")] == ["tale", ["tale"], "tales", server.host]
    archive.acknowledge("tale:FC1")
    assert send_charts().sent and len(list_sent_events(archive)) == 2
    assert not re.search(f"{TOKEN}|Draw the map", archive.home.journal.read_text())


@pytest.mark.parametrize(
    ("response", "expected_message", "attempt_count", "may_be_stored"),
    [
        (400, "did not accept the request", 1, False),
        (401, "did not accept the token", 1, False),
        (404, "not registered", 1, False),
        (409, "file sync", 1, False),
        (413, "too large", 1, False),
        (503, "no ingest tokens", 1, False),
        (307, "redirect", 1, False),
        (403, "answered 403", 1, False),
        (500, "stopped partway", 3, True),
        (504, "answered 504", 3, True),
        ("stall", "timed out", 3, True),
        ("hang up", "connection broke", 3, True),
        (SUCCESS_REPORT | {"parse_errors": 2}, "dropped 2 lines", 1, True),
        (SUCCESS_REPORT | {"relations_unresolved": 1}, "1 relation", 1, True),
        ("Welcome", "not with Asterion's report", 1, True),
    ],
)
def test_each_failure_has_its_own_message(
    response, expected_message, attempt_count, may_be_stored, server, send_charts, archive, file, monkeypatch
):
    """Only transient failures are retried, a possible copy is journaled, and the post can be repeated."""
    server.responses = [response]
    with monkeypatch.context() as patch, pytest.raises(StewardError, match=expected_message) as failure:
        patch.setenv("COAIA_ASTERION_TIMEOUT_MS", "200" if response == "stall" else "")
        send_charts()
    assert TOKEN not in str(failure.value) and "Draw the map." in file.read_text()
    assert (len(server.posts), len(list_sent_events(archive))) == (attempt_count, may_be_stored)
    server.responses = [SUCCESS_REPORT]
    assert send_charts().sent and len(list_sent_events(archive)) == 1


def test_transient_failure_is_retried_and_journaled(server, send_charts, archive):
    """A refusal after a 500 does not undo what the 500 may have stored."""
    server.responses = [500, 401]
    with pytest.raises(StewardError, match="401"):
        send_charts()
    assert len(list_sent_events(archive)) == 1
    server.responses = [500, SUCCESS_REPORT]
    assert send_charts().sent and server.posts == server.posts[:1] * 4


def test_post_records_no_event_on_connection_error(server, send_charts, archive, monkeypatch):
    """The port is this test's own, bound but never opened."""
    with socket.socket() as closed_socket, pytest.raises(StewardError, match="No connection"):
        closed_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv("COAIA_ASTERION_URL", f"http://127.0.0.1:{closed_socket.getsockname()[1]}")
        send_charts()
    assert not list_sent_events(archive)


def test_the_token_is_in_no_output(server, send_charts, home, file):
    """Even when the server repeats it."""
    server.responses = [401]
    process = run_steward(home, "charts", "tale", "--to", file, "--send", "--json")
    assert process.returncode == 1 and "401" in process.stderr and TOKEN not in process.stdout + process.stderr
    assert not any(TOKEN.encode() in path.read_bytes() for path in file.parent.rglob("*") if path.is_file())


def test_a_missing_setting_is_named(server, send_charts, monkeypatch):
    """And only that one."""
    for name in ("COAIA_ASTERION_URL", "COAIA_ASTERION_TOKEN", "COAIA_ASTERION_PROJECT"):
        with monkeypatch.context() as patch, pytest.raises(BadInput) as failure:
            patch.delenv(name)
            send_charts()
        assert re.findall(r"COAIA_\w+", str(failure.value)) == [name]
    assert not server.posts


@pytest.mark.parametrize(
    ("name", "value", "expected_message"),
    [
        ("URL", "http://asterion.invalid", "plain HTTP"),
        ("URL", "http://localhost.invalid", "plain HTTP"),
        ("URL", f"https://ona:{TOKEN}@asterion.invalid", "user name or password"),
        ("URL", f"https://asterion.invalid/?key={TOKEN}", "base address"),
        ("URL", "asterion.invalid", "base address"),
        ("URL", "https://${HOST}", "not expanded"),
        ("TOKEN", "$ASTERION_TOKEN", "not expanded"),
        ("TOKEN", f"{TOKEN}\nmore", "cannot be sent"),
        ("TOKEN", f"Bearer {TOKEN}", "token alone"),
        ("PROJECT", "Tales", "not a project key"),
        ("TIMEOUT_MS", "soon", "milliseconds"),
    ],
)
def test_an_unsafe_setting_is_refused_without_being_repeated(name, value, expected_message):
    """Reading the settings opens no connection."""
    settings = {"URL": "https://asterion.invalid", "TOKEN": TOKEN, "PROJECT": "tales", name: value}
    with pytest.raises(BadInput, match=f"COAIA_ASTERION_{name} .*{expected_message}") as failure:
        asterion.parse_endpoint({f"COAIA_ASTERION_{key}": setting for key, setting in settings.items()})
    assert TOKEN not in str(failure.value)


def test_plain_http_never_goes_through_a_proxy(server, send_charts, monkeypatch):
    """A proxy would be asked for the whole address, not the path."""
    monkeypatch.setenv("http_proxy", f"http://{server.host}")
    monkeypatch.setenv("no_proxy", "")
    assert send_charts().sent and server.posts[0]["path"].startswith("/api/")


def test_the_size_limit_counts_the_bytes_of_the_body():
    """Escapes included, since Asterion goes by Content-Length."""
    endpoint = asterion.parse_endpoint({asterion.URL: "https://asterion.invalid", asterion.TOKEN: TOKEN}, "tales")
    capacity = 16_777_216 - len(asterion.build_request_body(endpoint, b""))
    assert len(asterion.build_request_body(endpoint, b"a" * capacity)) == 16_777_216
    with pytest.raises(BadInput, match="at most 16,777,216"):
        asterion.build_request_body(endpoint, b"a" * (capacity - 1) + b'"')


def test_protected_items_and_provisional_episodes_are_never_posted(server, export_workspace, archive, file):
    """No record refers to them either, so Asterion has nothing to drop."""
    commissions = f"- FC1: Stage {SECRET}\n- FC2: Draw the map.\n"
    export_workspace(
        "one", {COMMISSIONS: commissions, "beat-map.md": f"- B1: She hears {SECRET}\n", **create_protected_source()}
    )
    export_workspace("draft", {CHARTER: "- Title: Unsure\n- Commission: one:FC2\n"}, provisional=True)
    export_workspace("three", {CHARTER: "- Parent episode: draft\n"})
    result = archive.charts("one", file, send=True)
    posted = server.posts[0]["jsonl"]
    assert "Unsure" in file.read_text() and not re.search("heron|withheld|Unsure|draft", posted)
    assert len(set(re.findall(r"chart_\d+", posted))) == 2 and list_sent_events(archive)[0]["episodes"] == [
        "one",
        "three",
    ]
    assert get_finding_codes(result.findings, "note") == ["not-charted", "provisional-not-posted"]
    export_workspace("alone", provisional=True)
    assert not archive.charts("alone", file, send=True).sent and len(server.posts) == 1


@pytest.mark.parametrize("marked_by", ["settings", "episode"])
def test_a_private_world_goes_only_to_a_project_called_private(marked_by, server, send_charts, export_workspace, home):
    private_project = '[worlds.TALE]\nproject = "our_records"\nproject_is_private = true\n'
    if marked_by == "episode":
        charter = "- Parent episode: tale\n- Visibility: private\n"
        export_workspace("two", {CHARTER: charter}, provisional=True)
    else:
        write_files(home, {"steward.toml": "[worlds.Tale]\nprivate = true\n"})
    with pytest.raises(Blocked, match="is private"):
        send_charts()
    assert not server.posts
    write_files(home, {"steward.toml": private_project + "private = true\n"})
    assert send_charts().project == server.posts[0]["project"] == "our_records"


def test_invalid_settings_stop_every_post(server, send_charts, home, archive):
    """They stop --send, and are a warning on an export that had already read them."""
    for settings in ("[worlds.tale]\nsend = true\nprivat = true", "[worlds.tale"):
        write_files(home, {"steward.toml": settings})
        with pytest.raises(BadInput, match=r"steward\.toml"):
            send_charts()
        (receipt,) = post_enabled_worlds(archive.home, [Receipt("archived", "tale", world="tale")])
        assert get_finding_codes(receipt.findings, "warning") == ["not-posted"]
    assert not server.posts


def test_an_opt_in_posts_each_changed_world_once(server, export_workspace, home, archive):
    """Not another world, and not for an export that changed nothing."""
    receipts = [
        export_workspace("one"),
        export_workspace("two", {CHARTER: "- Parent episode: one\n"}),
        export_workspace("other"),
        Receipt("blocked", "elsewhere"),
    ]
    assert post_enabled_worlds(archive.home, receipts) == receipts and not server.posts
    write_files(home, {"steward.toml": "[worlds.One]\nsend = true\n"})
    assert post_enabled_worlds(archive.home, receipts) == receipts
    assert export_workspace("one").status == "unchanged"
    assert len(server.posts) == 1 and list_sent_events(archive)[0]["episodes"] == ["one", "two"]


def test_a_failed_post_is_a_warning_and_the_next_export_retries_it(server, export_workspace, home):
    """Even if that export changes nothing."""
    write_files(home, {"steward.toml": "[worlds.one]\nsend = true\n"})
    server.responses = [503, SUCCESS_REPORT]
    receipt = export_workspace("one")
    assert receipt.status == "archived" and "not-posted" in get_finding_codes(receipt.findings, "warning")
    for _ in range(2):
        receipt = export_workspace("one")
        assert receipt.status == "unchanged" and "not-posted" not in get_finding_codes(receipt.findings, "warning")
    assert len(server.posts) == 2


def test_a_second_world_in_one_project_is_warned_of(server, send_charts, export_workspace, archive, file):
    """A project takes one file, and a post holds one world."""
    assert not send_charts().findings
    export_workspace("other")
    assert get_finding_codes(archive.charts("other", file, send=True).findings, "warning") == ["shared-project"]


def test_export_without_send_setting_posts_nothing(server, export_workspace, home):
    """The COAIA_ASTERION_* variables alone do not enable posting."""
    write_files(home, {"steward.toml": "[worlds.tale]\nprivate = false\n"})
    assert export_workspace("tale").status == "archived"
    assert not server.posts and not (home / "posts").exists()


def test_nothing_is_posted_while_a_table_names_an_unknown_world(server, send_charts, export_workspace, home):
    """The table may be a misspelt `private = true`, so it stops --send and the post after an export."""
    write_files(home, {"steward.toml": "[worlds.talle]\nprivate = true\n[worlds.other]\nsend = true\n"})
    assert "not-posted" in get_finding_codes(export_workspace("other").findings, "warning")
    with pytest.raises(BadInput, match=r"\[worlds.talle\] names no known world; the nearest is `tale`"):
        send_charts()
    assert not server.posts
