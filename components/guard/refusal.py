"""Turning a request or a WebSocket away."""

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Scope
from starlette.websockets import WebSocketClose


def refusal(scope: Scope, status: int, reason: str) -> ASGIApp:
    if scope["type"] == "websocket":
        return WebSocketClose(code=1008)
    return PlainTextResponse(reason, status, headers={"Cache-Control": "no-store"})
