"""The one way to read a goal's own keys, whether they are in Redis or in the archive."""

from collections.abc import Callable
from typing import Any

from goalq.store.archive import goals, values
from goalq.store.archive.stubs import Stub, bucket_of
from goalq.store.store import Store


def read_goal(store: Store, goal_id: str, commands: Callable[[Any], object]) -> list[Any]:
    """Return the replies to the read commands that `commands` queues on one goal's keys, from one moment.

    Large values are fetched from the archive. Raises ArchiveUnavailable if it is needed and down.
    """
    field = goal_id.encode(errors="replace")
    *replies, line = store.snapshot(lambda redis: [commands(redis), redis.hget(bucket_of(goal_id), field)])
    if line is not None:
        with goals.in_memory(store, Stub.parse(goal_id, line)).pipeline(transaction=False) as pipeline:
            commands(pipeline)
            replies = pipeline.execute()
    return list(values.resolved(store, goal_id, replies))


def read_one(store: Store, goal_id: str, command: Callable[[Any], Any]) -> Any:
    """`read_goal` for a single command. It needs no transaction if the command finds anything."""
    reply = store.read(command)
    if any(reply) if isinstance(reply, list) else reply:
        return values.resolved(store, goal_id, reply)
    return read_goal(store, goal_id, command)[0]
