"""The ways to reach an MCP server."""

import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from goalq_workers.tools.mcp.config import ServerConfig


class Refused(httpx2.RequestError):
    """The server turned the request away at the door, so no tool ran."""


@asynccontextmanager
async def transport(
    config: ServerConfig, on_stderr: Callable[[str], None], on_end: Callable[[], None]
) -> AsyncIterator[Any]:
    """`on_end` tells of a server that died while idle, so that the next call is not lost on it."""
    opened = _stdio(config, on_stderr) if config.command else _http(config)
    sender, receiver = anyio.create_memory_object_stream[Any]()

    async def relay(incoming: Any) -> None:
        with sender, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for message in incoming:
                await sender.send(message)
        on_end()

    async with opened as (incoming, outgoing), anyio.create_task_group() as tasks:
        tasks.start_soon(relay, incoming)
        with receiver:
            yield receiver, outgoing
        tasks.cancel_scope.cancel()


@asynccontextmanager
async def _stdio(config: ServerConfig, on_stderr: Callable[[str], None]) -> AsyncIterator[Any]:
    """The server gets its own `env` and a few variables such as PATH, but not the worker's keys."""
    command = StdioServerParameters(
        command=config.command or "", args=config.args, env=config.env, cwd=config.cwd
    )
    read_end, write_end = os.pipe()
    reader = threading.Thread(
        target=_read_lines, args=(read_end, on_stderr), name="goalq-mcp-log", daemon=True
    )
    reader.start()
    try:
        with os.fdopen(write_end, "w") as stderr:
            async with stdio_client(command, stderr) as streams:
                yield streams
    finally:
        # A server's last words usually say why it did not start.
        await anyio.to_thread.run_sync(reader.join, 0.5)


def _read_lines(descriptor: int, on_line: Callable[[str], None]) -> None:
    with os.fdopen(descriptor, encoding="utf-8", errors="replace") as lines:
        while line := lines.readline(100_000):
            if line.strip():
                on_line(line.strip())


@asynccontextmanager
async def _http(config: ServerConfig) -> AsyncIterator[Any]:
    """No limit on the time or size of an answer: the call has its own timeout, and results pass whole."""
    url = config.url or ""
    if config.type == "sse":
        async with sse_client(
            url, config.headers, sse_read_timeout=86_400, max_sse_event_size=None
        ) as streams:
            yield streams
        return
    client = httpx2.AsyncClient(
        headers=config.headers,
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
    if response.request.method == "POST" and response.status_code in (401, 403, 429):
        raise Refused(f"HTTP {response.status_code} {response.reason_phrase}", request=response.request)
