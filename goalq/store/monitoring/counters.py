"""Counts for monitoring."""

from collections.abc import Collection

from goalq import redis_keys
from goalq.store.goals.listing import ATTENTION
from goalq.store.store import Store

_OPEN = ("queued", "planning", "running", "waiting", ATTENTION)


def counters(store: Store) -> dict[str, float]:
    """Read the totals that the scripts have counted since Redis was last empty."""
    counted = store.read(lambda redis: redis.hgetall(redis_keys.key("stats")))
    return {name.decode(): float(value) for name, value in counted.items()}


def open_goals(store: Store, tenants: Collection[str]) -> dict[str, int]:
    """Count the tenants' unfinished goals, by status and `ATTENTION`."""
    sizes = iter(
        store.snapshot(
            lambda redis: [
                redis.zcard(redis_keys.listed(tenant, status)) for status in _OPEN for tenant in tenants
            ]
        )
    )
    return {status: sum(next(sizes) for _ in tenants) for status in _OPEN}
