"""The places where work is traced, and what happens there while tracing is off: the work alone."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from goalq.model.calls import ModelCall, ModelReply, ModelRequest
from goalq.plan import StoredStep
from goalq.store.records import GoalRecord, JobRecord
from goalq.transcript import Called


class TracedJob(Protocol):
    """What a span says about a job."""

    goal: GoalRecord
    record: JobRecord
    step: StoredStep | None


class TracedResult(Protocol):
    """What a span says about a job's end."""

    @property
    def outcome(self) -> str: ...

    @property
    def error_code(self) -> str | None: ...


J = TypeVar("J", bound=TracedJob)
R = TypeVar("R", bound=TracedResult)


class Tracing:
    """Runs jobs, model calls and tool calls untraced. Its subclass wraps each in a span."""

    def job(self, job: J, run: Callable[[J], R]) -> R:
        return run(job)

    def model_call(self, request: ModelRequest, complete: ModelCall) -> ModelReply:
        return complete(request)

    def tool_call(self, call: Called, invoke: Callable[[], Any]) -> Any:
        return invoke()
