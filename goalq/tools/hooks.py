"""Hooks with which an application manages its connections on a worker."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, cast

from goalq.tools.context import Call
from goalq.tools.errors import BadTool


@dataclass(frozen=True)
class StartHook:
    """A function marked with `@on_worker_start`."""

    function: Callable[[], object]

    def __call__(self) -> None:
        """Run the hook."""
        self.function()


@dataclass(frozen=True)
class CallHook:
    """A function marked with `@around_tool_call`."""

    function: Callable[[Call], AbstractContextManager[Any]]

    def __call__(self, call: Call) -> AbstractContextManager[Any]:
        """Return the context manager that wraps this call."""
        return self.function(call)


def on_worker_start(function: Callable[[], object]) -> StartHook:
    """Run `function` once in each worker process, before it takes any work."""
    check_hook(function, "on_worker_start", "no arguments")
    if inspect.isgeneratorfunction(function):
        raise BadTool("An @on_worker_start hook must not yield: its body would never run.")
    return StartHook(function)


def around_tool_call(function: Callable[[Call], Iterator[Any] | AbstractContextManager[Any]]) -> CallHook:
    """Wrap each tool call in a generator that yields once, or in a context manager that is returned."""
    check_hook(function, "around_tool_call", "one argument, the call", None)
    factory: Any = function
    return CallHook(contextmanager(factory) if inspect.isgeneratorfunction(function) else cast(Any, function))


def check_hook(function: Callable[..., Any], kind: str, takes: str, *arguments: object) -> None:
    """Raise BadTool unless the function is a plain one that can be called with `arguments`."""
    subject = f"The @{kind} hook {getattr(function, '__name__', function)!r}"
    inner = inspect.unwrap(function)
    if inspect.iscoroutinefunction(inner) or inspect.isasyncgenfunction(inner):
        raise BadTool(f"{subject} is async. Make it a plain function.")
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        raise BadTool(f"{subject} must take {takes}.") from None
