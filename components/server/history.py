"""Makes the browser's Back button lead to the page before, in one press.

Streamlit adds an entry to the history whenever the query of the URL is written, and has no setting for that. It does
so before any element of a page is drawn, so the script that stops it has to come with the empty page itself.
"""

import re

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PAGE = re.compile(r"/\w*/?")
# On its way to another page, Streamlit first empties the query of the page that is being left.
_SCRIPT = b"""<script>
history.pushState = (state, title, url) => {
  const next = new URL(url, location.href);
  if (next.pathname !== location.pathname) History.prototype.pushState.call(history, state, title, url);
  else if (next.search) history.replaceState(state, title, url);
};
</script>"""


class OneEntryPerPage:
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
