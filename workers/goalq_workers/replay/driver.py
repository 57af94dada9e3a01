"""Runs a replay's jobs one at a time, in the recorded order, in place of Celery and the sweeper."""

import heapq
import math
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import count

from goalq.errors import Conflict, NotFound
from goalq.goal.spec import Budgets
from goalq.plan import StoredStep
from goalq.redis_keys import key
from goalq.store import control, maintenance, queries
from goalq.store.lease import Offer
from goalq.store.plan_changes import PlanChange
from goalq.store.records import REPLAN, Window
from goalq.store.store import Store
from goalq_workers.canvas.publisher import Publisher
from goalq_workers.execution import JobResult, run_job
from goalq_workers.replay.playback import Playback
from goalq_workers.replay.recording import Recording
from goalq_workers.runtime import Runtime

LEASE_SECONDS = 24 * 3600
# A real model's rate limit or outage is waited for, this long at a time.
LONGEST_PAUSE_SECONDS = 60


class Driver(Publisher):
    """Takes the offers that a worker would publish, and runs them itself."""

    def __init__(self, store: Store, recording: Recording, playback: Playback, *, waits: bool) -> None:
        super().__init__(None, store)
        self._recording, self._playback, self._waits = recording, playback, waits
        self._ready: list[tuple[float, int, str]] = []
        self._arrivals = count()
        self._edits = deque(a for a in recording.actions if a[0].action == "edit" and "steps" in a[1])
        self._retries = deque(action for action, _ in recording.actions if action.action == "retry")
        self._undecided: deque[str] = deque()

    def advance(self, windows: Iterable[Window]) -> None:
        """Queue the jobs that have become ready."""
        for job in (job for window in windows for job in window.ready):
            self._offer(job.job)

    def run(self, runtime: Runtime, goal_id: str) -> None:
        """Go on until the goal has ended, or nothing recorded can take it further."""
        while True:
            if self._edits and self._edit_is_next():
                self._edit(goal_id)
            elif self._ready:
                job = heapq.heappop(self._ready)[-1]
                self._after(goal_id, job, run_job(runtime, Offer(goal_id, job), "replay"))
            elif self._undecided:
                self._decide(goal_id, self._undecided.popleft())
            elif self._retries:
                self._retry(goal_id)
            else:
                return

    def _offer(self, job: str) -> None:
        if job not in self._playback.stopped:
            heapq.heappush(self._ready, (self._recording.track(job).next_time, next(self._arrivals), job))

    def _after(self, goal_id: str, job: str, ending: JobResult) -> None:
        track = self._recording.track(job)
        if ending.outcome in ("completed", "failed") and track.times:
            track.times.popleft()
        if ending.outcome in ("failed", "retrying"):
            self._playback.differences += self._playback.unplayed(track)
            track.next_attempt()
        if ending.outcome == "failed":
            self._offer(REPLAN)  # As the step's errback would.
        elif ending.outcome == "waiting":
            # The plan may be edited while it waits.
            if self._edits:
                self._undecided.append(job)
            else:
                self._decide(goal_id, job)
        elif ending.outcome in ("paused", "retrying") and job not in self._playback.stopped:
            self._wake(goal_id, job, waits=self._waits and ending.outcome == "paused")

    def _wake(self, goal_id: str, job: str, *, waits: bool) -> None:
        timers, timer = key("timers"), f"{goal_id}\n{job}"
        if waits and (due := self._store.read(lambda redis: redis.zscore(timers, timer))):
            time.sleep(min(max(due / 1000 - time.time(), 0), LONGEST_PAUSE_SECONDS))
        self._store.read(lambda redis: redis.zadd(timers, {timer: 0}, xx=True))
        self.advance(maintenance.sweep(self._store, LEASE_SECONDS).windows)

    def _decide(self, goal_id: str, job: str) -> None:
        for wait in (wait for wait in queries.waits(self._store, goal_id) if wait.job == job):
            if decided := self._playback.decision(wait):
                self.advance(control.decide(self._store, goal_id, wait, decided))

    def _edit_is_next(self) -> bool:
        at = self._edits[0][0].at.timestamp() * 1000
        waiting = (self._recording.track(job).next_time for job in self._undecided)
        return at <= (self._ready[0][0] if self._ready else math.inf) and all(at <= ends for ends in waiting)

    def _edit(self, goal_id: str) -> None:
        details, version = self._edits.popleft()[1], queries.record(self._store, goal_id).version
        steps = [StoredStep.model_validate(step) for step in details["steps"]]
        with suppress(Conflict):  # The steps then differ, and that is reported.
            change = PlanChange("edit", steps, details["remove"], version, details["dealt_with"])
            self.advance(control.edit(self._store, goal_id, change))

    def _retry(self, goal_id: str) -> None:
        """Only the budgets of the last retry are recorded, so every retry gets those."""
        record = vars(self._recording.record)
        budgets = {name: record[name] for name in Budgets.model_fields if record.get(name) is not None}
        with suppress(Conflict, NotFound):
            self.advance(control.retry(self._store, goal_id, self._retries.popleft().step, budgets))
