"""The tools, agents and hooks that one worker has."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from goalq.agents import Agent
from goalq.tools.base import Tool
from goalq.tools.errors import BadTool
from goalq.tools.hooks import CallHook, StartHook
from goalq.tools.langchain import LangChainTool, is_langchain_tool
from goalq.tools.policy import Policy
from goalq.tools.tool import tool


class ForeignTool(Protocol):
    """A LangChain tool, as far as a type checker need know."""

    name: str

    def invoke(self, input: Any) -> Any:
        """Call the tool."""


OwnItem = Tool | Agent | StartHook | CallHook | Policy
Item = OwnItem | ForeignTool
Named = TypeVar("Named", Tool, Agent)


@dataclass(frozen=True)
class Toolbox:
    """A worker's tools and agents by name, and its hooks and policies."""

    tools: Mapping[str, Tool] = field(default_factory=dict)
    agents: Mapping[str, Agent] = field(default_factory=dict)
    start_hooks: tuple[StartHook, ...] = ()
    call_hooks: tuple[CallHook, ...] = ()
    policies: tuple[Policy, ...] = ()

    @classmethod
    def of(cls, *items: Item) -> "Toolbox":
        """Collect tools, agents and hooks. One that is given twice, as by two modules, counts once."""
        items = _with_langchain_converted(items)
        for item in items:
            if not isinstance(item, OwnItem):
                raise BadTool(f"{item!r} is not a tool, an agent or a hook. Does it lack @goalq.tool?")
        return cls(
            _by_name("tools", [item for item in items if isinstance(item, Tool)]),
            _by_name("agents", [item for item in items if isinstance(item, Agent)]),
            tuple(dict.fromkeys(item for item in items if isinstance(item, StartHook))),
            tuple(dict.fromkeys(item for item in items if isinstance(item, CallHook))),
            tuple(dict.fromkeys(item for item in items if isinstance(item, Policy))),
        )

    def lacking(self, names: Iterable[str] | None) -> list[str]:
        """The names that are neither a tool here nor one of an agent that runs on other workers."""
        elsewhere = {name for agent in self.agents.values() if agent.queue for name in agent.tools or ()}
        return [name for name in names or () if name not in self.tools and name not in elsewhere]

    def plus(self, tool: Tool) -> "Toolbox":
        """Return a copy with one more tool."""
        return replace(self, tools={**self.tools, tool.name: tool})

    def only(self, names: Collection[str] | None) -> "Toolbox":
        """Return a copy with only the named tools. None keeps them all."""
        if names is None:
            return self
        return replace(self, tools={name: tool for name, tool in self.tools.items() if name in names})


def _with_langchain_converted(items: tuple[Item, ...]) -> tuple[Item, ...]:
    """Make tools of the LangChain tools, except those that `goalq.tool` has already given options."""
    wrapped = {id(item.source) for item in items if isinstance(item, LangChainTool)}
    unique = {id(item): item for item in items if id(item) not in wrapped}.values()
    return tuple(tool(item) if is_langchain_tool(item) else item for item in unique)


def _by_name(kind: str, items: Iterable[Named]) -> dict[str, Named]:
    named: dict[str, Named] = {}
    for item in items:
        if (first := named.setdefault(item.name, item)) != item:
            modules = f", in {first.__module__} and {item.__module__}" if kind == "tools" else ""
            raise BadTool(f"Two different {kind} are named {item.name!r}{modules}. Rename one.")
    return named
