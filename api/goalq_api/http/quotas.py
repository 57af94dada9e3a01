"""What one tenant may ask of this process. Only the event loop calls these, so they need no lock."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from goalq_api.http.problems import HttpProblem


class RequestRate:
    """A bucket for each tenant, which holds a minute's requests and fills evenly."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._buckets: dict[str, tuple[float, float]] = {}

    def take(self, tenant: str) -> None:
        """Count one request. Raises a 429 problem if the tenant is over its rate."""
        now, per_second = monotonic(), self._per_minute / 60
        left, then = self._buckets.get(tenant, (self._per_minute, now))
        left = min(left + (now - then) * per_second, self._per_minute)
        if left < 1:
            detail = f"The tenant is past its limit of {self._per_minute:,} requests a minute."
            raise HttpProblem(429, "rate_limited", detail, retry_after=math.ceil((1 - left) / per_second))
        self._buckets[tenant] = (left - 1, now)


class OpenStreams:
    """Counts each tenant's open event streams and long polls."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._open: Counter[str] = Counter()

    def __len__(self) -> int:
        return self._open.total()

    @contextmanager
    def one(self, tenant: str) -> Iterator[None]:
        """Count one stream until the block ends. Raises a 429 problem at the tenant's limit."""
        if self._open[tenant] >= self._most:
            detail = f"The tenant already has its limit of {self._most:,} open event streams and long polls."
            raise HttpProblem(429, "too_many_streams", detail, retry_after=5)
        self._open[tenant] += 1
        try:
            yield
        finally:
            self._open[tenant] -= 1
