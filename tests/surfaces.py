"""Everything that leaves an archive, as bytes, so that a test can search it for protected material."""

import asyncio
import io
import re
import zipfile
from contextlib import suppress

from steward import StewardError
from steward.extraction.text import extract_text
from steward.mcp import build_server
from steward.model.values import to_json
from steward.orchestration.artifacts import format_receipt
from tests.mock_asterion import start_mock_server
from tests.support import snapshot_directory
from tests.web import request_inbox, request_views, serve_archive


def _iter_calls(archive, workspace, output_directory, queries):
    """Yield the name of each surface, and a function that returns what it shows."""
    server = build_server(archive)

    def call_tool(name, **arguments):
        return asyncio.run(server.call_tool(name, arguments)).model_dump_json()

    yield "check", lambda: archive.check(workspace)
    yield "MCP check", lambda: call_tool("check", workspace=str(workspace))
    yield "batch", lambda: archive.batch(workspace)
    yield "ui inbox", lambda: _read_routes(archive, request_inbox)
    yield "session start", lambda: archive.start_session("claude", {"cwd": str(workspace)})
    receipt = archive.export(workspace)
    receipt = archive.export(workspace, provisional=True) if receipt.status == "blocked" else receipt
    yield "receipt", lambda: [receipt, format_receipt(receipt), archive.status()]
    if receipt.status == "blocked":
        return
    episode, world = receipt.episode, receipt.world
    yield "memory", lambda: [archive.show(episode), archive.lineage(world)]
    yield "NCP", lambda: archive.ncp(episode)
    yield "recall", lambda: [archive.recall(query) for query in (None, *queries)]
    yield "inherit", lambda: [archive.inherit(world), archive.commissions()]
    yield "lorebook", lambda: archive.lorebook(world)
    names = (entry.name for entry in archive.inherit(world).characters if entry.name)
    yield "entity", lambda: [archive.proposals(), *map(archive.entity, names)]
    yield "graph", lambda: [archive.graph(episode, name) for name in ("turtle", "prov-json", "mermaid")]
    yield "query", lambda: archive.query("SELECT * { ?s ?p ?o }")
    yield "MCP", lambda: [call_tool("inherit", world=world), *(call_tool("recall", query=query) for query in queries)]
    for source in archive.show(episode).provenance.sources:
        yield "trace", lambda name=f"{episode}:source/{source.id}": [archive.why(name), archive.impact(name)]
    yield "deliver", lambda: archive.deliver(episode, output_directory / "packet", audience="collaborator")
    yield "pack", lambda: archive.pack(episode, output_directory / "pack.zip")
    yield "inspect", lambda: archive.inspect(output_directory / "page.html")
    yield "ui", lambda: _read_routes(archive, lambda client: _request_routes(client, archive, episode, queries))
    with start_mock_server() as asterion:
        yield "posts", lambda: [archive.charts(world, output_directory / "charts.jsonl", send=True), asterion.posts]
    for commission in archive.commissions(state="open")[:1]:
        yield "start", lambda name=commission.id: archive.start(name, output_directory / "next")


def _read_routes(archive, request):
    with serve_archive(archive) as client:
        responses = request(client)
    assert [(response.url.path, response.text) for response in responses if response.status_code >= 500] == []
    return [response.text for response in responses]


def _request_routes(client, archive, episode, queries):
    """Request every route that leaves the memory as it is. test_web_server.py has the other actions."""
    protected_ids = [source.id for source in archive.show(episode).provenance.sources if source.protected]
    return [
        *request_views(client, archive, queries),
        *(client.post("actions/plan-revoke", json={"target": f"{episode}:{name}"}) for name in protected_ids[:1]),
        client.post("actions/plan-withdraw", json={"target": episode}),
        client.post("actions/download", json={"episode": episode, "format": "html"}),
    ]


def _expand_file(name, content):
    yield name, content
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as package:
            yield from ((f"{name}/{member}", package.read(member)) for member in package.namelist())
    elif name.endswith(".pdf"):
        yield name, (extract_text(name, content) or "").encode()


def collect_surfaces(archive, workspace, output_directory, queries=()):
    """Export `workspace`, provisionally if need be. Return the name and content of every result and written file."""
    output_directory.mkdir(parents=True, exist_ok=True)
    surfaces = []
    for name, call in _iter_calls(archive, workspace, output_directory, queries):
        try:
            surfaces.append((name, to_json(call()).encode()))
        except StewardError as error:
            surfaces.append((name, str(error).encode()))
    for directory in (output_directory, archive.home.deliveries):
        for name, (content, _) in snapshot_directory(directory).items():
            surfaces += _expand_file(name, content)
    for name in ("journal.jsonl", "index.sqlite"):
        with suppress(FileNotFoundError):  # A blocked export writes neither.
            surfaces.append((name, (archive.home.root / name).read_bytes()))
    return surfaces


def find_leaks(surfaces, pattern):
    """Return the names of the `surfaces` that match the regular expression `pattern`, in any case."""
    return sorted({name for name, content in surfaces if re.search(pattern.encode(), content, re.IGNORECASE)})
