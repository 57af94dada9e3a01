"""The ways to reach an MCP server."""

import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from mcp.client.stdio import StdioServerParameters, stdio_client

from goalq_workers.tools.mcp import sdk
from goalq_workers.tools.mcp.config import ServerConfig


@asynccontextmanager
async def transport(
    config: ServerConfig, on_stderr: Callable[[str], None], on_end: Callable[[], None]
) -> AsyncIterator[Any]:
    """Return the transport to a configured server.

    `on_end` tells of a server that died while idle, so that the next call is not lost on it.
    """
    over_http = sdk.sse if config.type == "sse" else sdk.http
    opened = _stdio(config, on_stderr) if config.command else over_http(config.url or "", config.headers)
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
        # The end of a server's stderr usually says why it did not start.
        await anyio.to_thread.run_sync(reader.join, 0.5)


def _read_lines(descriptor: int, on_line: Callable[[str], None]) -> None:
    with os.fdopen(descriptor, encoding="utf-8", errors="replace") as lines:
        while line := lines.readline(100_000):
            if line.strip():
                on_line(line.strip())
