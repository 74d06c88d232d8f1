"""Adds our script to the empty page that Streamlit serves. An element of a page would run it too late."""

import re
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from components.server.streamlit_internals import PLOTLY_SCRIPT

_PAGE = re.compile(r"/\w*/?")
_SOURCE = Path(__file__).with_suffix(".js").read_bytes()
_SCRIPT = b'<script data-plotly="%b">%b</script>' % (PLOTLY_SCRIPT.encode(), _SOURCE)


class WithScript:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "GET" or not _PAGE.fullmatch(scope["path"]):
            await self.app(scope, receive, send)
            return
        request, is_page = MutableHeaders(scope=scope), False
        # The reply must be the page itself: not packed, and not a reference to the browser's copy.
        for name in ("accept-encoding", "if-none-match", "if-modified-since"):
            del request[name]

        async def send_with_script(message: Message) -> None:
            nonlocal is_page
            if message["type"] == "http.response.start":
                reply = MutableHeaders(scope=message)
                if is_page := message["status"] == 200 and "text/html" in reply.get("content-type", ""):
                    del reply["content-length"]
            elif is_page and not message.get("more_body"):
                message["body"] = message.get("body", b"") + _SCRIPT
            await send(message)

        await self.app(scope, receive, send_with_script)
