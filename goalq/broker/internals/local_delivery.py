"""Hands a task to this worker's own pool, as if the broker had delivered it."""

import threading
from dataclasses import dataclass
from typing import Any

from celery.concurrency import thread


@dataclass
class _Message:
    """As much of a kombu message as Celery's `Request` reads."""

    headers: dict[str, Any]
    body: tuple[tuple[()], dict[str, str], dict[str, Any]]
    properties: dict[str, Any]
    delivery_info: dict[str, Any]
    content_type: None = None
    content_encoding: None = None

    @property
    def payload(self) -> Any:
        return self.body


class LocalDelivery:
    """Delivers tasks for as long as the consumer's connection lasts.

    They count against its prefetch limit, so that it takes no message for which it has no thread.
    """

    def __init__(self, consumer: Any) -> None:
        self._consumer, self._channel = consumer, consumer.task_consumer.channel
        self._qos, self._lock = self._channel.qos, threading.Lock()

    @staticmethod
    def suits(consumer: Any) -> bool:
        """Whether the worker runs its tasks on threads, and has an event loop that they can wake."""
        return isinstance(consumer.pool, thread.TaskPool) and consumer.hub is not None

    @property
    def queues(self) -> list[str]:
        """The queues that the worker takes messages from now."""
        return list(self._channel._active_queues)

    @property
    def free_threads(self) -> int:
        """How many of the pool's threads have no task."""
        return int(self._consumer.pool.limit - self._qos.unacknowledged)

    def deliver(self, signature: Any, headers: dict[str, Any], spare: int) -> bool:
        """Start the task, unless no more than `spare` threads are free or the pool has stopped."""
        with self._lock:
            if self.free_threads <= spare:
                return False
            self._qos.local += 1
        options, kwargs = signature["options"], signature["kwargs"]
        message = _Message(
            headers | {"task": signature["task"], "argsrepr": "()", "kwargsrepr": repr(kwargs)},
            ((), kwargs, {"errbacks": options.get("link_error")}),
            {"priority": options["priority"]},
            {"exchange": "", "routing_key": options["queue"]},
        )
        try:
            self._consumer.strategies[signature["task"]](message, None, self._release, self._release, ())
        except RuntimeError:
            self._release()
            return False
        return True

    def _release(self, *_: Any) -> None:
        with self._lock:
            was_full = not self._qos.can_consume()
            self._qos.local -= 1
        if was_full and self._qos.can_consume():
            self._consumer.hub.call_soon(lambda: None)  # The loop reads the queues again when it wakes.
