"""What a running tool can know of its call, and the files of its goal."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from pydantic import ValidationError

from goalq.errors import GoalqError, InvalidInput, LimitExceeded
from goalq.files.names import check_name, guess_type
from goalq.tools.usage import UsageReport

MAX_ARTIFACT_BYTES = 100_000_000


class Files(Protocol):
    """The artifacts of one goal."""

    def save(self, name: str, data: bytes, content_type: str) -> None:
        """Store a file with the goal."""

    def load(self, name: str) -> bytes:
        """Read a file of the goal."""


@dataclass(frozen=True)
class Call:
    """The tool call under way: its goal, step, metadata, secrets and idempotency key."""

    goal_id: str
    step_id: str
    tool: str
    metadata: dict[str, Any]
    idempotency_key: str
    """The same for one goal, tool and arguments through crashes, retries and replans."""
    files: Files = field(repr=False)
    revise: Callable[[str, bool], None] = field(default=lambda reason, disproves: None, repr=False)
    report: Callable[[UsageReport], None] = field(default=lambda usage: None, repr=False)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The goal's `secrets`."""


class NoCurrentCall(GoalqError, RuntimeError):
    """`current_call` was used outside a tool call."""

    code = "no_current_call"


_current: ContextVar[Call] = ContextVar("goalq_call")


def current_call() -> Call:
    """Return the call that this tool is serving."""
    try:
        return _current.get()
    except LookupError:
        raise NoCurrentCall(
            "There is no current call: this code is not inside a tool that a worker is running. "
            "A thread that a tool starts needs contextvars.copy_context().run. "
            "A test needs goalq.testing.calling()."
        ) from None


@contextmanager
def calling(call: Call) -> Iterator[None]:
    """Make `call` the current call: in a worker, or in a test of a tool."""
    token = _current.set(call)
    try:
        yield
    finally:
        _current.reset(token)


def revise_plan(reason: str, disproves: bool = False) -> None:
    """Ask for steps to be added or skipped. If this step completes, its dependants wait for the replanner.

    `disproves` says that the plan rests on something false, so that all that remains is planned anew.
    """
    current_call().revise(str(reason), bool(disproves))


def report_usage(
    prompt_tokens: int = 0,
    completion_tokens: int = 0,
    *,
    cached_tokens: int = 0,
    model_calls: int | None = None,
    model: str | None = None,
    cost: float | None = None,
    currency: str | None = None,
) -> None:
    """Count a tool's own model calls, or another cost, in its goal's usage and against its budgets.

    Args:
        cached_tokens: the part of `prompt_tokens` that the provider served from its cache.
        model_calls: by default 1 if there are tokens, and else 0.
        model: prices the tokens, if no `cost` is given. With neither, the goal's cost becomes unknown.
        currency: that of `cost`. By default, that of the goal's model, or else USD.
    """
    call = current_call()
    try:
        report = UsageReport(
            prompt_tokens=prompt_tokens,
            completion_tokens=completion_tokens,
            cached_tokens=cached_tokens,
            model_calls=int(bool(prompt_tokens or completion_tokens)) if model_calls is None else model_calls,
            model=model,
            cost=cost,
            currency=currency,
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(f"The {first['loc'][0]} of report_usage is not valid: {first['msg']}.") from None
    if report.cached_tokens > report.prompt_tokens:
        raise InvalidInput("The cached_tokens of report_usage are part of its prompt_tokens, but are more.")
    if report != UsageReport(model=model, currency=currency):
        call.report(report)


def save_artifact(name: str, data: bytes | str | Path, content_type: str | None = None) -> str:
    """Keep a file with the goal, for its steps and its owner. A str is the content. Returns the name."""
    files = current_call().files
    check_name(name)
    content = _content(data)
    if len(content) > MAX_ARTIFACT_BYTES:
        raise LimitExceeded(
            f"Artifact {name!r} is larger than the limit of {MAX_ARTIFACT_BYTES // 10**6} MB."
        )
    content_type = content_type or guess_type(name, is_text=isinstance(data, str))
    if not (content_type.isascii() and content_type.isprintable()):
        raise InvalidInput(f"{content_type!r} is not a content type.")
    files.save(name, content, content_type)
    return name


def load_artifact(name: str) -> bytes:
    """Read a file that a step of this goal saved, on any machine."""
    check_name(name)
    return current_call().files.load(name)


def _content(data: bytes | str | Path) -> bytes:
    if isinstance(data, Path):
        with data.open("rb") as file:
            return file.read(MAX_ARTIFACT_BYTES + 1)
    if isinstance(data, str):
        return data.encode()
    if isinstance(data, bytes | bytearray | memoryview):
        return bytes(data)
    raise InvalidInput(f"An artifact's data is bytes, a str or a Path, not {type(data).__name__}.")
