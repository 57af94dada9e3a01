"""How much work waits in each queue, and for how long. The cost grows with lanes, not with goals."""

import base64
import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from goalq import redis_keys
from goalq.store.records import step_job
from goalq.store.store import Store

PRIVATE_QUEUES = redis_keys.PRIVATE_QUEUE_PREFIX + "*"
# Messages for jobs that were cancelled meanwhile can stand in front of the oldest live one.
# A list is read this far, and then this far. Beyond that only its newest message is.
OLDEST_MESSAGES = (16, 256)
# Callers name queues freely, and must not be able to make a scrape slow.
MOST_QUEUES = 200

Job = tuple[str, str]


@dataclass(frozen=True)
class Queue:
    """The backlog of one queue."""

    depth: int = 0
    """Jobs that are ready and not yet claimed."""
    age_seconds: float = 0
    messages: int = 0
    """In the broker. Unlike `depth`, this has the goals of `goalq.submit` that no worker has stored yet."""

    def __add__(self, other: "Queue") -> "Queue":
        age = max(self.age_seconds, other.age_seconds)
        return Queue(self.depth + other.depth, age, self.messages + other.messages)


def measure(store: Store, always: Collection[str]) -> dict[str, Queue]:
    """Measure the queues that have work, and those in `always`. The queues of `goalq run` count as one."""
    lanes: dict[str, dict[str, int]] = defaultdict(dict, {name: {} for name in always})
    for lane, offers in store.read(lambda redis: redis.hgetall(redis_keys.key("lanes"))).items():
        lanes[lane.decode().split("\n", 2)[2]][lane.decode()] = int(offers)
    measured: dict[str, Queue] = {}
    busiest = sorted(lanes, key=lambda name: (name not in always, -sum(lanes[name].values()), name))
    for queue in busiest[:MOST_QUEUES]:
        name = PRIVATE_QUEUES if queue.startswith(redis_keys.PRIVATE_QUEUE_PREFIX) else queue
        measured[name] = measured.get(name, Queue()) + _measure(store, queue, lanes[queue])
    return measured


def _measure(store: Store, queue: str, offers_by_lane: Mapping[str, int]) -> Queue:
    lists, backlogs = (
        redis_keys.broker_lists(queue),
        [redis_keys.key("backlog", lane) for lane in offers_by_lane],
    )
    lists = _that_are_lists(store, lists)
    lengths = store.snapshot(lambda redis: [redis.llen(name) for name in lists])
    held = store.snapshot(lambda redis: [redis.zcard(name) for name in backlogs])
    heads = store.snapshot(lambda redis: [redis.zrange(name, 0, 0) for name in backlogs])
    first_held = [tuple(name.decode().split("\n", 1)) for head in heads for name in head]
    ages = [_age_of(store, name, length) for name, length in zip(lists, lengths, strict=True)]
    age = max([_longest_wait(store, first_held), *ages])
    return Queue(sum(offers_by_lane.values()) + sum(held), age, sum(lengths))


def _age_of(store: Store, broker_list: str, length: int) -> float:
    def among(first: int, last: int) -> float:
        messages = store.read(lambda redis: redis.lrange(broker_list, first, last))
        return _longest_wait(store, [job for message in messages if (job := _offered_by(message))])

    for count in OLDEST_MESSAGES:
        if (age := among(-count, -1)) or count >= length:
            return age
    return among(0, 0)


def _that_are_lists(store: Store, names: list[str]) -> list[str]:
    """A goal can name, as its queue, any key of another app on this database."""
    kinds = store.snapshot(lambda redis: [redis.type(name) for name in names])
    return [name for name, kind in zip(names, kinds, strict=True) if kind == b"list"]


def _offered_by(message: bytes) -> Job | None:
    try:
        envelope = json.loads(message)
        ids = json.loads(base64.b64decode(envelope["body"]))[1]
        job = step_job(ids["step"]) if "step" in ids else ids.get("notice")
        return str(ids["goal"]), str(job or envelope["headers"]["task"].removeprefix("goalq."))
    except (ValueError, LookupError, TypeError, AttributeError):  # Any producer can write to a queue.
        return None


def _longest_wait(store: Store, jobs: list[Job]) -> float:
    (seconds, microseconds), *states = store.snapshot(
        lambda redis: [redis.time(), *(redis.hget(redis_keys.key("jobs", goal), job) for goal, job in jobs)]
    )
    now = seconds * 1000 + microseconds // 1000
    since = (_waiting_since(json.loads(state)) for state in states if state)
    return float(max(now - min(filter(None, since), default=now), 0) / 1000)


def _waiting_since(job: Mapping[str, Any]) -> float | None:
    """A job that has run before has waited for something else since it was ready, such as a person."""
    if job.get("started_at"):
        return job["offered_at"] if job["phase"] == "offered" else None
    return job["ready_at"] if job["phase"] in ("offered", "backlog") else None
