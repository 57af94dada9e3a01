"""The Celery tasks. Each is an offer of one job, and a few lines around `run_job`."""

from typing import Any

from celery.worker.request import Request

from goalq.broker.app import JOIN_TASK, SUBMIT_TASK, TASKS
from goalq.errors import GoalqError
from goalq.goal.parse import parse_spec
from goalq.goal.spec import DEFAULT_TENANT
from goalq.store import submit as submission
from goalq.store.jobs.lease import Offer
from goalq.store.records import ANSWER, NOTICE, PLAN, REPLAN, STEP, UNDO, step_job
from goalq_workers.execution import run_job
from goalq_workers.runtime import Runtime


def plan(task: Any, goal: str) -> str:
    """Make or check a goal's plan."""
    return _take(task, goal, PLAN)


def step(task: Any, goal: str, step: str, canvas: str | None = None) -> str:
    """Run one step."""
    return _take(task, goal, step_job(step), canvas)


def replan(task: Any, goal: str) -> str:
    """Repair a goal's plan. It is also the errback of every step."""
    return _take(task, goal, REPLAN)


def answer(task: Any, goal: str) -> str:
    """Write a goal's answer."""
    return _take(task, goal, ANSWER)


def undo(task: Any, goal: str) -> str:
    """Undo a goal's writes."""
    return _take(task, goal, UNDO)


def notify(task: Any, goal: str, notice: str) -> str:
    """Deliver one notification."""
    return _take(task, goal, notice)


def join(task: Any, goal: str) -> None:
    """The body of a chord that more than one step follows."""


def submit(task: Any, /, goal: str | None = None, **fields: Any) -> str:
    """Store a goal that a plain Celery producer sent. A second delivery finds the same goal."""
    runtime: Runtime = task.app.goalq.runtime()
    tenant, key = fields.pop("tenant", None) or DEFAULT_TENANT, fields.pop("idempotency_key", None)
    envelope = submission.Envelope(runtime.settings, tenant, task.request.id, key)
    accepted, windows = submission.submit(runtime.store, parse_spec({"goal": goal, **fields}), envelope)
    runtime.publisher.publish(windows)
    return accepted


class _Submission(Request):  # type: ignore[misc]
    """Hides a submission's fields from Flower and the logs, since they may hold secrets."""

    argsrepr = "(...)"
    kwargsrepr = "{...}"


def register(app: Any) -> None:
    """Register goalq's tasks with a Celery app."""
    # Bound, because Celery would run an unbound errback inside the task that failed.
    options = {"bind": True, "shared": False, "before_start": _make_current, "throws": (GoalqError,)}
    functions = {PLAN: plan, STEP: step, REPLAN: replan, ANSWER: answer, UNDO: undo, NOTICE: notify}
    for kind, function in functions.items():
        app.task(function, name=TASKS[kind], **options)
    app.task(join, name=JOIN_TASK, **options)
    app.task(submit, name=SUBMIT_TASK, ignore_result=False, Request=_Submission, **options)


def _make_current(task: Any, *_: Any) -> None:
    """Celery gives the nested parts of a canvas to the thread's current app, which could be the user's."""
    task.app.set_current()


def _take(task: Any, goal: str, job: str, canvas: str | None = None) -> str:
    request = task.request
    offer = Offer(goal, job, canvas, request.id)
    ending = run_job(task.app.goalq.runtime(), offer, request.hostname)
    if not ending.canvas_intact:
        # Stops the canvas here. Unlike `Ignore`, it lets Flower see the task end.
        request.chain = request.chord = None
    if ending.failure:
        raise ending.failure
    return ending.summary
