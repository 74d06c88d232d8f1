"""The middleware that admits or refuses each request and WebSocket, with sign-in and without."""

import re
from functools import partial
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from components.server import round_trip
from components.server.visits import MEDIA, SignedInStream, Visit, Visits, stream_to_stranger
from ktmodels.access.sign_in import HOW_TO_SHARE, SignIn, host_of
from ktmodels.locations import is_loopback
from ktmodels.services.server import Server

_OF_A_PROXY = ("forwarded", "x-forwarded-", "x-real-ip", "via", "x-original-", "cf-connecting-ip")

# The empty page under any page's name, its scripts, and the way to the provider and back.
_FOR_ANYONE = re.compile(
    r"/[\w.-]*/?|/static/.*|/auth/log(in|out)|(/\w+)?/_stcore/(health|host-config|stream)"
)
_UPLOADS = "/_stcore/upload_file/"


def _refusal(scope: Scope, status: int, reason: str) -> ASGIApp:
    """The application that turns a request or a WebSocket away."""
    if scope["type"] == "websocket":
        return WebSocketClose(code=1008)
    return PlainTextResponse(reason, status, headers={"Cache-Control": "no-store"})


class LocalOnly:
    """Without sign-in, serves only a browser on this machine, whatever address the server listens on."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] != "lifespan" and (objection := _objection(scope)):
            status, sign = objection
            reason = f"This dashboard has no sign-in, so it answers only its own machine, and {sign}. "
            app = _refusal(scope, status, reason + HOW_TO_SHARE)
        await app(scope, receive, send)


def _objection(scope: Scope) -> tuple[int, str] | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if any(name.startswith(_OF_A_PROXY) for name in headers):
        return 403, "this request came through a proxy"
    if not all(scope.get(end) and is_loopback(scope[end][0]) for end in ("client", "server")):
        return 403, "this request came over the network"
    if not is_loopback(host_of(f"//{host}")):
        return 400, "this request is for a name other than localhost"
    # A proxy that adds no header and rewrites Host still passes on the page's own origin.
    origin = headers.get("origin")
    if origin is not None and not (host_of(origin) and urlsplit(origin).netloc == host):
        return 403, "this request came from another site's page"
    return None


class SignedInOnly:
    """With sign-in, gives someone who is not signed in the sign-in screen and nothing else."""

    def __init__(self, app: ASGIApp, settings: SignIn, server: Server) -> None:
        self.app, self.settings, self.visits = app, settings, Visits(settings, server)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        visit = self.visits.current(request.cookies)
        if objection := self._objection(request, visit):
            await _refusal(scope, *objection)(scope, receive, send)
        elif scope["type"] == "http":
            if scope["path"] == "/auth/logout":
                self.visits.sign_out(request.cookies)
            await self.app(scope, receive, partial(self._respond, request, send))
        elif visit:
            stream = SignedInStream(visit, receive, send)
            await self.app(scope, stream.receive, stream.send)
        else:
            await stream_to_stranger(self.app, scope, receive, send)

    def _objection(self, request: HTTPConnection, visit: Visit | None) -> tuple[int, str] | None:
        origin, path = self.settings.origin, request.scope["path"]
        if request.headers.get("host", "").lower() != urlsplit(origin).netloc:
            return 421, f"This dashboard is at {origin}. A proxy in front of it must pass on the Host header."
        if request.headers.get("origin", origin) != origin:
            return 403, f"This dashboard answers only its own pages, at {origin}."
        if _FOR_ANYONE.fullmatch(path) and not path.startswith(MEDIA):
            return None
        if not (visit and visit.vouched):
            return 401, f"Sign in first, at {origin}."
        if path in visit.downloads or (visit.may_upload and path.startswith(_UPLOADS)):
            return None
        return (
            404,
            "No page has offered you this address. A download works only where its button was pressed.",
        )

    async def _respond(self, request: HTTPConnection, send: Send, message: Message) -> None:
        if message["type"] == "http.response.start":
            round_trip.keep_place(request, message, self.settings.origin)
            headers = MutableHeaders(scope=message)
            headers["Content-Security-Policy"] = "frame-ancestors 'self'"
            headers["Referrer-Policy"] = "same-origin"
            if request.scope["path"].startswith(MEDIA):
                headers["Cache-Control"] = "no-store"
            round_trip.confine_cookies(headers, self.settings.origin)
        await send(message)
