"""Celery's Redis result backends, without the subscriptions, and with chords that only count their parts.

Celery's subscribe to a channel for every task sent, and store each part's result for the chord's body.
Nothing in goalq waits for a result, and a body takes no arguments.
"""

from typing import Any

from celery import states
from celery.backends import redis


class RedisBackend(redis.RedisBackend):  # type: ignore[misc]
    """The result backend for one Redis server."""

    def apply_chord(self, *_: Any, **__: Any) -> None:
        """Keep nothing of a chord's header."""

    def on_chord_part_return(self, request: Any, state: str, *_: Any, **__: Any) -> None:
        """Send the body after the last part. If a chord never fires, the sweeper offers its steps."""
        if state != states.SUCCESS:
            return
        ended, size = (self.get_key_for_group(request.group, part) for part in (".d", ".s"))
        with self.client.pipeline() as pipeline:
            pipeline.sadd(ended, f"{request.id}:{request.group_index}").expire(ended, self.chord_expires)
            added, _expires, count, parts = pipeline.scard(ended).get(size).execute()
        if added and count == int(parts or 0):
            self.app.signature(request.chord).apply_async()
            self.client.delete(ended, size)

    def on_task_call(self, producer: Any, task_id: str) -> None:
        """Subscribe to nothing."""

    def add_pending_result(self, result: Any, weak: bool = False, start_drainer: bool = True) -> Any:
        """Wait for no result."""
        return result

    def remove_pending_result(self, result: Any) -> Any:
        """No result is waited for."""
        return result


class SentinelBackend(RedisBackend, redis.SentinelBackend):  # type: ignore[misc]
    """The result backend for Sentinel."""


OVERRIDES = {
    "redis": f"{__name__}:RedisBackend",
    "rediss": f"{__name__}:RedisBackend",
    "sentinel": f"{__name__}:SentinelBackend",
}
