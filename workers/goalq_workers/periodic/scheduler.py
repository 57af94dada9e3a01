"""Firing schedules. Every worker does it, with no leader.

A turn first records its decision, with the id of the goal to submit, and then submits it. Whoever takes
over after a crash submits the same id, which the store accepts once.
"""

import logging
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import NAMESPACE_URL, uuid5

from goalq.broker.publisher import Publisher
from goalq.errors import IdempotencyConflict, InvalidInput, QueueFull, StoreFull
from goalq.goal.parse import parse_spec
from goalq.schedule import Schedule
from goalq.settings import Settings
from goalq.store import schedules, submit
from goalq.store.jobs.fencing import LeaseLost
from goalq.store.schedules import ScheduleLease
from goalq.store.store import Store
from goalq_workers.periodic.base import PeriodicThread

log = logging.getLogger(__name__)

# The longest that a schedule which was just added can be overlooked.
INTERVAL_SECONDS = 0.5
LOOK_AGAIN = timedelta(seconds=1)


class Scheduler(PeriodicThread):
    """Submits the goals of schedules that are due."""

    def __init__(self, store: Store, publisher: Publisher, settings: Settings) -> None:
        super().__init__()
        self._store, self._publisher, self._settings = store.with_retry_timeout(0), publisher, settings

    def tick(self) -> float:
        """Lease and handle one due schedule, if there is one."""
        turn = schedules.claim(self._store, self._settings.lease_seconds)
        if not isinstance(turn, ScheduleLease):
            return min(turn, INTERVAL_SECONDS)
        with suppress(LeaseLost):
            self.take(turn)
        return 0

    def take(self, turn: ScheduleLease) -> None:
        """Fire, skip or postpone a leased schedule, or finish a submission that a crash interrupted."""
        due = turn.schedule.next_at
        if turn.pending and turn.pending_at:
            self._submit(turn, turn.pending, turn.pending_at)
        elif due is None:
            self._retire(turn)
        elif due > turn.now:
            turn.save(wake=due)
        else:
            self._decide(turn, _time_to_fire(turn.schedule, due, turn.now))

    def _decide(self, turn: ScheduleLease, time: datetime) -> None:
        schedule = turn.schedule
        if schedule.missed == "skip" and (turn.now - time).total_seconds() > schedule.grace_seconds:
            return _skip(turn, time, "it was missed")
        goal_id = str(uuid5(NAMESPACE_URL, f"{turn.tenant}\n{schedule.id}\n{schedule.created_at}\n{time}"))
        turn.save(due=schedule.first_after(time), pending=goal_id, pending_at=time)
        return self._submit(turn, goal_id, time)

    def _submit(self, turn: ScheduleLease, goal_id: str, time: datetime) -> None:
        schedule = turn.schedule
        origin = {"schedule": schedule.id, "scheduled_for": time.isoformat().replace("+00:00", "Z")}
        envelope = submit.Envelope(
            self._settings,
            turn.tenant,
            goal_id,
            max_open=turn.max_open,
            origin=origin,
            overlap=schedule.overlap,
        )
        try:
            # A conflict means that the goal was stored before the schedule's fields were replaced.
            with suppress(IdempotencyConflict):
                self._publisher.publish(submit.submit(self._store, parse_spec(schedule.goal), envelope)[1])
        except submit.ScheduleBusy as holder:
            if schedule.overlap == "skip":
                return _skip(turn, time, f"goal {holder} had not ended")
            note = f"{time.isoformat()} waits for goal {holder}."
            turn.save(turn.now + LOOK_AGAIN, pending=None, due=time, note=note)
        except (QueueFull, StoreFull) as error:
            turn.save(turn.now + LOOK_AGAIN, note=f"{time.isoformat()} waits. {error}")
        except InvalidInput as error:
            log.warning("The goal of schedule %r was refused. %s", schedule.id, error)
            turn.save(turn.now, pending=None, note=f"The goal for {time.isoformat()} was refused. {error}")
        else:
            turn.save(
                turn.now, pending=None, note=None, last_goal=goal_id, last_at=time, fired=schedule.fired + 1
            )
            facts = {"goal_id": goal_id, "schedule_id": schedule.id, "tenant": turn.tenant}
            log.info("Schedule %r submitted goal %s.", schedule.id, goal_id, extra=facts)

    def _retire(self, turn: ScheduleLease) -> None:
        """A schedule with no time left stays readable for as long as a goal does."""
        schedule = turn.schedule
        ended = schedule.at or schedule.last_at or schedule.created_at
        until = ended + timedelta(seconds=min(self._settings.keep_seconds, 10**9))
        if until > turn.now:
            turn.save(wake=until)
        else:
            turn.remove()


def _time_to_fire(schedule: Schedule, due: datetime, now: datetime) -> datetime:
    return schedule.times.latest(due, now) if schedule.times and schedule.missed != "all" else due


def _skip(turn: ScheduleLease, time: datetime, reason: str) -> None:
    schedule, note = turn.schedule, f"{time.isoformat()} was skipped: {reason}."
    turn.save(turn.now, pending=None, due=schedule.first_after(time), note=note)
    log.info("Schedule %r: %s", schedule.id, note, extra={"schedule_id": schedule.id, "tenant": turn.tenant})
