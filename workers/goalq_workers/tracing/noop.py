"""The points at which work is traced. These defaults run the work with no span."""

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
    def outcome(self) -> str:
        """How the job ended."""

    @property
    def error_code(self) -> str | None:
        """The error's code, if it failed."""


J = TypeVar("J", bound=TracedJob)
R = TypeVar("R", bound=TracedResult)


class Tracing:
    """Runs jobs, model calls and tool calls untraced. Its subclass wraps each in a span."""

    def job(self, job: J, run: Callable[[J], R]) -> R:
        """Run a job."""
        return run(job)

    def model_call(self, request: ModelRequest, complete: ModelCall) -> ModelReply:
        """Make a model call."""
        return complete(request)

    def tool_call(self, call: Called, invoke: Callable[[], Any]) -> Any:
        """Make a tool call."""
        return invoke()
