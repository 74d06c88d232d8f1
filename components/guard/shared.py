"""With sign-in, someone who is not signed in gets the sign-in screen and nothing else."""

import re
from functools import partial
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from components.guard import round_trip
from components.guard.refusal import refusal
from components.guard.stream import SignedInStream, stream_to_stranger
from components.guard.visits import MEDIA, Visit, Visits
from ktmodels.sign_in.settings import SignIn
from ktmodels.store.workspace import Workspace

# The empty page under any page's name, its scripts, and the way to the provider and back.
_FOR_ANYONE = re.compile(
    r"/[\w.-]*/?|/static/.*|/auth/log(in|out)|(/\w+)?/_stcore/(health|host-config|stream)"
)
_UPLOADS = "/_stcore/upload_file/"


class SignedInOnly:
    def __init__(self, app: ASGIApp, settings: SignIn, workspace: Workspace) -> None:
        self.app, self.settings, self.visits = app, settings, Visits(settings, workspace)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        visit = self.visits.current(request.cookies)
        if objection := self._objection(request, visit):
            await refusal(scope, *objection)(scope, receive, send)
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
