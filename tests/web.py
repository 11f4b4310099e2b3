"""Runs the server of `steward ui` in a thread, and requests its routes."""

import inspect
import threading
from contextlib import contextmanager

import httpx

from steward.operations.views import VIEWS
from steward.operations.views.context import ViewContext
from steward.operations.views.snapshot import collect_views
from steward.web.server import WebServer
from steward.world.state import open_world


@contextmanager
def serve_archive(archive, protected=False):
    """Yield a client whose `base_url` has the token, and whose `application` is the server's."""
    server = WebServer(archive, 0, protected)
    thread = threading.Thread(target=server.run)
    thread.start()
    url = server.application.url
    try:
        headers = {"Origin": url.rsplit("/", 2)[0]}
        with httpx.Client(base_url=url, headers=headers, trust_env=False, verify=False, timeout=120) as client:
            client.application = server.application
            yield client
    finally:
        server.stop()
        thread.join()


def request_inbox(client):
    """Return the responses of the inbox, and of the page of each workspace in it."""
    responses = [client.get("views/waiting"), inbox := client.get("views/inbox")]
    workspaces = (row["workspace"] for row in inbox.json().get("rows", []) if row["type"] == "workspace")
    return responses + [client.get("views/blocked", params={"workspace": path}) for path in workspaces]


def request_views(client, archive, queries=()):
    """Return the responses of the page, of every view that an offline page has, of the inbox and of `queries`."""
    with open_world(archive.home) as catalog:
        keys = list(collect_views(ViewContext(catalog, False), None))
    responses = [client.get(""), *request_inbox(client)]
    for name, *values in (key.split("\n") for key in keys):
        parameter_names = list(inspect.signature(VIEWS[name]).parameters)[1:]
        responses.append(client.get(f"views/{name}", params=dict(zip(parameter_names, values, strict=False))))
    return responses + [client.get("views/search", params={"query": query}) for query in queries]
