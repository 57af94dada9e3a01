"""The parts of the MCP SDK that differ between its versions 1 and 2, under the names of version 2.

Version 1 is supported because crewai and langchain-mcp-adapters require it.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import httpx2
import mcp
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from goalq_workers.tools.mcp.http_errors import REFUSING_STATUSES, Refused

IS_VERSION_1 = not hasattr(mcp, "Client")

if TYPE_CHECKING or not IS_VERSION_1:
    from mcp import Client
    from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
else:
    from goalq_workers.tools.mcp import sdk_v1
    from goalq_workers.tools.mcp.sdk_v1 import Client, ConnectionClosedError, MCPError, SessionNotFoundError

__all__ = ["Client", "ConnectionClosedError", "MCPError", "SessionNotFoundError", "field", "http", "sse"]

_DAY_SECONDS = 86_400


def field(message: BaseModel, name: str) -> Any:
    """Return a field of a protocol message by its snake_case name, which version 1 spells in camelCase."""
    return getattr(message, to_camel(name) if IS_VERSION_1 else name)


def sse(url: str, headers: dict[str, str]) -> Any:
    """Return the context manager that opens the older HTTP transport, with no limit on an answer's size."""
    unlimited: dict[str, Any] = {} if IS_VERSION_1 else {"max_sse_event_size": None}
    return sse_client(url, headers, sse_read_timeout=_DAY_SECONDS, **unlimited)


def http(url: str, headers: dict[str, str]) -> Any:
    """Return the context manager that opens Streamable HTTP, with no limit on an answer's time or size."""
    if not TYPE_CHECKING and IS_VERSION_1:
        return sdk_v1.http(url, headers)
    return _http(url, headers)


@asynccontextmanager
async def _http(url: str, headers: dict[str, str]) -> AsyncIterator[Any]:
    client = httpx2.AsyncClient(
        headers=headers,
        timeout=httpx2.Timeout(30, read=None),
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=1),
        event_hooks={"response": [_raise_if_refused]},
    )
    opened = streamable_http_client(
        url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
    )
    async with client, opened as streams:
        yield streams


async def _raise_if_refused(response: httpx2.Response) -> None:
    """The SDK would report these without their status. A GET only resumes a call that has begun."""
    if response.request.method == "POST" and response.status_code in REFUSING_STATUSES:
        raise Refused(f"HTTP {response.status_code} {response.reason_phrase}", request=response.request)
