"""Small facts that one worker finds out and all can use, each kept for a while."""

import json
import time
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
    """Each note can be found out again, so a Redis that is absent or away costs time and nothing else."""

    def __init__(self, redis: Redis | None) -> None:
        self._redis = redis
        self._copies: dict[str, _Copy] = {}

    def read(self, name: str) -> dict[str, Any]:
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

    def add(self, name: str, facts: dict[str, Any], seconds: int) -> None:
        if self._redis is not None:
            with suppress(RedisError), self._redis.pipeline() as pipeline:
                pipeline.hset(
                    redis_keys.provider(name), mapping={field: dumps(v) for field, v in facts.items()}
                )
                pipeline.expire(redis_keys.provider(name), seconds)
                pipeline.execute()
            seconds = _REREAD_SECONDS
        self._copies[name] = _Copy(self.read(name) | facts, time.monotonic() + seconds)
