"""Limits on a tool's calls that hold across all workers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from redis import Redis

from goalq.model.routing import ModelOptions, Route
from goalq.rate_limit.limiter import RateLimiter
from goalq.tools.tool import Tool


class ToolRateLimits:
    """A limited tool is paced like a model: calls are spread evenly, and slots are leases."""

    def __init__(self, redis: Redis, lease_seconds: float) -> None:
        self._redis = redis
        self._lease = lease_seconds
        self._schedulers: dict[tuple[str, int | None, float | None], RateLimiter] = {}
        self._lock = threading.Lock()

    @contextmanager
    def slot(self, tool: Tool) -> Iterator[None]:
        """Leave for one call. Raises Throttled on entry if that would take more than about a second."""
        if not (tool.max_concurrency or tool.calls_per_minute):
            yield
            return
        scheduler = self._scheduler(tool)
        turn = scheduler.admit(0)
        try:
            yield
        finally:
            scheduler.release(turn, 0, answered=True)

    def _scheduler(self, tool: Tool) -> RateLimiter:
        limits = (tool.name, tool.max_concurrency, tool.calls_per_minute)
        with self._lock:
            if limits not in self._schedulers:
                self._schedulers[limits] = RateLimiter(_route(tool), self._redis, self._lease)
            return self._schedulers[limits]


def _route(tool: Tool) -> Route:
    """The scheduler reads only a route's name and limits."""
    limits = {"concurrency": tool.max_concurrency, "requests_per_minute": tool.calls_per_minute}
    return Route(
        model=f"tool {tool.name}",
        base_url="",
        api_key=None,
        key_variable="",
        json_actions=False,
        fallback=None,
        options=ModelOptions.model_validate(limits),
    )
