"""Formats MCP servers' instructions for their tools."""

from collections.abc import Iterable

from goalq.tools.base import Tool
from goalq_planner.prompting.truncate import clip, fair_share, listing


def tool_instructions(tools: Iterable[Tool], max_chars: int) -> str:
    """Return each server's instructions once, with the names of its tools among `tools`."""
    names: dict[str, list[str]] = {}
    for tool in sorted((tool for tool in tools if tool.instructions), key=lambda tool: tool.name):
        names.setdefault(tool.instructions, []).append(tool.name)
    each = fair_share([len(text) for text in names], max_chars)
    return "\n\n".join(
        f"The server of {listing(served, 300, 'tools', separator=', ')} says:\n{clip(text, each)}"
        for text, served in names.items()
    )
