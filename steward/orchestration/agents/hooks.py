"""The hooks' entry points. An agent waits for them, so they import little and never fail."""

import json
import os
import select
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
lazy import mmap

from steward.orchestration.detached import start_detached_module
from steward.storage.home import Home
lazy from steward.orchestration.agents.context import HEADER, TIMEOUT_NOTICE, build_session_context
lazy from steward.orchestration.agents.projects import find_project_roots, find_project_workspaces

# Another process may hold the index for minutes. The session then starts with a notice instead of the briefing.
BRIEFING_TIMEOUT_SECONDS = 3.0
_PAYLOAD_TIMEOUT_SECONDS = 0.5
_MAX_PAYLOAD_BYTES = 1 << 20


def read_payload() -> dict[str, Any]:
    """Return the JSON object on stdin, or an empty one. An agent may keep the pipe open, so do not wait for its end."""
    data, deadline = b"", time.monotonic() + _PAYLOAD_TIMEOUT_SECONDS
    with suppress(OSError):
        while len(data) < _MAX_PAYLOAD_BYTES and select.select([0], [], [], max(0, deadline - time.monotonic()))[0]:
            if not (chunk := os.read(0, 1 << 16)):
                break
            data += chunk
            with suppress(ValueError, RecursionError):
                return payload if isinstance(payload := json.loads(data), dict) else {}
    return {}


def handle_session_end(home: Home, payload: dict[str, Any]) -> None:
    """Start a detached export of the closed workspaces of the session's project."""
    start_detached_module("steward.orchestration.background", home.root, *_find_roots(payload))


def handle_session_start(home: Home, agent_name: str, payload: dict[str, Any]) -> dict[str, Any]:
    """Return the hook's output in the agent's format. It is empty if there is nothing to inject."""
    event = "BeforeAgent" if payload.get("hook_event_name") == "BeforeAgent" else "SessionStart"
    if event == "BeforeAgent" and not _was_briefing_compacted(payload):
        return {}
    roots = _find_roots(payload)
    if not (workspaces := find_project_workspaces(roots, _get_working_directory(payload))):
        return {}
    contexts = [TIMEOUT_NOTICE]
    worker = threading.Thread(
        target=lambda: contexts.append(build_session_context(home, workspaces, roots)), daemon=True
    )
    worker.start()
    worker.join(BRIEFING_TIMEOUT_SECONDS)
    if not (context := contexts[-1]):
        return {}
    if agent_name == "copilot":
        return {"additionalContext": context}
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}


def _get_working_directory(payload: dict[str, Any]) -> Path:
    return Path(os.path.realpath(str(payload.get("cwd") or ".")))


def _find_roots(payload: dict[str, Any]) -> list[Path]:
    """Claude Code's `cwd` follows the agent's `cd`. Its CLAUDE_PROJECT_DIR stays where the session began."""
    working_directory = _get_working_directory(payload)
    project = Path(os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or working_directory))
    return find_project_roots(project, working_directory)


def _was_briefing_compacted(payload: dict[str, Any]) -> bool:
    """Return whether Gemini's transcript has a history summary that is newer than our last injection."""
    with (
        suppress(OSError, ValueError),
        open(str(payload.get("transcript_path")), "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as transcript,
    ):
        is_compacted = transcript.rfind(b"<state_snapshot>") > transcript.rfind(HEADER.encode())
        return is_compacted and HEADER not in str(payload.get("prompt"))
    return False
