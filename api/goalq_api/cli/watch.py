"""Following a goal's events until it ends or waits."""

import math
import time
from collections.abc import Callable

from goalq.client import Client
from goalq.goal import Goal
from goalq.store.goals import events, queries
from goalq.store.monitoring import health
from goalq_api.cli import inspect_workers, terminal
from goalq_api.cli.views.progress import Progress, progress_view

TICK_SECONDS = 0.2
SILENCE_SECONDS = 3


class Follower:
    """Shows a goal's progress. After a decision, `follow` continues from the last event that it showed."""

    def __init__(self, client: Client, goal_id: str, *, watch_workers: bool = True) -> None:
        self._client, self._id = client, goal_id
        self._after = events.START
        self._watch_workers = watch_workers
        self._said_cause: str | None = None
        self._next_look = time.monotonic() + SILENCE_SECONDS
        self._silence = SILENCE_SECONDS

    def follow(self, until: Callable[[], bool] = lambda: False) -> Goal:
        """The goal once it has ended or waits, or as it stands when `until` says so."""
        handle = self._client.handle(self._id)
        if (goal := handle.get()).ended and self._after == events.START:
            return goal
        with progress_view(handle, goal) as view:
            while not self._catch_up(view) and not until():
                self._explain_silence()
                events.await_event(self._client.store, self._id, self._after, TICK_SECONDS)
        return handle.get()

    def follow_until_interrupted(self, timeout: float | None = None) -> Goal:
        """Follow the goal until it ends or waits, the time is up or Ctrl-C is pressed."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        try:
            return self.follow(until=lambda: time.monotonic() >= deadline)
        except KeyboardInterrupt:
            return self._client.get(self._id)

    def _catch_up(self, view: Progress) -> bool:
        """Whether the goal has settled. Its state is read first, so that no event before it is missed."""
        store = self._client.store
        state = queries.record(store, self._id)
        while True:
            batch = events.page(store, self._id, None, self._after)
            view.show(batch.events)
            self._after = batch.last
            if batch.events:
                self._next_look = max(self._next_look, time.monotonic() + self._silence)
            if len(batch.events) < events.BATCH:
                return state.ended or state.status == "waiting"

    def _explain_silence(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._silence = min(2 * self._silence, 60)
        self._next_look = time.monotonic() + self._silence
        if cause := health.stall_cause(self._client.store.with_retry_timeout(0)):
            if str(cause) != self._said_cause:
                terminal.say(f"This goal cannot go on. {cause}")
            self._said_cause = str(cause)
        elif self._watch_workers and (queue := inspect_workers.unserved_queue(self._client, self._id)):
            terminal.say(
                f"No worker seems to be taking this goal. Start one: {inspect_workers.how_to_serve(queue)}"
            )
            self._watch_workers = False
