"""Validates steps against the goal's tools and agents."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from goalq.errors import Fault, JobFailed
from goalq.plan import Step, StrategyOptions
from goalq.plan.references import ITEM, fill_in, is_literal
from goalq.suggestions import Suggester
from goalq.tools.toolbox import Toolbox
from goalq.waits.builtin import WAIT_TOOLS, wait_tool, wait_tools_in, with_wait_tools
from goalq_planner.checks.code import code_problems

_NAMES_SHOWN = 20
_FAULTS_SHOWN = 10


def tool_faults(steps: Sequence[Step], toolbox: Toolbox | None) -> list[Fault]:
    """Return an error for each unknown or forbidden tool or agent, each bad argument, and bad code."""
    rules = _Rules(toolbox) if toolbox else None
    return [
        Fault(kind, step.id, f"Step {step.id!r} {problem}")
        for step in steps
        for kind, problem in (*(rules.problems(step) if rules else ()), *code_problems(step, toolbox))
    ]


def given_tool_faults(steps: Sequence[Step], toolbox: Toolbox | None) -> list[Fault]:
    """Check the tools of steps that a person wrote, which may always sleep and wait for signals.

    Without a toolbox only code and those waits are checked. A wait with other arguments may be a user's tool.
    """
    if toolbox is not None:
        return tool_faults(steps, with_wait_tools(toolbox, wait_tools_in(steps)))
    waits = [
        Step(id=step.id, tool=step.tool, args=step.args, for_each=step.for_each)
        for step in steps
        if step.tool in WAIT_TOOLS
        and step.args
        and step.args.keys() <= wait_tool(step.tool).parameters["properties"].keys()
    ]
    return [*(given_tool_faults(waits, Toolbox()) if waits else []), *tool_faults(steps, None)]


def option_problems(options: StrategyOptions, toolbox: Toolbox) -> Iterator[tuple[str, str]]:
    """Yield a code and a message for a proposer or an evaluator that is not a `read` tool."""
    for part, name in (("proposer", options.proposer), ("evaluator", options.evaluator)):
        if name is not None and name not in toolbox.tools:
            advice = Suggester(toolbox.tools).hint(name) or _choices("tools", list(toolbox.tools))
            yield "unknown_tool", f"names as its {part} {name!r}, which is not one of its tools.{advice}"
        elif name is not None and toolbox.tools[name].effect != "read":
            yield "bad_checker", f"names as its {part} {name!r}, which must be a read tool."


class _Rules:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._tools, self._agents = toolbox.tools, toolbox.agents
        self._tool_suggester, self._agent_suggester = Suggester(self._tools), Suggester(self._agents)

    def problems(self, step: Step) -> Iterator[tuple[str, str]]:
        if step.agent is not None and step.agent not in self._agents:
            advice = self._agent_suggester.hint(step.agent) or _choices("agents", list(self._agents))
            yield "unknown_agent", f"names an unknown agent {step.agent!r}.{advice}"
        if step.tool and step.tool.strip():
            yield from self._call_problems(step, step.tool)
        for name in step.tools or ():
            if name not in self._tools and not self._is_elsewhere(step, name):
                advice = self._tool_suggester.hint(name) or _choices("tools", list(self._tools))
                yield "unknown_tool", f"lists an unknown tool {name!r}.{advice}"
        if step.verify not in (None, "model") and not self._is_elsewhere(step, step.verify):
            yield from self._checker_problems(step.verify or "")
        if step.strategy_options is not None:
            yield from self._option_problems(step, step.strategy_options)
        if step.fallback is not None:
            instead = step.fallen_back().model_copy(
                update=dict.fromkeys(("verify", "strategy_options", "tools"))
            )
            yield from ((kind, f"has a fallback that {problem}") for kind, problem in self.problems(instead))

    def _is_elsewhere(self, step: Step, name: str | None) -> bool:
        """Whether the tool belongs to other workers, which serve the agent's own queue."""
        agent = self._agents.get(step.agent or "")
        return name not in self._tools and bool(agent and agent.queue and name in (agent.tools or ()))

    def _option_problems(self, step: Step, options: StrategyOptions) -> Iterator[tuple[str, str]]:
        agent = self._agents.get(step.agent or "")
        trusted = {key: None for key, name in options if self._is_elsewhere(step, name)}
        toolbox = self._toolbox.only(agent.tools if agent else None)
        return option_problems(options.model_copy(update=trusted), toolbox)

    def _checker_problems(self, name: str) -> Iterator[tuple[str, str]]:
        checker = self._tools.get(name)
        if checker is None:
            yield "unknown_tool", f"is verified by an unknown tool {name!r}.{self._tool_suggester.hint(name)}"
        elif checker.effect != "read" or "result" not in checker.parameters.get("properties", {}):
            yield (
                "bad_checker",
                f"is verified by {name!r}, which must be a read tool with a parameter `result`.",
            )

    def _call_problems(self, step: Step, name: str) -> Iterator[tuple[str, str]]:
        agent = self._agents.get(step.agent or "")
        if name not in self._tools:
            if not self._is_elsewhere(step, name):
                advice = self._tool_suggester.hint(name) or _choices("tools", list(self._tools))
                yield "unknown_tool", f"calls an unknown tool {name!r}.{advice}"
            return
        if agent and agent.tools is not None and name not in agent.tools:
            advice = _choices("tools for that agent", agent.tools)
            yield "tool_not_allowed", f"calls {name!r}, which its agent {agent.name!r} may not use.{advice}"
        faults = (fault for args in _calls(step) for fault in self._argument_faults(name, args))
        for fault in islice(dict.fromkeys(faults), _FAULTS_SHOWN if step.for_each else None):
            yield "bad_arguments", f"has arguments that do not fit {name!r}: {fault.rstrip('.')}."

    def _argument_faults(self, name: str, args: dict[str, Any]) -> list[str]:
        unresolved = {key for key, value in args.items() if not is_literal(value)}
        return self._tools[name].argument_faults(args, unresolved)


def _calls(step: Step) -> Iterator[dict[str, Any]]:
    """Yield the step's arguments, and then those of each `for_each` item that is already known."""
    yield step.args
    for item in filter(is_literal, step.for_each if isinstance(step.for_each, list) else ()):
        with suppress(JobFailed):  # A key that the item lacks fails that item alone.
            yield fill_in(step.args, ITEM, item)


def _choices(noun: str, names: Sequence[str]) -> str:
    if not names:
        return f" There are no {noun}."
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return f" The {noun} are: {', '.join(names[:_NAMES_SHOWN])}{more}."
