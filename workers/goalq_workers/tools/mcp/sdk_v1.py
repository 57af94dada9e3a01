"""As much of version 2's MCP client as goalq uses, built on version 1 of the SDK.

Version 1 ends the whole session at an HTTP failure, and leaves its open calls waiting for ever. Here each
failure becomes an error reply to its own call.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx
from mcp import ClientSession, McpError, types
from mcp.client.streamable_http import streamable_http_client

from goalq.errors import describe_error
from goalq_workers.tools.mcp.http_errors import REFUSING_STATUSES, Refused

# Codes for the replies that this module makes up. They never go over the wire.
_NOT_SENT, _UNANSWERED, _NO_SESSION = -990_001, -990_002, -990_003


class MCPError(Exception):
    """An error reply."""

    def __init__(self, error: types.ErrorData) -> None:
        super().__init__(error.message)
        self.code, self.message, self.data = error.code, error.message, error.data


class ConnectionClosedError(MCPError):
    """No reply came, so the call may or may not have run."""


class SessionNotFoundError(MCPError):
    """The server no longer knows the session, and did not read the call."""


class Client:
    """An initialised session over `streams`. It caches nothing and leaves results unchecked."""

    def __init__(self, streams: Any, message_handler: Callable[[object], Awaitable[None]], **_: Any) -> None:
        self._opened = self._open(streams)
        self._handler = message_handler
        self._closed = asyncio.get_running_loop().create_future()

    async def __aenter__(self) -> "Client":
        await self._opened.__aenter__()
        return self

    async def __aexit__(self, *error: Any) -> bool | None:
        return await self._opened.__aexit__(*error)

    async def list_tools(self, cursor: str | None) -> types.ListToolsResult:
        """Read one page of the server's tools."""
        params = None if cursor is None else types.PaginatedRequestParams(cursor=cursor)
        return await self._reply(self._session.list_tools(params=params))

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """Call a tool, and return the server's reply."""
        request = types.CallToolRequest(params=types.CallToolRequestParams(name=name, arguments=arguments))
        return await self._reply(
            self._session.send_request(types.ClientRequest(request), types.CallToolResult)
        )

    @asynccontextmanager
    async def _open(self, streams: Any) -> AsyncIterator[None]:
        try:
            async with streams as pair, ClientSession(*pair, message_handler=self._notified) as self._session:
                started = await self._reply(self._session.initialize())
                self.instructions, self.server_capabilities = started.instructions, started.capabilities
                yield
        finally:
            self._closed.set_result(None)

    async def _notified(self, message: object) -> None:
        await self._handler(getattr(message, "root", message))

    async def _reply(self, request: Awaitable[Any]) -> Any:
        pending = asyncio.ensure_future(request)
        try:
            await asyncio.wait([pending, self._closed], return_when=asyncio.FIRST_COMPLETED)
            if not pending.done():
                raise McpError(types.ErrorData(code=_UNANSWERED, message="Connection closed"))
            return pending.result()
        except McpError as error:
            cause = Refused(error.error.message) if error.error.code == _NOT_SENT else None
            raise _kind_of(error.error)(error.error) from cause
        finally:
            pending.cancel()


def _kind_of(error: types.ErrorData) -> type[MCPError]:
    # Servers use the SDK's code for a closed connection for errors of their own, too.
    closed = (error.code, error.message) == (types.CONNECTION_CLOSED, "Connection closed")
    if closed or error.code == _UNANSWERED:
        return ConnectionClosedError
    return SessionNotFoundError if error.code == _NO_SESSION else MCPError


@asynccontextmanager
async def http(url: str, headers: dict[str, str]) -> AsyncIterator[Any]:
    """Open Streamable HTTP, and give its two streams."""
    client = _HttpClient(
        headers=headers | {"Accept-Encoding": "identity"},
        timeout=httpx.Timeout(30, read=None),
        limits=httpx.Limits(max_connections=None, keepalive_expiry=1),
    )
    async with client, streamable_http_client(url, http_client=client) as (incoming, outgoing, _):
        yield incoming, outgoing


class _HttpClient(httpx.AsyncClient):
    """Answers a JSON-RPC request that fails in HTTP with a JSON-RPC error."""

    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        sent = json.loads(request.content) if request.method == "POST" else {}
        if not {"id", "method"} <= sent.keys():
            return await super().send(request, **options)
        try:
            response = await super().send(request, **options)
            if response.is_success and "text/event-stream" in response.headers.get("content-type", ""):
                events = _events(response, sent["id"])
                return httpx.Response(200, headers=response.headers, content=events, request=request)
            await response.aread()
            error = _error_in(response)
        except (httpx.ConnectError, httpx.ConnectTimeout) as failure:
            error = {"code": _NOT_SENT, "message": describe_error(failure)}
        except httpx.RequestError as failure:
            error = {"code": _UNANSWERED, "message": describe_error(failure)}
        return (
            httpx.Response(200, json=_error_reply(sent["id"], error), request=request) if error else response
        )


def _error_in(response: httpx.Response) -> dict[str, Any] | None:
    status = f"HTTP {response.status_code} {response.reason_phrase}"
    if response.status_code in REFUSING_STATUSES:
        return {"code": _NOT_SENT, "message": status}
    if response.status_code == 404 and "mcp-session-id" in response.request.headers:
        return {"code": _NO_SESSION, "message": status}
    if response.is_redirect or response.status_code == 202:
        return None
    with suppress(ValueError):
        reply = types.JSONRPCMessage.model_validate_json(response.content).root
        return reply.error.model_dump() if isinstance(reply, types.JSONRPCError) else None
    return {"code": _UNANSWERED, "message": f"{status}, with no MCP reply"}


async def _events(response: httpx.Response, request_id: Any) -> AsyncIterator[bytes]:
    """Yield the stream, then an error that is read only if the stream held no reply and cannot be resumed."""
    resumable, tail, problem = False, b"\n", "The stream ended with no reply"
    try:
        async for piece in response.aiter_raw():
            resumable, tail = resumable or b"\nid:" in tail + piece, piece[-3:]
            yield piece
    except httpx.RequestError as failure:
        resumable, problem = False, describe_error(failure)
    finally:
        await response.aclose()
    if not resumable:
        reply = _error_reply(request_id, {"code": _UNANSWERED, "message": problem})
        yield f"\n\nevent: message\ndata: {json.dumps(reply)}\n\n".encode()


def _error_reply(request_id: Any, error: dict[str, Any]) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": request_id, "error": error}
