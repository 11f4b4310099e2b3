"""Posts a chart memory to Asterion's ingest endpoint.

No message repeats a setting's value, a server's response or a library's error, since any of them may hold the token.
"""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import httpx

from steward.model.errors import BadInput
from steward.model.log import log_duration
from steward.model.software import NAME, VERSION
from steward.model.values import format_count

URL, TOKEN, PROJECT, ACTOR, TIMEOUT = (
    f"COAIA_ASTERION_{name}" for name in ("URL", "TOKEN", "PROJECT", "ACTOR", "TIMEOUT_MS")
)
MAX_BODY_BYTES = 16 * 2**20
# Seconds to wait before each attempt.
RETRY_DELAYS = (0, 0.2, 0.8)

_INGEST_PATH = "/api/ingest/coaia-narrative"
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_UNEXPANDED_VARIABLE = re.compile(r"\$\{|(?<![\w$])\$[A-Za-z_]\w*(?![\w$])")
_STATUS_MESSAGES = {
    400: f"It did not accept the request or the project's key. Check {PROJECT}, and that {URL} is an Asterion.",
    401: f"It did not accept the token. Set {TOKEN} to one that its operator issued.",
    404: f"The project is not registered there. Ask its operator to register it, and check {URL}.",
    409: "The project is fed by file sync, so it takes no posts. Write to the synced file, or use another project.",
    413: "The post is too large for it. Ask its operator to raise the limit, or to sync the chart file.",
    503: "It has no ingest tokens yet. Ask its operator to set one up, then send again.",
}


@dataclass(frozen=True)
class AsterionEndpoint:
    url: httpx.URL
    project: str
    token: str = field(repr=False)
    actor: str | None
    timeout: float

    @property
    def host(self) -> str:
        return self.url.netloc.decode()


@dataclass(frozen=True)
class PostResult:
    """`may_be_stored` is true if the server has, or may have, any part of the post."""

    error: str | None
    may_be_stored: bool
    is_transient: bool = False


def parse_endpoint(environment: Mapping[str, str], project: str | None = None) -> AsterionEndpoint:
    """Validate the COAIA_ASTERION_* variables of `environment`. `project` overrides the project's variable."""
    values = {name: environment.get(name, "").strip() for name in (URL, TOKEN, PROJECT, ACTOR, TIMEOUT)}
    values[PROJECT] = project or values[PROJECT]
    if missing := [name for name in (URL, TOKEN, PROJECT) if not values[name]]:
        raise BadInput(f"Set {' and '.join(missing)} to post to Asterion.")
    for name, value in values.items():
        if _UNEXPANDED_VARIABLE.search(value):
            raise BadInput(f"{name} holds a $VARIABLE that was not expanded. Set it to the value itself.")
        if not value.isprintable():
            raise BadInput(f"{name} holds a character that cannot be sent. Set it again.")
    if not re.fullmatch("[!-~]+", values[TOKEN]):
        raise BadInput(f"{TOKEN} holds a space or a character outside ASCII. Set it to the token alone.")
    if not re.fullmatch("[a-z0-9][a-z0-9._-]{0,63}", values[PROJECT]):
        raise BadInput(
            f"{'The `project` in steward.toml' if project else PROJECT} is not a project key. Use at most 64 of a-z, "
            "0-9, dot, underscore and hyphen, starting with a letter or digit."
        )
    if not re.fullmatch("[1-9][0-9]{0,6}", milliseconds := values[TIMEOUT] or "60000"):
        raise BadInput(f"{TIMEOUT} must be a whole number of milliseconds, from 1 to 9999999.")
    return AsterionEndpoint(
        _parse_url(values[URL]), values[PROJECT], values[TOKEN], values[ACTOR] or None, int(milliseconds) / 1000
    )


def _parse_url(base: str) -> httpx.URL:
    try:
        url = httpx.URL(base.rstrip("/") + _INGEST_PATH)
        is_valid = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16
    except httpx.InvalidURL, ValueError:
        is_valid = False
    if not is_valid or url.query or url.fragment:
        raise BadInput(f"{URL} must be a base address such as https://asterion.example, with no ? or # part.")
    if url.userinfo:
        raise BadInput(f"{URL} holds a user name or password. Remove it: the token goes in {TOKEN}.")
    if url.scheme == "http" and url.host not in _LOOPBACK_HOSTS:
        raise BadInput(f"{URL} uses plain HTTP, which is allowed only to localhost, 127.0.0.1 or [::1]. Use https.")
    return url


