"""A tool's `undo`: what reverses one of its calls, and which of the call's values that takes."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from goalq.plan.references import names_in, resolve, split_reference
from goalq.tools.errors import BadTool

RESULT = "result"


@dataclass(frozen=True)
class Undo:
    """Reverses a call."""

    target: Any
    """A function, a goalq tool, a LangChain tool or a Celery task."""
    takes: Collection[str] = ()
    """The call's arguments that it gets by name, and perhaps `result`."""
    args: Mapping[str, Any] | None = None
    """Its arguments, written with references to those, if it does not take them by name."""

    def arguments(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Choose its arguments from the call's `values`. Raises JobFailed for a reference to no value."""
        if self.args is not None:
            return dict(resolve(dict(self.args), values))
        return {name: value for name, value in values.items() if name in self.takes}


def read_undo(tool: str, effect: str, undo: Any, arguments: Collection[str]) -> Undo:
    """Check the `undo` option of a tool that takes `arguments`. Raises BadTool."""
    if effect == "read":
        raise BadTool(f"Tool {tool!r} is `read`, so it has nothing to undo.")
    mapped = isinstance(undo, Undo)
    named, required, takes_all = _parameters(tool, undo.target if mapped else undo)
    if mapped:
        if misfits := sorted({*undo.args} - {*named} | {*required} - {*undo.args}):
            raise BadTool(f"The `args` of the undo of tool {tool!r} do not fit it: see {misfits[0]!r}.")
        named = required = [split_reference(name, arguments)[0] for name in names_in(dict(undo.args))]
    if foreign := [name for name in required if name != RESULT and name not in arguments]:
        offered = ", ".join([*arguments, RESULT])
        raise BadTool(f"The undo of tool {tool!r} takes {foreign[0]!r}. It can take: {offered}.")
    if RESULT in arguments and (takes_all or RESULT in named):
        raise BadTool(f"The undo of tool {tool!r} takes 'result', which is also a parameter. Rename that.")
    takes = {*arguments, RESULT} if takes_all else set(named)
    return replace(undo, takes=takes) if mapped else Undo(undo, takes)


def _parameters(tool: str, undo: Any) -> tuple[Collection[str], Collection[str], bool]:
    """Return the names that it takes, those that it needs, and whether it takes any other too."""
    if isinstance(schema := getattr(undo, "parameters", None), dict):  # A goalq tool.
        return schema.get("properties", {}), schema.get("required", ()), False
    if hasattr(undo, "tool_call_schema"):  # A LangChain tool.
        return undo.args, [name for name, of in undo.args.items() if "default" not in of], False
    if not callable(undo):
        raise BadTool(f"The undo of tool {tool!r} must be a function or a tool, but is {undo!r}.")
    declared = inspect.signature(undo.run if hasattr(undo, "apply_async") else undo).parameters.values()
    if fixed := [p.name for p in declared if p.kind is p.POSITIONAL_ONLY]:
        raise BadTool(
            f"The undo of tool {tool!r} gets its arguments by name, so {fixed[0]!r} cannot be given."
        )
    named = [p for p in declared if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    takes_all = any(p.kind is p.VAR_KEYWORD for p in declared)
    return [p.name for p in named], [p.name for p in named if p.default is p.empty], takes_all
