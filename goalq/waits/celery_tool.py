"""A task of the user's own Celery app as a tool."""

import inspect
import logging
import traceback
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any, Unpack
from uuid import uuid4

from pydantic import BaseModel

from goalq.errors import ToolError, describe_error
from goalq.serialization.json_codec import as_text
from goalq.serialization.jsonable import to_json
from goalq.tools.base import ToolOptions, read_options
from goalq.tools.context import current_call
from goalq.tools.errors import BadTool, NothingHappened, OutcomeUnknown, ToolRaised
from goalq.tools.tool import FunctionKeywords, FunctionTool
from goalq.waits.models import Wait

log = logging.getLogger(__name__)

NOT_READY: Any = object()
_UNREADABLE = ("DecodeError", "ContentDisallowed")
_CUT_SHORT = ("WorkerLostError", "TimeLimitExceeded", "SoftTimeLimitExceeded", "Terminated")


class CeleryTool(FunctionTool[..., Any]):
    """Sends a task to its own app's broker, and later reads its result from that app's backend."""

    def __init__(
        self,
        task: Any,
        queue: str | None,
        wait: bool,
        name: str,
        description: str | None,
        options: ToolOptions,
    ) -> None:
        super().__init__(task.run, name, description, options)
        self.task, self._queue, self._waits = task, queue, wait
        self._parameters = inspect.signature(task.run).parameters

    def run(self, arguments: dict[str, Any]) -> Any:
        """Send the task, or run it here if its app is eager."""
        kwargs = {
            name: _sendable(value, self.task.serializer)
            for name, value in arguments.items()
            if value is not self._parameters[name].default
        }
        if self.task.app.conf.task_always_eager:
            eager = self.task.apply_async((), kwargs, headers=_headers(), throw=False)
            if not eager.successful():
                raise _failure(eager.state, eager.result)
            return eager.result
        task_id = self._send(kwargs)
        return Wait(task_id=task_id) if self._waits else {"task_id": task_id}

    def result_of(self, task_id: str) -> Any:
        """Return the task's result, or NOT_READY. Raises a ToolError if it failed or was revoked."""
        try:
            meta = self.task.backend.get_task_meta(task_id, cache=False)
        except Exception as error:
            if type(error).__name__ in _UNREADABLE:
                raise OutcomeUnknown(f"The task's result cannot be read: {describe_error(error)}") from error
            if (meta := _meta_being_read(error)) is None:
                log.warning("The result of task %s cannot be read yet: %s", task_id, describe_error(error))
                return NOT_READY
        if meta["status"] in ("FAILURE", "REVOKED"):
            raise _failure(meta["status"], meta["result"])
        return to_json(meta["result"]) if meta["status"] == "SUCCESS" else NOT_READY

    def _send(self, kwargs: dict[str, Any]) -> str:
        task_id = str(uuid4())
        options = {"headers": _headers(), "task_id": task_id, "add_to_parent": False}
        options |= {"queue": self._queue} if self._queue else {}
        with ExitStack() as resources:
            try:
                # A new connection, since a pooled one that has gone stale would fail only while publishing.
                connection = resources.enter_context(self.task.app.connection_for_write())
                connection.ensure_connection(max_retries=0)
            except Exception as error:
                raise NothingHappened(f"The task's broker is unreachable: {describe_error(error)}") from error
            try:
                # Celery's own retry would publish the task again when only the broker's reply was lost.
                sent = self.task.apply_async((), kwargs, connection=connection, retry=False, **options)
            except Exception as error:
                raise OutcomeUnknown(f"Task {task_id} may have been sent: {describe_error(error)}") from error
        # A task that allows one instance of itself answers with the id of the one that is under way.
        return str(getattr(sent, "id", task_id))


def celery_tool(
    task: Any, *, queue: str | None = None, wait: bool = True, **options: Unpack[FunctionKeywords]
) -> CeleryTool:
    """Make a tool of a task of your own Celery app. It runs on that app's workers; no thread waits.

    Args:
        task: the task, whose signature and docstring describe the tool.
        queue: by default, the one that the app routes the task to.
        wait: False returns `{"task_id": ...}` once the task is sent, and needs no result backend.
        options: those of `@tool`. `timeout` covers the time in the queue too.
    """
    if not hasattr(task, "apply_async") or not hasattr(task, "run"):
        raise BadTool(f"celery_tool takes a task, as made by @app.task or @shared_task, but got {task!r}.")
    # A shared task is a proxy that follows the current app, which in a goalq worker is goalq's.
    task = task.app.tasks.get(task.name, task)
    given: dict[str, Any] = dict(options)
    name = given.pop("name", None) or task.name.rpartition(".")[2]
    description = given.pop("description", None)
    if given.get("max_concurrency"):
        raise BadTool(
            f"celery_tool cannot limit how many of {task.name!r} run at once. "
            "Give the task a queue whose workers have that concurrency."
        )
    if wait and not task.app.conf.task_always_eager:
        _check_stores_results(task)
    return CeleryTool(task, queue, wait, name, description, read_options(name, given))


def _sendable(value: Any, serializer: str) -> Any:
    """Return the value itself if the task's serializer takes it. Any part that it does not becomes JSON."""
    from kombu.exceptions import EncodeError  # Slow to import.
    from kombu.serialization import dumps

    with suppress(EncodeError):
        dumps(value, serializer)
        return value
    if isinstance(value, BaseModel):
        return _sendable(value.model_dump(by_alias=True), serializer)
    if isinstance(value, Mapping):
        return {as_text(to_json(key)): _sendable(item, serializer) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_sendable(item, serializer) for item in value]
    return to_json(value)


def _meta_being_read(error: Exception) -> dict[str, Any] | None:
    """Return the stored state, if Celery raised because its result is not an exception.

    A task stores such a state with `update_state(state="FAILURE", meta=...)`. Celery has no way to read it.
    """
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return next((f.f_locals["meta"] for f in frames if f.f_code.co_name == "meta_from_decoded"), None)


def _failure(state: str, error: Any) -> ToolError:
    """Sort a task's exception, as its backend rebuilt it, by what is known of the task's effect."""
    if state == "REVOKED" and str(error) != "expired":  # It may have been running, and may be still.
        return OutcomeUnknown(f"The Celery task was revoked: {error}")
    if not isinstance(error, BaseException):
        return ToolRaised(f"The Celery task ended as {state}: {error}")
    if isinstance(error, NothingHappened | OutcomeUnknown):
        return error
    if type(error).__name__ == "NotRegistered":
        return NothingHappened(f"The worker that took the task does not have it: {error}")
    if type(error).__name__ in _CUT_SHORT:
        return OutcomeUnknown(f"The Celery task was cut short: {describe_error(error)}")
    return ToolRaised(describe_error(error))


def _check_stores_results(task: Any) -> None:
    backend = task.app.backend_cls or task.app.conf.result_backend
    # The rpc backend replies only to the thread that sent the task, so another worker could not read it.
    if not backend or str(backend).startswith(("rpc", "disabled")):
        raise BadTool(
            f"The app of task {task.name!r} has no result backend that goalq can read. "
            "Set its result_backend to a store such as Redis or a database, or pass wait=False."
        )
    if task.ignore_result:  # Workers on Celery 5.5 obey this, whatever the message asks for.
        raise BadTool(
            f"Task {task.name!r} stores no result, so goalq cannot tell when it ends. "
            "Give the task ignore_result=False, or pass wait=False."
        )


def _headers() -> dict[str, str]:
    call = current_call()
    return {"goalq_goal_id": call.goal_id, "goalq_idempotency_key": call.idempotency_key}
