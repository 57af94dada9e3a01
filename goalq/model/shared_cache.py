"""Small facts that one worker finds out and all can use, each kept for a while."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from redis import Redis, RedisError

from goalq import redis_keys
from goalq.serialization.json_codec import dumps

_REREAD_SECONDS = 1


@dataclass(frozen=True)
class _Copy:
    facts: dict[str, Any]
    until: float


class SharedCache:
    """Named groups of facts in Redis, with a local copy that is read again after a second.

    Each fact can be found out again, so a Redis that is absent or unreachable only costs time.
    """

    def __init__(self, redis: Redis | None) -> None:
        self._redis = redis
        self._copies: dict[str, _Copy] = {}

    def read(self, name: str) -> dict[str, Any]:
        """Return the facts under `name`."""
        copy = self._copies.get(name)
        if copy and time.monotonic() < copy.until:
            return copy.facts
        if self._redis is None:
            return {}
        try:
            stored: Any = self._redis.hgetall(redis_keys.provider(name))
            facts = {field.decode(): json.loads(value) for field, value in stored.items()}
        except RedisError:
            facts = copy.facts if copy else {}
        fresh = _Copy(facts, time.monotonic() + _REREAD_SECONDS)
        if self._copies.get(name) is copy:  # Otherwise another thread wrote while this one read.
            self._copies[name] = fresh
        return self._copies[name].facts

    def add(self, name: str, facts: dict[str, Any], seconds: int, remove: Sequence[str] = ()) -> None:
        """Add facts, after dropping those named in `remove`, and keep the group for `seconds`."""
        if self._redis is not None:
            with suppress(RedisError), self._redis.pipeline() as pipeline:
                if remove:
                    pipeline.hdel(redis_keys.provider(name), *remove)
                pipeline.hset(
                    redis_keys.provider(name), mapping={field: dumps(v) for field, v in facts.items()}
                )
                pipeline.expire(redis_keys.provider(name), seconds)
                pipeline.execute()
            seconds = _REREAD_SECONDS
        kept = {field: value for field, value in self.read(name).items() if field not in remove}
        self._copies[name] = _Copy(kept | facts, time.monotonic() + seconds)

    def delete(self, name: str) -> None:
        """Drop the facts under `name`. Raises `RedisError` if Redis is unreachable."""
        if self._redis is not None:
            self._redis.delete(redis_keys.provider(name))
        self._copies.pop(name, None)
