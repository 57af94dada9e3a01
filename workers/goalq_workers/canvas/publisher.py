"""`advance`: publish ready work as canvases. Launch, replan, approval, retry and recovery all end here."""

import logging
from collections.abc import Iterable
from typing import Any
from uuid import uuid4

from goalq.broker.app import JOIN_TASK, offer, task_signature
from goalq.connection.diagnosis import explain
from goalq.store.jobs import maintenance
from goalq.store.records import Window
from goalq.store.store import Store
from goalq_planner.series_parallel import compile_window, steps_of
from goalq_workers.canvas.builder import Builder, send

log = logging.getLogger(__name__)


class Publisher:
    """Publishes a worker's ready jobs as canvases."""

    def __init__(self, app: Any, store: Store) -> None:
        self.app = app
        self._store = store.with_retry_timeout(0)

    def advance(self, windows: Iterable[Window]) -> None:
        """Publish a canvas for each window.

        A failure is only logged, since the sweeper offers its jobs again.
        """
        for window in windows:
            try:
                send(self._canvas(window))
            except Exception as error:
                # The store already counts these jobs as offered, so a sweeper will offer them again.
                cause = explain(error) or repr(error)
                log.warning("An offer for goal %s was not published: %s", window.goal, cause)

    def _canvas(self, window: Window) -> Any:
        shape = compile_window({job.job: job.needs for job in window.jobs})
        carried, canvas = steps_of(shape), uuid4().hex[:16]
        if len(carried) > len(window.ready) and maintenance.register_canvas(
            self._store, window, canvas, carried
        ):
            return self._builder(window, canvas).build(shape)
        # Nothing follows the ready jobs, or the plan has moved on: their ends will say what comes next.
        return self._builder(window, None).build(compile_window({job.job: () for job in window.ready}))

    def _builder(self, window: Window, canvas: str | None) -> Builder:
        jobs = {job.job: job for job in window.jobs}
        # On a queue that this window's first step already needs a worker for.
        queue = window.jobs[0].queue
        return Builder(
            self.app,
            step=lambda name: offer(self.app, window, jobs[name], canvas),
            join=lambda: task_signature(self.app, JOIN_TASK, {"goal": window.goal}, queue, window.level),
        )
