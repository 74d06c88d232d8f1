"""Without sign-in, only a browser on this machine is served, whatever address the server listens on."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from components.guard.refusal import refusal
from ktmodels.sign_in.addresses import HOW_TO_SHARE, host_of, is_loopback

_OF_A_PROXY = ("forwarded", "x-forwarded-", "x-real-ip", "via", "x-original-", "cf-connecting-ip")


class LocalOnly:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] != "lifespan" and (objection := _objection(scope)):
            status, sign = objection
            reason = f"This dashboard has no sign-in, so it answers only its own machine, and {sign}. "
            app = refusal(scope, status, reason + HOW_TO_SHARE)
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