def build_request_body(endpoint: AsterionEndpoint, jsonl: bytes) -> bytes:
    fields = {
        "project": endpoint.project,
        "jsonl": jsonl.decode(),
        **({"actor": endpoint.actor} if endpoint.actor else {}),
    }
    body = json.dumps(fields, ensure_ascii=False).encode()
    if len(body) > MAX_BODY_BYTES:
        raise BadInput(
            f"The post would be {len(body):,} bytes, and Asterion takes at most {MAX_BODY_BYTES:,}. Ask its operator "
            "to sync the chart file instead."
        )
    return body


def post_body(endpoint: AsterionEndpoint, body: bytes) -> PostResult:
    """Post `body`, and retry after a transient failure. Asterion upserts, so a repeat is harmless."""
    headers = {
        "Authorization": f"Bearer {endpoint.token}",
        "Content-Type": "application/json",
        "Accept-Encoding": "identity",
        "User-Agent": f"{NAME}/{VERSION}",
    }
    may_be_stored = False
    try:
        # A proxy named in the environment could read a plain HTTP post, token and all.
        client = httpx.Client(headers=headers, timeout=endpoint.timeout, trust_env=endpoint.url.scheme == "https")
    except OSError, ValueError, ImportError, httpx.InvalidURL:
        return PostResult(
            "The proxy or certificate variables cannot be used. Check HTTPS_PROXY and SSL_CERT_FILE.", False
        )
    with client:
        for delay in RETRY_DELAYS:
            time.sleep(delay)
            with log_duration("post", byte_count=len(body)):
                result = _send_request(client, endpoint, body)
            may_be_stored |= result.may_be_stored
            if not result.is_transient:
                break
    return PostResult(result.error, may_be_stored)


def _send_request(client: httpx.Client, endpoint: AsterionEndpoint, body: bytes) -> PostResult:
    deadline = time.monotonic() + endpoint.timeout
    try:
        with client.stream("POST", endpoint.url, content=body) as response:
            if response.status_code != 200:
                return _interpret_status(response.status_code)
            content = bytearray()
            for chunk in response.iter_raw():
                content += chunk
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("The response exceeded the deadline.")
                if len(content) > MAX_BODY_BYTES:
                    break
            return _interpret_report(content)
    except httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError:
        return PostResult(f"No connection could be made. Check {URL}, the network and the certificate.", False, True)
    except httpx.TimeoutException:
        return PostResult(f"It timed out, and may have stored the post. Send again, or raise {TIMEOUT}.", True, True)
    except httpx.HTTPError:
        return PostResult("The connection broke, and it may have stored the post. Send again.", True, True)


def _interpret_status(status: int) -> PostResult:
    if status in _STATUS_MESSAGES:
        return PostResult(f"It answered {status}. {_STATUS_MESSAGES[status]}", False)
    if 300 <= status < 400:
        return PostResult(
            f"It answered {status}, a redirect, which is never followed. Set {URL} to its final address.", False
        )
    if status == 500:
        return PostResult("It answered 500. It stopped partway, and may hold some of the post. Send again.", True, True)
    error = f"It answered {status}, which Asterion's endpoint never does. Check {URL}, and any proxy in front of it."
    # A gateway may give up on a request that Asterion goes on to store.
    return PostResult(error, not 400 <= status < 500, status > 500)


def _interpret_report(content: bytearray) -> PostResult:
    try:
        report = json.loads(content)
    except ValueError, RecursionError:
        report = None
    match report:
        case {"ok": True, "parse_errors": 0, "relations_unresolved": 0}:
            return PostResult(None, True)
        case {"ok": True, "parse_errors": int(lines), "relations_unresolved": int(relations)}:
            dropped = f"{format_count(lines, 'line')} and {format_count(relations, 'relation')}"
            return PostResult(f"It answered 200 but dropped {dropped}. Ask its operator to look in its log.", True)
    return PostResult(f"It answered 200, but not with Asterion's report of what was stored. Check {URL}.", True)
