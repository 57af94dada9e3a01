"""The writes that a worker makes for no one job: canvases, heartbeats and sweeps."""

from collections.abc import Iterable

from goalq.store.lease import Lease
from goalq.store.link import Store
from goalq.store.records import Window


def carry(store: Store, window: Window, canvas: str, jobs: list[str]) -> bool:
    """Record that `canvas` carries the jobs. False if the window is out of date."""
    args = {"goal": window.goal, "version": window.version, "level": window.level}
    return not store.run("carry", {**args, "canvas": canvas, "jobs": jobs}).refused


def renew(store: Store, leases: Iterable[Lease], seconds: float) -> set[str]:
    """Extend the leases. Returns the tokens of those that had already ended."""
    reply = store.run("renew", {"leases": [lease.identity for lease in leases], "lease": seconds * 1000})
    return set(reply.fields["lost"])


def sweep(store: Store, grace_seconds: float | None = None) -> tuple[list[Window], float | None]:
    """Act on due timers. Returns the work to publish, and the seconds until the next timer."""
    reply = store.run("sweep", {"grace": grace_seconds and grace_seconds * 1000})
    next_ms = reply.fields.get("next_ms")
    return reply.windows, None if next_ms is None else next_ms / 1000
