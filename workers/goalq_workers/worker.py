"""A Celery worker on a thread of this process, which leaves signals and the main thread to its caller."""

import os
import socket
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Self
from uuid import uuid4

from celery.worker import state as worker_state
from kombu.asynchronous import set_event_loop

from goalq import redis_keys
from goalq.broker.internals.process_state import allow_waiting_for_results, route_tasks_to
from goalq.errors import SetupError, StoreUnavailable
from goalq.settings import DEFAULT_QUEUE, Settings
from goalq.tools.toolbox import Item
from goalq_workers.app.factory import DEFAULT_CONCURRENCY, create_app
from goalq_workers.runtime import Runtime

# Celery keeps a worker's event loop and its stop flag in globals.
_only_one = threading.Lock()


class Worker:
    """A goalq worker in this process. As a context manager it starts on entry, and drains on exit."""

    def __init__(
        self,
        settings: Settings,
        tools: Iterable[Item] = (),
        *,
        queues: Sequence[str] = (DEFAULT_QUEUE,),
        concurrency: int = DEFAULT_CONCURRENCY,
    ) -> None:
        self.name = f"goalq-{os.getpid()}-{uuid4().hex[:4]}@{socket.gethostname()}"
        self.app = create_app(settings, tools)
        self._queues, self._concurrency = list(queues), concurrency
        self._ready = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="goalq-worker", daemon=True)
        self._controller: Any = None

    def open(self) -> Runtime:
        """Reach Redis and load the tools, without taking work yet. Raises SetupError."""
        runtime: Runtime = self.app.goalq.runtime()
        return runtime

    def start(self) -> None:
        """Start the worker, and return once it takes offers."""
        self._runtime = self.open()
        if not _only_one.acquire(blocking=False):
            self.app.goalq.close()
            raise SetupError("This process already runs a worker. Start another process for a second one.")
        self._thread.start()
        self._ready.wait()
        if self._controller is None or self.wait(0):
            raise SetupError("The worker did not start. Its log says why.")

    def drain(self) -> None:
        """Take no more offers, and hand each job over at its next call. Does not wait."""
        self._runtime.draining.set()
        if self._thread.is_alive() and self._controller is not None:
            worker_state.should_stop = 0
            # Wakes the event loop. On Windows there is none, and Celery looks at the flag every 2 s.
            if self._controller.hub:
                self._controller.hub.call_soon(lambda: None)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the worker has stopped."""
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def abandon(self) -> None:
        """Give up the leases of calls still under way. The caller must then end the process at once."""
        self._runtime.heartbeat.give_up()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.drain()
        self.wait()

    def _serve(self) -> None:
        try:
            worker_state.should_stop = worker_state.should_terminate = None
            self._controller = self.app.WorkController(
                hostname=self.name,
                queues=self._queues,
                concurrency=self._concurrency,
                # Mingle costs a second at the start, and neither has anything to tell these workers.
                without_mingle=True,
                without_gossip=True,
                ready_callback=self._on_ready,
            )
            route_tasks_to(self.app, self.name)
            self._controller.start()
        finally:
            self._clean_up()

    def _on_ready(self, _: Any) -> None:
        allow_waiting_for_results()
        self._ready.set()

    def _clean_up(self) -> None:
        try:
            self._forget_private_queues()
            self.app.goalq.close()
            self.app.close()
        finally:
            set_event_loop(None)
            worker_state.should_stop = None
            _only_one.release()
            self._ready.set()

    def _forget_private_queues(self) -> None:
        """Nobody would read their messages. If the goal is resumed, the sweeper offers its jobs anew."""
        private = [queue for queue in self._queues if queue.startswith(redis_keys.PRIVATE_QUEUE_PREFIX)]
        names = [name for queue in private for name in (*redis_keys.broker_lists(queue), *_bindings(queue))]
        if names:
            with suppress(StoreUnavailable):
                self._runtime.store.with_retry_timeout(0).read(lambda redis: redis.delete(*names))


def _bindings(queue: str) -> tuple[str, str]:
    return redis_keys.binding(queue), f"_kombu.binding_permanent.{queue}"
