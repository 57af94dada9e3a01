"""Names the queues in which goals wait for a key. `lib/keys.lua` keeps them."""

import hashlib
from typing import Any, Literal

from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store.records import GoalRecord

DELETED = "(deleted)"
"""Stands for a goal that has been erased or has expired, and whose call is still under way."""


def queue_name(tenant: str, kind: Literal["concurrency_key", "schedule"], name: str) -> str:
    """Return the name of the queue for one `concurrency_key`, or one schedule, of a tenant."""
    return hashlib.sha256(dumps([tenant, kind, name]).encode(errors="replace")).hexdigest()[:32]


def holder(redis: Any, goal: GoalRecord) -> str | None:
    """Read the id of the goal that `goal` waits for, if it waits for a key."""
    firsts = (first.decode() for name in goal.keys for first in redis.zrange(key("key_queue", name), 0, 0))
    found = next((first for first in firsts if first != goal.id), None)
    return DELETED if found and found.startswith(DELETED) else found
