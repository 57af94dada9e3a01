"""Publishes ready jobs as canvases. Launch, replan, approval, retry and recovery all end here."""

import logging
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from goalq.connection.diagnosis import explain
from goalq.plan.series_parallel import compile_window, steps_of
from goalq.store.jobs import maintenance
from goalq.store.records import Window
from goalq.store.store import Store

if TYPE_CHECKING:
    from goalq.broker.canvas import Builder

log = logging.getLogger(__name__)


class Publisher:
    """Publishes the jobs that a client's or a worker's writes made ready. A worker passes its own app."""

    def __init__(self, store: Store, app: Any = None) -> None:
        self._store = store.with_retry_timeout(0)
        if app is not None:
            self.app = app

    @cached_property
    def app(self) -> Any:
        """The Celery app, created on first use because importing Celery is slow."""
        from goalq.broker.app import make_app

        return make_app(self._store)

    def publish(self, windows: Iterable[Window]) -> None:
        """Publish a canvas for each window.

        A failure is only logged. The store already counts the jobs as offered, so a sweeper offers them
        again, and raising would invite a client to make its change twice.
        """
        for window in windows:
            try:
                self._send(window)
            except Exception as error:
                cause = explain(error) or repr(error)
                log.warning("An offer for goal %s was not published: %s", window.goal, cause)

    def close(self) -> None:
        """Close the broker connections, if any were opened."""
        if "app" in vars(self):
            self.app.close()

    def _send(self, window: Window) -> None:
        shape = compile_window({job.job: job.needs for job in window.jobs})
        carried, canvas = steps_of(shape), uuid4().hex[:16]
        if len(carried) > len(window.ready) and maintenance.register_canvas(
            self._store, window, canvas, carried
        ):
            self._builder(window, canvas).send(shape)
        else:  # Nothing follows the ready jobs, or the plan has moved on: their ends say what comes next.
            self._builder(window, None).send(compile_window({job.job: () for job in window.ready}))

    def _builder(self, window: Window, canvas: str | None) -> "Builder":
        from goalq.broker.canvas import Builder

        return Builder.of(self.app, window, canvas)
