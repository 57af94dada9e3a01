"""Celery's Redis result backends, without the subscriptions.

They subscribe to a channel for every task that is sent, even in a chord that ignores results.
Nothing in goalq waits for a result: the backend only counts the parts of chords.
"""

from typing import Any

from celery.backends import redis


class _Unsubscribed:
    def on_task_call(self, producer: Any, task_id: str) -> None:
        return None

    def add_pending_result(self, result: Any, weak: bool = False, start_drainer: bool = True) -> Any:
        return result

    def remove_pending_result(self, result: Any) -> Any:
        return result


class RedisBackend(_Unsubscribed, redis.RedisBackend):  # type: ignore[misc]
    """The result backend for one Redis server, without subscriptions."""

    pass


class SentinelBackend(_Unsubscribed, redis.SentinelBackend):  # type: ignore[misc]
    """The result backend for Sentinel, without subscriptions."""

    pass


OVERRIDES = {
    "redis": f"{__name__}:RedisBackend",
    "rediss": f"{__name__}:RedisBackend",
    "sentinel": f"{__name__}:SentinelBackend",
}
