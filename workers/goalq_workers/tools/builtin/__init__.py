"""The tools that come with goalq. Those that reach files or the network are off until settings allow them."""

from goalq.settings import Settings
from goalq.tools.base import Tool
from goalq_workers.tools.builtin.calculator import calculator
from goalq_workers.tools.builtin.clock import clock
from goalq_workers.tools.builtin.fetch import fetch_tool
from goalq_workers.tools.builtin.files import file_tools
from goalq_workers.tools.builtin.tables import read_table


def builtin_tools(settings: Settings) -> list[Tool]:
    """Return the built-in tools that the settings allow."""
    tools: list[Tool] = [calculator, clock, read_table]
    if settings.workspace:
        tools += file_tools(settings.workspace)
    if settings.fetch_hosts:
        tools.append(fetch_tool(settings.fetch_hosts))
    return tools
