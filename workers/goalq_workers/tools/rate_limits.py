"""Limits on a tool's calls that hold across all workers."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from redis import Redis

from goalq.rate_limit.limiter import Limits, OnWait, RateLimiter
from goalq.tools.base import Tool


class ToolRateLimits:
    """The rate limiters of a worker's tools. Calls are spread evenly, and slots are leases."""

    def __init__(self, redis: Redis, lease_seconds: float) -> None:
        self._redis = redis
        self._lease = lease_seconds
        self._limiters: dict[tuple[str, Limits], RateLimiter] = {}
        self._lock = threading.Lock()

    @contextmanager
    def slot(self, tool: Tool, on_wait: OnWait | None = None) -> Iterator[None]:
        """Hold a permit for one call. Raises `RateLimited` on entry if none is free within about a second."""
        if not (tool.max_concurrency or tool.calls_per_minute):
            yield
            return
        limiter = self._limiter(tool)
        permit = limiter.admit(0, on_wait)
        try:
            yield
        finally:
            limiter.release(permit, 0, answered=True)

    def slots_key(self, tool: Tool) -> str | None:
        """Name the Redis key of the tool's slots, if it has a `max_concurrency`."""
        return self._limiter(tool).slots_key if tool.max_concurrency else None

    def _limiter(self, tool: Tool) -> RateLimiter:
        name = f"tool {tool.name}"
        limits = Limits(requests_per_minute=tool.calls_per_minute, concurrency=tool.max_concurrency)
        with self._lock:
            if (name, limits) not in self._limiters:
                # Every version must derive the same key, or a deploy would double the limits.
                key = hashlib.sha256(repr(("", name, None)).encode()).hexdigest()[:16]
                settings = {
                    "max_concurrency": tool.max_concurrency,
                    "calls_per_minute": tool.calls_per_minute,
                }
                shown = ", ".join(f"{setting}={value:g}" for setting, value in settings.items() if value)
                self._limiters[name, limits] = RateLimiter(
                    f"{name} ({shown})", limits, self._redis, self._lease, key=key
                )
            return self._limiters[name, limits]
