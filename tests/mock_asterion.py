"""A stand-in for Asterion's ingest server, on the loopback interface."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from steward.integrations import asterion

TOKEN = "tok-5ecret-9f2c"
SUCCESS_REPORT = {"ok": True, "unchanged": False, "no_longer_in_file": 0, "relations_unresolved": 0, "parse_errors": 0}


class Handler(BaseHTTPRequestHandler):
    """Gives the server's `responses` in turn, and the last one from then on. An error repeats the token."""

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.posts.append({"path": self.path, "authorization": self.headers["Authorization"], **body})
        response = server.responses.pop(0) if len(server.responses) > 1 else server.responses[0]
        if response == "stall":
            server.closing.wait()
        if response in ("stall", "hang up"):
            return
        status, report = (
            (response, {"error": self.headers["Authorization"]}) if isinstance(response, int) else (200, response)
        )
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(report).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def start_mock_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as monkeypatch:
        server.posts, server.responses, server.closing = [], [SUCCESS_REPORT], threading.Event()
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        monkeypatch.setenv("COAIA_ASTERION_URL", f"http://{server.host}/")
        monkeypatch.setenv("COAIA_ASTERION_TOKEN", TOKEN)
        monkeypatch.setenv("COAIA_ASTERION_PROJECT", "tales")
        monkeypatch.setattr(asterion, "RETRY_DELAYS", (0,) * len(asterion.RETRY_DELAYS))
        yield server
        server.closing.set()
        server.shutdown()
