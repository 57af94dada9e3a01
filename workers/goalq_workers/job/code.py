"""Running code in a job. It resumes by replay: it runs from its start, and is handed its recorded reads."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any

from goalq import limits
from goalq.code import sandbox
from goalq.code.sandbox import BAD_CODE, CODE_LIMIT, PARALLEL, CallFailed, identifier
from goalq.errors import JobFailed, LimitExceeded, NoJsonForm
from goalq.serialization.json_codec import dumps
from goalq.serialization.jsonable import to_json
from goalq.serialization.typed_values import Schema, schema_of, typed
from goalq.transcript import Returned
from goalq_workers.job import result_types
from goalq_workers.job.interrupts import Delay
from goalq_workers.job.job import Job
from goalq_workers.job.tool_calls.together import together
from goalq_workers.job.tool_calls.tool_call import ToolCallRequest, call_tool

# Noting the time takes a round trip, which code that cannot tell the time is spared.
_TELLS_TIME = re.compile(r"\b(?:now|utcnow|today|time|random|eval|exec|getattr)\b")
# The sandbox hands these over as their descriptions.
_VIEW = re.compile(
    r'"(dict_(?:keys|values|items)(?=\(\[)|range(?=\(-?\d+, -?\d+(?:, -?\d+)?\)")'
    r"|<(?:map|filter|\w+iterator|itertools\.\w+|re\.Match) object(?=>\"|; span=))"
)


class CodeRun:
    """One run of some code. `name` tells its entries from the others of the job's transcript."""

    def __init__(self, job: Job, name: str, tools: Iterable[str]) -> None:
        self._job, self._name, self._reads = job, name, 0
        self._functions = {identifier(tool): tool for tool in tools}
        allowed = job.toolbox.only(self._functions.values()).tools
        self._toolbox = job.toolbox.only([name for name, tool in allowed.items() if tool.effect == "read"])
        self.printed: list[str] = []
        """The start of what the code printed."""
        self.types: Schema | None = None
        """Where its result held Decimals and dates."""

    def result(self, code: str, variables: Mapping[str, Any]) -> Any:
        """Run the code, and return its result as JSON. Raises JobFailed, or an Interrupt if it must wait."""
        job, crashed = self._job, f"crashed:{self._name}"
        now = datetime.now(UTC)
        if _TELLS_TIME.search(code):
            now = datetime.fromisoformat(job.journal.remember(f"time:{self._name}", now.isoformat))
        try:
            value = sandbox.run(code, variables, [PARALLEL, *self._functions], self._call, now, self._print)
        except sandbox.Busy as busy:
            raise Delay(0.25, str(busy)) from None
        except sandbox.Crashed as crash:
            # A signal to the worker's process group ends its interpreters too.
            if job.journal.remembers(crashed):
                raise
            job.journal.remember(crashed, lambda: True)
            raise Delay(0, str(crash)) from None
        job.check_time()
        result, self.types = _as_json(value, "The code's result"), schema_of(value)
        return result

    def _print(self, _stream: str, text: str) -> None:
        if len(self.printed) < 100:
            self.printed.append(text[:10_000])

    def _call(self, function: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if function != PARALLEL or function in self._functions:
            return self._value(self._read(function, args, keywords)())
        match [*args, *keywords.values()]:
            case [str(name), list(calls)] if name in self._functions and all(type(c) is dict for c in calls):
                return [self._value(each) for each in together([self._read(name, (), c) for c in calls])]
        raise CallFailed(
            BAD_CODE, f"{PARALLEL} takes a tool, and a list with a dict of arguments for each call."
        )

    def _read(self, function: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Callable[[], Returned]:
        """Number a read, and return the function that makes it."""
        job, name = self._job, self._functions[function]
        self._reads += 1
        if self._reads > sandbox.READS:
            raise JobFailed(CODE_LIMIT, f"The code passed its limit of {sandbox.READS:,} reads, with {name}.")
        tool = self._toolbox.tools.get(name)
        by_place = dict(zip(tool.parameters.get("properties", ()) if tool else (), args, strict=False))
        if len(by_place) < len(args) or by_place.keys() & keywords.keys():
            raise CallFailed(BAD_CODE, f"Pass the arguments of {function} by name.")
        arguments = _as_json(by_place | keywords, f"An argument of {function}")
        # With its arguments in its name, a read can never be handed the result of another.
        digest = hashlib.sha256(dumps([name, arguments], sort_keys=True).encode()).hexdigest()[:8]
        request = ToolCallRequest(f"{self._name}-{self._reads}-{digest}", name, arguments)
        return partial(call_tool, job, request, self._toolbox)

    def _value(self, returned: Returned) -> Any:
        if returned.error is None:
            return typed(returned.result, result_types.of_call(self._job, returned.tool, returned.call))
        # Code that caught a person's refusal could try other arguments.
        kind = JobFailed if returned.error_code == "rejected" else CallFailed
        raise kind(returned.error_code or "tool_error", f"{returned.tool}: {returned.error}")


def _as_json(value: Any, what: str) -> Any:
    try:
        limits.check_value(value, what, sandbox.RESULT_BYTES)
        plain = to_json(value)
    except LimitExceeded as error:
        raise JobFailed(CODE_LIMIT, str(error)) from None
    except NoJsonForm as error:
        raise JobFailed(BAD_CODE, f"{what} cannot be kept. {error}") from None
    if view := _VIEW.search(dumps(plain)):
        raise JobFailed(BAD_CODE, f"{what} holds a {view[1].lstrip('<')}. Make it a list or a plain value.")
    return plain
