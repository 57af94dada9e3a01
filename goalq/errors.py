"""Errors that reach goalq's callers. Each has a message fit to show and a stable `code`."""

from collections.abc import Sequence
from dataclasses import dataclass


class GoalqError(Exception):
    """The base of goalq's errors. Each has a message fit to show and a stable `code`."""

    code = "error"


class InvalidInput(GoalqError, ValueError):
    """The caller must change the request."""

    code = "invalid_input"


class LimitExceeded(InvalidInput):
    """The input is past a size limit, which the message names."""

    code = "limit_exceeded"


class NeedsReadOption(InvalidInput):
    """A file can be read once the caller gives, or corrects, one of its read options."""


@dataclass(frozen=True)
class Fault:
    """One validation error in a plan or a patch. `message` is a sentence that names the step."""

    kind: str
    step: str | None
    message: str


class InvalidPlan(InvalidInput):
    """A plan or a patch has validation errors, which `faults` lists."""

    code = "invalid_plan"

    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__(tuple(faults))
        self.faults = list(faults)

    def __str__(self) -> str:
        return "\n".join(fault.message for fault in self.faults)


class IdempotencyConflict(InvalidInput):
    """The idempotency key names an earlier goal that was submitted with other fields."""

    code = "idempotency_conflict"


class NotFound(GoalqError, LookupError):
    """The tenant has no such thing, or it has expired."""

    code = "not_found"


class Conflict(GoalqError):
    """The goal's state no longer allows the request: a stale decision, say."""

    code = "conflict"


class SetupError(GoalqError):
    """The operator must change a setting or the environment."""

    code = "setup"


class StoreUnavailable(SetupError, ConnectionError):
    """Redis is unreachable."""

    code = "store_unavailable"


class ArchiveUnavailable(SetupError):
    """The archive is down or is not the right one, or lacks an object that it should have."""

    code = "archive_unavailable"


class StoreFull(GoalqError):
    """Redis has too little free memory to accept new work."""

    code = "store_full"


class QueueFull(GoalqError):
    """The tenant has as many unfinished goals as it may."""

    code = "queue_full"


class JobFailed(GoalqError):
    """A step, or the making of a plan, patch or answer, cannot succeed as it stands."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class ToolError(GoalqError):
    """A tool call failed."""

    code = "tool_error"


class NoJsonForm(ToolError):
    """A value cannot be stored as JSON. If it is a result, the tool did run."""

    code = "no_json_form"


def describe_error(error: BaseException) -> str:
    """The error's type and message on one line, or those of the first error in a group."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    try:
        message = str(error)
    except Exception:
        message = ""
    return f"{type(error).__name__}: {message}" if message else type(error).__name__
