"""The routes, and the checks that every request passes first."""

import secrets
from collections.abc import Callable

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from steward import api
from steward.model.errors import BadInput, StewardError
from steward.model.sockets import LOOPBACK
from steward.model.values import to_json
from steward.web.actions import ACTIONS

MAX_BODY_BYTES = 1 << 18
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Application:
    """An ASGI application whose routes are all below `/<token>/`.

    A cookie would also be sent to every other port of this host, so the token is part of the path.
    """

    def __init__(self, archive: api.Archive, port: int, protected: bool) -> None:
        self._archive, self._protected, self._page = archive, protected, api.render_page(protected)
        self._hosts = (f"{LOOPBACK}:{port}", f"localhost:{port}")
        self._token = secrets.token_urlsafe(24)
        # Other users can read a browser's command line, so that gets a code which redirects only once.
        self._launch_code: str | None = secrets.token_urlsafe(24)
        self.url, self.launch_url = (
            f"http://{LOOPBACK}:{port}/{secret}/" for secret in (self._token, self._launch_code)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._respond(Request(scope, receive))
        response.headers.update({**_HEADERS, "Content-Security-Policy": f"{self._page.policy}; frame-ancestors 'none'"})
        await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in self._hosts:
            return _create_error(403, f"The Host header must be {self._hosts[0]}.")
        if origin != f"http://{host}" and (origin or request.method != "GET"):
            return _create_error(403, f"The Origin header must be http://{host}.")
        secret, slash, route = request.scope["path"].removeprefix("/").partition("/")
        if _is_equal(secret, self._launch_code):
            self._launch_code = None
            return RedirectResponse(f"/{self._token}/")
        if not _is_equal(secret, self._token):
            return _create_error(403, "This address has expired. Use the one that `steward ui` printed at its start.")
        match request.method, route.split("/"):
            case "GET", [""] if not slash:
                return RedirectResponse(f"/{self._token}/")
            case "GET", [""]:
                return Response(self._page.html, media_type="text/html")
            case "GET", ["views", name]:
                parameters = dict(request.query_params)
                return await _call_api(lambda: self._archive.view(name, parameters, protected=self._protected))
            case "POST", ["actions", name] if name in ACTIONS:
                return await self._run_action(name, request)
            case _, ["actions", name] if name in ACTIONS:
                return _create_error(405, f"The action {name} needs a POST.")
        return _create_error(404, "There is no such route.")

    async def _run_action(self, name: str, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_BODY_BYTES:
                return _create_error(413, f"The request body exceeds {MAX_BODY_BYTES:,} bytes.")
        try:
            action = ACTIONS[name].model_validate_json(body)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc'])) or 'body'}: {each['msg']}" for each in error.errors())
            return _create_error(400, f"The request is not valid. {'; '.join(problems)}.")
        return await _call_api(lambda: action.run(self._archive))


def _is_equal(candidate: str, secret: str | None) -> bool:
    return secret is not None and secrets.compare_digest(candidate.encode(errors="replace"), secret.encode())


async def _call_api(call: Callable[[], object]) -> Response:
    try:
        result = await run_in_threadpool(call)
    except Exception as error:  # A traceback could quote protected text, so no exception reaches the server's log.
        status = 400 if isinstance(error, BadInput) else 409 if isinstance(error, StewardError) else 500
        return _create_error(status, api.describe_error(error))
    if isinstance(result, bytes):
        return Response(result, media_type="application/octet-stream", headers={"Content-Disposition": "attachment"})
    return _create_json(200, result)


def _create_error(status: int, message: str) -> Response:
    return _create_json(status, {"error": message})


def _create_json(status: int, value: object) -> Response:
    return Response(to_json(value).encode(errors="replace"), status, media_type="application/json")
