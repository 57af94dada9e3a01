"""A task of the user's own Celery app as a tool."""

import inspect
import logging
from contextlib import ExitStack
from datetime import date, time
from decimal import Decimal
from typing import Any, Unpack
from uuid import UUID, uuid4

from goalq.errors import ToolError, describe_error
from goalq.serialization.jsonable import to_json
from goalq.tools.base import ToolOptions, read_options
from goalq.tools.context import current_call
from goalq.tools.errors import BadTool, NothingHappened, OutcomeUnknown, ToolRaised
from goalq.tools.tool import FunctionKeywords, FunctionTool
from goalq.waits.models import Wait

log = logging.getLogger(__name__)

NOT_READY: Any = object()
# Celery's JSON serializer hands these to the task as they are.
_SENT_AS_THEY_ARE = (date, time, Decimal, UUID)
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
        self._defaults = {p.name: p.default for p in inspect.signature(task.run).parameters.values()}

    def run(self, arguments: dict[str, Any]) -> Any:
        """Send the task, or run it here if its app is eager."""
        kwargs = {
            name: value if isinstance(value, _SENT_AS_THEY_ARE) else to_json(value)
            for name, value in arguments.items()
            if value is not self._defaults[name]
        }
        if self.task.app.conf.task_always_eager:
            return self.task.apply(kwargs=kwargs, headers=_headers(), throw=True).result
        task_id = self._send(kwargs)
        return Wait(task_id=task_id) if self._waits else {"task_id": task_id}

    def result_of(self, task_id: str) -> Any:
        """Return the task's result, or NOT_READY. Raises a ToolError if it failed or was revoked."""
        try:
            meta = self.task.backend.get_task_meta(task_id, cache=False)
        except Exception as error:
            log.warning("The result of task %s cannot be read yet: %s", task_id, describe_error(error))
            return NOT_READY
        if meta["status"] in ("FAILURE", "REVOKED"):
            raise _failure(meta["result"])
        return to_json(meta["result"]) if meta["status"] == "SUCCESS" else NOT_READY

    def _send(self, kwargs: dict[str, Any]) -> str:
        task_id = str(uuid4())
        options = {"headers": _headers(), "ignore_result": not self._waits, "add_to_parent": False}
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
                self.task.apply_async((), kwargs, task_id, connection=connection, retry=False, **options)
            except Exception as error:
                raise OutcomeUnknown(f"Task {task_id} may have been sent: {describe_error(error)}") from error
        return task_id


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
    if wait and not task.app.conf.task_always_eager and not _stores_results(task.app):
        raise BadTool(
            f"The app of task {task.name!r} has no result backend that goalq can read. "
            "Set its result_backend to a store such as Redis or a database, or pass wait=False."
        )
    return CeleryTool(task, queue, wait, name, description, read_options(name, given))


def _failure(error: BaseException) -> ToolError:
    """Sort a task's exception, as its backend rebuilt it, by what is known of the task's effect."""
    if isinstance(error, NothingHappened | OutcomeUnknown):
        return error
    if type(error).__name__ == "NotRegistered":
        return NothingHappened(f"The worker that took the task does not have it: {error}")
    if type(error).__name__ in _CUT_SHORT:
        return OutcomeUnknown(f"The Celery task was cut short: {describe_error(error)}")
    return ToolRaised(describe_error(error))


def _stores_results(app: Any) -> bool:
    """The rpc backend replies only to the thread that sent the task, so another worker could not read it."""
    backend = app.backend_cls or app.conf.result_backend
    return bool(backend) and not str(backend).startswith(("rpc", "disabled"))


def _headers() -> dict[str, str]:
    call = current_call()
    return {"goalq_goal_id": call.goal_id, "goalq_idempotency_key": call.idempotency_key}
