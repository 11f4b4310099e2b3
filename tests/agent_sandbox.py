"""Runs one session of a real agent against a mock model, in a network namespace that has only loopback.

`run_session` starts this module under `unshare`. The module exits before it starts the agent if it finds any other
network interface.
"""

import fcntl
import json
import shutil
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

UNSHARE = ["unshare", "--map-root-user", "--net"]
MODEL_PORT = 8741
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"
ASTERION_TOKEN = "dummy-token"
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def can_create_namespace():
    return bool(shutil.which("unshare")) and not subprocess.run([*UNSHARE, "true"], capture_output=True).returncode


def run_session(command, directory, environment, tool_calls=()):
    """Return the model's request bodies. The model makes each `(tool, arguments)` call in turn, and then stops."""
    session = {"command": list(map(str, command)), "environment": environment, "tool_calls": tool_calls}
    process = subprocess.run(
        [*UNSHARE, sys.executable, "-P", __file__],
        input=json.dumps(session),
        cwd=directory,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def build_codex_events(tool_call, call_id):
    """Events of OpenAI's Responses API."""
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if tool_call:
        item = {"type": "function_call", "call_id": call_id, "namespace": "mcp__steward", "name": tool_call[0]}
        item["arguments"] = json.dumps(tool_call[1])
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id}},
    ]


def build_gemini_events(tool_call, call_id, text="Done."):
    """Events of Google's streamGenerateContent API."""
    part = {"text": text}
    if tool_call:
        part = {"functionCall": {"id": call_id, "name": f"mcp_steward_{tool_call[0]}", "args": tool_call[1]}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class MockModelHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/responses") or ":streamGenerateContent" in self.path:
            self.server.requests.append(body)
            build_events = build_codex_events if self.path.endswith("/responses") else build_gemini_events
            events = build_events(next(self.server.tool_calls, None), f"call_{len(self.server.requests)}")
            self.send_body("text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events))
        elif ":generateContent" in self.path:  # Gemini asks for a summary when it compacts its history.
            (event,) = build_gemini_events(None, None, "<state_snapshot>A summary.</state_snapshot>")
            self.send_body("application/json", json.dumps(event))
        elif self.path.startswith("/api/ingest/") and self.headers["Authorization"] == f"Bearer {ASTERION_TOKEN}":
            self.send_body("application/json", json.dumps({"ok": True, "parse_errors": 0, "relations_unresolved": 0}))
        else:
            self.send_error(404)

    def send_body(self, content_type, text):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())


def main():
    if (interfaces := [name for _, name in socket.if_nameindex()]) != ["lo"]:
        sys.exit(f"Expected a network namespace with only the interface lo, found {interfaces}.")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    session = json.load(sys.stdin)
    server = ThreadingHTTPServer(("127.0.0.1", MODEL_PORT), MockModelHandler)
    server.requests, server.tool_calls = [], iter(session["tool_calls"])
    threading.Thread(target=server.serve_forever, daemon=True).start()
    options = {"stdin": subprocess.DEVNULL, "stdout": sys.stderr, "timeout": 300, "check": True}
    subprocess.run(session["command"], env=session["environment"], **options)
    json.dump(server.requests, sys.stdout)


if __name__ == "__main__":
    main()
