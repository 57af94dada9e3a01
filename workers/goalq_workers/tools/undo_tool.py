"""Makes a tool of a tool's `undo`, so that an undo is called and recorded like any other call."""

import inspect
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from goalq.tools.base import Tool, ToolOptions
from goalq.tools.errors import BadArguments
from goalq.tools.langchain import is_langchain_tool
from goalq.tools.tool import tool as make_tool
from goalq.tools.undo import RESULT, Undo
from goalq.waits.celery_tool import celery_tool


def undo_tool(tool: Tool, undo: Undo, args: Mapping[str, Any]) -> Tool:
    """Return the tool that reverses the call of `tool` with `args`.

    An undo that is not a goalq tool itself is `unsafe`, and has the retries and timeout of `tool`.
    """
    target = undo.target
    if isinstance(target, Tool):
        return target
    options: dict[str, Any] = {"retries": tool.retries, "timeout": tool.timeout}
    if is_langchain_tool(target):
        converted: Tool = make_tool(target, **options)
        return converted
    if hasattr(target, "apply_async"):
        return celery_tool(target, **options)
    return _UndoFunction(tool, undo, args, ToolOptions(**options))


def undo_name(tool: str) -> str:
    """Return the name under which the calls of a tool's undo function are recorded."""
    return f"undo_{tool}"[:64]


class _UndoFunction(Tool):
    """A plain function. It gets the call's arguments as the tool got them, and `result` as it declares it."""

    def __init__(self, tool: Tool, undo: Undo, args: Mapping[str, Any], options: ToolOptions) -> None:
        parameters = {"type": "object", "properties": {name: {} for name in sorted(undo.takes)}}
        super().__init__(undo_name(tool.name), "", parameters, options)
        self._tool, self._undo, self._args = tool, undo, args
        self.is_async = inspect.iscoroutinefunction(undo.target)

    def argument_faults(self, args: Mapping[str, Any], unresolved: Collection[str] = ()) -> list[str]:
        return []

    def canonical(self, args: Mapping[str, Any]) -> dict[str, Any]:
        return dict(args)

    def typed(self, args: Mapping[str, Any]) -> dict[str, Any]:
        typed: dict[str, Any] = {}
        # After a deploy the recorded arguments may not fit the tool. They are passed as they are.
        with suppress(BadArguments):
            typed = self._undo.arguments(self._tool.all_arguments(self._args))
        values = typed | {
            name: v for name, v in args.items() if name not in typed or v != self._args.get(name)
        }
        if RESULT in values:
            # A type that the result does not meet must not keep the undo from running.
            with suppress(Exception):
                declared = get_type_hints(self._undo.target)[RESULT]
                values[RESULT] = TypeAdapter(declared).validate_python(values[RESULT])
        return values

    def run(self, arguments: dict[str, Any]) -> Any:
        return self._undo.target(**arguments)
