"""Counts for monitoring."""

from collections.abc import Collection

from goalq.store import keys
from goalq.store.link import Store
from goalq.store.listing import ATTENTION

_OPEN = ("queued", "planning", "running", "waiting", ATTENTION)


def counters(store: Store) -> dict[str, float]:
    """All that the scripts have counted, since Redis was last empty."""
    counted = store.read(lambda redis: redis.hgetall(keys.key("stats")))
    return {name.decode(): float(value) for name, value in counted.items()}


def open_goals(store: Store, tenants: Collection[str]) -> dict[str, int]:
    """The tenants' goals together, by status and `ATTENTION`."""
    sizes = iter(
        store.snapshot(
            lambda redis: [redis.zcard(keys.listed(tenant, status)) for status in _OPEN for tenant in tenants]
        )
    )
    return {status: sum(next(sizes) for _ in tenants) for status in _OPEN}
