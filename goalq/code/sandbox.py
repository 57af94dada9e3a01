"""Runs Python in Monty, an interpreter with no files, network or environment.

Each run has a subprocess to itself, so one that crashes or passes a limit takes nothing else with it.
"""

import json
import keyword
import os
import re
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import pydantic_monty as monty

from goalq.code.comparisons import checked
from goalq.errors import GoalqError, JobFailed

SECONDS = 10
MEMORY_BYTES = 500_000_000
RESULT_BYTES = 20_000_000
READS = 1_000
INTERPRETERS = 16
"""How many runs one process has under way at most."""

BAD_CODE, CODE_LIMIT = "bad_code", "code_limit"
PARALLEL = "parallel"
"""The function with which code makes several reads at once."""

Function = Callable[[str, tuple[Any, ...], dict[str, Any]], Any]
"""Answers a call out of the sandbox, given the function's name and its arguments."""

_WAIT_SECONDS = 1
_LIMITS: dict[type[BaseException], str] = {
    TimeoutError: f"{SECONDS} s of computing",
    MemoryError: f"{MEMORY_BYTES // 10**6} MB of memory",
    RecursionError: "1,000 nested calls",
}


class CallFailed(JobFailed):
    """A function's error, which the code may catch as a RuntimeError."""


class Busy(GoalqError):
    """Every interpreter is in use."""


class Crashed(JobFailed):
    """The interpreter's process died, perhaps through no fault of the code."""


class Diagnostic(NamedTuple):
    """Something that the parser or the type checker found."""

    rule: str
    line: int
    message: str


def identifier(tool: str) -> str:
    """Return the name by which code calls a tool."""
    return tool.replace("-", "_") + "_" * keyword.iskeyword(tool)


def run(
    code: str,
    variables: Mapping[str, Any],
    functions: Collection[str],
    call: Function,
    now: datetime,
    output: Callable[[str, str], None] = lambda stream, text: None,
) -> Any:
    """Return the value of the code's last expression. Raises JobFailed, Busy, or whatever `call` raises.

    The clock stands at `now`, which also seeds `random`, so the same answers to its calls give the same run.
    """
    session = _pool("run", os.getpid()).checkout(
        # Looking a function up is a suspension too.
        limits={"max_feed_duration_secs": SECONDS, "max_memory": MEMORY_BYTES, "max_suspensions": 10 * READS},
        os_policy={"datetime": now, "random_start": {"seed": now.timestamp()}, "sleep": "zero"},
    )
    failures: dict[str, CallFailed] = {}
    program, added_lines = checked(code)
    try:
        with ExitStack() as stack:
            try:
                stack.enter_context(session)
            except TimeoutError:
                raise Busy(f"All {INTERPRETERS} interpreters of its worker are in use.") from None
            lookup = {name: _named(name) for name in functions}
            at = session.feed_start(
                program, inputs=dict(variables), external_lookup=lookup, print_callback=output
            )
            while not isinstance(at, monty.MontyComplete):
                if not (isinstance(at, monty.FunctionSnapshot) and at.function_name in lookup):
                    at = at.resume_auto()
                    continue
                try:
                    answer: monty.ExternalResult = {
                        "return_value": call(at.function_name, at.args, at.kwargs)
                    }
                except CallFailed as error:
                    failures[str(error)], answer = error, {"exception": RuntimeError(str(error))}
                at = at.resume(answer)
            return at.output
    except monty.MontyError as error:
        raise _failure(error, code, added_lines, failures) from None


def diagnostics(code: str, stubs: str | None) -> list[Diagnostic]:
    """Parse the code and check its types against the declarations in any `stubs`, without running it."""
    # The first line leaves the sandbox, and is never answered.
    stopped, found = f"stop_the_check()\n{code}", []
    # The parser runs only if the type checker has nothing to say.
    for type_check in (False,) if stubs is None else (True, False):
        try:
            with _pool("check", os.getpid()).checkout(
                limits={"max_memory": MEMORY_BYTES},
                type_check=type_check,
                type_check_stubs=f"{stubs}\ndef stop_the_check() -> None: ...\n" if type_check else None,
                type_check_format="jsonlines",
            ) as session:
                at = session.feed_start(stopped)
                while isinstance(at, monty.FunctionSnapshot) and at.function_name != "stop_the_check":
                    at = at.resume_auto()  # It asks for the modules that the code imports.
            break
        except monty.MontyTypingError as error:
            lines = map(json.loads, filter(None, error.display().split("\n")))
            found = [Diagnostic(it["code"], it["location"]["row"] - 1, it["message"]) for it in lines]
        except (monty.MontySyntaxError, monty.MontyRuntimeError) as error:
            line = max(_line_of(error, 1), 1)
            return [Diagnostic("invalid-syntax", line, error.display("msg"))]
        except monty.MontyError:  # The check could not be made. The run has its own limits.
            break
    return found


def at_line(code: str, line: int) -> str:
    """Name a line, and quote its start."""
    text = "".join(re.split(r"\r\n?|\n", code)[line - 1 : line]).strip()
    return f"line {line} (`{text[:80]}{'…' * (len(text) > 80)}`)"


@cache
def _pool(purpose: str, _process: int) -> monty.Monty:
    """Checks have interpreters of their own, so that none waits behind a run's slow read."""
    return monty.Monty(
        min_processes=0,
        max_processes=INTERPRETERS if purpose == "run" else 2,
        checkout_timeout=_WAIT_SECONDS if purpose == "run" else None,
        # On the CPU's clock, a busy machine fails no code.
        execution_clock="cpu" if sys.platform == "linux" else "wall",
        request_timeout=12 * SECONDS,
    ).__enter__()


def _named(name: str) -> Callable[[], None]:
    """Monty knows a function that is held in a variable by its `__name__`."""

    def function() -> None: ...

    function.__name__ = name
    return function


def _line_of(error: monty.MontySyntaxError | monty.MontyRuntimeError, added_lines: int) -> int:
    lines = (frame.line - added_lines for frame in reversed(error.traceback()))
    return next((line for line in lines if line > 0), 0)


def _failure(
    error: monty.MontyError, code: str, added_lines: int, failures: Mapping[str, CallFailed]
) -> JobFailed:
    if isinstance(error, monty.MontyCrashedError) and not error.timed_out:
        return Crashed(CODE_LIMIT, f"The code's interpreter died: {error}")
    if isinstance(error, monty.MontyCrashedError):
        return JobFailed(CODE_LIMIT, f"The code passed its limit of {_LIMITS[TimeoutError]}.")
    if not isinstance(error, monty.MontySyntaxError | monty.MontyRuntimeError):
        return JobFailed(BAD_CODE, f"The code failed: {error}")
    where = f" at {at_line(code, line)}" if (line := _line_of(error, added_lines)) else ""
    if limit := _LIMITS.get(type(error.exception())):
        return JobFailed(CODE_LIMIT, f"The code passed its limit of {limit}{where}.")
    if failed := failures.get(error.display("msg")):
        return JobFailed(failed.code, f"The code failed{where}: {failed}")
    return JobFailed(BAD_CODE, f"The code failed{where}: {error.display('type-msg')}")
