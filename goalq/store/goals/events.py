"""A goal's stream of events."""

import json
import re
from dataclasses import dataclass
from typing import Any

from goalq.errors import InvalidInput
from goalq.goal import Event
from goalq.redis_keys import key
from goalq.store.goals import queries
from goalq.store.goals.reader import read_goal
from goalq.store.records import GoalRecord, moment
from goalq.store.store import Store

START = "0-0"
ANSWER_DELTA = "answer.delta"
BATCH = 500
DELTAS = 4
# Shorter than the connection's timeout, which must go on meaning that the server is gone.
LONGEST_BLOCK_SECONDS = 5


@dataclass(frozen=True)
class EventPage:
    """Consecutive events of one goal."""

    events: list[Event]
    last: str
    """Where the next batch starts."""
    final: bool
    """The goal has ended, and these are its last events."""


def page(store: Store, goal_id: str, tenant: str | None, after: str | None) -> EventPage:
    """Read the next events after the id `after`, without waiting."""
    after = after or START
    if not re.fullmatch(r"[0-9]{1,18}-[0-9]{1,18}", after):
        raise InvalidInput(f"{after[:50]!r} is not the id of an event.")
    state, entries = read_goal(
        store,
        goal_id,
        lambda redis: [
            redis.hget(key("goal", goal_id), "state"),
            redis.xrange(key("events", goal_id), f"({after}", "+", BATCH),
        ],
    )
    ended = queries.checked(state, goal_id, tenant).ended
    events = [_event(goal_id, name.decode(), fields) for name, fields in entries]
    return EventPage(events, events[-1].id if events else after, ended and len(events) < BATCH)


def position(store: Store, goal_id: str, tenant: str | None) -> tuple[GoalRecord, str]:
    """Read the goal's state, and the id of the last event that led to it."""
    state, last = read_goal(
        store,
        goal_id,
        lambda redis: [
            redis.hget(key("goal", goal_id), "state"),
            redis.xrevrange(key("events", goal_id), count=1),
        ],
    )
    return queries.checked(state, goal_id, tenant), last[0][0].decode() if last else START


def block_ms(seconds: float) -> int:
    """Return the timeout for one blocking read, in milliseconds."""
    return max(1, round(min(seconds, LONGEST_BLOCK_SECONDS) * 1000))


def await_event(store: Store, goal_id: str, after: str, seconds: float) -> None:
    """Return when there is an event after `after`, or after `seconds` at the latest."""
    store.read(lambda redis: redis.xread({key("events", goal_id): after}, count=1, block=block_ms(seconds)))


def await_deltas(store: Store, goal_id: str, after: str, seconds: float) -> list[Event]:
    """Like `await_event`, but return the new events if they are only streamed text.

    Those change no state, so the caller can wait again without reading the goal.
    """
    stream = {key("events", goal_id): after}
    return only_deltas(goal_id, store.read(lambda redis: redis.xread(stream, DELTAS, block_ms(seconds))))


def only_deltas(goal_id: str, reply: Any) -> list[Event]:
    """Return the events in a reply to XREAD, or none unless all are `answer.delta`."""
    entries = reply[0][1] if reply else []
    if any(fields[b"type"].decode() != ANSWER_DELTA for _, fields in entries):
        return []
    return [_event(goal_id, name.decode(), fields) for name, fields in entries]


def _event(goal_id: str, name: str, fields: dict[bytes, bytes]) -> Event:
    return Event(
        id=name,
        type=fields[b"type"].decode(),
        at=moment(int(name.partition("-")[0])),
        goal_id=goal_id,
        step=fields[b"step"].decode() or None,
        data=json.loads(fields[b"data"]) or {},
    )
