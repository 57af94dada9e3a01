"""An MCP server for the tests: over stdio, or over HTTP on the port given."""

import os
import sys
from typing import Any

from mcp.types import CallToolResult, TextContent, ToolAnnotations

try:
    from mcp.server.mcpserver import Image, MCPServer
except ModuleNotFoundError:  # Version 1 of the SDK.
    from mcp.server.fastmcp import FastMCP as MCPServer
    from mcp.server.fastmcp import Image

# The SDK sets the level of the root logger, in a test that imports this file too.
server = MCPServer("shop", log_level="WARNING")


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
def price(item: str, count: int = 1, note: str | None = None) -> float:
    """An item's price."""
    return {"tea": 4.5}[item] * count


@server.tool()
def process() -> dict[str, Any]:
    return {"pid": os.getpid(), "variables": list(os.environ)}


@server.tool()
def crash() -> None:
    os._exit(1)


@server.tool()
def complain() -> CallToolResult:
    return CallToolResult(
        content=[TextContent(type="text", text=f"bad token {os.environ['TOKEN']}")], isError=True
    )


@server.tool(name="catalogue.text", structured_output=False)
def catalogue(size: int) -> str:
    return "x" * size


@server.tool()
def chart() -> Image:
    return Image(data=b"\x89PNG", format="png")


@server.tool()
def clock() -> str:
    return "noon"


if sys.argv[1:] and MCPServer.__name__ == "FastMCP":
    server.settings.port = int(sys.argv[1])
    server.run("streamable-http")
elif sys.argv[1:]:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
