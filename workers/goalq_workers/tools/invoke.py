"""Running one tool call inside its hooks and its time limit."""

import asyncio
import contextvars
import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from typing import Any

from goalq.errors import NoJsonForm, ToolError, describe_error
from goalq.serialization.json_codec import as_text
from goalq.tools.base import Tool
from goalq.tools.context import Call, calling
from goalq.tools.errors import (
    BadArguments,
    NothingHappened,
    OutcomeUnknown,
    ToolRaised,
    ToolRefused,
    ToolTimedOut,
)
from goalq.tools.hooks import CallHook
from goalq.tools.toolbox import Toolbox
from goalq.waits.models import Wait
from goalq_workers.tools.images import with_images_saved
from goalq_workers.tools.threads import background

SLOW_SECONDS = 0.05


class Invoker:
    """Runs tool calls with their hooks and timeouts."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._hooks = toolbox.call_hooks

    def invoke(
        self,
        tool: Tool,
        args: Mapping[str, Any],
        call: Call,
        timeout: float,
        if_slow: Callable[[], None] = lambda: None,
        before_start: Callable[[], None] = lambda: None,
    ) -> Any:
        """The tool's result as JSON, or its Wait. `args` may be canonical or as they were given.

        `before_start` is called before the hooks and again inside them, and can raise to stop the call.
        Raises NothingHappened, ToolRaised, NoJsonForm, ToolTimedOut or OutcomeUnknown.
        """
        invocation = _Invocation(tool, args, call, self._hooks, before_start)
        context = contextvars.copy_context()
        deadline = time.monotonic() + timeout
        if timeout > 0:
            background.start(lambda: context.run(invocation.run))
        if not invocation.ended.wait(min(timeout, SLOW_SECONDS)):
            if_slow()
        if not invocation.ended.wait(min(deadline - time.monotonic(), threading.TIMEOUT_MAX)):
            if not invocation.abandon():
                raise NothingHappened(f"Tool {tool.name!r} did not start within {max(timeout, 0):g} s.")
            raise ToolTimedOut(f"Tool {tool.name!r} did not return within {timeout:g} s.")
        if invocation.error:
            raise invocation.error
        return invocation.result


class _Invocation:
    """Hooks always run on the call's thread: around an async tool too, where they must not block the loop."""

    def __init__(
        self,
        tool: Tool,
        args: Mapping[str, Any],
        call: Call,
        hooks: Sequence[CallHook],
        before_start: Callable[[], None],
    ) -> None:
        self._tool, self._args, self._call, self._hooks = tool, args, call, hooks
        self._before_start = before_start
        self._lock = threading.Lock()
        self._started = self._abandoned = False
        self._task: Future[Any] | None = None
        self._raised: BaseException | None = None
        self.ended = threading.Event()
        self.result: Any = None
        self.error: ToolError | None = None

    def abandon(self) -> bool:
        """Stop what can be stopped. Returns whether the tool had started; if not, it never will."""
        with self._lock:
            self._abandoned = True
            if self._task:
                self._task.cancel()
            return self._started

    def run(self) -> None:
        try:
            self._before_start()
            with calling(self._call), ExitStack() as hooks:
                for hook in self._hooks:
                    hooks.enter_context(hook(self._call))
                self._run_tool()
        except BaseException as error:
            self._fail(error)
        else:
            # A hook that swallows the tool's exception does not make the call a success.
            if self._raised is not None:
                self._fail(self._raised)
        finally:
            self.ended.set()

    def _run_tool(self) -> None:
        try:
            arguments = self._tool.typed(self._args)
            self._before_start()
            with self._lock:
                if self._abandoned:
                    raise NothingHappened("The call's time ran out before it started.")
                self._started = True
            value = self._tool.run(arguments)
            self._keep(self._await(value) if inspect.isawaitable(value) else value)
        except BaseException as error:
            self._raised = error
            raise

    def _await(self, awaitable: Awaitable[Any]) -> Any:
        with self._lock:
            self._task = asyncio.run_coroutine_threadsafe(_outcome(awaitable), background.loop())
            if self._abandoned:
                self._task.cancel()
        value, error = self._task.result()
        if error is not None:
            raise error
        return value

    def _keep(self, value: Any) -> None:
        """Convert while the hooks' connections are open, but let them commit: the tool did not raise."""
        if isinstance(value, Wait):
            self.result = value
            return
        try:
            self.result = with_images_saved(value, self._call.files)
        except Exception as error:
            problem = error if isinstance(error, NoJsonForm) else describe_error(error)
            self.error = NoJsonForm(f"Tool {self._tool.name!r} ran, but its result cannot be kept. {problem}")
            self.error.__cause__ = error
        if self._tool.is_refusal(value):
            self.error = ToolRefused(self._tool.name, repr(value) if self.error else as_text(self.result))

    def _fail(self, error: BaseException) -> None:
        if error is self._raised and isinstance(error, NothingHappened | OutcomeUnknown):
            self.error = error
            return
        if self._started and isinstance(self._raised, OutcomeUnknown):
            self.error = OutcomeUnknown(str(self._raised))
        elif self._started:
            self.error = ToolRaised(describe_error(error))
        elif isinstance(error, BadArguments):
            self.error = NothingHappened(str(error))
        else:
            self.error = NothingHappened(f"A hook failed before the tool started: {describe_error(error)}")
        self.error.__cause__ = error


async def _outcome(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await awaitable, None
    except BaseException as error:
        return None, error
