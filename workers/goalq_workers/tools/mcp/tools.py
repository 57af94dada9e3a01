"""The tools of the configured MCP servers."""

import asyncio
import logging
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from typing import Any

from mcp import types

from goalq.errors import SetupError
from goalq.plan.conditions import BadCondition
from goalq.serialization.json_codec import as_text
from goalq.tools.base import Effect, Tool, ToolOptions
from goalq.tools.errors import ToolRefused
from goalq.tools.schema_tool import SchemaTool
from goalq.tools.undo import Undo
from goalq_workers.tools.mcp.config import Rules, ServerConfig, ToolRules
from goalq_workers.tools.mcp.connection import McpError, Server
from goalq_workers.tools.mcp.refusals import RefusalRule
from goalq_workers.tools.mcp.results import error_of, result_of, result_schema
from goalq_workers.tools.mcp.sdk import field
from goalq_workers.tools.threads import background

log = logging.getLogger(__name__)
# These log the URL of each request, which may hold a key.
_LOGGERS = ("httpx2", "httpx", "mcp.client.streamable_http", "mcp.client.sse")


class McpTool(SchemaTool):
    """A tool of an MCP server."""

    def __init__(self, name: str, server: Server, listed: types.Tool, undo: Any = None) -> None:
        self._server, self._listed = server, listed
        rules = _rules(server.config, listed) | {"undo": undo}
        self._refusal = RefusalRule(rules.pop("failed")) if "failed" in rules else None
        description, output_schema = (
            listed.description or listed.title or "",
            result_schema(field(listed, "output_schema")),
        )
        super().__init__(
            name, description, field(listed, "input_schema"), self._call, output_schema, ToolOptions(**rules)
        )
        self.instructions = server.instructions

    def canonical_with_defaults(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the normal form that goalq 0.1 recorded, with the schema's defaults filled in."""
        return self.canonical(self._arguments.with_defaults(self.typed(args)))

    async def _call(self, /, **arguments: Any) -> Any:
        reply = await self._server.call(self._listed.name, arguments)
        return await asyncio.to_thread(self._read, reply)  # Saving an artifact blocks.

    def _read(self, reply: types.CallToolResult) -> Any:
        result = result_of(reply, field(self._listed, "output_schema"))
        error = self._server.mask(error_of(result)) if field(reply, "is_error") else None
        if self._is_refused(result, error):
            raise ToolRefused(self.name, error or self._server.mask(as_text(result)))
        if error:
            raise McpError(error)
        return result

    def _is_refused(self, result: Any, error: str | None) -> bool:
        try:
            return self._refusal is not None and self._refusal.holds(result, error)
        except BadCondition as problem:
            log.warning("`failed` of %s cannot be decided, so its reply stands: %s", self.name, problem)
            return False


@contextmanager
def mcp_tools(configs: Mapping[str, ServerConfig], taken: Collection[str]) -> Iterator[list[Tool]]:
    """Start the servers side by side, and stop them when the block ends. No tool gets a name in `taken`."""
    servers = [Server(name, config) for name, config in configs.items()]
    with ExitStack() as cleanup:
        for server in servers:
            for logger in map(logging.getLogger, _LOGGERS):
                logger.addFilter(server.mask)
                cleanup.callback(logger.removeFilter, server.mask)
        cleanup.callback(_stop, servers)
        starts = [asyncio.run_coroutine_threadsafe(server.start(), background.loop()) for server in servers]
        yield _named({s: start.result() for s, start in zip(servers, starts, strict=True)}, taken)


def _stop(servers: list[Server]) -> None:
    # Bounded, because a user's async tool may be blocking the loop.
    wait(
        [asyncio.run_coroutine_threadsafe(server.stop(), background.loop()) for server in servers], timeout=10
    )


def _wanted(server: Server, listed: list[types.Tool]) -> list[types.Tool]:
    """A misspelt name is refused, or the approval that was meant for a tool would not apply."""
    only, names = server.config.only, [tool.name for tool in listed]
    undos = [rules.undo.tool for rules in server.config.tools.values() if rules.undo]
    if unknown := [name for name in (*server.config.tools, *undos, *(only or ())) if name not in names]:
        raise SetupError(
            f"MCP server {server.name!r} has no tool {unknown[0]!r}. It has: {', '.join(names)}."
        )
    return [
        tool
        for tool in listed
        if (only is None or tool.name in only) and tool.name not in server.config.exclude
    ]


def _named(lists: Mapping[Server, list[types.Tool]], taken: Collection[str]) -> list[Tool]:
    """A tool keeps its name unless another has it too; then its server's name goes in front."""
    offered = [(server, listed) for server, whole in lists.items() for listed in _wanted(server, whole)]
    uses = Counter([*taken, *(_plain(listed.name) for _, listed in offered)])
    tools: list[Tool] = []
    for server, listed in offered:
        name, full = _plain(listed.name), f"{server.name}_{listed.name}"
        if uses[name] > 1:
            name = _plain(full)
            if uses[name]:
                name = _with_checksum(name, f"{server.name}/{listed.name}")
            uses[name] += 1
        tools.append(McpTool(name, server, listed, _undo(server, listed, lists[server])))
    return tools


def _undo(server: Server, listed: types.Tool, whole: list[types.Tool]) -> Tool | Undo | None:
    """A tool that `only` or `exclude` hides from models can still be an undo."""
    rule = server.config.tools.get(listed.name, ToolRules()).undo
    if rule is None:
        return None
    target = McpTool(_plain(rule.tool), server, next(each for each in whole if each.name == rule.tool))
    return target if rule.args is None else Undo(target, args=rule.args)


def _plain(name: str) -> str:
    """A name that model endpoints take."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    plain = plain if re.match(r"[A-Za-z_]", plain) else f"_{plain}"
    return plain if len(plain) <= 64 and name.isascii() else _with_checksum(plain, name)


def _with_checksum(name: str, origin: str) -> str:
    return f"{name[:55].rstrip('_') or 'tool'}_{zlib.crc32(origin.encode()):08x}"


def _rules(config: ServerConfig, listed: types.Tool) -> dict[str, Any]:
    hints, parameters = listed.annotations, [*field(listed, "input_schema").get("properties", ())]
    hinted: dict[str, Any] = {"effect": _hinted_effect(hints)} if config.trust_annotations else {}
    hinted["untrusted"] = bool(hints and field(hints, "open_world_hint"))
    hinted["free_text"] = parameters if hints and field(hints, "read_only_hint") else []
    shared = hinted | config.given()
    shared["free_text"] = [name for name in shared["free_text"] if name in parameters]
    return shared | config.tools.get(listed.name, Rules()).given()


def _hinted_effect(hints: types.ToolAnnotations | None) -> Effect:
    if hints and field(hints, "read_only_hint"):
        return "read"
    return "idempotent" if hints and field(hints, "idempotent_hint") else "unsafe"
