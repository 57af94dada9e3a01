"""Lets a client read a reply that was sent before its request had all arrived, such as a 413."""

import anyio
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

DISCARD_SECONDS = 10


class DiscardUnreadBody:
    """Reads and drops the rest of a request's body before the connection closes.

    Closing a socket that has unread data resets it, and a client that is still sending never sees the
    reply. On a connection that stays open, the server drops the rest itself.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Handle one ASGI request."""
        if scope["type"] != "http" or not _has_body_and_closes(scope):
            return await self._app(scope, receive, send)
        unread = True

        async def read() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def write(message: Message) -> None:
            if not unread or message["type"] != "http.response.body" or message.get("more_body"):
                return await send(message)
            await send({**message, "more_body": True})
            with anyio.move_on_after(DISCARD_SECONDS):
                while unread:
                    await read()
            return await send({"type": "http.response.body"})

        return await self._app(scope, read, write)


def _has_body_and_closes(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    closes = scope.get("http_version") == "1.0" or "close" in headers.get("connection", "").lower()
    return closes and ("transfer-encoding" in headers or headers.get("content-length", "0") != "0")
