"""Runs a replay's jobs one at a time, in the recorded order, in place of Celery and the sweeper."""

import heapq
import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import count

from goalq.broker.publisher import Publisher
from goalq.errors import Conflict, NotFound
from goalq.goal.spec import Budgets
from goalq.plan import StoredStep
from goalq.redis_keys import key
from goalq.store import control
from goalq.store.goals import ledger, queries
from goalq.store.jobs import maintenance
from goalq.store.jobs.lease import Lease, Offer
from goalq.store.jobs.plan_changes import PlanChange
from goalq.store.records import REPLAN, UNDO, Window, step_of
from goalq.store.store import Store
from goalq_workers.execution import run_job
from goalq_workers.replay.playback import Playback
from goalq_workers.replay.recording import Recording
from goalq_workers.runtime import Runtime

LEASE_SECONDS = 24 * 3600
# A real model's rate limit or outage is waited for, this long at a time.
LONGEST_PAUSE_SECONDS = 60


class Driver(Publisher):
    """Takes the offers that a worker would publish, and runs them itself."""

    def __init__(self, store: Store, recording: Recording, playback: Playback, *, waits: bool) -> None:
        super().__init__(store)
        self._recording, self._playback, self._waits = recording, playback, waits
        self._timeline = recording.timeline
        self._ready: list[tuple[float, int, str]] = []
        self._arrivals = count()
        self._edits = deque(a for a in recording.actions if a[0].action == "edit" and "steps" in a[1])
        self._retries = deque(action for action, _ in recording.actions if action.action in ("retry", "undo"))
        self._undecided: deque[str] = deque()

    def publish(self, windows: Iterable[Window]) -> None:
        """Queue the jobs that have become ready."""
        for job in (job for window in windows for job in window.ready):
            self._offer(job.job)

    def run(self, runtime: Runtime, goal_id: str) -> None:
        """Go on until the goal has ended, or nothing recorded can take it further."""
        self._playback.while_replanning = partial(self._run_overlapping, runtime, goal_id)
        while True:
            if self._edits and self._edit_is_next():
                self._edit(goal_id)
            elif self._ready:
                self._run_job(runtime, goal_id, heapq.heappop(self._ready)[-1])
            elif self._undecided:
                self._decide(goal_id, self._undecided.popleft())
            elif self._retries:
                self._retry(goal_id)
            else:
                return

    def _run_overlapping(self, runtime: Runtime, goal_id: str) -> None:
        """Run the steps that had started by the time that the replanner's patch was applied."""
        patched = self._timeline.next_run(REPLAN).end
        while early := [each for each in self._ready if self._timeline.next_run(each[-1]).start < patched]:
            self._ready.remove(first := min(early))
            heapq.heapify(self._ready)
            self._run_job(runtime, goal_id, first[-1])

    def _offer(self, job: str) -> None:
        if job not in self._playback.stopped:
            heapq.heappush(self._ready, (self._timeline.turn_of(job), next(self._arrivals), job))

    def _run_job(self, runtime: Runtime, goal_id: str, job: str) -> None:
        if job == UNDO:
            self._undo(goal_id)
            return
        outcome, track = run_job(runtime, Offer(goal_id, job), "replay").outcome, self._recording.track(job)
        if (
            outcome in ("completed", "failed")
            and self._timeline.runs[job]
            and not self._goes_on(goal_id, job)
        ):
            self._timeline.runs[job].popleft()
        if outcome in ("failed", "retrying"):
            self._playback.differences += self._playback.unplayed(track)
            track.next_attempt()
        if outcome == "failed":
            self._offer(REPLAN)  # As the step's errback would.
        elif outcome == "waiting" and self._edits:  # The plan may be edited while it waits.
            self._undecided.append(job)
        elif outcome == "waiting":
            self._decide(goal_id, job)
        elif outcome in ("paused", "retrying") and job not in self._playback.stopped:
            self._wake(goal_id, job, waits=self._waits and outcome == "paused")

    def _undo(self, goal_id: str) -> None:
        """Mark the writes that the recording has undone. Nothing depends on how that was done."""
        recorded: dict[tuple[str, str | None], deque[bool]] = defaultdict(deque)
        for effect in self._recording.effects:
            recorded[effect.step, effect.call].append(effect.undone)
        lease = Lease(self._store, Offer(goal_id, UNDO))
        lease.claim(LEASE_SECONDS, "replay")
        for entry in ledger.read(self._store, goal_id).entries:
            alike = recorded[entry.step, entry.call]
            if entry.outcome != "refused" and alike and alike.popleft():
                lease.undone(entry, agreed=True)
        lease.complete(None)

    def _goes_on(self, goal_id: str, job: str) -> bool:
        """Whether the job is a step that has only added its children."""
        return bool(step_of(job)) and queries.job_record(self._store, goal_id, job).status == "pending"

    def _wake(self, goal_id: str, job: str, *, waits: bool) -> None:
        timers, timer = key("timers"), f"{goal_id}\n{job}"
        if waits and (due := self._store.read(lambda redis: redis.zscore(timers, timer))):
            time.sleep(min(max(due / 1000 - time.time(), 0), LONGEST_PAUSE_SECONDS))
        self._store.read(lambda redis: redis.zadd(timers, {timer: 0}, xx=True))
        self.publish(maintenance.sweep(self._store, LEASE_SECONDS).windows)

    def _decide(self, goal_id: str, job: str) -> None:
        for pending in queries.pending_decisions(self._store, goal_id):
            if pending.job == job and (decided := self._playback.decision(pending)):
                self.publish(control.decide(self._store, goal_id, pending, decided))

    def _edit_is_next(self) -> bool:
        at = self._edits[0][0].at.timestamp() * 1000
        waiting = (self._timeline.turn_of(job) for job in self._undecided)
        return at <= (self._ready[0][0] if self._ready else math.inf) and all(at <= ends for ends in waiting)

    def _edit(self, goal_id: str) -> None:
        details, version = self._edits.popleft()[1], queries.record(self._store, goal_id).version
        steps = [StoredStep.model_validate(step) for step in details["steps"]]
        with suppress(Conflict):  # The steps then differ, and that is reported.
            change = PlanChange("edit", steps, details["remove"], version, details["dealt_with"])
            self.publish(control.edit(self._store, goal_id, change))

    def _retry(self, goal_id: str) -> None:
        """Only the budgets of the last retry are recorded, so every retry gets those."""
        record = vars(self._recording.record)
        budgets = {name: record[name] for name in Budgets.model_fields if record.get(name) is not None}
        action = self._retries.popleft()
        with suppress(Conflict, NotFound):
            if action.action == "undo":
                self.publish(control.undo(self._store, goal_id, action.by))
            else:
                self.publish(control.retry(self._store, goal_id, action.step, budgets))
