"""Starts ready jobs on free threads of the worker that made them ready, with no message in between.

The worker tells the store how many threads it has free, and the store chooses the jobs (`local_start.lua`).
Each is still a Celery task, with its events and its errback.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any
from uuid import uuid4

from celery import signals

from goalq.broker.app import offer
from goalq.broker.internals.local_delivery import LocalDelivery
from goalq.store.jobs.lease import Lease
from goalq.store.records import Window

TURN_SECONDS = 1
"""For this long after a message, its successors may go ahead of the offers that wait in their own lane."""
TURN_HEADER = "goalq_turn_started"
_PUBLISHING_SIGNALS = (signals.before_task_publish, signals.after_task_publish, signals.task_sent)


class LocalStarter:
    """Starts nothing until the worker's consumer has attached its `delivery`."""

    def __init__(self, app: Any = None, draining: threading.Event | None = None) -> None:
        self._app, self._draining = app, draining or threading.Event()
        self.delivery: LocalDelivery | None = None

    def capacity(self, lease: Lease, ends: bool) -> dict[str, Any] | None:
        """Describe the threads that can take what a write makes ready. `ends` says that it ends its job."""
        delivery = self.delivery
        if delivery is None or self._draining.is_set():
            return None
        # Code that watches or changes messages, such as a tracer's, must see one for every job.
        if any(signal.receivers for signal in _PUBLISHING_SIGNALS):
            return None
        # One thread is kept for the message that the consumer may be waiting for.
        threads = max(delivery.free_threads - 1, 0) + ends
        overtakes = ends and time.monotonic() - lease.turn_started < TURN_SECONDS
        return {"threads": threads, "queues": dict.fromkeys(delivery.queues, True), "overtakes": overtakes}

    def start(self, windows: Iterable[Window], lease: Lease, *, ended: bool) -> Iterator[Window]:
        """Start the jobs that the store chose for this worker, and yield the windows left to publish."""
        delivery, own_thread = self.delivery, ended
        for window in windows:
            if window.local and delivery and not self._draining.is_set():
                # The job that has ended still counts, and so may the one before it.
                spare, own_thread = -2 if own_thread else int(not ended), False
                if delivery.deliver(offer(self._app, window, window.jobs[0]), self._headers(lease), spare):
                    continue
            yield window

    def _headers(self, lease: Lease) -> dict[str, Any]:
        parent = self._app.current_task.request
        ids = {"id": str(uuid4()), "parent_id": parent.id, "root_id": parent.root_id or parent.id}
        return ids | {TURN_HEADER: lease.turn_started}
