"""A tab's WebSocket, which must not outlive its sign-in. Nor may what the tab shows."""

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.AuthRedirect_pb2 import AuthRedirect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from components.guard.visits import Visit

# A browser takes the empty address for that of its present page.
_RELOAD = {
    "type": "websocket.send",
    "bytes": ForwardMsg(auth_redirect=AuthRedirect(url="")).SerializeToString(),
}


async def stream_to_stranger(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    # Streamlit would honour a cookie for 30 days, and after signing out.
    headers = [(name, value) for name, value in scope["headers"] if name != b"cookie"]
    # A tab that reconnects, say after a night asleep, names its old session third and still shows its old page.
    reconnects = Headers(scope=scope).get("sec-websocket-protocol", "").count(",") > 1

    async def send_and_reload(message: Message) -> None:
        await send(message)
        if reconnects and message["type"] == "websocket.accept":
            await send(_RELOAD)

    await app({**scope, "headers": headers}, receive, send_and_reload)


class SignedInStream:
    """Stands in for ASGI's `receive` and `send`."""

    def __init__(self, visit: Visit, receive: Receive, send: Send) -> None:
        self._visit, self._receive, self._send = visit, receive, send
        self._signing_out = False

    async def send(self, message: Message) -> None:
        sent = ForwardMsg.FromString(message.get("bytes") or b"")
        self._visit.note_offers(sent)
        self._signing_out |= sent.HasField("auth_redirect")
        await self._send(message)

    async def receive(self) -> Message:
        visit = self._visit
        arrival, end = asyncio.ensure_future(self._receive()), asyncio.ensure_future(visit.signed_out.wait())
        try:
            await asyncio.wait(
                [arrival, end], timeout=visit.seconds_left, return_when=asyncio.FIRST_COMPLETED
            )
            if arrival.done() and visit.seconds_left:
                return arrival.result()
            if self._signing_out:
                await arrival  # A reload would stop this tab on its way to the provider.
            else:
                with suppress(OSError, RuntimeError):  # The tab has gone already.
                    await self._send(_RELOAD)
                    await self._send({"type": "websocket.close", "code": 1000})
        finally:
            arrival.cancel()
            end.cancel()
        return {"type": "websocket.disconnect", "code": 1000}
