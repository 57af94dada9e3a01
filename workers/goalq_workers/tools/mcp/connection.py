"""One MCP server, connected again whenever a call finds it gone. It lives on the background loop."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

import anyio
import httpx2
from mcp import types

from goalq.errors import SetupError, describe_error
from goalq.serialization.json_codec import as_text
from goalq.tools.errors import NothingHappened, OutcomeUnknown
from goalq_workers.tools.mcp.config import ServerConfig
from goalq_workers.tools.mcp.http_errors import NEVER_ARRIVED
from goalq_workers.tools.mcp.redaction import Mask
from goalq_workers.tools.mcp.sdk import Client, ConnectionClosedError, MCPError, SessionNotFoundError, field
from goalq_workers.tools.mcp.transports import transport

log = logging.getLogger(__name__)
# The SDK's words for an HTTP error that is no MCP reply, such as a proxy's 504.
_NO_REPLY = "Server returned an error response"
_MAX_PAGES = 100
_QUIET_LEVELS = ("debug", "info", "notice")


class McpError(Exception):
    """The server answered that the call failed."""


class _Connection:
    """The SDK's client must be opened and closed by one task, so each has its own."""

    def __init__(self, name: str, config: ServerConfig, mask: Mask) -> None:
        self._name, self._config, self._mask = name, config, mask
        self._client: Client | None = None
        self._problem = "it was stopped"
        self._last_words = ""
        self._settled = asyncio.Event()
        self._starting = anyio.CancelScope(deadline=anyio.current_time() + config.start_timeout)
        self.tools: list[types.Tool] = []
        self.instructions = ""
        self.ended = asyncio.Event()
        self.task = asyncio.create_task(self._hold())

    async def client(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            said = f" Its last output: {self._last_words}" if self._last_words else ""
            raise SetupError(
                self._mask(f"Cannot connect to MCP server {self._name!r}: {self._problem}.{said}")
            )
        return self._client

    def close(self) -> None:
        self.ended.set()
        if self._client is None:
            self._starting.cancel()

    async def _hold(self) -> None:
        try:
            with self._starting:
                await self._serve()
            self._problem = f"it did not answer within its start_timeout of {self._config.start_timeout:g} s"
        except Exception as error:
            self._problem = _cause_of(error)
        finally:
            self.ended.set()
            self._settled.set()

    async def _serve(self) -> None:
        streams = transport(self._config, self._heard, self._lost)
        async with Client(
            streams, cache=None, validate_tool_results=False, message_handler=self._notified
        ) as client:
            self.tools = await _list_tools(client)
            self.instructions = (client.instructions or "").strip()
            self._starting.deadline = float("inf")
            self._client = client
            self._settled.set()
            await self.ended.wait()

    def _lost(self) -> None:
        unexpected = self._client is not None and not self.ended.is_set()
        self.ended.set()
        if unexpected:
            log.warning(
                "The connection to MCP server %s has ended; the next call starts another.", self._name
            )

    async def _notified(self, message: object) -> None:
        if isinstance(message, types.LoggingMessageNotification):
            level = logging.INFO if message.params.level in _QUIET_LEVELS else logging.WARNING
            log.log(level, "MCP server %s: %s", self._name, self._mask(as_text(message.params.data))[:500])
        elif isinstance(message, types.ToolListChangedNotification) and self._client is not None:
            log.warning(
                "The tools of MCP server %s have changed. Restart the worker to use them.", self._name
            )

    def _heard(self, line: str) -> None:
        self._last_words = self._mask(line)[:500]
        log.info("MCP server %s: %s", self._name, self._last_words)


class Server:
    """The connection to one MCP server, reopened when needed."""

    def __init__(self, name: str, config: ServerConfig) -> None:
        self.name = name
        self.config, variables = config.expanded(name)
        self.mask = Mask(self.config, variables)
        self._connections: list[_Connection] = []
        self._stopped = False
        self.instructions = ""

    async def start(self) -> list[types.Tool]:
        """Connect, and return the server's tools."""
        connection = self._connection()
        await connection.client()
        self.instructions = self.mask(connection.instructions)
        return connection.tools

    async def stop(self) -> None:
        """Close the connection for good."""
        self._stopped = True
        for connection in self._connections:
            connection.close()
        await asyncio.gather(*(connection.task for connection in self._connections))

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """Call a tool. If the server has lost its session, reconnect once."""
        for _ in range(2):
            # A restarted server refuses the old session before it reads the call.
            with suppress(SessionNotFoundError):
                return await self._send(tool, arguments)
        raise NothingHappened(f"MCP server {self.name!r} keeps losing its session.")

    async def _send(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            connection = self._connection()
            client = await connection.client()
        except SetupError as error:
            raise NothingHappened(str(error)) from None
        try:
            return await client.call_tool(tool, arguments)
        except SessionNotFoundError:
            connection.close()
            raise
        except Exception as error:
            raise self._sorted(error) from None

    def _connection(self) -> _Connection:
        if self._stopped:
            raise SetupError(f"MCP server {self.name!r} was stopped.")
        if not self._connections or self._connections[-1].ended.is_set():
            closing = [connection for connection in self._connections if not connection.task.done()]
            self._connections = [*closing, _Connection(self.name, self.config, self.mask)]
        return self._connections[-1]

    def _sorted(self, error: Exception) -> Exception:
        cause = self.mask(_cause_of(error))
        if isinstance(error.__cause__, NEVER_ARRIVED):
            return NothingHappened(f"MCP server {self.name!r} did not take the call: {cause}.")
        if isinstance(error, MCPError) and error.code == types.URL_ELICITATION_REQUIRED:
            return NothingHappened(f"MCP server {self.name!r} needs a person to open a link first: {cause}")
        answered = (
            isinstance(error, MCPError) and error.message != _NO_REPLY and error.code != types.PARSE_ERROR
        )
        if answered and not isinstance(error, ConnectionClosedError):
            return McpError(cause)
        return OutcomeUnknown(f"MCP server {self.name!r} gave no answer to the call: {cause}.")


async def _list_tools(client: Client) -> list[types.Tool]:
    """Read every page. An empty cursor is a cursor too, though some servers mean the end by it."""
    tools: dict[str, types.Tool] = {}
    followed: list[str | None] = []
    cursor = None
    while cursor not in followed:
        if len(followed) == _MAX_PAGES:
            raise McpError(f"its list of tools has more than {_MAX_PAGES} pages")
        followed.append(cursor)
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError as error:
            has_no_tools = error.code == types.METHOD_NOT_FOUND and not client.server_capabilities.tools
            if has_no_tools or (cursor == "" and not isinstance(error, ConnectionClosedError)):
                break
            raise
        tools |= {tool.name: tool for tool in page.tools}
        cursor = field(page, "next_cursor")
    return list(tools.values())


def _cause_of(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error.__cause__, httpx2.RequestError):
        return describe_error(error.__cause__)
    if not isinstance(error, MCPError):
        return describe_error(error)
    return f"{error.message} {as_text(error.data)}" if error.data else error.message
