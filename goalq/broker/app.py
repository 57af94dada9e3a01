"""The Celery settings and messages that clients and workers share."""

from contextlib import nullcontext
from typing import Any
from uuid import uuid4

from goalq import redis_keys
from goalq.broker import result_backend
from goalq.broker.internals.pools import AppWithOwnPools
from goalq.broker.outbox import Outbox
from goalq.connection import celery_config
from goalq.settings import DEFAULT_QUEUE
from goalq.store.records import ANSWER, NOTICE, PLAN, REPLAN, STEP, UNDO, Window, WindowJob, kind_of, step_of
from goalq.store.store import Store

TASKS = {
    PLAN: "goalq.plan",
    STEP: "goalq.step",
    REPLAN: "goalq.replan",
    ANSWER: "goalq.answer",
    UNDO: "goalq.undo",
    NOTICE: "goalq.notify",
}
JOIN_TASK = "goalq.join"
SUBMIT_TASK = "goalq.submit"
# A chord that outlives its keys never fires, and the sweeper then offers its body.
CHORD_SECONDS = 24 * 3600
_OFFERS = {*TASKS.values(), JOIN_TASK}


class _App(AppWithOwnPools):
    """Sends offers, which need no routing, declaring or result, through an `Outbox`."""

    store: Store

    def producer_or_acquire(self, producer: Any = None) -> Any:
        # A group asks for one producer, and sends all its members with it.
        return nullcontext(producer) if producer else Outbox(self.store)

    def send_task(self, name: str, args: Any = None, kwargs: Any = None, **options: Any) -> Any:
        if name not in _OFFERS:
            with super().producer_or_acquire() as producer:
                return super().send_task(name, args, kwargs, **options | {"producer": producer})
        queue, level, parent = options["queue"], options["priority"], self.current_worker_task
        errbacks = options.get("link_error")
        if name == TASKS[STEP] and not errbacks:
            errbacks = [_errback(self, kwargs["goal"], queue, level)]
        message = self.amqp.create_task_message(
            options.get("task_id") or str(uuid4()),
            name,
            kwargs=kwargs,
            errbacks=errbacks,
            root_id=options.get("root_id") or (parent and parent.request.root_id),
            parent_id=options.get("parent_id") or (parent and parent.request.id),
            argsrepr=options.get("argsrepr") or _place_in_canvas(options),
            kwargsrepr=repr(kwargs),
            ignore_result=True,
            **{place: options.get(place) for place in ("group_id", "group_index", "chord", "chain")},
        )
        with self.producer_or_acquire(options.get("producer")) as outbox:
            self.amqp.send_task_message(outbox, name, message, queue=queue, priority=level, retry=False)
        return None

    def close(self) -> None:
        self.store.close()
        super().close()


def _place_in_canvas(options: dict[str, Any]) -> str:
    """Name a message's group, chord and chain. Flower shows this in place of its empty arguments."""
    group, body, chain = (options.get(name) for name in ("group_id", "chord", "chain"))
    # A chord's body has the id of its group too, but no place in it.
    places = [f"group {group[:8]}"] if group and options.get("group_index") is not None else []
    places += [f"chord to {_first_task(body)}"] if body else []
    places += [f"chain to {_first_task(chain[-1])}"] if chain else []
    return f"({', '.join(places)})"


def _first_task(signature: dict[str, Any]) -> str:
    """Name a task by its step, and a canvas by its kind."""
    return str(signature["kwargs"].get("step") or signature.get("subtask_type") or signature["task"])


def make_app(store: Store) -> Any:
    """Create a Celery app that does not disturb a user's app on the same database or in the same process."""
    app = _App("goalq", set_as_current=False, fixups=[])
    app.store = store
    config = celery_config(store.url)
    config["broker_transport_options"] |= {
        "unacked_key": "goalq:unacked",
        "unacked_index_key": "goalq:unacked_index",
        "unacked_mutex_key": "goalq:unacked_mutex",
        # Only `goalq.submit` messages depend on this: the sweeper covers every accepted goal.
        "visibility_timeout": 300,
        "priority_steps": list(redis_keys.PRIORITY_STEPS),
        "sep": redis_keys.PRIORITY_SEPARATOR,
    }
    # CELERY_RESULT_BACKEND, meant for the user's own app, would override the setting.
    app.backend_cls = config["result_backend"]
    app.loader.override_backends = result_backend.OVERRIDES
    app.conf.update(
        config,
        accept_content=["json"],
        task_default_queue=DEFAULT_QUEUE,
        task_ignore_result=True,
        result_backend_thread_safe=True,
        result_expires=CHORD_SECONDS,
        result_chord_expires=CHORD_SECONDS,
        # Otherwise a chain that reaches a chord wipes the priority of the chord's body.
        task_inherit_parent_priority=True,
        control_exchange="goalq",
        event_exchange="goalq.events",
        event_queue_prefix="goalq.events",
        broker_pool_acquire_timeout=10,
    )
    return app


def offer(app: Any, window: Window, job: WindowJob, canvas: str | None = None) -> Any:
    """Build the task signature that offers a job. It carries only ids, and a step's errback is the replan."""
    kind, step = kind_of(job.job), step_of(job.job)
    ids = {"step": step, "goal": window.goal, "canvas": canvas, "notice": job.job if kind == NOTICE else None}
    signature = task_signature(app, TASKS[kind], ids, job.queue, window.level)
    # Each message of a chain holds the rest of it, so a step on its goal's queue gets its errback when sent.
    if step is not None and job.queue != window.queue:
        signature.link_error(_errback(app, window.goal, window.queue, window.level))
    return signature


def _errback(app: Any, goal: str, queue: str, level: int) -> Any:
    return task_signature(app, TASKS[REPLAN], {"goal": goal}, queue, level).set(argsrepr="(errback)")


def task_signature(app: Any, task: str, ids: dict[str, str | None], queue: str, level: int) -> Any:
    """Build an immutable signature with its queue and priority."""
    # A canvas passes neither queue nor priority on, so every signature has its own.
    kwargs = {name: value for name, value in ids.items() if value is not None}
    return app.signature(task, kwargs=kwargs, immutable=True, queue=queue, priority=level)
