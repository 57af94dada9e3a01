"""The messages that people send to a running goal."""

import json
from uuid import uuid4

from goalq.errors import Conflict, IdempotencyConflict, InvalidInput, LimitExceeded
from goalq.goal import Message
from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store.goals.reader import read_goal
from goalq.store.records import GoalRecord, Window, moment
from goalq.store.store import Store

MAX_MESSAGES = 100
MAX_BYTES = 100_000


def send(
    store: Store, goal_id: str, text: str, by: str, idempotency_key: str | None, *, untrusted: bool = False
) -> list[Window]:
    """Add a message to the goal, and return the work that this made ready."""
    if not (isinstance(text, str) and text.strip()):
        raise InvalidInput("A message must be text that is not empty.")
    encoded = text.encode(errors="replace")
    too_large = LimitExceeded(f"The limit on a goal's messages is {MAX_MESSAGES}, of 100 kB together.")
    if len(encoded) > MAX_BYTES:
        raise too_large
    args = {"goal": goal_id, "id": idempotency_key or uuid4().hex, "bytes": len(encoded)}
    limits = {"max_count": MAX_MESSAGES, "max_bytes": MAX_BYTES}
    fields = {"text": encoded.decode(), "by": by, **({"untrusted": True} if untrusted else {})}
    reply = store.run("send", args | limits, dumps(fields))
    if reply.refused == "too_large":
        raise too_large
    if reply.refused:
        raise Conflict(f"Goal {goal_id} is over ({reply.detail}). Submit a new goal that `follows` it.")
    if _parse(reply.data[0]).text != encoded.decode():
        raise IdempotencyConflict("This idempotency key was used for a message with another text.")
    return reply.windows


def of_goal(store: Store, goal: GoalRecord) -> list[Message]:
    """Return the goal's messages, oldest first. A goal that has none costs no round trip."""
    return read(store, goal.id, goal.messages_read) if goal.messages else []


def read(store: Store, goal_id: str, read_count: int = 0) -> list[Message]:
    """Return the goal's messages as they are now, oldest first."""
    [stored] = read_goal(store, goal_id, lambda redis: redis.hgetall(key("messages", goal_id)))
    return sorted((_parse(one, read_count) for one in stored.values()), key=lambda message: message.number)


def _parse(stored: bytes, read_count: int = 0) -> Message:
    number, at, fields = stored.split(b"\n", 2)
    return Message(
        number=int(number), at=moment(int(at)), read=int(number) <= read_count, **json.loads(fields)
    )
