"""Gathering a worker's toolbox from the user's code, goalq.toml, the built-ins and MCP servers."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict, Field

from goalq.agents import Agent
from goalq.errors import SetupError
from goalq.serialization.data_model import DataModel
from goalq.settings import Settings
from goalq.suggestions import Suggester
from goalq.tools.base import Tool
from goalq.tools.toolbox import Item, Toolbox
from goalq.waits.builtin import WAIT_TOOLS
from goalq_workers.tools.builtin import builtin_tools
from goalq_workers.tools.discovery import items_in
from goalq_workers.tools.mcp.config import configured_servers

log = logging.getLogger(__name__)
RESERVED_NAMES = frozenset({"give_up", "read_result", "ask_user", "revise_plan"})


class _Limits(DataModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    max_concurrency: int | None = Field(None, ge=1)
    calls_per_minute: float | None = Field(None, gt=0)
    untrusted: bool | None = None
    free_text: list[str] | None = None


@contextmanager
def load_toolbox(
    settings: Settings, extra: Iterable[Item] = (), *, start_servers: bool = True
) -> Iterator[Toolbox]:
    """Load a worker's tools.

    MCP servers run until the block ends; without `start_servers` their tools are left out.

    The caller runs the start hooks.
    """
    if settings.tools or extra:
        settings.export_dotenv()
    found = [item for source in settings.tools for item in items_in(source)]
    own = Toolbox.of(*found, *extra, *_configured_agents(settings))
    if reserved := RESERVED_NAMES & own.tools.keys():
        raise SetupError(f"The tool name {min(reserved)!r} is reserved for goalq. Rename your tool.")
    toolbox = _with_tools(own, builtin_tools(settings))
    servers = configured_servers(settings)
    with ExitStack() as running:
        if servers and start_servers:
            from goalq_workers.tools.mcp.tools import mcp_tools

            served = running.enter_context(mcp_tools(servers, RESERVED_NAMES | toolbox.tools.keys()))
            toolbox = _with_tools(toolbox, served)
        if start_servers or not servers:
            _warn_of_missing_tools(toolbox)
        yield _with_limits(toolbox, settings)


def _with_tools(toolbox: Toolbox, more: Iterable[Tool]) -> Toolbox:
    added = {tool.name: tool for tool in more if tool.name not in toolbox.tools}
    return replace(toolbox, tools={**toolbox.tools, **added})


def _configured_agents(settings: Settings) -> list[Agent]:
    tables = settings.table("agents", dict[str, dict[str, Any]])
    named = {"agents": {name: {"name": name} | table for name, table in tables.items()}}
    return list(settings.model_copy(update={"tables": named}).table("agents", dict[str, Agent]).values())


def _warn_of_missing_tools(toolbox: Toolbox) -> None:
    """No error, because other workers may have them. An agent with a queue is expected to run elsewhere."""
    for agent in toolbox.agents.values():
        for name in () if agent.queue else agent.tools or ():
            if name not in toolbox.tools and name not in (*RESERVED_NAMES, *WAIT_TOOLS):
                hint = Suggester(toolbox.tools).hint(name)
                log.warning("The agent %r lists a tool %r that is not loaded here.%s", agent.name, name, hint)


def _with_limits(toolbox: Toolbox, settings: Settings) -> Toolbox:
    tools = dict(toolbox.tools)
    for name, limits in settings.table("tool_limits", dict[str, _Limits]).items():
        if name in tools:
            limited = tools[name].limited(limits.max_concurrency, limits.calls_per_minute)
            tools[name] = limited.trusting(limits.untrusted, limits.free_text)
        else:  # No error, because workers with different tools may share one file.
            log.warning("[tool_limits.%s] names no tool that is loaded here.", name)
    return replace(toolbox, tools=tools)
