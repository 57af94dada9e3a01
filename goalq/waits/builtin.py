"""The tools `sleep` and `wait_for`."""

from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from goalq.plan import Step
from goalq.tools.base import Tool, ToolOptions
from goalq.tools.tool import FunctionTool
from goalq.tools.toolbox import Toolbox
from goalq.waits.models import MAX_SECONDS, Wait, checked_signal_name

WAIT_TOOLS = ("sleep", "wait_for")


def _iso_time(text: str) -> str:
    _parse_time(text)
    return text


def _parse_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not an ISO time, such as 2030-01-31T09:00:00+08:00") from None
    if not 1970 < time.year < 9000:
        raise ValueError(f"the year {time.year} is out of range")
    return time if time.tzinfo else time.replace(tzinfo=UTC)


Seconds = Annotated[float, Field(ge=0, le=MAX_SECONDS)]
IsoTime = Annotated[str, AfterValidator(_iso_time)]
SignalName = Annotated[str, AfterValidator(checked_signal_name)]


def _sleep(seconds: Seconds | None = None, until: IsoTime | None = None) -> Any:
    """Pause for `seconds`, or `until` an ISO time (UTC unless it has an offset). Give one of the two."""
    return Wait(seconds=seconds, until=_parse_time(until) if until else None)


def _wait_for(signal: SignalName, timeout_seconds: Seconds | None = None) -> Any:
    """Wait until another system sends the signal of this name, and return its payload."""
    return Wait(signal, timeout_seconds)


class _Sleep(FunctionTool[..., Any]):
    """Adds the rule that no single parameter can state."""

    def argument_faults(self, args: Mapping[str, Any], unresolved: Collection[str] = ()) -> list[str]:
        faults = super().argument_faults(args, unresolved)
        given = {*unresolved, *(name for name, value in args.items() if value is not None)}
        return faults or ([] if len(given) == 1 else ["Give exactly one of 'seconds' and 'until'."])

    def canonical(self, args: Mapping[str, Any]) -> dict[str, Any]:
        self._raise_if_invalid(self.argument_faults(args))
        return super().canonical(args)


@cache
def wait_tool(name: str) -> Tool:
    """Return one of WAIT_TOOLS. It is built on first use, which keeps start-up quick."""
    kind, function = (_Sleep, _sleep) if name == "sleep" else (FunctionTool, _wait_for)
    return kind(function, name, None, ToolOptions(effect="read"))


def wait_tools_in(steps: Iterable[Step]) -> set[str]:
    """Return those of WAIT_TOOLS that the steps call, fall back on, or list in their `tools`."""
    named = {
        name
        for step in steps
        for name in (step.tool, step.fallback and step.fallback.tool, *(step.tools or ()))
    }
    return {name for name in WAIT_TOOLS if name in named}


def with_wait_tools(toolbox: Toolbox, names: Collection[str]) -> Toolbox:
    """Add those of WAIT_TOOLS that are among `names`. A user's own tool of the same name wins."""
    for name in WAIT_TOOLS:
        if name in names and toolbox.lacking([name]):
            toolbox = toolbox.plus(wait_tool(name))
    return toolbox
