"""The HTTP side: guards, static files, and a few of the daemon's operations passed through."""

import json
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from knowl_shim.wire import Client, Unreachable
from knowld.errors import KnowlError
from knowld.viewer import text

_STATIC = Path(__file__).parent / "static"
_MAX_BODY = 1 << 20
_TIMEOUT = 60.0
_READS = {
    *("browse.page", "browse.atom", "browse.neighbours", "browse.overview", "browse.revision"),
    *("browse.vitals", "disputes.conflicts", "impact.findings", "sessions.told"),
}
_WRITES = {
    *("knowledge.store", "knowledge.update", "evidence.reviewed", "impact.resolve"),
    *("disputes.keep_both", "disputes.undo", "browse.reopen"),
}
_PRESENTERS: dict[str, Callable[[Any], None]] = {
    "browse.atom": text.present_atom,
    "disputes.conflicts": text.present_conflicts,
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _error(status: int, message: object) -> Response:
    return JSONResponse({"error": str(message)}, status)


class Viewer:
    """Listens from when it is made until `serve` returns."""

    def __init__(self, home: Path, port: int) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise KnowlError(
                f"cannot listen on port {port} ({cause}); choose another, or omit --port"
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._home = str(home)
        self.port: int = self._socket.getsockname()[1]
        self._hosts = [f"{name}:{self.port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]
        # No cookie holds the token, since a browser would send it to every other port of this machine.
        self._token, self._ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self.url = f"http://{self._hosts[0]}/?token={self._token}"
        # Other users can read a browser's command line, so it gets a token that works only once.
        self.launch_url = f"http://{self._hosts[0]}/?token={self._ticket}"

    def serve(self) -> None:
        routes = [
            Route("/", lambda request: FileResponse(_STATIC / "index.html")),
            Route("/api/{operation}", self._api, methods=["GET", "POST"]),
            Mount("/static", StaticFiles(directory=_STATIC)),
        ]
        app = Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=self._guard)])
        config = uvicorn.Config(app, log_level="error", lifespan="off", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([self._socket])

    async def _guard(self, request: Request, proceed: RequestResponseEndpoint) -> Response:
        response = self._intercept(request) or await proceed(request)
        response.headers.update(_HEADERS)
        return response

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host")
        if host not in self._hosts:
            return _error(403, f"this viewer answers only as {self._hosts[0]}; open the address it printed")
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return _error(403, "the request comes from another site; use the viewer's own page")
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        given = (bearer or request.query_params.get("token", "")).encode(errors="replace")
        if self._ticket and secrets.compare_digest(given, self._ticket.encode()):
            self._ticket = ""
            return RedirectResponse(self.url, 303)
        is_code = request.scope["path"].startswith("/static/")  # which is the same for everyone
        if is_code or secrets.compare_digest(given, self._token.encode()):
            return None
        return _error(401, "the token is missing or old; open the address that `knowlctl view` printed")

    async def _api(self, request: Request) -> Response:
        operation = request.path_params["operation"]
        if operation not in _READS | _WRITES:
            return _error(404, f"no such operation; there are: {', '.join(sorted(_READS | _WRITES))}")
        if operation in _WRITES and request.method != "POST":
            return _error(405, f"{operation} changes memory, so it needs a POST")
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_BODY:
                return _error(413, "the request is over the limit of 1 MB; send less at a time")
        return await run_in_threadpool(self._call, operation, body or b"{}")

    def _call(self, operation: str, body: bytes) -> Response:
        # An edit here is a person's, even when an agent's shell started the command.
        fields = [b"operation=" + operation.encode(), b"actor=viewer"]
        try:
            with closing(Client(self._home)) as client:
                status, out, err = client.request(b"call", fields, body, _TIMEOUT)
        except Unreachable as error:
            return _error(503, error)
        if status == b"error":
            return _error(400, err.decode())
        result = json.loads(out)
        if present := _PRESENTERS.get(operation):
            present(result)
        return JSONResponse({"result": result, "notices": err.decode().splitlines()})
